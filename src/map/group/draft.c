#include "map/group/draft.h"

#include <string.h>

void tw_draft_product(tw_work_draft *draft, const tw_map_work *like) {
    tw_draft_formula(draft, like, 0);
    draft->work = *like;
    memcpy(draft->factors, like->operands, sizeof draft->factors);
    tw_draft_step(draft, like->formula.steps[0]);
}

void tw_draft_formula(tw_work_draft *draft, const tw_map_work *like, int rank) {
    draft->work = (tw_map_work){.chip = like->chip,
                                .kind = TW_NEST_FORMULA,
                                .layer = like->layer,
                                .rank = rank,
                                .loop_rank = rank};
    memcpy(draft->work.axes, like->axes, (size_t)rank * sizeof *like->axes);
    draft->input_count = draft->output_count = draft->step_count = 0;
    draft->is_too_large = false;
}

/* When there is no room the last place is used again, as the draft is then never finished. */
static int claim(tw_work_draft *draft, int *count, int room) {
    draft->is_too_large |= *count == room;
    *count += *count < room;
    return *count - 1;
}

int tw_draft_step(tw_work_draft *draft, tw_step step) {
    int place = claim(draft, &draft->step_count, TW_MAX_STEPS);
    draft->steps[place] = step;
    return place;
}

int tw_draft_load(tw_work_draft *draft, const tw_work_operand *operand, tw_dtype as) {
    int place = claim(draft, &draft->input_count, TW_MOST_OPERANDS);
    draft->inputs[place] = *operand;
    draft->inputs[place].use = TW_USE_INPUT;
    place += draft->work.kind == TW_NEST_CONTRACTION;
    return tw_draft_step(draft, (tw_step){.kind = TW_STEP_LOAD, .dtype = as, .operand = place});
}

int tw_draft_number(tw_work_draft *draft, double value) {
    return tw_draft_step(draft,
                         (tw_step){.kind = TW_STEP_CONSTANT, .dtype = TW_F32, .value.real = value});
}

int tw_draft_map(tw_work_draft *draft, tw_fn fn, int x, int y) {
    tw_step step = {.kind = TW_STEP_MAP, .dtype = draft->steps[x].dtype, .fn = fn, .args = {x}};
    step.args[1] = tw_fns[fn].arity > 1 ? y : 0;
    return tw_draft_step(draft, step);
}

int tw_draft_reduce(tw_work_draft *draft, tw_reduction reduction, int x) {
    return tw_draft_step(draft, (tw_step){.kind = TW_STEP_REDUCE,
                                          .dtype = draft->steps[x].dtype,
                                          .reduction = reduction,
                                          .args = {x}});
}

static void store_as(tw_work_draft *draft, const tw_work_operand *operand, int value,
                     tw_dtype dtype) {
    int place = claim(draft, &draft->output_count, TW_MOST_OPERANDS);
    draft->outputs[place] = *operand;
    draft->outputs[place].use = TW_USE_OUTPUT;
    tw_draft_step(
        draft, (tw_step){.kind = TW_STEP_STORE, .dtype = dtype, .operand = place, .args = {value}});
}

void tw_draft_store(tw_work_draft *draft, const tw_work_operand *operand, int value) {
    store_as(draft, operand, value, draft->steps[value].dtype);
}

const tw_work_operand *tw_step_operand(const tw_map_work *work, const tw_step *step) {
    if (step->kind == TW_STEP_STORE)
        return tw_work_output(work) + step->operand;
    if (work->kind != TW_NEST_CONTRACTION)
        return &work->operands[step->operand];
    return step->operand ? &work->operands[step->operand + 1] : NULL;
}

static tw_work_operand moved(const tw_draft_source *source, const tw_step *step) {
    const tw_work_operand *original = tw_step_operand(source->work, step);
    tw_work_operand operand = *original;
    if (!source->axes)
        return operand;
    memset(operand.access.strides, 0, sizeof operand.access.strides);
    for (int axis = 0; axis < source->work->rank; axis++)
        if (source->axes[axis] >= 0)
            operand.access.strides[source->axes[axis]] = original->access.strides[axis];
    return operand;
}

int tw_draft_copy(tw_work_draft *draft, tw_draft_source *source, int step) {
    if (source->copies[step])
        return source->copies[step] - 1;
    tw_step copy = source->work->formula.steps[step];
    for (int i = 0; i < tw_step_arity(&copy); i++)
        copy.args[i] = tw_draft_copy(draft, source, copy.args[i]);
    int place = 0;
    if (copy.kind != TW_STEP_LOAD) {
        place = tw_draft_step(draft, copy);
    } else if (tw_step_operand(source->work, &copy)) {
        tw_work_operand operand = moved(source, &copy);
        place = tw_draft_load(draft, &operand, copy.dtype);
    }
    source->copies[step] = place + 1;
    return place;
}

void tw_draft_copy_stores(tw_work_draft *draft, tw_draft_source *source) {
    const tw_formula *formula = &source->work->formula;
    for (const tw_step *step = formula->steps; step < formula->steps + formula->count; step++)
        if (step->kind == TW_STEP_STORE) {
            tw_work_operand operand = moved(source, step);
            store_as(draft, &operand, tw_draft_copy(draft, source, step->args[0]), step->dtype);
        }
}

bool tw_draft_end(tw_arena *arena, tw_work_draft *draft, tw_map_work *work) {
    bool contracts = draft->work.kind == TW_NEST_CONTRACTION;
    int factors = contracts ? 2 : 0, count = factors + draft->input_count + draft->output_count;
    if (draft->is_too_large || count > TW_MOST_OPERANDS)
        return false;
    *work = draft->work;
    work->operand_count = count;
    work->operands = TW_NEW(arena, tw_work_operand, count);
    const size_t size = sizeof *work->operands;
    memcpy(work->operands, draft->factors, (size_t)factors * size);
    memcpy(work->operands + factors, draft->inputs, (size_t)draft->input_count * size);
    memcpy(work->operands + factors + draft->input_count, draft->outputs,
           (size_t)draft->output_count * size);
    work->formula =
        (tw_formula){TW_CLONE(arena, draft->steps, draft->step_count), draft->step_count,
                     contracts + draft->input_count, draft->output_count};
    tw_work_analyse(work);
    return true;
}
