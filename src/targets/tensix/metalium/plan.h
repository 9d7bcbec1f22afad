/* A stage as one TT-Metalium program: its circular buffers, and its operations on tiles. */
#ifndef TW_TARGETS_TENSIX_METALIUM_PLAN_H
#define TW_TARGETS_TENSIX_METALIUM_PLAN_H

#include "base/integer.h"
#include "base/table.h"
#include "chip/mesh.h"
#include "targets/tensix/classes.h"
#include "targets/tensix/metalium/project.h"
#include "tile/lives.h"

enum { TW_FACE = 16 }; /* rows and columns of a quarter of a tile */

/* How row-major elements fall into tiles; project/kernels/layout.hpp has the same. They form planes
 * of `plane` elements, or one if that is 0, and each is a matrix padded to whole tiles. */
typedef struct {
    int64_t columns, plane;
    bool is_transposed; /* within each tile */
    bool is_flat;       /* not tiles at all, but the elements in order */
} tw_tiling;

typedef struct {
    const char *name; /* an identifier */
    int buffer;       /* in the scratchpad, or -1 for one that the kernels need besides */
    tw_dtype dtype;
    tw_tiling tiling;
    int64_t pages, address; /* tiles in a slot; in the scratchpad */
    int slots;
    bool is_folded;     /* a list, cut into rows of 32 */
    bool is_filled;     /* with one number, before its copies */
    bool feeds_sources; /* the matrix unit reads it, so it cannot be unpacked straight to Dst */
    /* Formulas write and read it in any order, so it stays full for the whole kernel. */
    bool is_held;
    bool is_spread;        /* see tw_retiled */
    bool has_bare_columns; /* some formula leaves a row's value in the first column only */
    /* A formula reads back what it wrote to this ring, which the unpacker cannot before the push.
     * So all that is written also goes to a held buffer, the mirror. */
    bool is_read_back;
    int mirror; /* its index, once it has been added */
} tw_circular_buffer;

typedef enum { TW_TO_ONE, TW_TO_OTHERS, TW_TO_SELF_TOO, TW_DELIVERY_COUNT } tw_delivery;

/* What holds for an operation on some core and trip. */
typedef struct {
    bool is_ragged[2];       /* its rows, or its columns, end inside a tile */
    bool reduces_columns;    /* a formula's row lies along them, and not only across tiles */
    unsigned deliveries;     /* of a copy to cores: a bit for each */
    bool in_pieces;          /* a copy that is not of whole tiles */
    double cycles, elements; /* what it would take in pieces, and for how much, in all */
    tw_copy_op *timed;       /* the same copy in the tile program */
} tw_operation_facts;

/* What a stage needs before a buffer can be used by whole tiles. */
enum {
    TW_RETILE_READS = 1,  /* a movement engine copies what each operation reads into tiles */
    TW_RETILE_WRITES = 2, /* and out of the tiles that it writes */
    TW_CLEAR = 4,         /* a product's sum ends inside a tile, so slots start as zeros */
    TW_CLEAR_TILES = 8,   /* the same for the tiles that it is copied into */
    TW_KEEP_PLANES = 16   /* products fill it in parts, so each row of an image starts a tile */
};

/* A ring that retiling has added. */
typedef struct {
    int origin; /* the buffer whose operand it holds */
    /* Unless 0, the columns of its tiles, all through which a row or column that repeats is copied.
     * That keeps an integer's bits, which the matrix unit's broadcast would not. */
    int64_t spread;
} tw_retiled;

/* The circular buffers that are not the program's. */
enum {
    TW_EXTRA_ZEROS,
    TW_EXTRA_ONES,
    TW_EXTRA_TERMS,
    TW_EXTRA_TURNED,
    TW_EXTRA_DM0_PAGE,
    TW_EXTRA_DM1_PAGE,
    TW_EXTRA_STATISTICS,                                  /* of rows that lie along the columns */
    TW_EXTRA_TOTALS = TW_EXTRA_STATISTICS + TW_MAX_STEPS, /* of rows that lie across tiles */
    TW_EXTRA_COUNT = TW_EXTRA_TOTALS + TW_MAX_STEPS
};

typedef struct {
    tw_arena *arena;
    tw_program *program; /* a copy of the mapper's, which retiling adds to */
    const tw_chip *chip;
    int number;
    /* These have an entry for each of the mapper's buffers. */
    const tw_buffer_life *lives;
    unsigned *remedies;
    /* The padding of its tiles may not be zeros. All other padding is, which is what lets a matmul
     * end inside a tile. */
    bool *has_dirty_padding;
    int mapped_buffers, first_added; /* how many are the mapper's; this stage's first beyond them */
    TW_LIST(tw_retiled) retiled;     /* for each that it added */
    int64_t most_retiled;            /* bytes in a slot of one */
    bool is_stale;                   /* a remedy was asked for, so the stage must be planned anew */
    /* The stage with each operation's outer axes as loops. What is left of a region is its rows and
     * columns, and a matmul's summed axis or a formula's segments. */
    tw_stage stage;
    TW_LIST(tw_circular_buffer) buffers;
    tw_table buffer_index, facts_index;
    TW_LIST(tw_operation_facts *) facts;
    /* One sender gives each core all its signals, so it may multicast its running total. */
    bool is_announced[TW_MAX_SEMAPHORES];
    int extras[TW_EXTRA_COUNT]; /* 1 + an index in `buffers`, or 0 */
    bool has_f32_dst, takes_all_dst, lacks_l1;
    tw_kernel_classes classes;
    const char **bodies, **paths; /* by class: its function's text, and the file that has that */
    tw_error *err;
} tw_stage_plan;

/* The steps, in order. Kernels are printed before the last, as they ask for the extras. */
tw_status tw_retile_stage(tw_stage_plan *plan);
tw_status tw_shape_stage(tw_stage_plan *plan);
tw_status tw_survey_tiles(tw_stage_plan *plan);
void tw_find_announced_counters(tw_stage_plan *plan);
tw_status tw_place_circular_buffers(tw_stage_plan *plan);

/* Asks for one, and fails if the buffer is itself the result of retiling. */
tw_status tw_need_remedy(tw_stage_plan *plan, int buffer, unsigned remedy);
/* The remedy that retiles a compute operation's use of a buffer. */
unsigned tw_retiling_of(const tw_stage_plan *plan, const tw_statement *statement, tw_use use);
bool tw_has_remedy(const tw_stage_plan *plan, int buffer, unsigned remedy);

/* That of a buffer in the scratchpad, which is added if it is new; NULL for any other buffer. The
 * pointer lasts until the next is added. */
tw_circular_buffer *tw_circular_buffer_of(tw_stage_plan *plan, int buffer);
/* These two add theirs likewise. */
const tw_circular_buffer *tw_extra_buffer(tw_stage_plan *plan, int extra);
const tw_circular_buffer *tw_mirror_of(tw_stage_plan *plan, int buffer);
void tw_forget_circular_buffers(tw_stage_plan *plan);
/* For a copy, a matmul or a formula. */
tw_operation_facts *tw_facts_of(tw_stage_plan *plan, const tw_statement *statement);

/* Whether it needs all the bits of its integers, and not just their values as floats. */
bool tw_compares_integers(const tw_statement *statement);
/* The type in which the chip holds such values: indices and truths are f32. */
tw_dtype tw_held_dtype(tw_dtype dtype);
/* "f32", as the emitted code also spells it, or NULL for a type that it lacks. */
const char *tw_metalium_format(tw_dtype dtype);

/* Fails with "TT-Metalium output does not cover WHAT". */
tw_status tw_not_covered(tw_error *err, const char *format, ...) TW_PRINTF(2);

static inline const tw_buffer *tw_planned_buffer(const tw_stage_plan *plan, int buffer) {
    return &plan->program->buffers.items[buffer];
}

/* A tensor that the mapper leaves untiled, such as a gather's table, is cut into rows of 32. */
static inline int64_t tw_tensor_columns(const tw_buffer *tensor) {
    return tensor->layout.columns ? tensor->layout.columns : TW_TILE;
}

static inline bool tw_is_integer(tw_dtype dtype) {
    return !tw_dtypes[dtype].is_float && dtype != TW_BOOL;
}

static inline int64_t tw_tile_bytes(tw_dtype dtype) {
    return tw_dtype_bytes(tw_held_dtype(dtype), TW_TILE * TW_TILE);
}

static inline bool tw_is_one(tw_expr expr) {
    return expr->kind == TW_EXPR_NUMBER && expr->value == 1;
}

/* After retiling, the only padded copies are those that fill a whole slot. */
static inline bool tw_is_fill(const tw_statement *statement) {
    return statement->kind == TW_DO_COPY && statement->copy->before;
}

/* The matrix unit transposes such a B as it reads it. */
static inline bool tw_transposes_b(const tw_matmul_op *op) {
    return op->b.spans[2].stride == 1;
}

/* Each region of a shaped operation as its own rows and columns. Returns how many, reads first; a
 * gather's indices are not among them. */
typedef struct {
    int buffer;
    tw_expr offset;
    tw_region_span rows, columns;
    int segment_axes; /* along which a formula's row lies across tiles */
    const tw_region_span *segments;
    bool writes;
} tw_region_block;

int tw_blocks_of(const tw_statement *statement, tw_region_block blocks[TW_MAX_USES]);

/* Whether the compute engine must transpose the tiles of a formula's operand. */
static inline bool tw_is_flipped(const tw_region_block *block, tw_tiling tiling) {
    return !tiling.is_transposed && block->rows.stride == 1 && block->columns.stride > 1;
}

#endif
