/* Live intervals, in-place operations and offsets in the arena. */
#include "host/block.h"

#include "base/integer.h"
#include "plan/plan.h"

static int64_t padded_bytes(const tw_type *type) {
    return tw_mul_sat(tw_ceil_div(tw_type_bytes(type), TW_TAPE_ALIGNMENT), TW_TAPE_ALIGNMENT);
}

int64_t tw_carried_bytes(const tw_block *body, int index) {
    tw_id id = body->graph->outputs.items[1 + index].node;
    return body->places[id].persists == 1 + index
               ? 0
               : padded_bytes(&tw_node_at(body->graph, id)->type);
}

static void find_intervals(tw_block *block) {
    int end = block->instructions.count;
    for (tw_id id = 0; id < block->graph->nodes.count; id++) {
        block->places[id].overwrites = TW_NONE;
        block->places[id].last = block->places[id].kept ? end : 0;
    }
    for (int time = 0; time < end; time++) {
        const tw_instruction *instruction = &block->instructions.items[time];
        for (int i = 0; i < instruction->reads.count; i++) {
            tw_value_place *place = &block->places[instruction->reads.items[i].node];
            place->last = (int)tw_max(place->last, instruction->done);
        }
        for (int i = 0; i < instruction->writes.count; i++) {
            tw_value_place *place = &block->places[instruction->writes.items[i].node];
            if (place->writers++ == 0)
                place->first = time;
            place->last = (int)tw_max(place->last, instruction->done);
        }
    }
}

static bool same_elements(const tw_nest *nest, const tw_access *input, const tw_access *output) {
    for (int axis = 0; axis < nest->rank; axis++)
        if (nest->axes[axis].extent > 1 && input->strides[axis] != output->strides[axis])
            return false;
    return input->offset == output->offset && !input->windows;
}

/* Whether each element of `node` is read only where, and before, the output is stored. */
static bool is_read_in_step(const tw_nest *nest, tw_id node, int output) {
    if (nest->kind == TW_NEST_CONTRACTION && (nest->a.node == node || nest->b.node == node))
        return false;
    bool is_stored = false;
    for (int i = 0; i < nest->formula.count; i++) {
        const tw_step *step = &nest->formula.steps[i];
        is_stored |= step->kind == TW_STEP_STORE && step->operand == output;
        if (step->kind != TW_STEP_LOAD || nest->inputs[step->operand].node != node)
            continue;
        if (is_stored || !same_elements(nest, &nest->inputs[step->operand], &nest->outputs[output]))
            return false;
    }
    return true;
}

static bool can_overwrite(const tw_block *block, int time, tw_slot read, int output) {
    const tw_instruction *instruction = &block->instructions.items[time];
    tw_id written = instruction->writes.items[output].node;
    const tw_type *old_type = &tw_node_at(block->graph, read.node)->type;
    const tw_type *new_type = &tw_node_at(block->graph, written)->type;
    for (int i = 0; i < output; i++)
        if (block->places[instruction->writes.items[i].node].overwrites == read.node)
            return false;
    return block->places[read.node].writers > 0 && block->places[read.node].last == time &&
           block->places[written].writers == 1 && tw_elements(old_type) == tw_elements(new_type) &&
           tw_type_bytes(old_type) == tw_type_bytes(new_type) &&
           is_read_in_step(instruction->nests, read.in_part, output);
}

static void choose_in_place(tw_block *block) {
    for (int time = 0; time < block->instructions.count; time++) {
        const tw_instruction *instruction = &block->instructions.items[time];
        if (instruction->nest_count != 1 || instruction->nests->kind == TW_NEST_INDEXED)
            continue;
        for (int output = 0; output < instruction->writes.count; output++) {
            tw_value_place *place = &block->places[instruction->writes.items[output].node];
            for (int i = 0; i < instruction->reads.count && place->overwrites == TW_NONE; i++)
                if (can_overwrite(block, time, instruction->reads.items[i], output))
                    place->overwrites = instruction->reads.items[i].node;
        }
    }
}

typedef struct {
    TW_LIST(tw_lifetime) lifetimes;
    int *of_node, *of_instruction;
} buffers;

/* A chain of in-place values shares one buffer. */
static buffers list_buffers(tw_arena *arena, const tw_block *block) {
    buffers found = {.of_node = TW_NEW(arena, int, block->graph->nodes.count),
                     .of_instruction = TW_NEW(arena, int, block->instructions.count)};
    for (int time = 0; time < block->instructions.count; time++) {
        const tw_instruction *instruction = &block->instructions.items[time];
        for (int i = 0; i < instruction->writes.count; i++) {
            tw_id id = instruction->writes.items[i].node;
            const tw_value_place *place = &block->places[id];
            if (place->overwrites != TW_NONE) {
                found.of_node[id] = found.of_node[place->overwrites];
                found.lifetimes.items[found.of_node[id]].last = place->last;
            } else if (place->first == time) {
                int64_t bytes = padded_bytes(&tw_node_at(block->graph, id)->type);
                found.of_node[id] = found.lifetimes.count;
                TW_PUSH(arena, found.lifetimes,
                        (tw_lifetime){bytes, place->persists ? 0 : time, place->last, 0});
            }
        }
        found.of_instruction[time] = found.lifetimes.count;
        if (instruction->scratch_bytes)
            TW_PUSH(arena, found.lifetimes,
                    (tw_lifetime){instruction->scratch_bytes, time, time, 0});
    }
    return found;
}

void tw_block_place(tw_arena *arena, tw_block *block, bool reuses) {
    find_intervals(block);
    if (reuses)
        choose_in_place(block);
    tw_arena *scratch = tw_arena_create(arena);
    buffers found = list_buffers(scratch, block);
    tw_lifetime *lifetimes = found.lifetimes.items;
    block->peak_alive_bytes = tw_peak_alive(scratch, lifetimes, found.lifetimes.count);
    for (int i = 0; !reuses && i < found.lifetimes.count; i++)
        lifetimes[i] = (tw_lifetime){.bytes = lifetimes[i].bytes};
    block->arena_bytes = tw_plan(scratch, lifetimes, found.lifetimes.count, TW_TAPE_ALIGNMENT);
    for (tw_id id = 0; id < block->graph->nodes.count; id++)
        if (block->places[id].writers)
            block->places[id].offset = lifetimes[found.of_node[id]].offset;
    for (int time = 0; time < block->instructions.count; time++)
        if (block->instructions.items[time].scratch_bytes)
            block->instructions.items[time].scratch_offset =
                lifetimes[found.of_instruction[time]].offset;
    tw_arena_destroy(scratch);
}
