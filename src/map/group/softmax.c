/* Online softmax (Milakov and Gimelshein, 2018). Each block of keys gets a softmax of its own,
 * without the division. The second product merges that into three carries: the largest score, the
 * total of the exponentials and the weighted sums. A last work divides. */
#include "map/group/draft.h"
#include "map/group/group.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Steps of the first work's formula, or -1: powers = exp(score - shift), where the shift is the
 * same along a row and may follow from `largest`. */
typedef struct {
    const tw_map_work *work;
    const tw_step *steps;
    bool varies[TW_MAX_STEPS]; /* along a row */
    int score, largest, shift, powers, total, weights;
} softmax;

static bool is_map(const tw_step *step, tw_fn fn) {
    return step->kind == TW_STEP_MAP && step->fn == fn;
}

static int without_casts(const softmax *s, int step) {
    while (is_map(&s->steps[step], TW_FN_CAST) && tw_dtypes[s->steps[step].dtype].is_float &&
           tw_dtypes[s->steps[s->steps[step].args[0]].dtype].is_float)
        step = s->steps[step].args[0];
    return step;
}

static bool find_reductions(softmax *s) {
    const tw_formula *formula = &s->work->formula;
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &s->steps[i];
        for (int j = 0; j < tw_step_arity(step) && step->kind != TW_STEP_REDUCE; j++)
            s->varies[i] |= s->varies[step->args[j]];
        if (step->kind == TW_STEP_LOAD) {
            const tw_work_operand *operand = tw_step_operand(s->work, step);
            s->varies[i] = !operand || operand->loops & tw_work_axes(s->work, TW_AXIS_ROW);
        } else if (step->kind == TW_STEP_STORE) {
            s->weights = step->args[0];
        } else if (step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_SCAN) {
            int *found = step->reduction == TW_REDUCE_MAX ? &s->largest : &s->total;
            if (step->kind == TW_STEP_SCAN || *found >= 0 || step->dtype == TW_F64 ||
                (step->reduction != TW_REDUCE_MAX && step->reduction != TW_REDUCE_SUM))
                return false;
            *found = i;
        }
    }
    return formula->outputs == 1 && s->total >= 0;
}

static bool depends_on(const softmax *s, int step, int other) {
    bool needs[TW_MAX_STEPS] = {0};
    needs[step] = true;
    for (int i = step; i > other && other >= 0; i--)
        for (int j = 0; needs[i] && j < tw_step_arity(&s->steps[i]); j++)
            needs[s->steps[i].args[j]] = true;
    return other >= 0 && needs[other];
}

static bool find_powers(softmax *s) {
    s->powers = without_casts(s, s->steps[s->total].args[0]);
    if (!is_map(&s->steps[s->powers], TW_FN_EXP))
        return false;
    s->score = without_casts(s, s->steps[s->powers].args[0]);
    if (s->largest < 0)
        return s->varies[s->score];
    const tw_step *shifted = &s->steps[s->score];
    if (!is_map(shifted, TW_FN_SUB) || s->varies[shifted->args[1]])
        return false;
    s->score = without_casts(s, shifted->args[0]);
    s->shift = without_casts(s, shifted->args[1]);
    return s->varies[s->score] && s->score == without_casts(s, s->steps[s->largest].args[0]);
}

static bool is_zero(const tw_step *step) {
    return step->kind == TW_STEP_CONSTANT && step->value.real == 0;
}

static bool is_linear(const softmax *s, int step);

/* Exporters write isnan(weights), which is the same all along a row, to zero a row of no keys. */
static bool is_row_condition(const softmax *s, int step) {
    const tw_step *test = &s->steps[step];
    if (is_map(test, TW_FN_NOT))
        return is_row_condition(s, test->args[0]);
    return !s->varies[step] || (is_map(test, TW_FN_EQUAL) && test->args[0] == test->args[1] &&
                                is_linear(s, test->args[0]));
}

/* Whether a step is the powers times something that is the same along a row. */
static bool is_linear(const softmax *s, int step) {
    step = without_casts(s, step);
    const tw_step *at = &s->steps[step];
    const int *args = at->args;
    if (is_map(at, TW_FN_MUL) && !s->varies[args[0]])
        return is_linear(s, args[1]);
    if (is_map(at, TW_FN_MUL) || is_map(at, TW_FN_DIV))
        return !s->varies[args[1]] && is_linear(s, args[0]);
    if (is_map(at, TW_FN_SELECT) && is_row_condition(s, args[0]))
        return is_zero(&s->steps[args[1]]) ? is_linear(s, args[2])
                                           : is_zero(&s->steps[args[2]]) && is_linear(s, args[1]);
    return step == s->powers;
}

/* The weights' formula with `sums` for the powers, as what is linear may as well follow the
 * product. Casts go, since sums that are not yet divided may not fit a narrow type. */
static int scale(const softmax *s, tw_work_draft *draft, tw_draft_source *rows, int step,
                 int sums) {
    if (!s->varies[step])
        return tw_draft_copy(draft, rows, step);
    step = without_casts(s, step);
    tw_step copy = s->steps[step];
    if (step == s->powers)
        return sums;
    for (int i = 0; i < tw_step_arity(&copy); i++)
        copy.args[i] = is_map(&copy, TW_FN_SELECT) && i == 0
                           ? tw_draft_copy(draft, rows, copy.args[i])
                           : scale(s, draft, rows, copy.args[i], sums);
    return tw_draft_step(draft, copy);
}

/* A new value in f32 with an element for each place along some axes. */
static tw_work_operand new_operand(tw_arena *arena, tw_values *values, const tw_map_work *work,
                                   const int *axes, int count) {
    tw_work_operand operand = {.dtype = TW_F32, .elements = 1};
    for (int i = count - 1; i >= 0; operand.elements *= work->axes[axes[i--]].extent)
        operand.access.strides[axes[i]] = operand.elements;
    operand.value = tw_add_value(arena, values, TW_F32, operand.elements);
    return operand;
}

/* The same value, as the other of two linked works sees it. */
static tw_work_operand seen_by(const tw_work_operand *operand, const tw_map_work *from,
                               const tw_map_work *to) {
    tw_work_operand seen = *operand;
    memset(seen.access.strides, 0, sizeof seen.access.strides);
    for (int i = 0; i < from->shared_count; i++)
        seen.access.strides[to->shared[i]] = operand->access.strides[from->shared[i]];
    return seen;
}

typedef struct {
    tw_arena *arena;
    softmax found;
    const tw_map_work *first, *second;
    tw_work_operand of_block[TW_CARRY_SUMS], carries[TW_CARRIES];
    int score; /* in the new first work */
} streaming;

/* The floor keeps a block without a visible key from giving NaN. */
static bool write_blocks(streaming *job, tw_map_work *work) {
    tw_work_draft d;
    tw_draft_product(&d, job->first);
    int score = job->score =
        tw_draft_copy(&d, &(tw_draft_source){job->first, NULL, {0}}, job->found.score);
    int floor = tw_draft_number(&d, -FLT_MAX);
    int largest = tw_draft_map(&d, TW_FN_MAX, floor, tw_draft_reduce(&d, TW_REDUCE_MAX, score));
    int shifted = tw_draft_map(&d, TW_FN_SUB, score, largest);
    d.steps[shifted].dtype = TW_F32;
    int powers = tw_draft_map(&d, TW_FN_EXP, shifted, 0);
    tw_draft_store(&d, &job->of_block[TW_CARRY_LARGEST], largest);
    tw_draft_store(&d, &job->of_block[TW_CARRY_TOTAL], tw_draft_reduce(&d, TW_REDUCE_SUM, powers));
    tw_draft_store(&d, tw_work_output(job->first), powers);
    return tw_draft_end(job->arena, &d, work);
}

static bool write_merge(const streaming *job, tw_map_work *work) {
    tw_work_draft d;
    tw_draft_product(&d, job->second);
    d.steps[0].dtype = TW_F32;
    for (int i = 0; i < job->second->sides[TW_SIDE_N].count; i++)
        d.work.axes[job->second->sides[TW_SIDE_N].axes[i]].role = TW_AXIS_ROW;
    int fresh[TW_CARRIES] = {0}, held[TW_CARRIES], merged[TW_CARRIES];
    for (int i = 0; i < TW_CARRY_SUMS; i++) {
        tw_work_operand operand = seen_by(&job->of_block[i], job->first, job->second);
        fresh[i] = tw_draft_load(&d, &operand, TW_F32);
    }
    for (int i = 0; i < TW_CARRIES; i++)
        held[i] = tw_draft_load(&d, &job->carries[i], TW_F32);
    int top = merged[0] = tw_draft_map(&d, TW_FN_MAX, held[0], fresh[0]);
    int of_held = tw_draft_map(&d, TW_FN_EXP, tw_draft_map(&d, TW_FN_SUB, held[0], top), 0);
    int of_fresh = tw_draft_map(&d, TW_FN_EXP, tw_draft_map(&d, TW_FN_SUB, fresh[0], top), 0);
    for (int i = TW_CARRY_TOTAL; i < TW_CARRIES; i++) {
        int kept = tw_draft_map(&d, TW_FN_MUL, held[i], of_held);
        merged[i] =
            tw_draft_map(&d, TW_FN_ADD, kept, tw_draft_map(&d, TW_FN_MUL, fresh[i], of_fresh));
    }
    for (int i = 0; i < TW_CARRIES; i++)
        tw_draft_store(&d, &job->carries[i], merged[i]);
    return tw_draft_end(job->arena, &d, work);
}

static bool write_division(const streaming *job, tw_map_work *work) {
    const softmax *s = &job->found;
    tw_work_draft d;
    tw_draft_formula(&d, job->second, job->second->loop_rank - 1);
    int axes[TW_MAX_AXES], carried[TW_CARRIES];
    memset(axes, -1, sizeof axes);
    for (int i = 0; i < job->first->shared_count; i++)
        axes[job->first->shared[i]] = job->second->shared[i];
    for (int i = 0; i < TW_CARRIES; i++)
        carried[i] = tw_draft_load(&d, &job->carries[i], TW_F32);
    tw_draft_source rows = {job->first, axes, {0}};
    if (s->largest >= 0)
        rows.copies[s->largest] = carried[TW_CARRY_LARGEST] + 1;
    if (s->shift != s->largest || s->largest < 0) { /* as with a sink, or with no shift at all */
        int surplus = s->largest < 0 ? carried[TW_CARRY_LARGEST]
                                     : tw_draft_map(&d, TW_FN_SUB, carried[TW_CARRY_LARGEST],
                                                    tw_draft_copy(&d, &rows, s->shift));
        int factor = tw_draft_map(&d, TW_FN_EXP, surplus, 0);
        for (int i = TW_CARRY_TOTAL; i < TW_CARRIES; i++)
            carried[i] = tw_draft_map(&d, TW_FN_MUL, carried[i], factor);
    }
    rows.copies[s->total] = rows.copies[s->powers] = carried[TW_CARRY_TOTAL] + 1;
    tw_draft_source epilogue = {.work = job->second};
    epilogue.copies[0] = scale(s, &d, &rows, s->weights, carried[TW_CARRY_SUMS]) + 1;
    tw_draft_copy_stores(&d, &epilogue);
    return tw_draft_end(job->arena, &d, work);
}

/* The keys must be one axis of each product, and all else that the first has must be shared. */
static int key_axis(const tw_group *group) {
    const tw_map_work *first = group->works, *second = first + 1;
    if (group->count != 2 || group->link_count != 1 || group->links->input != TW_USE_A ||
        first->kind != TW_NEST_CONTRACTION || second->kind != TW_NEST_CONTRACTION ||
        second->rank > second->loop_rank || second->sides[TW_SIDE_K].count != 1)
        return -1;
    int summed = second->loop_rank - 1, keys = group->links->axes[summed];
    bool all_shared = __builtin_popcount(tw_work_axes(first, TW_AXIS_KEPT)) == group->loop_count &&
                      second->sides[TW_SIDE_M].count == group->loop_count;
    for (int i = 0; i < group->loop_count; i++)
        all_shared &= first->axes[first->shared[i]].extent == tw_shared_extent(group, i);
    return keys >= 0 && all_shared && tw_work_axes(first, TW_AXIS_ROW) == 1U << keys &&
                   first->axes[keys].extent == second->axes[summed].extent &&
                   group->links->steps[summed] == 1
               ? keys
               : -1;
}

bool tw_stream_softmax(tw_arena *arena, const tw_graph *graph, tw_values *values,
                       const tw_group *whole_rows, tw_group *streamed) {
    const tw_map_work *first = whole_rows->works, *second = first + 1;
    streaming job = {
        arena, {first, first->formula.steps, {0}, -1, -1, -1, -1, -1, -1}, first, .second = second};
    softmax *s = &job.found;
    int keys = key_axis(whole_rows);
    if (keys < 0 || !find_reductions(s) || !find_powers(s) || !is_linear(s, s->weights) ||
        depends_on(s, s->score, s->largest) || !tw_dtypes[s->steps[0].dtype].is_float)
        return false;

    int loops = whole_rows->loop_count, axes[TW_MAX_AXES], count = loops;
    memcpy(axes, second->shared, sizeof axes);
    for (int i = second->sides[TW_SIDE_N].count - 1; i >= 0; i--)
        axes[count++] = second->sides[TW_SIDE_N].axes[i];
    for (int i = 0; i < TW_CARRY_SUMS; i++)
        job.of_block[i] = new_operand(arena, values, first, first->shared, loops);
    for (int i = 0; i < TW_CARRIES; i++)
        job.carries[i] =
            new_operand(arena, values, second, axes, i < TW_CARRY_SUMS ? loops : count);
    tw_map_work works[3];
    if (!write_blocks(&job, &works[0]) || !write_merge(&job, &works[1]) ||
        !write_division(&job, &works[2]) ||
        !tw_link_works(&(tw_link_scope){arena, graph, values, NULL}, works, 3, streamed) ||
        streamed->loop_count != loops || streamed->works->rank != first->rank ||
        streamed->works[1].rank != second->rank)
        return false;

    tw_group_link *links = TW_CLONE(arena, streamed->links, streamed->link_count);
    for (tw_group_link *link = links; link < links + streamed->link_count; link++)
        if (streamed->works[link->consumer].operands[link->input].value ==
            job.carries[TW_CARRY_LARGEST].value)
            link->initial = -FLT_MAX;
    streamed->links = links;
    streamed->works[0].shared[streamed->works[0].shared_count++] = keys;
    streamed->works[1].shared[streamed->works[1].shared_count++] = second->loop_rank - 1;
    streamed->loop_count++;
    streamed->carries = true;
    streamed->mask = tw_find_index_mask(arena, graph, streamed, job.score);
    if (streamed->mask) { /* or the roofline would count what no good schedule computes */
        double visible = tw_visible_share(streamed);
        for (int i = 0; i < 2; i++)
            streamed->works[i].macs = llround(visible * (double)streamed->works[i].macs);
    }
    return true;
}
