/* VECTOR_OP and REDUCE. */
#include "targets/vtpu/units.h"

#include "base/integer.h"

#include <stdlib.h>

static float float_at(const uint8_t *bytes, size_t index) {
    return tw_bits_float(tw_vtpu_word_at(bytes, index));
}

static uint32_t integer_maximum(uint32_t a, uint32_t b) {
    return (int32_t)a > (int32_t)b ? a : b;
}

static float float_maximum(float a, float b) {
    return a > b || isnan(a) ? a : b;
}

static float sigmoid(float x) {
    return 1 / (1 + (float)exp(-(double)x));
}

static uint32_t integer_step(uint32_t op, uint32_t a, uint32_t b, int32_t immediate) {
    switch (op) {
    case TW_VTPU_VADD:
        return a + b;
    case TW_VTPU_VMUL:
        return a * b;
    case TW_VTPU_VSCALE:
        return a * (uint32_t)immediate;
    case TW_VTPU_VRELU:
        return integer_maximum(a, 0);
    case TW_VTPU_VMAX:
        return integer_maximum(a, b);
    default:
        return (uint32_t)tw_max(-abs(immediate), tw_min((int32_t)a, abs(immediate)));
    }
}

static float executor_step(uint32_t op, float a, float b) {
    switch (op) {
    case TW_VTPU_FADD:
        return a + b;
    case TW_VTPU_FMAX:
        return float_maximum(a, b);
    case TW_VTPU_FEXP:
        return (float)exp((double)a);
    case TW_VTPU_FRECIP:
        return 1 / a;
    case TW_VTPU_FRSQRT:
        return 1 / sqrtf(a);
    case TW_VTPU_FSIGMOID:
        return sigmoid(a);
    case TW_VTPU_FSILU:
        return a * sigmoid(a);
    default:
        return a * b;
    }
}

static float rtl_sigmoid(float x) {
    return tw_vtpu_rtl_reciprocal(tw_vtpu_rtl_add(1, tw_vtpu_rtl_exp(-x)));
}

static float rtl_step(uint32_t op, float a, float b) {
    switch (op) {
    case TW_VTPU_FADD:
        return tw_vtpu_rtl_add(a, b);
    case TW_VTPU_FMAX:
        return tw_vtpu_rtl_maximum(a, b);
    case TW_VTPU_FEXP:
        return tw_vtpu_rtl_exp(a);
    case TW_VTPU_FRECIP:
        return tw_vtpu_rtl_reciprocal(a);
    case TW_VTPU_FRSQRT:
        return tw_vtpu_rtl_reciprocal_root(a);
    case TW_VTPU_FSIGMOID:
        return rtl_sigmoid(a);
    case TW_VTPU_FSILU:
        return tw_vtpu_rtl_multiply(a, rtl_sigmoid(a));
    default:
        return tw_vtpu_rtl_multiply(a, b);
    }
}

static uint32_t float_step(uint32_t op, bool is_rtl, float a, float b) {
    return is_rtl ? tw_float_bits(rtl_step(op, a, b))
                  : tw_vtpu_result_bits(executor_step(op, a, b));
}

/* The design's formula, which can turn a NaN into infinity or zero. */
static void narrow(const tw_vtpu_instruction *in, uint8_t *vmem, uint16_t *results) {
    for (size_t i = 0; i < in->length; i++) {
        uint32_t bits = tw_vtpu_word_at(vmem + in->src0, i);
        results[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
    memcpy(vmem + in->dst, results, in->length * sizeof *results);
}

void tw_vtpu_map(const tw_vtpu_instruction *in, bool is_rtl, uint8_t *vmem, void *scratch) {
    if (in->op == TW_VTPU_FQUANT_BF16) {
        narrow(in, vmem, scratch);
        return;
    }
    const tw_vtpu_operation *operation = tw_vtpu_operation_of(in);
    const uint8_t *first = vmem + in->src0;
    const uint8_t *second = operation->second == TW_VTPU_NO_B ? first : vmem + in->src1;
    size_t second_stride = operation->second == TW_VTPU_WHOLE_B;
    uint32_t *results = scratch;
    for (size_t i = 0; i < in->length; i++) {
        uint32_t a = tw_vtpu_word_at(first, i), b = tw_vtpu_word_at(second, i * second_stride);
        results[i] = operation->is_float
                         ? float_step(in->op, is_rtl, tw_bits_float(a), tw_bits_float(b))
                         : integer_step(in->op, a, b, (int16_t)in->imm);
    }
    memcpy(vmem + in->dst, results, in->length * sizeof *results);
}

static float term_at(const uint8_t *values, size_t index, bool squares) {
    float x = float_at(values, index);
    return squares ? x * x : x;
}

/* In the executor's order: halves, down to blocks that are summed in eight lanes. */
static float pairwise_sum(const uint8_t *values, size_t count, bool squares) {
    enum { LANES = 8, BLOCK = 128 };
    if (count > BLOCK) {
        size_t half = count / 2 / LANES * LANES;
        return pairwise_sum(values, half, squares) +
               pairwise_sum(values + 4 * half, count - half, squares);
    }
    float lane[LANES] = {0};
    size_t in_lanes = count / LANES * LANES;
    for (size_t i = 0; i < in_lanes; i++)
        lane[i % LANES] += term_at(values, i, squares);
    float sum =
        ((lane[0] + lane[1]) + (lane[2] + lane[3])) + ((lane[4] + lane[5]) + (lane[6] + lane[7]));
    for (size_t i = in_lanes; i < count; i++)
        sum += term_at(values, i, squares);
    return sum;
}

static uint32_t executor_reduction(const tw_vtpu_instruction *in, const uint8_t *values,
                                   size_t count) {
    if (!tw_vtpu_operation_of(in)->is_maximum)
        return tw_vtpu_result_bits(pairwise_sum(values, count, in->op == TW_VTPU_FSUMSQ_ALL));
    float largest = float_at(values, 0);
    for (size_t i = 1; i < count; i++)
        largest = float_maximum(largest, float_at(values, i));
    return tw_vtpu_result_bits(largest);
}

/* From left to right. */
static uint32_t rtl_reduction(const tw_vtpu_instruction *in, const uint8_t *values, size_t count) {
    uint32_t op = tw_vtpu_operation_of(in)->is_maximum ? TW_VTPU_FMAX : TW_VTPU_FADD;
    float result = 0;
    for (size_t i = 0; i < count; i++) {
        float x = float_at(values, i);
        x = in->op == TW_VTPU_FSUMSQ_ALL ? tw_vtpu_rtl_multiply(x, x) : x;
        result = i == 0 ? x : rtl_step(op, result, x);
    }
    return tw_float_bits(result);
}

static uint32_t reduce_integers(bool is_maximum, const uint8_t *values, size_t count,
                                size_t stride) {
    uint32_t result = tw_vtpu_word_at(values, 0);
    for (size_t i = 1; i < count; i++) {
        uint32_t value = tw_vtpu_word_at(values, i * stride);
        result = is_maximum ? integer_maximum(result, value) : result + value;
    }
    return result;
}

void tw_vtpu_reduce(const tw_vtpu_instruction *in, bool is_rtl, uint8_t *vmem, void *scratch) {
    const tw_vtpu_operation *operation = tw_vtpu_operation_of(in);
    size_t columns = operation->results == TW_VTPU_OF_ALL ? in->length : in->cols;
    size_t rows = in->length / columns;
    bool by_column = operation->results == TW_VTPU_OF_COLUMNS;
    size_t count = by_column ? columns : rows;
    uint32_t *results = scratch;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *values = vmem + in->src0 + 4 * i * (by_column ? 1 : columns);
        results[i] = operation->is_float
                         ? (is_rtl ? rtl_reduction : executor_reduction)(in, values, columns)
                         : reduce_integers(operation->is_maximum, values,
                                           by_column ? rows : columns, by_column ? columns : 1);
    }
    memcpy(vmem + in->dst, results, count * sizeof *results);
}
