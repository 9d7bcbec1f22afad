#include "support/test.h"
#include "tensor/tensor.h"

#include <math.h>

typedef struct {
    tw_dtype dtype;
    int fraction_bits, bias, largest_code;
} format;

static const format formats[] = {{TW_F16, 10, 15, 0x7bff},
                                 {TW_BF16, 7, 127, 0x7f7f},
                                 {TW_FP8, 3, 7, 0x7e},
                                 {TW_FP8_E5M2, 2, 15, 0x7b}};

/* From the definition of a binary floating-point number. */
static double value_of(const format *f, int code) {
    int exponent = code >> f->fraction_bits, fraction = code & ((1 << f->fraction_bits) - 1);
    return ldexp(fraction + (exponent ? 1 << f->fraction_bits : 0),
                 (exponent ? exponent : 1) - f->bias - f->fraction_bits);
}

static double rounded(tw_dtype dtype, double value) {
    return tw_scalar_of(dtype, value).real;
}

TEST(every_narrow_float_loads_exactly_and_ties_round_to_even) {
    for (const format *f = formats; f < formats + 4; f++) {
        for (int code = 0; code < f->largest_code; code++) {
            double low = value_of(f, code), high = value_of(f, code + 1);
            float tie = (float)((low + high) / 2);
            const uint8_t stored[] = {code & 0xff, code >> 8};
            assert_true(tw_load_scalar(f->dtype, stored, 0).real == low);
            assert_true(rounded(f->dtype, -tie) == (code % 2 ? -high : -low));
            assert_true(rounded(f->dtype, nextafterf(tie, 0)) == low);
            assert_true(rounded(f->dtype, nextafterf(tie, INFINITY)) == high);
        }
        assert_true(isnan(rounded(f->dtype, NAN)));
    }
    assert_true(rounded(TW_F16, 65519) == 65504 && isinf(rounded(TW_F16, 65520)));
    assert_true(rounded(TW_FP8, -INFINITY) == -448);
    assert_true(rounded(TW_FP8_E5M2, 61439) == 57344 && isinf(rounded(TW_FP8_E5M2, 61440)));
    assert_true(rounded(TW_TF32, 2049) == 2048 && rounded(TW_TF32, 2051) == 2052);
}

TEST(numbers_truncate_and_saturate_but_stores_wrap) {
    assert_int_equal(tw_scalar_of(TW_I8, -3.9).integer, -3);
    assert_int_equal(tw_scalar_of(TW_I8, -129).integer, -128);
    assert_int_equal(tw_scalar_of(TW_U8, 256).integer, 255);
    assert_int_equal(tw_scalar_of(TW_U16, -1).integer, 0);
    assert_int_equal(tw_scalar_of(TW_I4, 9).integer, 7);
    assert_int_equal(tw_scalar_of(TW_I32, NAN).integer, 0);
    assert_int_equal(tw_scalar_of(TW_I64, 0x1p63).integer, INT64_MAX);
    assert_true(tw_scalar_value(TW_U64, tw_scalar_of(TW_U64, 0x1.8p63)) == 0x1.8p63);
    assert_int_equal(tw_scalar_of(TW_BOOL, -0.5).integer, 1);
    assert_int_equal(tw_scalar_stored(TW_I8, (tw_scalar){.integer = 200}).integer, -56);
}

TEST(types_have_names_and_sizes) {
    tw_dtype dtype;
    assert_true(tw_dtype_from_name("BFloat16", &dtype) && dtype == TW_BF16);
    assert_false(tw_dtype_from_name("f24", &dtype));
    assert_int_equal(tw_dtype_bytes(TW_BFP8, 17), 34);
    assert_int_equal(tw_dtype_bytes(TW_I4, 3), 2);
    assert_int_equal(tw_type_bytes(&(tw_type){TW_F32, 2, {INT64_MAX / 2, 3}}), INT64_MAX);
    assert_string_equal(tw_type_text(test_arena, &(tw_type){TW_U8, 3, {1, 0, 28}}),
                        "uint8[1,0,28]");
}

static const char *stored_as(const char *name) {
    tw_dtype found;
    return tw_storage_from_name(name, &found) ? tw_dtypes[found].name : "";
}

TEST(scales_and_zero_points_take_bytes) {
    assert_int_equal(tw_dtype_bytes(TW_MXFP4, 64), 32 + 2);
    assert_int_equal(tw_dtype_bytes(TW_NVFP4, 64), 32 + 4);
    assert_int_equal(tw_dtype_bytes(TW_MXFP8, 64), 64 + 2);
    tw_dtype groups = tw_grouped_format(TW_ELEMENT_INTEGER, 4, 48, TW_SCALE_F32, true);
    assert_string_equal(tw_dtypes[groups].name, "int4g32z_f32");
    assert_int_equal(tw_dtype_bytes(groups, 64), 32 + 2 * 4 + 1);
    assert_int_equal(tw_element_dtype(groups), TW_I4);
    assert_string_equal(stored_as("I8"), "int8s");
    assert_string_equal(stored_as("int4"), "int4g128");
    assert_string_equal(stored_as("int32"), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_narrow_float_loads_exactly_and_ties_round_to_even),
        CASE(numbers_truncate_and_saturate_but_stores_wrap),
        CASE(types_have_names_and_sizes),
        CASE(scales_and_zero_points_take_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
