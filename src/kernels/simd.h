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
 * four bytes, a double or an int64. A sum always runs through its terms in order. */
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

#define TW_SMALL_TILE_ROWS 4

/* Four uint8 that were taken out of a row. */
typedef struct {
    uint16_t row, term;
    uint32_t bytes;
} tw_large_word;

/* For rows of uint8 that are mostly small, by a panel of int8. `multiply` is exact once `take` has
 * cleared the large words in the rows, and `add` then gives the sums their products. */
typedef struct {
    int64_t (*take)(const tw_panel_product *product, tw_large_word *taken);
    tw_panel_kernel *multiply;
    void (*add)(const tw_panel_product *product, const tw_large_word *words, int64_t count);
} tw_small_byte_kernels;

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

/* A value becomes zero + round(value / step), the second term kept within the bounds. */
typedef struct {
    float step, lowest, highest;
    int32_t zero;
} tw_requantiser;

/* `second` takes (the first byte - its zero) * scale + (addend - addend_zero) * addend_scale. */
typedef struct {
    tw_requantiser first, second;
    float scale, addend_scale;
    int32_t addend_zero;
    bool addend_is_signed;
} tw_output_numbers;

/* The first requantiser takes (sum - offset) * scale + bias. The columns are whole vectors. */
typedef struct {
    tw_plane_size area;
    const void *sums;
    int64_t pitch;
    const uint32_t *offsets;
    const float *scales, *biases;
    tw_rows addend, to; /* of bytes; the addend is optional */
} tw_output_block;

/* Between square patches of vectors, each `length` words long, given row-major. */
typedef void tw_patch_kernel(int64_t length, void *const *to, void *const *from);

typedef struct {
    tw_patch_kernel *input, *weights, *output;
} tw_winograd_kernels;

typedef struct {
    const char *name;
    int lanes; /* words in a vector; a panel is two vectors wide */
    tw_panel_kernel *multiply_floats, *multiply_pairs;
    tw_panel_kernel *multiply_quads;   /* uint8 by int8; NULL on x86 without VNNI */
    tw_small_byte_kernels small_bytes; /* only there */
    void (*output_stage)(const tw_output_block *block, const tw_output_numbers *numbers);
    tw_map_kernel *float_maps[TW_FN_COUNT],
        *integer_maps[TW_FN_COUNT]; /* NULL where there is none */
    tw_map_kernel *copy, *multiply_add;
    tw_fold_kernel *folds[TW_FN_COUNT];
    tw_taps_kernel *taps[TW_FN_COUNT], *weighted_taps;
    /* Casts to `via` and then to the type of `to`. All three fit words; both steps are 1. */
    void (*convert)(tw_plane_size area, const tw_plane *to, tw_dtype via, const tw_plane *from);
    /* Copies words from a plane whose pitch is 1 to one whose step is 1. */
    void (*transpose)(tw_plane_size area, const tw_plane *to, const tw_plane *from);
    /* Joins the low parts of the words in each 2 or 4 rows of a panel into one row. */
    void (*join_rows)(int64_t rows, int per_word, void *to, const void *from);
    tw_winograd_kernels winograd_floats, winograd_int8, winograd_uint8; /* by the input's type */
} tw_simd;

#define TW_SIMD_LEVELS 5

extern const tw_simd tw_simd_portable, tw_simd_avx2, tw_simd_avx2_vnni, tw_simd_avx512,
    tw_simd_avx512_vnni;

#endif
