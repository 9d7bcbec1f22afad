/* A report's main table for a spreadsheet. */
#include "base/integer.h"
#include "report/formats.h"
#include "report/summary.h"

#include <csv.h>
#include <string.h>

void tw_csv_put_text(tw_text *out, const char *text) {
    /* A spreadsheet would run these as formulas, quoted or not. */
    if (*text && strchr("=+-@\t\r", *text))
        text = tw_format(out->arena, "'%s", text);
    size_t length = strlen(text);
    if (!strpbrk(text, ",;\"\t\r\n")) {
        tw_append(out, text, length);
        return;
    }
    size_t size = csv_write(NULL, 0, text, length);
    char *quoted = TW_NEW(out->arena, char, (int64_t)size);
    tw_append(out, quoted, csv_write(quoted, size, text, length));
}

static void put_cell(tw_text *out, const tw_figure *cell) {
    if (cell->kind == TW_FIGURE_INTEGER)
        tw_print(out, "%" PRId64, cell->integer);
    else if (cell->kind == TW_FIGURE_REAL)
        tw_print(out, "%.15g", cell->real);
    else if (cell->text)
        tw_csv_put_text(out, cell->text);
}

static void put_row(tw_text *out, const tw_figures *row, bool as_heading) {
    for (int i = 0; i < row->count; i++) {
        if (as_heading)
            tw_csv_put_text(out, row->items[i].key);
        else
            put_cell(out, &row->items[i]);
        tw_append(out, i + 1 < row->count ? "," : "\n", 1);
    }
}

tw_status tw_write_csv(tw_text *out, const tw_report *report, tw_error *err) {
    tw_result_table table = tw_layer_table(out->arena, &report->result, false);
    if (table.rows.count == 0 && report->result.tables.count > 0)
        table = report->result.tables.items[0];
    if (table.rows.count == 0)
        return tw_fail(err, TW_BAD_INPUT, "this report has no table to write as CSV");
    put_row(out, &table.rows.items[0], true);
    for (int i = 0; i < table.rows.count; i++)
        put_row(out, &table.rows.items[i], false);
    return TW_OK;
}
