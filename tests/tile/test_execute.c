#include "tile/programs.h"

#include "base/random.h"
#include "base/text.h"
#include "tensor/narrow.h"
#include "tile/execute.h"

static const tw_machine_options rounded = {0}, exact = {.exact_numerics = true};

static tw_status run_on(const tw_chip *chip, const char *text, const tw_machine_options *options,
                        void *const *data, float *result) {
    tw_program *program = tile_test_parse(text);
    tw_tensor inputs[2], output = {program->outputs.items[0].type, result};
    for (int i = 0; i < program->inputs.count; i++)
        inputs[i] = (tw_tensor){program->inputs.items[i].type, data[i]};
    tw_machine *machine;
    TW_TRY(tw_machine_create(test_arena, tw_cpu_create(test_arena, NULL), program, chip, options,
                             &machine, &test_error));
    TW_TRY(tw_machine_run(machine, inputs, &output, &test_error));
    return tw_machine_run(machine, inputs, &output, &test_error);
}

static tw_status run(const char *text, const tw_machine_options *options, void *first, void *second,
                     float *result) {
    return run_on(&tile_test_chip, text, options, (void *[]){first, second}, result);
}

static float *random_floats(int count, uint64_t seed) {
    tw_random random = {seed};
    float *values = TW_NEW(test_arena, float, count);
    for (int i = 0; i < count; i++)
        values[i] = (float)tw_random_normal(&random);
    return values;
}

static float bf16(float x) {
    return tw_from_bf16(tw_to_bf16(x));
}

static void assert_gemm(const char *text, const tw_machine_options *options) {
    float *a = random_floats(90, 1), *b = random_floats(63, 2), c[70];
    assert_ok(run(text, options, a, b, c));
    for (int i = 0; i < 70; i++) {
        double sum = 0;
        for (int k = 0; k < 9; k++) {
            float left = a[i / 7 * 9 + k], right = b[k * 7 + i % 7];
            sum += options->exact_numerics ? left * right : bf16(left) * bf16(right);
        }
        assert_float_equal(c[i], fmax(sum, 0), 1e-5);
    }
}

TEST(a_blocked_gemm_rounds_as_the_chip_does_or_not_at_all) {
    assert_gemm(tile_test_gemm, &rounded);
    assert_gemm(tile_test_gemm, &exact);
}

TEST(exact_numerics_widens_narrow_buffers_that_touch) {
    const char *text = tile_test_edit(tile_test_gemm, "@0 f32[16]", "@0 bfp4[16]");
    text = tile_test_edit(text, "@128 f32[16]", "@18 bf16[16]");
    assert_gemm(tile_test_edit(text, "@0 f32[90]", "@422 fp8[90]"), &exact);
}

TEST(a_narrow_accumulator_rounds_the_sums) {
    tw_chip chip = tile_test_chip;
    chip.matrix.accumulate = TW_BF16;
    float wide[70], narrow[70];
    void *inputs[] = {random_floats(90, 1), random_floats(63, 2)};
    assert_ok(run_on(&tile_test_chip, tile_test_gemm, &rounded, inputs, wide));
    assert_ok(run_on(&chip, tile_test_gemm, &rounded, inputs, narrow));
    for (int i = 0; i < 70; i++) {
        assert_true(narrow[i] == bf16(narrow[i]));
        assert_float_equal(narrow[i], wide[i], 0.06);
    }
}

TEST(an_integer_array_refuses_floats) {
    tw_chip chip = tile_test_chip;
    chip.matrix.input = TW_I8;
    float c[70];
    void *inputs[] = {random_floats(90, 1), random_floats(63, 2)};
    assert_refused(run_on(&chip, tile_test_gemm, &rounded, inputs, c), "--numerics f32");
    assert_ok(run_on(&chip, tile_test_gemm, &exact, inputs, c));
}

TEST(multicast_reaches_every_core) {
    float *in = random_floats(16, 3), out[48];
    assert_ok(run(tile_test_multicast, &rounded, in, NULL, out));
    for (int core = 0; core < 3; core++)
        assert_memory_equal(out + core * 16, in, 16 * sizeof *in);
}

static const char *with_body(const char *body) {
    return tw_format(test_arena,
                     "tile 1 buffer in input dram @0 f32[16] buffer list input dram @64 int32[2] "
                     "buffer out output dram @128 f32[16] input in f32[16] in in "
                     "input list int64[2] in list output out f32[16] in out stage only { %s }",
                     body);
}

static float counting[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

static void assert_result(const char *body, float *in, const float expected[16]) {
    float out[16];
    assert_ok(run(with_body(body), &rounded, in, (int64_t[]){-1, 1}, out));
    for (int i = 0; i < 16; i++)
        assert_float_equal(out[i], expected[i], 0);
}

TEST(copies_pad_gather_and_scatter) {
    assert_result("load: copy out[0; 4:4, 4:1] = in[1; 2:4, 2:-1] before (1, 2) padding 9",
                  counting, (float[]){9, 9, 9, 9, 9, 9, 2, 1, 9, 9, 6, 5, 9, 9, 9, 9});
    assert_result("load: copy out[0; 16:1] = in[99; -2:1] before (40) padding 0", counting,
                  (float[16]){0});
    const char *gather =
        "load: copy out[0; 2:8, 8:1] = in[0; 2:0, 8:1] gather list[0; 2:1] axis 0 stride 4 limit 3";
    assert_result(gather, counting,
                  (float[]){9, 10, 11, 12, 13, 14, 15, 16, 5, 6, 7, 8, 9, 10, 11, 12});
    assert_result("load: copy out[0; 16:1] = in[0; 16:0] load: fence load: copy out[0; 2:0, 2:1] = "
                  "in[4; 2:2, 2:1] scatter list[0; 2:1] axis 0 stride 4 limit 4",
                  counting, (float[]){1, 1, 1, 1, 7, 8, 1, 1, 1, 1, 1, 1, 5, 6, 1, 1});
    float out[16];
    assert_refused(run(with_body(gather), &rounded, counting, (int64_t[]){0, 3}, out),
                   "layer 'only': index 3 is out of range");
}

static const char *through(const char *dtype) {
    return tw_format(test_arena,
                     "buffer t temporary scratchpad @0 %s[16] "
                     "load: copy t[0; 4:4, 4:1] = in[0; 4:4, 4:1] load: fence "
                     "load: copy out[0; 4:1, 4:4] = t[0; 4:1, 4:4]",
                     dtype);
}

TEST(packed_formats_lose_what_their_definition_says) {
    float in[16] = {7.9F, -4, 1.3F, -0.01F, 2.75F, -7};
    assert_result(through("bfp8"), in, (float[16]){7.875F, -4, 1.3125F, 0, 2.75F, -7});
    assert_result(through("bfp4"), in, (float[16]){7, -4, 1, 0, 3, -7});
    assert_result(through("int4"), in, (float[16]){7, -4, 1, 0, 2, -7});
}

TEST(stale_bytes_do_not_coarsen_a_block_float) {
    assert_result("buffer old temporary scratchpad @0 uint8[17] "
                  "vector: map { old[0; 17:1] = 200 } } stage { "
                  "buffer t temporary scratchpad @0 bfp8[16] load: copy t[0; 2:1] = in[0; 2:1] "
                  "load: fence load: copy out[0; 16:1] = t[0; 2:1] before (0)",
                  counting, (float[16]){1, 2});
}

static tw_status give_counting(void *context, tw_arena *arena, const tw_buffer *buffer,
                               tw_tensor *value, tw_error *err) {
    (void)context, (void)arena, (void)buffer, (void)err;
    *value = (tw_tensor){{TW_F32, 1, {16}}, counting};
    return TW_OK;
}

static void keep_last(void *last, const tw_buffer *buffer, int chip, const void *elements) {
    assert_int_equal(chip, 0);
    *(double *)last = tw_load_scalar(buffer->dtype, elements, buffer->elements - 1).real;
}

TEST(constants_come_from_the_caller_and_state_persists) {
    const char *text = "tile 1 buffer w constant scratchpad @0 bf16[16] "
                       "buffer sum state scratchpad @64 bfp8[16] node 0 output sum f32[16] in sum "
                       "stage { vector: map { sum[0; 16:1] = sum[0; 16:1] + w[0; 16:1] } }";
    float out[16];
    double observed = 0;
    assert_refused(run(text, &rounded, NULL, NULL, out), "constant 'w' has no value");
    tw_machine_options options = {
        .constant = give_counting, .observe = keep_last, .context = &observed};
    assert_ok(run(text, &options, NULL, NULL, out));
    assert_float_equal(out[4], 10, 0);
    assert_float_equal(observed, 32, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_blocked_gemm_rounds_as_the_chip_does_or_not_at_all),
        CASE(exact_numerics_widens_narrow_buffers_that_touch),
        CASE(a_narrow_accumulator_rounds_the_sums),
        CASE(an_integer_array_refuses_floats),
        CASE(multicast_reaches_every_core),
        CASE(copies_pad_gather_and_scatter),
        CASE(packed_formats_lose_what_their_definition_says),
        CASE(stale_bytes_do_not_coarsen_a_block_float),
        CASE(constants_come_from_the_caller_and_state_persists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
