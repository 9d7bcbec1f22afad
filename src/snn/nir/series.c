#include "snn/nir/series.h"

#include "base/csv.h"
#include "base/integer.h"
#include "snn/nir/host.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 28 };

static tw_status read_spikes(tw_arena *arena, const tw_csv *csv, int first, const int *columns,
                             int size, int steps, tw_tensor *tensor, tw_error *err) {
    int64_t(*spikes)[2] = tw_alloc(arena, csv->rows.count, sizeof *spikes), length = steps;
    int64_t last = (steps ? steps : TW_NIR_MOST_VALUES / size) - 1;
    for (int r = first; r < csv->rows.count; r++) {
        const tw_csv_row *row = &csv->rows.items[r];
        TW_TRY(tw_csv_integer(csv, row, columns[0], "step", 0, last, &spikes[r][0], err));
        TW_TRY(tw_csv_integer(csv, row, columns[1], "neuron", 0, size - 1, &spikes[r][1], err));
        if (strcmp(tw_csv_field(row, columns[2]),
                   tw_csv_field(&csv->rows.items[first], columns[2])) != 0)
            return tw_fail(
                err, TW_BAD_INPUT,
                "%s:%d: an input takes the spikes of one population, and this is a second",
                csv->path, row->line);
        length = tw_max(length, spikes[r][0] + 1);
    }
    *tensor = tw_tensor_create(arena, &(tw_type){TW_U8, 2, {length, size}});
    for (int r = first; r < csv->rows.count; r++)
        ((uint8_t *)tensor->data)[spikes[r][0] * size + spikes[r][1]] = 1;
    return TW_OK;
}

static bool has_number(const tw_csv_row *row) {
    for (int c = 0; c < row->count; c++) {
        char *end;
        (void)strtod(row->fields[c], &end);
        if (end > row->fields[c] && (!*end || *end == ',' || *end == '.'))
            return true;
    }
    return false;
}

/* pandas names columns so. */
static bool counts_its_columns(const tw_csv_row *row) {
    int64_t value;
    for (int c = 0; c < row->count; c++)
        if (!tw_parse_whole(row->fields[c], &value) || value != c)
            return false;
    return true;
}

static bool is_all_whole(const tw_csv_row *row) {
    for (int c = 0; c < row->count; c++)
        if (row->fields[c][strspn(row->fields[c], "0123456789")])
            return false;
    return true;
}

/* A short "0" or "0,1" is a likely first step, unless it is the only row written without points. */
static bool may_be_header(const tw_csv *csv, int first) {
    const tw_csv_row *rows = csv->rows.items;
    if (!counts_its_columns(&rows[first]))
        return false;
    if (rows[first].count > 2)
        return true;
    for (int r = first + 1; r < csv->rows.count; r++)
        if (is_all_whole(&rows[r]))
            return false;
    return is_all_whole(&rows[first]) && first == 0 && csv->rows.count > 1;
}

static tw_status read_rows(tw_arena *arena, const tw_csv *csv, int size, tw_tensor *tensor,
                           tw_error *err) {
    int first = 0;
    while (first < csv->rows.count && !has_number(&csv->rows.items[first]))
        first++;
    if (first == csv->rows.count)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: it has no row of numbers, with commas, semicolons or tabs between them",
                       csv->path);
    if (may_be_header(csv, first))
        return tw_fail(err, TW_BAD_INPUT,
                       "%s:%d: 0, 1, 2, ... may be a header or the first step; remove it, or give "
                       "the columns names",
                       csv->path, csv->rows.items[first].line);
    for (int r = first; r < csv->rows.count; r++)
        if (csv->rows.items[r].count != size)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s:%d: this row has %d values, but the input has %d elements",
                           csv->path, csv->rows.items[r].line, csv->rows.items[r].count, size);
    *tensor = tw_tensor_create(arena, &(tw_type){TW_F64, 2, {csv->rows.count - first, size}});
    double *value = tensor->data;
    for (int r = first; r < csv->rows.count; r++)
        for (int c = 0; c < size; c++)
            TW_TRY(tw_csv_real(csv, &csv->rows.items[r], c, "a value", value++, err));
    return TW_OK;
}

tw_status tw_nir_read_series(tw_arena *arena, const char *path, int size, int steps,
                             tw_tensor *tensor, tw_error *err) {
    static const char *const names[] = {"step", "neuron", "population"};
    tw_arena *scratch = tw_arena_create(arena);
    tw_csv csv;
    TW_TRY(tw_csv_read(scratch, path, LARGEST_FILE, &csv, err));
    int header, columns[TW_LENGTH(names)];
    if (tw_csv_header(&csv, names, TW_LENGTH(names), 2, &header, columns, &(tw_error){0}) == TW_OK)
        TW_TRY(read_spikes(arena, &csv, header + 1, columns, size, steps, tensor, err));
    else
        TW_TRY(read_rows(arena, &csv, size, tensor, err));
    tw_arena_destroy(scratch);
    return TW_OK;
}
