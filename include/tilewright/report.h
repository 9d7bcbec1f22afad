/* What an action found. Whatever a report hands out lives as long as the report. */
#ifndef TILEWRIGHT_REPORT_H
#define TILEWRIGHT_REPORT_H

#include <tilewright/job.h>

#ifdef __cplusplus
extern "C" {
#endif

TW_API void tw_report_destroy(tw_report *report);

/* `name` is "text", "json", "csv", "html" or "trace". The last two show a timeline if the job had
 * the flag "timeline". */
TW_API tw_status tw_report_format(tw_report *report, const char *name, const char **text,
                                  tw_error *err);

/* A number by its JSON key, with dots between levels: "cycles", "instructions.movin". */
TW_API tw_status tw_report_number(tw_report *report, const char *key, double *value, tw_error *err);

/* Why a check does not hold, or NULL. */
TW_API const char *tw_report_failure(const tw_report *report);

/* NULL after the last. */
TW_API const char *tw_report_warning(const tw_report *report, int index);

/* The outputs of "run", in the model's order. Returns false after the last. */
TW_API bool tw_report_output(const tw_report *report, int index, tw_array *output);

#ifdef __cplusplus
}
#endif

#endif
