/* The formats whose elements share bytes. An int4 byte holds its even element in the low half. A
 * block float holds 16 elements as an exponent byte, then a sign and a magnitude for each. */
#ifndef TW_TILE_PACKED_H
#define TW_TILE_PACKED_H

#include "tensor/dtype.h"

#define TW_PACKED_BLOCK 16

static inline bool tw_is_packed(tw_dtype dtype) {
    return tw_dtypes[dtype].size == 0;
}

/* f32 or int8 for a packed format, and otherwise the type itself. */
tw_dtype tw_unpacked_dtype(tw_dtype dtype);

/* Each moves `count` consecutive values of the unpacked type from or to elements first,
 * first + stride, ... Packing into part of a block rounds the rest to its new exponent. */
void tw_unpack(tw_dtype dtype, const uint8_t *packed, int64_t first, int64_t stride, int64_t count,
               void *values);
void tw_pack(tw_dtype dtype, uint8_t *packed, int64_t first, int64_t stride, int64_t count,
             const void *values);

#endif
