/* From tile statements to instructions.
 *
 * The chip has no strides, so a ring holds no data: it holds, for each element, the spot where that
 * element is. A copy into a ring only notes spots. The instruction that needs the elements then
 * has them brought together, in its own order, straight from where they are. */
#ifndef TW_TARGETS_VTPU_LOWER_LOWERING_H
#define TW_TARGETS_VTPU_LOWER_LOWERING_H

#include "base/table.h"
#include "targets/vtpu/code.h"
#include "targets/vtpu/lower/tasks.h"

enum { TW_VTPU_GRANULE = 64 };    /* VMEM is allotted in these */
enum { TW_VTPU_REACH = 1 << 16 }; /* of a 16-bit address */

typedef TW_LIST(tw_range) tw_vtpu_spot_ranges;

typedef struct {
    tw_vtpu_spot *spots; /* of each element of each slot; NULL if the buffer has no such table */
    int64_t produced, consumed;
    bool may_hold_negative_nan; /* products and the host write none */
} tw_vtpu_contents;

/* The first failure sticks, and later calls do no harm. */
typedef struct {
    tw_arena *stage_arena, *scratch; /* the second lasts for one statement */
    tw_arena *arena;                 /* the code's */
    const tw_chip *chip;
    tw_vtpu_code *code;
    tw_error *err;
    tw_status status;
    bool is_vmem_short;
    tw_table packs_by_hash;
    tw_vtpu_contents *contents;  /* by buffer */
    tw_vtpu_spot_ranges written; /* the homes that the stage writes */
    int core;
    int64_t variables[TW_VAR_COUNT];
    int *holds; /* by granule: how many spots and blocks refer to it */
    int granules, next_granule;
    tw_vtpu_windows windows; /* of this core and stage, in an order that gives the right values */
    int64_t least_words;     /* so far; this stage's barriers are still to come */
} tw_vtpu_lowering;

void tw_vtpu_give_up(tw_vtpu_lowering *l, tw_status status, const char *cause);

/* vmem.c: a core's VMEM, and what brings elements into it. */

typedef struct {
    int64_t address, bytes;
} tw_vtpu_block;

/* Adds an instruction for the present core. */
void tw_vtpu_add(tw_vtpu_lowering *l, tw_vtpu_instruction in);

/* A block is held once when it is returned, and is free when nothing holds it. */
tw_vtpu_block tw_vtpu_allot(tw_vtpu_lowering *l, int64_t bytes);
void tw_vtpu_hold(tw_vtpu_lowering *l, tw_vtpu_block block, int change);

static inline tw_vtpu_spot tw_vtpu_word_of(const tw_vtpu_lowering *l, tw_vtpu_block block,
                                           int64_t index) {
    return tw_vtpu_spot_at(TW_VTPU_VMEM0 + l->core, block.address + 4 * index);
}

static inline bool tw_vtpu_is_local(const tw_vtpu_lowering *l, tw_vtpu_spot spot) {
    return tw_vtpu_source(spot) == TW_VTPU_VMEM0 + l->core;
}

/* Copies words, of type `word`, with as few DMAs as their runs allow. */
void tw_vtpu_move(tw_vtpu_lowering *l, const tw_vtpu_spot *from, const tw_vtpu_spot *to,
                  int64_t count, tw_dtype word);

/* The elements side by side, as f32, int32, bf16 or int8. Words that lie so already stay there. */
tw_vtpu_block tw_vtpu_gather(tw_vtpu_lowering *l, const tw_vtpu_spot *spots, int64_t count,
                             tw_dtype dtype);

/* buffers.c: the tile program's buffers. */

/* Gives each buffer its home or its table. */
void tw_vtpu_place_buffers(tw_vtpu_lowering *l, tw_arena *scratch);
/* Nothing of another core's is in its VMEM. */
void tw_vtpu_begin_core(tw_vtpu_lowering *l, const tw_stage *stage);

typedef struct {
    int64_t *items, count;
} tw_vtpu_numbers;

/* The offsets along the region's axes that have a bit in `axes`, row-major, without its own. */
tw_vtpu_numbers tw_vtpu_offsets(tw_vtpu_lowering *l, const tw_region *region, unsigned axes);

/* These two take offsets from the region's own. Reading turns them into spots, in place. */
void tw_vtpu_read_spots(tw_vtpu_lowering *l, tw_stream stream, const tw_region *region,
                        tw_vtpu_numbers offsets);
void tw_vtpu_write_spots(tw_vtpu_lowering *l, tw_stream stream, const tw_region *region,
                         tw_vtpu_numbers offsets, const tw_vtpu_spot *spots);

void tw_vtpu_release_slot(tw_vtpu_lowering *l, const tw_statement *release);

tw_vtpu_spot tw_vtpu_literal(tw_dtype dtype, tw_scalar value);

/* One file each. */
void tw_vtpu_lower_copy(tw_vtpu_lowering *l, const tw_statement *statement);
void tw_vtpu_lower_product(tw_vtpu_lowering *l, const tw_statement *statement);
void tw_vtpu_lower_formula(tw_vtpu_lowering *l, const tw_statement *statement);

#endif
