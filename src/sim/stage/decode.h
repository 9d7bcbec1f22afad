/* A stage decoded for timing: each stream's statements, with what decides the time of each. */
#ifndef TW_SIM_STAGE_DECODE_H
#define TW_SIM_STAGE_DECODE_H

#include "base/table.h"
#include "sim/mesh_transfer.h"
#include "tile/walk.h"

/* What can be busy in a core, numbered as the causes are. */
typedef enum { TW_UNIT_MATRIX, TW_UNIT_VECTOR, TW_UNIT_DRAM, TW_UNIT_LINK, TW_UNITS } tw_unit;

/* A stage's copy statements are dealt over this many byte counts, which give the links' load. */
#define TW_COPY_TALLIES 8

typedef enum {
    TW_COUNT_DRAM_READ,
    TW_COUNT_DRAM_WRITE,
    TW_COUNT_SHARED,
    TW_COUNT_SCRATCHPAD,
    TW_COUNT_LINK,
    TW_COUNT_ARRAY_OPERATIONS,
    TW_COUNT_VECTOR_OPERATIONS,
    TW_COUNT_STALLED_TICKS,
    TW_COUNT_COPIED,
    TW_COUNTS = TW_COUNT_COPIED + TW_COPY_TALLIES
} tw_count;

/* The cost of a copy, matmul or vector operation of one size. A statement has one for each size. */
typedef struct {
    tw_unit unit;
    tw_ticks busy, latency;
    tw_flow flow;
    int64_t counts[TW_COUNTS];
    const int64_t *key; /* the core's partition, then the values of the statement's `varying` */
    int tally;
    int64_t uses; /* that were stepped through */
} tw_op_cost;

/* What timing knows of one entry of a stream's flat body. */
typedef struct {
    TW_LIST(tw_expr) varying; /* the expressions, other than numbers, that its timing depends on */
    uint32_t reads;           /* their variables; for a block, with those of its body */
    int steps;         /* that it counts as against the step limit; more for long expressions */
    int semaphore;     /* that it waits for or raises */
    int tally;         /* of a copy */
    tw_ratio sparsity; /* of the weights that it fetches or multiplies */
    int64_t *key;
    TW_LIST(tw_op_cost *) costs;
    tw_table cost_by_key;
} tw_decoded_statement;

/* Each core has a semaphore for each counter, then two for each ring: its empty and its full slots.
 */
typedef struct {
    tw_arena *arena;
    const tw_program *program;
    const tw_stage *stage;
    const tw_chip *chip;
    tw_flat_body bodies[TW_STREAM_COUNT];
    tw_decoded_statement *infos[TW_STREAM_COUNT];
    tw_ints rings; /* buffers */
    tw_table ring_numbers;
    tw_router *router; /* NULL unless the chip is a mesh */
    int cores, counters, semaphores, copies;
    int depth;          /* of the deepest loop nest */
    bool couples_cores; /* one core signals another */
} tw_decoded_stage;

tw_decoded_stage tw_decode_stage(tw_arena *arena, const tw_program *program, const tw_stage *stage,
                                 const tw_chip *chip);

/* What an operation costs a core of that DRAM partition, with these values of the variables. */
tw_op_cost *tw_op_cost_of(const tw_decoded_stage *decoded, const tw_statement *statement,
                          tw_decoded_statement *info, const int64_t *values, int partition);

#endif
