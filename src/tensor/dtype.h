/* Facts about element types, and conversions between them. */
#ifndef TW_TENSOR_DTYPE_H
#define TW_TENSOR_DTYPE_H

#include <stdbool.h>
#include <stdint.h>
#include <tilewright/dtype.h>

typedef struct {
    const char *name; /* "f32", "bf16", "int8", "uint8", "bool", "bfp8" */
    int size;         /* bytes per element; 0 for a packed format */
    int bytes_per_16; /* bytes per 16 elements, for every format */
    bool is_float, is_signed;
} tw_dtype_info;

extern const tw_dtype_info tw_dtypes[TW_DTYPE_COUNT];

/* Takes any letter case and the usual other spellings ("float32", "bfloat16", "i8"). */
bool tw_dtype_from_name(const char *name, tw_dtype *dtype);

/* Saturates. */
int64_t tw_dtype_bytes(tw_dtype dtype, int64_t elements);

/* One element: `real` for the floating-point types, `integer` for the rest. */
typedef union {
    double real;
    int64_t integer;
} tw_scalar;

/* Rounds to a floating-point type; truncates and saturates to an integer type. */
tw_scalar tw_scalar_of(tw_dtype dtype, double value);
double tw_scalar_value(tw_dtype dtype, tw_scalar scalar);
/* What storing and loading again gives. */
tw_scalar tw_scalar_stored(tw_dtype dtype, tw_scalar scalar);

/* `data` may be unaligned. Storing rounds to nearest even, and wraps integers. */
tw_scalar tw_load_scalar(tw_dtype dtype, const void *data, int64_t index);
void tw_store_scalar(tw_dtype dtype, void *data, int64_t index, tw_scalar value);

#endif
