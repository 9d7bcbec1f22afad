/* A stage decoded for timing: each stream's statements, with what decides the time of each. */
#ifndef TW_SIM_STAGE_DECODE_H
#define TW_SIM_STAGE_DECODE_H

#include "sim/chip_link.h"
#include "sim/mesh_transfer.h"
#include "sim/stage/subexprs.h"

/* A stage's copy statements are dealt over this many byte counts, which give the links' load. */
#define TW_COPY_TALLIES 8

/* What timing knows of one entry of a stream's flat body. */
typedef struct {
    const tw_statement *statement;
    int steps;     /* that it counts as against the step limit; more for long expressions */
    int semaphore; /* that it waits for or posts to */
    /* The expressions that its timing depends on, and their subexprs. A block has its amount, and a
     * wait or a signal its amount and any receivers. An operation has its `sizes` that are not
     * numbers, and then the offset of each end that is sharded. */
    TW_LIST(tw_expr) varying;
    int *subexprs;
    int sizes;
    bool moves;           /* one of those offsets changes with a loop */
    uint32_t reads;       /* their variables; for a block, with those of its body */
    tw_subexprs per_trip; /* of a FOR */
    int operation;        /* its number among the stage's copies, matmuls and maps */
    int signal;           /* its number among the remote signals */
    int tally;            /* of a copy */
    tw_ratio sparsity;    /* of the weights that it fetches or multiplies */
    tw_ring_load link;    /* of a copy or a release that goes to another chip; otherwise zero */
    int64_t *key;
    TW_LIST(const struct tw_op_cost *) costs;
    tw_table cost_by_key;
} tw_decoded_statement;

/* A core has a semaphore for each counter, then two for each ring: its empty and its full slots. */
typedef struct {
    tw_arena *arena;
    const tw_program *program;
    const tw_stage *stage;
    const tw_chip *chip;
    const tw_mesh *mesh; /* this and the router are NULL unless the chip is a mesh */
    tw_router *router;
    tw_flat_body bodies[TW_STREAM_COUNT];
    tw_decoded_statement *infos[TW_STREAM_COUNT];
    tw_subexprs per_core[TW_STREAM_COUNT]; /* the subexprs that no loop changes */
    int subexpr_counts[TW_STREAM_COUNT];
    tw_ints rings; /* buffers */
    tw_table ring_numbers;
    int cores, counters, semaphores, copies, operations;
    int depth;                                     /* of the deepest loop nest */
    bool couples_cores;                            /* one core signals another */
    TW_LIST(const tw_core_range *) remote_signals; /* the receivers of each that does */
    tw_table operands;                             /* by buffer; see operands.h */
    bool uses_single_banks;
    int op_costs; /* how many different ones there have been */
} tw_decoded_stage;

/* On a mesh it makes a router if that is NULL. */
tw_decoded_stage tw_decode_stage(tw_arena *arena, const tw_program *program, const tw_stage *stage,
                                 const tw_chip *chip, tw_router *router);

/* Of a signal that has receivers. With no core, the box is (0, 0) to (-1, -1). */
static inline tw_core_box tw_signalled_cores(const tw_decoded_statement *info,
                                             const int64_t *subexprs) {
    const int *corner = info->subexprs + 1;
    tw_core_box box = {subexprs[corner[0]], subexprs[corner[1]], subexprs[corner[2]],
                       subexprs[corner[3]]};
    return box.x0 <= box.x1 && box.y0 <= box.y1 ? box : (tw_core_box){0, 0, -1, -1};
}

#endif
