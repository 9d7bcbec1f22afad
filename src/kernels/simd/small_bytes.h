/* Products of uint8 and int8 on x86 without VNNI. Two products are added in int16 before they
 * widen, which is exact while their uint8 add up to at most 256. After a ReLU nearly all do. The
 * words that do not are taken out of their rows, and multiplied apart. */
#ifndef TW_KERNELS_SIMD_SMALL_BYTES_H
#define TW_KERNELS_SIMD_SMALL_BYTES_H

#include "kernels/simd/vector.h"

#ifdef X86

INLINE floats accumulate_small_quads(floats x, floats y, floats sum) {
    return accumulate_pairs((floats)X86(maddubs_epi16)((native_ints)x, (native_ints)y),
                            (floats)X86(set1_epi16)(1), sum);
}

/* A bit for each word that has a pair of bytes too large together. */
INLINE unsigned find_large_words(floats words) {
    native_ints pairs = X86(maddubs_epi16)((native_ints)words, X86(set1_epi8)(1));
    native_ints excess = X86(subs_epu16)(pairs, X86(set1_epi16)(256));
#if AVX512
    return _mm512_test_epi32_mask(excess, excess);
#else
    return 255 & ~(unsigned)_mm256_movemask_ps((floats)((ints)excess == 0));
#endif
}

static int64_t take_large_words(const tw_panel_product *p, tw_large_word *taken) {
    int64_t count = 0, length = p->run_length;
    for (int64_t r = 0; r < p->rows; r++) {
        uint32_t *row = (uint32_t *)word_at(p->a.data, p->a.rows[r]);
        for (int64_t at = 0; at < length; at += LANES) {
            for (unsigned large = find_large_words(load(row + at)); large; large &= large - 1) {
                int64_t term = at + __builtin_ctz(large);
                if (term >= length)
                    break;
                taken[count++] = (tw_large_word){(uint16_t)r, (uint16_t)term, row[term]};
                row[term] = 0;
            }
        }
    }
    return count;
}

static void add_large_words(const tw_panel_product *product, const tw_large_word *words,
                            int64_t count) {
    const tw_panel_product p = *product;
    for (const tw_large_word *word = words; word < words + count; word++) {
        bits bytes = (bits)load_splat(&word->bytes);
        char *sums = word_at(p.to.data, p.to.rows[word->row]);
        const char *terms = word_at(p.b, word->term * (int64_t)PANEL);
        UNROLLED for (int64_t v = 0; v < 2; v++) {
            floats b = load(terms + v * VECTOR), sum = load(sums + v * VECTOR);
            sum = accumulate_small_quads((floats)(bytes & 0x00ff00ff), b, sum);
            store(sums + v * VECTOR, accumulate_small_quads((floats)(bytes & 0xff00ff00), b, sum));
        }
    }
}

#define EACH_SMALL_ROW(r) UNROLLED for (int r = 0; (r) < TW_SMALL_TILE_ROWS; (r)++) /* NOLINT */

INLINE void add_small_term(floats sums[][2], const char *a, int64_t pitch, const char *b) {
    floats across[] = {load(b), load(b + VECTOR)};
    EACH_SMALL_ROW(r) {
        floats x = load_splat(a + r * pitch);
        UNROLLED for (int v = 0; v < 2; v++) sums[r][v] =
            accumulate_small_quads(x, across[v], sums[r][v]);
    }
}

/* Both operands are packed. The rows and the sums are evenly spaced, with room for whole tiles. */
static void multiply_small_bytes(const tw_panel_product *p) {
    int64_t tiles = (p->rows + TW_SMALL_TILE_ROWS - 1) / TW_SMALL_TILE_ROWS;
    int64_t pace = (4 * PANEL * WORD + tiles - 1) / tiles, length = p->run_length;
    int64_t pitch = p->rows > 1 ? p->a.rows[1] * WORD : 0;
    int64_t sum_pitch = p->rows > 1 ? p->to.rows[1] * WORD : 0;
    const char *upcoming = p->upcoming, *rows = p->a.data, *panel = p->b;
    char *to = p->to.data;
    bool adds = p->from.data;
    for (; tiles--; rows += TW_SMALL_TILE_ROWS * pitch, to += TW_SMALL_TILE_ROWS * sum_pitch) {
        floats sums[TW_SMALL_TILE_ROWS][2];
        EACH_SMALL_ROW(r)
        UNROLLED for (int64_t v = 0; v < 2; v++) sums[r][v] =
            adds ? load(to + r * sum_pitch + v * VECTOR) : (floats){0};
        const char *a = rows, *b = panel, *end = word_at(a, length & -4);
        for (; a != end; a += 4 * WORD, b += 4 * PANEL * WORD, upcoming += pace) {
            __builtin_prefetch(upcoming, 0, 2);
            UNROLLED for (int64_t i = 0; i < 4; i++)
                add_small_term(sums, a + i * WORD, pitch, b + i * PANEL * WORD);
        }
        for (end = word_at(rows, length); a != end; a += WORD, b += PANEL * WORD)
            add_small_term(sums, a, pitch, b);
        EACH_SMALL_ROW(r)
        UNROLLED for (int64_t v = 0; v < 2; v++) store(to + r * sum_pitch + v * VECTOR, sums[r][v]);
    }
}

#endif

#endif
