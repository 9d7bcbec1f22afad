/* A timed result as figures and tables, so that every format shows the same ones. */
#ifndef TW_REPORT_SUMMARY_H
#define TW_REPORT_SUMMARY_H

#include "report/report.h"

/* "matrix", "dram", ... */
extern const char *const tw_cause_names[TW_CAUSE_COUNT];

static inline bool tw_is_timed(const tw_result *result) {
    return result->clock > 0;
}

static inline double tw_result_seconds(const tw_result *result) {
    return (double)result->total.cycles / result->clock;
}

/* The totals, if the result is timed, and then its own figures. */
tw_figures tw_result_totals(tw_arena *arena, const tw_result *result);

/* The same for people: lines of text, each with a label. */
tw_figures tw_result_lines(tw_arena *arena, const tw_result *result);

tw_figures tw_layer_row(tw_arena *arena, const tw_result *result, const tw_layer_result *layer);

/* For people, it leaves out the layers that cost nothing and ends with the total. */
tw_result_table tw_layer_table(tw_arena *arena, const tw_result *result, bool for_people);

/* The layers that take time, the costliest first. */
tw_ints tw_layers_by_cost(tw_arena *arena, const tw_result *result);

tw_strings tw_host_layer_names(tw_arena *arena, const tw_report *report);

#endif
