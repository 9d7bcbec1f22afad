#include "base/list.h"
#include "kernels/copy.h"
#include "kernels/plain.h"
#include "kernels/samples.h"
#include "support/test.h"

#include <float.h>

static tw_box random_box(tw_random *random, int64_t most) {
    tw_box box = {.rank = SAMPLE_PICK(random, 0, 1, 2, 2, 3, 3, 4, 5)};
    do {
        for (int i = 0; i < box.rank; i++)
            box.extents[i] = SAMPLE_PICK(random, 1, 2, 3, 4, 7, 9, 16, 35, 70, 300, 2500);
    } while (tw_box_volume(&box, 0, box.rank) > most);
    if (box.rank && tw_random_between(random, 0, 25) == 0)
        box.extents[tw_random_between(random, 0, box.rank - 1)] = 0;
    return box;
}

static unsigned some_axes(tw_random *random) {
    return tw_random_between(random, 0, 2) ? ~0U : (unsigned)tw_random_bits(random);
}

TEST(copies_equal_the_plain_copy) {
    sample_levels levels = sample_all_levels(test_arena);
    for (int seed = 0; seed < 1500; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        tw_random random = {seed};
        tw_box box = random_box(&random, seed % 30 ? 3000 : 200000);
        sample from =
            sample_operand(arena, &random, &box, some_axes(&random), sample_dtype(&random));
        tw_dtype dtype = seed % 3 ? sample_dtype(&random) : from.operand.dtype;
        sample before = sample_operand(arena, &random, &box, ~0U, dtype);
        sample wanted = sample_clone(arena, &before);
        plain_copy(&box, &wanted.operand, &from.operand);
        for (int i = 0; i < levels.count; i++) {
            sample got = sample_clone(arena, &before);
            tw_copy(levels.threaded[i], &box, &got.operand, &from.operand);
            sample_expect(&got, &wanted, 0, levels.threaded[i], seed);
        }
        tw_arena_destroy(arena);
    }
}

typedef struct {
    tw_step steps[TW_MAX_STEPS];
    bool along_row[TW_MAX_STEPS];
    int count;
} draft;

static int add(draft *d, tw_step step, bool along_row) {
    d->steps[d->count] = step;
    d->along_row[d->count] = along_row;
    return d->count++;
}

static int value_of_type(tw_random *random, draft *d, tw_dtype dtype) {
    int id = (int)tw_random_between(random, 0, d->count - 1);
    if (d->steps[id].dtype == dtype)
        return id;
    return add(d, (tw_step){.kind = TW_STEP_MAP, .dtype = dtype, .args = {id}}, d->along_row[id]);
}

/* Only functions whose results are exact, so that a later comparison cannot differ. */
static void add_map(tw_random *random, draft *d) {
    tw_dtype dtype = d->steps[tw_random_between(random, 0, d->count - 1)].dtype;
    bool is_float = tw_dtypes[dtype].is_float;
    tw_step step = {.kind = TW_STEP_MAP};
    do {
        step.fn = (tw_fn)tw_random_between(random, TW_FN_NEG, TW_FN_SELECT);
    } while (is_float ? tw_fns[step.fn].integers_only || tw_fns[step.fn].effort
                      : tw_fns[step.fn].floats_only);
    step.dtype = tw_fns[step.fn].gives_bool ? TW_BOOL : dtype;
    bool along_row = false;
    for (int i = 0; i < tw_fns[step.fn].arity; i++) {
        step.args[i] =
            value_of_type(random, d, step.fn == TW_FN_SELECT && i == 0 ? TW_BOOL : dtype);
        along_row |= d->along_row[step.args[i]];
    }
    add(d, step, along_row);
}

/* Floats are summed only as they are loaded, or as one product of those, which is exact. */
static void add_reduction(tw_random *random, draft *d) {
    tw_step step = {.kind = SAMPLE_PICK(random, TW_STEP_REDUCE, TW_STEP_REDUCE, TW_STEP_SCAN)};
    step.reduction =
        tw_random_between(random, 0, step.kind == TW_STEP_SCAN ? TW_REDUCE_MIN : TW_REDUCE_ARGMIN);
    step.args[0] = (int)tw_random_between(random, 0, d->count - 1);
    if (tw_dtypes[d->steps[step.args[0]].dtype].is_float && step.reduction <= TW_REDUCE_PRODUCT) {
        step.reduction = TW_REDUCE_SUM;
        step.args[0] = 0;
        if (tw_random_between(random, 0, 1))
            step.args[0] =
                add(d, (tw_step){.kind = TW_STEP_MAP, .dtype = d->steps[0].dtype, .fn = TW_FN_MUL},
                    true);
    }
    step.dtype = tw_reductions[step.reduction].gives_index ? TW_I64 : d->steps[step.args[0]].dtype;
    add(d, step, step.kind == TW_STEP_SCAN);
}

static void compare_formula(tw_arena *arena, const sample_levels *levels, int seed) {
    tw_random random = {seed};
    tw_box box = random_box(&random, seed % 20 ? 3000 : 40000);
    int row_rank = (int)tw_random_between(&random, 0, box.rank);
    unsigned kept_axes = (1U << (box.rank - row_rank)) - 1;
    draft d = {0};
    tw_operand inputs[3], outputs[2];
    for (int i = 0; i < 3; i++) {
        tw_dtype dtype = seed % 2 ? sample_dtype(&random) : TW_F32;
        unsigned axes = i ? some_axes(&random) : ~0U;
        inputs[i] = sample_operand(arena, &random, &box, axes, dtype).operand;
        add(&d, (tw_step){.kind = TW_STEP_LOAD, .dtype = dtype, .operand = i},
            (axes & ~kept_axes) != 0);
    }
    add(&d, (tw_step){.kind = TW_STEP_CONSTANT, .value.real = 1.5}, false);
    for (int64_t left = tw_random_between(&random, 0, 8); left; left--)
        (tw_random_between(&random, 0, 2) ? add_map : add_reduction)(&random, &d);
    tw_formula formula = {d.steps, d.count, 3, SAMPLE_PICK(&random, 1, 2)};
    sample before[2], wanted[2], got[2];
    for (int i = 0; i < formula.outputs; i++) {
        int id = i ? (int)tw_random_between(&random, 0, d.count - 1) : d.count - 1;
        d.steps[formula.count++] = (tw_step){.kind = TW_STEP_STORE, .operand = i, .args = {id}};
        unsigned axes = d.along_row[id] || tw_random_between(&random, 0, 3) == 0 ? ~0U : kept_axes;
        before[i] = sample_operand(arena, &random, &box, axes, d.steps[id].dtype);
        wanted[i] = sample_clone(arena, &before[i]);
        outputs[i] = wanted[i].operand;
    }
    plain_formula(&formula, &box, row_rank, inputs, outputs);
    for (int level = 0; level < levels->count; level++) {
        for (int i = 0; i < formula.outputs; i++) {
            got[i] = sample_clone(arena, &before[i]);
            outputs[i] = got[i].operand;
        }
        tw_formula_run(levels->threaded[level], &formula, &box, row_rank, inputs, outputs);
        for (int i = 0; i < formula.outputs; i++)
            sample_expect(&got[i], &wanted[i], 0, levels->threaded[level], seed);
    }
}

TEST(formulas_equal_the_plain_evaluation) {
    sample_levels levels = sample_all_levels(test_arena);
    for (int seed = 0; seed < 2000; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        compare_formula(arena, &levels, seed);
        tw_arena_destroy(arena);
    }
}

TEST(outputs_may_overwrite_the_inputs_that_they_exchange) {
    float x[] = {1, 2, 3}, y[] = {4, 5, 6};
    const tw_operand both[] = {{x, TW_F32, {1}}, {y, TW_F32, {1}}};
    const tw_step steps[] = {{.kind = TW_STEP_LOAD, .operand = 0},
                             {.kind = TW_STEP_LOAD, .operand = 1},
                             {.kind = TW_STEP_MAP, .fn = TW_FN_NEG, .args = {1}},
                             {.kind = TW_STEP_STORE, .operand = 0, .args = {2}},
                             {.kind = TW_STEP_STORE, .operand = 1, .args = {0}}};
    tw_formula_run(tw_cpu_create(test_arena, NULL), &(tw_formula){steps, 5, 2, 2},
                   &(tw_box){1, {3}}, 0, both, both);
    assert_memory_equal(x, ((float[]){-4, -5, -6}), sizeof x);
    assert_memory_equal(y, ((float[]){1, 2, 3}), sizeof y);
}

enum { VALUES = 6000 };

static float *awkward_floats(void) {
    static const float special[] = {0,        -0.0f,    INFINITY, -INFINITY, NAN,    FLT_MAX,
                                    -FLT_MAX, FLT_MIN,  1e-42f,   88.72f,    88.73f, -87.4f,
                                    -103,     0.5f,     -2.5f,    8388609,   65519,  65520,
                                    0x1p31f,  -0x1p31f, 255.5f,   464,       1};
    float *x = TW_NEW(test_arena, float, VALUES);
    tw_random random = {7};
    for (int i = 0; i < VALUES; i++) {
        int exponent =
            (int)(i % 2 ? tw_random_between(&random, -30, 30) : tw_random_between(&random, 0, 2));
        x[i] =
            i < TW_LENGTH(special) ? special[i] : (float)ldexp(tw_random_normal(&random), exponent);
    }
    return x;
}

TEST(float_functions_are_within_a_few_units_in_the_last_place) {
    sample_levels levels = sample_all_levels(test_arena);
    float *x = awkward_floats(), *y = TW_NEW(test_arena, float, VALUES);
    const tw_operand inputs[] = {{x, TW_F32, {1}}, {x + VALUES - 1, TW_F32, {-1}}};
    for (int level = 0; level < levels.count; level++) {
        for (tw_fn fn = TW_FN_NEG; fn < TW_FN_AND; fn++) {
            const tw_step steps[] = {{.kind = TW_STEP_LOAD, .operand = 0},
                                     {.kind = TW_STEP_LOAD, .operand = 1},
                                     {.kind = TW_STEP_MAP, .fn = fn, .args = {0, 1}},
                                     {.kind = TW_STEP_STORE, .args = {2}}};
            tw_formula_run(levels.alone[level], &(tw_formula){steps, 4, 2, 1},
                           &(tw_box){1, {VALUES}}, 0, inputs, &(tw_operand){y, TW_F32, {1}});
            for (int i = 0; i < VALUES; i++) {
                const tw_scalar args[] = {{.real = x[i]}, {.real = x[VALUES - 1 - i]}};
                double wanted = tw_fn_apply(fn, TW_F32, TW_F32, args).real;
                bool close = isfinite(wanted) &&
                             fabs(y[i] - wanted) <= 4 * FLT_EPSILON * fabs(wanted) + FLT_MIN;
                if (!close && y[i] != wanted && !(isnan(y[i]) && isnan(wanted)))
                    fail_msg("%s(%.9g) at level %s is %.9g, not %.9g", tw_fns[fn].name, x[i],
                             levels.alone[level]->simd->name, y[i], wanted);
            }
        }
    }
}

TEST(awkward_floats_are_cast_as_the_definition_says) {
    sample_levels levels = sample_all_levels(test_arena);
    tw_random random = {0};
    const tw_box box = {1, {VALUES}};
    const tw_operand from = {awkward_floats(), TW_F32, {1}};
    for (tw_dtype dtype = 0; dtype <= TW_FP8; dtype++) {
        sample wanted = sample_operand(test_arena, &random, &box, 1, dtype);
        sample got = sample_clone(test_arena, &wanted);
        plain_copy(&box, &wanted.operand, &from);
        for (int i = 0; i < levels.count; i++) {
            tw_copy(levels.alone[i], &box, &got.operand, &from);
            sample_expect(&got, &wanted, 0, levels.alone[i], dtype);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(copies_equal_the_plain_copy),
        CASE(formulas_equal_the_plain_evaluation),
        CASE(outputs_may_overwrite_the_inputs_that_they_exchange),
        CASE(float_functions_are_within_a_few_units_in_the_last_place),
        CASE(awkward_floats_are_cast_as_the_definition_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
