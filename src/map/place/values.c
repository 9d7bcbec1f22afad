/* The values of a model: their roles, the types that they are stored in, and which share a buffer.
 */
#include "map/mapper.h"
#include "map/place/formats.h"

void tw_list_values(tw_mapper *mapper) {
    const tw_graph *graph = mapper->graph;
    const tw_dtype *formats = tw_stored_formats(mapper->arena, graph, mapper->options);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        tw_add_value(mapper->arena, &mapper->values, formats[id], tw_elements(&node->type));
        tw_tile_value(mapper, &TW_LAST(mapper->values), &node->type);
        TW_LAST(mapper->values).node = id;
        TW_LAST(mapper->values).role = node->op == TW_OP_INPUT ? TW_BUFFER_INPUT
                                       : node->is_constant     ? TW_BUFFER_CONSTANT
                                                               : TW_BUFFER_TEMPORARY;
        TW_LAST(mapper->values).is_port = node->op == TW_OP_INPUT;
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        tw_value *value = &mapper->values.items[graph->outputs.items[i].node];
        value->is_port = value->is_output = true;
        value->role = value->role == TW_BUFFER_TEMPORARY ? TW_BUFFER_OUTPUT : value->role;
    }
}

/* A scatter is a copy of its operand and then the updates. Where nothing else reads the operand,
 * the two can be one buffer. */
static bool merge_copy(tw_mapper *mapper, const tw_map_work *copy, const tw_map_work *next,
                       const int *reads) {
    if (!next->scatters || next->kind != TW_NEST_INDEXED || copy->kind != TW_NEST_FORMULA ||
        !tw_work_only_stores(copy) || copy->operands[1].value != tw_work_output(next)->value)
        return false;
    int from = copy->operands[0].value, to = copy->operands[1].value;
    tw_value *source = &mapper->values.items[from], *result = &mapper->values.items[to];
    bool is_state = source->role == TW_BUFFER_INPUT && result->role == TW_BUFFER_OUTPUT &&
                    mapper->options->keeps_state && !source->is_output;
    if (reads[from] != 1 || tw_node_at(mapper->graph, to)->args[0] != from ||
        (source->role != TW_BUFFER_TEMPORARY && !is_state))
        return false;
    source->merged_into = to;
    source->is_port = false;
    if (is_state) {
        result->role = TW_BUFFER_STATE;
        if (mapper->options->overrides_state)
            result->dtype = mapper->options->state_dtype;
    }
    return true;
}

int tw_value_home(const tw_mapper *mapper, int value) {
    int merged_into = mapper->values.items[value].merged_into;
    return merged_into ? merged_into : value;
}

int tw_settle_values(tw_mapper *mapper, tw_map_work *works, int count) {
    int *reads = TW_NEW(mapper->arena, int, mapper->values.count), kept = 0;
    for (const tw_map_work *work = works; work < works + count; work++) {
        for (int i = 0; i < work->operand_count; i++)
            reads[work->operands[i].value] += work->operands[i].use != TW_USE_OUTPUT;
        tw_value *table = &mapper->values.items[work->operands[0].value];
        if (work->kind == TW_NEST_INDEXED && !work->scatters && table->role == TW_BUFFER_CONSTANT)
            table->shards = (tw_buffer_layout){0}; /* its rows are read one by one */
    }
    for (int i = 0; i < count; i++)
        if (i + 1 == count || !merge_copy(mapper, &works[i], &works[i + 1], reads))
            works[kept++] = works[i];
    for (int i = mapper->values.count - 1; i >= 0; i--) { /* to the last of a run of scatters */
        int *merged_into = &mapper->values.items[i].merged_into;
        *merged_into = *merged_into ? tw_value_home(mapper, *merged_into) : 0;
    }
    for (const tw_map_work *work = works; work < works + kept; work++)
        for (int i = 0; i < work->operand_count; i++) {
            tw_work_operand *operand = &work->operands[i];
            operand->value = tw_value_home(mapper, operand->value);
            mapper->values.items[operand->value].is_scattered_into |=
                work->scatters && operand->use == TW_USE_OUTPUT;
            tw_describe_operand(operand, &mapper->values.items[operand->value]);
        }
    for (int i = 0; i < kept; i++)
        tw_choose_narrow_precision(&works[i]);
    return kept;
}
