#include "host/compare.h"

#include "host/block.h"

#include <float.h>
#include <math.h>

typedef struct {
    tw_tape *host;
    tw_id *last_of_layer;    /* the node that stands for each layer, or TW_NONE */
    tw_difference *by_layer; /* node is TW_NONE until it is seen */
    const tw_graph *graph;
} comparer;

static double element(const tw_tensor *tensor, int64_t index) {
    tw_dtype dtype = tensor->type.dtype;
    return tw_scalar_value(dtype, tw_load_scalar(dtype, tensor->data, index));
}

static double distance(double got, double wanted) {
    if (got == wanted || (isnan(got) && isnan(wanted)))
        return 0;
    /* Attention masks hold the largest f32, which narrower formats round to infinity. */
    if (isinf(got) && wanted == copysign(FLT_MAX, got))
        return 0;
    return isfinite(got) && isfinite(wanted) ? fabs(got - wanted) : INFINITY;
}

static tw_difference measure(const tw_graph *graph, tw_id node, const tw_tensor *got,
                             const tw_tensor *wanted) {
    tw_difference difference = {.layer = tw_node_at(graph, node)->layer, .node = node};
    double noise = 0, signal = 0;
    for (int64_t i = 0, count = tw_elements(&wanted->type); i < count; i++) {
        double value = element(wanted, i), error = distance(element(got, i), value);
        difference.error = fmax(difference.error, error);
        noise += error * error;
        if (isfinite(value)) {
            difference.range = fmax(difference.range, fabs(value));
            signal += value * value;
        }
    }
    difference.relative = difference.error / (difference.range > 0 ? difference.range : 1);
    difference.rms = sqrt(noise / (signal > 0 ? signal : 1));
    return difference;
}

static void observe(void *context, tw_id node, const tw_tensor *value) {
    const comparer *c = context;
    int layer = tw_node_at(c->graph, node)->layer;
    tw_tensor wanted;
    tw_error unwatched;
    if (tw_tape_read(c->host, node, &wanted, &unwatched) == TW_OK &&
        c->last_of_layer[layer] == node)
        c->by_layer[layer] = measure(c->graph, node, value, &wanted);
}

static void note_stored(const tw_part *part, const tw_launch *launch, tw_id *last_of_layer) {
    for (int i = 0; launch->program && i < launch->program->buffers.count; i++) {
        tw_id held = tw_node_held_by(launch, &launch->program->buffers.items[i]);
        if (held == TW_NONE)
            continue;
        const tw_node *node = tw_node_at(part->graph, held);
        tw_id id = tw_origin(part, held);
        if (node->op != TW_OP_INPUT && !node->is_constant && id > last_of_layer[node->layer])
            last_of_layer[node->layer] = id;
    }
}

static tw_ids choose_nodes(tw_arena *arena, const tw_tape *tape, comparer *c) {
    for (int layer = 0; layer < c->graph->layers.count; layer++)
        c->last_of_layer[layer] = c->by_layer[layer].node = TW_NONE;
    for (int i = 0; i < tape->block->instructions.count; i++) {
        const tw_instruction *instruction = &tape->block->instructions.items[i];
        if (instruction->opcode == TW_TAPE_LAUNCH)
            note_stored(instruction->part, &tape->summary.launches.items[instruction->launch],
                        c->last_of_layer);
    }
    tw_ids chosen = {0};
    for (int layer = 0; layer < c->graph->layers.count; layer++)
        if (c->last_of_layer[layer] != TW_NONE)
            TW_PUSH(arena, chosen, c->last_of_layer[layer]);
    return chosen;
}

/* The host's run comes first, so that the observer can read it. */
static tw_status run_both(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, tw_tape *host,
                          const tw_load_options *options, const tw_tensor *inputs,
                          tw_differences *outputs, tw_error *err) {
    const tw_graph *graph = tw_tape_summarise(tape)->graph;
    tw_tensor *wanted = TW_NEW(arena, tw_tensor, graph->outputs.count);
    tw_tensor *got = TW_NEW(arena, tw_tensor, graph->outputs.count);
    TW_TRY(tw_tape_load(host, cpu, &(tw_load_options){0}, err));
    TW_TRY(tw_tape_run(host, inputs, wanted, err));
    TW_TRY(tw_tape_load(tape, cpu, options, err));
    TW_TRY(tw_tape_run(tape, inputs, got, err));
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(arena, *outputs, measure(graph, graph->outputs.items[i].node, &got[i], &wanted[i]));
    return TW_OK;
}

tw_status tw_tape_compare(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                          const tw_tensor *inputs, tw_comparison *comparison, tw_error *err) {
    const tw_graph *graph = tw_tape_summarise(tape)->graph;
    comparer *c = TW_NEW(arena, comparer, 1);
    *c = (comparer){.graph = graph,
                    .last_of_layer = TW_NEW(arena, tw_id, graph->layers.count),
                    .by_layer = TW_NEW(arena, tw_difference, graph->layers.count)};
    tw_ids watched = choose_nodes(arena, tape, c);
    tw_tape_options options = {.watched = watched.items, .watched_count = watched.count};
    TW_TRY(tw_tape_compile(arena, graph, &options, &c->host, err));

    *comparison = (tw_comparison){0};
    tw_load_options observed = {.exact_numerics = exact_numerics, .observe = observe, .context = c};
    TW_TRY(run_both(arena, cpu, tape, c->host, &observed, inputs, &comparison->outputs, err));
    for (int layer = 0; layer < graph->layers.count; layer++)
        if (c->by_layer[layer].node != TW_NONE)
            TW_PUSH(arena, comparison->layers, c->by_layer[layer]);
    return TW_OK;
}

tw_status tw_tape_compare_with(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                               const tw_graph *reference, const tw_ints *layers,
                               const tw_tensor *inputs, tw_comparison *comparison, tw_error *err) {
    tw_tape *host;
    TW_TRY(tw_tape_compile(arena, reference, &(tw_tape_options){0}, &host, err));
    *comparison = (tw_comparison){0};
    tw_differences *outputs = &comparison->outputs;
    tw_load_options options = {.exact_numerics = exact_numerics};
    TW_TRY(run_both(arena, cpu, tape, host, &options, inputs, outputs, err));
    outputs->count -= layers->count;
    for (int i = 0; i < layers->count; i++) {
        TW_PUSH(arena, comparison->layers, outputs->items[outputs->count + i]);
        TW_LAST(comparison->layers).layer = layers->items[i];
    }
    return TW_OK;
}
