#include "map/search/panel.h"

typedef struct {
    tw_panel panel;
    int64_t bytes; /* for all cores */
    double saved;
} proposal;

/* A packed block could straddle two cores' panels, so those types have none. */
static proposal propose(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                        const tw_work_operand *factor) {
    tw_ring ring = tw_operand_ring(work, schedule, loops, factor);
    tw_panel panel = {.blocks = 1, .readings = 1};
    while (panel.first_level < ring.level && factor->loops >> loops->loops[panel.first_level] & 1)
        panel.first_level++;
    if (panel.first_level == ring.level || factor->memory != TW_DRAM ||
        !tw_dtypes[ring.dtype].size ||
        !tw_may_hold(work->chip, TW_SHARED, (tw_array_operand)factor->use))
        return (proposal){0};
    for (int level = panel.first_level; level < ring.level; level++) {
        bool moves = factor->loops >> loops->loops[level] & 1;
        int64_t *count = moves ? &panel.blocks : &panel.readings;
        *count = tw_mul_sat(*count, loops->trips[loops->loops[level]]);
        panel.loops |= (unsigned)moves << level;
    }
    int64_t block = tw_dtype_bytes(ring.dtype, ring.elements);
    int64_t bytes = tw_mul_sat(tw_mul_sat(block, panel.blocks), loops->cores);
    return (proposal){panel, tw_round_up(tw_min(bytes, INT64_MAX / 2), TW_RING_ALIGNMENT),
                      (double)block * (double)loops->visits[ring.level] *
                          (1 - 1 / (double)panel.readings)};
}

void tw_find_panels(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                    tw_panel panels[TW_USE_B + 1]) {
    panels[TW_USE_A] = panels[TW_USE_B] = (tw_panel){0};
    if (!work->panel_room || schedule->split != TW_SPLIT_REUSE)
        return;
    const proposal wanted[] = {propose(work, schedule, loops, &work->operands[TW_USE_A]),
                               propose(work, schedule, loops, &work->operands[TW_USE_B])};
    int64_t left = work->panel_room;
    for (int turn = 0, i = wanted[TW_USE_B].saved > wanted[TW_USE_A].saved; turn < 2;
         turn++, i = !i)
        if (wanted[i].panel.blocks && wanted[i].bytes <= left) {
            panels[i] = wanted[i].panel;
            panels[i].address = work->panel_base + work->panel_room - left;
            left -= wanted[i].bytes;
        }
}
