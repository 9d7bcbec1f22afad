/* MATMUL. Columns go sixteen at a time, for SIMD. */
#include "targets/vtpu/units.h"

#ifdef __x86_64__
#include <immintrin.h>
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

/* Each sum starts from the old C. A product of two bf16 is exact, so it only needs flushing. */
static void multiply_as_rtl(const product *p, float *sums) {
    for (size_t i = 0; i < p->m * p->n; i++)
        sums[i] = p->accumulates ? tw_vtpu_rtl_flush(tw_bits_float(tw_vtpu_word_at(p->c, i))) : 0;
    for (size_t step = 0; step < p->k; step++)
        for (size_t first = 0; first < p->n; first += STRIP) {
            size_t width = p->n - first < STRIP ? p->n - first : STRIP;
            float b[STRIP];
            for (size_t j = 0; j < width; j++)
                b[j] =
                    tw_vtpu_rtl_flush(bf16_at(p->b, step * p->b_row + (first + j) * p->b_column));
            for (size_t i = 0; i < p->m; i++) {
                float a = tw_vtpu_rtl_flush(bf16_at(p->a, i * p->k + step)),
                      *row = sums + i * p->n + first;
                for (size_t j = 0; j < width; j++)
                    row[j] = tw_vtpu_rtl_flush(row[j] + tw_vtpu_rtl_flush(a * b[j]));
            }
        }
    for (size_t i = 0; i < p->m * p->n; i++) {
        uint32_t bits = tw_vtpu_result_bits(sums[i]);
        memcpy(p->c + 4 * i, &bits, sizeof bits);
    }
}

#ifdef __x86_64__
/* The hardware's own shape, two steps of k to each multiply-add. */
__attribute__((target("avx2"))) static void multiply_tile(const product *p) {
    enum { PAIRS = STRIP / 2 };
    __m256i a[STRIP], b[PAIRS][2];
    const __m128i *rows = (const void *)p->b;
    for (size_t pair = 0; pair < PAIRS; pair++) {
        __m128i even = _mm_loadu_si128(rows + 2 * pair), odd = _mm_loadu_si128(rows + 2 * pair + 1);
        b[pair][0] = _mm256_cvtepi8_epi16(_mm_unpacklo_epi8(even, odd));
        b[pair][1] = _mm256_cvtepi8_epi16(_mm_unpackhi_epi8(even, odd));
    }
    for (size_t i = 0; i < p->m; i++)
        a[i] = _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)(p->a + i * STRIP)));
    __m256i *c = (void *)p->c;
    for (size_t i = 0, m = p->m; i < m; i++, c += 2) {
        __m256i left = p->accumulates ? _mm256_loadu_si256(c) : _mm256_setzero_si256();
        __m256i right = p->accumulates ? _mm256_loadu_si256(c + 1) : _mm256_setzero_si256();
#pragma GCC unroll 8
        for (size_t pair = 0; pair < PAIRS; pair++) {
            __m256i factors = _mm256_set1_epi32((int)tw_vtpu_word_at((uint8_t *)&a[i], pair));
            left = _mm256_add_epi32(left, _mm256_madd_epi16(factors, b[pair][0]));
            right = _mm256_add_epi32(right, _mm256_madd_epi16(factors, b[pair][1]));
        }
        _mm256_storeu_si256(c, left);
        _mm256_storeu_si256(c + 1, right);
    }
}
#endif

static void multiply_integers(const product *p, uint32_t *sums) {
#ifdef __x86_64__
    if (p->m <= STRIP && p->n == STRIP && p->k == STRIP && p->b_column == 1 &&
        __builtin_cpu_supports("avx2")) {
        multiply_tile(p);
        return;
    }
#endif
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

void tw_vtpu_multiply(const tw_vtpu_instruction *in, bool is_rtl, uint8_t *vmem, void *scratch) {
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
        (is_rtl ? multiply_as_rtl : multiply_floats)(&p, scratch);
        return;
    }
    for (int i = 0; i < (splits ? TW_VTPU_SPLIT_PRODUCTS : 1); i++) {
        multiply_integers(&p, scratch);
        p.a += p.m * p.k;
        p.b += p.k * p.n;
        p.c += 4 * p.m * p.n;
    }
}
