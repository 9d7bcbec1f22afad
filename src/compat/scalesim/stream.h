/* The order in which USER mode fetches an operand. Its blocks of PEs are stacked into one matrix,
 * which is read by diagonals if the demand is skewed and by rows if not. A cell's slot is its
 * diagonal or row times the number of PEs, plus its PE; its rank leaves out the blanks. */
#ifndef TW_COMPAT_SCALESIM_STREAM_H
#define TW_COMPAT_SCALESIM_STREAM_H

#include "compat/scalesim/demand.h"

typedef struct {
    const tw_ss_demand *demand;
    int64_t rows, slots, words;
    tw_ss_patch blocks[2];   /* all but the last block, and the last, which may be narrower */
    TW_LIST(int64_t) blanks; /* the sorted slots of cells without a word */
} tw_ss_stream;

tw_ss_stream tw_ss_stream_create(tw_arena *arena, const tw_ss_demand *demand);

static inline int64_t tw_ss_slot_of(const tw_ss_demand *demand, int64_t across, int64_t along) {
    int64_t pe = across % demand->pes;
    return (across / demand->pes * demand->length + along + demand->skew * pe) * demand->pes + pe;
}

/* The words before a slot, and the first slot with `rank` words before it. */
int64_t tw_ss_rank_of(const tw_ss_stream *stream, int64_t slot);
int64_t tw_ss_slot_with_rank(const tw_ss_stream *stream, int64_t rank);

#endif
