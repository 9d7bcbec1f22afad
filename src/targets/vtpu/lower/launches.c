#include "targets/vtpu/lower/launches.h"

#include <string.h>

/* Unlike a plain list, it frees what it outgrows. One append may pass the limit by a word. */
static void make_room(tw_vtpu_launches *launches) {
    int count = launches->words.count;
    if (count < launches->words.capacity)
        return;
    int capacity = count >= TW_VTPU_MOST_WORDS / 4 ? TW_VTPU_MOST_WORDS + 1 : 2 * count + 64;
    tw_arena *arena = tw_arena_create(launches->arena);
    tw_word *words = TW_NEW(arena, tw_word, capacity);
    if (count)
        memcpy(words, launches->words.items, (size_t)count * sizeof *words);
    tw_arena_destroy(launches->words_arena);
    launches->words_arena = arena;
    launches->words.items = words;
    launches->words.capacity = capacity;
}

static void add(tw_vtpu_launches *launches, tw_vtpu_instruction *in,
                const tw_vtpu_footprint *footprint) {
    tw_vtpu_hazards_note(&launches->hazards, launches->words.count, in, footprint);
    make_room(launches);
    launches->words.items[launches->words.count++] = tw_vtpu_encode(in);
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
