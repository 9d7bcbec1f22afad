/* A formula as calls on Dst, a tile at a time. Each reduction is a pass over the row, and leaves a
 * tile of statistics for the later passes. Dst is used as a stack, so a result's tile is the
 * lowest of its operands'. */
#include "targets/tensix/metalium/source.h"

#include <math.h>
#include <stdlib.h>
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
    const tw_operation_facts *facts;
    tw_strings calls; /* of this pass */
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

static const char *tile_text(const lowering *l, const char *stem, int number, int operand) {
    const tw_region_block *block = &l->blocks[operand];
    tw_text text = {.arena = l->source->body.arena};
    tw_print(&text, "%s%d.at(row, column", stem, number);
    const char *joint = ", ";
    for (int i = 0; i < block->segment_axes; i++)
        if (block->segments[i].stride) {
            tw_print(&text, "%ssegment%d * %" PRId64, joint, i, block->segments[i].stride);
            joint = " + ";
        }
    tw_print(&text, ")");
    return text.bytes;
}

/* The loops over the tiles of a row, or over those that `output` has of it. Returns how many. */
static int begin_row_tiles(const lowering *l, const tw_region_block *output) {
    int loops = 0;
    for (int i = 0; i < l->blocks->segment_axes; i++) {
        bool is_first_only = output && !output->segments[i].stride;
        tw_kernel_line(
            l->source, "for (int32_t segment%d = 0; segment%d < %s; segment%d++) {", i, i,
            is_first_only ? "1" : tw_kernel_expr(l->source, l->blocks->segments[i].extent), i);
        loops++;
    }
    if (l->facts->reduces_columns)
        tw_kernel_line(l->source, "for (int32_t column = 0; column < %s; column += 32) {",
                       output && repeats(output->columns) ? "1" : "columns");
    return loops + l->facts->reduces_columns;
}

static void end_loops(const lowering *l, int count) {
    for (int i = 0; i < count; i++)
        tw_kernel_line(l->source, "}");
}

static void load(lowering *l, int operand, int tile) {
    static const char *const spreads[2][2] = {{NULL, "column"}, {"row", "element"}};
    const tw_region_block *block = &l->blocks[operand];
    tw_circular_buffer *buffer = tw_circular_buffer_of(l->source->plan, block->buffer);
    bool has_columns = buffer->is_spread || (buffer->is_held && !buffer->has_bare_columns),
         is_flipped = tw_is_flipped(block, buffer->tiling);
    const char *spread = spreads[repeats(block->rows) && !buffer->is_spread]
                                [repeats(block->columns) && !has_columns],
               *place = tile_text(l, "in", operand, operand);
    buffer->feeds_sources |= spread || is_flipped;
    if (spread)
        CALL(l, "spread<Repeat::%s>(%d, %s, %s.index);", spread, tile, place,
             tw_kernel_extra(l->source, TW_EXTRA_ZEROS));
    else
        CALL(l, "%s(%d, %s);", is_flipped ? "load_transposed" : "load", tile, place);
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
    } else if (step->kind == TW_STEP_REDUCE && !l->facts->reduces_columns) {
        CALL(l, "load(%d, {%s.index, 0});", tile, tw_kernel_extra(l->source, l->statistic[index]));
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
            for (int i = 0; i < l->calls.count; i++)
                tw_kernel_line(l->source, "%s", l->calls.items[i]);
            return TW_OK;
        }
    return tw_fail(
        plan->err, TW_DOES_NOT_FIT,
        "its formula needs more than Dst's %d tiles, or more than %d calls; try --fusion none",
        2 * half, MOST_CALLS);
}

static tw_status print_reduction(lowering *l, int index) {
    tw_kernel_source *source = l->source;
    const char *kind = reductions[l->steps[index].reduction];
    tw_kernel_line(source, "begin_row<%s>();", kind);
    int loops = begin_row_tiles(l, NULL), tile;
    TW_TRY(print_pass(l, l->steps[index].args[0], 1, &tile));
    if (l->facts->reduces_columns && l->facts->is_ragged[1])
        tw_kernel_line(source, "ignore_past<%s>(%d, columns - column);", kind, tile);
    tw_kernel_line(source, "gather<%s, %d>();", kind, tile);
    end_loops(l, loops);
    const char *statistic = tw_kernel_extra(source, l->statistic[index]);
    if (!l->facts->reduces_columns) {
        tw_kernel_line(source, "push_tile(0, %s.index);", statistic);
        return TW_OK;
    }
    const char *terms = tw_kernel_extra(source, TW_EXTRA_TERMS);
    tw_kernel_line(source, "end_row<%s>(%s.index, %s.index, %s.index);", kind, statistic, terms,
                   tw_kernel_extra(source, TW_EXTRA_ONES));
    return TW_OK;
}

static tw_status print_store(lowering *l, const tw_step *store, int operand) {
    tw_kernel_source *source = l->source;
    const tw_region_block *block = &l->blocks[operand];
    int loops = begin_row_tiles(l, block), tile;
    tw_kernel_line(source, "tile_regs_acquire();");
    TW_TRY(print_pass(l, store->args[0], 0, &tile));
    const tw_circular_buffer buffer = *tw_circular_buffer_of(source->plan, block->buffer);
    if (!buffer.is_folded && !buffer.is_held) {
        if (l->facts->is_ragged[0])
            tw_kernel_line(source, "fill_past<Axis::rows>(%d, rows - row, 0.0f);", tile);
        if (l->facts->is_ragged[1] || repeats(block->columns))
            tw_kernel_line(source, "fill_past<Axis::columns>(%d, %s - column, 0.0f);", tile,
                           repeats(block->columns) ? "1" : "columns");
    }
    if (tw_is_flipped(block, buffer.tiling))
        tw_kernel_line(source, "transpose(%d, %s.index);", tile,
                       tw_kernel_extra(source, TW_EXTRA_TURNED));
    const char *mirror = tw_kernel_mirror(source, block->buffer);
    tw_kernel_line(source, "store(%d, %s%s);", tile, tile_text(l, "out", store->operand, operand),
                   mirror ? tw_format(source->body.arena, ", %s.index", mirror) : "");
    end_loops(l, loops);
    return TW_OK;
}

/* Whether the pass that computes a step loads from that buffer. */
static bool loads(const lowering *l, int root, int buffer) {
    uint64_t needed = (uint64_t)1 << root;
    for (int i = root; i >= 0; i--) {
        const tw_step *step = &l->steps[i];
        if (!(needed >> i & 1))
            continue;
        if (step->kind == TW_STEP_LOAD && l->blocks[step->operand].buffer == buffer)
            return true;
        for (int k = 0; step->kind == TW_STEP_MAP && k < tw_step_arity(step); k++)
            needed |= (uint64_t)1 << step->args[k];
    }
    return false;
}

/* Each store is a pass of its own, so it waits for those that need what it overwrites. */
static tw_status print_stores(lowering *l, const tw_formula *formula) {
    uint64_t left = 0;
    for (int i = 0; i < formula->count; i++)
        left |= (uint64_t)(l->steps[i].kind == TW_STEP_STORE) << i;
    for (uint64_t before = 0; left && left != before;) {
        before = left;
        for (int i = 0; i < formula->count; i++) {
            int operand = formula->inputs + l->steps[i].operand;
            bool is_free = left >> i & 1;
            for (int k = 0; is_free && k < formula->count; k++)
                is_free = k == i || !(left >> k & 1) ||
                          !loads(l, l->steps[k].args[0], l->blocks[operand].buffer);
            if (is_free)
                TW_TRY(print_store(l, &l->steps[i], operand));
            left &= ~((uint64_t)is_free << i);
        }
    }
    return left ? tw_not_covered(l->source->plan->err,
                                 "a formula whose results replace each other's inputs")
                : TW_OK;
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
    /* An integer is held as an f32, so it may be made a float or compared, but not computed. */
    bool casts = step->kind == TW_STEP_MAP && step->fn == TW_FN_CAST;
    bool is_given = step->kind == TW_STEP_LOAD ||
                    (step->kind == TW_STEP_CONSTANT && llabs(step->value.integer) <= TW_MOST_EXACT);
    if (tw_is_integer(step->dtype) ? !is_given : casts && step->dtype == TW_BOOL)
        return tw_not_covered(err, "a formula that makes %s values", tw_dtypes[step->dtype].name);
    return TW_OK;
}

static tw_status measure_steps(lowering *l, int count) {
    int statistic = l->facts->reduces_columns ? TW_EXTRA_STATISTICS : TW_EXTRA_TOTALS;
    for (int i = 0; i < count; i++) {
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

/* Returns whether it writes any that a later formula may read back. */
static bool declare_operands(const lowering *l, const tw_formula *formula) {
    tw_kernel_source *source = l->source;
    bool is_read_back = false;
    for (int i = 0; i < formula->inputs + formula->outputs; i++) {
        const tw_region_block *block = &l->blocks[i];
        const char *ring = tw_kernel_ring(source, block->buffer),
                   *mirror = tw_kernel_mirror(source, block->buffer);
        tw_kernel_line(
            source, "[[maybe_unused]] const %s %s%d{%s};",
            tw_kernel_operand_type(source, mirror && !block->writes ? mirror : ring, block),
            block->writes ? "out" : "in", block->writes ? i - formula->inputs : i,
            tw_kernel_expr(source, block->offset));
        is_read_back |= block->writes &&
                        (mirror || tw_circular_buffer_of(source->plan, block->buffer)->is_held);
    }
    return is_read_back;
}

tw_status tw_print_formula_tiles(tw_kernel_source *source, const tw_statement *statement) {
    const tw_formula *formula = &statement->vector->formula;
    lowering l = {
        .source = source, .steps = formula->steps, .facts = tw_facts_of(source->plan, statement)};
    TW_TRY(measure_steps(&l, formula->count));
    tw_blocks_of(statement, l.blocks);
    const char *rows = tw_kernel_expr(source, l.blocks[0].rows.extent);
    tw_kernel_line(source, "if (const int32_t rows = %s, columns = %s; columns > 0) {", rows,
                   tw_kernel_expr(source, l.blocks[0].columns.extent));
    bool is_read_back = declare_operands(&l, formula);
    tw_kernel_line(source, "for (int32_t row = 0; row < rows; row += 32) {");
    if (!l.facts->reduces_columns)
        tw_kernel_line(source, "for (int32_t column = 0; column < columns; column += 32) {");
    for (int i = 0; i < formula->count; i++)
        if (l.statistic[i])
            TW_TRY(print_reduction(&l, i));
    TW_TRY(print_stores(&l, formula));
    for (int i = 0; i < formula->count; i++)
        if (l.statistic[i])
            tw_kernel_line(source, "cb_pop_front(%s.index, 1);",
                           tw_kernel_extra(source, l.statistic[i]));
    end_loops(&l, l.facts->reduces_columns ? 1 : 2);
    if (is_read_back)
        tw_kernel_line(source, "await_packer(%s.index);", tw_kernel_extra(source, TW_EXTRA_TERMS));
    tw_kernel_line(source, "}");
    return TW_OK;
}
