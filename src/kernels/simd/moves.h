/* Casts and transposes. */
#ifndef TW_KERNELS_SIMD_MOVES_H
#define TW_KERNELS_SIMD_MOVES_H

#include "kernels/simd/vector.h"

INLINE bool is_fp8(tw_dtype dtype) {
    return dtype == TW_FP8 || dtype == TW_FP8_E5M2;
}

INLINE bool holds_floats(tw_dtype dtype) {
    return dtype == TW_F32 || dtype == TW_F16 || dtype == TW_BF16 || dtype == TW_TF32 ||
           is_fp8(dtype);
}

INLINE int size_of(tw_dtype dtype) {
    if (dtype == TW_F32 || dtype == TW_I32 || dtype == TW_TF32)
        return 4;
    return dtype == TW_F16 || dtype == TW_BF16 || dtype == TW_I16 || dtype == TW_U16 ? 2 : 1;
}

INLINE ints extend_sign(ints x, int spare_bits) {
    return (ints)((bits)x << spare_bits) >> spare_bits;
}

INLINE floats load_as_words(const void *from, tw_dtype dtype) {
    if (size_of(dtype) == 4)
        return load(from);
    if (size_of(dtype) == 2) {
        halves x;
        memcpy(&x, from, sizeof x);
        if (dtype == TW_F16)
            return widen_f16(x);
        if (dtype == TW_BF16)
            return (floats)((bits)widen_halves(x) << 16);
        return (floats)(dtype == TW_I16 ? extend_sign(widen_halves(x), 16) : widen_halves(x));
    }
    octets x;
    memcpy(&x, from, sizeof x);
    if (is_fp8(dtype)) {
        floats wide = {0};
        EACH_LANE(i) wide[i] = dtype == TW_FP8 ? tw_from_fp8(x[i]) : tw_from_e5m2(x[i]);
        return wide;
    }
    if (dtype == TW_BOOL)
        return (floats)((widen_octets(x) != 0) & 1);
    return (floats)(dtype == TW_I8 ? extend_sign(widen_octets(x), 24) : widen_octets(x));
}

/* The words must already be values of the type. */
INLINE void store_words_as(void *to, floats x, tw_dtype dtype) {
    if (size_of(dtype) == 4) {
        store(to, x);
    } else if (size_of(dtype) == 2) {
        halves narrow = dtype == TW_F16
                            ? narrow_to_f16(x)
                            : narrow_to_halves(dtype == TW_BF16 ? (ints)x >> 16 : (ints)x);
        memcpy(to, &narrow, sizeof narrow);
    } else {
        octets narrow = narrow_to_octets((ints)x);
        if (is_fp8(dtype))
            EACH_LANE(i) narrow[i] = dtype == TW_FP8 ? tw_to_fp8(x[i]) : tw_to_e5m2(x[i]);
        memcpy(to, &narrow, sizeof narrow);
    }
}

INLINE floats round_floats(floats x, tw_dtype dtype) {
    if (dtype == TW_BF16 || dtype == TW_TF32) {
        int dropped = dtype == TW_BF16 ? 16 : 13;
        bits word = (bits)x, rounded = word + ((1U << (dropped - 1)) - 1) + (word >> dropped & 1);
        return (floats)((bits)choose(is_nan(x), splat(NAN), (floats)rounded) & ~0U << dropped);
    }
    if (is_fp8(dtype))
        EACH_LANE(i)
    x[i] = dtype == TW_FP8 ? tw_from_fp8(tw_to_fp8(x[i])) : tw_from_e5m2(tw_to_e5m2(x[i]));
    return dtype == TW_F16 ? widen_f16(narrow_to_f16(x)) : x;
}

INLINE ints saturate_floats(floats x, tw_dtype dtype) {
    if (dtype == TW_BOOL)
        return (x != 0) & 1;
    x = (floats)((ints)x & ~is_nan(x));
    if (dtype == TW_I32) /* the largest float below 2^31 is 127 short of the largest int32 */
        return __builtin_convertvector(clamp(x, -0x1p31f, 0x1.fffffep30f), ints) |
               ((x >= 0x1p31f) & 127);
    float values = size_of(dtype) == 1 ? 0x1p8f : 0x1p16f;
    float lowest = dtype == TW_I8 || dtype == TW_I16 ? -values / 2 : 0;
    return __builtin_convertvector(clamp(x, lowest, lowest + values - 1), ints);
}

INLINE ints wrap_integers(ints x, tw_dtype dtype) {
    int spare_bits = 32 - 8 * size_of(dtype);
    if (dtype == TW_BOOL)
        return (x != 0) & 1;
    if (dtype == TW_U8 || dtype == TW_U16)
        return (ints)((bits)x & UINT32_MAX >> spare_bits);
    return extend_sign(x, spare_bits);
}

INLINE floats cast_words(floats x, tw_dtype from, tw_dtype to) {
    if (from == to)
        return x;
    if (holds_floats(to))
        return round_floats(holds_floats(from) ? x : to_floats((ints)x), to);
    return (floats)(holds_floats(from) ? saturate_floats(x, to) : wrap_integers((ints)x, to));
}

INLINE void convert_vector(void *out, tw_dtype to, tw_dtype via, const void *in, tw_dtype from) {
    store_words_as(out, cast_words(cast_words(load_as_words(in, from), from, via), via, to), to);
}

/* Fewer elements than a vector. */
static void convert_some(void *out, tw_dtype to, tw_dtype via, const void *in, tw_dtype from,
                         size_t count) {
    floats x = {0};
    memcpy(&x, in, count * size_of(from));
    convert_vector(&x, to, via, &x, from);
    memcpy(out, &x, count * size_of(to));
}

INLINE void convert_rows(tw_plane_size area, tw_plane target, tw_dtype to, tw_dtype via,
                         tw_plane source, tw_dtype from) {
    for (int64_t r = 0; r < area.rows; r++) {
        char *out = (char *)target.data + r * target.pitch * size_of(to);
        const char *in = (char *)source.data + r * source.pitch * size_of(from);
        int64_t left = area.columns;
        for (; left >= LANES; left -= LANES) {
            convert_vector(out, to, via, in, from);
            out += LANES * size_of(to);
            in += LANES * size_of(from);
        }
        if (left && size_of(from) == 4 && size_of(to) == 4)
            store_some(out, cast_words(cast_words(load_some(in, (int)left), from, via), via, to),
                       (int)left);
        else if (left && area.columns > LANES && target.data != source.data)
            convert_vector(out - (LANES - left) * size_of(to), to, via,
                           in - (LANES - left) * size_of(from), from);
        else if (left)
            convert_some(out, to, via, in, from, (size_t)left);
    }
}

/* X(to, via, from) for the casts that get a loop of their own. */
#define COMMON_CASTS(X)         \
    X(TW_F32, TW_F32, TW_F32)   \
    X(TW_F32, TW_BF16, TW_F32)  \
    X(TW_F32, TW_F32, TW_BF16)  \
    X(TW_F32, TW_BF16, TW_BF16) \
    X(TW_BF16, TW_BF16, TW_F32) \
    X(TW_F32, TW_F32, TW_I32)   \
    X(TW_F32, TW_F32, TW_U8)    \
    X(TW_F32, TW_F32, TW_I8)    \
    X(TW_I16, TW_I16, TW_I8)    \
    X(TW_I16, TW_I16, TW_U8)    \
    X(TW_I32, TW_I32, TW_I8)    \
    X(TW_I32, TW_I32, TW_U8)    \
    X(TW_I32, TW_I8, TW_I8)     \
    X(TW_I32, TW_U8, TW_U8)     \
    X(TW_I32, TW_I8, TW_F32)    \
    X(TW_I32, TW_U8, TW_F32)    \
    X(TW_I8, TW_I8, TW_I32)     \
    X(TW_U8, TW_U8, TW_I32)

static void convert(tw_plane_size area, const tw_plane *to, tw_dtype via, const tw_plane *from) {
#define TRY_CAST(to_type, via_type, from_type)                                       \
    if (to->dtype == (to_type) && via == (via_type) && from->dtype == (from_type)) { \
        convert_rows(area, *to, to_type, via_type, *from, from_type);                \
        return;                                                                      \
    }
    COMMON_CASTS(TRY_CAST)
    convert_rows(area, *to, to->dtype, via, *from, from->dtype);
}

/* Within each group of four lanes, the low or high halves of x and y, interleaved. */
#define ZIP_GROUP(first) (first), (first) + LANES, (first) + 1, (first) + LANES + 1
#if LANES == 4
#define ZIP(x, y, half) __builtin_shufflevector(x, y, ZIP_GROUP(half))
#elif LANES == 8
#define ZIP(x, y, half) __builtin_shufflevector(x, y, ZIP_GROUP(half), ZIP_GROUP((half) + 4))
#else
#define ZIP(x, y, half)                                                                          \
    __builtin_shufflevector(x, y, ZIP_GROUP(half), ZIP_GROUP((half) + 4), ZIP_GROUP((half) + 8), \
                            ZIP_GROUP((half) + 12))
#endif

/* Four words from each of LANES / 4 places, `apart` words from one another. */
INLINE floats load_groups(const char *from, int64_t apart) {
#if AVX2
    return _mm256_loadu2_m128((const float *)word_at(from, apart), (const float *)from);
#elif AVX512
    floats x = _mm512_castps128_ps512(_mm_loadu_ps((const float *)from));
    x = _mm512_insertf32x4(x, _mm_loadu_ps((const float *)word_at(from, apart)), 1);
    x = _mm512_insertf32x4(x, _mm_loadu_ps((const float *)word_at(from, 2 * apart)), 2);
    return _mm512_insertf32x4(x, _mm_loadu_ps((const float *)word_at(from, 3 * apart)), 3);
#else
    floats x = {0};
    for (int group = 0; group < LANES / 4; group++)
        memcpy(word_at(&x, 4 * group), word_at(from, group * apart), 4 * (size_t)WORD);
    return x;
#endif
}

/* Four rows of one vector each. */
INLINE void transpose_strip(char *to, int64_t pitch, const char *from, int64_t step) {
    floats x[4];
    UNROLLED for (int i = 0; i < 4; i++) x[i] = load_groups(word_at(from, i * step), 4 * step);
    floats low02 = ZIP(x[0], x[2], 0), high02 = ZIP(x[0], x[2], 2);
    floats low13 = ZIP(x[1], x[3], 0), high13 = ZIP(x[1], x[3], 2);
    store(to, ZIP(low02, low13, 0));
    store(word_at(to, pitch), ZIP(low02, low13, 2));
    store(word_at(to, 2 * pitch), ZIP(high02, high13, 0));
    store(word_at(to, 3 * pitch), ZIP(high02, high13, 2));
}

static void transpose(tw_plane_size area, const tw_plane *to, const tw_plane *from) {
    int64_t pitch = to->pitch, step = from->step;
    int64_t rows = area.rows & -4, columns = area.columns & -LANES;
    char *out = to->data;
    const char *in = from->data;
    for (int64_t c = 0; c < columns; c += LANES)
        for (int64_t r = 0; r < rows; r += 4)
            transpose_strip(word_at(out, r * pitch + c), pitch, word_at(in, c * step + r), step);
    for (int64_t r = columns < area.columns ? 0 : rows; r < area.rows; r++)
        for (int64_t c = r < rows ? columns : 0; c < area.columns; c++)
            memcpy(word_at(out, r * pitch + c), word_at(in, c * step + r), WORD);
}

static void join_rows(int64_t rows, int per_word, void *to, const void *from) {
    int width = 32 / per_word;
    for (int64_t r = 0; r < rows; r++) {
        for (int c = 0; c < PANEL; c += LANES) {
            bits joined = {0};
            for (int i = 0; i < per_word; i++) {
                bits part = (bits)load(word_at(from, (per_word * r + i) * PANEL + c));
                joined |= (part & ((1U << width) - 1)) << i * width;
            }
            store(word_at(to, r * PANEL + c), (floats)joined);
        }
    }
}

#endif
