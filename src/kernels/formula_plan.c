#include "kernels/formula_plan.h"

#include "kernels/steps.h"

int tw_step_arity(const tw_step *step) {
    if (step->kind == TW_STEP_MAP)
        return tw_fns[step->fn].arity;
    return step->kind != TW_STEP_LOAD && step->kind != TW_STEP_CONSTANT;
}

bool tw_has_row_stride(const tw_operand *operand, const tw_box *box, int row_rank) {
    for (int i = box->rank - row_rank; i < box->rank; i++)
        if (operand->strides[i])
            return true;
    return false;
}

static bool is_float_map(const tw_step *step, tw_fn fn) {
    return step->kind == TW_STEP_MAP && step->fn == fn && tw_register_type(step->dtype) == TW_F32;
}

/* A pass evaluates what its reductions or stores need, back to the reductions of earlier passes. */
static void plan_passes(tw_formula_plan *plan, int count) {
    tw_step_set needs[TW_MAX_STEPS];
    int pass[TW_MAX_STEPS];
    plan->pass_count = 1;
    plan->passes[0] = 0;
    tw_step_set last = 0;
    for (int i = 0; i < count; i++) {
        const tw_step *step = &plan->steps[i];
        needs[i] = tw_only(i);
        pass[i] = 0;
        for (int j = tw_step_arity(step) - 1; j >= 0; j--) {
            int arg = step->args[j];
            bool earlier = plan->steps[arg].kind == TW_STEP_REDUCE && plan->walk.row_blocks > 1;
            needs[i] |= earlier ? 0 : needs[arg];
            pass[i] = pass[i] > pass[arg] + earlier ? pass[i] : pass[arg] + earlier;
        }
        if (step->kind == TW_STEP_STORE)
            last |= needs[i];
        if (step->kind != TW_STEP_REDUCE || plan->walk.row_blocks == 1)
            continue;
        for (; plan->pass_count < pass[i] + 2; plan->pass_count++)
            plan->passes[plan->pass_count] = 0;
        plan->passes[pass[i]] |= needs[i];
    }
    plan->passes[plan->pass_count - 1] = last;
}

/* Notes the last step that reads each value; stores read theirs at the end. */
static void plan_uses(tw_formula_plan *plan, int count, int *last_use) {
    int uses[TW_MAX_STEPS] = {0}, last_computed = -1;
    for (int i = 0; i < count; i++) {
        const tw_step *step = &plan->steps[i];
        last_use[i] = i;
        for (int j = tw_step_arity(step) - 1; j >= 0; j--) {
            uses[step->args[j]]++;
            if (last_use[step->args[j]] < count)
                last_use[step->args[j]] = step->kind == TW_STEP_STORE ? count : i;
        }
        last_computed = step->kind == TW_STEP_STORE ? last_computed : i;
    }
    for (int i = 0; i < count; i++) {
        const tw_step *step = &plan->steps[i];
        if (step->kind == TW_STEP_REDUCE && step->reduction == TW_REDUCE_SUM &&
            plan->walk.inner < plan->walk.kept && step->args[0] == i - 1 && uses[i - 1] == 1 &&
            is_float_map(step - 1, TW_FN_MUL) && tw_register_type(step->dtype) == TW_F32)
            plan->folded |= tw_only(i - 1);
        if (step->kind != TW_STEP_STORE)
            continue;
        if (plan->stores != tw_only(i))
            plan->copied |= tw_only(step->args[0]);
        if (step->args[0] == last_computed && plan->steps[last_computed].kind == TW_STEP_MAP)
            plan->direct = i;
    }
}

/* Reductions, scans and constants outlive a block, so they take slots from the top for good. */
static void plan_slots(tw_formula_plan *plan, int count, const int *last_use) {
    tw_step_set taken = 0;
    int lasting = 2 * TW_MAX_STEPS;
    for (int i = 0; i < count; i++) {
        const tw_step *step = &plan->steps[i];
        if (step->kind == TW_STEP_SCAN || tw_step_gives_index(step))
            plan->running_slots[i] = --lasting;
        if (step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_CONSTANT) {
            plan->slots[i] = --lasting;
        } else if (step->kind != TW_STEP_STORE) {
            plan->slots[i] = __builtin_ctzll(~taken);
            taken |= tw_only(plan->slots[i]);
        }
        for (int j = tw_step_arity(step) - 1; j >= 0; j--) {
            const int arg = step->args[j];
            tw_step_kind kind = plan->steps[arg].kind;
            if (last_use[arg] == i && kind != TW_STEP_REDUCE && kind != TW_STEP_CONSTANT)
                taken &= ~tw_only(plan->slots[arg]);
        }
    }
}

static bool is_contiguous_float_load(const tw_formula_plan *plan, int id) {
    const tw_step *step = &plan->steps[id];
    return step->kind == TW_STEP_LOAD && step->dtype == TW_F32 &&
           plan->operands[step->operand]->dtype == TW_F32 &&
           plan->walk.axes[plan->walk.inner].strides[step->operand] == 1;
}

static tw_taps_kernel *plan_taps(const tw_simd *simd, tw_formula_plan *plan) {
    const tw_walk *walk = &plan->walk;
    tw_step_set steps = plan->passes[0];
    if (plan->pass_count < 2 || walk->outer >= walk->kept || walk->inner >= walk->kept ||
        walk->row_blocks > TW_MOST_TAPS)
        return NULL;
    int last = 63 - __builtin_clzll(steps), arg = plan->steps[last].args[0];
    bool weighted = plan->folded & tw_only(arg);
    const int *loads = weighted ? plan->steps[arg].args : (int[]){arg, arg};
    if (steps != (tw_only(last) | tw_only(arg) | tw_only(loads[0]) | tw_only(loads[1])) ||
        plan->steps[last].dtype != TW_F32 || !is_contiguous_float_load(plan, loads[0]) ||
        !is_contiguous_float_load(plan, loads[1]))
        return NULL;
    for (int i = 0; i < 2; i++)
        plan->tap_operands[i] = plan->steps[loads[i]].operand;
    tw_walk_block block;
    tw_walk_start(walk, 0, &block);
    for (plan->taps.count = 0; plan->taps.count < walk->row_blocks; plan->taps.count++) {
        plan->taps.values[plan->taps.count] = block.offsets[plan->tap_operands[0]];
        plan->taps.weights[plan->taps.count] = block.offsets[plan->tap_operands[1]];
        tw_walk_next(walk, walk->kept, walk->rank, &block);
    }
    return weighted ? simd->weighted_taps
                    : simd->taps[tw_reductions[plan->steps[last].reduction].combine];
}

void tw_plan_formula(const tw_simd *simd, const tw_formula *formula, const tw_box *box,
                     int row_rank, const tw_operand *inputs, const tw_operand *outputs,
                     tw_formula_plan *plan) {
    plan->steps = formula->steps;

    plan->inputs = formula->inputs;
    plan->stores = plan->constants = plan->along_row = plan->copied = plan->folded = 0;
    plan->direct = -1;
    int operands = formula->inputs + formula->outputs, last_use[TW_MAX_STEPS];
    for (int i = 0; i < operands; i++)
        plan->operands[i] = i < formula->inputs ? &inputs[i] : &outputs[i - formula->inputs];
    tw_walk_needs needs = {.capacity = TW_BLOCK_ELEMENTS, .steps = formula->count};
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        needs.in_order |= step->kind == TW_STEP_SCAN || tw_step_gives_index(step);
        plan->stores |= step->kind == TW_STEP_STORE ? tw_only(i) : 0;
        plan->constants |= step->kind == TW_STEP_CONSTANT ? tw_only(i) : 0;
        if (step->kind == TW_STEP_SCAN ||
            (step->kind == TW_STEP_STORE &&
             tw_has_row_stride(&outputs[step->operand], box, row_rank)))
            plan->along_row |= tw_only(i);
    }
    tw_walk_plan(&plan->walk, box, row_rank, operands, plan->operands, needs);
    plan_passes(plan, formula->count);
    plan_uses(plan, formula->count, last_use);
    plan_slots(plan, formula->count, last_use);
    plan->taps_kernel = plan_taps(simd, plan);
}
