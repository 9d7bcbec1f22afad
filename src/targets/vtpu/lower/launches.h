/* Joining instructions into launches that fit program memory, each barrier as late as it can be. */
#ifndef TW_TARGETS_VTPU_LOWER_LAUNCHES_H
#define TW_TARGETS_VTPU_LOWER_LAUNCHES_H

#include "targets/vtpu/hazards.h"

typedef struct {
    tw_arena *arena, *words_arena; /* the second is a child, replaced as the words grow */
    const tw_chip *chip;
    TW_LIST(tw_word) words;
    int launch_start;
    tw_vtpu_hazards hazards;
} tw_vtpu_launches;

/* Adds any barrier that the word needs, or a HALT if program memory is full, and then the word. */
void tw_vtpu_append(tw_vtpu_launches *launches, tw_word word);

void tw_vtpu_end_launch(tw_vtpu_launches *launches);

#endif
