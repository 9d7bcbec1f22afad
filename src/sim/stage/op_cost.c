#include "sim/stage/op_cost.h"

#include "sim/stage/sparsity.h"

#include <math.h>
#include <string.h>

typedef struct {
    const tw_decoded_stage *decoded;
    const int64_t *values;
    int partition;
    tw_ratio sparsity;
    tw_ring_load link;
    bool is_void; /* a copy that can deliver nothing, whose regions the verifier does not bound */
} op_context;

static int64_t extent_of(const op_context *at, const tw_region *region, int axis) {
    return at->is_void ? 0 : tw_max(0, tw_expr_value(region->spans[axis].extent, at->values));
}

static const tw_buffer *buffer_of(const op_context *at, const tw_region *region) {
    return &at->decoded->program->buffers.items[region->buffer];
}

static void find_axes(const op_context *at, const tw_region *region, int scattered_axis,
                      tw_access_axis *axes) {
    for (int i = 0; i < region->rank; i++)
        axes[i] = (tw_access_axis){extent_of(at, region, i),
                                   i == scattered_axis ? TW_SCATTERED : region->spans[i].stride};
}

static tw_memory_access access_of(const op_context *at, const tw_region *region,
                                  int scattered_axis) {
    const tw_decoded_stage *decoded = at->decoded;
    const tw_buffer *buffer = buffer_of(at, region);
    tw_access_axis axes[TW_MAX_AXES];
    find_axes(at, region, scattered_axis, axes);
    tw_memory_access access =
        tw_access_of(decoded->chip, buffer->memory, buffer->dtype, axes, region->rank);
    access.partition = tw_home_partition(decoded->chip, at->partition, buffer->address);
    return access;
}

static void count_bytes(const op_context *at, tw_op_cost *work, const tw_memory_access *access,
                        tw_count if_dram, int64_t times) {
    tw_count count = access->memory == TW_DRAM                           ? if_dram
                     : access->memory == TW_SHARED && !at->decoded->mesh ? TW_COUNT_SHARED
                                                                         : TW_COUNT_SCRATCHPAD;
    work->counts[count] = tw_add_sat(work->counts[count], tw_mul_sat(access->bytes, times));
}

static const tw_mesh_copy *mesh_copy_of(const op_context *at, const tw_statement *statement) {
    const tw_copy_op *copy = statement->copy;
    const tw_region *regions[TW_ENDS] = {&copy->from, &copy->to, copy->indices};
    tw_mesh_copy *result = TW_NEW(at->decoded->arena, tw_mesh_copy, 1);
    for (int i = 0; i < TW_ENDS && regions[i]; i++) {
        bool is_indexed = copy->indices && i == copy->indexed.scatters;
        tw_access_axis axes[TW_MAX_AXES];
        find_axes(at, regions[i], is_indexed ? copy->indexed.axis : -1, axes);
        result->ends[i] =
            tw_mesh_end_of(at->decoded->chip,
                           &(tw_mesh_access){buffer_of(at, regions[i]), 0, axes, regions[i]->rank});
    }
    result->noc = tw_stream_noc(statement->stream);
    result->receivers = copy->receivers ? tw_receivers_at(copy->receivers, at->values)
                                        : (tw_core_box){0, 0, -1, -1};
    result->banks_are_alike = !at->decoded->uses_single_banks;
    return result;
}

static tw_op_cost copy_cost(const op_context *at, const tw_statement *statement) {
    const tw_copy_op *copy = statement->copy;
    int axis = copy->indices ? copy->indexed.axis : -1;
    tw_transfer transfer = {
        .from = access_of(at, &copy->from, copy->indexed.scatters ? -1 : axis),
        .to = access_of(at, &copy->to, copy->indexed.scatters ? axis : -1),
        .partition = at->partition,
        .receivers =
            copy->receivers ? tw_cores_in(tw_receivers_at(copy->receivers, at->values)) : 0,
    };
    tw_dtype dtype = buffer_of(at, &copy->from)->dtype;
    transfer.from.bytes = tw_sparse_bytes(transfer.from.bytes, dtype, at->sparsity);
    transfer.from.cost = tw_sparse_bytes(transfer.from.cost, dtype, at->sparsity);
    if (copy->indices)
        transfer.indices = access_of(at, copy->indices, -1);
    tw_op_cost work = {0};
    if (at->link.sharers) {
        tw_transfer_plan plan =
            tw_plan_send(at->decoded->arena, at->decoded->chip, at->link, transfer.to.bytes);
        work.plan = TW_CLONE(at->decoded->arena, &plan, 1);
    } else if (at->decoded->mesh) {
        work.mesh_copy = mesh_copy_of(at, statement);
    } else {
        tw_transfer_plan plan = tw_plan_transfer(at->decoded->arena, at->decoded->chip, &transfer);
        work.plan = TW_CLONE(at->decoded->arena, &plan, 1);
    }
    count_bytes(at, &work, &transfer.from, TW_COUNT_DRAM_READ, 1);
    count_bytes(at, &work, &transfer.indices, TW_COUNT_DRAM_READ, 1);
    count_bytes(at, &work, &transfer.to, TW_COUNT_DRAM_WRITE,
                copy->receivers ? transfer.receivers : 1);
    bool uses_dram = work.counts[TW_COUNT_DRAM_READ] || work.counts[TW_COUNT_DRAM_WRITE];
    work.unit = uses_dram ? TW_UNIT_DRAM : TW_UNIT_LINK;
    return work;
}

static int64_t whole(double count) {
    return llround(fmin(count, 0x1p62));
}

static tw_op_cost unit_cost(tw_unit unit, tw_cost cost, tw_count operations) {
    tw_op_cost work = {
        .unit = unit, .busy = tw_ticks_of(cost.busy), .latency = tw_ticks_of(cost.latency)};
    work.counts[operations] = whole(cost.operations);
    work.counts[TW_COUNT_SCRATCHPAD] = whole(cost.scratchpad_bytes);
    work.counts[TW_COUNT_STALLED_TICKS] = tw_ticks_of(cost.stalled);
    return work;
}

static tw_op_cost matmul_cost(const op_context *at, const tw_matmul_op *op) {
    tw_matmul_shape shape = {.precision = op->precision,
                             .a = buffer_of(at, &op->a)->dtype,
                             .b = buffer_of(at, &op->b)->dtype,
                             .is_whole_sum = tw_never_accumulates(op),
                             .subblock_m = op->subblock_m,
                             .subblock_n = op->subblock_n,
                             .sparsity = at->sparsity};
    shape.batch = shape.m = shape.n = shape.k = shape.taps = 1;
    for (int axis = 0, rank = op->a.rank; axis < rank; axis++) {
        int64_t *size = axis >= rank - op->summed
                            ? axis == rank - 1 || op->is_joined ? &shape.k : &shape.taps
                        : !op->b.spans[axis].stride ? &shape.m
                        : !op->a.spans[axis].stride ? &shape.n
                                                    : &shape.batch;
        *size = tw_mul_sat(*size, extent_of(at, &op->a, axis));
    }
    return unit_cost(TW_UNIT_MATRIX, tw_matmul_cost(at->decoded->chip, &shape),
                     TW_COUNT_ARRAY_OPERATIONS);
}

static tw_op_cost vector_cost(const op_context *at, const tw_vector_op *op) {
    tw_vector_shape shape = {.rank = op->outputs->rank, .row_rank = op->row_rank};
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.extents[axis] = extent_of(at, op->outputs, axis);
        for (int i = 0; i < op->formula.inputs; i++)
            shape.strides[i][axis] = op->inputs[i].spans[axis].stride;
    }
    for (int i = 0; i < op->formula.inputs; i++)
        shape.inputs[i] = buffer_of(at, &op->inputs[i])->dtype;
    for (int i = 0; i < op->formula.outputs; i++)
        shape.outputs[i] = buffer_of(at, &op->outputs[i])->dtype;
    tw_cost cost = tw_vector_cost(at->decoded->chip, &op->formula, &shape);
    return unit_cost(TW_UNIT_VECTOR, cost, TW_COUNT_VECTOR_OPERATIONS);
}

static bool is_void(const tw_statement *statement, const int64_t *values) {
    const tw_copy_op *copy = statement->kind == TW_DO_COPY ? statement->copy : NULL;
    return copy && (!tw_cores_in(tw_receivers_at(copy->receivers, values)) ||
                    (copy->indices && copy->indexed.limit < 1));
}

static const tw_op_cost *new_cost(const op_context *at, const tw_decoded_statement *info) {
    const tw_statement *statement = info->statement;
    tw_op_cost work = statement->kind == TW_DO_COPY     ? copy_cost(at, statement)
                      : statement->kind == TW_DO_MATMUL ? matmul_cost(at, statement->matmul)
                                                        : vector_cost(at, statement->vector);
    work.key = TW_CLONE(at->decoded->arena, info->key, info->sizes + 1);
    return TW_CLONE(at->decoded->arena, &work, 1);
}

static int64_t value_of(const tw_decoded_statement *info, int i, const int64_t *values,
                        const int64_t *subexprs) {
    return subexprs ? subexprs[info->subexprs[i]] : tw_expr_value(info->varying.items[i], values);
}

const tw_op_cost *tw_op_cost_of(tw_decoded_stage *decoded, tw_decoded_statement *info,
                                const int64_t *values, const int64_t *subexprs, int partition) {
    enum { SEARCHED_IN_TURN = 8 }; /* most operations have a full size and a few remainders */
    size_t key_size = (size_t)(info->sizes + 1) * sizeof *info->key;
    if (!info->key)
        info->key = tw_alloc(decoded->arena, 1, key_size);
    for (int i = 0; i < info->sizes; i++)
        info->key[i] = value_of(info, i, values, subexprs);
    info->key[info->sizes] = info->statement->kind == TW_DO_COPY ? partition : 0;
    for (int i = 0; i < info->costs.count && i < SEARCHED_IN_TURN; i++)
        if (memcmp(info->costs.items[i]->key, info->key, key_size) == 0)
            return info->costs.items[i];
    if (info->costs.count >= SEARCHED_IN_TURN) {
        int64_t known = tw_table_get(&info->cost_by_key, info->key, key_size);
        if (known >= 0)
            return info->costs.items[known];
        tw_table_put(decoded->arena, &info->cost_by_key, info->key, key_size, info->costs.count);
    }
    op_context at = {decoded,        values,     partition,
                     info->sparsity, info->link, is_void(info->statement, values)};
    const tw_op_cost *work = new_cost(&at, info);
    TW_PUSH(decoded->arena, info->costs, work);
    decoded->op_costs++;
    return work;
}

const tw_transfer_plan *tw_plan_of(const tw_decoded_stage *decoded,
                                   const tw_decoded_statement *info, const tw_op_cost *cost,
                                   const int64_t *values, const int64_t *subexprs) {
    const tw_mesh_copy *copy = cost->mesh_copy;
    if (!copy)
        return cost->plan;
    int64_t offsets[TW_ENDS] = {0};
    for (int i = 0, next = info->sizes; next < info->varying.count; i++)
        if (copy->ends[i].buffer->layout.shard_rows)
            offsets[i] = value_of(info, next++, values, subexprs);
    return tw_plan_mesh_transfer(decoded->router, copy,
                                 tw_core_node(decoded->mesh, values[TW_VAR_X], values[TW_VAR_Y]),
                                 offsets);
}
