#include "sim/stage/op_cost.h"

#include "chip/array.h"
#include "sim/stage/operands.h"
#include "sim/stage/sparsity.h"

#include <math.h>
#include <stdlib.h>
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

static int64_t whole(double count) {
    return llround(fmin(count, 0x1p62));
}

static void add_count(const op_context *at, tw_op_cost *work, tw_count count, int64_t amount) {
    if (amount)
        TW_PUSH(at->decoded->arena, work->counts, (tw_counted){count, amount});
}

/* A mesh's shared buffers lie in its scratchpads. */
static void count_bytes(const op_context *at, tw_op_cost *work, tw_memory memory,
                        tw_array_operand operand, bool writes, double bytes) {
    if (memory == TW_SHARED && at->decoded->mesh)
        memory = TW_SCRATCHPAD;
    add_count(at, work, tw_traffic_count(memory, operand, writes), whole(bytes));
}

/* The calibrated rates of a mesh's engines already allow for each other. */
static void occupy(const op_context *at, tw_op_cost *work, tw_memory memory, double bytes) {
    if (!tw_is_in_core(memory) || memory == TW_REGISTERS || at->decoded->mesh || bytes <= 0)
        return;
    tw_ticks *served = &work->served[memory - TW_SCRATCHPAD];
    double ticks = bytes * TW_TICKS_PER_CYCLE / tw_bytes_per_cycle(at->decoded->chip, memory);
    *served = (tw_ticks)fmin((double)*served + ticks, (double)TW_LONGEST);
}

static void use_memory(const op_context *at, tw_op_cost *work, tw_memory memory,
                       tw_array_operand operand, bool writes, double bytes) {
    count_bytes(at, work, memory, operand, writes, bytes);
    occupy(at, work, memory, bytes);
}

/* Of the memories that a multicast writes, it takes time only of the sender's. */
static void count_copy(const op_context *at, const tw_copy_op *copy, const tw_transfer *transfer,
                       tw_op_cost *work) {
    const tw_memory_access *from = &transfer->from, *to = &transfer->to;
    tw_array_operand operand = tw_copied_operand(at->decoded, copy);
    double receivers = copy->receivers ? (double)transfer->receivers : 1;
    use_memory(at, work, from->memory, operand, false, (double)from->bytes);
    use_memory(at, work, transfer->indices.memory, TW_OPERAND_OTHER, false,
               (double)transfer->indices.bytes);
    count_bytes(at, work, to->memory, operand, true, (double)to->bytes * receivers);
    occupy(at, work, to->memory, (double)to->bytes);
    if (tw_passes_through_shared(at->decoded->chip, transfer)) {
        count_bytes(at, work, TW_SHARED, operand, true, (double)from->bytes);
        count_bytes(at, work, TW_SHARED, operand, false, (double)from->bytes * receivers);
    }
}

static bool is_in_dram(const tw_memory_access *access) {
    return access->memory == TW_DRAM && access->bytes;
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
    result->busy_cycles = (double)copy->busy / (TW_TILE * TW_TILE);
    for (int axis = 0; axis < copy->from.rank; axis++)
        result->busy_cycles *= (double)extent_of(at, &copy->from, axis);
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
        add_count(at, &work, TW_COUNT_SENT, plan.link_bytes);
        work.plan = TW_CLONE(at->decoded->arena, &plan, 1);
    } else if (at->decoded->mesh) {
        work.mesh_copy = mesh_copy_of(at, statement);
    } else {
        tw_transfer_plan plan = tw_plan_transfer(at->decoded->arena, at->decoded->chip, &transfer);
        work.plan = TW_CLONE(at->decoded->arena, &plan, 1);
    }
    count_copy(at, copy, &transfer, &work);
    bool uses_dram =
        is_in_dram(&transfer.from) || is_in_dram(&transfer.to) || is_in_dram(&transfer.indices);
    work.unit = uses_dram ? TW_UNIT_DRAM : TW_UNIT_LINK;
    return work;
}

static tw_op_cost unit_cost(const op_context *at, tw_unit unit, const tw_cost *cost) {
    tw_op_cost work = {
        .unit = unit, .busy = tw_ticks_of(cost->busy), .latency = tw_ticks_of(cost->latency)};
    add_count(at, &work,
              unit == TW_UNIT_MATRIX ? TW_COUNT_ARRAY_OPERATIONS : TW_COUNT_VECTOR_OPERATIONS,
              whole(cost->operations));
    add_count(at, &work, TW_COUNT_STALLED_TICKS, tw_ticks_of(cost->stalled));
    return work;
}

/* A window is a tap axis and the axis of m whose steps in a come nearest to its own. */
static void find_windows(const op_context *at, const tw_matmul_op *op, tw_matmul_shape *shape) {
    int kept = op->a.rank - op->summed;
    unsigned taken = 0;
    for (int tap = kept; tap < op->a.rank - 1 && !op->is_joined; tap++) {
        int64_t unit = llabs(op->a.spans[tap].stride), nearest = INT64_MAX;
        int position = -1;
        for (int axis = 0; axis < kept; axis++) {
            int64_t stride = llabs(op->a.spans[axis].stride);
            if (!op->b.spans[axis].stride && !(taken >> axis & 1) && stride >= unit &&
                stride < nearest) {
                position = axis;
                nearest = stride;
            }
        }
        if (position < 0 || !unit)
            continue;
        taken |= 1U << position;
        tw_add_window(shape, extent_of(at, &op->a, position), extent_of(at, &op->a, tap),
                      (double)nearest / (double)unit);
    }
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
    if (tw_slides_windows(at->decoded->chip))
        find_windows(at, op, &shape);
    const tw_region *operands[] = {&op->a, &op->b, &op->c};
    for (int i = 0; i < TW_LENGTH(operands); i++)
        shape.memories[i] = buffer_of(at, operands[i])->memory;
    tw_cost cost = tw_matmul_cost(at->decoded->chip, &shape);
    tw_op_cost work = unit_cost(at, TW_UNIT_MATRIX, &cost);
    for (int i = 0; i < TW_LENGTH(operands); i++)
        for (int writes = 0; writes < 2; writes++) {
            use_memory(at, &work, shape.memories[i], i, writes, cost.traffic[i][writes]);
            count_bytes(at, &work, TW_REGISTERS, i, writes, cost.registers[i][writes]);
        }
    return work;
}

static double distinct_bytes(const op_context *at, const tw_region *region) {
    int64_t elements = 1;
    for (int axis = 0; axis < region->rank; axis++)
        if (region->spans[axis].stride)
            elements = tw_mul_sat(elements, extent_of(at, region, axis));
    return (double)tw_dtype_bytes(buffer_of(at, region)->dtype, elements);
}

/* Of a formula's bytes, each region of a product's operand takes its own, and the rest are others'.
 */
static void count_regions(const op_context *at, tw_op_cost *work, const tw_region *regions,
                          int count, bool writes, double bytes) {
    for (const tw_region *region = regions; region < regions + count; region++) {
        tw_array_operand operand = tw_operand_in(at->decoded, region->buffer);
        tw_memory memory = buffer_of(at, region)->memory;
        if (operand == TW_OPERAND_OTHER && memory == TW_SCRATCHPAD)
            continue;
        double own = fmin(bytes, distinct_bytes(at, region));
        use_memory(at, work, memory, operand, writes, own);
        bytes -= own;
    }
    use_memory(at, work, TW_SCRATCHPAD, TW_OPERAND_OTHER, writes, bytes);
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
    tw_op_cost work = unit_cost(at, TW_UNIT_VECTOR, &cost);
    const double *bytes = cost.traffic[TW_OPERAND_OTHER];
    count_regions(at, &work, op->inputs, op->formula.inputs, false, bytes[0]);
    count_regions(at, &work, op->outputs, op->formula.outputs, true, bytes[1]);
    return work;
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
