#include "tensor/dtype.h"

#include "base/integer.h"
#include "base/list.h"
#include "tensor/narrow.h"

#include <strings.h>

const tw_dtype_info tw_dtypes[TW_DTYPE_COUNT] = {
    [TW_F32] = {"f32", 4, 64, true, true},       [TW_F64] = {"f64", 8, 128, true, true},
    [TW_F16] = {"f16", 2, 32, true, true},       [TW_BF16] = {"bf16", 2, 32, true, true},
    [TW_BOOL] = {"bool", 1, 16, false, false},   [TW_I8] = {"int8", 1, 16, false, true},
    [TW_U8] = {"uint8", 1, 16, false, false},    [TW_I16] = {"int16", 2, 32, false, true},
    [TW_U16] = {"uint16", 2, 32, false, false},  [TW_I32] = {"int32", 4, 64, false, true},
    [TW_U32] = {"uint32", 4, 64, false, false},  [TW_I64] = {"int64", 8, 128, false, true},
    [TW_U64] = {"uint64", 8, 128, false, false}, [TW_FP8] = {"fp8", 1, 16, true, true},
    [TW_I4] = {"int4", 0, 8, false, true},       [TW_BFP8] = {"bfp8", 0, 17, true, true},
    [TW_BFP4] = {"bfp4", 0, 9, true, true},
};

static const char *const other_names[TW_DTYPE_COUNT][3] = {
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
    [TW_FP8] = {"f8", "float8", "e4m3"},
    [TW_I4] = {"i4"},
    [TW_BFP8] = {"bfp8_b", "bfloat8_b"},
    [TW_BFP4] = {"bfp4_b", "bfloat4_b"},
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

int64_t tw_dtype_bytes(tw_dtype dtype, int64_t elements) {
    const tw_dtype_info *info = &tw_dtypes[dtype];
    if (info->size)
        return tw_mul_sat(elements, info->size);
    if (dtype == TW_I4)
        return tw_ceil_div(elements, 2);
    return tw_mul_sat(tw_ceil_div(elements, 16), info->bytes_per_16);
}

static int64_t saturate(const tw_dtype_info *info, double value) {
    int magnitude_bits = info->bytes_per_16 / 2 - info->is_signed;
    uint64_t largest = UINT64_MAX >> (64 - magnitude_bits);
    double limit = ldexp(1, magnitude_bits);
    if (isnan(value))
        return 0;
    if (value >= limit)
        return (int64_t)largest;
    if (value >= 0)
        return (int64_t)(uint64_t)value;
    if (!info->is_signed)
        return 0;
    return value <= -limit ? (int64_t)~largest : (int64_t)value;
}

tw_scalar tw_scalar_of(tw_dtype dtype, double value) {
    if (tw_dtypes[dtype].is_float)
        return tw_scalar_stored(dtype, (tw_scalar){.real = value});
    return (tw_scalar){.integer =
                           dtype == TW_BOOL ? value != 0 : saturate(&tw_dtypes[dtype], value)};
}

double tw_scalar_value(tw_dtype dtype, tw_scalar scalar) {
    if (tw_dtypes[dtype].is_float)
        return scalar.real;
    return dtype == TW_U64 ? (double)(uint64_t)scalar.integer : (double)scalar.integer;
}

tw_scalar tw_scalar_stored(tw_dtype dtype, tw_scalar scalar) {
    if (!tw_dtypes[dtype].size)
        return scalar;
    int64_t stored;
    tw_store_scalar(dtype, &stored, 0, scalar);
    return tw_load_scalar(dtype, &stored, 0);
}

/* X(dtype, stored type, member of tw_scalar, how it widens, how it narrows) */
#define ELEMENTS(X)                                      \
    X(TW_F32, float, real, (double), (float))            \
    X(TW_F64, double, real, (double), (double))          \
    X(TW_F16, uint16_t, real, tw_from_f16, tw_to_f16)    \
    X(TW_BF16, uint16_t, real, tw_from_bf16, tw_to_bf16) \
    X(TW_FP8, uint8_t, real, tw_from_fp8, tw_to_fp8)     \
    X(TW_BOOL, uint8_t, integer, (bool), (bool))         \
    X(TW_I8, int8_t, integer, (int64_t), (int8_t))       \
    X(TW_U8, uint8_t, integer, (int64_t), (uint8_t))     \
    X(TW_I16, int16_t, integer, (int64_t), (int16_t))    \
    X(TW_U16, uint16_t, integer, (int64_t), (uint16_t))  \
    X(TW_I32, int32_t, integer, (int64_t), (int32_t))    \
    X(TW_U32, uint32_t, integer, (int64_t), (uint32_t))  \
    X(TW_I64, int64_t, integer, (int64_t), (int64_t))    \
    X(TW_U64, int64_t, integer, (int64_t), (int64_t))

tw_scalar tw_load_scalar(tw_dtype dtype, const void *data, int64_t index) {
#define LOAD(name, type, member, widen, narrow)                                              \
    case name: {                                                                             \
        type stored;                                                                         \
        memcpy(&stored, (const char *)data + index * (int64_t)sizeof stored, sizeof stored); \
        return (tw_scalar){.member = widen(stored)};                                         \
    }
    switch (dtype) {
        ELEMENTS(LOAD) /* NOLINT(bugprone-branch-clone) */
    default:
        return (tw_scalar){0};
    }
}

void tw_store_scalar(tw_dtype dtype, void *data, int64_t index, tw_scalar value) {
#define STORE(name, type, member, widen, narrow)                                       \
    case name: {                                                                       \
        type stored = narrow(value.member);                                            \
        memcpy((char *)data + index * (int64_t)sizeof stored, &stored, sizeof stored); \
        return;                                                                        \
    }
    switch (dtype) {
        ELEMENTS(STORE) /* NOLINT(bugprone-branch-clone) */
    default:
        return;
    }
}
