/* Everything that a run would otherwise allocate or read from a file. */
#include "host/block.h"

#include "base/integer.h"

typedef struct {
    tw_tape *tape;
    tw_host_constants constants;
    int64_t workspace_bytes;
} loader;

typedef struct {
    const tw_tape *tape;
    const tw_launch *launch;
    tw_arena *whole_arena; /* of `whole`, in which several chips' pieces of a value are joined */
    void *whole;
} observer;

static tw_status load_block(loader *l, tw_block *block, uint8_t *memory, tw_error *err);

static tw_status load_constant(loader *l, tw_block *block, tw_id id, tw_error *err) {
    if (!tw_node_at(block->graph, id)->is_constant || block->places[id].address)
        return TW_OK;
    return tw_host_constant(&l->constants, block->graph, id, &block->places[id].address, err);
}

static tw_tensor *tensors_of(tw_arena *arena, const tw_block *block, const tw_slots *slots) {
    tw_tensor *tensors = TW_NEW(arena, tw_tensor, slots->count);
    for (int i = 0; i < slots->count; i++) {
        tw_id id = slots->items[i].node;
        tensors[i] = (tw_tensor){tw_node_at(block->graph, id)->type, block->places[id].address};
    }
    return tensors;
}

static void observe_buffer(void *context, const tw_buffer *buffer, int chip, const void *elements) {
    observer *o = context;
    tw_held_piece held = o->launch->pieces
                             ? o->launch->pieces[buffer->node]
                             : (tw_held_piece){.node = tw_node_held_by(o->launch, buffer)};
    if (held.node == TW_NONE || tw_dtypes[buffer->dtype].size == 0 ||
        buffer->elements != tw_elements(&tw_node_at(o->launch->program->graph, buffer->node)->type))
        return;
    tw_tensor value = {tw_node_at(o->launch->graph, held.node)->type, (void *)elements};
    value.type.dtype = buffer->dtype;
    if (held.cuts.count && chip == 0) {
        tw_arena_destroy(o->whole_arena);
        o->whole_arena = tw_arena_create(o->tape->arena);
        o->whole = tw_tensor_create(o->whole_arena, &value.type).data;
    }
    if (held.cuts.count) {
        value.data = o->whole;
        tw_copy_piece(o->tape->cpu, &value, &held.cuts, chip, (void *)elements, true);
    }
    const tw_launch_observer *told = o->tape->loaded_with.observer;
    int launch = (int)(o->launch - o->tape->summary.launches.items);
    if (chip == tw_chips_of(o->launch->program) - 1)
        told->store(told->context, launch, held.node, &value);
}

static tw_status load_launch(const tw_tape *tape, tw_instruction *instruction, tw_error *err) {
    tw_machine_options *options = TW_NEW(tape->arena, tw_machine_options, 1);
    options->exact_numerics = tape->loaded_with.exact_numerics;
    const tw_launch *launch = &tape->summary.launches.items[instruction->launch];
    if (tape->loaded_with.observer) {
        observer o = {tape, .launch = launch};
        options->observe = observe_buffer;
        options->context = TW_CLONE(tape->arena, &o, 1);
    }
    return tape->target.load(tape->arena, tape->cpu, launch, options, &instruction->machine, err);
}

static void place_carried(tw_arena *arena, tw_instruction *loop, uint8_t *memory) {
    int count = tw_node_at(loop->part->graph, loop->anchor)->control.carried;
    const tw_block *body = loop->bodies[0];
    for (int parity = 0; parity < 2; parity++) {
        loop->carried[parity] = TW_NEW(arena, void *, count);
        for (int i = 0; i < count; i++) {
            const tw_value_place *next = &body->places[body->graph->outputs.items[1 + i].node];
            loop->carried[parity][i] = next->persists == 1 + i ? next->address : memory;
            memory += tw_carried_bytes(body, i);
        }
    }
}

static tw_status load_instruction(loader *l, tw_block *block, tw_instruction *instruction,
                                  uint8_t *memory, tw_error *err) {
    tw_tape *tape = l->tape;
    if (instruction->opcode == TW_TAPE_NEST) {
        TW_TRY(tw_host_nest_prepare(&l->constants, instruction->part->graph, instruction->nests,
                                    instruction->nest_count, &instruction->prepared, err));
        l->workspace_bytes =
            tw_max(l->workspace_bytes, tw_host_nest_workspace(instruction->prepared));
        return TW_OK;
    }
    for (int i = 0; i < instruction->reads.count; i++)
        TW_TRY(load_constant(l, block, instruction->reads.items[i].node, err));
    instruction->operands = tensors_of(tape->arena, block, &instruction->reads);
    instruction->results = tensors_of(tape->arena, block, &instruction->writes);
    uint8_t *scratch = memory + instruction->scratch_offset;
    for (int i = 0; i < 2 && instruction->bodies[i]; i++)
        TW_TRY(load_block(l, instruction->bodies[i], scratch, err));
    if (instruction->opcode == TW_TAPE_LOOP)
        place_carried(tape->arena, instruction, scratch + instruction->bodies[0]->arena_bytes);
    return instruction->opcode == TW_TAPE_LAUNCH ? load_launch(tape, instruction, err) : TW_OK;
}

static tw_status load_block(loader *l, tw_block *block, uint8_t *memory, tw_error *err) {
    const tw_graph *graph = block->graph;
    block->addresses = TW_NEW(l->tape->arena, void *, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        tw_value_place *place = &block->places[id];
        if (place->writers || tw_elements(&tw_node_at(graph, id)->type) == 0)
            place->address = memory + place->offset;
        else if (place->kept)
            TW_TRY(load_constant(l, block, id, err));
    }
    for (int i = 0; i < block->instructions.count; i++)
        TW_TRY(load_instruction(l, block, &block->instructions.items[i], memory, err));
    return TW_OK;
}

/* Small allocations are not aligned as the kernels need. */
static void *allocate_aligned(tw_arena *arena, int64_t bytes) {
    return tw_alloc(arena, tw_max(bytes, 256), 1);
}

tw_status tw_tape_load(tw_tape *tape, tw_cpu *cpu, const tw_load_options *options, tw_error *err) {
    if (tape->cpu)
        return tw_fail(err, TW_INTERNAL, "the tape is loaded twice");
    tw_arena *scratch = tw_arena_create(tape->arena);
    loader l = {.tape = tape, .constants = tw_host_constants_create(tape->arena, scratch, cpu)};
    tape->cpu = cpu;
    tape->loaded_with = *options;
    tape->memory = allocate_aligned(tape->arena, tape->block->arena_bytes);
    TW_TRY(load_block(&l, tape->block, tape->memory, err));
    tw_arena_destroy(scratch);
    tape->workspace = allocate_aligned(tape->arena, l.workspace_bytes);
    tape->is_loaded = true;
    return TW_OK;
}
