/* A report's figures and tables as typed values. Nothing here changes the report. */
#include "api/job.h"
#include "report/summary.h"

#include <math.h>
#include <string.h>

static tw_datum datum_of(const tw_figure *figure) {
    tw_datum datum = {figure->key, figure->unit ? figure->unit : "", .number = NAN};
    if (figure->kind == TW_FIGURE_INTEGER) {
        datum.kind = TW_DATUM_INTEGER;
        datum.integer = figure->integer;
        datum.number = (double)figure->integer;
    } else if (figure->kind == TW_FIGURE_REAL) {
        datum.kind = TW_DATUM_REAL;
        datum.number = figure->real;
    } else if (figure->text) {
        datum.kind = TW_DATUM_TEXT;
        datum.text = figure->text;
    }
    return datum;
}

/* A timed result's layers are table 0, and its own tables follow. */
static const tw_result_table *own_table(const tw_result *result, int index) {
    int own = index - tw_is_timed(result);
    return own < 0 ? NULL : &result->tables.items[own];
}

bool tw_report_table(const tw_report *report, int index, const char **key, int *rows) {
    const tw_result *result = &report->result;
    if (index < 0 || index >= result->tables.count + tw_is_timed(result))
        return false;
    const tw_result_table *table = own_table(result, index);
    *key = table ? table->key : "layers";
    *rows = table ? table->rows.count : result->layers.count;
    return true;
}

/* Asks for a cell of a table's row, or without a table for a figure. */
typedef struct {
    const tw_report *report;
    const char *table;
    int row;
    const char *key; /* if NULL, `index` says which */
    int index;
    tw_datum *answer;
} question;

static tw_status find_table(const tw_report *report, const char *wanted, int *index, int *rows,
                            tw_error *err) {
    const char *key;
    for (*index = 0; tw_report_table(report, *index, &key, rows); ++*index)
        if (strcmp(key, wanted) == 0)
            return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "the report has no table '%s'", wanted);
}

static tw_status cells_of(tw_arena *scratch, const question *asked, tw_figures *cells,
                          tw_error *err) {
    const tw_result *result = &asked->report->result;
    if (!asked->table) {
        *cells = tw_result_totals(scratch, result);
        return TW_OK;
    }
    int index = 0, rows = 0;
    TW_TRY(find_table(asked->report, asked->table, &index, &rows, err));
    if (asked->row < 0 || asked->row >= rows)
        return tw_fail(err, TW_BAD_INPUT, "the table '%s' has %d rows, so there is no row %d",
                       asked->table, rows, asked->row);
    const tw_result_table *table = own_table(result, index);
    *cells = table ? table->rows.items[asked->row]
                   : tw_layer_row(scratch, result, &result->layers.items[asked->row]);
    return TW_OK;
}

static tw_status refuse_key(tw_arena *scratch, const question *asked, const tw_figures *cells,
                            tw_error *err) {
    tw_strings keys = {0};
    for (int i = 0; i < cells->count; i++)
        TW_PUSH(scratch, keys, cells->items[i].key);
    const char *nearest = tw_nearest(asked->key, keys.items, keys.count);
    return tw_fail(err, TW_BAD_INPUT, "%s '%s'%s",
                   asked->table ? tw_format(scratch, "the table '%s' has no column", asked->table)
                                : "the report has no figure",
                   asked->key, nearest ? tw_format(scratch, "; the nearest is '%s'", nearest) : "");
}

static tw_status answer(tw_arena *scratch, void *context, tw_error *err) {
    const question *asked = context;
    tw_figures cells = {0};
    TW_TRY(cells_of(scratch, asked, &cells, err));
    if (!asked->key) {
        bool exists = asked->index >= 0 && asked->index < cells.count;
        *asked->answer = exists ? datum_of(&cells.items[asked->index]) : (tw_datum){0};
        return TW_OK;
    }
    const tw_figure *found = tw_find_figure(&cells, asked->key);
    if (!found)
        return refuse_key(scratch, asked, &cells, err);
    *asked->answer = datum_of(found);
    return TW_OK;
}

tw_status tw_report_figure(const tw_report *report, const char *key, tw_datum *value,
                           tw_error *err) {
    return tw_with_scratch(answer, &(question){report, .key = key, .answer = value}, err);
}

tw_status tw_report_figure_at(const tw_report *report, int index, tw_datum *value, tw_error *err) {
    return tw_with_scratch(answer, &(question){report, .index = index, .answer = value}, err);
}

tw_status tw_report_cell(const tw_report *report, const char *table, int row, const char *column,
                         tw_datum *value, tw_error *err) {
    return tw_with_scratch(answer, &(question){report, table, row, column, .answer = value}, err);
}

tw_status tw_report_cell_at(const tw_report *report, const char *table, int row, int column,
                            tw_datum *value, tw_error *err) {
    return tw_with_scratch(answer, &(question){report, table, row, NULL, column, value}, err);
}

tw_status tw_report_number(tw_report *report, const char *key, double *value, tw_error *err) {
    tw_datum found = {0};
    TW_TRY(tw_report_figure(report, key, &found, err));
    if (found.kind != TW_DATUM_INTEGER && found.kind != TW_DATUM_REAL)
        return tw_fail(err, TW_BAD_INPUT, "the report has no number '%s'", key);
    *value = found.number;
    return TW_OK;
}

tw_status tw_report_rows(const tw_report *report, const char *table, int *rows, tw_error *err) {
    int index;
    return find_table(report, table, &index, rows, err);
}

tw_status tw_report_find_row(const tw_report *report, const char *table, const char *name, int *row,
                             tw_error *err) {
    int index = 0, rows = 0;
    TW_TRY(find_table(report, table, &index, &rows, err));
    const tw_result_table *own = own_table(&report->result, index);
    for (*row = 0; *row < rows; ++*row) {
        const char *first =
            own ? own->rows.items[*row].items[0].text : report->result.layers.items[*row].name;
        if (first && strcmp(first, name) == 0)
            return TW_OK;
    }
    return tw_fail(err, TW_BAD_INPUT, "the table '%s' has no row '%s'", table, name);
}
