/* Where a product's sums go: straight from registers to the output if the epilogue is no more than
 * a scaling, a bias, an addend and bounds, and otherwise through a formula, a block at a time. */
#include "kernels/product.h"

#include <math.h>

/* Adds `fn` of the value so far and `other` to the output, if the kernel can do that next. */
static bool absorb(const tw_product *product, tw_fn fn, const tw_step *other,
                   tw_direct_output *direct) {
    if (other->kind == TW_STEP_CONSTANT && (fn == TW_FN_MAX || fn == TW_FN_MIN)) {
        float *bounds = direct->bounds, limit = (float)other->value.real;
        for (int i = 0; i < 2; i++)
            bounds[i] = fn == TW_FN_MAX ? fmaxf(bounds[i], limit) : fminf(bounds[i], limit);
        direct->bounded = true;
        return !isnan(limit);
    }
    if (fn != TW_FN_ADD || other->kind != TW_STEP_LOAD || other->operand == 0 || direct->bounded ||
        direct->addend)
        return false;
    const tw_operand *operand = &product->job->epilogue->inputs[other->operand];
    *(!direct->bias && tw_same_for_all_rows(product, operand) ? &direct->bias : &direct->addend) =
        operand;
    return tw_holds_vectors(product, operand, TW_F32);
}

/* The same for the offset or the scale of integer sums, which have one value for each column. */
static bool absorb_per_column(const tw_product *product, const tw_step *other, tw_dtype dtype,
                              const tw_operand **slot) {
    if (other->kind != TW_STEP_LOAD || other->operand == 0 || other->dtype != dtype || *slot)
        return false;
    *slot = &product->job->epilogue->inputs[other->operand];
    return tw_same_for_all_rows(product, *slot) && tw_holds_vectors(product, *slot, dtype);
}

/* `step` must go on from step `latest`, which is the value so far. */
static bool absorb_map(const tw_product *product, const tw_step *step, int latest,
                       tw_direct_output *direct) {
    const tw_step *steps = product->job->epilogue->formula->steps;
    int side = step->args[0] != latest;
    if (step->fn == TW_FN_CAST)
        return side == 0 && steps[latest].dtype == TW_I32 && step->dtype == TW_F32;
    if (tw_fns[step->fn].arity != 2 || step->args[side] != latest)
        return false;
    const tw_step *other = &steps[step->args[!side]];
    if (step->dtype == TW_I32)
        return step->fn == TW_FN_SUB && side == 0 &&
               absorb_per_column(product, other, TW_I32, &direct->offset);
    if (step->dtype != TW_F32)
        return false;
    if (product->arithmetic.sum == TW_I32 && !direct->scale)
        return step->fn == TW_FN_MUL && absorb_per_column(product, other, TW_F32, &direct->scale);
    return absorb(product, step->fn, other, direct);
}

static tw_dtype result_type(const tw_product *product, const tw_direct_output *direct) {
    return direct->scale ? TW_F32 : product->arithmetic.sum;
}

static bool absorb_epilogue(const tw_product *product, tw_direct_output *direct) {
    const tw_formula *formula = product->job->epilogue->formula;
    int latest = -1, stored = -1;
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        if (step->kind == TW_STEP_STORE) {
            stored = step->args[0];
        } else if (step->kind == TW_STEP_LOAD && step->operand == 0) {
            if (latest >= 0 || step->dtype != product->arithmetic.sum)
                return false;
            latest = i;
        } else if (step->kind == TW_STEP_MAP) {
            if (!absorb_map(product, step, latest, direct))
                return false;
            latest = i;
        } else if (step->dtype != TW_F32 && step->dtype != product->arithmetic.sum) {
            return false;
        }
    }
    return formula->outputs == 1 && latest >= 0 && stored == latest &&
           formula->steps[latest].dtype == result_type(product, direct);
}

tw_direct_output tw_direct_output_of(const tw_product *product) {
    const tw_contraction *job = product->job;
    tw_direct_output direct = {.to = job->epilogue ? job->epilogue->outputs : &job->c,
                               .from = !job->epilogue && job->accumulate ? &job->c : NULL,
                               .bounds = {-INFINITY, INFINITY}};
    if (product->arithmetic.takes_large_words ||
        (job->epilogue && !absorb_epilogue(product, &direct)) ||
        !tw_holds_vectors(product, direct.to, result_type(product, &direct)))
        return (tw_direct_output){0};
    return direct;
}

static void stride_through(const tw_axis_set *group, int64_t stride, tw_operand *operand) {
    for (int i = group->rank - 1; i >= 0; stride *= group->extents[i--])
        operand->strides[group->axes[i]] = stride;
}

static tw_operand operand_from(const tw_product *product, const tw_operand *operand, int64_t batch,
                               int64_t row, int64_t column) {
    return tw_operand_at(operand, tw_axis_set_offset(&product->batch, operand, batch) +
                                      tw_axis_set_offset(&product->rows, operand, row) +
                                      tw_axis_set_offset(&product->columns, operand, column));
}

/* A block's spans need not be boxes, so it is cut into some. */
static void run_epilogue(tw_cpu *thread, const tw_product *product, const tw_epilogue *epilogue,
                         const tw_product_block *block, const tw_plane *sums) {
    const tw_formula *formula = epilogue->formula;
    tw_operand inputs[TW_MAX_OPERANDS], outputs[TW_MAX_OPERANDS];
    inputs[0] = (tw_operand){.dtype = sums->dtype};
    stride_through(&product->rows, sums->pitch, inputs);
    stride_through(&product->columns, 1, inputs);
    tw_box box = {.rank = product->job->box.rank - product->job->summed};
    for (int i = 0; i < box.rank; i++)
        box.extents[i] = 1;
    for (int64_t r = 0, rows; r < block->rows.count; r += rows) {
        int64_t row = block->rows.first + r;
        rows = tw_axis_set_box(&product->rows, (tw_subrange){row, block->rows.count - r}, &box);
        for (int64_t c = 0, columns; c < block->columns.count; c += columns) {
            int64_t column = block->columns.first + c;
            columns = tw_axis_set_box(&product->columns,
                                      (tw_subrange){column, block->columns.count - c}, &box);
            inputs[0].data = tw_element_at(sums->data, sums->dtype, r * sums->pitch + c);
            for (int i = 1; i < formula->inputs; i++)
                inputs[i] = operand_from(product, &epilogue->inputs[i], block->batch, row, column);
            for (int i = 0; i < formula->outputs; i++)
                outputs[i] =
                    operand_from(product, &epilogue->outputs[i], block->batch, row, column);
            tw_formula_run(thread, formula, &box, 0, inputs, outputs);
        }
    }
}

void tw_finish_block(tw_cpu *thread, const tw_product *product, const tw_product_block *block,
                     const tw_plane *sums) {
    const tw_contraction *job = product->job;
    if (product->stage.exists) {
        tw_run_output_stage(product, block, sums);
        return;
    }
    if (job->epilogue) {
        run_epilogue(thread, product, job->epilogue, block, sums);
        return;
    }
    const tw_step steps[] = {
        {.kind = TW_STEP_LOAD, .dtype = job->c.dtype, .operand = 0},
        {.kind = TW_STEP_LOAD, .dtype = job->c.dtype, .operand = 1},
        {.kind = TW_STEP_MAP, .dtype = job->c.dtype, .fn = TW_FN_ADD, .args = {0, 1}},
        {.kind = TW_STEP_STORE, .dtype = job->c.dtype, .args = {job->accumulate ? 2 : 0}},
    };
    const tw_epilogue into_c = {&(tw_formula){steps, 4, 2, 1}, (tw_operand[]){job->c, job->c},
                                &job->c};
    run_epilogue(thread, product, &into_c, block, sums);
}
