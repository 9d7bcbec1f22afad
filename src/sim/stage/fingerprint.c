#include "sim/stage/fingerprint.h"

#include "base/random.h"
#include "sim/stage/operands.h"

static uint64_t combine(uint64_t hash, uint64_t value) {
    return tw_mix(hash + 0x9e3779b97f4a7c15U) ^ value;
}

typedef struct {
    tw_range range;
    uint64_t hash;
} hashed;

/* Evaluates with an arbitrary number for each variable that is not fixed, so that sums which are
 * spelt differently still agree. min(a, b) is b + min(a - b, 0), whatever a and b share. */
static hashed expr_hash(tw_expr expr, const tw_range *ranges) {
    if (!expr->left) {
        tw_range range = tw_expr_range(expr, ranges);
        return (hashed){range, range.low == range.high ? (uint64_t)range.low
                                                       : combine((uint64_t)expr->value, 0)};
    }
    hashed a = expr_hash(expr->left, ranges), b = expr_hash(expr->right, ranges);
    tw_expr winner = tw_expr_winner(expr, a.range, b.range);
    if (winner)
        return winner == expr->left ? a : b;
    tw_range range = tw_range_apply(expr->kind, a.range, b.range);
    switch (expr->kind) {
    case TW_EXPR_ADD:
        return (hashed){range, a.hash + b.hash};
    case TW_EXPR_SUB:
        return (hashed){range, a.hash - b.hash};
    case TW_EXPR_MUL:
        return (hashed){range, a.hash * b.hash};
    case TW_EXPR_MIN:
    case TW_EXPR_MAX:
        return (hashed){range, b.hash + tw_mix(combine(a.hash - b.hash, expr->kind))};
    default:
        return (hashed){range, range.low == range.high
                                   ? (uint64_t)range.low
                                   : tw_mix(combine(combine(a.hash, b.hash), expr->kind))};
    }
}

/* `variables` picks the expressions that count. */
static uint64_t body_hash(const tw_decoded_stage *decoded, tw_stream stream, tw_range *ranges,
                          uint32_t variables) {
    const tw_flat_body *body = &decoded->bodies[stream];
    uint64_t hash = 0;
    for (int i = 0; i < body->count; i++) {
        const tw_flat_statement *entry = &body->items[i];
        const tw_decoded_statement *info = &decoded->infos[stream][i];
        if (!entry->ends_loop && tw_is_block(entry->statement)) {
            tw_range amount = tw_expr_range(entry->statement->block.amount, ranges);
            bool runs = tw_enter_block(entry, amount, ranges);
            hash = combine(hash, runs);
            if (!runs || !(info->reads & variables))
                i = entry->jump - 1;
            if (!runs || (entry->statement->kind == TW_DO_IF && amount.low > 0))
                continue;
        }
        /* Whom a core signals tells the receivers apart, and not the senders. */
        bool is_amount_only =
            variables == TW_CORE_VARIABLES && entry->statement->kind == TW_DO_SIGNAL;
        for (int j = 0; j < (is_amount_only ? 1 : info->varying.count); j++)
            if (info->varying.items[j]->variables & variables)
                hash = combine(hash, expr_hash(info->varying.items[j], ranges).hash);
    }
    return hash;
}

static uint64_t cores_hash(const tw_decoded_stage *decoded, int core, uint32_t variables) {
    tw_range ranges[TW_VAR_COUNT];
    tw_start_ranges(decoded->program, decoded->stage, core, ranges);
    uint64_t hash = 0;
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        hash = combine(hash, body_hash(decoded, stream, ranges, variables));
    return hash;
}

uint64_t tw_core_fingerprint(const tw_decoded_stage *decoded, int core) {
    uint64_t hash = cores_hash(decoded, core, TW_CORE_VARIABLES);
    return combine(hash, (uint64_t)tw_core_partition(decoded->chip, core));
}

static uint64_t combine_all(uint64_t hash, const int64_t *values, size_t size) {
    return combine(hash, tw_hash(values, size));
}

#define COMBINE(hash, ...) \
    combine_all(hash, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

/* What varies is left to body_hash. */
static int64_t fixed(tw_expr expr) {
    return expr->variables ? INT64_MIN : tw_expr_value(expr, NULL);
}

static uint64_t receivers_hash(uint64_t hash, const tw_core_range *to) {
    return to ? COMBINE(hash, fixed(to->x0), fixed(to->y0), fixed(to->x1), fixed(to->y1)) : hash;
}

static uint64_t regions_hash(uint64_t hash, const tw_decoded_stage *decoded,
                             const tw_statement *statement) {
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        const tw_region *region = uses[i].region;
        const tw_buffer *buffer = &decoded->program->buffers.items[region->buffer];
        hash = COMBINE(hash, buffer->memory, buffer->dtype, region->rank,
                       tw_home_partition(decoded->chip, 0, buffer->address),
                       tw_operand_in(decoded, region->buffer));
        const tw_buffer_layout *layout = &buffer->layout;
        hash = COMBINE(hash, layout->columns, layout->columns ? buffer->elements : 0,
                       layout->in_one_bank, layout->bank, layout->shard_rows, layout->shard_columns,
                       layout->grid_x, layout->shard_rows ? fixed(region->offset) : 0);
        for (const tw_region_span *span = region->spans; span < region->spans + region->rank;
             span++)
            hash = COMBINE(hash, fixed(span->extent), span->stride);
    }
    return hash;
}

static uint64_t formula_hash(uint64_t hash, const tw_formula *formula) {
    for (const tw_step *s = formula->steps; s < formula->steps + formula->count; s++)
        hash = COMBINE(hash, s->kind, s->dtype, s->fn, s->reduction, s->operand, s->args[0],
                       s->args[1], s->args[2]);
    return hash;
}

static uint64_t statement_hash(const tw_decoded_stage *decoded, const tw_statement *s) {
    uint64_t hash = regions_hash(s->kind, decoded, s);
    switch (s->kind) {
    case TW_DO_FOR:
    case TW_DO_IF:
        return COMBINE(hash, fixed(s->block.amount));
    case TW_DO_COPY:
        hash = COMBINE(hash, !s->copy->before, s->copy->indexed.axis, s->copy->indexed.scatters,
                       s->copy->indexed.limit > 0, s->copy->busy);
        return receivers_hash(hash, s->copy->receivers);
    case TW_DO_MATMUL:
        return COMBINE(hash, s->matmul->summed, s->matmul->is_joined,
                       tw_never_accumulates(s->matmul), s->matmul->precision, s->matmul->subblock_m,
                       s->matmul->subblock_n);
    case TW_DO_VECTOR:
        return formula_hash(COMBINE(hash, s->vector->row_rank), &s->vector->formula);
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        return COMBINE(hash, decoded->program->buffers.items[s->buffer].slots);
    case TW_DO_SIGNAL:
    case TW_DO_WAIT:
        return receivers_hash(COMBINE(hash, fixed(s->sync.amount)), s->sync.receivers);
    default:
        return hash;
    }
}

uint64_t tw_stage_fingerprint(const tw_decoded_stage *decoded) {
    uint64_t hash = cores_hash(decoded, TW_ALL_CORES, UINT32_MAX);
    hash = COMBINE(hash, decoded->stage->grid_x, decoded->stage->grid_y, decoded->counters);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        for (int i = 0; i < decoded->bodies[stream].count; i++) {
            const tw_flat_statement *entry = &decoded->bodies[stream].items[i];
            const tw_decoded_statement *info = &decoded->infos[stream][i];
            hash = COMBINE(hash, stream, entry->jump, info->semaphore, info->sparsity.kept,
                           info->sparsity.of, info->link.sharers, tw_ticks_of(info->link.hops));
            hash = combine(hash, statement_hash(decoded, entry->statement));
        }
    }
    return hash;
}
