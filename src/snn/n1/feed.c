/* The commands of a program's steps. */
#include "base/integer.h"
#include "snn/n1/parameters.h"

tw_n1_feeder tw_n1_start_feeder(tw_arena *arena, const tw_n1_program *program,
                                const tw_network *network) {
    tw_network *rewards = TW_NEW(arena, tw_network, 1);
    rewards->rewards = network->rewards;
    return (tw_n1_feeder){program, tw_start_agenda(arena, network),
                          .rewards = tw_start_agenda(arena, rewards)};
}

/* The next twin of the same neuron, or -1. */
static int next_twin(const tw_n1_program *program, int cell) {
    do
        cell = program->cells[cell].next;
    while (cell && program->cells[cell].role != TW_N1_TWIN);
    return cell ? cell : -1;
}

static void put_duty(tw_text *stream, const tw_n1_program *program, const tw_network *network,
                     const tw_duty *duty) {
    if (duty->kind == TW_DUTY_STIMULATE) {
        const tw_drive *drive = &network->drives.items[duty->index];
        for (int i = 0; i < drive->neuron_count; i++)
            for (int cell = tw_driven_neuron(network, drive, i); cell >= 0;
                 cell = next_twin(program, cell))
                TW_N1_PUT(stream, STIMULUS, program->cells[cell].core, program->index[cell],
                          drive->current);
    } else if (duty->kind == TW_DUTY_WAKE) {
        const tw_population *population = &network->populations.items[duty->index];
        for (int i = 0; i < population->size; i++)
            for (int cell = population->first + i; cell >= 0; cell = next_twin(program, cell))
                tw_n1_put_waking(stream, program, cell, population, i);
    }
}

/* The chip holds a reward until the next, and a core takes it in as a step ends. So it is sent a
 * step early, and with three factors, where it counts once, it is taken back. */
static void put_reward(tw_n1_feeder *feeder, tw_text *stream) {
    const tw_network *network = feeder->duties.network;
    bool counts_once = network->learning.mode == TW_LEARN_THREE_FACTOR;
    int reward = counts_once ? 0 : feeder->reward;
    for (tw_duty duty; tw_next_duty(&feeder->rewards, feeder->step + 1, &duty);)
        if (duty.step > feeder->step || !counts_once)
            reward = network->rewards.items[duty.index].value;
    if (reward != feeder->reward)
        TW_N1_PUT(stream, REWARD, reward);
    feeder->reward = reward;
}

void tw_n1_feed(tw_n1_feeder *feeder, tw_text *stream) {
    const tw_n1_program *program = feeder->program;
    const tw_network *network = feeder->duties.network;
    for (tw_duty duty; tw_next_duty(&feeder->duties, feeder->step, &duty);)
        put_duty(stream, program, network, &duty);
    if (program->is_rewarded)
        put_reward(feeder, stream);
    TW_N1_PUT(stream, RUN, 1);
    for (int i = 0; i < network->probed.count; i++) {
        int cell = network->probed.items[i];
        TW_N1_PUT(stream, PROBE, program->cells[cell].core, program->index[cell], TW_N1_PROBE_V);
    }
    feeder->step++;
}

int64_t tw_n1_size_of_steps(const tw_n1_program *program, const tw_network *network) {
    int64_t others = (int64_t)network->probed.count * (tw_n1_commands[TW_N1_PROBE].size + 1);
    int64_t size = (others + tw_n1_commands[TW_N1_RUN].size + 1) * network->steps;
    for (int d = 0; d < network->drives.count; d++) {
        const tw_drive *drive = &network->drives.items[d];
        int64_t cells = 0;
        for (int i = 0; i < drive->neuron_count; i++)
            for (int cell = tw_driven_neuron(network, drive, i); cell >= 0;
                 cell = program ? next_twin(program, cell) : -1)
                cells++;
        int64_t times = tw_ceil_div(tw_max(tw_min(drive->until, network->steps) - drive->step, 0),
                                    drive->every);
        size =
            tw_add_sat(size, tw_mul_sat(times, cells * (tw_n1_commands[TW_N1_STIMULUS].size + 1)));
    }
    return size;
}
