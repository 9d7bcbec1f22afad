/* What no schedule of a stage can beat, found without a search. */
#include "map/mapper.h"

#include "base/integer.h"
#include "chip/mesh.h"

int64_t tw_touched_elements(const tw_map_work *work, const tw_work_operand *operand) {
    int64_t elements = 1;
    for (int i = 0; i < operand->dim_count; i++) {
        const tw_axis *axis = &work->axes[operand->dims[i]];
        int64_t extent = axis->extent;
        if (axis->role == TW_AXIS_WINDOW && axis->window.stride > 0) {
            const tw_window *window = &axis->window;
            int64_t positions = work->axes[axis->position].extent;
            int64_t reach =
                (positions - 1) * window->stride + (window->taps - 1) * window->dilation + 1;
            extent = tw_min(extent, tw_min(reach - window->before, positions * window->taps));
        }
        elements = tw_mul_sat(elements, tw_max(extent, 0));
    }
    return elements;
}

double tw_least_moving(const tw_chip *chip, const tw_group *group) {
    double bytes[TW_MEMORY_COUNT] = {0};
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (const tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++)
            if (!operand->chained)
                bytes[operand->memory] += (double)tw_dtype_bytes(
                    operand->dtype, tw_min(tw_touched_elements(work, operand), operand->elements));
    double cycles = bytes[TW_DRAM] / tw_bytes_per_cycle(chip, TW_DRAM);
    return chip->shared.size ? fmax(cycles, bytes[TW_SHARED] / tw_bytes_per_cycle(chip, TW_SHARED))
                             : cycles;
}

/* Each work as one block on one core. In a group a mask may spare about half of the blocks. */
double tw_least_computing(const tw_group *group) {
    double matrix = 0, vector = 0;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++) {
        tw_schedule whole = {
            .order = {TW_SIDE_M, TW_SIDE_N, TW_SIDE_K}, .input_slots = 1, .output_slots = 1};
        for (int axis = 0; axis < work->loop_rank; axis++)
            whole.span[axis] = whole.block[axis] = work->axes[axis].extent;
        tw_loops loops = tw_loops_of(work, &whole);
        tw_estimate estimate = tw_estimate_of(work, &whole, &loops);
        matrix += estimate.matrix;
        vector += estimate.vector;
    }
    return fmax(matrix, vector) / (group->count > 1 ? 2 : 1);
}
