/* The costs and limits under which the mapper schedules for a vTPU. */
#ifndef TW_TARGETS_VTPU_COST_MODEL_H
#define TW_TARGETS_VTPU_COST_MODEL_H

#include "chip/chip.h"

typedef struct {
    int64_t block_bytes; /* the most VMEM that a core's blocks may take */
    double load_cost;    /* a load's time, as a multiple of its DMA's */
} tw_vtpu_steering;

tw_status tw_vtpu_cost_model(tw_arena *arena, const tw_chip *vtpu, tw_vtpu_steering steering,
                             tw_chip *model, tw_error *err);

#endif
