/* A core's random numbers, and the traces that they round. */
#include "snn/n1/core.h"

/* The generator shifts right, and its taps lie below bit 14. So its seed's top two bits drain away,
 * and after that it goes round a cycle of 14-bit states. */
enum { SEED = 0xACE1, TAPS = 0x3400, LEAD_IN = 2, MOST_STATES = 1 << 14 };

void tw_n1_tabulate_random(tw_arena *arena, tw_n1_design *design) {
    enum { LENGTH = LEAD_IN + MOST_STATES + TW_N1_LANES };
    uint16_t *states = TW_NEW(arena, uint16_t, LENGTH);
    states[0] = SEED;
    for (int i = 1; i < LENGTH; i++)
        states[i] = (uint16_t)(states[i - 1] >> 1 ^ (states[i - 1] & 1 ? TAPS : 0));
    design->random = states;
    design->random_period = 1;
    while (states[LEAD_IN + design->random_period] != states[LEAD_IN])
        design->random_period++;
}

const uint16_t *tw_n1_random_at(const tw_n1_design *design, int64_t pass) {
    int64_t draws = pass * design->neurons;
    return design->random +
           (draws < LEAD_IN ? draws : LEAD_IN + (draws - LEAD_IN) % design->random_period);
}

/* Loses trace / 2^shift, rounded up by chance, and at least 1. */
static uint8_t fade(unsigned trace, int shift, unsigned chance) {
    unsigned loss = (trace >> shift) + (chance < (trace & ((1U << shift) - 1)));
    return (uint8_t)(trace - (loss ? loss : trace > 0));
}

const tw_n1_history *tw_n1_history_of(tw_n1_core *core, int neuron) {
    /* In the order of the microcode's registers. */
    static const uint8_t shift_ids[TW_N1_TRACES] = {TW_N1_ID_TAU1, TW_N1_ID_TAU_X2, TW_N1_ID_TAU2,
                                                    TW_N1_ID_TAU_Y2, TW_N1_ID_TAU_Y3};
    tw_n1_history *history = &core->histories[neuron];
    uint8_t *traces = history->traces;
    for (; history->passes < core->clock.passes &&
           (traces[0] | traces[1] | traces[2] | traces[3] | traces[4]);
         history->passes++) {
        unsigned random = tw_n1_random_at(core->design, history->passes)[neuron];
        unsigned low = random & 255, high = random >> 8;
        /* Each trace looks at its own eight bits. The second leaves some outside its mask. */
        const unsigned masked[TW_N1_TRACES] = {low, high, high, (low << 4 | high >> 4) & 255,
                                               random >> 4 & 255};
        for (int k = 0; k < TW_N1_TRACES; k++) {
            int shift = core->neurons.parameters[shift_ids[k]][neuron];
            traces[k] =
                fade(traces[k], shift, (masked[k] & ((1U << shift) - 1)) ^ (k == 1 ? low : 0));
        }
    }
    history->passes = core->clock.passes;
    return history;
}
