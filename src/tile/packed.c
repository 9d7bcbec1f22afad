#include "tile/packed.h"

#include "base/integer.h"
#include "tensor/narrow.h"

tw_dtype tw_unpacked_dtype(tw_dtype dtype) {
    if (!tw_is_packed(dtype))
        return dtype;
    return dtype == TW_I4 ? TW_I8 : TW_F32;
}

static unsigned get_nibble(const uint8_t *bytes, int64_t index) {
    return bytes[index / 2] >> (index % 2 * 4) & 15;
}

static void put_nibble(uint8_t *bytes, int64_t index, unsigned nibble) {
    int shift = (int)(index % 2) * 4;
    bytes[index / 2] = (bytes[index / 2] & ~(15 << shift)) | (nibble & 15) << shift;
}

static int magnitude_bits(tw_dtype dtype) {
    return dtype == TW_BFP8 ? 7 : 3;
}

/* The value of a magnitude of 1. There is no hidden bit, so the top bit is worth 2^(e - 127). */
static double unit_of(tw_dtype dtype, int exponent) {
    uint64_t bits = (uint64_t)(1023 + exponent - 126 - magnitude_bits(dtype)) << 52;
    double unit;
    memcpy(&unit, &bits, sizeof unit);
    return unit;
}

static float decode(tw_dtype dtype, const uint8_t *block, int64_t index) {
    unsigned code = dtype == TW_BFP8 ? block[1 + index] : get_nibble(block + 1, index);
    unsigned sign = 1U << magnitude_bits(dtype);
    double magnitude = (code & (sign - 1)) * unit_of(dtype, block[0]);
    return (float)(code & sign ? -magnitude : magnitude);
}

static void encode(tw_dtype dtype, uint8_t *block, const float *values) {
    int exponent = 0;
    for (int i = 0; i < TW_PACKED_BLOCK; i++)
        exponent = (int)tw_max(exponent, tw_float_bits(values[i]) >> 23 & 255);
    block[0] = exponent;
    unsigned sign = 1U << magnitude_bits(dtype);
    double scale = 1 / unit_of(dtype, exponent);
    for (int i = 0; i < TW_PACKED_BLOCK; i++) {
        double scaled = fabsf(values[i]) * scale;
        unsigned code = scaled < sign - 1 ? (unsigned)lrint(scaled) : sign - 1;
        code |= code && values[i] < 0 ? sign : 0; /* hardware reads -0 as minus infinity */
        if (dtype == TW_BFP8)
            block[1 + i] = code;
        else
            put_nibble(block + 1, i, code);
    }
}

void tw_unpack(tw_dtype dtype, const uint8_t *packed, int64_t first, int64_t stride, int64_t count,
               void *values) {
    int block_bytes = tw_dtypes[dtype].bytes_per_16;
    for (int64_t i = 0, at = first; i < count; i++, at += stride) {
        if (dtype == TW_I4)
            ((int8_t *)values)[i] = (int8_t)((int)(get_nibble(packed, at) ^ 8) - 8);
        else
            ((float *)values)[i] =
                decode(dtype, packed + at / TW_PACKED_BLOCK * block_bytes, at % TW_PACKED_BLOCK);
    }
}

void tw_pack(tw_dtype dtype, uint8_t *packed, int64_t first, int64_t stride, int64_t count,
             const void *values) {
    for (int64_t i = 0, at = first; i < count;) {
        if (dtype == TW_I4) {
            put_nibble(packed, at, ((const uint8_t *)values)[i++]);
            at += stride;
            continue;
        }
        int64_t index = at / TW_PACKED_BLOCK;
        uint8_t *block = packed + index * tw_dtypes[dtype].bytes_per_16;
        float merged[TW_PACKED_BLOCK];
        if (stride != 1 || at % TW_PACKED_BLOCK || count - i < TW_PACKED_BLOCK)
            tw_unpack(dtype, block, 0, 1, TW_PACKED_BLOCK, merged);
        for (; i < count && at / TW_PACKED_BLOCK == index; i++, at += stride)
            merged[at % TW_PACKED_BLOCK] = ((const float *)values)[i];
        encode(dtype, block, merged);
    }
}
