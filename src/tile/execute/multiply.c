/* A matmul's arithmetic as the chip does it. */
#include "tile/execute/machine.h"

#include "base/integer.h"
#include "kernels/copy.h"
#include "tensor/narrow.h"

#include <math.h>

static void round_sums(const tw_machine *machine, const tw_box *box, const tw_operand *sums) {
    const tw_step steps[] = {
        {.kind = TW_STEP_LOAD, .dtype = TW_F32},
        {.kind = TW_STEP_MAP, .fn = TW_FN_CAST, .dtype = machine->accumulator},
        {.kind = TW_STEP_STORE, .dtype = machine->accumulator, .args = {1}},
    };
    tw_formula_run(machine->cpu, &(tw_formula){steps, TW_LENGTH(steps), 1, 1}, box, 0, sums, sums);
}

static void contract(tw_machine *machine, const tw_contraction *job) {
    tw_contract(machine->cpu, job);
    const tw_dtype_info *sums = &tw_dtypes[machine->accumulator];
    tw_box kept = job->box;
    kept.rank -= job->summed;
    if (job->c.dtype == TW_F32 && sums->is_float && sums->size && sums->size < 4)
        round_sums(machine, &kept, &job->c);
}

/* The top bits of a significand, with its hidden one. */
static float leading(float value, int bits) {
    uint32_t kept = tw_float_bits(value) & ~0U << (24 - bits);
    float result;
    memcpy(&result, &kept, sizeof result);
    return isfinite(value) ? result : value;
}

/* A copy of a factor that has only the bits of its significands after `skipped`, up to `bits`. */
static tw_operand piece_of(tw_machine *machine, const tw_box *box, const tw_operand *factor,
                           float *room, int skipped, int bits) {
    int64_t below = 0, above = 0;
    for (int axis = 0; axis < box->rank; axis++) {
        int64_t reach = (box->extents[axis] - 1) * factor->strides[axis];
        below -= tw_min(reach, 0);
        above += tw_max(reach, 0);
    }
    tw_operand source = {tw_element_at(factor->data, factor->dtype, -below), factor->dtype, {1}};
    tw_copy(machine->cpu, &(tw_box){1, {below + above + 1}}, &(tw_operand){room, TW_F32, {1}},
            &source);
    for (float *value = room; value <= room + below + above; value++)
        *value = !skipped           ? leading(*value, bits)
                 : isfinite(*value) ? leading(*value, bits) - leading(*value, skipped)
                                    : 0;
    tw_operand piece = *factor;
    piece.data = room + below;
    piece.dtype = TW_F32;
    return piece;
}

/* Dst rounds after each tile along the sum, which matters only if it is narrower than f32. */
static void contract_by_tiles(tw_machine *machine, tw_contraction job) {
    int last = job.box.rank - 1;
    int64_t depth = job.box.extents[last], step = machine->accumulator == TW_F32 ? depth : TW_TILE;
    for (int64_t done = 0; done < depth; done += step) {
        job.box.extents[last] = tw_min(step, depth - done);
        contract(machine, &job);
        job.a = tw_operand_at(&job.a, job.box.extents[last] * job.a.strides[last]);
        job.b = tw_operand_at(&job.b, job.box.extents[last] * job.b.strides[last]);
        job.accumulate = true;
    }
}

/* A Tensix core multiplies 7 bits of a by 5 of b, and its later phases add the next 5 of b, the
 * next 4 of a, and the product of both of those. */
static void multiply_in_phases(tw_machine *machine, const tw_contraction *whole) {
    enum { A_HIGH = 7, A_ALL = 11, B_HIGH = 5, B_ALL = 10 };
    tw_fidelity fidelity = machine->mesh->fidelity;
    tw_contraction job = *whole;
    job.round_to = TW_F32;
    job.a = piece_of(machine, &job.box, &whole->a, machine->pieces[0], 0,
                     fidelity == TW_HIFI4 ? A_ALL : A_HIGH);
    job.b = piece_of(machine, &job.box, &whole->b, machine->pieces[1], 0,
                     fidelity == TW_LOFI ? B_HIGH : B_ALL);
    contract_by_tiles(machine, job);
    if (fidelity != TW_HIFI3)
        return;
    job.a = piece_of(machine, &job.box, &whole->a, machine->pieces[0], A_HIGH, A_ALL);
    job.b = piece_of(machine, &job.box, &whole->b, machine->pieces[1], 0, B_HIGH);
    job.accumulate = true;
    contract_by_tiles(machine, job);
}

void tw_machine_multiply(tw_machine *machine, const tw_contraction *job) {
    if (machine->options.exact_numerics)
        tw_contract(machine->cpu, job);
    else if (machine->mesh && tw_dtypes[job->a.dtype].is_float && tw_dtypes[job->b.dtype].is_float)
        multiply_in_phases(machine, job);
    else
        contract(machine, job);
}
