/* A library's general kernels do work of their own before their first tile. */
#include "map/group/library.h"

/* Rows that are sharded in L1 have kernels of their own, which are not known to start so slowly. */
static bool reduces_rows_from_dram(const tw_mapper *mapper, const tw_map_work *work) {
    if (!tw_work_axes(work, TW_AXIS_ROW) || work->rank > work->loop_rank)
        return false;
    for (const tw_work_operand *input = work->operands; input < tw_work_output(work); input++)
        if (input->memory == TW_DRAM &&
            mapper->values.items[input->value].role != TW_BUFFER_CONSTANT)
            return true;
    return false;
}

int64_t tw_library_setup(const tw_mapper *mapper, const tw_group *group, bool is_first) {
    const tw_mesh *mesh = tw_imitated_mesh(mapper);
    if (!mesh)
        return 0;
    int64_t host = is_first && mapper->options->keeps_state ? mesh->vendor.pass_gap : 0;
    const tw_map_work *work = tw_main_work(group);
    if (work->kind == TW_NEST_CONTRACTION)
        return host;
    return host + (reduces_rows_from_dram(mapper, work) ? mesh->vendor.reduction_gap
                                                        : mesh->vendor.formula_gap);
}
