#include "snn/n1/run.h"

#include "base/integer.h"
#include "snn/n1/refusal.h"

enum { PROBE_REPLY = 2 };

tw_status tw_n1_upload(tw_n1_machine *machine, const tw_n1_program *program, tw_error *err) {
    return tw_n1_execute(machine, tw_n1_bytes(&program->setup), err);
}

/* The last replies. */
static void take_probes(const tw_n1_machine *machine, int16_t *values, int count) {
    tw_bytes replies = tw_n1_bytes(&machine->replies);
    const uint8_t *first = replies.data + replies.size - (size_t)count * PROBE_REPLY;
    for (int i = 0; i < count; i++)
        values[i] = (int16_t)tw_word_load(first + i * PROBE_REPLY, PROBE_REPLY);
}

/* `marks` has a bit for each cell, and sorts them. */
static int name_spikes(const tw_n1_machine *machine, const tw_n1_program *program, uint64_t *marks,
                       int32_t *spikes) {
    int own = program->network->neuron_count, count = 0;
    for (int i = 0; i < machine->spikes.count; i++) {
        unsigned id = (unsigned)machine->spikes.items[i];
        unsigned cell =
            (unsigned)program->cores[id / TW_N1_MOST_NEURONS].cells[id % TW_N1_MOST_NEURONS];
        marks[cell / 64] |= (uint64_t)(cell < (unsigned)own) << cell % 64;
    }
    for (int first = 0; first < own; first += 64) {
        for (uint64_t bits = marks[first / 64]; bits; bits &= bits - 1)
            spikes[count++] = first + __builtin_ctzll(bits);
        marks[first / 64] = 0;
    }
    return count;
}

const char *tw_n1_describe_loss(tw_arena *arena, const tw_n1_machine *machine,
                                const tw_n1_program *program) {
    const tw_n1_loss *loss = &machine->losses.first;
    const char *name =
        program
            ? tw_neuron_name(arena, program->network,
                             program->cells[program->cores[loss->core].cells[loss->neuron]].origin)
            : tw_format(arena, "neuron %d of core %d", loss->neuron, loss->core);
    return tw_n1_loss_text(arena, machine->chip, loss, name);
}

tw_status tw_n1_drive(tw_n1_machine *machine, const tw_n1_program *program,
                      const tw_network *network, const tw_step_observer *observer, tw_error *err) {
    tw_arena *scratch = tw_arena_create(machine->arena);
    tw_n1_feeder feeder = tw_n1_start_feeder(scratch, program, network);
    tw_text stream = {.arena = scratch};
    uint64_t *marks = TW_NEW(scratch, uint64_t, tw_ceil_div(program->cell_count, 64));
    int32_t *spikes = TW_NEW(scratch, int32_t, network->neuron_count);
    int16_t *potentials = TW_NEW(scratch, int16_t, network->probed.count);
    for (int step = 0; step < network->steps; step++) {
        stream.length = 0;
        tw_n1_feed(&feeder, &stream);
        TW_TRY(tw_n1_execute(machine, tw_n1_bytes(&stream), err));
        if (machine->losses.any && !program->accepts_losses)
            return tw_n1_refuse_loss(network, machine->chip,
                                     tw_n1_describe_loss(scratch, machine, program), err);
        take_probes(machine, potentials, network->probed.count);
        tw_step_outcome outcome = {step, spikes, name_spikes(machine, program, marks, spikes),
                                   potentials};
        TW_TRY(observer->on_step(observer->context, &outcome, err));
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}

tw_status tw_n1_read_weights(tw_n1_machine *machine, const tw_n1_program *program, int16_t *weights,
                             tw_error *err) {
    tw_arena *scratch = tw_arena_create(machine->arena);
    tw_text stream = {.arena = scratch};
    int count = program->network->synapse_count;
    for (const tw_n1_address *at = program->synapses; at < program->synapses + count; at++)
        TW_N1_PUT(&stream, PROBE, at->core, at->address, TW_N1_PROBE_WEIGHT);
    TW_TRY(tw_n1_execute(machine, tw_n1_bytes(&stream), err));
    take_probes(machine, weights, count);
    tw_arena_destroy(scratch);
    return TW_OK;
}
