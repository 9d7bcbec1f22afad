#include "kernels/plain.h"
#include "kernels/samples.h"
#include "support/test.h"

typedef struct {
    tw_contraction job;
    sample c;
    tw_step steps[10];
    tw_formula formula;
    tw_operand inputs[3];
} example;

enum { BATCH, ROWS, COLUMNS };

static void choose_types(tw_random *random, tw_dtype types[3]) {
    static const tw_dtype choices[][3] = {
        {TW_BF16, TW_BF16, TW_F32}, {TW_F16, TW_F32, TW_F16}, {TW_FP8, TW_BF16, TW_BF16},
        {TW_I8, TW_I8, TW_I32},     {TW_U8, TW_I8, TW_I32},   {TW_I16, TW_I16, TW_I32},
        {TW_U8, TW_U8, TW_I64},     {TW_I8, TW_U8, TW_I16},   {TW_U16, TW_I16, TW_I32},
        {TW_I64, TW_I64, TW_I64},   {TW_F64, TW_F64, TW_F64}, {TW_I32, TW_I32, TW_I32}};
    int64_t count = sizeof choices / sizeof *choices,
            choice = tw_random_between(random, 0, 2 * count);
    for (int i = 0; i < 3; i++)
        types[i] = choice < count ? choices[choice][i] : TW_F32;
}

static void make_example(tw_arena *arena, tw_random *random, int64_t most_macs, example *x) {
    tw_contraction *job = &x->job;
    tw_box *box = &job->box;
    *job = (tw_contraction){.summed = SAMPLE_PICK(random, 0, 1, 1, 1, 2, 3)};
    int kept = SAMPLE_PICK(random, 0, 1, 2, 2, 2, 3, 3, 4);
    box->rank = kept + job->summed;
    do {
        for (int i = 0; i < box->rank; i++)
            box->extents[i] =
                SAMPLE_PICK(random, 1, 2, 3, 5, 7, 8, 13, 16, 32, 40, 64, 96, 151, 288, 701, 2101);
    } while (tw_box_volume(box, 0, box->rank) > most_macs ||
             tw_box_volume(box, 0, kept) > most_macs / 8);
    if (box->rank && tw_random_between(random, 0, 30) == 0)
        box->extents[tw_random_between(random, 0, box->rank - 1)] = 0;
    unsigned a_axes = ~0U, b_axes = ~0U, kept_axes = (1U << kept) - 1;
    for (int i = 0; i < kept; i++) {
        int role = i == kept - 1 ? SAMPLE_PICK(random, COLUMNS, COLUMNS, COLUMNS, ROWS)
                                 : SAMPLE_PICK(random, BATCH, ROWS, ROWS, ROWS, COLUMNS);
        a_axes &= ~((unsigned)(role == COLUMNS) << i);
        b_axes &= ~((unsigned)(role == ROWS) << i);
    }
    tw_dtype types[3];
    choose_types(random, types);
    job->a = sample_operand(arena, random, box, a_axes, types[0]).operand;
    job->b = sample_operand(arena, random, box, b_axes, types[1]).operand;
    x->c = sample_operand(arena, random, box, kept_axes, types[2]);
    job->c = x->c.operand;
    job->accumulate = tw_random_between(random, 0, 1);
    job->round_to = SAMPLE_PICK(random, TW_F32, TW_F32, TW_F32, TW_BF16, TW_FP8);
    x->inputs[1] = sample_operand(arena, random, box, kept_axes & ~a_axes, types[2]).operand;
}

/* Some of: add a bias, add what the output holds, take a maximum, and a minimum or a product. */
static void make_formula(tw_random *random, example *x) {
    tw_dtype dtype = x->job.c.dtype;
    const tw_step others[] = {
        {.kind = TW_STEP_LOAD, .dtype = dtype, .operand = 1},
        {.kind = TW_STEP_LOAD, .dtype = dtype, .operand = 2},
        {.kind = TW_STEP_CONSTANT, .dtype = dtype, .value = tw_scalar_of(dtype, -2)},
        {.kind = TW_STEP_CONSTANT, .dtype = dtype, .value = tw_scalar_of(dtype, 16)}};
    const tw_fn fns[] = {TW_FN_ADD, TW_FN_ADD, TW_FN_MAX,
                         SAMPLE_PICK(random, TW_FN_MIN, TW_FN_MUL)};
    int count = 1;
    x->steps[0] = (tw_step){.kind = TW_STEP_LOAD, .dtype = dtype};
    for (int i = 0; i < 4; i++) {
        if (tw_random_between(random, 0, 1))
            continue;
        x->steps[count] = others[i];
        x->steps[count + 1] = (tw_step){
            .kind = TW_STEP_MAP, .dtype = dtype, .fn = fns[i], .args = {count - 1, count}};
        count += 2;
    }
    x->steps[count] = (tw_step){.kind = TW_STEP_STORE, .dtype = dtype, .args = {count - 1}};
    x->formula = (tw_formula){x->steps, count + 1, 3, 1};
}

/* With no cpu, the plain way. */
static sample result_of(tw_arena *arena, tw_cpu *cpu, example *x, bool fused, bool packed) {
    sample c = sample_clone(arena, &x->c);
    tw_contraction job = x->job;
    job.c = x->inputs[2] = c.operand;
    tw_epilogue epilogue = {&x->formula, x->inputs, &c.operand};
    job.epilogue = fused ? &epilogue : NULL;
    job.accumulate &= !fused;
    job.packed_b = packed ? tw_contract_pack(arena, cpu, &job) : NULL;
    if (job.packed_b)
        job.b.data = NULL;
    if (cpu)
        tw_contract(cpu, &job);
    else
        plain_contract(&job);
    return c;
}

static void compare_examples(int first_seed, int count, int64_t most_macs) {
    sample_levels levels = sample_all_levels(test_arena);
    for (int seed = first_seed; seed < first_seed + count; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        tw_random random = {seed};
        example x;
        make_example(arena, &random, most_macs, &x);
        make_formula(&random, &x);
        bool fused = seed % 2 && tw_dtypes[x.job.c.dtype].size >= 4, packed = seed % 3 == 0;
        sample wanted = result_of(arena, NULL, &x, fused, false);
        for (int i = 0; i < levels.count; i++) {
            tw_cpu *cpu = seed % 5 < 2 ? levels.threaded[i] : levels.alone[i];
            sample got = result_of(arena, cpu, &x, fused, packed);
            sample_expect(&got, &wanted, 0, cpu, seed);
        }
        tw_arena_destroy(arena);
    }
}

TEST(small_contractions_equal_the_plain_sums) {
    compare_examples(0, 1500, 10000);
}

TEST(contractions_of_many_blocks_equal_the_plain_sums) {
    compare_examples(2000, 60, 1500000);
}

static tw_operand normal_operand(tw_random *random, int64_t count, tw_operand strided) {
    float *values = strided.data = TW_NEW(test_arena, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)tw_random_normal(random);
    return strided;
}

/* [y, x, o | tap y, tap x, c] over a padded 15 x 15 x 40 block, with inexact values. */
TEST(a_convolution_rounds_its_factors_and_ignores_the_thread_count) {
    sample_levels levels = sample_all_levels(test_arena);
    tw_random random = {1};
    example x = {.job = {.box = {6, {13, 13, 24, 3, 3, 40}}, .summed = 3}};
    x.job.a = normal_operand(&random, 9000, (tw_operand){.strides = {600, 40, 0, 600, 40, 1}});
    x.job.b = normal_operand(&random, 8640, (tw_operand){.strides = {0, 0, 1, 2880, 960, 24}});
    x.c = sample_operand(test_arena, &random, &x.job.box, 7, TW_F32);
    for (int rounds = 0; rounds < 2; rounds++) {
        x.job.round_to = rounds ? TW_BF16 : TW_F32;
        sample wanted = result_of(test_arena, NULL, &x, false, false);
        for (int i = 0; i < levels.count; i++) {
            sample alone = result_of(test_arena, levels.alone[i], &x, false, false);
            sample shared = result_of(test_arena, levels.threaded[i], &x, false, false);
            sample_expect(&alone, &wanted, 5e-5, levels.alone[i], rounds);
            sample_expect(&shared, &alone, 0, levels.threaded[i], rounds);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_contractions_equal_the_plain_sums),
        CASE(contractions_of_many_blocks_equal_the_plain_sums),
        CASE(a_convolution_rounds_its_factors_and_ignores_the_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
