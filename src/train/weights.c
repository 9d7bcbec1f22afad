#include "train/weights.h"

#include "formats/onnx/wire.h"
#include "train/untie.h"

#include <fnmatch.h>
#include <string.h>

/* Inputs, from `first` on, whose initializers are settings or statistics and not weights. */
static const struct {
    const char *op;
    int first;
} fixed_inputs[] = {{"BatchNormalization", 3},
                    {"Clip", 1},
                    {"Pow", 1},
                    {"Pad", 1},
                    {"Dropout", 1},
                    {"Resize", 1},
                    {"Upsample", 1},
                    {"QuantizeLinear", 1},
                    {"DequantizeLinear", 1},
                    {"RotaryEmbedding", 1}};

static tw_table trainable_initializers(tw_arena *arena, const tw_onnx_graph *graph) {
    tw_table trainable = {0};
    for (int i = 0; i < graph->initializers.count; i++)
        tw_table_put_name(arena, &trainable, graph->initializers.items[i].name, true);
    for (int n = 0; n < graph->nodes.count; n++) {
        const tw_onnx_node *node = &graph->nodes.items[n];
        for (int rule = 0; rule < TW_LENGTH(fixed_inputs); rule++)
            if (strcmp(node->op, fixed_inputs[rule].op) == 0)
                for (int i = fixed_inputs[rule].first; i < node->inputs.count; i++)
                    tw_table_put_name(arena, &trainable, node->inputs.items[i], false);
    }
    return trainable;
}

tw_status tw_match_initializers(tw_arena *arena, const tw_onnx_graph *graph, const char *option,
                                tw_strings patterns, tw_table *matched, tw_error *err) {
    for (int p = 0; p < patterns.count; p++) {
        bool matches = false;
        for (int i = 0; i < graph->initializers.count; i++) {
            const char *name = graph->initializers.items[i].name;
            if (strcmp(patterns.items[p], name) == 0 || fnmatch(patterns.items[p], name, 0) == 0) {
                tw_table_put_name(arena, matched, name, true);
                matches = true;
            }
        }
        if (!matches)
            return tw_fail(err, TW_BAD_INPUT, "--%s '%s' matches no weight", option,
                           patterns.items[p]);
    }
    return TW_OK;
}

static const char *text_in(tw_arena *arena, tw_bytes message, uint32_t number) {
    for (tw_wire_field f; tw_wire_next(&message, &f);)
        if (f.number == number && f.payload.size > 0)
            return tw_string(arena, (const char *)f.payload.data, f.payload.size);
    return "";
}

/* By a value's name, whether PyTorch's exporter calls it a parameter. Returns if it says so of any.
 */
static bool read_marks(tw_arena *arena, const tw_onnx_graph *graph, tw_table *marks) {
    enum { VALUE_METADATA = 4 };
    bool has_parameters = false;
    tw_bytes values = graph->encoded;
    for (tw_wire_field value; tw_wire_next(&values, &value);) {
        if (value.number != TW_GRAPH_VALUE_INFO && value.number != TW_GRAPH_INPUT)
            continue;
        tw_bytes fields = value.payload;
        for (tw_wire_field f; tw_wire_next(&fields, &f);) {
            if (f.number != VALUE_METADATA ||
                strcmp(text_in(arena, f.payload, TW_PROPERTY_KEY),
                       "pkg.torch.export.graph_signature.InputSpec.kind") != 0)
                continue;
            bool is_parameter =
                strcmp(text_in(arena, f.payload, TW_PROPERTY_VALUE), "PARAMETER") == 0;
            tw_table_put_name(arena, marks, text_in(arena, value.payload, TW_VALUE_NAME),
                              is_parameter);
            has_parameters |= is_parameter;
        }
    }
    return has_parameters;
}

/* Some exporters merge equal biases and scales outright, and the file then does not say that they
 * were separate. */
static void warn_of_shared_vectors(const tw_env *env, const tw_onnx_graph *graph,
                                   const tw_graph *cut, tw_ids weights) {
    tw_table readers = tw_count_initializer_readers(env->arena, graph);
    for (int i = 0; i < weights.count; i++) {
        const tw_node *weight = tw_node_at(cut, weights.items[i]);
        int64_t count = tw_table_get_name(&readers, weight->name);
        if (weight->type.rank <= 1 && count > 1)
            TW_PUSH(env->arena, *env->warnings,
                    tw_format(env->arena,
                              "'%s' is used in %" PRId64 " places and trains as one weight; if the "
                              "exporter merged equal ones, export it without optimisation",
                              weight->name, count));
    }
}

tw_ids tw_choose_weights(const tw_env *env, const tw_onnx_graph *graph, const tw_graph *cut,
                         const tw_weight_choice *choice, bool reads_marks) {
    tw_table trainable = trainable_initializers(env->arena, graph), marks = {0};
    bool has_marks = reads_marks && read_marks(env->arena, graph, &marks);
    tw_ids weights = {0};
    tw_strings doubtful = {0};
    for (tw_id id = 0; id < cut->nodes.count; id++) {
        const tw_node *node = tw_node_at(cut, id);
        if (node->op != TW_OP_CONSTANT || !node->name || !tw_dtypes[node->type.dtype].is_float ||
            tw_elements(&node->type) == 0 || tw_table_get_name(&trainable, node->name) <= 0 ||
            tw_table_get_name(&choice->frozen, node->name) > 0)
            continue;
        int64_t mark = has_marks ? tw_table_get_name(&marks, node->name) : -1;
        if (tw_table_get_name(&choice->unfrozen, node->name) > 0 ||
            (mark < 0 ? node->type.rank > 0 : mark > 0))
            TW_PUSH(env->arena, weights, id);
        else if (!has_marks)
            TW_PUSH(env->arena, doubtful, node->name);
    }
    if (doubtful.count > 0)
        TW_PUSH(
            env->arena, *env->warnings,
            tw_format(env->arena,
                      "the file does not say whether its scalars (%d, such as '%s') are weights, "
                      "so they stay as they are; name them with --unfreeze or --freeze",
                      doubtful.count, doubtful.items[0]));
    warn_of_shared_vectors(env, graph, cut, weights);
    return weights;
}
