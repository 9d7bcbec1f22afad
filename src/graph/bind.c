#include "graph/bind.h"

#include "base/integer.h"
#include "base/random.h"
#include "base/text.h"

#include <string.h>

/* Wide integers are usually indices or masks, so they stay below `limit`. */
static tw_tensor seeded(tw_arena *arena, const tw_type *type, int64_t limit, uint64_t seed) {
    tw_tensor tensor = tw_tensor_create(arena, type);
    tw_random random = {seed};
    bool is_byte = type->dtype == TW_I8 || type->dtype == TW_U8;
    for (int64_t i = 0, count = tw_elements(type); i < count; i++) {
        tw_scalar value;
        if (tw_dtypes[type->dtype].is_float)
            value.real = tw_random_normal(&random);
        else
            value.integer = tw_random_between(&random, 0, limit ? limit - 1 : is_byte ? 255 : 1);
        tw_store_scalar(type->dtype, tensor.data, i, value);
    }
    return tensor;
}

/* The size of the smallest axis that the input, or a view of it, indexes; 0 if there is none. */
static int64_t index_limit(tw_arena *arena, const tw_graph *graph, tw_id input) {
    bool *is_index = TW_NEW(arena, bool, graph->nodes.count);
    is_index[input] = true;
    int64_t limit = 0;
    for (tw_id id = input + 1; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        is_index[id] = tw_is_view(node->op) && is_index[node->args[0]];
        if (node->op == TW_OP_GATHER && is_index[node->args[1]]) {
            int64_t size = tw_node_at(graph, node->args[0])->type.dims[node->axis];
            limit = limit ? tw_min(limit, size) : size;
        }
    }
    return limit;
}

static const char *ports_text(tw_arena *arena, const tw_named_tensors *ports) {
    tw_text text = {.arena = arena};
    for (int i = 0; i < ports->count; i++)
        tw_print(&text, "%s'%s' %s", i ? ", " : "", ports->items[i].name,
                 tw_type_text(arena, &ports->items[i].tensor.type));
    return ports->count ? text.bytes : "none";
}

static tw_status find_port(tw_arena *arena, const tw_named_tensors *ports, const char *name,
                           int *index, tw_error *err) {
    for (*index = 0; *index < ports->count; ++*index)
        if (name ? strcmp(ports->items[*index].name, name) == 0 : ports->count == 1)
            return TW_OK;
    if (!name)
        return tw_fail(err, TW_BAD_INPUT, "say which input this is, as NAME=FILE; the model has %s",
                       ports_text(arena, ports));
    return tw_fail(err, TW_BAD_INPUT, "the outputs use no input '%s'; they use %s", name,
                   ports_text(arena, ports));
}

static tw_status place_input(tw_arena *arena, const tw_named_tensors *ports,
                             const tw_named_tensor *input, tw_tensor *inputs, bool *is_bound,
                             tw_error *err) {
    int index;
    TW_TRY(find_port(arena, ports, input->name, &index, err));
    const tw_named_tensor *port = &ports->items[index];
    if (is_bound[index])
        return tw_fail(err, TW_BAD_INPUT, "input '%s' is given twice", port->name);
    if (!tw_same_type(&port->tensor.type, &input->tensor.type))
        return tw_fail(err, TW_BAD_INPUT, "input '%s' must be %s, but this is %s", port->name,
                       tw_type_text(arena, &port->tensor.type),
                       tw_type_text(arena, &input->tensor.type));
    is_bound[index] = true;
    inputs[index] = input->tensor;
    return TW_OK;
}

static tw_status bind(tw_arena *arena, const tw_graph *graph, const tw_named_tensors *ports,
                      const tw_named_tensors *given, const uint64_t *seed, tw_tensor **inputs,
                      tw_error *err) {
    *inputs = TW_NEW(arena, tw_tensor, ports->count);
    bool *is_bound = TW_NEW(arena, bool, ports->count);
    for (int i = 0; i < given->count; i++) {
        const tw_named_tensor *input = &given->items[i];
        if (place_input(arena, ports, input, *inputs, is_bound, err) != TW_OK)
            return input->path ? tw_context(err, "%s", input->path) : err->status;
    }
    for (int i = 0; i < ports->count; i++) {
        const tw_named_tensor *port = &ports->items[i];
        if (is_bound[i])
            continue;
        if (!seed)
            return tw_fail(err, TW_BAD_INPUT, "input '%s' %s is missing: give --input or --seed",
                           port->name, tw_type_text(arena, &port->tensor.type));
        bool may_index = graph && !tw_dtypes[port->tensor.type.dtype].is_float;
        int64_t limit = may_index ? index_limit(arena, graph, graph->inputs.items[i].node) : 0;
        (*inputs)[i] = seeded(arena, &port->tensor.type, limit, tw_mix(*seed) + (uint64_t)i);
    }
    return TW_OK;
}

tw_status tw_bind_ports(tw_arena *arena, const tw_named_tensors *ports,
                        const tw_named_tensors *given, const uint64_t *seed, tw_tensor **inputs,
                        tw_error *err) {
    return bind(arena, NULL, ports, given, seed, inputs, err);
}

tw_status tw_bind_inputs(tw_arena *arena, const tw_graph *graph, const tw_named_tensors *given,
                         const uint64_t *seed, tw_tensor **inputs, tw_error *err) {
    tw_named_tensors ports = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        const tw_port *port = &graph->inputs.items[i];
        TW_PUSH(arena, ports,
                (tw_named_tensor){port->name, .tensor.type = tw_node_at(graph, port->node)->type});
    }
    return bind(arena, graph, &ports, given, seed, inputs, err);
}
