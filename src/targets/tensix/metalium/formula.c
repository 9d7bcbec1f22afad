/* A formula as calls on Dst, a tile at a time. Each reduction is a pass over the row, and leaves a
 * tile of statistics for the later passes. Dst is used as a stack, so a result's tile is the
 * lowest of its operands'. */
#include "targets/tensix/metalium/source.h"

#include <math.h>
#include <string.h>

enum { HALF_F32_DST = 4, MOST_CALLS = 400, NOT_HELD = -1 };

/* The names in project/kernels/functions.hpp. "" changes nothing: a bool is 0 or 1. */
static const char *const functions[TW_FN_COUNT] = {
    [TW_FN_CAST] = "",
    [TW_FN_NEG] = "negate",
    [TW_FN_ABS] = "absolute",
    [TW_FN_SIGN] = "sign",
    [TW_FN_NOT] = "is_zero",
    [TW_FN_FLOOR] = "round_down",
    [TW_FN_CEIL] = "round_up",
    [TW_FN_SQRT] = "square_root",
    [TW_FN_EXP] = "exponential",
    [TW_FN_EXPM1] = "exponential_less_one",
    [TW_FN_LOG] = "logarithm",
    [TW_FN_LOG1P] = "logarithm_of_one_plus",
    [TW_FN_TANH] = "hyperbolic_tangent",
    [TW_FN_SIGMOID] = "logistic",
    [TW_FN_ERF] = "error_function",
    [TW_FN_ADD] = "add",
    [TW_FN_SUB] = "subtract",
    [TW_FN_MUL] = "multiply",
    [TW_FN_DIV] = "divide",
    [TW_FN_POW] = "power",
    [TW_FN_MAX] = "larger",
    [TW_FN_MIN] = "smaller",
    [TW_FN_AND] = "smaller",
    [TW_FN_OR] = "larger",
    [TW_FN_EQUAL] = "is_equal",
    [TW_FN_LESS] = "is_less",
    [TW_FN_LESS_EQUAL] = "is_at_most",
    [TW_FN_SELECT] = "choose",
};

static const char *const reductions[TW_REDUCE_COUNT] = {
    [TW_REDUCE_SUM] = "Row::sum", [TW_REDUCE_MAX] = "Row::max", [TW_REDUCE_MIN] = "Row::min"};

typedef struct {
    tw_kernel_source *source;
    const tw_step *steps;
    tw_region_block blocks[TW_MAX_USES];
    int statistic[TW_MAX_STEPS]; /* the extra buffer that holds a reduction's result */
    int height[TW_MAX_STEPS];    /* tiles that a step takes if nothing is held */
    int held[TW_MAX_STEPS];      /* the tile that keeps a step's value through this pass */
    tw_strings calls;            /* of this pass */
    int tiles;
} lowering;

#define CALL(l, ...) \
    TW_PUSH((l)->source->body.arena, (l)->calls, tw_format((l)->source->body.arena, __VA_ARGS__))

static float number_of(const lowering *l, int step) {
    return (float)tw_scalar_value(l->steps[step].dtype, l->steps[step].value);
}

static const char *number_text(const lowering *l, float value) {
    if (!isfinite(value))
        return value < 0 ? "-infinity" : "infinity";
    const char *digits = tw_format(l->source->body.arena, "%.9g", (double)value);
    return tw_format(l->source->body.arena, "%s%sf", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static bool is_number(const lowering *l, int step) {
    return l->steps[step].kind == TW_STEP_CONSTANT;
}

static bool repeats(tw_region_span span) {
    return !span.stride && !tw_is_one(span.extent);
}

static const char *place(const lowering *l) {
    return l->blocks[0].segments ? "row, column, segment" : "row, column";
}

static void begin_columns(const lowering *l, const char *end) {
    const tw_region_span *segments = l->blocks[0].segments;
    if (segments)
        tw_kernel_line(l->source, "for (int32_t segment = 0; segment < %s; segment++) {",
                       tw_kernel_expr(l->source, segments->extent));
    tw_kernel_line(l->source, "for (int32_t column = 0; column < %s; column += 32) {", end);
}

static void end_columns(const lowering *l) {
    tw_kernel_line(l->source, "}");
    if (l->blocks[0].segments)
        tw_kernel_line(l->source, "}");
}

static void load(lowering *l, int operand, int tile) {
    static const char *const spreads[2][2] = {{NULL, "column"}, {"row", "element"}};
    const tw_region_block *block = &l->blocks[operand];
    const char *spread = spreads[repeats(block->rows)][repeats(block->columns)];
    if (!spread) {
        CALL(l, "load(%d, in%d.at(%s));", tile, operand, place(l));
        return;
    }
    tw_circular_buffer_of(l->source->plan, block->buffer)->feeds_sources = true;
    const char *zeros = tw_kernel_extra(l->source, TW_EXTRA_ZEROS);
    CALL(l, "spread<Repeat::%s>(%d, in%d.at(%s), %s.index);", spread, tile, operand, place(l),
         zeros);
}

static void evaluate(lowering *l, int index, int tile);

static void apply_with_number(lowering *l, const tw_step *step, int tile) {
    bool is_second = is_number(l, step->args[1]);
    float number = number_of(l, step->args[is_second]);
    const char *function = functions[step->fn];
    evaluate(l, step->args[!is_second], tile);
    if (!is_second)
        CALL(l, "map<lanes::swapped<lanes::%s>>(%d, %s);", function, tile, number_text(l, number));
    else if (step->fn == TW_FN_DIV && isnormal(1 / number))
        CALL(l, "map<lanes::multiply>(%d, %s);", tile, number_text(l, 1 / number));
    else
        CALL(l, "map<lanes::%s>(%d, %s);", function, tile, number_text(l, number));
}

/* The operand that needs the most of Dst goes first, and one that is repeated goes once. */
static void apply(lowering *l, const tw_step *step, int tile) {
    int arity = tw_step_arity(step), tiles[3] = {NOT_HELD, NOT_HELD, NOT_HELD};
    for (int spare = tile;; spare++) {
        int next = TW_NONE;
        for (int i = 0; i < arity; i++)
            if (tiles[i] == NOT_HELD &&
                (next == TW_NONE || l->height[step->args[i]] > l->height[next]))
                next = step->args[i];
        if (next == TW_NONE)
            break;
        evaluate(l, next, spare);
        for (int i = 0; i < arity; i++)
            tiles[i] = step->args[i] == next ? spare : tiles[i];
    }
    tw_text operands = {.arena = l->source->body.arena};
    for (int i = 0; i < arity; i++)
        tw_print(&operands, ", %d", tiles[i]);
    if (*functions[step->fn])
        CALL(l, "map<lanes::%s, %d%s>();", functions[step->fn], tile, operands.bytes);
}

static void evaluate(lowering *l, int index, int tile) {
    const tw_step *step = &l->steps[index];
    l->tiles = (int)tw_max(l->tiles, tile + 1);
    if (l->calls.count > MOST_CALLS)
        return;
    if (l->held[index] != NOT_HELD) {
        CALL(l, "duplicate<%d, %d>();", tile, l->held[index]);
    } else if (step->kind == TW_STEP_CONSTANT) {
        CALL(l, "fill(%d, %s);", tile, number_text(l, number_of(l, index)));
    } else if (step->kind == TW_STEP_LOAD) {
        load(l, step->operand, tile);
    } else if (step->kind == TW_STEP_REDUCE) {
        const char *statistic = tw_kernel_extra(l->source, l->statistic[index]),
                   *zeros = tw_kernel_extra(l->source, TW_EXTRA_ZEROS);
        CALL(l, "spread<Repeat::column>(%d, {%s.index, 0}, %s.index);", tile, statistic, zeros);
    } else if (tw_step_arity(step) == 2 &&
               (is_number(l, step->args[0]) || is_number(l, step->args[1]))) {
        apply_with_number(l, step, tile);
    } else {
        apply(l, step, tile);
    }
}

/* Keeps up to `most` values that are used twice in the lowest tiles, and computes the rest again.
 * Returns the tile of the result. */
static int try_pass(lowering *l, int root, int tile, int most) {
    int uses[TW_MAX_STEPS] = {0};
    uses[root] = 1;
    for (int i = root; i >= 0; i--) {
        const tw_step *step = &l->steps[i];
        bool squares = step->fn == TW_FN_MUL && step->args[0] == step->args[1];
        for (int k = 0; uses[i] && step->kind == TW_STEP_MAP && k < tw_step_arity(step) - squares;
             k++)
            uses[step->args[k]]++;
        l->held[i] = NOT_HELD;
    }
    l->calls = (tw_strings){0};
    l->tiles = 0;
    for (int i = 0; i < root && most; i++)
        if (uses[i] > 1 && l->steps[i].kind == TW_STEP_MAP) {
            evaluate(l, i, tile);
            l->held[i] = tile++;
            most--;
        }
    evaluate(l, root, tile);
    return tile;
}

/* Half of Dst is better, as the packer then empties the other half meanwhile. */
static tw_status print_pass(lowering *l, int root, int first_tile, int *result) {
    tw_stage_plan *plan = l->source->plan;
    int half = plan->has_f32_dst ? HALF_F32_DST : 2 * HALF_F32_DST;
    for (int room = half; room <= 2 * half; room += half)
        for (int most = room; most >= 0; most--) {
            *result = try_pass(l, root, first_tile, most);
            if (l->tiles > room || l->calls.count > MOST_CALLS)
                continue;
            plan->takes_all_dst |= room > half;
            l->source->calls += l->calls.count;
            for (int i = 0; i < l->calls.count; i++)
                tw_kernel_line(l->source, "%s", l->calls.items[i]);
            return TW_OK;
        }
    return tw_fail(
        plan->err, TW_DOES_NOT_FIT,
        "its formula needs more than Dst's %d tiles, or more than %d calls; try --fusion none",
        2 * half, MOST_CALLS);
}

static tw_status print_reduction(lowering *l, int index, const tw_operation_facts *facts) {
    tw_kernel_source *source = l->source;
    const char *kind = reductions[l->steps[index].reduction];
    tw_kernel_line(source, "begin_row<%s>();", kind);
    begin_columns(l, "columns");
    int tile;
    TW_TRY(print_pass(l, l->steps[index].args[0], 1, &tile));
    if (facts->is_ragged[1])
        tw_kernel_line(source, "ignore_past<%s>(%d, columns - column);", kind, tile);
    tw_kernel_line(source, "gather<%s, %d>();", kind, tile);
    end_columns(l);
    const char *statistic = tw_kernel_extra(source, l->statistic[index]),
               *terms = tw_kernel_extra(source, TW_EXTRA_TERMS);
    tw_kernel_line(source, "end_row<%s>(%s.index, %s.index, %s.index);", kind, statistic, terms,
                   tw_kernel_extra(source, TW_EXTRA_ONES));
    return TW_OK;
}

static tw_status print_store(lowering *l, const tw_step *store, const tw_region_block *block,
                             const tw_operation_facts *facts) {
    tw_kernel_source *source = l->source;
    const char *end = repeats(block->columns) ? "1" : "columns";
    begin_columns(l, end);
    tw_kernel_line(source, "tile_regs_acquire();");
    int tile;
    TW_TRY(print_pass(l, store->args[0], 0, &tile));
    if (!tw_circular_buffer_of(source->plan, block->buffer)->is_folded) {
        if (facts->is_ragged[0])
            tw_kernel_line(source, "fill_past<Axis::rows>(%d, rows - row, 0.0f);", tile);
        if (facts->is_ragged[1] || repeats(block->columns))
            tw_kernel_line(source, "fill_past<Axis::columns>(%d, %s - column, 0.0f);", tile, end);
    }
    const char *carry = tw_kernel_carry(source, block->buffer);
    tw_kernel_line(source, "store(%d, out%d.at(%s)%s);", tile, store->operand, place(l),
                   carry ? tw_format(source->body.arena, ", %s.index", carry) : "");
    end_columns(l);
    return TW_OK;
}

static tw_status check_step(const lowering *l, const tw_step *step) {
    tw_error *err = l->source->plan->err;
    if (step->kind == TW_STEP_SCAN)
        return tw_not_covered(err, "a running %s", tw_reductions[step->reduction].name);
    if (step->kind == TW_STEP_REDUCE && !reductions[step->reduction])
        return tw_not_covered(err, "the reduction '%s'", tw_reductions[step->reduction].name);
    if (step->kind == TW_STEP_MAP && !functions[step->fn])
        return tw_not_covered(err, "the function '%s'", tw_fns[step->fn].name);
    if (step->kind == TW_STEP_CONSTANT && isnan(tw_scalar_value(step->dtype, step->value)))
        return tw_not_covered(err, "a constant that is NaN");
    bool makes_bool =
        step->kind == TW_STEP_LOAD || (step->kind == TW_STEP_MAP && step->fn == TW_FN_CAST);
    if (!tw_dtypes[step->dtype].is_float && (step->dtype != TW_BOOL || makes_bool))
        return tw_not_covered(err, "a formula that makes %s values", tw_dtypes[step->dtype].name);
    return TW_OK;
}

static tw_status measure_steps(lowering *l, int count) {
    for (int i = 0, statistic = TW_EXTRA_STATISTICS; i < count; i++) {
        const tw_step *step = &l->steps[i];
        TW_TRY(check_step(l, step));
        if (step->kind == TW_STEP_REDUCE)
            l->statistic[i] = statistic++;
        l->height[i] = !is_number(l, i);
        for (int k = 0; step->kind == TW_STEP_MAP && k < tw_step_arity(step); k++) {
            int height = l->height[step->args[k]];
            l->height[i] =
                (int)tw_max(l->height[i], height + (k && height == l->height[step->args[0]]));
        }
    }
    return TW_OK;
}

static void renew_carry(tw_kernel_source *source, int buffer) {
    const char *carry = tw_kernel_carry(source, buffer);
    if (carry)
        tw_kernel_line(source, "renew(%s, %s);", carry,
                       tw_kernel_declare(source, "bool",
                                         tw_format(source->body.arena, "has_%s", carry), "false"));
}

tw_status tw_print_formula_tiles(tw_kernel_source *source, const tw_statement *statement) {
    const tw_formula *formula = &statement->vector->formula;
    const tw_operation_facts *facts = tw_facts_of(source->plan, statement);
    lowering l = {.source = source, .steps = formula->steps};
    TW_TRY(measure_steps(&l, formula->count));
    int count = tw_blocks_of(statement, l.blocks);
    const char *rows = tw_kernel_expr(source, l.blocks[0].rows.extent);
    tw_kernel_line(source, "if (const int32_t rows = %s, columns = %s; columns > 0) {", rows,
                   tw_kernel_expr(source, l.blocks[0].columns.extent));
    for (int i = 0; i < count; i++) {
        const tw_region_block *block = &l.blocks[i];
        const char *ring = tw_kernel_ring(source, block->buffer),
                   *carry = tw_kernel_carry(source, block->buffer);
        if (carry)
            tw_kernel_line(source, "%s(%s.index, %s.pages);",
                           block->writes ? "cb_reserve_back" : "cb_wait_front", carry, carry);
        const char *step =
            block->segments ? tw_format(source->body.arena, ", %" PRId64, block->segments->stride)
                            : "";
        tw_kernel_line(source, "const Operand %s%d{%s, %s%s};", block->writes ? "out" : "in",
                       block->writes ? i - formula->inputs : i,
                       carry && !block->writes ? carry : ring, tw_kernel_block(source, block),
                       step);
    }
    tw_kernel_line(source, "for (int32_t row = 0; row < rows; row += 32) {");
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &l.steps[i];
        if (step->kind == TW_STEP_REDUCE)
            TW_TRY(print_reduction(&l, i, facts));
        if (step->kind == TW_STEP_STORE)
            TW_TRY(print_store(&l, step, &l.blocks[formula->inputs + step->operand], facts));
    }
    for (int i = 0; i < formula->count; i++)
        if (l.statistic[i])
            tw_kernel_line(source, "cb_pop_front(%s.index, 1);",
                           tw_kernel_extra(source, l.statistic[i]));
    tw_kernel_line(source, "}");
    for (int i = formula->inputs; i < count; i++)
        renew_carry(source, l.blocks[i].buffer);
    tw_kernel_line(source, "}");
    return TW_OK;
}
