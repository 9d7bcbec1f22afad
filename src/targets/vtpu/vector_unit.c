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

static float float_step(uint32_t op, float a, float b) {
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

/* The design's formula, which can turn a NaN into infinity or zero. */
static void narrow(const tw_vtpu_instruction *in, uint8_t *vmem, uint16_t *results) {
    for (size_t i = 0; i < in->length; i++) {
        uint32_t bits = tw_vtpu_word_at(vmem + in->src0, i);
        results[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
    memcpy(vmem + in->dst, results, in->length * sizeof *results);
}

void tw_vtpu_map(const tw_vtpu_instruction *in, uint8_t *vmem, void *scratch) {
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
        results[i] =
            operation->is_float
                ? tw_vtpu_result_bits(float_step(in->op, tw_bits_float(a), tw_bits_float(b)))
                : integer_step(in->op, a, b, (int16_t)in->imm);
    }
    memcpy(vmem + in->dst, results, in->length * sizeof *results);
}

static float term_at(const uint8_t *values, size_t index, bool squares) {
    float x = float_at(values, index);
    return squares ? x * x : x;
}

/* In the design's order: halves, down to blocks that are summed in eight lanes. */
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

static uint32_t reduce_floats(const tw_vtpu_instruction *in, const uint8_t *values, size_t count) {
    if (!tw_vtpu_operation_of(in)->is_maximum)
        return tw_vtpu_result_bits(pairwise_sum(values, count, in->op == TW_VTPU_FSUMSQ_ALL));
    float largest = float_at(values, 0);
    for (size_t i = 1; i < count; i++)
        largest = float_maximum(largest, float_at(values, i));
    return tw_vtpu_result_bits(largest);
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

void tw_vtpu_reduce(const tw_vtpu_instruction *in, uint8_t *vmem, void *scratch) {
    const tw_vtpu_operation *operation = tw_vtpu_operation_of(in);
    size_t columns = operation->results == TW_VTPU_OF_ALL ? in->length : in->cols;
    size_t rows = in->length / columns;
    bool by_column = operation->results == TW_VTPU_OF_COLUMNS;
    size_t count = by_column ? columns : rows;
    uint32_t *results = scratch;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *values = vmem + in->src0 + 4 * i * (by_column ? 1 : columns);
        results[i] = operation->is_float
                         ? reduce_floats(in, values, columns)
                         : reduce_integers(operation->is_maximum, values,
                                           by_column ? rows : columns, by_column ? columns : 1);
    }
    memcpy(vmem + in->dst, results, count * sizeof *results);
}
