/* Only VMEM is followed, since DMAs keep their own order. Words are exact enough, since the
 * hardware's rules make every write whole words. */
#include "targets/vtpu/hazards.h"

#include "base/integer.h"

/* One past the pc of the latest access, by side and by whether it writes. */
struct tw_vtpu_touches {
    int after[TW_VTPU_SIDES][2];
};

void tw_vtpu_hazards_start(tw_arena *arena, const tw_chip *chip, tw_vtpu_hazards *hazards) {
    *hazards = (tw_vtpu_hazards){0};
    for (int core = 0; core < TW_VTPU_CORES; core++)
        hazards->words[core] =
            TW_NEW(arena, struct tw_vtpu_touches, tw_ceil_div(chip->scratchpad.size, 4));
}

static bool is_on(const tw_vtpu_footprint *footprint, const tw_vtpu_range *range, int core) {
    return footprint->cores ? footprint->cores >> core & 1
                            : range->space == (uint32_t)(TW_VTPU_VMEM0 + core);
}

static int64_t end_word(const tw_vtpu_range *range) {
    return tw_ceil_div(range->start + range->bytes, 4);
}

tw_vtpu_conflict tw_vtpu_find_conflict(const tw_vtpu_hazards *hazards, tw_vtpu_unit unit,
                                       const tw_vtpu_footprint *footprint, tw_vtpu_side side) {
    int fenced = hazards->fenced[side];
    for (int i = 0; i < footprint->count && !tw_vtpu_is_in_order(unit, side); i++)
        for (int core = 0; core < TW_VTPU_CORES; core++) {
            const tw_vtpu_range *range = &footprint->ranges[i];
            int64_t end = is_on(footprint, range, core) ? end_word(range) : 0;
            for (int64_t word = range->start / 4; word < end; word++) {
                const int *after = hazards->words[core][word].after[side];
                bool wrote = after[1] > fenced;
                if (wrote || (i == 0 && after[0] > fenced))
                    return (tw_vtpu_conflict){after[wrote] - 1, wrote, i == 0,
                                              (uint32_t)(TW_VTPU_VMEM0 + core), 4 * word};
            }
        }
    return (tw_vtpu_conflict){.pc = -1};
}

void tw_vtpu_hazards_note(tw_vtpu_hazards *hazards, int pc, const tw_vtpu_instruction *in,
                          const tw_vtpu_footprint *footprint) {
    if (in->opcode == TW_VTPU_HALT || in->mask & TW_VTPU_WAIT_DMA)
        hazards->fenced[TW_VTPU_BY_DMA] = pc;
    if (in->opcode == TW_VTPU_HALT || in->mask & TW_VTPU_ANY_CORE_UNIT)
        hazards->fenced[TW_VTPU_BY_CORES] = pc;
    tw_vtpu_side side = tw_vtpu_side_of(tw_vtpu_unit_of(in));
    for (int i = 0; i < footprint->count; i++)
        for (int core = 0; core < TW_VTPU_CORES; core++) {
            const tw_vtpu_range *range = &footprint->ranges[i];
            int64_t end = is_on(footprint, range, core) ? end_word(range) : 0;
            for (int64_t word = range->start / 4; word < end; word++)
                hazards->words[core][word].after[side][i == 0] = pc + 1;
        }
}
