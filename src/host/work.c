/* What the host's own work takes: each instruction's operations or its bytes, whichever is longer.
 */
#include "host/block.h"

#include <inttypes.h>
#include <math.h>

static double bytes_of(const tw_graph *graph, tw_id id) {
    return id == TW_NONE ? 0 : (double)tw_type_bytes(&tw_node_at(graph, id)->type);
}

/* Views cost nothing, and what is fused moves no bytes. */
static void add_nest(const tw_graph *graph, const tw_nest *nest, double *operations,
                     double *bytes) {
    for (int i = 0; i < nest->nodes.count; i++) {
        tw_id id = nest->nodes.items[i];
        const tw_node *node = tw_node_at(graph, id);
        if (!tw_is_view(node->op))
            *operations += (double)(node->op == TW_OP_MAP ? tw_elements(&node->type)
                                                          : tw_node_work(graph, node));
    }
    if (nest->kind == TW_NEST_CONTRACTION)
        *bytes += bytes_of(graph, nest->a.node) + bytes_of(graph, nest->b.node);
    double positions = 1;
    for (int axis = 0; axis < nest->rank; axis++)
        positions *= (double)nest->axes[axis].extent;
    for (int i = 0; i < nest->input_count + nest->output_count; i++) {
        tw_id id =
            (i < nest->input_count ? nest->inputs[i] : nest->outputs[i - nest->input_count]).node;
        if (id != TW_NONE) /* a slice or a gather touches only part of its operand */
            *bytes += fmin(bytes_of(graph, id),
                           positions * tw_dtypes[tw_node_at(graph, id)->type.dtype].size);
    }
}

static double block_seconds(tw_arena *arena, const tw_block *block, const tw_chip *chip,
                            tw_strings *assumed) {
    double seconds = 0;
    for (int i = 0; i < block->instructions.count; i++)
        seconds += tw_host_seconds(arena, &block->instructions.items[i], chip, assumed);
    return seconds;
}

/* A loop that may stop early is taken to its limit, if that is a constant which a run could reach.
 */
static int64_t trips_of(tw_arena *arena, const tw_graph *graph, const tw_node *loop,
                        tw_strings *assumed) {
    int64_t trips = tw_known_trips(graph, loop);
    if (trips >= 0)
        return trips;
    trips = tw_trip_limit(graph, loop);
    trips = trips < 0 || trips > TW_MAX_TRIPS ? 1 : trips;
    TW_PUSH(arena, *assumed,
            tw_format(arena, "the trips of '%s' depend on data, and are taken as %" PRId64,
                      graph->layers.items[loop->layer].name, trips));
    return trips;
}

double tw_host_seconds(tw_arena *arena, const tw_instruction *instruction, const tw_chip *chip,
                       tw_strings *assumed) {
    const tw_graph *graph = instruction->part->graph;
    const tw_node *node = tw_node_at(graph, instruction->anchor);
    if (instruction->opcode == TW_TAPE_IF)
        return fmax(block_seconds(arena, instruction->bodies[0], chip, assumed),
                    block_seconds(arena, instruction->bodies[1], chip, assumed));
    if (instruction->opcode == TW_TAPE_LOOP)
        return (double)trips_of(arena, graph, node, assumed) *
               block_seconds(arena, instruction->bodies[0], chip, assumed);
    double operations = 0, bytes = 0;
    for (int i = 0; i < instruction->nest_count; i++)
        add_nest(graph, &instruction->nests[i], &operations, &bytes);
    if (instruction->opcode == TW_TAPE_NODE) {
        operations = (double)tw_node_work(graph, node);
        for (int i = -1; i < node->arg_count; i++)
            bytes += bytes_of(graph, i < 0 ? instruction->anchor : node->args[i]);
    }
    return fmax(operations / chip->host.operations, bytes / chip->host.memory_bandwidth);
}
