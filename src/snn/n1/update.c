/* The neurons' arithmetic, as loops without branches that the compiler turns into vector code. */
#include "snn/n1/core.h"
#include "snn/n1/microcode.h"

#include <string.h>

/* ThreadSanitizer would instrument the code that picks a clone, which runs before it is ready. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_VECTOR_UNIT __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_VECTOR_UNIT
#endif
#define INLINED __attribute__((always_inline)) static inline

enum { LANES = 32, FIRST_NOISE = 0xACE1, NOISE_TAPS = 0xB400, NOISE_PERIOD = 65535 };

INLINED int32_t larger(int32_t a, int32_t b) {
    return a > b ? a : b;
}

INLINED int32_t clamp(int32_t x, int32_t low, int32_t high) {
    return larger(x < high ? x : high, low);
}

INLINED int32_t next_noise(int32_t state) {
    return state >> 1 ^ (-(state & 1) & NOISE_TAPS);
}

tw_n1_core *tw_n1_create_core(tw_arena *arena, int first_id) {
    tw_n1_core *core = TW_NEW(arena, tw_n1_core, 1);
    core->neurons = TW_NEW(arena, tw_n1_neurons, 1);
    core->pool = TW_NEW(arena, tw_n1_entry, TW_N1_MOST_ENTRIES);
    tw_n1_allow_delay(arena, core, 0);
    int32_t noise = FIRST_NOISE;
    for (int i = 0; i < first_id % NOISE_PERIOD; i++)
        noise = next_noise(noise);
    for (int i = 0; i < TW_N1_MOST_NEURONS; i++, noise = next_noise(noise))
        core->neurons->noise[i] = noise;
    for (int p = 0; p < TW_NEURON_PARAMETERS; p++)
        for (int i = 0; i < TW_N1_MOST_NEURONS; i++)
            core->neurons->parameters[p][i] = tw_neuron_fields[p].fallback;
    return core;
}

/* An input beyond 2^29 decides every comparison by its sign, and the current takes only its low 24
 * bits. Keeping just those two lets the rest work on 32-bit lanes and stay exact. */
INLINED int32_t narrow(int64_t input) {
    int32_t high = clamp((int32_t)((uint64_t)input >> 24), -32, 31);
    return high * (1 << 24) + ((int32_t)input & 0xFFFFFF);
}

INLINED void add_dendrite(int64_t *restrict soma, const int64_t *restrict dendrite,
                          const int32_t *restrict thresholds, int count) {
    for (int i = 0; i < count; i++)
        soma[i] += dendrite[i] > thresholds[i] ? dendrite[i] - thresholds[i] : 0;
}

INLINED void add_external(int64_t *restrict soma, int32_t *restrict external, int count) {
    for (int i = 0; i < count; i++) {
        soma[i] += external[i];
        external[i] = 0;
    }
}

INLINED void gather_input(tw_n1_core *core, unsigned flags, int count) {
    tw_n1_neurons *n = core->neurons;
    int64_t *soma = core->sums + core->now;
    for (int k = 1; k < TW_COMPARTMENTS; k++) {
        bool is_reached = core->compartments >> k & 1;
        int64_t *dendrite = is_reached ? soma + k * TW_N1_MOST_NEURONS : n->silence;
        if (flags & TW_N1_DENDRITES)
            add_dendrite(soma, dendrite, n->dendrite_thresholds[k - 1], count);
        if (is_reached)
            memset(dendrite, 0, (size_t)count * sizeof *dendrite);
    }
    if (core->is_stimulated)
        add_external(soma, n->external, count);
    core->is_stimulated = false;
}

INLINED void draw_noise(tw_n1_neurons *n, int count) {
    for (int i = 0; i < count; i++) {
        int32_t config = n->parameters[TW_NEURON_NOISE_CONFIG][i];
        int32_t mask = (config & 15) << (config >> 4), state = n->noise[i];
        state = mask ? next_noise(state) : state;
        n->noise[i] = state;
        n->jitter[i] = (state & mask) - (mask >> 1);
    }
}

/* z * share / 4096 as the RTL rounds it, in two halves that each fit 32 bits. */
INLINED int32_t decay(int32_t z, int32_t share) {
    int32_t low = (z & 4095) * share, floor = (z >> 12) * share + (low >> 12);
    return floor + (low & 4095 ? z >> 31 | 1 : 0);
}

INLINED int32_t wrap_24(int32_t x) {
    return (int32_t)((uint32_t)x << 8) >> 8;
}

INLINED void integrate(tw_n1_neurons *restrict n, int64_t *restrict soma, int count, bool has_noise,
                       bool has_currents) {
    for (int i = 0; i < count; i++) {
        int32_t v = n->v[i], input = narrow(soma[i]), refractory = n->refractory[i];
        soma[i] = 0;
        int32_t resting = n->parameters[TW_NEURON_RESTING][i];
        int32_t refrac = n->parameters[TW_NEURON_REFRAC][i];
        int32_t jitter = n->jitter[i] & -(int32_t)has_noise;
        int32_t threshold = n->parameters[TW_NEURON_THRESHOLD][i] + jitter;
        int32_t sum = v + input - n->parameters[TW_NEURON_LEAK][i];
        int32_t tested = sum, kept = sum > 0 ? sum : resting;
        if (has_currents) {
            int32_t decay_v = n->parameters[TW_NEURON_DECAY_V][i], u = n->u[i];
            int32_t decay_u = n->parameters[TW_NEURON_DECAY_U][i];
            int32_t bias = n->parameters[TW_NEURON_BIAS][i];
            int32_t is_current = -(int32_t)((decay_v | decay_u | bias) != 0);
            int32_t driven = v - decay(v, decay_v) + u + bias;
            tested ^= (tested ^ driven) & is_current;
            kept ^= (kept ^ clamp(driven, INT16_MIN, INT16_MAX)) & is_current;
            n->u[i] = wrap_24(u - decay(u, decay_u) + input) & is_current;
        }
        bool is_silent = refractory > 0, fires = !is_silent & (tested >= threshold);
        n->payloads[i] = clamp(sum - threshold, 1, 255) & -(int32_t)fires;
        n->v[i] = (is_silent | fires) ? resting : kept;
        n->refractory[i] = fires ? refrac : refractory - is_silent;
    }
}

INLINED int32_t fade(int32_t trace, int32_t shift) {
    return larger(trace - larger(trace >> shift, 1), 0);
}

INLINED void step_traces(tw_n1_neurons *n, int count) {
    for (int i = 0; i < count; i++) {
        int32_t full = n->payloads[i] ? TW_N1_FULL_TRACE : 0;
        n->x1[i] = larger(fade(n->x1[i], n->parameters[TW_NEURON_TAU1][i]), full);
        n->x2[i] = larger(fade(n->x2[i], n->parameters[TW_NEURON_TAU2][i]), full);
    }
}

void tw_n1_catch_up_traces(tw_n1_core *core) {
    tw_n1_neurons *n = core->neurons;
    for (int i = 0; core->traced_until < core->steps && i < core->extent; i++) {
        int64_t step = core->traced_until;
        if (n->spiked_at[i] > step) {
            step = n->spiked_at[i];
            n->x1[i] = n->x2[i] = TW_N1_FULL_TRACE;
        }
        for (; step < core->steps && (n->x1[i] || n->x2[i]); step++) {
            n->x1[i] = fade(n->x1[i], n->parameters[TW_NEURON_TAU1][i]);
            n->x2[i] = fade(n->x2[i], n->parameters[TW_NEURON_TAU2][i]);
        }
    }
    core->traced_until = core->steps;
}

/* A bit for each of the lanes that fired. */
INLINED uint64_t fired_lanes(const int32_t *payloads) {
    uint32_t bits = 0;
#pragma GCC unroll 1
    for (int i = 0; i < LANES; i++)
        bits |= (uint32_t)(payloads[i] != 0) << i;
    return bits;
}

/* It takes spikes four at a time, whether there are so many or not, to spare unpredictable
 * branches; the surplus is overwritten. */
INLINED void list_spikes(tw_n1_core *core, int count) {
    tw_n1_neurons *n = core->neurons;
    int fired = 0;
    for (int first = 0; first < count; first += 2 * LANES) {
        uint64_t bits = fired_lanes(n->payloads + first) | fired_lanes(n->payloads + first + LANES)
                                                               << LANES;
        uint16_t *next = core->fired + fired;
        fired += __builtin_popcountll(bits);
        do {
            for (int i = 0; i < 4; i++, bits &= bits - 1)
                *next++ = (uint16_t)(first + __builtin_ctzll(bits | 1ULL << 63));
        } while (bits);
    }
    for (int i = 0; i < fired; i++)
        n->spiked_at[core->fired[i]] = core->steps;
    core->latest.spikes = core->fired_count = fired;
}

FOR_EACH_VECTOR_UNIT static void update(tw_n1_core *core, unsigned flags) {
    int count = (core->extent + LANES - 1) & -LANES;
    gather_input(core, flags, count);
    if (flags & TW_N1_NOISE)
        draw_noise(core->neurons, count);
    if (core->has_currents || flags & TW_N1_NOISE)
        integrate(core->neurons, core->sums + core->now, count, flags & TW_N1_NOISE, true);
    else
        integrate(core->neurons, core->sums + core->now, count, false, false);
    list_spikes(core, count);
    if (flags & TW_N1_ANY_LEARNING)
        step_traces(core->neurons, count);
}

void tw_n1_update(tw_n1_core *core, unsigned flags) {
    if (flags & TW_N1_ANY_LEARNING) {
        tw_n1_catch_up_traces(core);
        core->traced_until++;
    }
    core->steps++;
    update(core, flags);
    core->now = (core->now + TW_N1_SUMS_PER_STEP) & (core->ring_size - 1);
}
