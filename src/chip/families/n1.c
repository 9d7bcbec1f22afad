#include "chip/families/n1.h"

#include "chip/family.h"

#define OWN(member, of_kind) \
    .name = #member, .kind = TW_KEY_##of_kind, TW_DETAILS_FIELD(tw_n1_details, member)
#define COMMON(member, of_kind) .name = #member, .kind = TW_KEY_##of_kind, TW_CHIP_FIELD(member)

static const tw_chip_key keys[] = {
    {COMMON(cores, INTEGER), .least = 1, .most = TW_N1_MOST_CORES, .fallback = "128"},
    {COMMON(host.bandwidth, BANDWIDTH), .least = 1, .most = 1e21, .fallback = "11520 B/s"},
    {COMMON(host.latency, DELAY), .most = 1e9, .fallback = "0"},
    {OWN(core.neurons, INTEGER), .least = 1, .most = TW_N1_MOST_NEURONS, .fallback = "1024"},
    {OWN(core.pool, INTEGER), .least = 1, .most = TW_N1_MOST_ENTRIES, .fallback = "32768"},
    {OWN(step_cycles, DELAY), .most = 1e6, .fallback = "8"},
    {OWN(cycles.neuron, NUMBER), .most = 1e4, .fallback = "3"},
    {OWN(cycles.synapse, NUMBER), .most = 1e4, .fallback = "3"},
    {OWN(cycles.route, NUMBER), .most = 1e4, .fallback = "3"},
    {OWN(cycles.learning, NUMBER), .most = 1e4, .fallback = "3"},
    {OWN(energy.neuron, ENERGY), .most = 1, .fallback = "50 pJ"},
    {OWN(energy.synapse, ENERGY), .most = 1, .fallback = "72 pJ"},
    {OWN(energy.route, ENERGY), .most = 1, .fallback = "53 pJ"},
    {OWN(energy.learning, ENERGY), .most = 1, .fallback = "114 pJ"},
    {COMMON(energy.fixed_power, POWER), .most = 1e9, .fallback = "0 W"},
};

static const char *const lacks[] = {
    "launch_cycles", "stage_cycles", "technology", "matrix", "vector", "scratchpad", "dram",
    "shared",        "dma",          "noc",        "link",   "area",   "energy",     NULL};

const tw_chip_family tw_family_n1 = {.name = "n1",
                                     .details_size = sizeof(tw_n1_details),
                                     .keys = keys,
                                     .key_count = TW_LENGTH(keys),
                                     .lacks = lacks};

const tw_n1_details *tw_n1_details_of(const tw_chip *chip) {
    return chip->family == &tw_family_n1 ? chip->details : NULL;
}

tw_status tw_expect_n1(const tw_chip *chip, tw_error *err) {
    if (tw_n1_details_of(chip))
        return TW_OK;
    return tw_fail(err, TW_UNSUPPORTED, "%s runs no spiking networks; catalyst-n1 does",
                   chip->name);
}
