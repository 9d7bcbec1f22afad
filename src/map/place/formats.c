#include "map/place/formats.h"

#include "chip/mesh.h"
#include "graph/packed.h"
#include "graph/widths.h"

/* For codes and scales that the model has chosen: nothing rounds a line of one element. */
#define AS_GIVEN ((tw_block_lines){1, 1})

/* The type that was asked for, unless it cannot hold the value. */
static tw_dtype stored_type(tw_dtype own, tw_dtype asked, tw_width_need need) {
    if (!tw_dtypes[own].is_float)
        return own;
    if (need == TW_NEEDS_NOTHING || asked == TW_F32 || asked == TW_F64)
        return asked;
    return need == TW_NEEDS_DIGITS || tw_dtypes[own].size <= 2 ? own : TW_BF16;
}

/* Fusion decides which of the views is the one that is stored. */
static void set_format(const tw_graph *graph, tw_id id, tw_dtype format, tw_dtype *formats) {
    for (formats[id] = format; tw_is_view(tw_node_at(graph, id)->op); formats[id] = format)
        id = tw_node_at(graph, id)->args[0];
}

/* The user's rule comes first, then what the model says of the layer, then its own codes. A rule
 * for a plain type also unpacks tables and four-bit integers. */
static void choose_for_operand(const tw_graph *graph, const tw_map_options *options,
                               const tw_node *node, int arg, tw_dtype *formats) {
    const tw_layer *layer = &graph->layers.items[node->layer];
    int64_t stated =
        options->weight_formats ? tw_table_get_name(options->weight_formats, layer->name) : -1;
    tw_dtype asked = stated < 0 ? TW_F32 : (tw_dtype)stated,
             own = tw_packed_format(graph, node->args[arg]);
    bool is_asked = tw_weight_rule_for(&options->weights, layer->name, &asked) || stated >= 0;
    if (is_asked && tw_is_weights(graph, node, arg))
        set_format(graph, node->args[arg], asked, formats);
    else if (tw_is_packed(own) && (!is_asked || tw_is_packed(asked)))
        set_format(graph, node->args[arg], own, formats);
}

const tw_dtype *tw_stored_formats(tw_arena *arena, const tw_graph *graph,
                                  const tw_map_options *options) {
    const tw_width_need *needs = options->overrides_dtype ? tw_width_needs(arena, graph) : NULL;
    tw_dtype *formats = TW_NEW(arena, tw_dtype, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        formats[id] =
            needs ? stored_type(node->type.dtype, options->dtype, needs[id]) : node->type.dtype;
        int weights =
            node->op == TW_OP_MATMUL || node->op == TW_OP_CONV ? 2 : node->op == TW_OP_GATHER;
        for (int i = 0; i < weights && !node->is_constant; i++)
            choose_for_operand(graph, options, node, i, formats);
    }
    return formats;
}

void tw_choose_narrow_precision(tw_map_work *work) {
    if (work->kind != TW_NEST_CONTRACTION || !tw_dtypes[work->operands[0].dtype].is_float ||
        tw_mesh_of(work->chip))
        return;
    tw_dtype a = tw_element_dtype(work->operands[0].dtype),
             b = tw_element_dtype(work->operands[1].dtype);
    tw_dtype wider = tw_dtypes[a].bits >= tw_dtypes[b].bits ? a : b;
    /* Narrower operands widen on their way in, but an integer and a float of one width share none.
     */
    bool holds_both = tw_dtypes[a].is_float == tw_dtypes[b].is_float ||
                      (tw_dtypes[wider].is_float && tw_dtypes[a].bits != tw_dtypes[b].bits);
    if (wider == TW_TF32 ||
        (holds_both && tw_cell_rate(work->chip, wider) > tw_cell_rate(work->chip, work->precision)))
        work->precision = wider;
}

/* Each sum's terms make a line, so that a block's scale is a factor of part of one sum. */
static void find_lines(const tw_graph *graph, const tw_node *product, int arg,
                       tw_block_lines *lines) {
    tw_id id = product->args[arg];
    const tw_type *type = &tw_node_at(graph, id)->type;
    int last = type->rank - 1, axis = last - arg;
    tw_block_lines found = {arg ? type->dims[last] : 1, type->dims[axis]};
    if (product->op == TW_OP_CONV && arg)
        found.length = tw_elements(type) / tw_max(found.stride, 1);
    for (lines[id] = found; tw_is_view(tw_node_at(graph, id)->op); lines[id] = found) {
        const tw_node *view = tw_node_at(graph, id);
        id = view->args[0];
        type = &tw_node_at(graph, id)->type;
        if (view->op == TW_OP_RESHAPE || axis < 0) {
            axis = -1;
            continue;
        }
        int64_t strides[TW_MAX_RANK];
        tw_row_major_strides(type, strides);
        axis = view->op == TW_OP_TRANSPOSE ? view->order[axis] : axis;
        found = (tw_block_lines){strides[axis], type->dims[axis]};
    }
}

void tw_lay_out_blocks(tw_program *program, const tw_chip *chip) {
    const tw_graph *graph = program->graph;
    tw_arena *scratch = tw_arena_create(program->arena);
    tw_block_lines *lines = TW_NEW(scratch, tw_block_lines, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++)
        for (int i = 0; i < 2; i++)
            if (tw_is_weights(graph, tw_node_at(graph, id), i))
                find_lines(graph, tw_node_at(graph, id), i, lines);
    for (int i = 0; i < program->buffers.count; i++) {
        tw_buffer *buffer = &program->buffers.items[i];
        tw_scale scale = tw_dtypes[buffer->dtype].scale;
        /* A mesh's own block formats follow the rows of its tiles. */
        if (buffer->role != TW_BUFFER_CONSTANT || buffer->node == TW_NONE || !scale ||
            (scale == TW_SCALE_EXPONENT && tw_mesh_of(chip)))
            continue;
        bool is_given = tw_packed_format(graph, buffer->node) == buffer->dtype;
        buffer->lines = is_given ? AS_GIVEN : lines[buffer->node];
    }
    tw_arena_destroy(scratch);
}
