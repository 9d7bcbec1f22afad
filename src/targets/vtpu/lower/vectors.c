#include "targets/vtpu/lower/vectors.h"

#include "base/integer.h"
#include "tensor/narrow.h"

/* From this length a row is worth an instruction of its own, which is three times as fast. */
enum { LONG_ROW = 8 };

static tw_vtpu_block block_of(tw_vtpu_vector x) {
    return (tw_vtpu_block){x.address, 4 * x.count};
}

static tw_vtpu_vector allot(const tw_vtpu_chunk *c, int64_t count) {
    return (tw_vtpu_vector){.count = count, .address = tw_vtpu_allot(c->l, 4 * count).address};
}

bool tw_vtpu_may_be_negative_nan(tw_vtpu_vector x) {
    return x.count ? !x.is_nan_positive : x.bits > tw_float_bits(-INFINITY);
}

tw_vtpu_vector tw_vtpu_load(const tw_vtpu_chunk *c, const tw_vtpu_spot *spots, int64_t count,
                            tw_dtype word) {
    return (tw_vtpu_vector){.count = count,
                            .address = tw_vtpu_gather(c->l, spots, count, word).address};
}

tw_vtpu_vector tw_vtpu_again(const tw_vtpu_chunk *c, tw_vtpu_vector x) {
    tw_vtpu_hold(c->l, block_of(x), 1);
    return x;
}

void tw_vtpu_drop(const tw_vtpu_chunk *c, tw_vtpu_vector x) {
    tw_vtpu_hold(c->l, block_of(x), -1);
}

static tw_vtpu_vector part(tw_vtpu_vector x, int64_t first, int64_t count) {
    return (tw_vtpu_vector){count, x.address + 4 * first, 0, x.is_nan_positive};
}

static void add_vector_op(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector result,
                          tw_vtpu_vector x, tw_vtpu_vector y, int immediate) {
    tw_vtpu_add(c->l, (tw_vtpu_instruction){.opcode = TW_VTPU_VECTOR_OP,
                                            .op = op,
                                            .dst = (uint32_t)result.address,
                                            .src0 = (uint32_t)x.address,
                                            .src1 = (uint32_t)y.address,
                                            .imm = (uint16_t)immediate,
                                            .length = (uint32_t)result.count});
}

static tw_vtpu_vector compute(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x,
                              tw_vtpu_vector y, int immediate) {
    tw_vtpu_vector result = allot(c, x.count);
    add_vector_op(c, op, result, x, y, immediate);
    result.is_nan_positive =
        op == TW_VTPU_FADD || (op == TW_VTPU_FMAX && x.is_nan_positive && y.is_nan_positive);
    tw_vtpu_drop(c, x);
    tw_vtpu_drop(c, y);
    return result;
}

tw_vtpu_vector tw_vtpu_spread(const tw_vtpu_chunk *c, tw_vtpu_vector x, int64_t count) {
    if (x.count == count)
        return x;
    tw_vtpu_spot *spots = TW_NEW(c->l->scratch, tw_vtpu_spot, count);
    for (int64_t i = 0; i < count; i++)
        spots[i] = !x.count ? tw_vtpu_spot_at(TW_VTPU_LITERAL, x.bits)
                            : tw_vtpu_word_of(c->l, block_of(x),
                                              c->is_in_planes ? i % c->rows : i / c->length);
    tw_vtpu_vector result = tw_vtpu_load(c, spots, count, TW_I32);
    result.is_nan_positive = !tw_vtpu_may_be_negative_nan(x);
    tw_vtpu_drop(c, x);
    return result;
}

/* Each row of x, or with a `stride` of 0 its only row, times that row's factor. */
static tw_vtpu_vector scale_rows(const tw_vtpu_chunk *c, tw_vtpu_vector x, int64_t stride,
                                 tw_vtpu_vector factors) {
    tw_vtpu_vector result = allot(c, c->rows * c->length);
    for (int64_t row = 0; row < c->rows; row++)
        add_vector_op(c, TW_VTPU_FSCALE_BCAST, part(result, row * c->length, c->length),
                      part(x, row * stride, c->length), part(factors, row, 1), 0);
    tw_vtpu_drop(c, x);
    tw_vtpu_drop(c, factors);
    return result;
}

tw_vtpu_vector tw_vtpu_unary(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x,
                             int immediate) {
    x = tw_vtpu_spread(c, x, tw_max(x.count, c->rows));
    return compute(c, op, x, (tw_vtpu_vector){0}, immediate);
}

tw_vtpu_vector tw_vtpu_binary(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x,
                              tw_vtpu_vector y) {
    if (x.count < y.count)
        return tw_vtpu_binary(c, op, y, x);
    x = tw_vtpu_spread(c, x, tw_max(x.count, c->rows));
    if (op == TW_VTPU_FMUL && !y.count)
        return compute(c, TW_VTPU_FSCALE_BCAST, x, tw_vtpu_spread(c, y, 1), 0);
    if (op >= TW_VTPU_FADD && y.count && y.count < x.count && !c->is_in_planes) {
        if (op == TW_VTPU_FMUL)
            return scale_rows(c, x, c->length, y);
        tw_vtpu_vector one = {.bits = tw_float_bits(1)};
        y = scale_rows(c, tw_vtpu_spread(c, one, c->length), 0, y);
    }
    return compute(c, op, x, tw_vtpu_spread(c, y, x.count), 0);
}

static tw_vtpu_vector fold_planes(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x) {
    int64_t half = x.count / c->rows / 2 * c->rows;
    if (half == 0)
        return x;
    tw_vtpu_vector folded = compute(c, op, tw_vtpu_again(c, part(x, 0, half)),
                                    tw_vtpu_again(c, part(x, half, half)), 0);
    folded = fold_planes(c, op, folded);
    if (2 * half < x.count)
        folded = compute(c, op, folded, tw_vtpu_again(c, part(x, 2 * half, c->rows)), 0);
    tw_vtpu_drop(c, x);
    return folded;
}

tw_vtpu_vector tw_vtpu_fold(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x) {
    static const tw_vtpu_reduce_op codes[TW_VTPU_VECTOR_OPS][2] = {
        [TW_VTPU_VADD] = {TW_VTPU_SUM_ROWS, TW_VTPU_SUM_ALL},
        [TW_VTPU_VMAX] = {TW_VTPU_MAX_ROWS, TW_VTPU_MAX_ALL},
        [TW_VTPU_FADD] = {TW_VTPU_FSUM_ROWS, TW_VTPU_FSUM_ALL},
        [TW_VTPU_FMAX] = {TW_VTPU_FMAX_ROWS, TW_VTPU_FMAX_ALL}};
    x = tw_vtpu_spread(c, x, c->rows * c->length);
    if (c->is_in_planes || c->length == 1)
        return fold_planes(c, op, x);
    tw_vtpu_vector result = allot(c, c->rows);
    result.is_nan_positive = op == TW_VTPU_FADD || x.is_nan_positive;
    bool is_long = c->length >= LONG_ROW;
    for (int64_t row = 0; row < (is_long ? c->rows : 1); row++)
        tw_vtpu_add(c->l, (tw_vtpu_instruction){.opcode = TW_VTPU_REDUCE,
                                                .op = codes[op][is_long],
                                                .dst = (uint32_t)(result.address + 4 * row),
                                                .src0 = (uint32_t)(x.address + 4 * row * c->length),
                                                .length = (uint32_t)(is_long ? c->length : x.count),
                                                .cols = (uint32_t)(is_long ? 1 : c->length)});
    tw_vtpu_drop(c, x);
    return result;
}
