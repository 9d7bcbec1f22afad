/* The product of rows and a panel, a tile of sums in registers at a time. */
#ifndef TW_KERNELS_SIMD_PANELS_H
#define TW_KERNELS_SIMD_PANELS_H

#include "kernels/simd/vector.h"

enum { TERMS_AT_ONCE = 4 };

typedef floats tile[TW_TILE_ROWS][2];

typedef enum { FLOATS, PAIRS, DOT_PAIRS, QUADS } word_kind;

/* These are constants once inlined. */
typedef struct {
    int rows, vectors;
    word_kind words;
} tile_shape;

#define EACH_ROW(r) UNROLLED for (int r = 0; (r) < shape.rows; (r)++)       /* NOLINT */
#define EACH_VECTOR(v) UNROLLED for (int v = 0; (v) < shape.vectors; (v)++) /* NOLINT */

INLINE char *vector_at(tw_rows rows, int64_t row, int vector) {
    return word_at(rows.data, rows.rows[row] + vector * LANES);
}

INLINE void add_term(tile sums, tile_shape shape, const char *const *a, int64_t at, const char *b) {
    floats across[2] = {{0}};
    EACH_VECTOR(v) across[v] = load(b + v * VECTOR);
    EACH_ROW(r) {
        floats x = load_splat(a[r] + at);
        EACH_VECTOR(v) {
            sums[r][v] = shape.words == FLOATS  ? accumulate(x, across[v], sums[r][v])
                         : shape.words == PAIRS ? accumulate_pairs(x, across[v], sums[r][v])
                         : shape.words == QUADS ? dot_quads(x, across[v], sums[r][v])
                                                : dot_pairs(x, across[v], sums[r][v]);
        }
    }
}

/* Hides a variable's value, so that the compiler does not spend registers on what follows from it.
 */
#define FORGET(variable) __asm__ volatile("" : "+r"(variable))

/* Fetches what lies at `upcoming`, moving on by `pace` bytes for every TERMS_AT_ONCE terms. */
INLINE void add_dense_terms(tile sums, tile_shape shape, const tw_panel_product *p,
                            const char *const *a, const char *upcoming, int64_t pace) {
    const char *b = p->b;
    for (int64_t run = 0; run < p->run_count; run++) {
        int64_t at = p->runs[run] * WORD, end = at + (p->run_length & -TERMS_AT_ONCE) * WORD;
        while (at != end) {
            __builtin_prefetch(upcoming, 0, 2);
            UNROLLED for (int i = 0; i < TERMS_AT_ONCE; i++) {
                add_term(sums, shape, a, at + i * WORD, b + i * PANEL * WORD);
            }
            upcoming += pace;
            at += TERMS_AT_ONCE * WORD;
            b += TERMS_AT_ONCE * PANEL * WORD;
            FORGET(at);
        }
        for (end += (p->run_length & (TERMS_AT_ONCE - 1)) * WORD; at != end;
             at += WORD, b += PANEL * WORD) {
            add_term(sums, shape, a, at, b);
            FORGET(at);
        }
    }
}

INLINE void add_strided_terms(tile sums, tile_shape shape, const tw_panel_product *p,
                              const char *const *a) {
    const char *b = p->b;
    int64_t a_step = p->a_step * WORD, b_step = p->b_step * WORD;
    for (int64_t run = 0; run < p->run_count; run++) {
        for (int64_t at = p->runs[run] * WORD, left = p->run_length; left; left--) {
            add_term(sums, shape, a, at, b);
            at += a_step;
            b += b_step;
            FORGET(left);
        }
    }
}

INLINE void finish_tile(tile sums, tile_shape shape, const tw_panel_product *p, int64_t first) {
    if (shape.words != FLOATS && p->offset)
        EACH_ROW(r) EACH_VECTOR(v) {
            sums[r][v] = (floats)((bits)sums[r][v] - (bits)load(word_at(p->offset, v * LANES)));
        }
    if (shape.words != FLOATS && p->scale)
        EACH_ROW(r) EACH_VECTOR(v) {
            sums[r][v] = to_floats((ints)sums[r][v]) * load(word_at(p->scale, v * LANES));
        }
    if (p->bias)
        EACH_ROW(r) EACH_VECTOR(v) sums[r][v] += load(word_at(p->bias, v * LANES));
    if (p->addend.data)
        EACH_ROW(r) EACH_VECTOR(v) sums[r][v] += load(vector_at(p->addend, first + r, v));
    if (p->bounds)
        EACH_ROW(r) EACH_VECTOR(v) sums[r][v] = clamp(sums[r][v], p->bounds[0], p->bounds[1]);
}

INLINE void multiply_tile(tile_shape shape, const tw_panel_product *p, int64_t first,
                          const char *upcoming, int64_t pace) {
    tile sums;
    const char *a[TW_TILE_ROWS];

    EACH_ROW(r) {
        a[r] = vector_at(p->a, first + r, 0);
        __builtin_prefetch(vector_at(p->to, first + r, 0), 1);
    }
    if (p->addend.data)
        EACH_ROW(r) __builtin_prefetch(vector_at(p->addend, first + r, 0));
    if (p->from.data)
        EACH_ROW(r) EACH_VECTOR(v) sums[r][v] = load(vector_at(p->from, first + r, v));
    else
        EACH_ROW(r) EACH_VECTOR(v) sums[r][v] = (floats){0};
    if (shape.words != FLOATS || (p->a_step == 1 && p->b_step == PANEL))
        add_dense_terms(sums, shape, p, a, upcoming, pace);
    else
        add_strided_terms(sums, shape, p, a);
    FORGET(first);
    FORGET(p);
    finish_tile(sums, shape, p, first);
    const tw_rows to = p->to;
    EACH_ROW(r) {
        char *row = vector_at(to, first + r, 0);
        EACH_VECTOR(v) store(row + v * VECTOR, sums[r][v]);
    }
}

/* The last tiles share the remainder, since a tile of few rows waits on its own sums. */
INLINE int rows_of_next_tile(int64_t left) {
    static const int rows[] = {0, 1, 2, 3, 4, 5, 6, 4, 4, 5, 5, 6, 6, 5};
    return left < (int64_t)(sizeof rows / sizeof *rows) ? rows[left] : TW_TILE_ROWS;
}

typedef void tile_kernel(const tw_panel_product *p, int64_t first, const char *upcoming,
                         int64_t pace);

/* A function for each shape, so that each has all the registers to itself. */
#define TILE_KERNEL(kind, rows, vectors, words)                                      \
    static void kind##_##rows##x##vectors(const tw_panel_product *p, int64_t first,  \
                                          const char *upcoming, int64_t pace) {      \
        multiply_tile((tile_shape){rows, vectors, words}, p, first, upcoming, pace); \
    }
#define TILE_NAME(kind, rows, vectors, words) kind##_##rows##x##vectors,
#define EACH_HEIGHT(X, kind, vectors, words) \
    X(kind, 1, vectors, words)               \
    X(kind, 2, vectors, words)               \
    X(kind, 3, vectors, words)               \
    X(kind, 4, vectors, words) X(kind, 5, vectors, words) X(kind, 6, vectors, words)
#define EACH_SHAPE(X, kind, words) EACH_HEIGHT(X, kind, 1, words) EACH_HEIGHT(X, kind, 2, words)

INLINE void multiply_panel(const tw_panel_product *p, tile_kernel *const *kernels) {
    /* The upcoming panel is fetched evenly over all the tiles, so that memory never falls behind.
     */
    int64_t tiles = (p->rows + TW_TILE_ROWS - 1) / TW_TILE_ROWS;
    int64_t pace = p->upcoming ? (TERMS_AT_ONCE * PANEL * WORD + tiles - 1) / tiles : 0;
    const char *upcoming = p->upcoming ? p->upcoming : p->b;
    kernels += p->columns > LANES ? TW_TILE_ROWS : 0;
    for (int64_t first = 0; first < p->rows;) {
        int rows = rows_of_next_tile(p->rows - first);
        kernels[rows - 1](p, first, upcoming, pace);
        upcoming += p->run_count * (p->run_length / TERMS_AT_ONCE) * pace;
        first += rows;
    }
}

#define PANEL_KERNEL(name, kind, words)                                             \
    EACH_SHAPE(TILE_KERNEL, kind, words)                                            \
    static void name(const tw_panel_product *product) {                             \
        static tile_kernel *const kernels[] = {EACH_SHAPE(TILE_NAME, kind, words)}; \
        multiply_panel(product, kernels);                                           \
    }

/* Both operands of the integer ones are packed. */
PANEL_KERNEL(multiply_floats, float_tile, FLOATS)
PANEL_KERNEL(multiply_pairs, pair_tile, PAIRS)
PANEL_KERNEL(multiply_quads, quad_tile, QUADS)
#ifdef X86
PANEL_KERNEL(multiply_dot_pairs, dot_pair_tile, DOT_PAIRS)
#endif

#endif
