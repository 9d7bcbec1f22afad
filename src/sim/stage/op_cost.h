/* From an operation's regions to its cost, worked out once for each size. */
#ifndef TW_SIM_STAGE_OP_COST_H
#define TW_SIM_STAGE_OP_COST_H

#include "sim/stage/decode.h"

/* What can be busy in a core, numbered as the causes are. */
typedef enum { TW_UNIT_MATRIX, TW_UNIT_VECTOR, TW_UNIT_DRAM, TW_UNIT_LINK, TW_UNITS } tw_unit;

typedef enum {
    TW_COUNT_ARRAY_OPERATIONS,
    TW_COUNT_VECTOR_OPERATIONS,
    TW_COUNT_STALLED_TICKS,
    TW_COUNT_SENT, /* to other chips */
    TW_COUNT_LINK, /* this and the next follow from a copy's plan */
    TW_COUNT_COPIED,
    TW_COUNT_TRAFFIC = TW_COUNT_COPIED + TW_COPY_TALLIES, /* laid out as a tally's */
    TW_COUNTS = TW_COUNT_TRAFFIC + TW_MEMORY_COUNT * TW_OPERAND_COUNT * 2
} tw_count;

static inline tw_count tw_traffic_count(tw_memory memory, tw_array_operand operand, bool writes) {
    return TW_COUNT_TRAFFIC + (memory * TW_OPERAND_COUNT + operand) * 2 + writes;
}

/* A core's units contend for these memories, from the scratchpad on. */
enum { TW_CONTENDED = TW_REGISTERS - TW_SCRATCHPAD };

typedef struct {
    tw_count count;
    int64_t amount;
} tw_counted;

/* The cost of a copy, matmul or vector operation of one size. A statement has one for each size. */
typedef struct tw_op_cost {
    const int64_t *key; /* the values of the statement's `sizes`, then the core's partition */
    tw_unit unit;
    tw_ticks busy, latency;        /* not of a copy */
    tw_ticks served[TW_CONTENDED]; /* the time that it takes of each */
    TW_LIST(tw_counted) counts;
    /* A copy has one of these. On a mesh its plan also depends on the core and the offsets. */
    const tw_transfer_plan *plan;
    const tw_mesh_copy *mesh_copy;
} tw_op_cost;

/* What an operation costs a core of that DRAM partition, given the variables and the subexprs. With
 * NULL for `subexprs` it evaluates the expressions. */
const tw_op_cost *tw_op_cost_of(tw_decoded_stage *decoded, tw_decoded_statement *info,
                                const int64_t *values, const int64_t *subexprs, int partition);

const tw_transfer_plan *tw_plan_of(const tw_decoded_stage *decoded,
                                   const tw_decoded_statement *info, const tw_op_cost *cost,
                                   const int64_t *values, const int64_t *subexprs);

static inline int64_t tw_copied_bytes(const tw_transfer_plan *plan) {
    return plan->flow.remaining < 0x1p62 ? (int64_t)plan->flow.remaining : (int64_t)1 << 62;
}

typedef struct {
    const tw_op_cost *cost;
    const tw_transfer_plan *plan; /* of a copy */
} tw_timed_op;

/* Makes `op` what the statement is now. It is zeroed, or what the statement last was on this core.
 */
static inline void tw_update_op(tw_decoded_stage *decoded, tw_decoded_statement *info,
                                const int64_t *values, const int64_t *subexprs, int partition,
                                tw_timed_op *op) {
    bool is_same = op->cost;
    for (int i = 0; is_same && i < info->sizes; i++)
        is_same = op->cost->key[i] == subexprs[info->subexprs[i]];
    if (!is_same)
        op->cost = tw_op_cost_of(decoded, info, values, subexprs, partition);
    if (!is_same || info->moves)
        op->plan = tw_plan_of(decoded, info, op->cost, values, subexprs);
}

static inline void tw_add_times(int64_t *sum, int64_t each, int64_t times) {
    *sum = tw_add_sat(*sum, tw_mul_sat(each, times));
}

static inline void tw_count_op(const tw_decoded_statement *info, tw_timed_op op, int64_t times,
                               int64_t *counts) {
    for (int i = 0; i < op.cost->counts.count; i++)
        tw_add_times(&counts[op.cost->counts.items[i].count], op.cost->counts.items[i].amount,
                     times);
    if (!op.plan)
        return;
    tw_add_times(&counts[TW_COUNT_COPIED + info->tally], tw_copied_bytes(op.plan), times);
    tw_add_times(&counts[TW_COUNT_LINK], op.plan->link_bytes, times);
}

#endif
