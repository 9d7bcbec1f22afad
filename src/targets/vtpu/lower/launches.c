#include "targets/vtpu/lower/launches.h"

static void add(tw_vtpu_launches *launches, tw_vtpu_instruction *in,
                const tw_vtpu_footprint *footprint) {
    tw_vtpu_hazards_note(&launches->hazards, launches->words.count, in, footprint);
    TW_PUSH(launches->arena, launches->words, tw_vtpu_encode(in));
}

void tw_vtpu_end_launch(tw_vtpu_launches *launches) {
    add(launches, &(tw_vtpu_instruction){.opcode = TW_VTPU_HALT}, &(tw_vtpu_footprint){0});
    launches->launch_start = launches->words.count;
}

void tw_vtpu_append(tw_vtpu_launches *launches, tw_word word) {
    tw_vtpu_instruction in, barrier = {.opcode = TW_VTPU_BARRIER};
    tw_vtpu_footprint footprint;
    tw_vtpu_decode(word, &in);
    tw_vtpu_footprint_of(&in, &footprint);
    for (tw_vtpu_side side = 0; side < TW_VTPU_SIDES; side++)
        if (tw_vtpu_find_conflict(&launches->hazards, tw_vtpu_unit_of(&in), &footprint, side).pc >=
            0)
            barrier.mask |= tw_vtpu_mask_for(side);
    int with_halt = launches->words.count - launches->launch_start + (barrier.mask != 0) + 2;
    if (with_halt > tw_vtpu_details_of(launches->chip)->program.words)
        tw_vtpu_end_launch(launches);
    else if (barrier.mask)
        add(launches, &barrier, &(tw_vtpu_footprint){0});
    add(launches, &in, &footprint);
}
