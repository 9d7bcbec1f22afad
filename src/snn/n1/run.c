#include "snn/n1/run.h"

#include "base/integer.h"

enum { PROBE_REPLY = 2 };

tw_status tw_n1_upload(tw_n1_machine *machine, const tw_n1_program *program, tw_error *err) {
    for (int part = 0; part < TW_N1_SETUP_PARTS; part++)
        TW_TRY(tw_n1_execute(machine, tw_n1_bytes(&program->setup[part]), err));
    return TW_OK;
}

/* The last replies. */
static void take_probes(const tw_n1_machine *machine, int16_t *values, int count) {
    tw_bytes replies = tw_n1_bytes(&machine->replies);
    const uint8_t *first = replies.data + replies.size - (size_t)count * PROBE_REPLY;
    for (int i = 0; i < count; i++)
        values[i] = (int16_t)tw_word_load(first + i * PROBE_REPLY, PROBE_REPLY);
}

/* `marks` has a bit for each site, and sorts them. */
static int name_spikes(const tw_n1_machine *machine, const tw_n1_program *program, uint64_t *marks,
                       int32_t *spikes) {
    int own = program->network->neuron_count, count = 0;
    for (int c = 0; c < machine->cores_named; c++)
        for (int i = 0; machine->cores[c] && i < machine->cores[c]->fired_count; i++) {
            unsigned neuron = (unsigned)program->cores[c].neurons[machine->cores[c]->fired[i]];
            marks[neuron / 64] |= (uint64_t)(neuron < (unsigned)own) << neuron % 64;
        }
    for (int first = 0; first < own; first += 64) {
        for (uint64_t bits = marks[first / 64]; bits; bits &= bits - 1)
            spikes[count++] = first + __builtin_ctzll(bits);
        marks[first / 64] = 0;
    }
    return count;
}

tw_status tw_n1_drive(tw_n1_machine *machine, const tw_n1_program *program,
                      const tw_network *network, const tw_step_observer *observer, tw_error *err) {
    tw_arena *scratch = tw_arena_create(machine->arena);
    tw_agenda agenda = tw_start_agenda(scratch, network);
    tw_text stream = {.arena = scratch};
    uint64_t *marks = TW_NEW(scratch, uint64_t, tw_ceil_div(program->site_count, 64));
    int32_t *spikes = TW_NEW(scratch, int32_t, network->neuron_count);
    int16_t *potentials = TW_NEW(scratch, int16_t, network->probed.count);
    for (int step = 0; step < network->steps; step++) {
        stream.length = 0;
        tw_n1_put_step(&stream, program, &agenda, step);
        TW_TRY(tw_n1_execute(machine, tw_n1_bytes(&stream), err));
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
    const tw_network *network = program->network;
    tw_arena *scratch = tw_arena_create(machine->arena);
    int *entries_read = TW_NEW(scratch, int, network->neuron_count);
    tw_text stream = {.arena = scratch};
    for (int p = 0; p < network->projections.count; p++) {
        const tw_projection *projection = &network->projections.items[p];
        int first = network->populations.items[projection->source].first;
        stream.length = 0;
        for (int i = 0; i < projection->synapses.count; i++) {
            int source = first + projection->synapses.items[i].source;
            const tw_n1_site *site = &program->sites[source];
            TW_N1_PUT(&stream, PROBE, site->core, site->row_base + entries_read[source]++,
                      TW_N1_PROBE_WEIGHT);
        }
        TW_TRY(tw_n1_execute(machine, tw_n1_bytes(&stream), err));
        take_probes(machine, weights, projection->synapses.count);
        weights += projection->synapses.count;
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}
