/* Some libraries have no kernel for a grouped convolution. They run a plain one, whose weights are
 * zero between channels of different groups. */
#include "map/group/library.h"

#include "graph/build.h"

static bool has_groups(const tw_graph *graph, const tw_node *node) {
    return node->op == TW_OP_CONV && node->window.groups > 1 && !node->is_constant &&
           tw_dtypes[node->type.dtype].is_float && tw_node_at(graph, node->args[1])->is_constant;
}

/* From [taps..., c / groups, o] to [taps..., c, o]. */
static tw_id dense_weights(tw_builder *b, tw_id weights, int64_t groups) {
    tw_type type = tw_type_of(b, weights);
    int64_t *inputs = &type.dims[type.rank - 2], outputs = type.dims[type.rank - 1], taps = 1;
    for (int i = 0; i < type.rank - 2; i++)
        taps *= type.dims[i];
    const int64_t apart[] = {taps, 1, *inputs, groups, outputs / groups};
    const tw_type pairs = {TW_I32, 5, {1, groups, 1, groups, 1}};
    tw_id is_own = tw_binary(b, TW_FN_EQUAL, tw_iota(b, &pairs, 1), tw_iota(b, &pairs, 3));
    tw_id blocks =
        tw_select(b, is_own, tw_reshape(b, weights, 5, apart), tw_number(b, type.dtype, 0));
    *inputs *= groups;
    return tw_reshape(b, blocks, type.rank, type.dims);
}

tw_status tw_make_groups_dense(tw_arena *arena, tw_mapper *mapper, tw_error *err) {
    const tw_mesh *mesh = tw_imitated_mesh(mapper);
    const tw_graph *model = mapper->graph;
    if (!mesh || !mesh->vendor.dense_groups || mapper->options->mapping ||
        mapper->options->chips > 1)
        return TW_OK;
    tw_builder b = {0};
    for (tw_id id = 0; id < model->nodes.count; id++) {
        const tw_node *node = tw_node_at(model, id);
        if (!has_groups(model, node))
            continue;
        if (!b.graph)
            b = tw_builder_create(tw_graph_copy(arena, model), err);
        b.layer = node->layer;
        tw_id *args = TW_CLONE(arena, node->args, node->arg_count);
        args[1] = dense_weights(&b, args[1], node->window.groups);
        if (b.status != TW_OK)
            return tw_layer_context(model, id, err);
        b.graph->nodes.items[id].args = args;
        b.graph->nodes.items[id].window.groups = 1;
        mapper->graph = b.graph;
    }
    return TW_OK;
}

static void discount(tw_program *program, const char *name, int64_t zeros) {
    for (int i = 0; i < program->layers.count; i++) {
        tw_program_layer *layer = &program->layers.items[i];
        if (layer->name == name && layer->macs > zeros) {
            layer->macs -= zeros;
            return;
        }
    }
}

void tw_restore_groups(tw_program *program, const tw_graph *model) {
    const tw_graph *dense = program->graph;
    if (dense == model)
        return;
    tw_graph *restored = tw_graph_copy(program->arena, dense);
    for (tw_id id = 0; id < model->nodes.count; id++) {
        const tw_node *node = tw_node_at(model, id);
        if (!has_groups(model, node))
            continue;
        discount(program, model->layers.items[node->layer].name,
                 tw_node_macs(dense, id) - tw_node_macs(model, id));
        restored->nodes.items[id] = *node;
    }
    program->graph = restored;
}
