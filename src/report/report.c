#include "report/report.h"

#include <math.h>
#include <string.h>

tw_report *tw_report_create(tw_arena *arena) {
    tw_report *report = TW_NEW(arena, tw_report, 1);
    report->arena = report->result.arena = report->text.arena = arena;
    return report;
}

tw_figure tw_figure_integer(const char *key, const char *label, const char *unit, int64_t value) {
    return (tw_figure){key, label, unit, .kind = TW_FIGURE_INTEGER, .integer = value};
}

tw_figure tw_figure_real(const char *key, const char *label, const char *unit, double value) {
    return (tw_figure){key, label, unit, .kind = TW_FIGURE_REAL, .real = value};
}

tw_figure tw_figure_text(const char *key, const char *label, const char *value) {
    return (tw_figure){key, label, "", .kind = TW_FIGURE_TEXT, .text = value};
}

double tw_figure_value(const tw_figure *figure) {
    if (figure->kind == TW_FIGURE_TEXT)
        return NAN;
    return figure->kind == TW_FIGURE_REAL ? figure->real : (double)figure->integer;
}

const tw_figure *tw_find_figure(const tw_figures *figures, const char *key) {
    for (int i = 0; i < figures->count; i++)
        if (strcmp(figures->items[i].key, key) == 0)
            return &figures->items[i];
    return NULL;
}

void tw_report_add(tw_report *report, tw_figure figure) {
    TW_PUSH(report->arena, report->result.figures, figure);
}

tw_result_table *tw_report_add_table(tw_report *report, const char *key, const char *title) {
    TW_PUSH(report->arena, report->result.tables, (tw_result_table){.key = key, .title = title});
    return &TW_LAST(report->result.tables);
}

void tw_report_add_row(tw_report *report, tw_result_table *table, const tw_figure *cells,
                       int count) {
    tw_figures row = {TW_CLONE(report->arena, cells, count), count, count};
    TW_PUSH(report->arena, table->rows, row);
}
