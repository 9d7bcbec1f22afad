/* What SCALE-Sim reports about one layer, faults included. */
#ifndef TW_COMPAT_SCALESIM_FIGURES_H
#define TW_COMPAT_SCALESIM_FIGURES_H

#include "compat/scalesim/writes.h"

typedef struct {
    int64_t cycles_with_prefetch, cycles, stalls;
    double utilisation, mapping_efficiency, compute_utilisation; /* percentages */
    tw_ss_accesses sram[TW_SS_OPERANDS], dram[TW_SS_OPERANDS];
    double sparse_ifmap_reads; /* weight-stationary only: scaled back up by m/n */
    int64_t dense_filter_words, kept_filter_words;
    double metadata_words;
} tw_ss_figures;

tw_status tw_ss_simulate_layer(tw_arena *scratch, const tw_ss_folding *folding,
                               tw_ss_figures *figures, tw_error *err);

#endif
