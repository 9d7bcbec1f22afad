/* The neurons' arithmetic, as loops without branches that the compiler turns into vector code. */
#include "snn/n1/core.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ThreadSanitizer would instrument the code that picks a clone, which runs before it is ready. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_VECTOR_UNIT __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_VECTOR_UNIT
#endif
#define INLINED __attribute__((always_inline)) static inline
#define PARAMETER(name) (n->parameters[TW_N1_ID_##name][i])

/* An outcome is a spike's payload, or 0, with this bit if a sum came near to wrapping. */
enum { PAYLOAD = 255, OUT_OF_RANGE = 256, SAFE_SUM = (1 << 23) - (1 << 17), LANES = 32 };
enum { NOISE_ON_THRESHOLD, NOISE_ON_V, NOISE_ON_U };
enum { KEEPS_DECAYING = 1 << 9 }; /* while refractory: a bit of that parameter */

INLINED int32_t clamp(int32_t x, int32_t low, int32_t high) {
    int32_t below = x < high ? x : high;
    return x < low ? low : below;
}

INLINED int32_t wrap_24(int32_t x) {
    return (int32_t)((uint32_t)x << 8) >> 8;
}

INLINED int32_t wrap_16(int32_t x) {
    return (int32_t)((uint32_t)x << 16) >> 16;
}

INLINED int32_t when(bool condition, int32_t value) {
    return value & -(int32_t)condition;
}

INLINED int32_t pick(bool condition, int32_t value, int32_t other) {
    return other ^ when(condition, value ^ other);
}

INLINED bool is_unsafe(int32_t sum) {
    return (uint32_t)sum + SAFE_SUM > 2U * SAFE_SUM;
}

/* z * share / 4096, in two halves that each fit 32 bits. What is not whole is rounded down, and
 * then moved one further from zero. */
INLINED int32_t decay(int32_t z, int32_t share) {
    int32_t low = (z & 4095) * share, floor = (z >> 12) * share + (low >> 12);
    return floor + (low & 4095 ? z >> 31 | 1 : 0);
}

INLINED int32_t noise_of(const tw_n1_neurons *n, int i, const uint16_t *random, unsigned flags) {
    int32_t config = PARAMETER(NOISE);
    uint32_t wide = (uint32_t)(config & 15) << (config >> 4 & 31);
    int32_t mask = (int32_t)(wide > UINT16_MAX ? UINT16_MAX : wide);
    return when(flags & TW_N1_NOISE, (random[i] & mask & INT16_MAX) - (mask >> 1));
}

INLINED int32_t above(int32_t sum, int32_t threshold) {
    return when(wrap_16(sum) > threshold, wrap_16(sum) - threshold);
}

/* A dendrite passes what exceeds its threshold to a dendrite before it, or to the soma. */
INLINED int32_t add_dendrites(tw_n1_neurons *restrict n, int first, int end) {
    int32_t wrapped = -1;
    for (int i = first; i < end; i++) {
        int32_t tree = PARAMETER(DENDRITE_TREE), to1 = tree & 3, to2 = tree >> 2 & 3,
                to3 = tree >> 4;
        int32_t in1 = (int32_t)n->sums[1][i], in2 = (int32_t)n->sums[2][i];
        int32_t in3 = (int32_t)n->sums[3][i];
        int32_t out3 = above(in3, PARAMETER(DENDRITE3));
        int32_t out2 = above(wrap_16(in2) + when(to3 == 2, out3), PARAMETER(DENDRITE2));
        int32_t out1 =
            above(wrap_16(in1) + when(to2 == 1, out2) + when(to3 == 1, out3), PARAMETER(DENDRITE1));
        int32_t total = when(to1 == 0, out1) + when(to2 == 0, out2) + when(to3 == 0, out3);
        n->sums[0][i] += (uint32_t)wrap_16(total);
        int32_t lost = (in1 ^ wrap_16(in1)) | (in2 ^ wrap_16(in2)) | (in3 ^ wrap_16(in3)) |
                       (total ^ wrap_16(total));
        int32_t candidate = pick(lost != 0, i, -1);
        wrapped = candidate > wrapped ? candidate : wrapped;
    }
    return wrapped;
}

/* `flags` and `has_currents` are constants where they are 0, and take their terms out. */
INLINED void integrate(tw_n1_neurons *restrict n, int first, int end,
                       const uint16_t *restrict random, unsigned flags, bool has_currents) {
    for (int i = first; i < end; i++) {
        int32_t v = n->v[i], arrived = (int32_t)n->sums[0][i], input = wrap_24(arrived);
        int32_t refractory = n->refractory[i], resting = PARAMETER(RESTING), leak = PARAMETER(LEAK);
        int32_t noise = noise_of(n, i, random, flags), noise_on = PARAMETER(NOISE_TARGET);
        int32_t threshold = PARAMETER(THRESHOLD) + when(noise_on == NOISE_ON_THRESHOLD, noise);
        int32_t sum = wrap_24(v + input - leak), tested = sum;
        int32_t kept = pick(wrap_24(v + input) > leak, sum, resting), while_silent = resting;
        bool unsafe = is_unsafe(arrived);
        if (has_currents) {
            int32_t decay_v = PARAMETER(DECAY_V), decay_u = PARAMETER(DECAY_U), u = n->u[i];
            int32_t code = PARAMETER(BIAS), bias = (int32_t)((uint32_t)(code >> 3) << (code & 7));
            bool is_current = (decay_v | decay_u | code) != 0;
            int32_t left = v - decay(v, decay_v) + when(noise_on == NOISE_ON_V, noise);
            int32_t driven = left + u + bias;
            unsafe |= is_current & (driven != wrap_24(driven));
            tested = pick(is_current, wrap_24(driven), tested);
            kept = pick(is_current, tested, kept);
            while_silent = pick(is_current & ((PARAMETER(REFRAC) & KEEPS_DECAYING) != 0),
                                left - bias, resting);
            input = pick(flags & TW_N1_SCALES_INPUT, decay(input, decay_u), input);
            n->u[i] = when(is_current, wrap_24(u - decay(u, decay_u) + input +
                                               when(noise_on == NOISE_ON_U, noise)));
        }
        bool is_silent = refractory > 0, fires = !is_silent & (tested >= threshold);
        n->sums[0][i] = 0;
        n->outcomes[i] = when(fires, clamp(wrap_24(sum - threshold), 1, PAYLOAD)) |
                         when(unsafe & !is_silent, OUT_OF_RANGE);
        n->v[i] = clamp(pick(is_silent, while_silent, pick(fires, resting, kept)),
                        PARAMETER(LEAST_V), PARAMETER(MOST_V));
        n->refractory[i] = pick(fires, PARAMETER(REFRAC) & 255, refractory - is_silent);
    }
}

FOR_EACH_VECTOR_UNIT static void update_range(tw_n1_core *core, int first, int end,
                                              const uint16_t *random, unsigned flags) {
    tw_n1_neurons *n = &core->neurons;
    int wrapped = flags & TW_N1_DENDRITES ? add_dendrites(n, first, end) : -1;
    if (wrapped >= 0)
        tw_n1_lose(core, TW_N1_LOST_AMOUNT, wrapped);
    for (int k = 1; core->has_dendrites && k < TW_COMPARTMENTS; k++)
        memset(&n->sums[k][first], 0, (size_t)(end - first) * sizeof **n->sums);
    if (flags & (TW_N1_NOISE | TW_N1_SCALES_INPUT))
        integrate(n, first, end, random, flags, true);
    else if (core->has_currents)
        integrate(n, first, end, random, 0, true);
    else
        integrate(n, first, end, random, 0, false);
}

/* What a neuron will give its parent if it fires. A current-based one has a choice. */
static int32_t offer_of(const tw_n1_neurons *n, int i, const uint16_t *random, unsigned flags) {
    int32_t noise =
        when(PARAMETER(NOISE_TARGET) == NOISE_ON_THRESHOLD, noise_of(n, i, random, flags));
    const int32_t offers[] = {PARAMETER(THRESHOLD) + noise, n->v[i], n->u[i],
                              wrap_24((int32_t)n->sums[0][i])};
    bool is_current = PARAMETER(DECAY_V) | PARAMETER(DECAY_U) | PARAMETER(BIAS);
    return offers[is_current ? PARAMETER(JOIN) >> 2 : 0];
}

static int32_t join(int32_t sum, int32_t offer, int how) {
    const int32_t joined[] = {sum + offer, wrap_24(abs(offer)) > wrap_24(abs(sum)) ? offer : sum,
                              sum | offer, sum};
    return joined[how & 3];
}

/* A parent that comes after its child hears it in the same pass, so a range stops short of one. */
static void update_neurons(tw_n1_core *core, unsigned flags) {
    tw_n1_neurons *n = &core->neurons;
    const uint16_t *random = tw_n1_random_at(core->design, core->clock.passes);
    int32_t offers[TW_N1_MOST_NEURONS];
    for (int first = 0, next = 0, end; first < core->extent; first = end) {
        int oldest = next;
        for (end = core->extent; next < core->child_count && core->children[next] < end; next++) {
            int child = core->children[next], parent = tw_n1_parent_of(core, child);
            offers[next] = offer_of(n, child, random, flags);
            end = parent > child && parent < end ? parent : end;
        }
        update_range(core, first, end, random, flags);
        for (int k = oldest; k < next; k++) {
            int i = core->children[k];
            uint32_t *sum = &n->sums[0][tw_n1_parent_of(core, i)];
            if (n->outcomes[i] & PAYLOAD)
                *sum = (uint32_t)join(wrap_24((int32_t)*sum), offers[k], PARAMETER(JOIN));
        }
    }
}

/* A bit for each of 64 neurons that has an outcome. */
INLINED uint64_t eventful(const int32_t *outcomes) {
    uint32_t low = 0, high = 0;
#pragma GCC unroll 1
    for (int i = 0; i < LANES; i++) {
        low |= (uint32_t)(outcomes[i] != 0) << i;
        high |= (uint32_t)(outcomes[LANES + i] != 0) << i;
    }
    return (uint64_t)high << LANES | low;
}

INLINED void emit(tw_n1_core *core, tw_n1_spike spike) {
    __builtin_prefetch(&core->rows[spike.neuron]);
    __builtin_prefetch(&core->routes[0][spike.neuron]);
    __builtin_prefetch(&core->routes[1][spike.neuron]);
    core->fired[core->fired_count++] = spike;
    if (core->logs && core->log_count < TW_N1_LOG_SIZE)
        core->log[(core->log_start + core->log_count++) % TW_N1_LOG_SIZE] =
            (uint32_t)core->clock.steps << 16 | spike.neuron;
}

/* Returns `joins`, plus the spikes of this pass that went to a parent. */
FOR_EACH_VECTOR_UNIT static int take_spikes(tw_n1_core *core, int pass, int joins) {
    const tw_n1_neurons *n = &core->neurons;
    tw_n1_history fresh = {core->clock.passes, .spike_time = core->clock.in_epoch};
    memset(fresh.traces, TW_N1_FULL_TRACE, sizeof fresh.traces);
    for (int first = 0; first < core->extent; first += 64)
        for (uint64_t bits = eventful(n->outcomes + first); bits; bits &= bits - 1) {
            int i = first + __builtin_ctzll(bits), payload = n->outcomes[i] & PAYLOAD;
            if (n->outcomes[i] & OUT_OF_RANGE)
                tw_n1_lose(core, TW_N1_LOST_SUM, i);
            if (!payload)
                continue;
            core->histories[i] = fresh;
            core->spiked[i / 64] |= 1ULL << i % 64;
            if (!core->has_branches || !PARAMETER(ROOT))
                emit(core, (tw_n1_spike){(uint16_t)i, (uint8_t)payload, (uint8_t)pass, joins});
            joins += core->child_count && tw_n1_parent_of(core, i) >= 0;
        }
    return joins;
}

/* As an epoch ends, a neuron with a target rate moves its threshold towards meeting it. */
static void adapt_thresholds(tw_n1_core *core) {
    enum { LEAST = 250, MOST = 4000 };
    tw_n1_neurons *n = &core->neurons;
    for (int i = 0; i < core->extent; i++) {
        int32_t target = PARAMETER(TARGET_RATE), count = core->spike_counts[i];
        int32_t raised = PARAMETER(THRESHOLD) + PARAMETER(ADAPTATION);
        int32_t lowered = PARAMETER(THRESHOLD) - PARAMETER(ADAPTATION);
        if (target > 0 && count > target)
            PARAMETER(THRESHOLD) = raised < MOST ? raised : MOST;
        else if (count < target)
            PARAMETER(THRESHOLD) = lowered > LEAST ? lowered : LEAST;
    }
}

static void count_spikes(tw_n1_core *core) {
    if (core->clock.in_epoch + 1 == core->epoch) {
        if (core->has_homeostasis)
            adapt_thresholds(core);
        memset(core->spike_counts, 0, (size_t)core->design->neurons);
    }
    for (int first = 0; first < core->extent; first += 64)
        for (uint64_t bits = core->spiked[first / 64]; bits; bits &= bits - 1)
            core->spike_counts[first + __builtin_ctzll(bits)]++;
}

void tw_n1_update(tw_n1_core *core, unsigned flags) {
    int joins = 0;
    core->fired_count = 0;
    memset(core->spiked, 0, sizeof core->spiked);
    for (int pass = 0; pass < core->passes; pass++) {
        update_neurons(core, flags);
        core->clock.passes++;
        joins = take_spikes(core, pass, joins);
        count_spikes(core);
    }
    const tw_n1_cycles *cycles = &core->design->cycles;
    core->latest.spikes = core->fired_count;
    core->latest.update_cycles =
        llrint(cycles->neuron * core->passes * core->design->neurons + cycles->join * joins);
}
