#include "compat/tog/pattern.h"

#include "base/file.h"
#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BYTES ((size_t)1 << 30)

static tw_status read_numbers(tw_arena *arena, const char *path, int64_t most, tw_ints *numbers,
                              tw_error *err) {
    static const char separators[] = ",; \t\r\n";
    char *text;
    TW_TRY(tw_read_text(arena, path, MOST_BYTES, &text, err));
    *numbers = (tw_ints){0};
    for (char *end; *(text += strspn(text, separators)); text = end) {
        long long number = strtoll(text, &end, 10);
        if (end == text || !strchr(separators, *end) || number < 0 || number > most)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: entry %d must be a whole number from 0 to %" PRId64, path,
                           numbers->count + 1, most);
        TW_PUSH(arena, *numbers, (int)number);
    }
    return TW_OK;
}

static tw_status expect_count(const char *path, int count, int64_t expected, tw_error *err) {
    if (count == expected)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "%s: it has %d entries, and the operand needs %" PRId64, path,
                   count, expected);
}

tw_status tw_read_bitmap(tw_arena *arena, const char *path, tw_pattern *pattern, tw_error *err) {
    tw_ints bits, columns = {0};
    TW_TRY(read_numbers(arena, path, 1, &bits, err));
    TW_TRY(expect_count(path, bits.count, pattern->rows * pattern->cols, err));
    int *starts = TW_NEW(arena, int, pattern->rows + 1);
    for (int i = 0; i < bits.count; i++) {
        if (bits.items[i])
            TW_PUSH(arena, columns, (int)(i % pattern->cols));
        starts[i / pattern->cols + 1] = columns.count;
    }
    pattern->starts = starts;
    pattern->columns = columns.items;
    return TW_OK;
}

tw_status tw_read_compressed(tw_arena *arena, const char *starts_path, const char *columns_path,
                             tw_pattern *pattern, tw_error *err) {
    tw_ints starts, columns;
    TW_TRY(read_numbers(arena, columns_path, pattern->cols - 1, &columns, err));
    TW_TRY(read_numbers(arena, starts_path, columns.count, &starts, err));
    TW_TRY(expect_count(starts_path, starts.count, pattern->rows + 1, err));
    for (int i = 0; i < starts.count; i++)
        if (i ? starts.items[i] < starts.items[i - 1] : starts.items[i] != 0)
            return tw_fail(err, TW_BAD_INPUT, "%s: entry %d: pointers start at 0 and never fall",
                           starts_path, i + 1);
    pattern->starts = starts.items;
    pattern->columns = columns.items;
    return expect_count(columns_path, columns.count, tw_non_zeros(pattern), err);
}

tw_pattern tw_pattern_transposed(tw_arena *arena, const tw_pattern *pattern) {
    if (!pattern->starts)
        return (tw_pattern){.rows = pattern->cols, .cols = pattern->rows};
    int *starts = TW_NEW(arena, int, pattern->cols + 1);
    int *columns = TW_NEW(arena, int, tw_non_zeros(pattern));
    for (int64_t i = 0; i < tw_non_zeros(pattern); i++)
        starts[pattern->columns[i]]++;
    for (int64_t column = 1; column <= pattern->cols; column++)
        starts[column] += starts[column - 1];
    for (int64_t row = pattern->rows - 1; row >= 0; row--)
        for (int64_t i = 0; i < tw_row_length(pattern, row); i++)
            columns[--starts[tw_column_at(pattern, row, i)]] = (int)row;
    return (tw_pattern){pattern->cols, pattern->rows, starts, columns};
}
