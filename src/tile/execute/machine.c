/* Setting a machine up, and moving tensors in and out of it. */
#include "tile/execute/machine.h"

#include "base/integer.h"
#include "graph/evaluate.h"
#include "graph/widths.h"
#include "kernels/copy.h"
#include "tile/size.h"

#define MOST_POSITIONS ((int64_t)1 << 50) /* in a stage */

static tw_operand line(void *data, tw_dtype dtype) {
    return (tw_operand){data, dtype, {1}};
}

/* A scratchpad buffer gets the tensor on every core. */
void tw_machine_write(tw_machine *machine, int buffer, const tw_tensor *tensor) {
    const tw_storage *storage = &machine->storage[buffer];
    tw_box box = {1, {tw_elements(&tensor->type)}};
    tw_operand from = line(tensor->data, tensor->type.dtype);
    for (int core = 0; core < (storage->core_bytes ? machine->core_count : 1); core++) {
        tw_operand to = line(storage->bytes + core * storage->core_bytes, storage->dtype);
        tw_copy(machine->cpu, &box, &to, &from);
        tw_keep_loaded_finite(tensor, to.dtype, to.data);
        tw_storage_round(storage, core);
    }
}

void tw_machine_read(tw_machine *machine, int buffer, const tw_tensor *tensor) {
    tw_operand from = line(machine->storage[buffer].bytes, machine->storage[buffer].dtype);
    tw_operand to = line(tensor->data, tensor->type.dtype);
    tw_copy(machine->cpu, &(tw_box){1, {tw_elements(&tensor->type)}}, &to, &from);
}

static bool holds_constant_node(const tw_program *program, const tw_buffer *buffer) {
    return program->graph && buffer->node >= 0 && buffer->node < program->graph->nodes.count &&
           tw_node_at(program->graph, buffer->node)->is_constant;
}

static tw_status load_constant(tw_arena *scratch, tw_machine *machine, tw_evaluator *evaluator,
                               int index, tw_error *err) {
    const tw_buffer *buffer = &machine->program->buffers.items[index];
    tw_tensor value;
    if (machine->options.constant && buffer->role == TW_BUFFER_CONSTANT)
        TW_TRY(machine->options.constant(machine->options.context, scratch, buffer, &value, err));
    else if (holds_constant_node(machine->program, buffer))
        TW_TRY(tw_evaluate_constant(scratch, evaluator, machine->program->graph, buffer->node,
                                    &value, err));
    else
        return tw_fail(err, TW_BAD_INPUT,
                       "constant '%s' has no value, as the text of a tile program holds none",
                       buffer->name);
    if (tw_elements(&value.type) > buffer->elements)
        return tw_fail(err, TW_BAD_INPUT,
                       "constant '%s' holds %" PRId64 " elements, but its value has %" PRId64,
                       buffer->name, buffer->elements, tw_elements(&value.type));
    tw_machine_write(machine, index, &value);
    return TW_OK;
}

static tw_status load_constants(tw_arena *arena, tw_machine *machine, tw_error *err) {
    tw_evaluator evaluator = {.arena = tw_arena_create(arena), .cpu = machine->cpu};
    for (int i = 0; i < machine->program->buffers.count; i++) {
        const tw_buffer *buffer = &machine->program->buffers.items[i];
        if (buffer->role != TW_BUFFER_CONSTANT &&
            !(buffer->role == TW_BUFFER_STATE && holds_constant_node(machine->program, buffer)))
            continue;
        tw_arena *scratch = tw_arena_create(arena);
        TW_TRY(load_constant(scratch, machine, &evaluator, i, err));
        tw_arena_destroy(scratch);
    }
    tw_arena_destroy(evaluator.arena);
    return TW_OK;
}

typedef struct {
    tw_machine *machine;
    int stage;
    const tw_buffer *float_operand; /* of a matmul */
} survey;

static void survey_statement(void *context, const tw_statement *statement) {
    survey *s = context;
    const tw_buffer *buffers = s->machine->program->buffers.items;
    if (statement->kind == TW_DO_ACQUIRE && s->machine->storage[statement->buffer].ring < 0)
        s->machine->storage[statement->buffer].ring = s->machine->plans[s->stage].rings++;
    if (statement->kind == TW_DO_COPY) {
        const tw_buffer *from = &buffers[statement->copy->from.buffer];
        const tw_buffer *to = &buffers[statement->copy->to.buffer];
        s->machine->storage[statement->copy->to.buffer].is_fetched |=
            from->role == TW_BUFFER_CONSTANT && from->dtype == to->dtype && to->node == TW_NONE;
    }
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        int index = uses[i].region->buffer;
        tw_storage *storage = &s->machine->storage[index];
        if (uses[i].writes && storage->first_writer < 0)
            storage->first_writer = s->stage;
        if (uses[i].writes)
            storage->last_writer = s->stage;
        else if (statement->kind == TW_DO_MATMUL &&
                 tw_dtypes[tw_element_dtype(buffers[index].dtype)].is_float)
            s->float_operand = &buffers[index];
    }
}

static tw_status check_size(const tw_program *program, const tw_stage *stage, tw_error *err) {
    tw_stage_size size = tw_size_of_stage(program, stage);
    if (size.steps <= TW_MAX_STAGE_STEPS && size.positions <= MOST_POSITIONS)
        return TW_OK;
    tw_fail(err, TW_UNSUPPORTED, "the stage is too long to execute: it has more than %s",
            size.steps > TW_MAX_STAGE_STEPS ? "2^32 steps" : "2^50 elements and products");
    return tw_add_place(program, stage, stage->line, err);
}

static tw_status plan_stage(tw_arena *arena, tw_machine *machine, const tw_chip *chip, int index,
                            tw_error *err) {
    const tw_stage *stage = &machine->program->stages.items[index];
    TW_TRY(check_size(machine->program, stage, err));
    survey s = {machine, index, NULL};
    tw_visit(&stage->body, survey_statement, &s);
    if (s.float_operand && !tw_dtypes[chip->matrix.input].is_float &&
        !machine->options.exact_numerics)
        return tw_fail(err, TW_UNSUPPORTED,
                       "layer '%s' multiplies %s values, but the array of %s takes only %s; "
                       "quantise the model, or use --numerics f32 to run the schedule unrounded",
                       machine->program->layers.items[stage->layer].name,
                       tw_dtypes[s.float_operand->dtype].name, chip->name,
                       tw_dtypes[chip->matrix.input].name);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        machine->plans[index].bodies[stream] = tw_flatten_stream(arena, stage, stream);
    return TW_OK;
}

static void list_writers(tw_arena *arena, tw_machine *machine) {
    for (int i = 0; i < machine->program->buffers.count; i++) {
        const tw_buffer *buffer = &machine->program->buffers.items[i];
        const tw_storage *storage = &machine->storage[i];
        if (storage->first_writer < 0 || buffer->role == TW_BUFFER_RING)
            continue;
        if (buffer->role == TW_BUFFER_TEMPORARY || buffer->role == TW_BUFFER_OUTPUT)
            TW_PUSH(arena, machine->plans[storage->first_writer].first_written, i);
        if (tw_dtypes[buffer->dtype].scale && !tw_dtypes[buffer->dtype].block &&
            !storage->is_fetched)
            TW_PUSH(arena, machine->plans[storage->last_writer].scaled, i);
        const tw_stage *last = &machine->program->stages.items[storage->last_writer];
        bool is_sharded = tw_is_in_core(buffer->memory) && tw_stage_cores(last) > 1;
        if (buffer->node != TW_NONE && !is_sharded)
            TW_PUSH(arena, machine->plans[storage->last_writer].last_written, i);
    }
}

static void create_cores(tw_arena *arena, tw_machine *machine) {
    int64_t cores = 1, rings = 0, counters = 0;
    for (int i = 0; i < machine->program->stages.count; i++) {
        const tw_stage *stage = &machine->program->stages.items[i];
        cores = tw_max(cores, tw_stage_cores(stage));
        rings = tw_max(rings, machine->plans[i].rings);
        counters = tw_max(counters, stage->counters.count);
    }
    machine->core_count = (int)cores;
    machine->cores = TW_NEW(arena, tw_machine_core, cores);
    machine->queue = TW_NEW(arena, int, cores);
    for (int core = 0; core < cores; core++) {
        machine->cores[core].rings = TW_NEW(arena, tw_ring_counts, rings);
        machine->cores[core].counters = TW_NEW(arena, int64_t, counters);
    }
}

tw_status tw_machine_set_up(tw_arena *arena, tw_machine *machine, const tw_chip *chip,
                            tw_error *err) {
    const tw_program *program = machine->program;
    machine->accumulator = chip->matrix.accumulate;
    machine->mesh = tw_mesh_of(chip);
    machine->storage = TW_NEW(arena, tw_storage, program->buffers.count);
    machine->plans = TW_NEW(arena, tw_stage_walk, program->stages.count);
    for (int i = 0; i < program->buffers.count; i++)
        machine->storage[i] = (tw_storage){.first_writer = -1, .last_writer = -1, .ring = -1};
    for (int i = 0; i < program->stages.count; i++)
        TW_TRY(plan_stage(arena, machine, chip, i, err));
    list_writers(arena, machine);
    create_cores(arena, machine);
    tw_machine_lay_out(arena, machine);
    return load_constants(arena, machine, err);
}

void tw_machine_observe(tw_machine *machine, int index) {
    tw_buffer buffer = machine->program->buffers.items[index];
    buffer.dtype = machine->storage[index].dtype;
    machine->options.observe(machine->options.context, &buffer, machine->chip,
                             machine->storage[index].bytes);
}
