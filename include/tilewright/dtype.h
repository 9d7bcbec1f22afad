/* Element types. */
#ifndef TILEWRIGHT_DTYPE_H
#define TILEWRIGHT_DTYPE_H

#define TW_MAX_RANK 8

typedef enum {
    TW_F32,
    TW_F64,
    TW_F16,
    TW_BF16,
    TW_BOOL, /* one byte, 0 or 1 */
    TW_I8,
    TW_U8,
    TW_I16,
    TW_U16,
    TW_I32,
    TW_U32,
    TW_I64,
    TW_U64,
    TW_FP8, /* E4M3, finite */
    /* Packed formats, which only a chip's memories hold. */
    TW_I4,
    TW_BFP8, /* 16 elements share an exponent byte */
    TW_BFP4,
    TW_FP8_E5M2, /* with infinities */
    TW_TF32,     /* an f32 with 10 bits of fraction */
    /* More packed formats. */
    TW_MXFP8,      /* 32 of E4M3 share a power of two */
    TW_MXFP4,      /* 32 of E2M1 do */
    TW_NVFP4,      /* 16 of E2M1 share a scale of E4M3 */
    TW_DTYPE_COUNT /* later releases may add types before it */
} tw_dtype;

#endif
