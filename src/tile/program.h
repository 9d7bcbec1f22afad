/* The tile program: what is verified, executed, timed and emitted.
 *
 * A program is a list of stages with a barrier between them. A stage has one nest of loops for all
 * its cores, and each operation in it names a stream. Every stream of every core walks the nest at
 * its own pace and does its own operations in order; only rings and counters make one wait for
 * another. */
#ifndef TW_TILE_PROGRAM_H
#define TW_TILE_PROGRAM_H

#include "chip/memory.h"
#include "graph/collective.h"
#include "kernels/formula.h"
#include "tensor/blocks.h"
#include "tile/expr.h"

#define TW_MAX_SLOTS 65536
#define TW_MAX_STAGE_CORES 65536
#define TW_TILE ((int64_t)32) /* rows and columns of a tile, on a mesh chip */

typedef enum {
    TW_STREAM_LOAD,
    TW_STREAM_MATRIX,
    TW_STREAM_VECTOR,
    TW_STREAM_STORE,
    TW_STREAM_COUNT
} tw_stream;

/* On a mesh chip each movement engine has a network of its own. DRAM is read fastest on NoC 0, and
 * written fastest on NoC 1. */
static inline int tw_stream_noc(tw_stream stream) {
    return stream == TW_STREAM_STORE;
}

typedef enum {
    TW_BUFFER_TEMPORARY, /* written by a stage, read by later ones; others may reuse its bytes */
    TW_BUFFER_INPUT,
    TW_BUFFER_CONSTANT,
    TW_BUFFER_OUTPUT,
    TW_BUFFER_STATE, /* holds values before the first stage and keeps them between runs */
    /* Slots in a core's memory, for one stage. The producer acquires an empty slot and releases it
     * full; the consumer acquires it and releases it empty. A region means the slot that its stream
     * holds. Slots are used in turn, and a stream holds one at a time. */
    TW_BUFFER_RING
} tw_buffer_role;

/* Where a mesh chip keeps a buffer's bytes. Regions count row-major elements whatever it is. */
typedef struct {
    /* Unless 0, the elements are a matrix of this width, padded to whole tiles. */
    int64_t columns;
    /* Unless 0, a shared buffer is cut into shards of this size, in whole tiles. They are numbered
     * by rows, and shard s is at the buffer's address in the scratchpad of core
     * (s % grid_x, s / grid_x). */
    int64_t shard_rows, shard_columns;
    int grid_x;
    bool in_one_bank; /* otherwise DRAM pages go round all banks */
    int bank;
} tw_buffer_layout;

/* A buffer in a core's memory is at the same address on every core. */
typedef struct {
    const char *name; /* unique, of letters, digits and underscores */
    tw_buffer_role role;
    tw_memory memory;
    int64_t address; /* in bytes */
    tw_dtype dtype;
    int64_t elements; /* of one slot; slots follow each other with no gap */
    int slots;        /* 1, except in a ring */
    tw_stream producer, consumer;
    /* Unless its size is 0, a ring's producer fills the slots of the same core on the next chip. */
    tw_chip_group across;
    tw_id node; /* the graph's node whose row-major value it holds, or TW_NONE */
    int line;   /* in the text that it came from, or 0 */
    tw_buffer_layout layout;
    tw_block_lines lines; /* of a constant whose format has scales */
} tw_buffer;

typedef struct {
    tw_expr extent;
    int64_t stride; /* in elements; may be zero or negative */
} tw_region_span;

/* The elements at offset + the sum of index * stride. With any extent below 1 it is empty. */
typedef struct {
    int buffer;
    tw_expr offset;
    int rank;
    const tw_region_span *spans;
} tw_region;

typedef enum {
    TW_DO_FOR,
    TW_DO_IF,
    TW_DO_COPY,  /* asynchronous: it is certain to be complete only after a fence */
    TW_DO_FENCE, /* awaits all of the stream's copies */
    TW_DO_MATMUL,
    TW_DO_VECTOR,
    TW_DO_ACQUIRE,
    TW_DO_RELEASE,
    TW_DO_SIGNAL,
    TW_DO_WAIT
} tw_statement_kind;

typedef struct tw_statement tw_statement;
typedef TW_LIST(tw_statement) tw_statements;

/* Cores from (x0, y0) to (x1, y1), both included. */
typedef struct {
    tw_expr x0, y0, x1, y1;
} tw_core_range;

/* Both regions have one rank, and differing types are cast. */
typedef struct {
    tw_region to, from;
    /* NULL if the extents are equal. Otherwise, for each axis, how far into `to` the elements of
     * `from` begin; the rest of `to` becomes `padding`, and costs no traffic. */
    const tw_expr *before;
    tw_scalar padding;
    /* A gather or scatter: position j along `axis` also moves `from` (or `to`, if it scatters) by
     * indices[j] * stride. An index lies in [-limit, limit), and a negative one has `limit` added.
     */
    const tw_region *indices; /* rank 1; NULL for a plain copy */
    struct {
        int axis;
        int64_t stride, limit;
        bool scatters;
    } indexed;
    /* NULL, or the cores in whose scratchpads `to` is written, at the address that it has here. */
    const tw_core_range *receivers;
    /* On a mesh chip: the cycles that its engine takes for each 1,024 elements, if that is more
     * than its calls do. */
    int64_t busy;
} tw_copy_op;

/* c = the sum of a * b over the last `summed` axes. a and b have every axis and equal extents; c
 * lacks the summed ones. An axis along which b has no stride counts as m, one along which a has
 * none as n, and any other as a batch. The array takes one summed axis, the last, at a time,
 * unless they are joined. */
typedef struct {
    tw_region c, a, b;
    int summed;
    bool is_joined;
    tw_expr accumulate; /* above 0, adds to what c holds */
    tw_dtype precision; /* the type in which the array multiplies */
    /* On a mesh chip, the tiles of c that Dst holds at a time; 0 stands for the fastest shape. */
    int subblock_m, subblock_n;
} tw_matmul_op;

/* All regions have equal extents, and the last `row_rank` axes form the formula's rows. */
typedef struct {
    tw_formula formula;
    int row_rank;
    const tw_region *inputs, *outputs;
} tw_vector_op;

struct tw_statement {
    tw_statement_kind kind;
    tw_stream stream; /* not for FOR and IF */
    int line;         /* in the text that it came from, or 0 */
    union {
        struct {
            const char *name; /* FOR: of the index, which runs from 0 */
            tw_expr amount;   /* FOR: the number of trips. IF: the body runs when it is above 0 */
            tw_statements body;
        } block;
        const tw_copy_op *copy;
        const tw_matmul_op *matmul;
        const tw_vector_op *vector;
        int buffer; /* ACQUIRE, RELEASE */
        struct {
            int counter;    /* each core has its own, 0 at the start of a stage */
            tw_expr amount; /* SIGNAL adds it; WAIT goes on once the counter has reached it */
            const tw_core_range *receivers; /* SIGNAL; NULL is the core itself */
        } sync;
    };
};

static inline bool tw_is_block(const tw_statement *statement) {
    return statement->kind == TW_DO_FOR || statement->kind == TW_DO_IF;
}

typedef struct {
    int layer;
    int grid_x, grid_y; /* the cores that it uses */
    tw_strings counters;
    tw_statements body;
    int line;    /* in the text that it came from, or 0 */
    int64_t gap; /* cycles for which the chip is idle before it */
} tw_stage;

static inline int tw_stage_cores(const tw_stage *stage) {
    return stage->grid_x * stage->grid_y;
}

/* Another of the model's layers, whose product runs in this one's stages. */
typedef struct {
    const char *name, *kind;
    int64_t macs;
} tw_joined_layer;

typedef struct {
    const char *name, *kind;
    int64_t macs; /* the model's own, with those of the joined layers */
    /* Of the program's inputs, constants and outputs that it is first to use. */
    int64_t least_bytes;
    tw_ratio sparsity; /* as in tw_layer */
    TW_LIST(tw_joined_layer) joined;
} tw_program_layer;

typedef struct {
    const char *name;
    tw_type type; /* as the model has it; the buffer may store it in another element type */
    int buffer;
    tw_cuts cuts; /* the buffer holds the chip's piece */
} tw_program_port;

typedef struct {
    const char *name;
    tw_range range;
    int64_t value; /* for the next run or timing */
} tw_parameter;

typedef struct {
    tw_arena *arena;
    const char *name;
    const char *path;      /* of the text that it came from, or NULL */
    const tw_graph *graph; /* gives the constants their values; NULL for a program from text */
    TW_LIST(tw_parameter) parameters;
    int chip_variable; /* 0, or if several chips run it, the parameter that numbers them */
    TW_LIST(tw_buffer) buffers;
    TW_LIST(tw_program_port) inputs, outputs; /* an output may name an input or a constant buffer */
    TW_LIST(tw_program_layer) layers;
    TW_LIST(tw_stage) stages;
    tw_strings notes; /* what the mapper assumed, for the report */
} tw_program;

/* As the text form spells them. */
extern const char *const tw_stream_names[TW_STREAM_COUNT];
extern const char *const tw_role_names[TW_BUFFER_RING + 1];
extern const char *const tw_statement_names[TW_DO_WAIT + 1];

/* Of all its slots, each of which is a whole number of bytes and of packed blocks; with the padding
 * of its tiles; and on one core if it is sharded. Saturates. */
int64_t tw_buffer_bytes(const tw_buffer *buffer);

/* How many shards a sharded buffer has side by side, and in all. */
int64_t tw_shards_across(const tw_buffer *buffer);
int64_t tw_shard_count(const tw_buffer *buffer);

/* Returns the chip's variable, which it adds unless the program has it. */
int tw_declare_chips(tw_program *program, int64_t chips);
int64_t tw_chips_of(const tw_program *program);

/* Each parameter's value lies in its range. */
tw_status tw_check_parameters(const tw_program *program, tw_error *err);

/* Puts the file, the line and the stage's layer, as far as there are any, before a fault's cause.
 */
tw_status tw_add_place(const tw_program *program, const tw_stage *stage, int line, tw_error *err);

#define TW_ALL_CORES (-1)

/* Fills in the variables as a stage starts: those of one core, or the ranges of TW_ALL_CORES too.
 */
void tw_start_values(const tw_program *program, const tw_stage *stage, int core,
                     int64_t values[TW_VAR_COUNT]);
void tw_start_ranges(const tw_program *program, const tw_stage *stage, int core,
                     tw_range ranges[TW_VAR_COUNT]);

/* Both corners are included. */
typedef struct {
    int64_t x0, y0, x1, y1;
} tw_core_box;

static inline int64_t tw_cores_in(tw_core_box box) {
    return (box.x1 - box.x0 + 1) * (box.y1 - box.y0 + 1);
}

/* The cores that a copy or a signal names, or NULL. */
const tw_core_range *tw_receivers_of(const tw_statement *statement);

/* NULL receivers are the core itself. With no core, the box is (0, 0) to (-1, -1). */
tw_core_box tw_receivers_at(const tw_core_range *receivers, const int64_t *values);

typedef struct {
    const tw_region *region;
    bool writes; /* a matmul that accumulates reads what it writes, too */
} tw_use;

#define TW_MAX_USES (2 * TW_MAX_OPERANDS)

/* The regions that a statement itself names, reads first; returns how many. */
int tw_uses(const tw_statement *statement, tw_use uses[TW_MAX_USES]);

/* Calls `visit` on the expressions that a statement itself has, always in one order. */
void tw_visit_expressions(const tw_statement *statement, void (*visit)(void *context, tw_expr),
                          void *context);

/* In those expressions. */
int64_t tw_statement_operators(const tw_statement *statement);

/* Calls `visit` on every statement of a body, in the order of the text. */
void tw_visit(const tw_statements *body, void (*visit)(void *context, const tw_statement *),
              void *context);

#endif
