#include "kernels/plain.h"

#include <math.h>

static int64_t place(const tw_box *box, int first, int end, const tw_operand *x, int64_t index) {
    int64_t offset = 0;
    for (int i = end - 1; i >= first; index /= box->extents[i--])
        offset += index % box->extents[i] * x->strides[i];
    return offset;
}

static tw_scalar cast(tw_dtype from, tw_dtype to, tw_scalar x) {
    return from == to ? x : tw_fn_apply(TW_FN_CAST, from, to, &x);
}

static tw_scalar load(const tw_operand *x, int64_t offset, tw_dtype as) {
    return cast(x->dtype, as, tw_load_scalar(x->dtype, x->data, offset));
}

void plain_copy(const tw_box *box, const tw_operand *to, const tw_operand *from) {
    for (int64_t i = 0, count = tw_box_volume(box, 0, box->rank); i < count; i++)
        tw_store_scalar(to->dtype, to->data, place(box, 0, box->rank, to, i),
                        load(from, place(box, 0, box->rank, from, i), to->dtype));
}

static tw_scalar factor(const tw_contraction *job, const tw_operand *x, int64_t offset,
                        tw_dtype sum_type) {
    tw_scalar value = load(x, offset, sum_type);
    bool rounds = job->round_to == TW_BF16 || job->round_to == TW_F16 || job->round_to == TW_FP8;
    return rounds && tw_dtypes[sum_type].is_float ? tw_scalar_stored(job->round_to, value) : value;
}

void plain_contract(const tw_contraction *job) {
    const tw_box *box = &job->box;
    int rank = box->rank, kept = rank - job->summed;
    bool real = tw_dtypes[job->a.dtype].is_float || tw_dtypes[job->b.dtype].is_float;
    tw_dtype type = real ? TW_F64 : TW_I64;
    for (int64_t i = 0; i < tw_box_volume(box, 0, kept); i++) {
        int64_t a = place(box, 0, kept, &job->a, i), b = place(box, 0, kept, &job->b, i);
        int64_t c = place(box, 0, kept, &job->c, i);
        tw_scalar sum = job->accumulate ? load(&job->c, c, type) : (tw_scalar){0};
        for (int64_t k = 0, count = tw_box_volume(box, kept, rank); k < count; k++) {
            tw_scalar x = factor(job, &job->a, a + place(box, kept, rank, &job->a, k), type);
            tw_scalar y = factor(job, &job->b, b + place(box, kept, rank, &job->b, k), type);
            if (real)
                sum.real += x.real * y.real;
            else
                sum.integer = (int64_t)((uint64_t)sum.integer + (uint64_t)x.integer * y.integer);
        }
        if (!job->epilogue) {
            tw_store_scalar(job->c.dtype, job->c.data, c, cast(type, job->c.dtype, sum));
            continue;
        }
        const tw_epilogue *e = job->epilogue;
        tw_operand in[TW_MAX_OPERANDS] = {{.data = &sum, .dtype = type}}, out[TW_MAX_OPERANDS];
        for (int j = 1; j < e->formula->inputs; j++)
            in[j] = tw_operand_at(&e->inputs[j], place(box, 0, kept, &e->inputs[j], i));
        for (int j = 0; j < e->formula->outputs; j++)
            out[j] = tw_operand_at(&e->outputs[j], place(box, 0, kept, &e->outputs[j], i));
        plain_formula(e->formula, &(tw_box){0}, 0, in, out);
    }
}

typedef struct {
    const tw_formula *formula;
    const tw_box *box;
    int kept;
    const tw_operand *inputs, *outputs;
    int64_t row;
    tw_scalar values[TW_MAX_STEPS];
} row_state;

static int64_t row_place(const row_state *s, const tw_operand *x, int64_t at) {
    return place(s->box, 0, s->kept, x, s->row) +
           (at < 0 ? 0 : place(s->box, s->kept, s->box->rank, x, at));
}

/* The steps before `end` at one place of the row; -1 is the place of an empty row. */
static void evaluate(row_state *s, int end, int64_t at) {
    const tw_step *steps = s->formula->steps;
    for (int i = 0; i < end; i++) {
        const tw_step *step = &steps[i];
        tw_scalar args[3] = {{0}};
        int arity = tw_step_arity(step);
        for (int j = 0; j < arity; j++)
            args[j] = s->values[step->args[j]];
        if (step->kind == TW_STEP_LOAD) {
            const tw_operand *x = &s->inputs[step->operand];
            bool along = false;
            for (int axis = s->kept; axis < s->box->rank; axis++)
                along |= x->strides[axis] != 0;
            if (at >= 0 || !along)
                s->values[i] = load(x, row_place(s, x, at), step->dtype);
        } else if (step->kind == TW_STEP_CONSTANT) {
            s->values[i] = step->value;
        } else if (step->kind == TW_STEP_MAP) {
            s->values[i] =
                tw_fn_apply(step->fn, steps[step->args[arity - 1]].dtype, step->dtype, args);
        } else if (step->kind == TW_STEP_SCAN) {
            args[1] = s->values[i];
            s->values[i] = at <= 0 ? args[0]
                                   : tw_fn_apply(tw_reductions[step->reduction].combine,
                                                 step->dtype, step->dtype, args);
        }
    }
}

static void reduce(row_state *s, int id, int64_t length) {
    const tw_step *step = &s->formula->steps[id];
    const tw_reduction_info *info = &tw_reductions[step->reduction];
    tw_dtype type = s->formula->steps[step->args[0]].dtype;
    tw_dtype wide = tw_dtypes[type].is_float ? TW_F64 : info->gives_index ? type : step->dtype;
    tw_scalar best = tw_reduction_identity(step->reduction, wide);
    int64_t index = 0;
    for (int64_t at = 0; at < length; at++) {
        evaluate(s, id, at);
        tw_scalar next =
            tw_fn_apply(info->combine, wide, wide, (tw_scalar[]){s->values[step->args[0]], best});
        bool same = tw_fn_apply(TW_FN_EQUAL, wide, TW_BOOL, (tw_scalar[]){next, best}).integer;
        if (!same && !isnan(tw_scalar_value(wide, best)))
            index = at;
        best = next;
    }
    s->values[id] = info->gives_index ? (tw_scalar){.integer = index} : best;
}

void plain_formula(const tw_formula *formula, const tw_box *box, int row_rank,
                   const tw_operand *inputs, const tw_operand *outputs) {
    row_state s = {.formula = formula,
                   .box = box,
                   .kept = box->rank - row_rank,
                   .inputs = inputs,
                   .outputs = outputs};
    int64_t length = tw_box_volume(box, s.kept, box->rank);
    for (; s.row < tw_box_volume(box, 0, s.kept); s.row++) {
        for (int i = 0; i < formula->count; i++)
            if (formula->steps[i].kind == TW_STEP_REDUCE)
                reduce(&s, i, length);
        for (int64_t at = length ? 0 : -1; at < length; at++) {
            evaluate(&s, formula->count, at);
            for (int i = 0; i < formula->count; i++) {
                const tw_step *step = &formula->steps[i];
                if (step->kind != TW_STEP_STORE)
                    continue;
                const tw_operand *to = &outputs[step->operand];
                bool along = false;
                for (int axis = s.kept; axis < box->rank; axis++)
                    along |= to->strides[axis] != 0;
                if (along ? at >= 0 : at == length - 1)
                    tw_store_scalar(to->dtype, to->data, row_place(&s, to, at),
                                    cast(formula->steps[step->args[0]].dtype, to->dtype,
                                         s.values[step->args[0]]));
            }
        }
    }
}
