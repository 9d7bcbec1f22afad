#include "kernels/byte_steps.h"
#include "kernels/plain.h"
#include "kernels/samples.h"
#include "kernels/winograd.h"
#include "support/test.h"

#include <string.h>

typedef struct {
    tw_step steps[TW_MAX_STEPS];
    tw_formula formula;
} builder;

static int push(builder *b, tw_step step) {
    b->formula.steps = b->steps;
    b->steps[b->formula.count] = step;
    return b->formula.count++;
}

static int load(builder *b, tw_dtype dtype) {
    return push(b, (tw_step){.kind = TW_STEP_LOAD, .dtype = dtype, .operand = b->formula.inputs++});
}

static int map(builder *b, tw_fn fn, int x, int y) {
    return push(
        b, (tw_step){.kind = TW_STEP_MAP, .dtype = b->steps[x].dtype, .fn = fn, .args = {x, y}});
}

static int with(builder *b, tw_fn fn, int x, double number) {
    tw_dtype dtype = b->steps[x].dtype;
    return map(b, fn, x,
               push(b, (tw_step){.kind = TW_STEP_CONSTANT,
                                 .dtype = dtype,
                                 .value = tw_scalar_of(dtype, number)}));
}

static int cast(builder *b, int x, tw_dtype dtype) {
    return push(b, (tw_step){.kind = TW_STEP_MAP, .dtype = dtype, .fn = TW_FN_CAST, .args = {x}});
}

static int quantise(builder *b, int x, double step, double zero, tw_dtype dtype) {
    x = map(b, TW_FN_ROUND, with(b, TW_FN_DIV, x, step), 0);
    return cast(b, with(b, TW_FN_ADD, x, zero), dtype);
}

static int dequantise(builder *b, int x, double step, double zero) {
    return with(b, TW_FN_MUL, cast(b, with(b, TW_FN_SUB, cast(b, x, TW_I32), zero), TW_F32), step);
}

static void store(builder *b, int x) {
    push(b, (tw_step){.kind = TW_STEP_STORE, .dtype = b->steps[x].dtype, .args = {x}});
    b->formula.outputs = 1;
}

/* Inputs: the sums, a scale by column, and perhaps bytes to add. */
static void build_layer(builder *b, tw_dtype dtype, bool has_residual) {
    int x = cast(b, load(b, TW_I32), TW_F32);
    x = with(b, TW_FN_ADD, map(b, TW_FN_MUL, x, load(b, TW_F32)), 0.3);
    x = quantise(b, with(b, TW_FN_MIN, with(b, TW_FN_MAX, x, -7), 6), 0.05, 21, dtype);
    if (has_residual) {
        x = dequantise(b, x, 0.05, 21);
        x = map(b, TW_FN_ADD, dequantise(b, load(b, dtype), 0.025, 9), x);
        x = quantise(b, x, 0.05, 3, dtype);
    }
    store(b, x);
}

/* Some are all at the ends of the range, where a narrow sum would saturate. */
static void *random_bytes(tw_random *random, int64_t count, bool is_extreme) {
    uint8_t *bytes = TW_NEW(test_arena, uint8_t, count);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)(is_extreme ? SAMPLE_PICK(random, 127, 128, 128, 129, 255)
                                        : tw_random_between(random, 0, 255));
    return bytes;
}

/* [y, x, o | tap y, tap x, c], with random types and sizes. */
static tw_contraction convolution(tw_random *random, bool is_extreme) {
    int64_t y = SAMPLE_PICK(random, 7, 8), x = SAMPLE_PICK(random, 7, 10);
    int64_t o = SAMPLE_PICK(random, 16, 48), c = SAMPLE_PICK(random, 3, 32, 32), row = (x + 2) * c;
    return (tw_contraction){.box = {6, {y, x, o, 3, 3, c}},
                            .summed = 3,
                            .a = {random_bytes(random, (y + 2) * row, is_extreme),
                                  SAMPLE_PICK(random, TW_U8, TW_U8, TW_I8),
                                  {row, c, 0, row, c, 1}},
                            .b = {random_bytes(random, 9 * c * o, is_extreme),
                                  SAMPLE_PICK(random, TW_I8, TW_I8, TW_U8),
                                  {0, 0, 1, 3 * c * o, c * o, o}},
                            .c = {NULL, TW_I32, {x * o, o, 1}}};
}

TEST(every_way_to_convolve_bytes_gives_the_plain_result) {
    sample_levels levels = sample_all_levels(test_arena);
    int transformed = 0;
    for (int seed = 0; seed < 24; seed++) {
        tw_random random = {seed};
        tw_contraction job = convolution(&random, seed % 2);
        builder b = {0};
        tw_operand output = job.c,
                   inputs[3] = {[1] = {.dtype = TW_F32, .strides = {0, 0, 1}}, job.c};
        int64_t count = tw_box_volume(&job.box, 0, 3), columns = job.box.extents[2];
        float *scales = inputs[1].data = TW_NEW(test_arena, float, columns);
        for (int64_t i = 0; i < columns; i++)
            scales[i] = 1e-6F * (float)(i + 1);
        inputs[2].data = random_bytes(&random, count, false);
        if (seed % 3)
            build_layer(&b, output.dtype = inputs[2].dtype = job.a.dtype, seed % 3 == 2);
        else
            store(&b, load(&b, TW_I32));
        job.epilogue = &(tw_epilogue){&b.formula, inputs, &output};
        size_t size = (size_t)tw_dtype_bytes(output.dtype, count);
        void *wanted = output.data = TW_NEW(test_arena, char, size);
        plain_contract(&job);
        output.data = TW_NEW(test_arena, char, size);
        for (int i = 0; i < 3 * levels.count; i++) {
            tw_cpu *cpu = levels.threaded[i / 3];
            tw_winograd_needs needs;
            memset(output.data, 0, size);
            job.has_small_a = i % 3 == 1;
            if (i % 3 == 2 && tw_winograd_suits(cpu, &job, &needs)) {
                void *weights = tw_alloc(test_arena, needs.weights, 1);
                tw_winograd_weights(cpu, &job, weights);
                tw_winograd_run(cpu, &job, weights, tw_alloc(test_arena, needs.workspace, 1));
                transformed++;
            } else {
                tw_contract(cpu, &job);
            }
            assert_memory_equal(output.data, wanted, size);
        }
    }
    assert_true(transformed > 10);
}

static const char *roles_of(const builder *b) {
    tw_step_role roles[TW_MAX_STEPS];
    char *text = TW_NEW(test_arena, char, TW_MAX_STEPS + 1), *end = text;
    tw_find_byte_steps(&b->formula, roles);
    for (int i = 0; i < b->formula.count; i++)
        if (b->steps[i].kind == TW_STEP_MAP && roles[i] != TW_STEP_MERGED)
            *end++ = "a-tr"[roles[i]];
    return text;
}

TEST(steps_merge_into_tables_and_output_stages) {
    builder layer = {0}, residual = {0}, swish = {0}, floats = {0};
    build_layer(&layer, TW_U8, false);
    assert_string_equal(roles_of(&layer), "r");
    build_layer(&residual, TW_I8, true);
    assert_string_equal(roles_of(&residual), "rttar");

    int x = dequantise(&swish, load(&swish, TW_I8), 0.1, 3);
    int gate = quantise(&swish, map(&swish, TW_FN_SIGMOID, x, 0), 0.01, 0, TW_U8);
    x = map(&swish, TW_FN_MUL, x, dequantise(&swish, gate, 0.01, 0));
    store(&swish, quantise(&swish, x, 0.1, 0, TW_I8));
    assert_string_equal(roles_of(&swish), "t");

    x = load(&floats, TW_F32);
    store(&floats,
          quantise(&floats, map(&floats, TW_FN_MUL, x, load(&floats, TW_F32)), 0.1, 0, TW_I8));
    assert_string_equal(roles_of(&floats), "ar");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_way_to_convolve_bytes_gives_the_plain_result),
        CASE(steps_merge_into_tables_and_output_stages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
