#include "kernels/product.h"

#include "kernels/plane.h"

#include <string.h>

enum {
    WIDE_PANEL = 8,
    LONG_SUM = 128 /* terms, beside which it costs little to transpose the result */
};

/* For f64 and for integers too wide to pair. Both operands are packed and the sums are in scratch.
 */
#define WIDE_KERNEL(name, type)                                                         \
    static void name(const tw_panel_product *p) {                                       \
        typedef type number;                                                            \
        for (int64_t r = 0; r < p->rows; r++) {                                         \
            const number *a = (const number *)p->a.data + p->a.rows[r], *b = p->b;      \
            number sums[WIDE_PANEL] = {0};                                              \
            if (p->from.data)                                                           \
                memcpy(sums, (number *)p->from.data + p->from.rows[r], sizeof sums);    \
            for (int64_t k = 0; k < p->run_length; k++, b += WIDE_PANEL)                \
                _Pragma("GCC unroll 8") for (int c = 0; c < WIDE_PANEL; c++) sums[c] += \
                    a[k] * b[c];                                                        \
            memcpy((number *)p->to.data + p->to.rows[r], sums, sizeof sums);            \
        }                                                                               \
    }

WIDE_KERNEL(multiply_doubles, double)
WIDE_KERNEL(multiply_longs, uint64_t)

static bool fits_int16(tw_dtype dtype) {
    return dtype == TW_I16 || tw_dtypes[dtype].size == 1;
}

/* Whether c wraps at 32 bits or fewer, or the sums cannot reach that far. */
static bool sums_fit_int32(const tw_contraction *job, int64_t terms) {
    const tw_dtype_info *c = &tw_dtypes[job->c.dtype];
    bool bytes = tw_dtypes[job->a.dtype].size == 1 && tw_dtypes[job->b.dtype].size == 1;
    return (!c->is_float && c->size <= 4) || (bytes && terms <= INT32_MAX / (255 * 255));
}

static tw_arithmetic arithmetic_of(const tw_simd *simd, const tw_contraction *job, int64_t terms) {
    tw_dtype a = job->a.dtype, b = job->b.dtype, round_to = job->round_to;
    bool rounds = tw_dtypes[round_to].is_float && !tw_is_packed(round_to) && round_to != TW_F32 &&
                  round_to != TW_F64;
    int64_t lanes = simd->lanes;
    if (a == TW_F64 || b == TW_F64)
        return (tw_arithmetic){rounds ? round_to : TW_F64, TW_F64,     TW_F64,     1,    8,
                               multiply_doubles,           WIDE_PANEL, WIDE_PANEL, false};
    if (tw_dtypes[a].is_float || tw_dtypes[b].is_float)
        return (tw_arithmetic){rounds ? round_to : TW_F32, TW_F32, TW_F32,    1,    4,
                               simd->multiply_floats,      lanes,  2 * lanes, false};
    if (fits_int16(a) && fits_int16(b) && sums_fit_int32(job, terms))
        return (tw_arithmetic){TW_I16, TW_I16,    TW_I32, 2, 4, simd->multiply_pairs,
                               lanes,  2 * lanes, false};
    return (tw_arithmetic){TW_I64,         TW_I64,     TW_I64,     1,    8,
                           multiply_longs, WIDE_PANEL, WIDE_PANEL, false};
}

/* Columns should fill vectors, and be contiguous in the output. An operand that only a row or two
 * use goes to the side where it is read as it lies. */
static bool should_swap(const tw_product *product, const tw_operand *output) {
    int64_t rows = product->rows.count, columns = product->columns.count;
    int64_t lanes = product->arithmetic.lanes;
    bool b_across = tw_axis_set_run(&product->columns, product->right).step == 1;
    bool a_across = tw_axis_set_run(&product->rows, product->left).step == 1;

    if (rows <= 2 && columns > rows)
        return !b_across;
    if (columns <= 2 && rows > columns)
        return a_across;
    if (2 * columns <= lanes && rows >= lanes && a_across)
        return true;
    bool short_sums = product->terms.count < LONG_SUM;
    return rows >= lanes && tw_axis_set_run(&product->rows, output).step == 1 &&
           (short_sums || !b_across ||
            (a_across && tw_axis_set_run(&product->rows, product->left).length >= lanes));
}

static void prefer_quads(tw_product *product) {
    const tw_simd *simd = product->simd;
    tw_arithmetic *arithmetic = &product->arithmetic;
    tw_panel_kernel *multiply = simd->multiply_quads;
    if (!multiply && product->job->has_small_a && product->left == &product->job->a)
        multiply = simd->small_bytes.multiply;
    if (!multiply || arithmetic->per_unit != 2 || product->left->dtype != TW_U8 ||
        product->right->dtype != TW_I8)
        return;
    arithmetic->rounded = arithmetic->factor = TW_U8;
    arithmetic->per_unit = 4;
    arithmetic->multiply = multiply;
    arithmetic->takes_large_words = multiply == simd->small_bytes.multiply;
}

void tw_product_of(const tw_simd *simd, const tw_contraction *job, bool may_swap,
                   tw_product *product) {
    const tw_box *box = &job->box;
    product->job = job;
    product->simd = simd;
    product->left = &job->a;
    product->right = &job->b;
    tw_axis_set_clear(&product->batch);
    tw_axis_set_clear(&product->rows);
    tw_axis_set_clear(&product->columns);
    tw_axis_set_clear(&product->terms);
    for (int i = 0; i < box->rank; i++) {
        tw_axis_set *group = i >= box->rank - job->summed ? &product->terms
                             : !job->b.strides[i]         ? &product->rows
                             : !job->a.strides[i]         ? &product->columns
                                                          : &product->batch;
        tw_axis_set_add(group, box, i);
    }
    product->arithmetic = arithmetic_of(simd, job, product->terms.count);
    const tw_operand *output = job->epilogue ? job->epilogue->outputs : &job->c;
    if (may_swap && should_swap(product, output)) {
        tw_axis_set rows = product->rows;
        product->rows = product->columns;
        product->columns = rows;
        product->left = &job->b;
        product->right = &job->a;
    }
    prefer_quads(product);
    tw_axis_set_sort(&product->terms, product->left);
    if (may_swap && product->terms.count >= LONG_SUM &&
        !tw_holds_vectors(product, output, product->arithmetic.sum))
        tw_axis_set_sort(&product->columns, product->right);
    tw_find_output_stage(product);
}

bool tw_holds_vectors(const tw_product *product, const tw_operand *operand, tw_dtype dtype) {
    const tw_arithmetic *arithmetic = &product->arithmetic;
    tw_run run = tw_axis_set_run(&product->columns, operand);
    int64_t unit = run.length == product->columns.count ? arithmetic->lanes : arithmetic->panel;
    return operand->dtype == dtype && arithmetic->unit_bytes == 4 && run.step == 1 &&
           (run.length & (unit - 1)) == 0;
}

bool tw_same_for_all_rows(const tw_product *product, const tw_operand *operand) {
    tw_run run = tw_axis_set_run(&product->rows, operand);
    return run.length == product->rows.count && (run.step == 0 || run.length == 1);
}
