/* The innermost loops. simd/ holds their one source, which is compiled for each instruction set. */
#ifndef TW_KERNELS_SIMD_H
#define TW_KERNELS_SIMD_H

#include "kernels/functions.h"

#define TW_TILE_ROWS 6
#define TW_MOST_PANEL_COLUMNS 32

/* Element (r, c) is data[r * pitch + c * step]. `data` may be unaligned. */
typedef struct {
    void *data;
    tw_dtype dtype;
    int64_t pitch, step;
} tw_plane;

typedef struct {
    int64_t rows, columns;
} tw_plane_size;

/* Words are the elements that vector registers hold: f32 for the floats up to that width, and int32
 * for bool and the integers that fit it. */
static inline bool tw_fits_word(tw_dtype dtype) {
    return tw_dtypes[dtype].size <= 4 && dtype != TW_U32;
}

/* Row r is at data[rows[r]], and contiguous. */
typedef struct {
    void *data;
    const int64_t *rows;
} tw_rows;

/* Rows of a by one panel of b. Offsets and steps count a's and b's units: a float, a pair of int16,
 * a double or an int64. A sum always runs through its terms in order. */
typedef struct {
    int64_t rows, columns; /* columns are computed, read and written in whole vectors */
    tw_rows a;
    const int64_t *runs; /* where each run of terms starts in a row of a */
    int64_t run_count, run_length, a_step;
    const void *b;
    int64_t b_step;
    const char *upcoming; /* as many bytes as this panel has, to fetch meanwhile; or NULL */
    tw_rows from, to;     /* the sums start at zero if `from` has no data */
    /* Applied in this order on the way out. Each is optional. The first two are for int32 sums,
     * which lose the offset and become f32 by the scale; the others are for f32. */
    const void *offset, *scale;
    const void *bias;
    tw_rows addend;
    const float *bounds; /* lowest and highest */
} tw_panel_product;

typedef void tw_panel_kernel(const tw_panel_product *product);

/* The planes hold words. Steps are 1, or 0 in an argument. Rows are done in order. */
typedef void tw_map_kernel(tw_plane_size area, const tw_plane *to, const tw_plane *args);

/* Combines each row of f32, whose step is 1, into to[r * pitch]. */
typedef void tw_fold_kernel(tw_plane_size area, const tw_plane *to, const tw_plane *from);

#define TW_MOST_TAPS 64

/* Where each tap of a window lies in the values, and in the weights if there are any. */
typedef struct {
    int count;
    int64_t values[TW_MOST_TAPS], weights[TW_MOST_TAPS];
} tw_taps;

/* Reduces a window of f32 at each place. `args` are the values and the weights; steps are 1. */
typedef void tw_taps_kernel(tw_plane_size area, const tw_plane *to, const tw_plane *args,
                            const tw_taps *taps);

/* Between square patches of f32 vectors, each `length` long, given row-major. */
typedef void tw_patch_kernel(int64_t length, void *const *to, void *const *from);

typedef struct {
    const char *name;
    int lanes; /* words in a vector; a panel is two vectors wide */
    tw_panel_kernel *multiply_floats, *multiply_pairs;
    tw_map_kernel *float_maps[TW_FN_COUNT],
        *integer_maps[TW_FN_COUNT]; /* NULL where there is none */
    tw_map_kernel *copy, *multiply_add;
    tw_fold_kernel *folds[TW_FN_COUNT];
    tw_taps_kernel *taps[TW_FN_COUNT], *weighted_taps;
    /* Casts to `via` and then to the type of `to`. All three fit words; both steps are 1. */
    void (*convert)(tw_plane_size area, const tw_plane *to, tw_dtype via, const tw_plane *from);
    /* Copies words from a plane whose pitch is 1 to one whose step is 1. */
    void (*transpose)(tw_plane_size area, const tw_plane *to, const tw_plane *from);
    /* Joins the low halves of the words in rows 2r and 2r + 1 of a panel into row r. */
    void (*pair_rows)(int64_t pairs, void *to, const void *from);
    tw_patch_kernel *transform_input, *transform_weights, *transform_output; /* Winograd's */
} tw_simd;

extern const tw_simd tw_simd_portable, tw_simd_avx2, tw_simd_avx512;

#endif
