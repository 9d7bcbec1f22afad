/* A timeline cut down to a size that a viewer can hold. */
#ifndef TW_REPORT_TIMELINE_H
#define TW_REPORT_TIMELINE_H

#include "report/report.h"

typedef TW_LIST(tw_activity) tw_activities;

/* Sorted by track and time. Beyond `most` activities, short neighbours are merged into about that
 * many, and each track keeps its busy time. */
tw_activities tw_thin_timeline(tw_arena *arena, const tw_result *result, int most);

#endif
