/* SCALE-Sim's report files and standard output, to the letter. */
#ifndef TW_COMPAT_SCALESIM_REPORTS_H
#define TW_COMPAT_SCALESIM_REPORTS_H

#include "base/file.h"
#include "base/text.h"
#include "compat/scalesim/figures.h"

/* A row for each layer. Equal layers share their figures. */
typedef TW_LIST(const tw_ss_figures *) tw_ss_rows;

tw_status tw_ss_write_reports(tw_arena *arena, tw_outputs *outputs, const char *folder,
                              const tw_ss_config *config, const tw_ss_rows *rows, tw_error *err);

void tw_ss_print_summary(tw_text *text, const tw_ss_config *config, const char *topology,
                         const char *layout, const tw_ss_rows *rows, bool traces);

#endif
