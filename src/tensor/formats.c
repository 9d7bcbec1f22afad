/* The table of number formats, and finding one in it. */
#include "tensor/dtype.h"

#include "base/integer.h"
#include "base/list.h"

#include <math.h>
#include <strings.h>

#define PLAIN(title, width, floats, signs)                                                  \
    {                                                                                       \
        .name = (title), .size = (width) / 8, .bytes_per_16 = 2 * (width), .bits = (width), \
        .is_float = (floats), .is_signed = (signs)                                          \
    }

#define SCALE_BITS(kind) ((kind) == TW_SCALE_F32 ? 32 : (kind) == TW_SCALE_F16 ? 16 : 8)

#define BLOCKS(title, code, width, count, kind, zero)                                        \
    {                                                                                        \
        .name = (title), .bits = (width), .is_float = true, .is_signed = true,               \
        .bytes_per_16 = 2 * (width) + 2.0 * (SCALE_BITS(kind) + (zero) * (width)) / (count), \
        .element = (code), .block = (count), .scale = (kind), .has_zero = (zero)             \
    }

/* A whole tensor's or channel's scale belongs to the operation that uses it. */
#define WHOLE(title, code, width)                                                \
    {                                                                            \
        .name = title "s", .bits = (width), .is_float = true, .is_signed = true, \
        .bytes_per_16 = 2 * (width), .element = (code), .scale = TW_SCALE_F32    \
    }

#define SYMMETRIC(title, code, width, count)                       \
    BLOCKS(title "g" #count, code, width, count, TW_SCALE_F16, 0), \
        BLOCKS(title "g" #count "_f32", code, width, count, TW_SCALE_F32, 0)

#define EITHER(title, code, width, count)                                  \
    SYMMETRIC(title, code, width, count),                                  \
        BLOCKS(title "g" #count "z", code, width, count, TW_SCALE_F16, 1), \
        BLOCKS(title "g" #count "z_f32", code, width, count, TW_SCALE_F32, 1)

#define FAMILY(GROUPS, ...)                                                                     \
    WHOLE(__VA_ARGS__), GROUPS(__VA_ARGS__, 2), GROUPS(__VA_ARGS__, 4), GROUPS(__VA_ARGS__, 8), \
        GROUPS(__VA_ARGS__, 16), GROUPS(__VA_ARGS__, 32), GROUPS(__VA_ARGS__, 64),              \
        GROUPS(__VA_ARGS__, 128), GROUPS(__VA_ARGS__, 256), GROUPS(__VA_ARGS__, 512),           \
        GROUPS(__VA_ARGS__, 1024)

const tw_dtype_info tw_dtypes[] = {
    [TW_F32] = PLAIN("f32", 32, true, true),
    [TW_F64] = PLAIN("f64", 64, true, true),
    [TW_F16] = PLAIN("f16", 16, true, true),
    [TW_BF16] = PLAIN("bf16", 16, true, true),
    [TW_BOOL] = PLAIN("bool", 8, false, false),
    [TW_I8] = PLAIN("int8", 8, false, true),
    [TW_U8] = PLAIN("uint8", 8, false, false),
    [TW_I16] = PLAIN("int16", 16, false, true),
    [TW_U16] = PLAIN("uint16", 16, false, false),
    [TW_I32] = PLAIN("int32", 32, false, true),
    [TW_U32] = PLAIN("uint32", 32, false, false),
    [TW_I64] = PLAIN("int64", 64, false, true),
    [TW_U64] = PLAIN("uint64", 64, false, false),
    [TW_FP8] = PLAIN("fp8", 8, true, true),
    [TW_I4] = PLAIN("int4", 4, false, true),
    [TW_BFP8] = BLOCKS("bfp8", TW_ELEMENT_INTEGER, 8, 16, TW_SCALE_EXPONENT, 0),
    [TW_BFP4] = BLOCKS("bfp4", TW_ELEMENT_INTEGER, 4, 16, TW_SCALE_EXPONENT, 0),
    [TW_FP8_E5M2] = PLAIN("e5m2", 8, true, true),
    [TW_TF32] = PLAIN("tf32", 32, true, true),
    [TW_MXFP8] = BLOCKS("mxfp8", TW_ELEMENT_E4M3, 8, 32, TW_SCALE_E8M0, 0),
    [TW_MXFP4] = BLOCKS("mxfp4", TW_ELEMENT_E2M1, 4, 32, TW_SCALE_E8M0, 0),
    [TW_NVFP4] = BLOCKS("nvfp4", TW_ELEMENT_E2M1, 4, 16, TW_SCALE_E4M3, 0),
    [TW_DTYPE_COUNT] = {.name = "none"},
    FAMILY(EITHER, "int8", TW_ELEMENT_INTEGER, 8),
    FAMILY(EITHER, "int4", TW_ELEMENT_INTEGER, 4),
    FAMILY(EITHER, "int2", TW_ELEMENT_INTEGER, 2),
    FAMILY(SYMMETRIC, "fp8", TW_ELEMENT_E4M3, 8),
    FAMILY(SYMMETRIC, "fp4", TW_ELEMENT_E2M1, 4),
    FAMILY(SYMMETRIC, "nf4", TW_ELEMENT_NF4, 4),
};

enum { FIRST_GROUPED = TW_DTYPE_COUNT + 1 };

static const char *const other_names[TW_DTYPE_COUNT][4] = {
    [TW_F32] = {"float32", "fp32", "float"},
    [TW_F64] = {"float64", "fp64", "double"},
    [TW_F16] = {"float16", "fp16", "half"},
    [TW_BF16] = {"bfloat16"},
    [TW_I8] = {"i8"},
    [TW_U8] = {"u8"},
    [TW_I16] = {"i16"},
    [TW_U16] = {"u16"},
    [TW_I32] = {"i32"},
    [TW_U32] = {"u32"},
    [TW_I64] = {"i64"},
    [TW_U64] = {"u64"},
    [TW_FP8] = {"f8", "float8", "e4m3", "fp8_e4m3"},
    [TW_I4] = {"i4"},
    [TW_BFP8] = {"bfp8_b", "bfloat8_b"},
    [TW_BFP4] = {"bfp4_b", "bfloat4_b"},
    [TW_FP8_E5M2] = {"fp8_e5m2", "bf8"},
};

bool tw_dtype_from_name(const char *name, tw_dtype *dtype) {
    for (tw_dtype each = 0; each < TW_DTYPE_COUNT; each++) {
        bool matches = strcasecmp(name, tw_dtypes[each].name) == 0;
        for (int i = 0; i < TW_LENGTH(other_names[each]) && other_names[each][i]; i++)
            matches |= strcasecmp(name, other_names[each][i]) == 0;
        if (matches) {
            *dtype = each;
            return true;
        }
    }
    return false;
}

bool tw_format_from_name(const char *name, tw_dtype *format) {
    for (int each = FIRST_GROUPED; each < TW_LENGTH(tw_dtypes); each++) {
        if (strcasecmp(name, tw_dtypes[each].name) == 0) {
            *format = (tw_dtype)each;
            return true;
        }
    }
    return tw_dtype_from_name(name, format);
}

tw_dtype tw_grouped_format(tw_element element, int bits, int64_t block, tw_scale scale,
                           bool has_zero) {
    tw_dtype found = TW_F32;
    for (int each = FIRST_GROUPED; each < TW_LENGTH(tw_dtypes); each++) {
        const tw_dtype_info *info = &tw_dtypes[each];
        if (info->element != element || info->bits != bits)
            continue;
        if (block == 0 || block > 2 * TW_LONGEST_GROUP)
            return (tw_dtype)each;
        if (info->block && info->block <= block && info->scale == scale &&
            info->has_zero == (has_zero && element == TW_ELEMENT_INTEGER))
            found = (tw_dtype)each;
    }
    return found;
}

bool tw_storage_from_name(const char *name, tw_dtype *format) {
    static const char *const usual[][2] = {
        {"int8", "int8s"},    {"uint8", "int8s"},    {"int4", "int4g128"}, {"uint4", "int4g128z"},
        {"int2", "int2g64z"}, {"nf4", "nf4g64_f32"}, {"fp4", "mxfp4"}};
    if (tw_dtype_from_name(name, format))
        name = tw_dtypes[*format].name;
    for (int i = 0; i < TW_LENGTH(usual); i++)
        if (strcasecmp(name, usual[i][0]) == 0)
            return tw_format_from_name(usual[i][1], format);
    return tw_format_from_name(name, format) && tw_dtypes[*format].is_float;
}

tw_dtype tw_element_dtype(tw_dtype format) {
    const tw_dtype_info *info = &tw_dtypes[format];
    if (format < TW_DTYPE_COUNT)
        return format;
    if (info->element == TW_ELEMENT_INTEGER)
        return info->bits == 8 ? TW_I8 : TW_I4;
    return info->element == TW_ELEMENT_E4M3   ? TW_FP8
           : info->element == TW_ELEMENT_E2M1 ? TW_MXFP4
                                              : TW_BF16;
}

int64_t tw_dtype_bytes(tw_dtype dtype, int64_t elements) {
    const tw_dtype_info *info = &tw_dtypes[dtype];
    if (info->size)
        return tw_mul_sat(elements, info->size);
    if (info->scale == TW_SCALE_EXPONENT)
        return tw_mul_sat(tw_ceil_div(elements, 16), (int64_t)info->bytes_per_16);
    double bytes = ceil((double)elements * info->bytes_per_16 / 16);
    return elements < INT64_MAX && bytes < 0x1p63 ? (int64_t)bytes : INT64_MAX;
}
