/* MATMUL. Columns go sixteen at a time, which the compiler turns into SIMD. */
#include "targets/vtpu/units.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { STRIP = TW_VTPU_TILE };

typedef struct {
    const uint8_t *a, *b;
    uint8_t *c;
    size_t m, n, k;
    size_t b_row, b_column; /* strides, in elements */
    bool accumulates;
} product;

static float bf16_at(const uint8_t *bytes, size_t index) {
    uint16_t bits;
    memcpy(&bits, bytes + 2 * index, sizeof bits);
    return tw_from_bf16(bits);
}

static void sum_floats(const product *p, float *sums) {
    memset(sums, 0, p->m * p->n * sizeof *sums);
    size_t in_strips = p->n / STRIP * STRIP;
    for (size_t step = 0; step < p->k; step++) {
        for (size_t first = 0; first < in_strips; first += STRIP) {
            float b[STRIP];
            for (size_t j = 0; j < STRIP; j++)
                b[j] = bf16_at(p->b, step * p->b_row + (first + j) * p->b_column);
            for (size_t i = 0; i < p->m; i++) {
                float a = bf16_at(p->a, i * p->k + step), *row = sums + i * p->n + first;
                for (size_t j = 0; j < STRIP; j++)
                    row[j] += a * b[j];
            }
        }
        for (size_t j = in_strips; j < p->n; j++) {
            float b = bf16_at(p->b, step * p->b_row + j * p->b_column);
            for (size_t i = 0; i < p->m; i++)
                sums[i * p->n + j] += bf16_at(p->a, i * p->k + step) * b;
        }
    }
}

static void multiply_floats(const product *p, float *sums) {
    sum_floats(p, sums);
    for (size_t i = 0; i < p->m * p->n; i++) {
        float old = tw_bits_float(tw_vtpu_word_at(p->c, i));
        uint32_t bits = tw_vtpu_result_bits(p->accumulates ? sums[i] + old : sums[i]);
        memcpy(p->c + 4 * i, &bits, sizeof bits);
    }
}

#ifdef __x86_64__
static void widen(__m128i bytes, __m128i *words) {
    words[0] = _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
    words[1] = _mm_srai_epi16(_mm_unpackhi_epi8(bytes, bytes), 8);
}

/* The hardware's own shape, two steps of k to each multiply-add. */
static bool multiply_tile(const product *p) {
    if (p->m > STRIP || p->n != STRIP || p->k != STRIP || p->b_column != 1)
        return false;
    __m128i a[STRIP][2], b[STRIP / 2][4];
    const __m128i *rows = (const void *)p->b;
    for (size_t pair = 0; pair < STRIP / 2; pair++) {
        __m128i even = _mm_loadu_si128(rows + 2 * pair), odd = _mm_loadu_si128(rows + 2 * pair + 1);
        widen(_mm_unpacklo_epi8(even, odd), b[pair]);
        widen(_mm_unpackhi_epi8(even, odd), b[pair] + 2);
    }
    for (size_t i = 0; i < p->m; i++)
        widen(_mm_loadu_si128((const void *)(p->a + i * STRIP)), a[i]);
    for (size_t i = 0; i < p->m; i++) {
        __m128i sums[4], *c = (void *)(p->c + i * sizeof sums);
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            sums[j] = p->accumulates ? _mm_loadu_si128(c + j) : _mm_setzero_si128();
#pragma GCC unroll 8
        for (size_t pair = 0; pair < STRIP / 2; pair++) {
            __m128i factors = _mm_set1_epi32((int)tw_vtpu_word_at((const uint8_t *)a[i], pair));
#pragma GCC unroll 4
            for (int j = 0; j < 4; j++)
                sums[j] = _mm_add_epi32(sums[j], _mm_madd_epi16(factors, b[pair][j]));
        }
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            _mm_storeu_si128(c + j, sums[j]);
    }
    return true;
}
#else
static bool multiply_tile(const product *p) {
    (void)p;
    return false;
}
#endif

static void multiply_integers(const product *p, uint32_t *sums) {
    if (multiply_tile(p))
        return;
    const int8_t *a = (const int8_t *)p->a, *b = (const int8_t *)p->b;
    for (size_t i = 0; i < p->m; i++)
        for (size_t j = 0; j < p->n; j++) {
            uint32_t sum = p->accumulates ? tw_vtpu_word_at(p->c, i * p->n + j) : 0;
            for (size_t step = 0; step < p->k; step++)
                sum += (uint32_t)(a[i * p->k + step] * b[step * p->b_row + j * p->b_column]);
            sums[i * p->n + j] = sum;
        }
    memcpy(p->c, sums, p->m * p->n * sizeof *sums);
}

void tw_vtpu_multiply(const tw_vtpu_instruction *in, uint8_t *vmem, void *scratch) {
    bool splits = in->flags & TW_VTPU_SPLIT;
    bool transposes = !splits && in->flags & TW_VTPU_TRANSPOSE_B;
    product p = {.a = vmem + in->src0,
                 .b = vmem + in->src1,
                 .c = vmem + in->dst,
                 .m = in->m,
                 .n = in->n,
                 .k = in->k,
                 .b_row = transposes ? 1 : in->n,
                 .b_column = transposes ? in->k : 1,
                 .accumulates = in->accumulate};
    if (in->bf16 && !splits) {
        multiply_floats(&p, scratch);
        return;
    }
    for (int i = 0; i < (splits ? TW_VTPU_SPLIT_PRODUCTS : 1); i++) {
        multiply_integers(&p, scratch);
        p.a += p.m * p.k;
        p.b += p.k * p.n;
        p.c += 4 * p.m * p.n;
    }
}
