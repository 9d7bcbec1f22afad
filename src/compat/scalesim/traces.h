/* SCALE-Sim's six traces of a layer. Each is streamed from a replay of its own. */
#ifndef TW_COMPAT_SCALESIM_TRACES_H
#define TW_COMPAT_SCALESIM_TRACES_H

#include "base/file.h"
#include "compat/scalesim/figures.h"

/* Refuses SRAM traces that would be too long, which is known before the layer is simulated. */
tw_status tw_ss_check_traces(const tw_ss_folding *folding, tw_error *err);

tw_status tw_ss_write_traces(tw_arena *arena, tw_outputs *outputs, const char *folder,
                             const tw_ss_folding *folding, const tw_ss_figures *figures,
                             tw_error *err);

/* Removes an earlier run's traces from the run's folder, from layer `first` on. */
void tw_ss_remove_traces(tw_arena *arena, tw_outputs *outputs, const char *folder, int first);

#endif
