#include "targets/vtpu/image.h"

#include "graph/evaluate.h"
#include "kernels/copy.h"
#include "targets/vtpu/execute.h"
#include "targets/vtpu/units.h"

struct tw_vtpu_runner {
    const tw_vtpu_code *code;
    tw_cpu *cpu;
    tw_machine_options options;
    tw_vtpu_machine *machine;
    tw_vtpu_placings *placings; /* by input */
    tw_ints *observed;          /* by stage: the buffers that it completes */
};

static tw_status constant_of(tw_evaluator *evaluator, const tw_vtpu_code *code,
                             const tw_machine_options *options, const tw_buffer *buffer,
                             tw_tensor *value, tw_error *err) {
    tw_arena *arena = evaluator->arena;
    return options->constant ? options->constant(options->context, arena, buffer, value, err)
                             : tw_evaluate_constant(arena, evaluator, code->tiles->graph,
                                                    buffer->node, value, err);
}

static void write_pack(const tw_vtpu_pack *pack, const tw_tensor *constants, uint8_t *hbm) {
    for (int64_t i = 0; i < pack->count; i++) {
        int buffer = tw_vtpu_source(pack->elements[i]) - TW_VTPU_FIRST_BUFFER;
        int64_t offset = tw_vtpu_offset(pack->elements[i]);
        tw_scalar value = {.integer = offset};
        if (buffer >= 0 && !constants[buffer].data)
            continue;
        if (buffer >= 0)
            value = tw_load_scalar(constants[buffer].type.dtype, constants[buffer].data, offset);
        else if (tw_dtypes[pack->dtype].is_float)
            value.real = tw_bits_float((uint32_t)offset);
        tw_store_scalar(pack->dtype, hbm + pack->address, i, value);
    }
}

tw_status tw_vtpu_write_constants(tw_arena *arena, tw_cpu *cpu, const tw_vtpu_code *code,
                                  const tw_machine_options *options, uint8_t *hbm, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    const tw_program *tiles = code->tiles;
    tw_evaluator evaluator = {.arena = scratch, .cpu = cpu};
    tw_tensor *constants = TW_NEW(scratch, tw_tensor, tiles->buffers.count);
    for (int i = 0; i < tiles->buffers.count; i++)
        if (tiles->buffers.items[i].role == TW_BUFFER_CONSTANT)
            TW_TRY(constant_of(&evaluator, code, options, &tiles->buffers.items[i], &constants[i],
                               err));
    for (int i = 0; i < code->packs.count; i++)
        write_pack(&code->packs.items[i], constants, hbm);
    tw_arena_destroy(scratch);
    return TW_OK;
}

tw_vtpu_placings tw_vtpu_placings_of(tw_arena *arena, const tw_vtpu_code *code, int buffer) {
    tw_vtpu_placings placings = {0};
    for (int p = 0; p < code->packs.count && code->homes[buffer] == TW_VTPU_NOWHERE; p++) {
        const tw_vtpu_pack *pack = &code->packs.items[p];
        int64_t size = tw_dtypes[pack->dtype].size;
        for (int64_t i = 0; pack->has_inputs && i < pack->count; i++)
            if (tw_vtpu_source(pack->elements[i]) == TW_VTPU_FIRST_BUFFER + buffer)
                TW_PUSH(arena, placings,
                        (tw_vtpu_placing){tw_vtpu_offset(pack->elements[i]),
                                          pack->address + i * size, size});
    }
    return placings;
}

static tw_ints *buffers_to_observe(tw_arena *arena, const tw_vtpu_code *code) {
    tw_ints *by_stage = TW_NEW(arena, tw_ints, code->stretches.count);
    for (int i = 0; i < code->tiles->buffers.count; i++)
        if (code->lives[i].written.high >= 0 && code->homes[i] != TW_VTPU_NOWHERE &&
            code->tiles->buffers.items[i].node != TW_NONE)
            TW_PUSH(arena, by_stage[code->lives[i].written.high], i);
    return by_stage;
}

tw_status tw_vtpu_runner_create(tw_arena *arena, tw_cpu *cpu, const tw_chip *chip,
                                const tw_vtpu_code *code, const tw_machine_options *options,
                                tw_vtpu_runner **runner, tw_error *err) {
    const tw_program *tiles = code->tiles;
    tw_vtpu_runner made = {code,
                           cpu,
                           *options,
                           tw_vtpu_machine_create(arena, chip),
                           TW_NEW(arena, tw_vtpu_placings, tiles->inputs.count),
                           buffers_to_observe(arena, code)};
    made.machine->is_rtl = tw_vtpu_details_of(chip)->arithmetic != TW_VTPU_EXECUTOR;
    for (int i = 0; i < tiles->inputs.count; i++)
        made.placings[i] = tw_vtpu_placings_of(arena, code, tiles->inputs.items[i].buffer);
    *runner = TW_CLONE(arena, &made, 1);
    return tw_vtpu_write_constants(arena, cpu, code, options, made.machine->spaces[TW_VTPU_HBM],
                                   err);
}

static tw_operand home_of(const tw_vtpu_runner *runner, int buffer) {
    tw_vtpu_spot home = runner->code->homes[buffer];
    return (tw_operand){runner->machine->spaces[tw_vtpu_source(home)] + tw_vtpu_offset(home),
                        tw_vtpu_word_type(runner->code->tiles->buffers.items[buffer].dtype),
                        {1}};
}

/* FMAX drops a negative NaN, and FQUANT_BF16 turns some others into infinity or zero. */
static void use_one_nan(float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = tw_bits_float(tw_vtpu_result_bits(values[i]));
}

static void send(const tw_vtpu_runner *runner, int port, const tw_tensor *input) {
    int buffer = runner->code->tiles->inputs.items[port].buffer;
    if (runner->code->homes[buffer] != TW_VTPU_NOWHERE) {
        tw_operand home = home_of(runner, buffer);
        tw_copy(runner->cpu, &(tw_box){1, {tw_elements(&input->type)}}, &home,
                &(tw_operand){input->data, input->type.dtype, {1}});
        if (home.dtype == TW_F32)
            use_one_nan(home.data, tw_elements(&input->type));
    }
    for (int i = 0; i < runner->placings[port].count; i++) {
        const tw_vtpu_placing *placing = &runner->placings[port].items[i];
        tw_store_scalar(placing->bytes == 1 ? TW_I8 : TW_I32,
                        runner->machine->spaces[TW_VTPU_HBM] + placing->address, 0,
                        tw_load_scalar(input->type.dtype, input->data, placing->element));
    }
}

static void observe_stage(const tw_vtpu_runner *runner, int stage) {
    const tw_ints *buffers = &runner->observed[stage];
    for (int i = 0; runner->options.observe && i < buffers->count; i++) {
        tw_buffer stored = runner->code->tiles->buffers.items[buffers->items[i]];
        tw_operand home = home_of(runner, buffers->items[i]);
        stored.dtype = home.dtype;
        runner->options.observe(runner->options.context, &stored, 0, home.data);
    }
}

tw_status tw_vtpu_runner_run(tw_vtpu_runner *runner, const tw_tensor *inputs,
                             const tw_tensor *outputs, tw_error *err) {
    const tw_vtpu_code *code = runner->code;
    for (int i = 0; i < code->tiles->inputs.count; i++)
        send(runner, i, &inputs[i]);
    runner->machine->pc = 0;
    for (int stage = 0; stage < code->stretches.count; stage++) {
        int end = code->stretches.items[stage].end;
        while (runner->machine->pc != end)
            TW_TRY(tw_vtpu_execute(runner->machine, &code->program, end, err));
        observe_stage(runner, stage);
    }
    for (int i = 0; i < code->tiles->outputs.count; i++) {
        tw_operand home = home_of(runner, code->tiles->outputs.items[i].buffer);
        tw_copy(runner->cpu, &(tw_box){1, {tw_elements(&outputs[i].type)}},
                &(tw_operand){outputs[i].data, outputs[i].type.dtype, {1}}, &home);
    }
    return TW_OK;
}
