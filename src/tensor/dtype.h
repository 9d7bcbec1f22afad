/* Number formats, each an element, a block and a scale; and conversions between plain ones. */
#ifndef TW_TENSOR_DTYPE_H
#define TW_TENSOR_DTYPE_H

#include <stdbool.h>
#include <stdint.h>
#include <tilewright/dtype.h>

typedef enum { TW_ELEMENT_INTEGER, TW_ELEMENT_E4M3, TW_ELEMENT_E2M1, TW_ELEMENT_NF4 } tw_element;

typedef enum {
    TW_SCALE_NONE,
    TW_SCALE_EXPONENT, /* as E8M0, but stored with its block, which so moves only whole */
    TW_SCALE_E8M0,
    TW_SCALE_E4M3,
    TW_SCALE_F16,
    TW_SCALE_F32
} tw_scale;

typedef struct {
    const char *name;    /* "f32", "bf16", "int8", "uint8", "bool", "bfp8", "int4g32" */
    double bytes_per_16; /* per 16 elements, with their share of scales and zero points */
    int size;            /* bytes per element; 0 for a packed format */
    int bits;            /* of an element alone */
    /* With a scale, a value is (element - zero point) * scale, and counts as a float. */
    tw_scale scale;
    tw_element element;
    int block;     /* the elements that share a scale; 0 for a whole tensor or channel */
    bool has_zero; /* a zero point for each block, as wide as an element */
    bool is_float, is_signed;
} tw_dtype_info;

/* The grouped formats follow TW_DTYPE_COUNT. Only a chip's buffers have those, and they index no
 * other table. Their names are an element (int8, int4, int2, fp8, fp4, nf4), then "s" for one
 * scale, or "g" and a power of two for groups; then "z" for zero points, and "_f32" for scales
 * that are not f16. */
extern const tw_dtype_info tw_dtypes[];

#define TW_LONGEST_GROUP 1024

static inline bool tw_is_packed(tw_dtype dtype) {
    return tw_dtypes[dtype].size == 0;
}

/* Takes any letter case and the usual other spellings ("float32", "bfloat16", "i8"). */
bool tw_dtype_from_name(const char *name, tw_dtype *dtype);
/* Takes the grouped formats too. */
bool tw_format_from_name(const char *name, tw_dtype *format);
/* A format for real numbers, as users name it: "int8" is int8s, and "int4" is int4g128. */
bool tw_storage_from_name(const char *name, tw_dtype *format);

/* The format with the longest groups of at most `block`, or with one scale if that is 0 or far
 * longer than any. The scale is f16 or f32. Gives TW_F32 if there is none. */
tw_dtype tw_grouped_format(tw_element element, int bits, int64_t block, tw_scale scale,
                           bool has_zero);

/* The type, before TW_DTYPE_COUNT, in which an array could multiply a format's elements. */
tw_dtype tw_element_dtype(tw_dtype format);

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
