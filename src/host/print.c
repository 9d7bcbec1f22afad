/* The listing and the state table. */
#include "host/block.h"

#include "base/csv_cell.h"
#include "graph/ops.h"

#include <inttypes.h>

static const char *const opcode_names[TW_TAPE_OPCODE_COUNT] = {
    [TW_TAPE_NEST] = "nest",       [TW_TAPE_NODE] = "node",  [TW_TAPE_IF] = "if",
    [TW_TAPE_LOOP] = "loop",       [TW_TAPE_SEND] = "send",  [TW_TAPE_LAUNCH] = "launch",
    [TW_TAPE_RECEIVE] = "receive", [TW_TAPE_FLUSH] = "flush"};

/* A model's names stay on one line. */
static void print_name(tw_text *text, const char *name) {
    for (; *name; name++)
        tw_append(text, (unsigned char)*name < ' ' ? " " : name, 1);
}

static void print_slots(tw_text *text, const tw_slots *slots) {
    for (int i = 0; i < slots->count; i++)
        tw_print(text, "%s %%%d", i ? "," : "", slots->items[i].node);
}

static void print_work(tw_text *text, const tw_instruction *instruction) {
    const tw_graph *graph = instruction->part->graph;
    if (instruction->opcode == TW_TAPE_LAUNCH)
        tw_print(text, " %d", instruction->launch);
    if (instruction->opcode == TW_TAPE_NODE)
        tw_print(text, " %s", tw_op_name(tw_node_at(graph, instruction->anchor)));
    const char *separator = " ";
    for (int n = 0; n < instruction->nest_count; n++) {
        const tw_ids *nodes = &instruction->nests[n].nodes;
        for (int i = 0; i < nodes->count; i++, separator = "+")
            tw_print(text, "%s%s", separator, tw_op_name(tw_node_at(graph, nodes->items[i])));
    }
}

static void print_instructions(tw_text *text, const tw_block *block, int depth) {
    for (int time = 0; time < block->instructions.count; time++) {
        const tw_instruction *instruction = &block->instructions.items[time];
        tw_print(text, "%*d  %s", 4 + 6 * depth, time, opcode_names[instruction->opcode]);
        print_work(text, instruction);
        print_slots(text, &instruction->reads);
        if (instruction->writes.count)
            tw_print(text, " ->");
        print_slots(text, &instruction->writes);
        for (int i = 0; i < instruction->writes.count; i++) {
            tw_id overwritten = block->places[instruction->writes.items[i].node].overwrites;
            if (overwritten != TW_NONE)
                tw_print(text, " (overwrites %%%d)", overwritten);
        }
        if (instruction->opcode < TW_TAPE_SEND) {
            tw_print(text, "  # ");
            print_name(text, block->graph->layers.items[instruction->layer].name);
        }
        tw_print(text, "\n");
        for (int i = 0; i < 2 && instruction->bodies[i]; i++) {
            const char *role = instruction->opcode == TW_TAPE_LOOP ? "body" : i ? "else" : "then";
            tw_print(text, "%*s%s:\n", 6 + 6 * depth, "", role);
            print_instructions(text, instruction->bodies[i], depth + 1);
        }
    }
}

typedef struct {
    int computed_at; /* 1 + an instruction's position, or 0 */
    bool on_chip;
    tw_ints read_at;
} node_history;

static void note_computed(node_history *history, const tw_instruction *instruction, tw_id in_part,
                          int time) {
    const tw_node *node = tw_node_at(instruction->part->graph, in_part);
    node_history *entry = &history[tw_origin(instruction->part, in_part)];
    if (node->op == TW_OP_INPUT || node->is_constant)
        return;
    entry->computed_at = time + 1;
    entry->on_chip = instruction->part->venue != TW_ON_HOST;
}

static node_history *histories_of(tw_arena *arena, const tw_block *block) {
    node_history *history = TW_NEW(arena, node_history, block->graph->nodes.count);
    for (int time = 0; time < block->instructions.count; time++) {
        const tw_instruction *instruction = &block->instructions.items[time];
        for (int i = 0; i < instruction->reads.count; i++)
            TW_PUSH(arena, history[instruction->reads.items[i].node].read_at, time);
        for (int i = 0; i < instruction->writes.count; i++)
            note_computed(history, instruction, instruction->writes.items[i].in_part, time);
        for (int n = 0; n < instruction->nest_count; n++)
            for (int i = 0; i < instruction->nests[n].nodes.count; i++)
                note_computed(history, instruction, instruction->nests[n].nodes.items[i], time);
        if (instruction->bodies[0])
            note_computed(history, instruction, instruction->anchor, time);
        if (instruction->opcode == TW_TAPE_LAUNCH)
            for (tw_id id = 0; id < instruction->part->graph->nodes.count; id++)
                note_computed(history, instruction, id, time);
    }
    return history;
}

static void print_place(tw_text *text, const tw_block *block, tw_id id, const node_history *entry) {
    const tw_node *node = tw_node_at(block->graph, id);
    if (block->places[id].writers)
        tw_print(text, "arena+%" PRId64, block->places[id].offset);
    else if (node->op == TW_OP_INPUT || node->is_constant)
        tw_print(text, node->is_constant ? "constant" : "input");
    else if (entry->computed_at)
        tw_print(text, "%s %d", entry->on_chip ? "chip in" : "fused in", entry->computed_at - 1);
    else
        tw_print(text, tw_is_view(node->op) ? "view" : "none");
}

void tw_tape_print(tw_text *text, const tw_tape *tape) {
    const tw_block *block = tape->block;
    const tw_graph *graph = block->graph;
    tw_print(text, "# tilewright tape, version 1\n\ninstructions:\n");
    print_instructions(text, block, 0);
    tw_print(text, "\ninputs: %d\noutputs: %d\nlaunches: %d\n", graph->inputs.count,
             graph->outputs.count, tape->summary.launches.count);
    tw_print(text, "arena bytes: %" PRId64 "\npeak bytes alive: %" PRId64 "\n\nplaces:\n",
             block->arena_bytes, block->peak_alive_bytes);
    tw_arena *scratch = tw_arena_create(text->arena);
    const node_history *history = histories_of(scratch, block);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        tw_print(text, "  %%%d  %s %s  ", id, tw_op_name(node), tw_type_text(scratch, &node->type));
        print_place(text, block, id, &history[id]);
        if (node->name) {
            tw_print(text, "  # ");
            print_name(text, node->name);
        }
        tw_print(text, "\n");
    }
    tw_arena_destroy(scratch);
}

static void print_cell(tw_text *text, const char *name) {
    tw_print(text, ";");
    tw_csv_put_text(text, name);
}

static void print_numbers(tw_text *text, const int *numbers, int count) {
    tw_print(text, ";");
    for (int i = 0; i < count; i++)
        tw_print(text, "%s%d", i ? " " : "", numbers[i]);
}

void tw_tape_print_state(tw_text *text, const tw_tape *tape) {
    const tw_block *block = tape->block;
    const tw_graph *graph = block->graph;
    tw_arena *scratch = tw_arena_create(text->arena);
    const node_history *history = histories_of(scratch, block);
    tw_print(text, "ID;Op;Type;Place;Interval;Used By;Uses;Overwrites;On Chip;Layer;Name\n");
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        const tw_value_place *place = &block->places[id];
        tw_print(text, "%d;%s;%s;", id, tw_op_name(node), tw_type_text(scratch, &node->type));
        print_place(text, block, id, &history[id]);
        tw_print(text, ";");
        if (place->writers)
            tw_print(text, "%d to %d", place->first, place->last);
        print_numbers(text, history[id].read_at.items, history[id].read_at.count);
        print_numbers(text, node->args, node->arg_count);
        print_numbers(text, &place->overwrites, place->overwrites != TW_NONE);
        tw_print(text, ";%s", history[id].on_chip ? "yes" : "");
        print_cell(text, graph->layers.items[node->layer].name);
        print_cell(text, node->name ? node->name : "");
        tw_print(text, "\n");
    }
    tw_arena_destroy(scratch);
}
