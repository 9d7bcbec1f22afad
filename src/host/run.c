/* The interpreter. */
#include "host/block.h"

#include "graph/evaluate.h"

#include <string.h>

static tw_status run_block(tw_tape *tape, const tw_block *block, tw_error *err);

static void bind_input(const tw_block *block, int index, void *data) {
    block->places[block->graph->inputs.items[index].node].address = data;
}

static void *output_of(const tw_block *block, int index) {
    return block->places[block->graph->outputs.items[index].node].address;
}

static void *input_of(const tw_block *block, int index) {
    return block->places[block->graph->inputs.items[index].node].address;
}

static void copy_value(void *to, const void *from, const tw_type *type) {
    if (to != from && tw_elements(type) > 0)
        memcpy(to, from, (size_t)tw_type_bytes(type));
}

/* Inputs move from one run to the next. */
static const tw_tensor *operands_of(const tw_block *block, const tw_instruction *instruction) {
    for (int i = 0; i < instruction->reads.count; i++)
        instruction->operands[i].data = block->places[instruction->reads.items[i].node].address;
    return instruction->operands;
}

static int result_index(const tw_block *block, const tw_instruction *control, int write) {
    return tw_node_at(block->graph, control->writes.items[write].node)->index;
}

static bool is_true(const void *condition) {
    return *(const uint8_t *)condition != 0;
}

static void publish(const tw_block *block, const tw_slots *slots) {
    for (int i = 0; i < slots->count; i++)
        block->addresses[slots->items[i].in_part] = block->places[slots->items[i].node].address;
}

static tw_status run_nest(tw_tape *tape, const tw_block *block, const tw_instruction *nest,
                          tw_error *err) {
    publish(block, &nest->reads);
    publish(block, &nest->writes);
    return tw_host_nest_run(tape->cpu, nest->prepared, block->addresses, tape->workspace, err);
}

static tw_status run_node(tw_tape *tape, const tw_block *block, const tw_instruction *node,
                          tw_error *err) {
    return tw_evaluate_node(tape->cpu, node->part->graph, node->anchor, operands_of(block, node),
                            node->results[0].data, err);
}

static tw_status run_if(tw_tape *tape, const tw_block *block, const tw_instruction *choice,
                        tw_error *err) {
    const tw_tensor *operands = operands_of(block, choice);
    const tw_block *body = choice->bodies[is_true(operands[0].data) ? 0 : 1];
    for (int i = 1; i < choice->reads.count; i++)
        bind_input(body, i - 1, operands[i].data);
    TW_TRY(run_block(tape, body, err));
    for (int i = 0; i < choice->writes.count; i++)
        copy_value(choice->results[i].data, output_of(body, result_index(block, choice, i)),
                   &choice->results[i].type);
    return TW_OK;
}

/* A body may hand one carried value on as another, so all are saved before any is bound. */
static void carry_over(const tw_instruction *loop, int count, int64_t trip) {
    void *const *next = loop->carried[trip % 2];
    for (int i = 0; i < count; i++)
        copy_value(next[i], output_of(loop->bodies[0], 1 + i), &loop->operands[2 + i].type);
    for (int i = 0; i < count; i++)
        bind_input(loop->bodies[0], 1 + i, next[i]);
}

static tw_status run_loop(tw_tape *tape, const tw_block *block, const tw_instruction *loop,
                          tw_error *err) {
    const tw_tensor *operands = operands_of(block, loop);
    const tw_block *body = loop->bodies[0];
    int carried = tw_node_at(loop->part->graph, loop->anchor)->control.carried;
    int64_t trip = 0, limit = tw_load_scalar(TW_I64, operands[0].data, 0).integer;
    bind_input(body, 0, &trip);
    for (int i = 2; i < loop->reads.count; i++)
        bind_input(body, i - 1, operands[i].data);
    /* A value that persists starts from what its place holds. */
    for (int i = 0; i < carried; i++)
        copy_value(loop->carried[1][i], operands[2 + i].data, &operands[2 + i].type);
    for (bool goes_on = is_true(operands[1].data); goes_on && trip < limit; trip++) {
        TW_TRY(tw_count_trip(loop->part->graph, loop->anchor, limit - trip, &tape->trips, err));
        TW_TRY(run_block(tape, body, err));
        goes_on = is_true(output_of(body, 0));
        carry_over(loop, carried, trip);
    }
    for (int i = 0; i < loop->writes.count; i++)
        copy_value(loop->results[i].data, input_of(body, 1 + result_index(block, loop, i)),
                   &loop->results[i].type);
    return TW_OK;
}

static tw_status run_launch(tw_tape *tape, const tw_block *block, const tw_instruction *launch,
                            tw_error *err) {
    const tw_launch_observer *observer = tape->loaded_with.observer;
    const tw_tensor *operands = operands_of(block, launch);
    if (observer)
        observer->start(observer->context, launch->launch, operands);
    TW_TRY(tape->target.execute(launch->machine, operands, launch->results, err));
    return observer ? observer->finish(observer->context, launch->launch, launch->results, err)
                    : TW_OK;
}

/* The machine moves a launch's values as part of running it, so transfers need no work here. */
static tw_status run_queue(tw_tape *tape, const tw_block *block, const tw_instruction *flush,
                           tw_error *err) {
    const tw_instruction *first = flush;
    while (first > block->instructions.items && first[-1].opcode != TW_TAPE_FLUSH)
        first--;
    for (const tw_instruction *queued = first; queued < flush; queued++)
        if (queued->opcode == TW_TAPE_LAUNCH)
            TW_TRY(run_launch(tape, block, queued, err));
    return TW_OK;
}

typedef tw_status runner(tw_tape *, const tw_block *, const tw_instruction *, tw_error *);

static runner *const runners[TW_TAPE_OPCODE_COUNT] = {
    [TW_TAPE_NEST] = run_nest, [TW_TAPE_NODE] = run_node,   [TW_TAPE_IF] = run_if,
    [TW_TAPE_LOOP] = run_loop, [TW_TAPE_FLUSH] = run_queue,
};

static tw_status run_block(tw_tape *tape, const tw_block *block, tw_error *err) {
    for (int i = 0; i < block->instructions.count; i++) {
        const tw_instruction *instruction = &block->instructions.items[i];
        if (runners[instruction->opcode])
            TW_TRY(runners[instruction->opcode](tape, block, instruction, err));
    }
    return TW_OK;
}

static tw_status check_input(const tw_tape *tape, const tw_port *port, const tw_tensor *input,
                             tw_error *err) {
    const tw_type *wanted = &tw_node_at(tape->block->graph, port->node)->type;
    if (!tw_same_type(&input->type, wanted))
        return tw_fail(err, TW_BAD_INPUT, "input '%s' is %s, but the model takes %s", port->name,
                       tw_type_text(tape->arena, &input->type), tw_type_text(tape->arena, wanted));
    if (tw_elements(wanted) > 0 &&
        (uintptr_t)input->data - (uintptr_t)tape->memory < (uintptr_t)tape->block->arena_bytes)
        return tw_fail(err, TW_BAD_INPUT,
                       "input '%s' is a result of the previous run, which this one overwrites: "
                       "pass a copy",
                       port->name);
    return TW_OK;
}

int64_t tw_tape_size(const tw_tape *tape, int index) {
    const tw_block *block = tape->block;
    return tw_load_scalar(TW_I64, block->places[block->graph->sizes.items[index].node].address, 0)
        .integer;
}

static tw_status check_sizes(const tw_tape *tape, tw_error *err) {
    const tw_data_sizes *sizes = &tape->block->graph->sizes;
    for (int i = 0; !tape->loaded_with.any_sizes && i < sizes->count; i++)
        if (tw_tape_size(tape, i) != sizes->items[i].size)
            return tw_fail(err, TW_UNSUPPORTED,
                           "node '%s' (%s): its size depends on data, and is %" PRId64
                           " in this run, but the model was compiled for %" PRId64,
                           sizes->items[i].name, sizes->items[i].kind, tw_tape_size(tape, i),
                           sizes->items[i].size);
    return TW_OK;
}

tw_status tw_tape_run(tw_tape *tape, const tw_tensor *inputs, tw_tensor *outputs, tw_error *err) {
    const tw_block *block = tape->block;
    const tw_graph *graph = block->graph;
    if (!tape->is_loaded)
        return tw_fail(err, TW_INTERNAL, "the tape is run before it is loaded");
    tape->has_run = false;
    tape->trips = 0;
    for (int i = 0; i < graph->inputs.count; i++) {
        TW_TRY(check_input(tape, &graph->inputs.items[i], &inputs[i], err));
        bind_input(block, i, inputs[i].data);
    }
    if (tape->loaded_with.poisons)
        memset(tape->memory, 0xff, (size_t)block->arena_bytes);
    TW_TRY(run_block(tape, block, err));
    TW_TRY(check_sizes(tape, err));
    tape->has_run = true;
    for (int i = 0; i < graph->outputs.count; i++)
        TW_TRY(tw_tape_read(tape, graph->outputs.items[i].node, &outputs[i], err));
    return TW_OK;
}

tw_status tw_tape_read(const tw_tape *tape, tw_id node, tw_tensor *value, tw_error *err) {
    const tw_block *block = tape->block;
    if (node < 0 || node >= block->graph->nodes.count || !block->places[node].kept)
        return tw_fail(err, TW_BAD_INPUT,
                       "node %d is neither an output nor watched, so its value is not kept", node);
    if (!tape->has_run)
        return tw_fail(err, TW_BAD_INPUT, "node %d has no value until a run succeeds", node);
    *value = (tw_tensor){tw_node_at(block->graph, node)->type, block->places[node].address};
    return TW_OK;
}
