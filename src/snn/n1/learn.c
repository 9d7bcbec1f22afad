/* A core's learning: all depression, then all potentiation, then the reward. */
#include "base/integer.h"
#include "snn/n1/core.h"
#include "snn/n1/rule.h"

#include <math.h>

/* A program goes round all the words until it halts. This allows a turn for each value of a
 * register. */
enum { MOST_INSTRUCTIONS = TW_N1_MICROCODE_WORDS << 16 };

typedef struct {
    tw_n1_core *core;
    int entry_point, neuron;
    int rounding; /* the random bit that every stored weight gains in this step */
    int64_t visits, instructions;
} lesson;

static int32_t compute(const tw_n1_instruction *in, int32_t a, int32_t b) {
    switch (in->opcode) {
    case TW_N1_ADD:
        return a + b;
    case TW_N1_SUB:
        return a - b;
    case TW_N1_MUL:
        return (a * b) >> in->n;
    case TW_N1_SHR:
        return a >> in->n;
    case TW_N1_SHL:
        return a * (1 << in->n);
    case TW_N1_MAX:
        return a > b ? a : b;
    case TW_N1_MIN:
        return a < b ? a : b;
    default:
        return in->immediate;
    }
}

static void store(const lesson *l, int opcode, unsigned address, const int16_t *registers) {
    tw_n1_core *core = l->core;
    if (opcode == TW_N1_STORE_W)
        core->pool[address].weight = (int16_t)(registers[TW_N1_R_WEIGHT] + l->rounding);
    if (opcode == TW_N1_STORE_E)
        core->eligibilities[address] = registers[TW_N1_R_ELIGIBILITY];
    if (opcode == TW_N1_STORE_TAG)
        core->tags[address] = registers[TW_N1_R_TAG];
    if (opcode == TW_N1_STORE_DELAY) {
        core->delays[address] = registers[TW_N1_R_DELAY] & TW_MOST_DELAY;
        core->has_delays = true;
    }
}

static void teach(lesson *l, unsigned address, int partner) {
    tw_n1_core *core = l->core;
    const tw_n1_history *history = tw_n1_history_of(core, partner);
    int16_t registers[TW_N1_REGISTERS] = {[TW_N1_R_WEIGHT] = core->pool[address].weight,
                                          [TW_N1_R_DELAY] = core->delays[address],
                                          [TW_N1_R_TAG] = core->tags[address],
                                          [TW_N1_R_ELIGIBILITY] = core->eligibilities[address],
                                          [TW_N1_R_REWARD] = core->clock.reward,
                                          [TW_N1_R_SPIKE_TIME] = history->spike_time};
    for (int k = 0; k < TW_N1_TRACES; k++)
        registers[k] = history->traces[k];
    core->latest.learning++;
    for (int at = l->entry_point, done = 1; !core->is_stuck; at++, done++) {
        tw_n1_instruction in = tw_n1_decode_for_chip(core->microcode[at % TW_N1_MICROCODE_WORDS]);
        if (in.opcode >= TW_N1_ADD && in.opcode <= TW_N1_LOADI) {
            int32_t result = compute(&in, registers[in.a], registers[in.b]);
            registers[in.d] = (int16_t)result;
            if (registers[in.d] != result)
                tw_n1_lose(core, TW_N1_LOST_REGISTER, l->neuron);
        } else if (in.opcode == TW_N1_SKIP_Z || in.opcode == TW_N1_SKIP_NZ) {
            at += (registers[in.a] == 0) == (in.opcode == TW_N1_SKIP_Z);
        } else if (in.opcode == TW_N1_HALT) {
            l->instructions += done;
            return;
        } else {
            store(l, in.opcode, address, registers);
        }
        core->is_stuck = done == MOST_INSTRUCTIONS;
    }
}

static void depress(lesson *l) {
    tw_n1_core *core = l->core;
    const tw_n1_row *row = &core->rows[l->neuron];
    for (unsigned k = 0; row->format == TW_ROW_SPARSE && k < row->count; k++, l->visits++) {
        unsigned address = (row->base + k) & core->design->address_mask;
        teach(l, address, core->pool[address].place % TW_N1_MOST_NEURONS);
    }
}

/* Every POOL command takes its target's next slot, round and round. Empty slots take time too. */
static void potentiate(lesson *l) {
    tw_n1_core *core = l->core;
    int64_t written = core->inputs_written[l->neuron];
    if (written > core->design->fan_in)
        tw_n1_lose(core, TW_N1_LOST_POTENTIATION, l->neuron);
    for (int slot = 0; slot < tw_min(written, core->design->fan_in); slot++)
        teach(l, core->inputs[slot][l->neuron].address, core->inputs[slot][l->neuron].source);
    l->visits += core->design->fan_in;
}

/* Returns its cycles. */
static double run_rules(tw_n1_core *core, bool three_factor) {
    enum { INDEX_CYCLES = 2 };
    lesson l = {core, .rounding = *tw_n1_random_at(core->design, core->clock.passes) & 1};
    int spikes = 0;
    for (int potentiates = 0; potentiates < 2; potentiates++) {
        l.entry_point = tw_n1_entry_point(three_factor, potentiates);
        for (int first = 0; first < core->extent; first += 64)
            for (uint64_t bits = core->spiked[first / 64]; bits; bits &= bits - 1) {
                l.neuron = first + __builtin_ctzll(bits);
                (potentiates ? potentiate : depress)(&l);
                spikes += potentiates;
            }
    }
    /* Each half also looks at every neuron, for a cycle. */
    const tw_n1_cycles *cycles = &core->design->cycles;
    return 2 * (core->design->neurons + 1) + INDEX_CYCLES * spikes +
           cycles->learning * (double)l.visits + cycles->instruction * (double)l.instructions;
}

/* Returns its cycles. */
static double apply_reward(tw_n1_core *core) {
    int reward = core->clock.reward;
    for (int at = 0; at < core->pool_extent; at++) {
        int eligibility = core->eligibilities[at], loss = eligibility >> 3;
        int16_t *weight = &core->pool[at].weight;
        int16_t moved = (int16_t)(*weight + (eligibility * reward >> 7));
        if (reward)
            *weight = (int16_t)tw_min(tw_max(moved, 0), TW_N1_MOST_WEIGHT);
        core->eligibilities[at] = (int16_t)(eligibility - (loss ? loss : eligibility > 0));
    }
    core->latest.learning += core->pool_extent;
    return core->design->cycles.eligibility * core->pool_extent + 1;
}

void tw_n1_learn(tw_n1_core *core, unsigned flags) {
    uint64_t any = 0;
    for (int i = 0; i < TW_LENGTH(core->spiked); i++)
        any |= core->spiked[i];
    if (core->clock.in_epoch != 0 || (flags & TW_N1_SKIPS_IDLE && !any))
        return;
    double cycles = flags & TW_N1_LEARNS ? run_rules(core, flags & TW_N1_THREE_FACTOR) : 0;
    cycles += flags & TW_N1_THREE_FACTOR ? apply_reward(core) : 0;
    core->latest.learn_cycles = llrint(cycles);
}
