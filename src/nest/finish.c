/* A draft's final form: axes in order and as few as possible, steps in order. */
#include "nest/draft.h"

#include <string.h>

static bool can_merge(const tw_draft *draft, int outer, int inner) {
    if (draft->axes[outer].role != draft->axes[inner].role ||
        !tw_draft_is_plain_loop(draft, outer) || !tw_draft_is_plain_loop(draft, inner))
        return false;
    for (int i = 0; i < draft->terms.count; i++) {
        const int64_t *strides = draft->terms.items[i].access.strides;
        if (tw_term_has_access(&draft->terms.items[i]) &&
            strides[outer] != strides[inner] * draft->axes[inner].extent)
            return false;
    }
    return true;
}

/* Lists the axes that stay, by role. A merged pair lives on as its inner axis. */
static int choose_axes(tw_draft *draft, int *chosen) {
    int count = 0;
    for (tw_axis_role role = TW_AXIS_KEPT; role <= TW_AXIS_INDEXED; role++)
        for (int axis = 0; axis < draft->rank; axis++) {
            if (draft->axes[axis].role != role ||
                (draft->axes[axis].extent == 1 && tw_draft_is_plain_loop(draft, axis)))
                continue;
            if (count && can_merge(draft, chosen[count - 1], axis))
                draft->axes[axis].extent *= draft->axes[chosen[--count]].extent;
            chosen[count++] = axis;
        }
    return count;
}

bool tw_draft_needs_rows(const tw_draft *draft) {
    for (int i = 0; i < draft->terms.count; i++) {
        tw_step_kind kind = draft->terms.items[i].step.kind;
        if (kind == TW_STEP_REDUCE || kind == TW_STEP_SCAN ||
            (kind == TW_STEP_STORE && tw_draft_broadcast_axes(draft, i)))
            return true;
    }
    return false;
}

static void finish_axes(tw_arena *arena, tw_draft *draft, tw_nest *nest) {
    bool has_rows = tw_draft_needs_rows(draft);
    for (int axis = 0; axis < draft->rank && !has_rows; axis++)
        if (draft->axes[axis].role == TW_AXIS_ROW)
            draft->axes[axis].role = TW_AXIS_KEPT;

    int chosen[TW_MAX_AXES], renumbered[TW_MAX_AXES];
    nest->rank = choose_axes(draft, chosen);
    tw_axis *axes = TW_NEW(arena, tw_axis, nest->rank);
    for (int i = 0; i < nest->rank; i++) {
        tw_axis *axis = &axes[i];
        *axis = draft->axes[chosen[i]];
        renumbered[chosen[i]] = i;
        nest->kept += axis->role == TW_AXIS_KEPT;
        nest->row += axis->role == TW_AXIS_ROW;
        nest->summed += axis->role == TW_AXIS_SUMMED;
        if (axis->role == TW_AXIS_WINDOW) {
            axis->position = renumbered[axis->position];
            axis->tap = axis->tap < 0 ? -1 : renumbered[axis->tap];
        }
    }
    nest->axes = axes;
    for (int i = 0; i < draft->terms.count; i++) {
        tw_term *term = &draft->terms.items[i];
        int64_t strides[TW_MAX_AXES] = {0};
        unsigned windows = 0;
        for (int axis = 0; axis < nest->rank; axis++) {
            strides[axis] = term->access.strides[chosen[axis]];
            windows |= (term->access.windows >> chosen[axis] & 1) << axis;
        }
        memcpy(term->access.strides, strides, sizeof strides);
        term->access.windows = windows;
    }
}

typedef struct {
    const tw_draft *draft;
    int *number; /* of each term's step, plus one */
    tw_step steps[TW_MAX_STEPS];
    tw_access inputs[TW_MAX_OPERANDS], outputs[TW_MAX_OPERANDS];
    tw_formula formula;
} numbering;

static int number_step(numbering *job, int index) {
    if (job->number[index])
        return job->number[index] - 1;
    const tw_term *term = &job->draft->terms.items[index];
    tw_step step = term->step;
    for (int i = 0; i < tw_step_arity(&step); i++)
        step.args[i] = number_step(job, step.args[i]);
    if (step.kind == TW_STEP_LOAD) {
        step.operand = job->formula.inputs++;
        job->inputs[step.operand] = term->access;
    } else if (step.kind == TW_STEP_STORE) {
        step.operand = job->formula.outputs++;
        job->outputs[step.operand] = term->access;
    }
    job->steps[job->formula.count] = step;
    job->number[index] = ++job->formula.count;
    return job->number[index] - 1;
}

tw_nest tw_draft_finish(tw_arena *arena, tw_arena *scratch, tw_draft *draft) {
    tw_nest nest = {.kind = draft->kind, .anchor = draft->anchor, .padding = draft->padding};
    nest.a.node = nest.b.node = nest.indices.node = TW_NONE;
    for (int i = draft->nodes.count - 1; i >= 0; i--)
        TW_PUSH(arena, nest.nodes, draft->nodes.items[i]);
    finish_axes(arena, draft, &nest);

    numbering job = {.draft = draft, .number = TW_NEW(scratch, int, draft->terms.count)};
    for (int i = 0; i < draft->terms.count; i++) {
        const tw_term *term = &draft->terms.items[i];
        if (term->kind == TW_TERM_A)
            nest.a = term->access;
        else if (term->kind == TW_TERM_B)
            nest.b = term->access;
        else if (term->kind == TW_TERM_INDICES)
            nest.indices = term->access;
        else if (term->kind == TW_TERM_PRODUCT || term->access.windows)
            number_step(&job, i); /* it is the first input */
    }
    for (int i = 0; i < draft->terms.count; i++)
        if (draft->terms.items[i].step.kind == TW_STEP_STORE)
            number_step(&job, i);

    nest.formula = job.formula;
    nest.formula.steps = TW_CLONE(arena, job.steps, job.formula.count);
    nest.input_count = job.formula.inputs;
    nest.output_count = job.formula.outputs;
    nest.inputs = TW_CLONE(arena, job.inputs, nest.input_count);
    nest.outputs = TW_CLONE(arena, job.outputs, nest.output_count);
    return nest;
}

tw_draft tw_draft_clone(tw_arena *arena, const tw_draft *draft) {
    tw_draft copy = *draft;
    copy.terms.items = TW_CLONE(arena, draft->terms.items, draft->terms.count);
    copy.terms.capacity = draft->terms.count;
    return copy;
}

tw_draft tw_draft_reopen(tw_arena *arena, const tw_nest *nest) {
    tw_draft draft = {
        .kind = nest->kind, .anchor = nest->anchor, .rank = nest->rank, .padding = nest->padding};
    memcpy(draft.axes, nest->axes, (size_t)nest->rank * sizeof *nest->axes);
    for (int i = nest->nodes.count - 1; i >= 0; i--)
        TW_PUSH(arena, draft.nodes, nest->nodes.items[i]);
    for (int i = 0; i < nest->formula.count; i++) {
        tw_term term = {.step = nest->formula.steps[i]};
        if (tw_term_has_access(&term))
            term.access =
                (term.step.kind == TW_STEP_LOAD ? nest->inputs : nest->outputs)[term.step.operand];
        if (term.access.node == TW_NONE)
            term.kind = TW_TERM_PRODUCT;
        tw_draft_add_term(arena, &draft, term);
    }
    if (nest->kind == TW_NEST_CONTRACTION) {
        tw_draft_add_term(arena, &draft, (tw_term){.kind = TW_TERM_A, .access = nest->a});
        tw_draft_add_term(arena, &draft, (tw_term){.kind = TW_TERM_B, .access = nest->b});
    }
    return draft;
}
