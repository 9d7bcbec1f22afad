/* The mapper counts one cycle for a step of a whole array, in which the vTPU reads two tiles from
 * VMEM word by word. Every other rate is given for such a step. */
#include "targets/vtpu/cost_model.h"

#include "chip/families/vtpu.h"

enum { WORD_BYTES = 4, ACCESSES_PER_ELEMENT = 3 };

/* HBM is checked as the words are laid out, when the weights have shrunk to bf16. */
static const int64_t UNBOUNDED_BYTES = (int64_t)1 << 40;

static void state_units(tw_arena *arena, const tw_chip *vtpu, int64_t step, tw_chip *model) {
    int64_t element = ACCESSES_PER_ELEMENT * tw_vtpu_details_of(vtpu)->cycles.access;
    TW_CHIP_STATE(arena, model, cores, vtpu->cores);
    TW_CHIP_STATE(arena, model, stage_cycles, 0);
    TW_CHIP_STATE(arena, model, matrix.count, vtpu->matrix.count);
    TW_CHIP_STATE(arena, model, matrix.rows, TW_VTPU_TILE);
    TW_CHIP_STATE(arena, model, matrix.cols, TW_VTPU_TILE);
    TW_CHIP_STATE(arena, model, matrix.dataflow, TW_DATAFLOW_OS);
    TW_CHIP_STATE(arena, model, matrix.packing, 1);
    TW_CHIP_STATE(arena, model, vector.lanes, step / element);
    TW_CHIP_STATE(arena, model, vector.latency, 16);
}

/* One DMA engine moves single words, at one pace for HBM and CMEM. */
static void state_memories(tw_arena *arena, const tw_chip *vtpu, int64_t step,
                           tw_vtpu_steering steering, tw_chip *model) {
    double words = (double)step / (double)tw_vtpu_details_of(vtpu)->cycles.dma_word;
    int64_t bytes = (int64_t)(WORD_BYTES * words / steering.load_cost) + 1;
    TW_CHIP_STATE(arena, model, scratchpad.size, steering.block_bytes);
    TW_CHIP_STATE(arena, model, scratchpad.bandwidth, (double)step * WORD_BYTES * model->clock);
    TW_CHIP_STATE(arena, model, shared.size, vtpu->shared.size);
    TW_CHIP_STATE(arena, model, shared.bandwidth, (double)bytes * model->clock);
    TW_CHIP_STATE(arena, model, shared.latency, 0);
    TW_CHIP_STATE(arena, model, dma.shared_reads, TW_READS_APART);
    TW_CHIP_STATE(arena, model, dram.size, UNBOUNDED_BYTES);
    TW_CHIP_STATE(arena, model, dram.bandwidth, (double)bytes * model->clock);
    TW_CHIP_STATE(arena, model, dram.latency, 0);
    TW_CHIP_STATE(arena, model, dram.burst, WORD_BYTES);
    TW_CHIP_STATE(arena, model, dram.shortest_run, WORD_BYTES);
}

tw_status tw_vtpu_cost_model(tw_arena *arena, const tw_chip *vtpu, tw_vtpu_steering steering,
                             tw_chip *model, tw_error *err) {
    int64_t step = 2 * tw_vtpu_details_of(vtpu)->cycles.access * TW_VTPU_TILE * TW_VTPU_TILE;
    *model = (tw_chip){0};
    TW_CHIP_STATE(arena, model, name, vtpu->name);
    TW_CHIP_STATE(arena, model, clock, 1e9);
    state_units(arena, vtpu, step, model);
    state_memories(arena, vtpu, step, steering, model);
    return tw_chip_complete(arena, model, err);
}
