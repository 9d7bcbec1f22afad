/* A formula runs a step at a time over blocks that stay in the first-level cache. Rows that span
 * several blocks take a pass for each layer of reductions, and a last one to store. */
#include "kernels/formula.h"

#include "kernels/cpu.h"
#include "kernels/plane.h"
#include "kernels/steps.h"
#include "kernels/walk.h"

/* Slots are staggered so that the same element of two of them is not in the same cache set. */
enum { BLOCK_ELEMENTS = 1024, SLOT_BYTES = 8 * BLOCK_ELEMENTS + 320 };
_Static_assert(2 * TW_MAX_STEPS * SLOT_BYTES <= TW_FORMULA_SCRATCH, "a step has up to two slots");

typedef uint64_t step_set;
#define EACH_STEP(i, set) \
    for (step_set left = (set), i; left && ((i) = __builtin_ctzll(left), true); left &= left - 1)

typedef struct {
    const tw_step *steps;
    int inputs;
    const tw_operand *operands[TW_MAX_WALKED]; /* inputs, then outputs */
    tw_walk walk;
    int passes;
    step_set evaluated[TW_MAX_STEPS + 1]; /* in each pass */
    step_set stores, constants;
    step_set along_row; /* scans, and stores of whole rows */
    step_set copied;    /* loads that may not stay in their input, which a store could overwrite */
    step_set folded;    /* products that their one user, a sum, multiplies as it adds */
    int direct;         /* the store whose argument is computed straight into its output, or -1 */
    uint8_t slots[TW_MAX_STEPS], running_slots[TW_MAX_STEPS];
} formula_plan;

typedef struct {
    const formula_plan *plan;
    tw_cpu *thread;
    tw_walk_block block;
    bool starts_row;
    step_set due; /* the stores to make for this block */
    tw_plane values[TW_MAX_STEPS];
} formula_state;

int tw_step_arity(const tw_step *step) {
    if (step->kind == TW_STEP_MAP)
        return tw_fns[step->fn].arity;
    return step->kind != TW_STEP_LOAD && step->kind != TW_STEP_CONSTANT;
}

static step_set only(int step) {
    return (step_set)1 << step;
}

static bool gives_index(const tw_step *step) {
    return step->kind == TW_STEP_REDUCE && tw_reductions[step->reduction].gives_index;
}

static bool is_float_map(const tw_step *step, tw_fn fn) {
    return step->kind == TW_STEP_MAP && step->fn == fn && tw_register_type(step->dtype) == TW_F32;
}

/* A pass evaluates what its reductions or stores need, back to the reductions of earlier passes. */
static void plan_passes(formula_plan *plan, int count) {
    step_set needs[TW_MAX_STEPS];
    int pass[TW_MAX_STEPS];
    plan->passes = 1;
    plan->evaluated[0] = 0;
    step_set last = 0;
    for (int i = 0; i < count; i++) {
        const tw_step *step = &plan->steps[i];
        needs[i] = only(i);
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
        for (; plan->passes < pass[i] + 2; plan->passes++)
            plan->evaluated[plan->passes] = 0;
        plan->evaluated[pass[i]] |= needs[i];
    }
    plan->evaluated[plan->passes - 1] = last;
}

/* Notes the last step that reads each value; stores read theirs at the end. */
static void plan_uses(formula_plan *plan, int count, int *last_use) {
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
            plan->folded |= only(i - 1);
        if (step->kind != TW_STEP_STORE)
            continue;
        if (plan->stores != only(i))
            plan->copied |= only(step->args[0]);
        if (step->args[0] == last_computed && plan->steps[last_computed].kind == TW_STEP_MAP)
            plan->direct = i;
    }
}

/* Reductions, scans and constants outlive a block, so they take slots from the top for good. */
static void plan_slots(formula_plan *plan, int count, const int *last_use) {
    step_set taken = 0;
    int lasting = 2 * TW_MAX_STEPS;
    for (int i = 0; i < count; i++) {
        const tw_step *step = &plan->steps[i];
        if (step->kind == TW_STEP_SCAN || gives_index(step))
            plan->running_slots[i] = --lasting;
        if (step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_CONSTANT) {
            plan->slots[i] = --lasting;
        } else if (step->kind != TW_STEP_STORE) {
            plan->slots[i] = __builtin_ctzll(~taken);
            taken |= only(plan->slots[i]);
        }
        for (int j = tw_step_arity(step) - 1; j >= 0; j--) {
            const int arg = step->args[j];
            tw_step_kind kind = plan->steps[arg].kind;
            if (last_use[arg] == i && kind != TW_STEP_REDUCE && kind != TW_STEP_CONSTANT)
                taken &= ~only(plan->slots[arg]);
        }
    }
}

static void *slot(const formula_state *state, int index) {
    return state->thread->formula_scratch + (size_t)index * SLOT_BYTES;
}

static tw_plane operand_plane(const formula_state *state, int index) {
    const formula_plan *plan = state->plan;
    return tw_walk_plane(&plan->walk, &state->block, index, plan->operands[index]);
}

static void load_value(formula_state *state, int id) {
    const tw_step *step = &state->plan->steps[id];
    tw_plane from = operand_plane(state, step->operand), *value = &state->values[id];
    bool usable = from.dtype == step->dtype && from.dtype == tw_register_type(from.dtype);
    if (usable && (from.step == 0 || from.step == 1) && !(state->plan->copied & only(id))) {
        *value = from;
        return;
    }
    tw_area area = state->block.area;
    *value =
        tw_value_at(slot(state, state->plan->slots[id]), step->dtype, area, from.pitch, from.step);
    /* A float is rounded only by a cast or a store. */
    bool floats = tw_dtypes[step->dtype].is_float;
    tw_copy_plane(state->thread->simd, tw_distinct_area(area, value), *value,
                  floats ? value->dtype : step->dtype, from);
}

static void map_value(formula_state *state, int id) {
    const formula_plan *plan = state->plan;
    const tw_step *step = &plan->steps[id];
    int arity = tw_fns[step->fn].arity;
    tw_plane args[3], *value = &state->values[id];
    bool down = false, along = false;
    for (int i = 0; i < arity; i++) {
        args[i] = state->values[step->args[i]];
        down |= args[i].pitch != 0;
        along |= args[i].step != 0;
    }
    *value = tw_value_at(slot(state, plan->slots[id]), step->dtype, state->block.area, down, along);
    if (plan->direct >= 0 && plan->steps[plan->direct].args[0] == id &&
        state->due & only(plan->direct)) {
        tw_plane to = operand_plane(state, plan->inputs + plan->steps[plan->direct].operand);
        if (to.dtype == value->dtype && to.step == 1 && along && (to.pitch != 0) == down)
            *value = to;
    }
    tw_map_block(state->thread->simd, step, plan->steps[step->args[arity - 1]].dtype,
                 tw_distinct_area(state->block.area, value), value, args);
}

static tw_running running_of(const formula_state *state, int id) {
    const formula_plan *plan = state->plan;
    const tw_step *step = &plan->steps[id];
    bool down = plan->walk.outer < plan->walk.kept, along = plan->walk.inner < plan->walk.kept;
    bool apart = step->kind == TW_STEP_SCAN || gives_index(step);
    tw_dtype dtype = gives_index(step) ? plan->steps[step->args[0]].dtype : step->dtype;
    tw_area area = state->block.area;
    void *own = slot(state, plan->slots[id]);
    tw_running running = {
        step->reduction, dtype,
        tw_value_at(apart ? slot(state, plan->running_slots[id]) : own, dtype, area, down, along),
        tw_value_at(own, TW_I64, area, down, along)};
    if (state->starts_row)
        tw_running_start(state->thread->simd, &running, area);
    return running;
}

static void reduce_value(formula_state *state, int id) {
    const tw_step *step = &state->plan->steps[id];
    const tw_simd *simd = state->thread->simd;
    const tw_plane *values = state->values, *arg = &values[step->args[0]];
    tw_running running = running_of(state, id);
    tw_area area = state->block.area;
    state->values[id] = gives_index(step) ? running.index : running.total;
    if (step->kind == TW_STEP_SCAN) {
        state->values[id] = tw_value_at(running.index.data, step->dtype, area, true, true);
        tw_scan_block(&running, area, &values[id], arg);
    } else if (gives_index(step)) {
        tw_locate_block(&running, area, state->block.place, arg);
    } else if (state->plan->folded & only(step->args[0])) {
        const int *factors = step[-1].args;
        simd->multiply_add(area, &running.total,
                           (tw_plane[]){values[factors[0]], values[factors[1]], running.total});
    } else {
        tw_reduce_block(simd, &running, area, arg);
    }
}

static void store_value(const formula_state *state, int id) {
    const formula_plan *plan = state->plan;
    const tw_step *step = &plan->steps[id];
    tw_plane to = operand_plane(state, plan->inputs + step->operand);
    const tw_plane *value = &state->values[step->args[0]];
    if (value->data != to.data || plan->steps[step->args[0]].kind != TW_STEP_MAP)
        tw_copy_plane(state->thread->simd, tw_distinct_area(state->block.area, &to), to, to.dtype,
                      *value);
}

static void run_pass(formula_state *state, step_set steps) {
    const formula_plan *plan = state->plan;
    const tw_walk *walk = &plan->walk;
    step_set stores = steps & plan->stores;
    int64_t blocks = walk->row_blocks;
    if (stores && !(steps & plan->along_row))
        blocks = 1;
    for (int64_t i = 0; i < blocks; i++) {
        state->starts_row = i == 0;
        state->due = i == blocks - 1 ? stores : stores & plan->along_row;
        EACH_STEP(id, steps & ~plan->stores & ~plan->folded) {
            tw_step_kind kind = plan->steps[id].kind;
            if (kind == TW_STEP_LOAD)
                load_value(state, id);
            else if (kind == TW_STEP_MAP)
                map_value(state, id);
            else if (kind != TW_STEP_CONSTANT)
                reduce_value(state, id);
        }
        EACH_STEP(id, state->due) store_value(state, id);
        if (blocks > 1)
            tw_walk_next(walk, walk->kept, walk->rank, &state->block);
    }
}

static void run_rows(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const formula_plan *plan = context;
    formula_state state;
    state.plan = plan;
    state.thread = thread;
    EACH_STEP(id, plan->constants) {
        const tw_step *step = &plan->steps[id];
        tw_plane *value = &state.values[id];
        *value = (tw_plane){slot(&state, plan->slots[id]), tw_register_type(step->dtype), 0, 0};
        tw_store_scalar(value->dtype, value->data, 0, step->value);
    }
    tw_walk_start(&plan->walk, first, &state.block);
    for (int64_t i = first; i < end; i++) {
        for (int pass = 0; pass < plan->passes; pass++)
            run_pass(&state, plan->evaluated[pass]);
        tw_walk_next(&plan->walk, 0, plan->walk.kept, &state.block);
    }
}

static bool has_row_stride(const tw_operand *operand, const tw_box *box, int row_rank) {
    for (int i = box->rank - row_rank; i < box->rank; i++)
        if (operand->strides[i])
            return true;
    return false;
}

/* Empty rows reduce to the identity, and have no elements to load or store. */
static void run_empty_rows(tw_cpu *cpu, const tw_formula *formula, const tw_box *box, int row_rank,
                           const tw_operand *inputs, const tw_operand *outputs) {
    tw_step steps[TW_MAX_STEPS];
    for (int i = 0; i < formula->count; i++) {
        tw_step *step = &steps[i];
        *step = formula->steps[i];
        bool moves = step->kind == TW_STEP_LOAD || step->kind == TW_STEP_STORE;
        const tw_operand *operands = step->kind == TW_STEP_LOAD ? inputs : outputs;
        if (step->kind == TW_STEP_REDUCE && !gives_index(step))
            step->value = tw_reduction_identity(step->reduction, step->dtype);
        else if (gives_index(step) ||
                 (moves && has_row_stride(&operands[step->operand], box, row_rank)))
            step->value = (tw_scalar){0};
        else
            continue;
        step->kind = TW_STEP_CONSTANT;
    }
    tw_box kept = *box;
    kept.rank -= row_rank;
    tw_formula_run(cpu, &(tw_formula){steps, formula->count, formula->inputs, formula->outputs},
                   &kept, 0, inputs, outputs);
}

void tw_formula_run(tw_cpu *cpu, const tw_formula *formula, const tw_box *box, int row_rank,
                    const tw_operand *inputs, const tw_operand *outputs) {
    if (formula->outputs == 0 || tw_box_volume(box, 0, box->rank - row_rank) == 0)
        return;
    if (tw_box_volume(box, 0, box->rank) == 0) {
        run_empty_rows(cpu, formula, box, row_rank, inputs, outputs);
        return;
    }
    formula_plan plan;
    plan.steps = formula->steps;
    plan.inputs = formula->inputs;
    plan.stores = plan.constants = plan.along_row = plan.copied = plan.folded = 0;
    plan.direct = -1;
    int operands = formula->inputs + formula->outputs, last_use[TW_MAX_STEPS];
    for (int i = 0; i < operands; i++)
        plan.operands[i] = i < formula->inputs ? &inputs[i] : &outputs[i - formula->inputs];
    tw_walk_needs needs = {.capacity = BLOCK_ELEMENTS, .steps = formula->count};
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        needs.in_order |= step->kind == TW_STEP_SCAN || gives_index(step);
        plan.stores |= step->kind == TW_STEP_STORE ? only(i) : 0;
        plan.constants |= step->kind == TW_STEP_CONSTANT ? only(i) : 0;
        if (step->kind == TW_STEP_SCAN ||
            (step->kind == TW_STEP_STORE && has_row_stride(&outputs[step->operand], box, row_rank)))
            plan.along_row |= only(i);
    }
    tw_walk_plan(&plan.walk, box, row_rank, operands, plan.operands, needs);
    plan_passes(&plan, formula->count);
    plan_uses(&plan, formula->count, last_use);
    plan_slots(&plan, formula->count, last_use);
    tw_share_range(cpu, plan.walk.kept_blocks, plan.walk.elements * formula->count / 2, run_rows,
                   &plan);
}
