/* What an action found. Whatever a report hands out lives as long as the report. */
#ifndef TILEWRIGHT_REPORT_H
#define TILEWRIGHT_REPORT_H

#include <tilewright/datum.h>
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

/* A figure of any kind, by its JSON key. */
TW_API tw_status tw_report_figure(const tw_report *report, const char *key, tw_datum *value,
                                  tw_error *err);
/* Every figure in turn. After the last, the value's key is NULL. */
TW_API tw_status tw_report_figure_at(const tw_report *report, int index, tw_datum *value,
                                     tw_error *err);

/* Every table in turn: its JSON key, such as "layers", and its rows. Returns false after the last.
 */
TW_API bool tw_report_table(const tw_report *report, int index, const char **key, int *rows);
TW_API tw_status tw_report_rows(const tw_report *report, const char *table, int *rows,
                                tw_error *err);
/* The first row whose first column holds this text, such as a layer's name. */
TW_API tw_status tw_report_find_row(const tw_report *report, const char *table, const char *name,
                                    int *row, tw_error *err);
/* A cell by its column's JSON key: "cycles", "cycles_by_cause.dram". */
TW_API tw_status tw_report_cell(const tw_report *report, const char *table, int row,
                                const char *column, tw_datum *value, tw_error *err);
/* Every cell of a row in turn. After the last, the value's key is NULL. */
TW_API tw_status tw_report_cell_at(const tw_report *report, const char *table, int row, int column,
                                   tw_datum *value, tw_error *err);

/* What was assumed, estimated or left out. NULL after the last. */
TW_API const char *tw_report_note(const tw_report *report, int index);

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
