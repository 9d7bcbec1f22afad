#include "map/group/exchange.h"

#include "chip/topology.h"
#include "map/group/draft.h"

typedef struct {
    tw_mapper *mapper;
    tw_id id;
    tw_map_works *works;
    int64_t rows; /* each of which has a part in every piece */
    int value;    /* the latest */
} route;

static tw_work_operand operand_of(const tw_mapper *mapper, int value, int64_t rows) {
    const tw_value *facts = &mapper->values.items[value];
    return (tw_work_operand){
        .value = value,
        .dtype = facts->dtype,
        .access = {.node = facts->node, .strides = {facts->elements / rows, 1}}};
}

static int64_t row_length(const route *job, int value) {
    return job->mapper->values.items[value].elements / job->rows;
}

static int add_value(route *job, int64_t length) {
    tw_mapper *mapper = job->mapper;
    int value = tw_add_value(mapper->arena, &mapper->values, mapper->values.items[job->id].dtype,
                             job->rows * length);
    tw_tile_value(mapper, &mapper->values.items[value],
                  &(tw_type){.rank = 2, .dims = {job->rows, length}});
    return value;
}

/* To all but the search and the emitter, it is a copy of one piece. */
static void add_stage(route *job, tw_collective_kind kind, tw_chip_group ring, int result) {
    tw_mapper *mapper = job->mapper;
    const tw_node *node = tw_node_at(mapper->graph, job->id);
    int64_t whole = tw_max(row_length(job, job->value), row_length(job, result));
    tw_map_work like = {
        .chip = mapper->chip,
        .layer = node->layer,
        .rank = 2,
        .loop_rank = 2,
        .axes = {{TW_AXIS_KEPT, job->rows, .position = -1, .tap = -1},
                 {TW_AXIS_KEPT, tw_ceil_div(whole, ring.size), .position = -1, .tap = -1}}};
    tw_work_operand from = operand_of(mapper, job->value, job->rows);
    tw_work_operand to = operand_of(mapper, result, job->rows);
    bool is_narrow_float = tw_dtypes[node->type.dtype].is_float && node->type.dtype != TW_F64;
    tw_work_draft draft;
    tw_draft_formula(&draft, &like, like.rank);
    tw_draft_store(&draft, &to,
                   tw_draft_load(&draft, &from, is_narrow_float ? TW_F32 : node->type.dtype));
    tw_map_work work;
    tw_draft_end(mapper->arena, &draft, &work);
    work.kind = TW_NEST_OPAQUE;
    work.exchange = (tw_exchange){.kind = kind,
                                  .reduction = node->collective.reduction,
                                  .ring = ring,
                                  .chips = mapper->options->chips};
    TW_PUSH(mapper->arena, *job->works, work);
    job->value = result;
}

/* The sums shrink on each ring but the last, and grow again on the way back. */
static void add_all_reduce(route *job, const tw_chip_group *rings, int count, int result) {
    if (count == 1) {
        add_stage(job, TW_ALL_REDUCE, *rings, result);
        return;
    }
    int64_t piece = tw_ceil_div(row_length(job, job->value), rings->size);
    add_stage(job, TW_REDUCE_SCATTER, *rings, add_value(job, piece));
    add_all_reduce(job, rings + 1, count - 1, add_value(job, piece));
    add_stage(job, TW_ALL_GATHER, *rings, result);
}

void tw_add_exchanges(tw_mapper *mapper, tw_id id, tw_map_works *works) {
    const tw_node *node = tw_node_at(mapper->graph, id);
    const tw_collective *op = &node->collective;
    route job = {mapper, id, works, 1, node->args[0]};
    for (int axis = 0; op->kind != TW_ALL_REDUCE && axis < op->axis; axis++)
        job.rows *= node->type.dims[axis];
    tw_chip_group rings[TW_MOST_RINGS] = {op->group};
    int count = 1;
    if (op->kind != TW_SHARD &&
        (mapper->rules.factors_rings || mapper->chip->topology != TW_SWITCH))
        count = tw_rings_of(mapper->chip, mapper->options->chips, op->group, rings);
    if (op->kind == TW_ALL_REDUCE) {
        add_all_reduce(&job, rings, count, id);
        return;
    }
    for (int i = 0; i < count; i++) {
        bool grows = op->kind == TW_ALL_GATHER;
        tw_chip_group ring = rings[grows ? i : count - 1 - i];
        int64_t length = row_length(&job, job.value);
        add_stage(
            &job, op->kind, ring,
            i + 1 == count ? id : add_value(&job, grows ? length * ring.size : length / ring.size));
    }
}
