/* A loop that fills in a carried value a row at a time would copy all of it on every trip. Such a
 * value instead stays in one place in the body's arena, where the scatter changes it. */
#include "host/block.h"

static int *count_users(tw_arena *arena, const tw_graph *graph) {
    int *users = TW_NEW(arena, int, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++)
        for (int i = 0; i < tw_node_at(graph, id)->arg_count; i++)
            users[tw_node_at(graph, id)->args[i]]++;
    for (int i = 0; i < graph->outputs.count; i++)
        users[graph->outputs.items[i].node]++;
    return users;
}

/* Whether the instruction does nothing but start a scatter off as a copy of its data. */
static bool copies_scatter_data(const tw_graph *graph, const tw_instruction *instruction) {
    if (instruction->nest_count != 1 || instruction->nests->kind != TW_NEST_FORMULA ||
        instruction->reads.count != 1 || instruction->writes.count != 1)
        return false;
    const tw_node *written = tw_node_at(graph, instruction->writes.items[0].node);
    return written->op == TW_OP_SCATTER && written->args[0] == instruction->reads.items[0].node;
}

/* By node: its number among the body's inputs if it is a carried value, and otherwise 0. */
static int *number_carried(tw_arena *arena, const tw_graph *body) {
    int *numbers = TW_NEW(arena, int, body->nodes.count);
    for (int i = 1; i < body->outputs.count; i++)
        numbers[body->inputs.items[i].node] = i;
    return numbers;
}

void tw_block_persist(tw_arena *arena, tw_block *body) {
    const int *users = count_users(arena, body->graph);
    const int *carried = number_carried(arena, body->graph);
    int count = 0;
    for (int time = 0; time < body->instructions.count; time++) {
        tw_instruction instruction = body->instructions.items[time];
        if (copies_scatter_data(body->graph, &instruction)) {
            tw_id input = instruction.reads.items[0].node,
                  output = instruction.writes.items[0].node;
            if (users[input] == 1 && body->graph->outputs.items[carried[input]].node == output)
                body->places[output].persists = carried[input];
            if (body->places[output].persists)
                continue;
        }
        instruction.done = count;
        body->instructions.items[count++] = instruction;
    }
    body->instructions.count = count;
}
