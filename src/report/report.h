/* What an action found, and the forms in which it is shown. */
#ifndef TW_REPORT_REPORT_H
#define TW_REPORT_REPORT_H

#include "base/text.h"
#include "sim/result.h"
#include "tensor/named.h"

#include <tilewright/report.h>

struct tw_report {
    tw_arena *arena;
    /* Any action may add figures, tables and notes. The totals and layers count only once the
     * result has a clock. */
    tw_result result;
    tw_text text; /* printed as it is, before the rest; the key "text" in JSON */
    tw_named_tensors outputs;
    bool lists_all_layers;  /* in the text, and not only the costliest */
    bool lists_host_layers; /* even if there are none */
    tw_strings host_layers; /* besides those of the result */
    tw_strings warnings;
    tw_strings files;           /* the paths that were written */
    const char *superseded;     /* a working file, removed once those are in place */
    const char *failure;        /* why a check does not hold */
    TW_LIST(tw_result) results; /* of each chip in a comparison */
};

tw_report *tw_report_create(tw_arena *arena);

tw_figure tw_figure_integer(const char *key, const char *label, const char *unit, int64_t value);
tw_figure tw_figure_real(const char *key, const char *label, const char *unit, double value);
/* NULL is a missing value, in a column of any kind. */
tw_figure tw_figure_text(const char *key, const char *label, const char *value);

/* NaN for text. */
double tw_figure_value(const tw_figure *figure);
/* NULL if there is none. */
const tw_figure *tw_find_figure(const tw_figures *figures, const char *key);

void tw_report_add(tw_report *report, tw_figure figure);

/* An empty table of the result. Adding another moves it. */
tw_result_table *tw_report_add_table(tw_report *report, const char *key, const char *title);
/* Copies the cells. */
void tw_report_add_row(tw_report *report, tw_result_table *table, const tw_figure *cells,
                       int count);

#endif
