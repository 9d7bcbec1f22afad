/* A tile program, legalised: its words, and what the memories must hold when they start. */
#ifndef TW_TARGETS_VTPU_CODE_H
#define TW_TARGETS_VTPU_CODE_H

#include "targets/vtpu/time.h"
#include "tile/lives.h"

/* Where one element is: a source, and an offset in it. Sources below LITERAL are the chip's spaces,
 * with a byte address of a 32-bit word. A literal's offset is its word. From FIRST_BUFFER up they
 * are buffers that only the host has, with an element's index. */
typedef int64_t tw_vtpu_spot;

enum { TW_VTPU_LITERAL = 4, TW_VTPU_FIRST_BUFFER, TW_VTPU_OFFSET_BITS = 36 };

#define TW_VTPU_NOWHERE ((tw_vtpu_spot)-1)

static inline tw_vtpu_spot tw_vtpu_spot_at(int source, int64_t offset) {
    return (int64_t)source << TW_VTPU_OFFSET_BITS | offset;
}

static inline int tw_vtpu_source(tw_vtpu_spot spot) {
    return (int)(spot >> TW_VTPU_OFFSET_BITS);
}

static inline int64_t tw_vtpu_offset(tw_vtpu_spot spot) {
    return spot & (((int64_t)1 << TW_VTPU_OFFSET_BITS) - 1);
}

static inline bool tw_vtpu_is_on_chip(tw_vtpu_spot spot) {
    return tw_vtpu_source(spot) < TW_VTPU_LITERAL;
}

/* The type of the word that holds such an element on the chip. */
static inline tw_dtype tw_vtpu_word_type(tw_dtype dtype) {
    return tw_dtypes[dtype].is_float ? TW_F32 : TW_I32;
}

/* Elements that the host lays out in HBM as one instruction wants them. */
typedef struct {
    int64_t address, count;
    tw_dtype dtype;
    const tw_vtpu_spot *elements; /* none is on the chip */
    bool has_inputs;              /* so it is laid out again for each run */
} tw_vtpu_pack;

typedef struct {
    const tw_program *tiles;
    const tw_chip *mapped_chip;         /* the one that the tile program was made for */
    tw_vtpu_program program;            /* every launch, each with its HALT */
    TW_LIST(tw_vtpu_stretch) stretches; /* one for each stage */
    tw_vtpu_spot *homes; /* by buffer: its first word, or NOWHERE if it is never stored whole */
    const tw_buffer_life *lives;
    TW_LIST(tw_vtpu_pack) packs;
    int64_t hbm_bytes;
    tw_strings notes;
    bool is_verified;
} tw_vtpu_code;

/* The bytes of VMEM that instructions can address. */
int64_t tw_vtpu_working_bytes(const tw_chip *chip);

/* Takes a program from the mapper, whose statements can run in the order of their text.
 * `*wants_smaller_blocks` tells whether a failure was for want of VMEM. */
tw_status tw_vtpu_lower(tw_arena *arena, const tw_chip *chip, const tw_program *tiles,
                        tw_vtpu_code *code, bool *wants_smaller_blocks, tw_error *err);

#endif
