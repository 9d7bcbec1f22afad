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

/* The same rule word by word, for what needs the addresses or has no runs. */
typedef struct {
    uint8_t *resident; /* a bit for each address */
    int64_t *batch, count, limit;
} tw_ss_calc_buffer;

tw_ss_calc_buffer tw_ss_calc_buffer_create(tw_arena *arena, const tw_ss_demand *demand);
/* Returns true if the word completes the batch: the caller then takes it and zeroes `count`. */
bool tw_ss_calc_buffer_read(tw_ss_calc_buffer *buffer, int64_t address);

tw_ss_calc_reads tw_ss_count_calc_reads(tw_arena *arena, const tw_ss_demand *demand);

#endif
