#include "sim/stage/likeness.h"

#include "base/random.h"

static uint64_t combine(uint64_t hash, uint64_t value) {
    return tw_mix(hash + 0x9e3779b97f4a7c15U) ^ value;
}

typedef struct {
    tw_range range;
    uint64_t print;
} printed;

/* Evaluates with an arbitrary number for each variable that is not fixed, so that sums which are
 * spelt differently still agree. min(a, b) is b + min(a - b, 0), whatever a and b share. */
static printed expr_print(tw_expr expr, const tw_range *ranges) {
    if (!expr->left) {
        tw_range range = tw_expr_range(expr, ranges);
        return (printed){range, range.low == range.high ? (uint64_t)range.low
                                                        : combine((uint64_t)expr->value, 0)};
    }
    printed a = expr_print(expr->left, ranges), b = expr_print(expr->right, ranges);
    tw_expr winner = tw_expr_winner(expr, a.range, b.range);
    if (winner)
        return winner == expr->left ? a : b;
    tw_range range = tw_range_apply(expr->kind, a.range, b.range);
    switch (expr->kind) {
    case TW_EXPR_ADD:
        return (printed){range, a.print + b.print};
    case TW_EXPR_SUB:
        return (printed){range, a.print - b.print};
    case TW_EXPR_MUL:
        return (printed){range, a.print * b.print};
    case TW_EXPR_MIN:
    case TW_EXPR_MAX:
        return (printed){range, b.print + tw_mix(combine(a.print - b.print, expr->kind))};
    default:
        return (printed){range, range.low == range.high
                                    ? (uint64_t)range.low
                                    : tw_mix(combine(combine(a.print, b.print), expr->kind))};
    }
}

/* `variables` picks the expressions that count. */
static uint64_t route_print(const tw_script *script, tw_stream stream, tw_range *ranges,
                            uint32_t variables) {
    const tw_flat_body *route = &script->routes[stream];
    uint64_t hash = 0;
    for (int i = 0; i < route->count; i++) {
        const tw_flat_statement *stop = &route->items[i];
        const tw_cue *cue = &script->cues[stream][i];
        if (!stop->ends_loop && tw_is_block(stop->statement)) {
            tw_range amount = tw_expr_range(stop->statement->block.amount, ranges);
            bool runs = tw_enter_block(stop, amount, ranges);
            hash = combine(hash, runs);
            if (!runs || !(cue->reads & variables))
                i = stop->jump - 1;
            if (!runs || (stop->statement->kind == TW_DO_IF && amount.low > 0))
                continue;
        }
        for (int j = 0; j < cue->varying.count; j++)
            if (cue->varying.items[j]->variables & variables)
                hash = combine(hash, expr_print(cue->varying.items[j], ranges).print);
    }
    return hash;
}

static uint64_t cores_print(const tw_script *script, int core, uint32_t variables) {
    tw_range ranges[TW_VAR_COUNT];
    tw_start_ranges(script->program, script->stage, core, ranges);
    uint64_t hash = 0;
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        hash = combine(hash, route_print(script, stream, ranges, variables));
    return hash;
}

uint64_t tw_core_fingerprint(const tw_script *script, int core) {
    uint64_t hash = cores_print(script, core, TW_CORE_VARIABLES);
    return combine(hash, (uint64_t)tw_core_partition(script->chip, core));
}

static uint64_t combine_all(uint64_t hash, const int64_t *values, size_t size) {
    return combine(hash, tw_hash(values, size));
}

#define COMBINE(hash, ...) \
    combine_all(hash, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

/* What varies is left to route_print. */
static int64_t fixed(tw_expr expr) {
    return expr->variables ? INT64_MIN : tw_expr_value(expr, NULL);
}

static uint64_t receivers_print(uint64_t hash, const tw_core_range *to) {
    return to ? COMBINE(hash, fixed(to->x0), fixed(to->y0), fixed(to->x1), fixed(to->y1)) : hash;
}

static uint64_t regions_print(uint64_t hash, const tw_script *script,
                              const tw_statement *statement) {
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        const tw_region *region = uses[i].region;
        const tw_buffer *buffer = &script->program->buffers.items[region->buffer];
        hash = COMBINE(hash, buffer->memory, buffer->dtype, region->rank,
                       tw_home_partition(script->chip, 0, buffer->address));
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

static uint64_t formula_print(uint64_t hash, const tw_formula *formula) {
    for (const tw_step *s = formula->steps; s < formula->steps + formula->count; s++)
        hash = COMBINE(hash, s->kind, s->dtype, s->fn, s->reduction, s->operand, s->args[0],
                       s->args[1], s->args[2]);
    return hash;
}

static uint64_t statement_print(const tw_script *script, const tw_statement *s) {
    uint64_t hash = regions_print(s->kind, script, s);
    switch (s->kind) {
    case TW_DO_FOR:
    case TW_DO_IF:
        return COMBINE(hash, fixed(s->block.amount));
    case TW_DO_COPY:
        hash = COMBINE(hash, !s->copy->before, s->copy->indexed.axis, s->copy->indexed.scatters,
                       s->copy->indexed.limit > 0);
        return receivers_print(hash, s->copy->receivers);
    case TW_DO_MATMUL:
        return COMBINE(hash, s->matmul->summed, s->matmul->precision, s->matmul->subblock_m,
                       s->matmul->subblock_n);
    case TW_DO_VECTOR:
        return formula_print(COMBINE(hash, s->vector->row_rank), &s->vector->formula);
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        return COMBINE(hash, script->program->buffers.items[s->buffer].slots);
    case TW_DO_SIGNAL:
    case TW_DO_WAIT:
        return receivers_print(COMBINE(hash, fixed(s->sync.amount)), s->sync.receivers);
    default:
        return hash;
    }
}

uint64_t tw_stage_fingerprint(const tw_script *script) {
    uint64_t hash = cores_print(script, TW_ALL_CORES, UINT32_MAX);
    hash = COMBINE(hash, script->stage->grid_x, script->stage->grid_y, script->counters);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        for (int i = 0; i < script->routes[stream].count; i++) {
            const tw_flat_statement *stop = &script->routes[stream].items[i];
            const tw_cue *cue = &script->cues[stream][i];
            hash =
                COMBINE(hash, stream, stop->jump, cue->gate, cue->sparsity.kept, cue->sparsity.of);
            hash = combine(hash, statement_print(script, stop->statement));
        }
    }
    return hash;
}
