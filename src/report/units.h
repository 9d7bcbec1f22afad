/* Numbers as people read them. */
#ifndef TW_REPORT_UNITS_H
#define TW_REPORT_UNITS_H

#include "report/report.h"

/* "1,234,567" */
const char *tw_count_text(tw_arena *arena, int64_t count);
/* "12.3 ms", "940 MHz" */
const char *tw_scaled_text(tw_arena *arena, double value, const char *unit);
/* With its unit; "" for a missing value. */
const char *tw_figure_for_people(tw_arena *arena, const tw_figure *figure);

#endif
