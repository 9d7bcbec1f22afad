/* A contraction seen as a batch of matrix products, left[rows, terms] by right[terms, columns]. */
#ifndef TW_KERNELS_PRODUCT_H
#define TW_KERNELS_PRODUCT_H

#include "kernels/axis_set.h"
#include "kernels/contract.h"
#include "kernels/cpu.h"

/* The largest block of each group that is worked on at once. Terms count as f32. */
enum { TW_BLOCK_ROWS = 72, TW_BLOCK_COLUMNS = 256, TW_BLOCK_TERMS = 1024 };

/* Factors are cast to `rounded`, then held as `factor`, `per_unit` of them to a sum's width. */
typedef struct {
    tw_dtype rounded, factor, sum;
    int per_unit, unit_bytes;
    tw_panel_kernel *multiply;
    int64_t lanes, panel;   /* in columns */
    bool takes_large_words; /* as tw_small_byte_kernels must */
} tw_arithmetic;

/* The output, and what the panel kernel applies on the way there. */
typedef struct {
    const tw_operand *to, *from; /* all are optional; without `to`, nothing is direct */
    const tw_operand *offset, *scale, *bias, *addend;
    bool bounded;
    float bounds[2];
} tw_direct_output;

/* An epilogue from integer sums to bytes. */
typedef struct {
    bool exists;
    const tw_step *offset, *whole_bias, *scale, *bias; /* loads by column, numbers, or NULL */
    const tw_operand *addend;                          /* or NULL */
    tw_output_numbers numbers;
} tw_output_stage;

typedef struct {
    const tw_contraction *job;
    const tw_simd *simd;
    tw_arithmetic arithmetic;
    const tw_operand *left, *right;
    tw_axis_set batch, rows, columns, terms;
    tw_direct_output direct;
    tw_output_stage stage;
} tw_product;

/* Fills in all but `direct`. The left is a, unless the sides `may_swap` and that is faster. */
void tw_product_of(const tw_simd *simd, const tw_contraction *job, bool may_swap,
                   tw_product *product);

/* Whether each panel's columns are contiguous in the operand, and whole vectors of `dtype`. */
bool tw_holds_vectors(const tw_product *product, const tw_operand *operand, tw_dtype dtype);

bool tw_same_for_all_rows(const tw_product *product, const tw_operand *operand);

/* A part of one product of the batch. */
typedef struct {
    int64_t batch;
    tw_subrange rows, columns;
} tw_product_block;

/* Row r goes to `to` + r * `pitch` units, and is padded with zeros to a whole unit. */
void tw_pack_rows(const tw_product *product, const tw_product_block *block, tw_subrange terms,
                  void *to, int64_t pitch);

/* Each panel is [unit of terms][column], and starts `panel_bytes` after the one before. */
void tw_pack_panels(const tw_product *product, const tw_product_block *block, tw_subrange terms,
                    char *to, int64_t panel_bytes);

static inline int64_t tw_panel_bytes(const tw_arithmetic *arithmetic, int64_t terms) {
    int64_t units = (terms + arithmetic->per_unit - 1) >> arithmetic->per_unit / 2;
    return units * arithmetic->panel * arithmetic->unit_bytes;
}

tw_direct_output tw_direct_output_of(const tw_product *product);

void tw_find_output_stage(tw_product *product);
void tw_run_output_stage(const tw_product *product, const tw_product_block *block,
                         const tw_plane *sums);

/* Takes a block's sums, whose step is 1, through the epilogue or into c. */
void tw_finish_block(tw_cpu *thread, const tw_product *product, const tw_product_block *block,
                     const tw_plane *sums);

#endif
