/* Vectors of LANES words, and the few operations that differ between instruction sets. */
#ifndef TW_KERNELS_SIMD_VECTOR_H
#define TW_KERNELS_SIMD_VECTOR_H

#include "kernels/simd.h"
#include "tensor/narrow.h"

#if defined(__AVX512F__) && LANES == 16
#define AVX512 1
#define X86(name) _mm512_##name
#elif defined(__AVX2__) && LANES == 8
#define AVX2 1
#define X86(name) _mm256_##name
#endif

#ifdef X86
#include <immintrin.h>
#elif defined(__aarch64__) && LANES == 4
#define NEON 1
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define EACH_LANE(i) for (int i = 0; (i) < LANES; (i)++) /* NOLINT(bugprone-macro-parentheses) */

enum { WORD = 4, VECTOR = LANES * WORD, PANEL = 2 * LANES };

/* A comparison gives `ints` of all ones or all zeros. `floats` also carries words of any kind. */
typedef float floats __attribute__((vector_size(VECTOR)));
typedef int32_t ints __attribute__((vector_size(VECTOR)));
typedef uint32_t bits __attribute__((vector_size(VECTOR)));
typedef uint16_t halves __attribute__((vector_size(LANES * 2)));
typedef uint8_t octets __attribute__((vector_size(LANES)));

#if AVX512
typedef __m512i native_ints;
typedef __m256i native_halves;
#elif AVX2
typedef __m256i native_ints;
typedef __m128i native_halves;
#endif

INLINE char *word_at(const void *data, int64_t index) {
    return (char *)data + index * WORD;
}

INLINE floats load(const void *from) {
    floats x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(void *to, floats x) {
    memcpy(to, &x, sizeof x);
}

INLINE floats splat(float x) {
    return x - (floats){0};
}

INLINE floats load_splat(const void *from) {
    float word;
    memcpy(&word, from, sizeof word);
#ifdef X86
    return X86(set1_ps)(word);
#else
    return (floats)(tw_float_bits(word) | (bits){0});
#endif
}

INLINE ints lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (ints)load(numbers);
}

/* These two touch only the first `count` words, fewer than LANES. */
INLINE floats load_some(const void *from, int count) {
#if AVX512
    return _mm512_maskz_loadu_ps((__mmask16)((1 << count) - 1), from);
#elif AVX2
    return _mm256_maskload_ps(from, (native_ints)(lane_numbers() < count));
#else
    floats x = {0};
    memcpy(&x, from, (size_t)count * WORD);
    return x;
#endif
}

INLINE void store_some(void *to, floats x, int count) {
#if AVX512
    _mm512_mask_storeu_ps(to, (__mmask16)((1 << count) - 1), x);
#else
    /* AVX2's masked store is slower than this on AMD. */
    int done = 0;
    UNROLLED for (int part = LANES / 2; part; part /= 2) {
        if (count & part)
            memcpy(word_at(to, done), word_at(&x, done), (size_t)part * WORD);
        done += count & part;
    }
#endif
}

INLINE floats choose(ints mask, floats yes, floats no) {
#if AVX2
    return _mm256_blendv_ps(no, yes, (floats)mask);
#else
    return (floats)((mask & (ints)yes) | (~mask & (ints)no));
#endif
}

INLINE ints is_nan(floats x) {
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* These two give y if either is NaN. */
INLINE floats larger(floats x, floats y) {
#ifdef X86
    return X86(max_ps)(x, y);
#else
    return choose(x > y, x, y);
#endif
}

INLINE floats smaller(floats x, floats y) {
#ifdef X86
    return X86(min_ps)(x, y);
#else
    return choose(x < y, x, y);
#endif
}

/* Keeps a NaN in x. */
INLINE floats clamp(floats x, float lowest, float highest) {
    return smaller(splat(highest), larger(splat(lowest), x));
}

INLINE floats multiply_add(floats x, floats y, floats sum) {
#ifdef X86
    return X86(fmadd_ps)(x, y, sum);
#elif NEON
    return (floats)vfmaq_f32((float32x4_t)sum, (float32x4_t)x, (float32x4_t)y);
#else
    return x * y + sum;
#endif
}

/* The next two are for sums that must stay in their registers through an unrolled loop. Left to
 * itself the compiler reorders the operations, and then spills. */
INLINE floats accumulate(floats x, floats y, floats sum) {
#ifdef X86
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
#else
    return multiply_add(x, y, sum);
#endif
}

/* Each word of x and y is two int16, and both products are added. */
INLINE floats accumulate_pairs(floats x, floats y, floats sum) {
#ifdef X86
    __asm__ volatile("vpaddd %1, %0, %0"
                     : "+v"(sum)
                     : "v"(X86(madd_epi16)((native_ints)x, (native_ints)y)));
    return sum;
#else
    ints low = ((ints)((bits)x << 16) >> 16) * ((ints)((bits)y << 16) >> 16);
    ints high = ((ints)x >> 16) * ((ints)y >> 16);
    return (floats)((bits)sum + (bits)low + (bits)high);
#endif
}

#if AVX512
#define VNNI(instruction) instruction " %2, %1, %0"
#elif AVX2
#define VNNI(instruction) "%{vex%} " instruction " %2, %1, %0"
#endif

/* The same as one instruction, which on x86 needs VNNI. */
INLINE floats dot_pairs(floats x, floats y, floats sum) {
#ifdef X86
    __asm__ volatile(VNNI("vpdpwssd") : "+v"(sum) : "v"(x), "v"(y));
    return sum;
#else
    return accumulate_pairs(x, y, sum);
#endif
}

/* Each word of x is four uint8, and of y four int8. On x86 it needs VNNI. */
INLINE floats dot_quads(floats x, floats y, floats sum) {
#ifdef X86
    __asm__ volatile(VNNI("vpdpbusd") : "+v"(sum) : "v"(x), "v"(y));
    return sum;
#else
    typedef int16_t shorts __attribute__((vector_size(VECTOR)));
    typedef uint16_t unsigned_shorts __attribute__((vector_size(VECTOR)));
    shorts low = ((shorts)x & 0xff) * ((shorts)((unsigned_shorts)y << 8) >> 8);
    shorts high = (shorts)((unsigned_shorts)x >> 8) * ((shorts)y >> 8);
    ints first = ((ints)((bits)low << 16) >> 16) + ((ints)((bits)high << 16) >> 16);
    return (floats)((bits)sum + (bits)(first + ((ints)low >> 16) + ((ints)high >> 16)));
#endif
}

INLINE floats square_root(floats x) {
#ifdef X86
    return X86(sqrt_ps)(x);
#else
    EACH_LANE(i) x[i] = sqrtf(x[i]);
    return x;
#endif
}

INLINE floats to_floats(ints x) {
    return __builtin_convertvector(x, floats);
}

INLINE ints widen_halves(halves x) {
#ifdef X86
    return (ints)X86(cvtepu16_epi32)((native_halves)x);
#else
    return __builtin_convertvector(x, ints);
#endif
}

INLINE ints widen_octets(octets x) {
#if AVX512
    return (ints)_mm512_cvtepu8_epi32((__m128i)x);
#elif AVX2
    return (ints)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)x));
#else
    return __builtin_convertvector(x, ints);
#endif
}

/* These two keep the low bits. */
INLINE halves narrow_to_halves(ints x) {
#if AVX2
    __m256i low = (__m256i)(x & 0xffff);
    return (halves)_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
#else
    return __builtin_convertvector(x, halves);
#endif
}

INLINE octets narrow_to_octets(ints x) {
#if AVX2
    __m256i low = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
    return (octets)_mm_cvtsi128_si64(
        _mm_unpacklo_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
#else
    return __builtin_convertvector(x, octets);
#endif
}

INLINE floats widen_f16(halves x) {
#ifdef X86
    return X86(cvtph_ps)((native_halves)x);
#else
    floats wide = {0};
    EACH_LANE(i) wide[i] = tw_from_f16(x[i]);
    return wide;
#endif
}

INLINE halves narrow_to_f16(floats x) {
#ifdef X86
    return (halves)X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT);
#else
    halves narrow = {0};
    EACH_LANE(i) narrow[i] = tw_to_f16(x[i]);
    return narrow;
#endif
}

#endif
