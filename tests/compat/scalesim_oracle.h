/* SCALE-Sim's rules, replayed word by word with no closed form. It shares no code with the model.
 */
#ifndef TW_TESTS_COMPAT_SCALESIM_ORACLE_H
#define TW_TESTS_COMPAT_SCALESIM_ORACLE_H

#include "compat/scalesim/figures.h"

/* Fills the cycles, the stalls, the SRAM cycles and the DRAM figures. */
tw_ss_figures scalesim_oracle(tw_arena *arena, const tw_ss_config *config,
                              const tw_ss_shape *shape);

#endif
