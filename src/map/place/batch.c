/* Sub-batches: the whole plan is made for a part of the batch, whose values stay on chip, and runs
 * once for each part. Inputs and outputs keep their size, and each run uses its own slice. */
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/place/profile.h"

/* Of the cycles: for how long the DRAM must be busy with values that could stay on chip, and for
 * how long it may be with the weights, which every sub-batch reads again. */
static const double WORTH_KEEPING = 0.1, MOST_FOR_WEIGHTS = 0.8;
/* Of the scratchpad, the share that the rings leave to values. */
static const double FOR_VALUES = 0.75;
enum { MOST_STAGES = 1 << 14 };

static bool walks_all(const tw_map_work *work, int axis, const tw_work_operand *operand) {
    return tw_mul_sat(operand->access.strides[axis], work->axes[axis].extent) == operand->elements;
}

/* The axis along which equal parts of the work make equal parts of its result, or -1. */
static int batch_axis(const tw_map_work *work, int64_t parts) {
    int found = -1;
    for (int axis = 0; axis < work->loop_rank; axis++)
        if (work->axes[axis].role == TW_AXIS_KEPT && work->axes[axis].extent % parts == 0 &&
            walks_all(work, axis, tw_work_output(work)))
            found = axis;
    for (int axis = work->loop_rank; axis < work->rank; axis++)
        if (work->axes[axis].role == TW_AXIS_WINDOW && work->axes[axis].position == found)
            return -1;
    return found;
}

/* On a mesh a slice has whole rows, and that of an input or output starts at a tile. */
static bool can_slice(const tw_value *value, int64_t parts) {
    int64_t rows = value->role == TW_BUFFER_TEMPORARY ? 1 : TW_TILE;
    return value->role != TW_BUFFER_CONSTANT &&
           (!value->shards.columns ||
            value->elements / parts % (rows * value->shards.columns) == 0);
}

enum { UNSEEN, WHOLE, SLICED };

/* Every access to a value must take the same slice of it, or it is read whole and never written. */
static bool cut_work(const tw_mapper *mapper, tw_map_work *work, char *fates) {
    int axis = batch_axis(work, mapper->sub_batches);
    if (axis < 0 || work->kind == TW_NEST_OPAQUE)
        return false;
    for (const tw_work_operand *operand = work->operands;
         operand < work->operands + work->operand_count; operand++) {
        const tw_value *value = &mapper->values.items[operand->value];
        char fate = operand->access.strides[axis] ? SLICED : WHOLE;
        bool is_given = value->role == TW_BUFFER_INPUT || value->role == TW_BUFFER_CONSTANT;
        if ((fates[operand->value] && fates[operand->value] != fate) ||
            !(fate == WHOLE
                  ? is_given
                  : walks_all(work, axis, operand) && can_slice(value, mapper->sub_batches)))
            return false;
        fates[operand->value] = fate;
    }
    work->axes[axis].extent /= mapper->sub_batches;
    work->macs /= mapper->sub_batches;
    return true;
}

static void slice_value(const tw_mapper *mapper, tw_value *value) {
    const tw_mesh *mesh = tw_mesh_of(mapper->chip);
    value->slice = value->elements / mapper->sub_batches;
    if (value->role != TW_BUFFER_TEMPORARY)
        return;
    value->elements = value->slice;
    if (mesh && value->shards.columns)
        tw_shard_value(value, mesh->grid_x, mesh->grid_y);
}

tw_status tw_cut_batch(tw_mapper *mapper, tw_map_work *works, int count, tw_error *err) {
    if (mapper->sub_batches == 1)
        return TW_OK;
    const tw_mapping *mapping = mapper->options->mapping;
    char *fates = TW_NEW(mapper->arena, char, mapper->values.count);
    for (int i = 0; i < count; i++) {
        if (i >= MOST_STAGES / mapper->sub_batches)
            tw_fail(err, TW_BAD_INPUT, "so many sub-batches would make more than %d stages",
                    MOST_STAGES);
        else if (!cut_work(mapper, &works[i], fates))
            tw_fail(err, TW_BAD_INPUT,
                    "layer '%s' does not divide into %" PRId64 " independent sub-batches",
                    tw_layer_name(mapper, &works[i]), mapper->sub_batches);
        else
            continue;
        return mapping ? tw_context(err, "%s:%d", mapping->sub_batches_entry->path,
                                    mapping->sub_batches_entry->line)
                       : err->status;
    }
    for (int i = 0; i < mapper->values.count; i++)
        if (fates[i] == SLICED)
            slice_value(mapper, &mapper->values.items[i]);
    for (tw_map_work *work = works; work < works + count; work++) {
        for (int i = 0; i < work->operand_count; i++)
            tw_describe_operand(&work->operands[i], &mapper->values.items[work->operands[i].value]);
        tw_work_analyse(work);
    }
    return TW_OK;
}

typedef struct {
    double spilled, weights; /* bytes that cross to and from the DRAM */
    double alive;            /* the most bytes of temporaries in any stage */
} footprint;

static footprint footprint_of(const tw_mapper *plan) {
    tw_arena *scratch = tw_arena_create(plan->arena);
    tw_profile alive = tw_profile_create(scratch, plan->stages.count);
    footprint found = {0};
    for (const tw_value *value = plan->values.items;
         value < plan->values.items + plan->values.count; value++) {
        int64_t bytes = value->uses ? tw_dtype_bytes(value->dtype, value->elements) : 0;
        found.weights += value->role == TW_BUFFER_CONSTANT ? (double)bytes : 0;
        if (!bytes || value->role != TW_BUFFER_TEMPORARY || value->is_fetched)
            continue;
        found.spilled += value->memory == TW_DRAM ? (double)bytes * value->uses : 0;
        tw_profile_add(&alive, value->first, value->last, bytes);
    }
    found.alive = (double)tw_profile_peak(&alive, 0, plan->stages.count - 1);
    tw_arena_destroy(scratch);
    return found;
}

int64_t tw_more_sub_batches(const tw_mapper *plan) {
    const tw_chip *chip = plan->chip;
    const tw_graph *graph = plan->graph;
    if (plan->stages.count < 2)
        return 0;
    const tw_type *output = &tw_node_at(graph, graph->outputs.items->node)->type;
    int64_t batch = output->rank ? output->dims[0] : 1, now = plan->sub_batches;
    footprint bytes = footprint_of(plan);
    double movable = plan->cycles * tw_bytes_per_cycle(chip, TW_DRAM);
    double room = tw_mesh_of(chip)
                      ? FOR_VALUES * (double)(chip->scratchpad.size * chip->cores)
                      : FOR_VALUES * (double)chip->scratchpad.size + (double)chip->shared.size;
    for (int64_t parts = now + 1; bytes.spilled > WORTH_KEEPING * movable && parts <= batch &&
                                  parts <= MOST_STAGES / plan->stages.count;
         parts++) {
        double share = (double)now / (double)parts;
        if (bytes.weights > MOST_FOR_WEIGHTS * share * movable)
            break;
        if (batch % parts == 0 && share * bytes.alive <= room)
            return parts;
    }
    return 0;
}
