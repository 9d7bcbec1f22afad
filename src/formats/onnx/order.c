/* Sorting nodes, which ONNX asks of its files and which graph editors often neglect. */
#include "formats/onnx/scope.h"

typedef struct {
    tw_ints producers;
    int visited_producers;
    bool is_seen;
} vertex;

void tw_onnx_list_reads(tw_arena *arena, const tw_onnx_node *node, tw_strings *names) {
    for (int i = 0; i < node->inputs.count; i++)
        if (*node->inputs.items[i])
            TW_PUSH(arena, *names, node->inputs.items[i]);
    for (int i = 0; i < node->attributes.count; i++) {
        const tw_onnx_graph *body = node->attributes.items[i].graph;
        for (int j = 0; body && j < body->nodes.count; j++)
            tw_onnx_list_reads(arena, &body->nodes.items[j], names);
        for (int j = 0; body && j < body->outputs.count; j++)
            TW_PUSH(arena, *names, body->outputs.items[j].name);
    }
}

static vertex *link_nodes(tw_arena *arena, const tw_onnx_graph *graph) {
    tw_table producer_of = {0};
    for (int i = 0; i < graph->nodes.count; i++)
        for (int j = 0; j < graph->nodes.items[i].outputs.count; j++)
            tw_table_put_name(arena, &producer_of, graph->nodes.items[i].outputs.items[j], i);
    vertex *vertices = TW_NEW(arena, vertex, graph->nodes.count);
    tw_strings reads = {0};
    for (int i = 0; i < graph->nodes.count; i++) {
        reads.count = 0;
        tw_onnx_list_reads(arena, &graph->nodes.items[i], &reads);
        for (int j = 0; j < reads.count; j++) {
            int64_t producer = tw_table_get_name(&producer_of, reads.items[j]);
            if (producer >= 0)
                TW_PUSH(arena, vertices[i].producers, (int)producer);
        }
    }
    return vertices;
}

/* A cycle is cut somewhere, and shows as an undefined input when that node is lowered. */
const int *tw_onnx_node_order(tw_arena *arena, const tw_onnx_graph *graph) {
    int *order = TW_NEW(arena, int, graph->nodes.count), placed = 0;
    tw_arena *scratch = tw_arena_create(arena);
    vertex *vertices = link_nodes(scratch, graph);
    int *stack = TW_NEW(scratch, int, graph->nodes.count), depth = 0;
    for (int root = 0; root < graph->nodes.count; root++) {
        if (!vertices[root].is_seen)
            stack[depth++] = root;
        while (depth) {
            vertex *v = &vertices[stack[depth - 1]];
            v->is_seen = true;
            if (v->visited_producers == v->producers.count) {
                order[placed++] = stack[--depth];
                continue;
            }
            int producer = v->producers.items[v->visited_producers++];
            if (!vertices[producer].is_seen)
                stack[depth++] = producer;
        }
    }
    tw_arena_destroy(scratch);
    return order;
}
