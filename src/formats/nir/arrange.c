/* The order of a graph's nodes, and their shapes. */
#include "base/integer.h"
#include "formats/nir/graph.h"

static void visit(tw_nir_graph *graph, int id, bool *is_seen, int *unranked) {
    if (is_seen[id])
        return;
    is_seen[id] = true;
    tw_nir_node *node = &graph->nodes.items[id];
    for (int i = 0; i < node->targets.count; i++)
        visit(graph, node->targets.items[i], is_seen, unranked);
    node->rank = --*unranked;
    graph->order.items[node->rank] = id;
}

/* Depth first: from the inputs, then from other nodes that nothing feeds, then from the rest. */
static void order_nodes(tw_arena *arena, tw_nir_graph *graph) {
    int count = graph->nodes.count, unranked = count;
    bool *is_seen = TW_NEW(arena, bool, count);
    graph->order = (tw_ints){TW_NEW(arena, int, count), count, count};
    for (int i = 0; i < graph->inputs.count; i++)
        visit(graph, graph->inputs.items[i], is_seen, &unranked);
    for (int id = 0; id < count; id++)
        if (graph->nodes.items[id].sources.count == 0)
            visit(graph, id, is_seen, &unranked);
    for (int id = 0; id < count; id++)
        visit(graph, id, is_seen, &unranked);
}

static tw_status read_shape(const tw_nir_node *node, tw_nir_field field, tw_type *shape,
                            tw_error *err) {
    *shape = (tw_type){TW_F32, node->fields[field].count, {0}};
    if (shape->rank > TW_MAX_RANK - 2) /* samples and steps come before it */
        return tw_fail(err, TW_UNSUPPORTED, "a shape may have at most %d axes", TW_MAX_RANK - 2);
    for (int i = 0; i < shape->rank; i++) {
        int size = 0;
        TW_TRY(tw_nir_whole(node, field, i, 1, &size, err));
        shape->dims[i] = size;
    }
    return TW_OK;
}

static tw_status fit_matrix(tw_arena *arena, tw_nir_node *node, tw_error *err) {
    const tw_nir_array *weight = &node->fields[TW_NIR_WEIGHT], *bias = &node->fields[TW_NIR_BIAS];
    if (weight->type.rank != 2)
        return tw_fail(err, TW_BAD_INPUT, "'weight' must have 2 axes, not %d", weight->type.rank);
    int64_t rows = weight->type.dims[0], columns = weight->type.dims[1];
    if (bias->values && bias->count != rows)
        return tw_fail(err, TW_BAD_INPUT, "'bias' has %d values for %d outputs", bias->count,
                       (int)rows);
    double *by_input = TW_NEW(arena, double, weight->count);
    for (int i = 0; i < weight->count; i++)
        by_input[i % columns * rows + i / columns] = weight->values[i];
    node->columns = by_input;
    node->size_in = (int)columns;
    node->shape = (tw_type){TW_F32, 1, {rows}};
    return TW_OK;
}

static tw_status fit_flatten(tw_nir_node *node, const tw_type *input, tw_error *err) {
    tw_type from = input ? *input : (tw_type){TW_F32, 1, {1}};
    if (node->fields[TW_NIR_INPUT_TYPE].values)
        TW_TRY(read_shape(node, TW_NIR_INPUT_TYPE, &from, err));
    int first = 0, last = 0;
    TW_TRY(tw_nir_whole(node, TW_NIR_START_DIM, 0, -from.rank, &first, err));
    TW_TRY(tw_nir_whole(node, TW_NIR_END_DIM, 0, -from.rank, &last, err));
    first += first < 0 ? from.rank : 0;
    last += last < 0 ? from.rank : 0;
    node->shape = (tw_type){.dtype = TW_F32};
    for (int i = 0; i < from.rank; i++) {
        if (i <= first || i > last)
            node->shape.dims[node->shape.rank++] = 1;
        int64_t *size = &node->shape.dims[node->shape.rank - 1];
        *size = tw_mul_sat(*size, from.dims[i]);
    }
    return TW_OK;
}

/* Exporters write one value for a whole layer, and then the input gives the shape. */
static void fit_elementwise(tw_nir_node *node, const tw_type *input) {
    node->shape = input ? *input : (tw_type){TW_F32, 1, {1}};
    for (int field = TW_NIR_FACTOR; field < TW_NIR_FIELDS; field++)
        if (node->fields[field].count > 1)
            node->shape = node->fields[field].type;
}

static tw_status fill_field(tw_arena *arena, tw_nir_node *node, tw_nir_field field, tw_error *err) {
    tw_nir_array *array = &node->fields[field];
    const char *name = tw_nir_field_names[field];
    if (array->count != 1 && array->count != node->size)
        return tw_fail(err, TW_BAD_INPUT, "'%s' has %d values for %d elements", name, array->count,
                       node->size);
    bool is_time = field >= TW_NIR_TAU && field <= TW_NIR_TAU_SYN;
    for (int i = 0; i < array->count; i++)
        if ((is_time && array->values[i] <= 0) || (field == TW_NIR_LAG && array->values[i] < 0))
            return tw_fail(err, TW_BAD_INPUT, "'%s' holds %g, but must be positive", name,
                           array->values[i]);
    if (array->count == node->size)
        return TW_OK;
    double *each = TW_NEW(arena, double, node->size);
    for (int i = 0; i < node->size; i++)
        each[i] = array->values[0];
    *array = (tw_nir_array){node->shape, node->size, each};
    return TW_OK;
}

static tw_status fit_node(tw_arena *arena, tw_nir_node *node, const tw_type *input, tw_error *err) {
    if (node->kind <= TW_NIR_PORT)
        TW_TRY(read_shape(node, TW_NIR_SHAPE, &node->shape, err));
    else if (node->kind <= TW_NIR_AFFINE)
        TW_TRY(fit_matrix(arena, node, err));
    else if (node->kind >= TW_NIR_CONV_1D && node->kind <= TW_NIR_AVG_POOL)
        TW_TRY(tw_nir_fit_window(node, input, err));
    else if (node->kind == TW_NIR_FLATTEN)
        TW_TRY(fit_flatten(node, input, err));
    else
        fit_elementwise(node, input);
    if (tw_elements(&node->shape) > TW_NIR_LARGEST_NODE)
        return tw_fail(err, TW_UNSUPPORTED, "a node may have at most %d elements",
                       TW_NIR_LARGEST_NODE);
    node->size = (int)tw_elements(&node->shape);
    node->size_in = node->size_in ? node->size_in : node->size;
    if (tw_nir_spikes(node) && !node->fields[TW_NIR_V_RESET].values)
        node->fields[TW_NIR_V_RESET] =
            (tw_nir_array){.count = 1, .values = TW_NEW(arena, double, 1)};
    for (int field = TW_NIR_FACTOR; field < TW_NIR_FIELDS; field++)
        if (node->fields[field].values)
            TW_TRY(fill_field(arena, node, (tw_nir_field)field, err));
    return TW_OK;
}

static tw_status check_sources(const tw_nir_graph *graph, const tw_nir_node *node, tw_error *err) {
    for (int i = 0; i < node->sources.count; i++) {
        const tw_nir_node *source = &graph->nodes.items[node->sources.items[i]];
        if (node->kind == TW_NIR_INPUT)
            return tw_fail(err, TW_BAD_INPUT, "an Input cannot be fed, but '%s' feeds it",
                           source->name);
        if (source->size != node->size_in)
            return tw_fail(err, TW_BAD_INPUT, "it takes %d elements, but '%s' gives %d",
                           node->size_in, source->name, source->size);
    }
    return TW_OK;
}

tw_status tw_nir_arrange(tw_arena *arena, tw_nir_graph *graph, tw_error *err) {
    order_nodes(arena, graph);
    int64_t elements = 0;
    for (int rank = 0; rank < graph->order.count; rank++) {
        tw_nir_node *node = &graph->nodes.items[graph->order.items[rank]];
        const tw_type *input = NULL;
        for (int i = 0; i < node->sources.count && !input; i++)
            if (graph->nodes.items[node->sources.items[i]].rank < rank)
                input = &graph->nodes.items[node->sources.items[i]].shape;
        if (fit_node(arena, node, input, err) != TW_OK)
            return tw_nir_blame(graph, node, err);
        if ((elements += node->size) > 4 * TW_NIR_LARGEST_NODE)
            return tw_fail(err, TW_UNSUPPORTED, "%s: a graph may have at most %d elements",
                           graph->path, 4 * TW_NIR_LARGEST_NODE);
    }
    for (int id = 0; id < graph->nodes.count; id++)
        if (check_sources(graph, &graph->nodes.items[id], err) != TW_OK)
            return tw_nir_blame(graph, &graph->nodes.items[id], err);
    return TW_OK;
}
