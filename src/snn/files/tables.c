#include "snn/files/tables.h"

#include "base/file.h"

#include <string.h>

/* A lifted table leaves an object with this one key. */
#define LIFTED_KEY "lifted table"

static bool take(const char **at, char mark) {
    while (**at == ' ' || **at == '\n' || **at == '\r' || **at == '\t')
        ++*at;
    bool found = mark && **at == mark;
    *at += found;
    return found;
}

/* Only integers of up to nine digits, which may end in ".0" as NumPy's floats do; the parser deals
 * with any other number. */
static bool take_integer(const char **at, int32_t *value) {
    bool negative = take(at, '-');
    const char *first = *at;
    for (*value = 0; **at >= '0' && **at <= '9' && *at - first < 9; ++*at)
        *value = 10 * *value + (**at - '0');
    *value = negative ? -*value : *value;
    bool is_valid = *at > first && (*first != '0' || *at == first + 1);
    *at += (*at)[0] == '.' && (*at)[1] == '0' ? 2 : 0;
    return is_valid;
}

static bool take_table(const char **at, int32_t *cells, tw_number_table *table) {
    *table = (tw_number_table){.cells = cells};
    if (!take(at, ':') || !take(at, '['))
        return false;
    do {
        int columns = 0;
        if (!take(at, '['))
            return false;
        do {
            if (!take_integer(at, &cells[columns++]))
                return false;
        } while (take(at, ','));
        if (!take(at, ']') || (table->rows++ > 0 && columns != table->columns))
            return false;
        table->columns = columns;
        cells += columns;
    } while (take(at, ','));
    return take(at, ']');
}

static const char *end_of_string(const char *at) {
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at != 0);
}

static const char *lift_tables(tw_arena *arena, const char *text, tw_number_tables *lifted) {
    /* A number and its comma take two bytes or more. */
    int32_t *cells = TW_NEW(arena, int32_t, (int64_t)strlen(text) / 2 + 2);
    tw_text rest = {.arena = arena};
    for (const char *key, *at = text; (key = strchr(at, '"'));) {
        const char *after = at = end_of_string(key);
        tw_number_table table;
        if ((strncmp(key, "\"synapses\"", 10) != 0 && strncmp(key, "\"matrix\"", 8) != 0) ||
            !take_table(&after, cells, &table))
            continue;
        tw_append(&rest, text, (size_t)(at - text));
        tw_print(&rest, ":{\"" LIFTED_KEY "\":%d}", lifted->count);
        TW_PUSH(arena, *lifted, table);
        cells += (int64_t)table.rows * table.columns;
        text = at = after;
    }
    tw_append(&rest, text, strlen(text));
    return rest.bytes;
}

tw_status tw_read_json_with_tables(tw_arena *arena, const char *path, size_t limit, tw_json *root,
                                   tw_number_tables *lifted, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    char *text;
    TW_TRY(tw_read_text(scratch, path, limit, &text, err));
    *lifted = (tw_number_tables){0};
    tw_status status = tw_json_parse(arena, path, lift_tables(arena, text, lifted), root, err);
    if (status != TW_OK) /* again, for the fault's line and column in the file itself */
        status = tw_json_parse(arena, path, text, root, err);
    tw_arena_destroy(scratch);
    return status;
}

static tw_status refuse_row(const tw_json *json, int index, int columns, const char *row,
                            tw_error *err) {
    tw_json item = tw_json_at(json, index);
    return tw_json_fail(&item, err, "expected a list of %d numbers: %s", columns, row);
}

tw_status tw_json_table(tw_arena *arena, const tw_json *json, const tw_number_tables *lifted,
                        int columns, const char *row, tw_number_table *table, tw_error *err) {
    tw_json mark = tw_json_get(json, LIFTED_KEY);
    json_int_t index = json_is_integer(mark.value) ? json_integer_value(mark.value) : -1;
    if (index >= 0 && index < lifted->count) {
        *table = lifted->items[index];
        return table->columns == columns ? TW_OK : refuse_row(json, 0, columns, row, err);
    }
    TW_TRY(tw_json_expect_list(json, err));
    int rows = tw_json_count(json);
    for (int r = 0; r < rows; r++)
        if ((int)json_array_size(tw_json_at(json, r).value) != columns)
            return refuse_row(json, r, columns, row, err);
    int32_t *cells = TW_NEW(arena, int32_t, (int64_t)rows * columns);
    *table = (tw_number_table){cells, rows, columns};
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++) {
            tw_json item = tw_json_at(json, r), cell = tw_json_at(&item, c);
            int64_t value = 0;
            TW_TRY(tw_json_integer(&cell, INT32_MIN, INT32_MAX, &value, err));
            *cells++ = (int32_t)value;
        }
    return TW_OK;
}
