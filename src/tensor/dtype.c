#include "tensor/dtype.h"

#include "tensor/narrow.h"

static int64_t saturate(const tw_dtype_info *info, double value) {
    int magnitude_bits = info->bits - info->is_signed;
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
#define ELEMENTS(X)                                         \
    X(TW_F32, float, real, (double), (float))               \
    X(TW_F64, double, real, (double), (double))             \
    X(TW_F16, uint16_t, real, tw_from_f16, tw_to_f16)       \
    X(TW_BF16, uint16_t, real, tw_from_bf16, tw_to_bf16)    \
    X(TW_FP8, uint8_t, real, tw_from_fp8, tw_to_fp8)        \
    X(TW_FP8_E5M2, uint8_t, real, tw_from_e5m2, tw_to_e5m2) \
    X(TW_TF32, float, real, (double), tw_to_tf32)           \
    X(TW_BOOL, uint8_t, integer, (bool), (bool))            \
    X(TW_I8, int8_t, integer, (int64_t), (int8_t))          \
    X(TW_U8, uint8_t, integer, (int64_t), (uint8_t))        \
    X(TW_I16, int16_t, integer, (int64_t), (int16_t))       \
    X(TW_U16, uint16_t, integer, (int64_t), (uint16_t))     \
    X(TW_I32, int32_t, integer, (int64_t), (int32_t))       \
    X(TW_U32, uint32_t, integer, (int64_t), (uint32_t))     \
    X(TW_I64, int64_t, integer, (int64_t), (int64_t))       \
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
