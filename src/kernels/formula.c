#include "kernels/formula.h"

#include "kernels/cpu.h"
#include "kernels/formula_plan.h"
#include "kernels/plane.h"
#include "kernels/steps.h"

/* Slots are staggered so that the same element of two of them is not in the same cache set. */
enum { SLOT_BYTES = 8 * TW_BLOCK_ELEMENTS + 1088 };
_Static_assert(2 * TW_MAX_STEPS * SLOT_BYTES <= TW_FORMULA_SCRATCH, "a step has up to two slots");

#define EACH_STEP(i, set) \
    for (tw_step_set left = (set), i; left && ((i) = __builtin_ctzll(left), true); left &= left - 1)

typedef struct {
    const tw_formula_plan *plan;
    tw_cpu *thread;
    tw_walk_block block;
    bool starts_row;
    tw_step_set due; /* the stores to make for this block */
    tw_plane values[TW_MAX_STEPS];
} formula_state;

static void *slot(const formula_state *state, int index) {
    return state->thread->formula_scratch + (size_t)index * SLOT_BYTES;
}

static tw_plane operand_plane(const formula_state *state, int index) {
    const tw_formula_plan *plan = state->plan;
    return tw_walk_plane(&plan->walk, &state->block, index, plan->operands[index]);
}

static void load_value(formula_state *state, int id) {
    const tw_step *step = &state->plan->steps[id];
    tw_plane from = operand_plane(state, step->operand), *value = &state->values[id];
    bool usable = from.dtype == step->dtype && from.dtype == tw_register_type(from.dtype);
    if (usable && (from.step == 0 || from.step == 1) && !(state->plan->copied & tw_only(id))) {
        *value = from;
        return;
    }
    tw_plane_size area = state->block.area;
    *value =
        tw_value_at(slot(state, state->plan->slots[id]), step->dtype, area, from.pitch, from.step);
    /* A float is rounded only by a cast or a store. */
    bool floats = tw_dtypes[step->dtype].is_float;
    tw_copy_plane(state->thread->simd, tw_distinct_area(area, value), *value,
                  floats ? value->dtype : step->dtype, from);
}

static void map_value(formula_state *state, int id) {
    const tw_formula_plan *plan = state->plan;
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
        state->due & tw_only(plan->direct)) {
        tw_plane to = operand_plane(state, plan->inputs + plan->steps[plan->direct].operand);
        if (to.dtype == value->dtype && to.step == 1 && along && (to.pitch != 0) == down)
            *value = to;
    }
    tw_map_block(state->thread->simd, step, plan->steps[step->args[arity - 1]].dtype,
                 tw_distinct_area(state->block.area, value), value, args);
}

static tw_running running_of(const formula_state *state, int id) {
    const tw_formula_plan *plan = state->plan;
    const tw_step *step = &plan->steps[id];
    bool down = plan->walk.outer < plan->walk.kept, along = plan->walk.inner < plan->walk.kept;
    bool apart = step->kind == TW_STEP_SCAN || tw_step_gives_index(step);
    tw_dtype dtype = tw_step_gives_index(step) ? plan->steps[step->args[0]].dtype : step->dtype;
    tw_plane_size area = state->block.area;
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
    tw_plane_size area = state->block.area;
    state->values[id] = tw_step_gives_index(step) ? running.index : running.total;
    if (step->kind == TW_STEP_SCAN) {
        state->values[id] = tw_value_at(running.index.data, step->dtype, area, true, true);
        tw_scan_block(&running, area, &values[id], arg);
    } else if (tw_step_gives_index(step)) {
        tw_locate_block(&running, area, state->block.place, arg);
    } else if (state->plan->folded & tw_only(step->args[0])) {
        const int *factors = step[-1].args;
        simd->multiply_add(area, &running.total,
                           (tw_plane[]){values[factors[0]], values[factors[1]], running.total});
    } else {
        tw_reduce_block(simd, &running, area, arg);
    }
}

static void store_value(const formula_state *state, int id) {
    const tw_formula_plan *plan = state->plan;
    const tw_step *step = &plan->steps[id];
    tw_plane to = operand_plane(state, plan->inputs + step->operand);
    const tw_plane *value = &state->values[step->args[0]];
    if (value->data != to.data || plan->steps[step->args[0]].kind != TW_STEP_MAP)
        tw_copy_plane(state->thread->simd, tw_distinct_area(state->block.area, &to), to, to.dtype,
                      *value);
}

static void run_pass(formula_state *state, tw_step_set steps) {
    const tw_formula_plan *plan = state->plan;
    const tw_walk *walk = &plan->walk;
    tw_step_set stores = steps & plan->stores;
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

static void run_taps(formula_state *state) {
    const tw_formula_plan *plan = state->plan;
    int id = 63 - __builtin_clzll(plan->passes[0]);
    const tw_plane args[] = {operand_plane(state, plan->tap_operands[0]),
                             operand_plane(state, plan->tap_operands[1])};
    state->values[id] =
        tw_value_at(slot(state, plan->slots[id]), TW_F32, state->block.area, true, true);
    plan->taps_kernel(state->block.area, &state->values[id], args, &plan->taps);
}

static void run_rows(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const tw_formula_plan *plan = context;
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
        if (plan->taps_kernel)
            run_taps(&state);
        for (int pass = plan->taps_kernel != NULL; pass < plan->pass_count; pass++)
            run_pass(&state, plan->passes[pass]);
        tw_walk_next(&plan->walk, 0, plan->walk.kept, &state.block);
    }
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
        if (step->kind == TW_STEP_REDUCE && !tw_step_gives_index(step))
            step->value = tw_reduction_identity(step->reduction, step->dtype);
        else if (tw_step_gives_index(step) ||
                 (moves && tw_has_row_stride(&operands[step->operand], box, row_rank)))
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
    tw_formula_plan plan;
    tw_plan_formula(cpu->simd, formula, box, row_rank, inputs, outputs, &plan);
    tw_share_range(cpu, plan.walk.kept_blocks, plan.walk.elements * formula->count / 2, run_rows,
                   &plan);
}
