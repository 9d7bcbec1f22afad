/* Products whose weights alone are quantised, in blocks. The weights become a constant of floats,
 * in a spelling from which graph/packed.h finds their format again. */
#include "formats/onnx/compose.h"
#include "tensor/blocks.h"

#include <inttypes.h>

/* Rows of bytes as rows of `count` fields. */
static tw_id fields_of(tw_site *s, tw_id bytes, int64_t rows, int64_t bits, int64_t count,
                       bool is_high_first) {
    bytes = tw_insert_axis(s, tw_split_axis(s, tw_lay_along(s, bytes, 0, 1), 0, rows), 2);
    tw_id shifts = cast(s, times(s, tw_count_along(s, 8 / bits, 2, 3), (double)bits), TW_U8);
    shifts = is_high_first ? tw_flip(s, shifts, 1U << 2) : shifts;
    tw_id fields = with_number(s, TW_FN_AND, combine(s, TW_FN_SHIFT_RIGHT, bytes, shifts),
                               ldexp(1, (int)bits) - 1);
    return cut(s, tw_merge_axes(s, fields, 1), 1, 0, count);
}

typedef struct {
    int64_t inner, columns, block;
} blocking;

static blocking read_blocking(tw_site *s) {
    blocking b = {tw_attr_size(s, "K"), tw_attr_size(s, "N"), tw_attr_size(s, "block_size")};
    tw_require(s, dtype_of(s, s->in[1]) == TW_U8, "its weights must be packed as uint8");
    return b;
}

static void require_count(tw_site *s, const blocking *b, int input, int64_t wanted,
                          const char *what) {
    tw_require(s, count_of(s, s->in[input]) == wanted,
               "K = %" PRId64 " and N = %" PRId64 " in blocks of %" PRId64 "%s need %" PRId64
               " %s, not %" PRId64,
               b->inner, b->columns, b->block,
               b->inner % b->block ? ", which do not divide K," : "", wanted, what,
               count_of(s, s->in[input]));
}

static tw_id matmul_n_bits(tw_site *s) {
    tw_attr_allow_value(s, "weight_prepacked", 0);
    blocking b = read_blocking(s);
    int64_t bits = tw_attr_int(s, "bits", 4), blocks = tw_ceil_div(b.inner, b.block);
    tw_attr_ignore(s, "accuracy_level"); /* It is the least that is asked for. */
    if (has_input(s, 4) || (bits != 2 && bits != 4 && bits != 8))
        tw_refuse(s, "only weights of 2, 4 or 8 bits in their plain order are supported");
    tw_require(s, b.block * bits % 8 == 0, "a block of %" PRId64 " is not whole bytes", b.block);
    require_count(s, &b, 1, b.columns * blocks * b.block * bits / 8, "bytes of weights");
    require_count(s, &b, 2, b.columns * blocks, "scales");
    tw_id zero = tw_number(s->b, TW_F32, ldexp(1, (int)bits - 1));
    if (has_input(s, 3)) {
        bool is_packed = dtype_of(s, s->in[3]) == TW_U8;
        require_count(s, &b, 3, b.columns * (is_packed ? tw_ceil_div(blocks * bits, 8) : blocks),
                      is_packed ? "bytes of zero points" : "zero points");
        zero = is_packed ? fields_of(s, s->in[3], b.columns, bits, blocks, false) : s->in[3];
        zero = RESHAPE(s, cast(s, zero, TW_F32), b.columns, blocks, 1);
    }
    tw_id codes = cast(s, fields_of(s, s->in[1], b.columns, bits, blocks * b.block, false), TW_F32);
    tw_id steps = subtract(s, RESHAPE(s, codes, b.columns, blocks, b.block), zero);
    tw_id weights =
        tw_merge_axes(s, multiply(s, steps, RESHAPE(s, s->in[2], b.columns, blocks, 1)), 1);
    tw_id y = tw_matmul(s->b, s->in[0], PERMUTE(s, cut(s, weights, 1, 0, b.inner), 1, 0));
    return biased(s, y, optional_input(s, 5));
}

/* What each code of bitsandbytes stands for. Its FP4 is a sign and one of eight sizes. */
static tw_id code_table(tw_site *s) {
    static const double sizes[] = {0, 0.0625, 8, 12, 4, 6, 2, 3};
    int64_t kind = tw_attr_required(s, "quant_type", TW_ONNX_INT)->integer;
    tw_require(s, kind == 0 || kind == 1, "quant_type must be 0 (FP4) or 1 (NF4)");
    double values[16];
    for (int code = 0; code < 16; code++)
        values[code] = kind ? tw_nf4_values[code] : sizes[code % 8] / (code < 8 ? 12 : -12);
    return tw_row_of(s, TW_F32, 16, values);
}

/* Its blocks run on from one row of the weights to the next. */
static tw_id matmul_bnb4(tw_site *s) {
    blocking b = read_blocking(s);
    int64_t count = b.inner * b.columns, blocks = tw_ceil_div(count, b.block);
    tw_attr_ignore(s, "training_mode");
    require_count(s, &b, 1, tw_ceil_div(count, 2), "bytes of weights");
    require_count(s, &b, 2, blocks, "scales");
    tw_id codes = RESHAPE(s, fields_of(s, s->in[1], 1, 4, count, true), count);
    tw_id scales = cut(s, tw_repeat(s, RESHAPE(s, s->in[2], blocks), 0, b.block), 0, 0, count);
    tw_id weights = multiply(s, tw_gather(s->b, code_table(s), codes, 0), scales);
    weights = RESHAPE(s, weights, b.columns, b.inner);
    return tw_matmul(s->b, s->in[0],
                     tw_attr_int(s, "transB", 1) ? PERMUTE(s, weights, 1, 0) : weights);
}

static const tw_onnx_operator rows[] = {
    {"com.microsoft.MatMulBnb4", matmul_bnb4, .inputs = {3, 3}, .in_f32 = true},
    {"com.microsoft.MatMulNBits", matmul_n_bits, .inputs = {3, 6}, .in_f32 = true,
     .note = "No `g_idx`."},
};
TW_ONNX_FAMILY(packed_product, "Products of packed weights", rows);
