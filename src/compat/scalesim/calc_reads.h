/* DRAM reads in CALC mode. A word that is not resident is read and stays; the moment a batch of
 * about half the buffer is resident, all of it goes. Reads never stall. */
#ifndef TW_COMPAT_SCALESIM_CALC_READS_H
#define TW_COMPAT_SCALESIM_CALC_READS_H

#include "compat/scalesim/demand.h"

typedef struct {
    int64_t reads;
    int64_t last_emptied; /* a step, or TW_SS_NEVER */
} tw_ss_calc_reads;

/* The buffer is accounted in hundredths. */
static inline int64_t tw_ss_calc_unit(const tw_ss_buffer *buffer) {
    return buffer->words / 100;
}

static inline int64_t tw_ss_calc_batch(const tw_ss_buffer *buffer) {
    return 50 * tw_ss_calc_unit(buffer);
}

tw_ss_calc_reads tw_ss_count_calc_reads(tw_arena *arena, const tw_ss_demand *demand);

#endif
