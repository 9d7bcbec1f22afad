/* The report for a terminal. */
#include "base/integer.h"
#include "base/plain.h"
#include "report/formats.h"
#include "report/summary.h"
#include "report/units.h"

#include <math.h>
#include <string.h>

enum { WIDEST_NAME = 44, WIDEST_COLUMN = 120, MOST_ROWS = 1000, MOST_LISTED = 8 };
/* Of a simulation's summary. */
enum { COSTLIEST = 10, PAGE_WIDTH = 100, WIDEST_COSTLY_NAME = 30, WIDEST_KIND = 14 };

static bool starts_character(char byte) {
    return ((unsigned char)byte & 0xC0) != 0x80;
}

static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += starts_character(*text);
    return width;
}

static const char *one_line(tw_arena *arena, const char *text) {
    char *line = tw_make_plain(tw_string(arena, text, strlen(text)));
    for (char *at = line; (at = strpbrk(at, "\t\n"));)
        *at = ' ';
    return line;
}

/* Exporters' names differ at their ends. */
static const char *shortened(tw_arena *arena, const char *name, int widest) {
    int excess = width_of(name) - widest;
    if (excess <= 0)
        return name;
    while (excess >= 0)
        excess -= starts_character(*++name);
    return tw_format(arena, "…%s", name);
}

typedef struct {
    const char **cells; /* the heading, then a cell for each row */
    int width;
    bool is_numeric;
} column;

typedef TW_LIST(column) columns;

static columns lay_out(tw_arena *arena, const tw_result_table *table, int rows) {
    columns all = {0};
    const tw_figures *first = &table->rows.items[0];
    for (int c = 0; c < first->count; c++) {
        if (!first->items[c].label)
            continue;
        column next = {.cells = TW_NEW(arena, const char *, rows + 1)};
        next.cells[0] = one_line(arena, first->items[c].label);
        for (int r = 0; r < rows; r++) {
            const tw_figure *figure = &table->rows.items[r].items[c];
            const char *cell = one_line(arena, tw_figure_for_people(arena, figure));
            next.cells[r + 1] = all.count == 0 ? shortened(arena, cell, WIDEST_NAME) : cell;
            next.width = (int)tw_max(next.width, width_of(next.cells[r + 1]));
            next.is_numeric |= figure->kind != TW_FIGURE_TEXT;
        }
        if (next.width == 0)
            continue;
        next.width = (int)tw_min(tw_max(next.width, width_of(next.cells[0])), WIDEST_COLUMN);
        TW_PUSH(arena, all, next);
    }
    return all;
}

static void put_row(tw_text *out, const columns *all, int row) {
    for (int c = 0; c < all->count; c++) {
        const column *at = &all->items[c];
        int padding = (int)tw_max(at->width - width_of(at->cells[row]), 0);
        tw_print(out, "%*s", (c > 0 ? 2 : 0) + (at->is_numeric ? padding : 0), "");
        tw_print(out, "%s%*s", at->cells[row], at->is_numeric ? 0 : padding, "");
    }
    while (out->bytes[out->length - 1] == ' ')
        out->length--;
    tw_print(out, "\n");
}

static void put_rule(tw_text *out, const columns *all) {
    for (int c = 0; c < all->count; c++) {
        const column *at = &all->items[c];
        int width = c + 1 < all->count || at->is_numeric ? at->width : width_of(at->cells[0]);
        for (int i = 0; i < width; i++)
            tw_append(out, "─", strlen("─"));
        tw_print(out, "%s", c + 1 < all->count ? "  " : "\n");
    }
}

static void start_paragraph(tw_text *out) {
    if (out->length > 0)
        tw_print(out, "\n");
}

static void put_table(tw_text *out, const tw_result_table *table, bool ends_with_total) {
    int rows = ends_with_total ? table->rows.count : (int)tw_min(table->rows.count, MOST_ROWS);
    if (rows == 0)
        return;
    columns all = lay_out(out->arena, table, rows);
    if (all.count == 0)
        return;
    start_paragraph(out);
    if (table->title && !ends_with_total)
        tw_print(out, "%s\n", one_line(out->arena, table->title));
    for (int row = 0; row <= rows; row++) {
        if (row == 1 || (row == rows && ends_with_total))
            put_rule(out, &all);
        put_row(out, &all, row);
    }
    if (rows < table->rows.count)
        tw_print(out, "and %d more rows, which --json has\n", table->rows.count - rows);
}

static const char *listed(tw_arena *arena, const tw_strings *names) {
    tw_text text = {.arena = arena};
    for (int i = 0; i < names->count && i < MOST_LISTED; i++)
        tw_print(&text, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > MOST_LISTED)
        tw_print(&text, " and %d more", names->count - MOST_LISTED);
    return tw_text_string(&text);
}

/* Breaks the text at spaces, and indents its further lines. */
static void put_wrapped(tw_text *out, const char *text, int indent) {
    for (int used = indent; *text;) {
        const char *word = tw_string(out->arena, text, strcspn(text + 1, " ") + 1);
        text += strlen(word);
        if (*word == ' ' && used > indent && used + width_of(word) > PAGE_WIDTH) {
            tw_print(out, "\n%*s", indent, "");
            used = indent;
            word++;
        }
        tw_print(out, "%s", word);
        used += width_of(word);
    }
    tw_print(out, "\n");
}

static void put_costliest(tw_text *out, const tw_result *result) {
    tw_arena *arena = out->arena;
    tw_ints order = tw_layers_by_cost(arena, result);
    tw_result_table table = {0};
    double shown = 0;
    for (int i = 0; i < tw_min(order.count, COSTLIEST); i++) {
        const tw_layer_result *layer = &result->layers.items[order.items[i]];
        tw_figures all = tw_layer_row(arena, result, layer);
        const tw_figure row[] = {
            tw_figure_text("name", "layer", shortened(arena, layer->name, WIDEST_COSTLY_NAME)),
            tw_figure_text("kind", "kind", shortened(arena, layer->kind, WIDEST_KIND)),
            *tw_find_figure(&all, "cycles"),
            *tw_find_figure(&all, "share_percent"),
            tw_figure_real("use", "arrays", "%",
                           tw_find_figure(&all, "matrix_utilisation_percent")->real),
            tw_figure_integer(
                "dram", "DRAM", "B",
                tw_add_sat(layer->tally.dram_read_bytes, layer->tally.dram_write_bytes)),
            tw_figure_text("limit", "limit", tw_find_figure(&all, "limited_by")->text)};
        tw_add_row(arena, &table, row, TW_LENGTH(row));
        shown += tw_find_figure(&all, "share_percent")->real;
    }
    table.title = order.count > COSTLIEST ? "The costliest layers" : "Layers";
    put_table(out, &table, false);
    if (order.count > COSTLIEST)
        tw_print(out, "and %d more, with %.1f%% of the time; --all-layers lists all\n",
                 order.count - COSTLIEST, fmax(100 - shown, 0));
}

static void put_lines(tw_text *out, const tw_report *report) {
    tw_arena *arena = out->arena;
    tw_figures lines = tw_result_lines(arena, &report->result);
    tw_strings on_host = tw_host_layer_names(arena, report);
    if (on_host.count > 0)
        TW_PUSH(arena, lines, tw_figure_text("", "on the host", listed(arena, &on_host)));
    for (int i = 0; i < report->result.notes.count; i++)
        TW_PUSH(arena, lines, tw_figure_text("", "note", report->result.notes.items[i]));
    if (report->files.count > 0)
        TW_PUSH(arena, lines, tw_figure_text("", "wrote", listed(arena, &report->files)));

    int width = 0;
    for (int i = 0; i < lines.count; i++)
        width = (int)tw_max(width, width_of(lines.items[i].label));
    if (lines.count > 0)
        start_paragraph(out);
    for (int i = 0; i < lines.count; i++) {
        const char *label = one_line(arena, lines.items[i].label);
        tw_print(out, "%s%*s", label, width - width_of(label) + 2, "");
        if (tw_is_timed(&report->result))
            put_wrapped(out, one_line(arena, lines.items[i].text), width + 2);
        else
            tw_print(out, "%s\n", one_line(arena, lines.items[i].text));
    }
}

tw_status tw_write_text(tw_text *out, const tw_report *report, tw_error *err) {
    (void)err;
    const tw_result *result = &report->result;
    size_t start = out->length;
    tw_append(out, tw_text_string(&report->text), report->text.length);
    out->length = start + strlen(tw_make_plain(out->bytes + start));
    if (tw_is_timed(result)) {
        start_paragraph(out);
        tw_print(out, "%s on %s\n", one_line(out->arena, result->model),
                 one_line(out->arena, result->chip));
        put_lines(out, report);
        tw_result_table layers = tw_layer_table(out->arena, result, true);
        if (report->lists_all_layers)
            put_table(out, &layers, true);
        else
            put_costliest(out, result);
    }
    for (int i = 0; i < result->tables.count; i++)
        put_table(out, &result->tables.items[i], false);
    if (!tw_is_timed(result))
        put_lines(out, report);
    return TW_OK;
}
