#include "targets/vtpu/execute.h"

#include "base/integer.h"
#include "targets/vtpu/footprint.h"
#include "targets/vtpu/units.h"

#include <string.h>

/* The counters' own formulas, which are not the hardware's costs. */
enum { COUNTED_LANES = 16, COUNTED_HBM_LATENCY = 80, COUNTED_HBM_BYTES = 32 };

tw_vtpu_machine *tw_vtpu_machine_create(tw_arena *arena, const tw_chip *chip) {
    tw_vtpu_machine machine = {arena, chip, .scratch = tw_alloc(arena, chip->scratchpad.size, 1)};
    machine.is_rtl = tw_vtpu_details_of(chip)->arithmetic == TW_VTPU_RTL;
    for (uint32_t space = 0; space < TW_VTPU_SPACES; space++)
        machine.spaces[space] = tw_alloc(arena, tw_vtpu_space_size(chip, space), 1);
    return TW_CLONE(arena, &machine, 1);
}

static void copy(tw_vtpu_machine *machine, const tw_vtpu_instruction *in) {
    memmove(machine->spaces[in->dst_space] + in->dst, machine->spaces[in->src_space] + in->src0,
            in->length);
    machine->counters.dma_bytes += in->length;
    if (in->dst_space == TW_VTPU_HBM || in->src_space == TW_VTPU_HBM)
        machine->counters.hbm_stall_cycles +=
            COUNTED_HBM_LATENCY + tw_ceil_div(in->length, COUNTED_HBM_BYTES);
}

static void compute(tw_vtpu_machine *machine, const tw_vtpu_instruction *in,
                    const tw_vtpu_footprint *footprint) {
    tw_vtpu_counters *counters = &machine->counters;
    tw_vtpu_unit_work *work = tw_vtpu_multiply;
    if (in->opcode == TW_VTPU_MATMUL) {
        counters->mxu_active_cycles += (int64_t)in->k * __builtin_popcount(footprint->cores);
    } else if (in->opcode == TW_VTPU_VECTOR_OP) {
        work = tw_vtpu_map;
        counters->vector_active_cycles += tw_ceil_div(in->length, COUNTED_LANES);
    } else {
        work = tw_vtpu_reduce;
        counters->reduce_active_cycles += tw_ceil_div(in->length, COUNTED_LANES);
    }
    for (int core = 0; core < TW_VTPU_CORES; core++)
        if (footprint->cores >> core & 1)
            work(in, machine->is_rtl, machine->spaces[TW_VTPU_VMEM0 + core], machine->scratch);
}

tw_status tw_vtpu_execute(tw_vtpu_machine *machine, const tw_vtpu_program *program, int stop,
                          tw_error *err) {
    for (machine->halted = false; !machine->halted && machine->pc != stop; machine->pc++) {
        tw_vtpu_instruction in;
        tw_vtpu_footprint footprint;
        if (tw_vtpu_fetch(machine->chip, program, machine->pc, &in, &footprint, err) != TW_OK)
            return tw_context(err, "%s", tw_vtpu_place(machine->arena, program, machine->pc));
        if (footprint.count == 0)
            machine->halted = in.opcode == TW_VTPU_HALT;
        else if (in.opcode == TW_VTPU_CLEAR)
            memset(machine->spaces[in.dst_space] + in.dst, 0, in.length);
        else if (tw_vtpu_unit_of(&in) == TW_VTPU_DMA_UNIT)
            copy(machine, &in);
        else
            compute(machine, &in, &footprint);
        if (footprint.count > 0 && footprint.ranges[0].space == TW_VTPU_HBM)
            machine->hbm_written_end =
                tw_max(machine->hbm_written_end, (int64_t)in.dst + in.length);
        machine->counters.instructions_retired++;
    }
    return TW_OK;
}
