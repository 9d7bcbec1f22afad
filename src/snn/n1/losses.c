#include "snn/n1/losses.h"

#include "snn/n1/commands.h"

static const struct {
    const char *key, *before, *after, *unit;
    int limit;
} kinds[TW_N1_LOSS_KINDS] = {
    [TW_N1_LOST_SPIKE] = {"spikes_undelivered", "the spike of", "is lost, as a core delivers",
                          "spikes in a step", TW_N1_SPIKE_QUEUE},
    [TW_N1_LOST_DELAY] = {"events_undelayed", "an event from", "loses its delay, as a core holds",
                          "delayed events for a step", TW_N1_DELAY_QUEUE},
    [TW_N1_LOST_ROUTE] = {"events_unrouted", "an event from", "is lost, as the chip routes",
                          "events between cores in a step", TW_N1_ROUTE_QUEUE},
    [TW_N1_LOST_INPUT] = {"inputs_overwritten", "an input of", "is overwritten, as a neuron takes",
                          "route or stimulus in a step", 1},
    [TW_N1_LOST_AMOUNT] = {"amounts_wrapped", "an input of",
                           "wraps, as graded amounts and dendrites have", "bits", 16},
    [TW_N1_LOST_SUM] = {"sums_wrapped", "the sum of", "runs out of range, as a soma has", "bits",
                        24},
    [TW_N1_LOST_POTENTIATION] = {"potentiations_missed", "some synapses of",
                                 "miss their potentiation, as a neuron learns on", "inputs", 0},
    [TW_N1_LOST_REGISTER] = {"registers_wrapped", "the rule for", "wraps, as a register has",
                             "bits", 16}};

const char *tw_n1_loss_key(tw_n1_loss_kind kind) {
    return kinds[kind].key;
}

const char *tw_n1_loss_text(tw_arena *arena, const tw_chip *chip, const tw_n1_loss *loss,
                            const char *name) {
    int limit = loss->kind == TW_N1_LOST_POTENTIATION ? (int)tw_n1_details_of(chip)->core.fan_in
                                                      : kinds[loss->kind].limit;
    return tw_format(arena, "in step %" PRId64 ", %s %s %s at most %d %s", loss->step,
                     kinds[loss->kind].before, name, kinds[loss->kind].after, limit,
                     kinds[loss->kind].unit);
}
