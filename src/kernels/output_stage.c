/* The epilogue of a quantised layer, from integer sums to bytes, perhaps by way of a residual
 * addition. With finite scales its one kernel gives the very values that its formula would. */
#include "kernels/product.h"

#include "base/integer.h"
#include "tensor/byte.h"

#include <math.h>
#include <string.h>

/* Walks forward from the sums, which are step 0, along the steps that use the value so far. */
typedef struct {
    const tw_product *product;
    const tw_formula *formula;
    int at;
} cursor;

/* Moves on if the next such step is that map. Gives its other operand, if any, or else itself. */
static const tw_step *take(cursor *c, tw_fn fn, tw_dtype dtype) {
    const tw_step *steps = c->formula->steps;
    for (int i = c->at + 1; i < c->formula->count; i++) {
        int arity = tw_step_arity(&steps[i]);
        bool is_second = arity > 1 && steps[i].args[1] == c->at;
        if (!is_second && (arity == 0 || steps[i].args[0] != c->at))
            continue;
        if (steps[i].kind != TW_STEP_MAP || steps[i].fn != fn || steps[i].dtype != dtype ||
            (is_second && fn != TW_FN_ADD))
            return NULL;
        c->at = i;
        return arity == 1 ? &steps[i] : &steps[steps[i].args[!is_second]];
    }
    return NULL;
}

static bool take_number(cursor *c, tw_fn fn, tw_dtype dtype, float *number) {
    cursor next = *c;
    const tw_step *other = take(&next, fn, dtype);
    if (!other || other->kind != TW_STEP_CONSTANT || isnan(tw_scalar_value(dtype, other->value)))
        return false;
    *number = (float)tw_scalar_value(dtype, other->value);
    *c = next;
    return true;
}

static bool holds_rows(const tw_product *product, const tw_operand *operand, tw_dtype dtype) {
    return tw_holds_vectors(product, operand, dtype) &&
           tw_axis_set_run(&product->columns, operand).length == product->columns.count;
}

/* A number, or one for each column. */
static const tw_step *take_by_column(cursor *c, tw_fn fn, tw_dtype dtype) {
    cursor next = *c;
    const tw_step *other = take(&next, fn, dtype);
    if (other && other->kind != TW_STEP_CONSTANT) {
        if (other->kind != TW_STEP_LOAD || other->operand == 0)
            return NULL;
        const tw_operand *operand = &c->product->job->epilogue->inputs[other->operand];
        if (!holds_rows(c->product, operand, dtype) || !tw_same_for_all_rows(c->product, operand))
            return NULL;
    }
    *c = next;
    return other;
}

/* Bounds before the rounding give the same bytes as the rounded bounds after it. */
static bool take_requantiser(cursor *c, tw_requantiser *to) {
    float low = -INFINITY, high = INFINITY, zero = 0;
    take_number(c, TW_FN_MAX, TW_F32, &low);
    take_number(c, TW_FN_MIN, TW_F32, &high);
    to->step = 1;
    take_number(c, TW_FN_DIV, TW_F32, &to->step);
    if (!take(c, TW_FN_ROUND, TW_F32))
        return false;
    take_number(c, TW_FN_ADD, TW_F32, &zero);
    bool is_signed = take(c, TW_FN_CAST, TW_I8);
    if ((!is_signed && !take(c, TW_FN_CAST, TW_U8)) || !(to->step > 0) || isinf(to->step) ||
        zero != rintf(zero) || fabsf(zero) > UINT8_MAX)
        return false;
    float least = (is_signed ? INT8_MIN : 0) - zero, most = least + UINT8_MAX;
    to->zero = (int32_t)zero;
    to->lowest = fmaxf(rintf(low / to->step), least);
    to->highest = fmaxf(fminf(rintf(high / to->step), most), least);
    return true;
}

static bool take_dequantiser(cursor *c, int32_t *zero, float *scale) {
    float offset = 0;
    if (take(c, TW_FN_CAST, TW_I32))
        take_number(c, TW_FN_SUB, TW_I32, &offset);
    bool widens = take(c, TW_FN_CAST, TW_F32) && fabsf(offset) <= UINT8_MAX;
    *zero = widens ? (int32_t)offset : 0;
    *scale = 1;
    take_number(c, TW_FN_MUL, TW_F32, scale);
    return widens;
}

static bool take_residual(cursor *c, tw_output_stage *stage) {
    const tw_step *steps = c->formula->steps, *addend, *load;
    tw_output_numbers *n = &stage->numbers;
    int32_t zero;
    if (!take_dequantiser(c, &zero, &n->scale) || zero != n->first.zero)
        return false;
    load = addend = take(c, TW_FN_ADD, TW_F32);
    while (load && load->kind == TW_STEP_MAP)
        load = &steps[load->args[0]];
    if (!load || load->kind != TW_STEP_LOAD || load->operand == 0)
        return false;
    cursor side = {c->product, c->formula, (int)(load - steps)};
    stage->addend = &c->product->job->epilogue->inputs[load->operand];
    n->addend_is_signed = load->dtype == TW_I8;
    return take_dequantiser(&side, &n->addend_zero, &n->addend_scale) &&
           &steps[side.at] == addend && tw_is_byte(load->dtype) &&
           holds_rows(c->product, stage->addend, load->dtype) && take_requantiser(c, &n->second);
}

void tw_find_output_stage(tw_product *product) {
    const tw_epilogue *epilogue = product->job->epilogue;
    tw_output_stage *stage = &product->stage;
    stage->exists = false;
    if (!epilogue || product->arithmetic.sum != TW_I32 || epilogue->formula->outputs != 1)
        return;
    const tw_step *steps = epilogue->formula->steps, *store = &steps[epilogue->formula->count - 1];
    if (steps->kind != TW_STEP_LOAD || steps->operand != 0 || steps->dtype != TW_I32 ||
        store->kind != TW_STEP_STORE || !tw_is_byte(epilogue->outputs->dtype) ||
        !holds_rows(product, epilogue->outputs, steps[store->args[0]].dtype))
        return;
    cursor c = {product, epilogue->formula, 0};
    *stage = (tw_output_stage){.offset = take_by_column(&c, TW_FN_SUB, TW_I32)};
    stage->whole_bias = take_by_column(&c, TW_FN_ADD, TW_I32);
    if (!take(&c, TW_FN_CAST, TW_F32))
        return;
    stage->scale = take_by_column(&c, TW_FN_MUL, TW_F32);
    stage->bias = take_by_column(&c, TW_FN_ADD, TW_F32);
    stage->exists =
        take_requantiser(&c, &stage->numbers.first) &&
        (c.at == store->args[0] || (take_residual(&c, stage) && c.at == store->args[0]));
}

/* Words for some columns of a block. An absent step gives `neutral` for each. */
static void read_columns(const tw_product *product, const tw_step *step, float neutral,
                         int64_t batch, tw_subrange columns, void *words) {
    if (step && step->kind == TW_STEP_LOAD) {
        const tw_operand *operand = &product->job->epilogue->inputs[step->operand];
        int64_t start = tw_axis_set_offset(&product->batch, operand, batch) + columns.first;
        memcpy(words, tw_element_at(operand->data, operand->dtype, start),
               (size_t)columns.count * sizeof neutral);
        return;
    }
    if (step)
        tw_store_scalar(step->dtype, &neutral, 0, step->value);
    for (int64_t c = 0; c < columns.count; c++)
        memcpy((float *)words + c, &neutral, sizeof neutral);
}

static tw_rows rows_of(const tw_product *product, const tw_operand *operand,
                       const tw_product_block *part, int64_t *offsets) {
    if (!operand)
        return (tw_rows){0};
    tw_axis_set_offsets(&product->rows, operand, part->rows, offsets);
    int64_t start = tw_axis_set_offset(&product->batch, operand, part->batch) + part->columns.first;
    return (tw_rows){tw_element_at(operand->data, operand->dtype, start), offsets};
}

void tw_run_output_stage(const tw_product *product, const tw_product_block *block,
                         const tw_plane *sums) {
    const tw_output_stage *stage = &product->stage;
    uint32_t offsets[TW_BLOCK_COLUMNS], whole_biases[TW_BLOCK_COLUMNS];
    float scales[TW_BLOCK_COLUMNS], biases[TW_BLOCK_COLUMNS];
    int64_t to_rows[TW_BLOCK_ROWS], addend_rows[TW_BLOCK_ROWS];
    tw_product_block part = *block;
    for (int64_t c = 0; c < block->columns.count; c += TW_BLOCK_COLUMNS) {
        part.columns = (tw_subrange){block->columns.first + c,
                                     tw_min(TW_BLOCK_COLUMNS, block->columns.count - c)};
        read_columns(product, stage->offset, 0, part.batch, part.columns, offsets);
        read_columns(product, stage->scale, 1, part.batch, part.columns, scales);
        read_columns(product, stage->bias, 0, part.batch, part.columns, biases);
        if (stage->whole_bias)
            read_columns(product, stage->whole_bias, 0, part.batch, part.columns, whole_biases);
        for (int64_t i = 0; stage->whole_bias && i < part.columns.count; i++)
            offsets[i] -= whole_biases[i];
        for (int64_t r = 0; r < block->rows.count; r += TW_BLOCK_ROWS) {
            part.rows =
                (tw_subrange){block->rows.first + r, tw_min(TW_BLOCK_ROWS, block->rows.count - r)};
            const tw_output_block call = {
                {part.rows.count, part.columns.count},
                tw_element_at(sums->data, TW_I32, r * sums->pitch + c),
                sums->pitch,
                offsets,
                scales,
                biases,
                rows_of(product, stage->addend, &part, addend_rows),
                rows_of(product, product->job->epilogue->outputs, &part, to_rows)};
            product->simd->output_stage(&call, &stage->numbers);
        }
    }
}
