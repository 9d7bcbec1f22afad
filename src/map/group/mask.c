/* Masks that follow from indices, such as a causal one or a sliding window. A comparison of
 * counting constants bounds the keys if failing it always hides the score. */
#include "map/group/draft.h"
#include "map/group/group.h"

#include "base/integer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The exponential of anything this far below a visible score is zero. Models in f16 mask with
 * -65504. */
static const double HIDDEN = -6e4;
/* Whole numbers up to here are exact in f32. */
static const int64_t LARGEST_INDEX = 1 << 24;
enum { DEEPEST_RECIPE = 32 };

/* Element i of a vector is first + i * step. */
typedef struct {
    double first, step;
} ramp;

static bool read_ramp(const tw_node *node, ramp *found) {
    tw_dtype dtype = node->type.dtype;
    if (node->data->kind != TW_DATA_BYTES)
        return false;
    *found = (ramp){0};
    for (int64_t i = 0; i < tw_elements(&node->type); i++) {
        double value = tw_scalar_value(dtype, tw_load_scalar(dtype, node->data->bytes, i));
        found->first = i ? found->first : value;
        found->step = i == 1 ? value - found->first : found->step;
        if (value != found->first + (double)i * found->step)
            return false;
    }
    return true;
}

static bool counts_exactly(tw_dtype dtype) {
    return tw_dtypes[dtype].size >= 4;
}

static bool find_ramp(const tw_graph *graph, tw_id id, int depth, ramp *found) {
    const tw_node *node = tw_node_at(graph, id);
    int along = 0;
    for (int dim = 0; dim < node->type.rank; dim++)
        along = node->type.dims[dim] > 1 ? dim : along;
    if (!node->is_constant || !counts_exactly(node->type.dtype) || depth > DEEPEST_RECIPE ||
        (node->type.rank && node->type.dims[along] != tw_elements(&node->type)))
        return false;
    if (node->op == TW_OP_CONSTANT)
        return read_ramp(node, found);
    *found = (ramp){0, node->op == TW_OP_IOTA && node->axis == along};
    if (node->op == TW_OP_IOTA)
        return true;
    ramp other = {0};
    if (node->arg_count > 2 || !find_ramp(graph, node->args[0], depth + 1, found) ||
        (node->arg_count == 2 && !find_ramp(graph, node->args[1], depth + 1, &other)))
        return false;
    if (node->op == TW_OP_SLICE)
        *found = (ramp){found->first + found->step * (double)node->slice.start[along],
                        found->step * (double)node->slice.step[along]};
    if (node->op == TW_OP_BROADCAST)
        found->step *= tw_elements(&tw_node_at(graph, node->args[0])->type) > 1;
    if (node->op != TW_OP_MAP)
        return tw_is_view(node->op) && (node->op != TW_OP_SLICE || tw_elements(&node->type) > 1);
    double sign = node->fn == TW_FN_SUB ? -1 : 1;
    if (node->fn == TW_FN_ADD || node->fn == TW_FN_SUB)
        *found = (ramp){found->first + sign * other.first, found->step + sign * other.step};
    else if (node->fn == TW_FN_MUL && other.step == 0)
        *found = (ramp){found->first * other.first, found->step * other.first};
    else if (node->fn != TW_FN_CAST)
        return false;
    return found->first == floor(found->first) && found->step == floor(found->step);
}

/* A step's value as a sum over the shared loops, if it is one. */
typedef struct {
    bool is_affine;
    tw_index_bound sum;
} affine;

typedef struct {
    const tw_graph *graph;
    const tw_group *group;
    const tw_map_work *work;
    const tw_step *steps;
    affine values[TW_MAX_STEPS];
} analysis;

static bool is_index(double value) {
    return value == floor(value) && fabs(value) <= (double)LARGEST_INDEX;
}

static affine of_load(const analysis *job, const tw_work_operand *operand) {
    ramp line;
    if (!operand || operand->chained || operand->access.node == TW_NONE ||
        !counts_exactly(operand->dtype) || !find_ramp(job->graph, operand->value, 0, &line) ||
        !is_index(line.first) || !is_index(line.step))
        return (affine){0};
    affine value = {true, .sum.constant =
                              (int64_t)line.first + (int64_t)line.step * operand->access.offset};
    for (int i = 0; i < job->group->loop_count; i++)
        value.sum.factors[i] = (int64_t)line.step * operand->access.strides[job->work->shared[i]];
    return value;
}

static tw_index_bound combined(const tw_index_bound *x, int64_t sign, const tw_index_bound *y) {
    tw_index_bound sum = {.constant = x->constant + sign * y->constant};
    for (int i = 0; i < TW_MAX_AXES; i++)
        sum.factors[i] = x->factors[i] + sign * y->factors[i];
    return sum;
}

/* The least value of a sum over all indices. */
static int64_t least_of(const tw_group *group, const tw_index_bound *sum, int64_t sign) {
    int64_t least = sign * sum->constant;
    for (int i = 0; i < group->loop_count; i++)
        least = tw_add_sat(
            least, tw_mul_sat(tw_min(sign * sum->factors[i], 0), tw_shared_extent(group, i) - 1));
    return least;
}

static affine evaluate(const analysis *job, const tw_step *step) {
    const affine *x = &job->values[step->args[0]], *y = &job->values[step->args[1]];
    affine value = {0};
    if (step->kind == TW_STEP_LOAD)
        value = of_load(job, tw_step_operand(job->work, step));
    else if (step->kind == TW_STEP_CONSTANT && is_index(tw_scalar_value(step->dtype, step->value)))
        value = (affine){true, .sum.constant = (int64_t)tw_scalar_value(step->dtype, step->value)};
    else if (step->kind == TW_STEP_MAP && step->fn == TW_FN_CAST)
        value = *x;
    else if (step->kind == TW_STEP_MAP && (step->fn == TW_FN_ADD || step->fn == TW_FN_SUB))
        value = (affine){x->is_affine && y->is_affine,
                         combined(&x->sum, step->fn == TW_FN_ADD ? 1 : -1, &y->sum)};
    bool is_unsigned = !tw_dtypes[step->dtype].is_float &&
                       tw_scalar_value(step->dtype, tw_scalar_of(step->dtype, -1)) >= 0;
    value.is_affine &= counts_exactly(step->dtype) && !is_unsigned &&
                       least_of(job->group, &value.sum, 1) >= -LARGEST_INDEX &&
                       least_of(job->group, &value.sum, -1) >= -LARGEST_INDEX;
    return value.is_affine ? value : (affine){0};
}

/* Where a comparison has the given truth, if it compares indices. */
static bool find_bound(const analysis *job, const tw_step *step, bool truth,
                       tw_index_bound *bound) {
    if (step->kind != TW_STEP_MAP || (step->fn != TW_FN_LESS && step->fn != TW_FN_LESS_EQUAL))
        return false;
    const affine *low = &job->values[step->args[!truth]], *high = &job->values[step->args[truth]];
    *bound = combined(&high->sum, -1, &low->sum);
    bound->constant -= (step->fn == TW_FN_LESS) == truth;
    return low->is_affine && high->is_affine &&
           llabs(bound->factors[job->group->loop_count - 1]) == 1;
}

/* A formula under assumptions: each step is a constant, or stands for an earlier one, or stays. */
typedef struct {
    tw_step steps[TW_MAX_STEPS];
    int same_as[TW_MAX_STEPS];
    double ceilings[TW_MAX_STEPS]; /* HIDDEN or less for a hidden score; otherwise 0 */
} folding;

static bool is_number(const tw_step *step, double number) {
    return step->kind == TW_STEP_CONSTANT && tw_scalar_value(step->dtype, step->value) == number;
}

/* The operand that a function leaves as it is, or -1. */
static int passed_through(const folding *f, const tw_step *step) {
    const int *args = step->args;
    if (step->fn == TW_FN_SELECT && f->steps[args[0]].kind == TW_STEP_CONSTANT)
        return args[is_number(&f->steps[args[0]], 0) ? 2 : 1];
    bool is_logic = step->dtype == TW_BOOL && (step->fn == TW_FN_AND || step->fn == TW_FN_OR);
    for (int i = 0; i < 2 && (is_logic || step->fn == TW_FN_ADD); i++) {
        if (is_number(&f->steps[args[i]], step->fn == TW_FN_AND))
            return args[!i];
        if (is_logic && f->steps[args[i]].kind == TW_STEP_CONSTANT)
            return args[i];
    }
    return -1;
}

static double ceiling_of(const folding *f, const tw_step *step) {
    const double x = f->ceilings[step->args[0]], y = f->ceilings[step->args[1]];
    const tw_step *second = &f->steps[step->args[1]];
    double factor = second->kind == TW_STEP_CONSTANT ? second->value.real : 0, ceiling = 0;
    if (!tw_dtypes[step->dtype].is_float)
        return 0;
    if (step->kind == TW_STEP_CONSTANT)
        ceiling = step->value.real;
    else if (step->kind != TW_STEP_MAP)
        return 0;
    else if (step->fn == TW_FN_CAST)
        ceiling = x;
    else if (step->fn == TW_FN_ADD)
        ceiling = fmin(x, y);
    else if (step->fn == TW_FN_MAX)
        ceiling = fmax(x, y);
    else if (step->fn == TW_FN_SELECT)
        ceiling = fmax(y, f->ceilings[step->args[2]]);
    else if ((step->fn == TW_FN_MUL || step->fn == TW_FN_DIV) && factor > 0)
        ceiling = step->fn == TW_FN_MUL ? x * factor : x / factor;
    return ceiling <= HIDDEN ? ceiling : 0;
}

/* `truths` has an entry for each step: 0 or 1 if it is assumed to be that, and otherwise -1. */
static void fold(const tw_formula *formula, const int *truths, folding *f) {
    memset(f, 0, sizeof *f);
    for (int i = 0; i < formula->count; i++) {
        tw_step *step = &f->steps[i];
        *step = formula->steps[i];
        tw_scalar known[3] = {0};
        int arity = tw_step_arity(step), constants = 0;
        for (int j = 0; j < arity; j++) {
            step->args[j] = f->same_as[step->args[j]];
            known[j] = f->steps[step->args[j]].value;
            constants += f->steps[step->args[j]].kind == TW_STEP_CONSTANT;
        }
        if (truths[i] >= 0)
            *step = (tw_step){TW_STEP_CONSTANT, TW_BOOL, .value.integer = truths[i]};
        else if (step->kind == TW_STEP_MAP && constants == arity)
            *step = (tw_step){TW_STEP_CONSTANT, step->dtype,
                              .value = tw_fn_apply(step->fn, f->steps[step->args[arity - 1]].dtype,
                                                   step->dtype, known)};
        int earlier = step->kind == TW_STEP_MAP ? passed_through(f, step) : -1;
        f->same_as[i] = earlier < 0 ? i : earlier;
        f->ceilings[i] = earlier < 0 ? ceiling_of(f, step) : f->ceilings[earlier];
    }
}

/* The steps that some store needs. Inputs keep their numbers. */
static tw_formula pruned(tw_arena *arena, const tw_formula *formula, const folding *f) {
    bool needed[TW_MAX_STEPS] = {0};
    for (int i = formula->count - 1; i >= 0; i--) {
        needed[i] |= f->steps[i].kind == TW_STEP_STORE || i == 0;
        for (int j = 0; needed[i] && j < tw_step_arity(&f->steps[i]); j++)
            needed[f->steps[i].args[j]] = true;
    }
    tw_step *steps = TW_NEW(arena, tw_step, formula->count);
    int places[TW_MAX_STEPS] = {0}, count = 0;
    for (int i = 0; i < formula->count; i++) {
        if (!needed[i])
            continue;
        steps[count] = f->steps[i];
        for (int j = 0; j < tw_step_arity(&steps[count]); j++)
            steps[count].args[j] = places[steps[count].args[j]];
        places[i] = count++;
    }
    return (tw_formula){steps, count, formula->inputs, formula->outputs};
}

/* A finite mask gives a row of no visible key the mean of all values, hidden ones too. So every row
 * must have a key within the bounds, which no other input can hide. */
static bool every_row_sees_a_key(const tw_group *group, const tw_index_mask *mask) {
    int keys = group->loop_count - 1;
    tw_index_bound all[TW_MOST_BOUNDS + 2] = {{.constant = tw_shared_extent(group, keys) - 1}};
    all[0].factors[keys] = -1;
    all[1].factors[keys] = 1;
    memcpy(all + 2, mask->bounds, sizeof mask->bounds);
    for (const tw_index_bound *high = all; high < all + 2 + mask->count; high++)
        for (const tw_index_bound *low = all; low < all + 2 + mask->count; low++) {
            tw_index_bound gap = combined(high, 1, low);
            if (high->factors[keys] < 0 && low->factors[keys] > 0 && least_of(group, &gap, 1) < 0)
                return false;
        }
    for (int i = 1; i < mask->inside.count; i++)
        if (mask->inside.steps[i].kind == TW_STEP_LOAD || mask->inside.steps[i].dtype == TW_BOOL)
            return false;
    return true;
}

const tw_index_mask *tw_find_index_mask(tw_arena *arena, const tw_graph *graph,
                                        const tw_group *group, int score) {
    const tw_formula *formula = &group->works->formula;
    analysis job = {graph, group, group->works, .steps = formula->steps};
    tw_index_mask mask = {0};
    int assumed[TW_MAX_STEPS], inside[TW_MAX_STEPS];
    memset(assumed, -1, sizeof assumed);
    memset(inside, -1, sizeof inside);
    folding f;
    bool is_finite = false;
    for (int i = 0; i < score; assumed[i++] = -1) {
        job.values[i] = evaluate(&job, &job.steps[i]);
        for (int truth = 0; truth < 2 && mask.count < TW_MOST_BOUNDS && inside[i] < 0; truth++) {
            if (!find_bound(&job, &job.steps[i], truth, &mask.bounds[mask.count]))
                continue;
            assumed[i] = !truth;
            fold(formula, assumed, &f);
            if (f.ceilings[score] > HIDDEN)
                continue;
            is_finite |= isfinite(f.ceilings[score]);
            inside[i] = truth;
            mask.count++;
        }
    }
    if (!mask.count)
        return NULL;
    memset(mask.bounds + mask.count, 0,
           (size_t)(TW_MOST_BOUNDS - mask.count) * sizeof *mask.bounds);
    fold(formula, inside, &f);
    mask.inside = pruned(arena, formula, &f);
    return is_finite && !every_row_sees_a_key(group, &mask) ? NULL : TW_CLONE(arena, &mask, 1);
}

/* `sums` holds each bound's sum over the loops before this one. */
static double share_from(const tw_group *group, int loop, const int64_t *sums) {
    const tw_index_mask *mask = group->mask;
    int64_t extent = tw_shared_extent(group, loop), first = 0, end = extent;
    bool moves = false;
    for (int i = 0; i < mask->count; i++) {
        int64_t factor = mask->bounds[i].factors[loop];
        moves |= factor != 0;
        first = factor > 0 ? tw_max(first, -sums[i]) : first;
        end = factor < 0 ? tw_min(end, sums[i] + 1) : end;
    }
    if (loop == group->loop_count - 1)
        return (double)tw_max(end - first, 0) / (double)extent;
    double total = 0;
    int64_t places = moves ? extent : 1, moved[TW_MOST_BOUNDS];
    for (int64_t place = 0; place < places; place++) {
        for (int i = 0; i < mask->count; i++)
            moved[i] = sums[i] + place * mask->bounds[i].factors[loop];
        total += share_from(group, loop + 1, moved);
    }
    return total / (double)places;
}

double tw_visible_share(const tw_group *group) {
    int64_t sums[TW_MOST_BOUNDS];
    for (int i = 0; i < TW_MOST_BOUNDS; i++)
        sums[i] = group->mask->bounds[i].constant;
    return share_from(group, 0, sums);
}
