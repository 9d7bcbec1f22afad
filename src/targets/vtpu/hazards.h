/* Which earlier instructions, not yet fenced by a barrier, an instruction conflicts with. The
 * verifier reports these, and the back end places its barriers by them. */
#ifndef TW_TARGETS_VTPU_HAZARDS_H
#define TW_TARGETS_VTPU_HAZARDS_H

#include "targets/vtpu/footprint.h"

/* What a barrier can wait for. */
typedef enum { TW_VTPU_BY_DMA, TW_VTPU_BY_CORES, TW_VTPU_SIDES } tw_vtpu_side;

typedef struct {
    struct tw_vtpu_touches *words[TW_VTPU_CORES];
    int fenced[TW_VTPU_SIDES]; /* the instructions before this pc are complete */
} tw_vtpu_hazards;

typedef struct {
    int pc; /* of the earlier instruction, or -1 */
    bool earlier_writes, later_writes;
    uint32_t space;
    int64_t address;
} tw_vtpu_conflict;

void tw_vtpu_hazards_start(tw_arena *arena, const tw_chip *chip, tw_vtpu_hazards *hazards);

static inline tw_vtpu_side tw_vtpu_side_of(tw_vtpu_unit unit) {
    return unit == TW_VTPU_DMA_UNIT ? TW_VTPU_BY_DMA : TW_VTPU_BY_CORES;
}

/* Whether issue alone keeps the unit's work behind the side's earlier work on the same bytes. */
static inline bool tw_vtpu_is_in_order(tw_vtpu_unit unit, tw_vtpu_side earlier) {
    return unit != TW_VTPU_MATRIX_UNIT && tw_vtpu_side_of(unit) == earlier;
}

static inline uint32_t tw_vtpu_mask_for(tw_vtpu_side side) {
    return side == TW_VTPU_BY_DMA ? TW_VTPU_WAIT_DMA : TW_VTPU_WAIT_CORES;
}

tw_vtpu_conflict tw_vtpu_find_conflict(const tw_vtpu_hazards *hazards, tw_vtpu_unit unit,
                                       const tw_vtpu_footprint *footprint, tw_vtpu_side side);

/* Notes an instruction's accesses, or what a BARRIER or a HALT waits for. */
void tw_vtpu_hazards_note(tw_vtpu_hazards *hazards, int pc, const tw_vtpu_instruction *in,
                          const tw_vtpu_footprint *footprint);

#endif
