/* Running a program on all of its chips, one stage at a time. Most programs have one. */
#include "tile/execute/machine.h"

#include "tile/verify.h"

/* The caller has verified it for the first chip. */
static tw_status program_of_chip(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                                 int number, const tw_program **own, tw_error *err) {
    tw_program *copy = TW_CLONE(arena, program, 1);
    copy->parameters.items = TW_CLONE(arena, program->parameters.items, program->parameters.count);
    copy->parameters.items[program->chip_variable - TW_VAR_PARAMETER].value = number;
    copy->graph = program->graph ? tw_graph_on_chip(arena, program->graph, number) : NULL;
    *own = copy;
    return number ? tw_verify(arena, copy, chip, err) : TW_OK;
}

static int64_t largest_piece(const tw_program_port *ports, int count) {
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        tw_type piece = tw_piece_type(&ports[i].type, &ports[i].cuts);
        piece.dtype = TW_F64; /* the caller's tensors may be of any type */
        bytes = ports[i].cuts.count ? tw_max(bytes, tw_type_bytes(&piece)) : bytes;
    }
    return bytes;
}

tw_status tw_machine_create(tw_arena *arena, tw_cpu *cpu, const tw_program *program,
                            const tw_chip *chip, const tw_machine_options *options,
                            tw_machine **created, tw_error *err) {
    int count = (int)tw_chips_of(program);
    tw_machine *chips = *created = TW_NEW(arena, tw_machine, count);
    void *piece = tw_alloc(arena,
                           tw_max(largest_piece(program->inputs.items, program->inputs.count),
                                  largest_piece(program->outputs.items, program->outputs.count)),
                           1);
    for (int i = 0; i < count; i++) {
        chips[i] = (tw_machine){.cpu = cpu,
                                .program = program,
                                .options = *options,
                                .chip = i,
                                .chip_count = count,
                                .piece = piece};
        if (count > 1)
            TW_TRY(program_of_chip(arena, program, chip, i, &chips[i].program, err));
        TW_TRY(tw_machine_set_up(arena, &chips[i], chip, err));
    }
    return TW_OK;
}

static tw_status check_tensors(const tw_program_port *ports, const tw_tensor *tensors, int count,
                               tw_error *err) {
    for (int i = 0; i < count; i++)
        if (tw_elements(&tensors[i].type) != tw_elements(&ports[i].type))
            return tw_fail(err, TW_BAD_INPUT, "'%s' has %" PRId64 " elements, not %" PRId64,
                           ports[i].name, tw_elements(&ports[i].type),
                           tw_elements(&tensors[i].type));
    return TW_OK;
}

static void move_port(tw_machine *machine, const tw_program_port *port, const tw_tensor *tensor,
                      bool is_input) {
    if (!port->cuts.count) {
        if (is_input)
            tw_machine_write(machine, port->buffer, tensor);
        else if (machine->chip == 0)
            tw_machine_read(machine, port->buffer, tensor);
        return;
    }
    tw_tensor whole = {port->type, tensor->data};
    whole.type.dtype = tensor->type.dtype;
    tw_tensor piece = {tw_piece_type(&whole.type, &port->cuts), machine->piece};
    if (!is_input)
        tw_machine_read(machine, port->buffer, &piece);
    tw_copy_piece(machine->cpu, &whole, &port->cuts, machine->chip, piece.data, !is_input);
    if (is_input)
        tw_machine_write(machine, port->buffer, &piece);
}

/* Each chip goes on until it must wait for another. */
static tw_status run_stage(tw_machine *chips, int stage, tw_error *err) {
    for (int i = 0; i < chips->chip_count; i++)
        tw_machine_start_stage(&chips[i], stage);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int i = 0; i < chips->chip_count; i++) {
            has_moved |= chips[i].queued > 0;
            TW_TRY(tw_machine_advance(&chips[i], stage, err));
        }
    }
    for (int i = 0; i < chips->chip_count; i++)
        TW_TRY(tw_machine_end_stage(&chips[i], stage, err));
    return TW_OK;
}

tw_status tw_machine_run(tw_machine *chips, const tw_tensor *inputs, const tw_tensor *outputs,
                         tw_error *err) {
    const tw_program *program = chips->program;
    TW_TRY(tw_check_parameters(program, err));
    TW_TRY(check_tensors(program->inputs.items, inputs, program->inputs.count, err));
    TW_TRY(check_tensors(program->outputs.items, outputs, program->outputs.count, err));
    for (int chip = 0; chip < chips->chip_count; chip++)
        for (int i = 0; i < program->inputs.count; i++)
            move_port(&chips[chip], &program->inputs.items[i], &inputs[i], true);
    for (int i = 0; i < program->stages.count; i++) {
        TW_TRY(run_stage(chips, i, err));
        for (int k = 0; chips->options.observe && k < chips->plans[i].last_written.count; k++)
            for (int chip = 0; chip < chips->chip_count; chip++)
                tw_machine_observe(&chips[chip], chips->plans[i].last_written.items[k]);
    }
    for (int chip = 0; chip < chips->chip_count; chip++)
        for (int i = 0; i < program->outputs.count; i++)
            move_port(&chips[chip], &program->outputs.items[i], &outputs[i], false);
    return TW_OK;
}
