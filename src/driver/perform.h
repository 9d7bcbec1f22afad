/* What happens around every action. */
#ifndef TW_DRIVER_PERFORM_H
#define TW_DRIVER_PERFORM_H

#include "driver/plugins.h"

/* Copies `job` into `arena`, chooses its kind, parses its options and loads its chip. Its
 * threads end with `for_threads`. */
tw_status tw_start_request(tw_arena *arena, tw_arena *for_threads, const tw_request *job,
                           const char *name, tw_request *request, tw_error *err);

/* Adds the request's warnings to the report, and makes its messages safe to print. */
void tw_gather_messages(const tw_request *request, tw_report *report);

/* Starts the request in the report's arena, performs it, and commits its files. */
tw_status tw_perform_request(const tw_request *job, const char *action, tw_report *report,
                             tw_error *err);

#endif
