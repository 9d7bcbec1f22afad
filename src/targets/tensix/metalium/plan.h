/* A stage as one TT-Metalium program: its circular buffers, and its operations on tiles. */
#ifndef TW_TARGETS_TENSIX_METALIUM_PLAN_H
#define TW_TARGETS_TENSIX_METALIUM_PLAN_H

#include "base/integer.h"
#include "base/table.h"
#include "chip/mesh.h"
#include "plan/occupancy.h"
#include "targets/tensix/classes.h"

/* How row-major elements fall into tiles; project/kernels/layout.hpp has the same. They form planes
 * of `plane` elements, or one if that is 0, and each is a matrix padded to whole tiles. */
typedef struct {
    int64_t columns, plane;
    bool is_transposed; /* within each tile */
} tw_tiling;

typedef struct {
    const char *name; /* an identifier */
    int buffer;       /* the ring, or -1 for one that the kernels need besides */
    tw_dtype dtype;
    tw_tiling tiling;
    int64_t pages, address; /* tiles in a slot; in the scratchpad */
    int slots;
    bool is_folded;     /* a list, cut into rows of 32 */
    bool feeds_sources; /* the matrix unit reads it, so it cannot be unpacked straight to Dst */
    /* A formula reads back what it wrote, which the unpacker cannot before the push. So all that is
     * written also goes to a second circular buffer, the carry. */
    bool is_read_back;
    int carry; /* its index, once it has been added */
} tw_circular_buffer;

typedef enum { TW_TO_ONE, TW_TO_OTHERS, TW_TO_SELF_TOO, TW_DELIVERY_COUNT } tw_delivery;

/* What holds for an operation on some core and trip. */
typedef struct {
    bool moves_elements; /* a copy that is not of whole tiles */
    bool is_ragged[2];   /* its rows, or its columns, end inside a tile */
    unsigned deliveries; /* of a copy to cores: a bit for each */
} tw_operation_facts;

/* The circular buffers that are not rings. */
enum {
    TW_EXTRA_ZEROS,
    TW_EXTRA_ONES,
    TW_EXTRA_TERMS,
    TW_EXTRA_DM0_PAGE,
    TW_EXTRA_DM1_PAGE,
    TW_EXTRA_STATISTICS
};

typedef struct {
    tw_arena *arena;
    const tw_program *program;
    const tw_chip *chip;
    int number;
    /* The stage with each operation's outer axes as loops. What is left of a region is its rows and
     * columns, and a matmul's summed axis or a formula's segments. */
    tw_stage stage;
    TW_LIST(tw_circular_buffer) buffers;
    tw_table buffer_index, facts_index;
    TW_LIST(tw_operation_facts *) facts;
    /* One sender gives each core all its signals, so it may multicast its running total. */
    bool is_announced[TW_MAX_SEMAPHORES];
    /* For each of the program's buffers: the padding of its tiles may not be zeros. All other
     * padding is, which is what lets a matmul end inside a tile. */
    bool *has_dirty_padding;
    tw_occupancy *l1;                               /* by stage, for the whole program */
    int extras[TW_EXTRA_STATISTICS + TW_MAX_STEPS]; /* 1 + an index in `buffers`, or 0 */
    bool has_f32_dst, takes_all_dst, moves_elements;
    tw_kernel_classes classes;
    tw_error *err;
} tw_stage_plan;

/* The L1 that shards hold, before any circular buffer is placed. */
tw_occupancy *tw_occupy_with_shards(tw_arena *arena, const tw_program *program);

/* The steps, in order. Kernels are printed before the last, as they ask for the extras. */
tw_status tw_shape_stage(tw_stage_plan *plan);
tw_status tw_survey_tiles(tw_stage_plan *plan);
void tw_find_announced_counters(tw_stage_plan *plan);
tw_status tw_place_circular_buffers(tw_stage_plan *plan);

/* The ring's circular buffer, which is added if it is new; NULL for any other buffer. The pointer
 * lasts until the next is added. */
tw_circular_buffer *tw_circular_buffer_of(tw_stage_plan *plan, int buffer);
/* These two add theirs likewise. */
const tw_circular_buffer *tw_extra_buffer(tw_stage_plan *plan, int extra);
const tw_circular_buffer *tw_carry_of(tw_stage_plan *plan, int buffer);
/* For a copy, a matmul or a formula. */
tw_operation_facts *tw_facts_of(tw_stage_plan *plan, const tw_statement *statement);

/* "f32", as the emitted code also spells it, or NULL for a type that it lacks. */
const char *tw_metalium_format(tw_dtype dtype);

/* Fails with "TT-Metalium output does not cover WHAT". */
tw_status tw_not_covered(tw_error *err, const char *format, ...) TW_PRINTF(2);

static inline const tw_buffer *tw_planned_buffer(const tw_stage_plan *plan, int buffer) {
    return &plan->program->buffers.items[buffer];
}

static inline int64_t tw_tile_bytes(tw_dtype dtype) {
    return tw_dtype_bytes(dtype, TW_TILE * TW_TILE);
}

static inline bool tw_is_one(tw_expr expr) {
    return expr->kind == TW_EXPR_NUMBER && expr->value == 1;
}

/* The matrix unit transposes such a B as it reads it. */
static inline bool tw_transposes_b(const tw_matmul_op *op) {
    return op->b.spans[2].stride == 1;
}

/* Each region of a shaped operation as its own rows and columns. Returns how many, reads first. */
typedef struct {
    int buffer;
    tw_expr offset;
    tw_region_span rows, columns;
    const tw_region_span *segments; /* of a reduced row that lies in pieces, or NULL */
    bool writes;
} tw_region_block;

int tw_blocks_of(const tw_statement *statement, tw_region_block blocks[TW_MAX_USES]);

#endif
