#include "chip/families/n1.h"

#include "chip/family.h"

#define OWN(member, of_kind) TW_DETAILS_KEY(#member, of_kind, tw_n1_details, member)

static const tw_chip_key keys[] = {
    {TW_CHIP_KEY(cores, INTEGER), TW_WITHIN(1, TW_N1_MOST_CORES), .fallback = "128"},
    {TW_CHIP_KEY(host.bandwidth, BANDWIDTH), TW_WITHIN(1, 1e21), .fallback = "11520 B/s"},
    {TW_CHIP_KEY(host.latency, DELAY), TW_WITHIN(0, 1e9), .fallback = "0"},
    {OWN(core.neurons, INTEGER), TW_WITHIN(1, TW_N1_MOST_NEURONS), .fallback = "1024"},
    {OWN(core.pool, INTEGER), TW_WITHIN(1, TW_N1_MOST_ENTRIES), .fallback = "32768"},
    {OWN(core.row, INTEGER), TW_WITHIN(1, TW_N1_LONGEST_ROW), .fallback = "4095"},
    {OWN(core.fan_in, INTEGER), TW_WITHIN(1, TW_N1_MOST_FAN_IN), .fallback = "32"},
    /* The states that the RTL passes through for each. */
    {OWN(step_cycles, DELAY), TW_WITHIN(0, 1e6), .fallback = "9"},
    {OWN(cycles.neuron, NUMBER), TW_WITHIN(0, 1e4), .fallback = "4"},
    {OWN(cycles.join, NUMBER), TW_WITHIN(0, 1e4), .fallback = "3"},
    {OWN(cycles.spike, NUMBER), TW_WITHIN(0, 1e4), .fallback = "3"},
    {OWN(cycles.synapse, NUMBER), TW_WITHIN(0, 1e4), .fallback = "6"},
    {OWN(cycles.delayed, NUMBER), TW_WITHIN(0, 1e4), .fallback = "4"},
    {OWN(cycles.route, NUMBER), TW_WITHIN(0, 1e4), .fallback = "3"},
    {OWN(cycles.learning, NUMBER), TW_WITHIN(0, 1e4), .fallback = "6"},
    {OWN(cycles.instruction, NUMBER), TW_WITHIN(0, 1e4), .fallback = "2"},
    {OWN(cycles.eligibility, NUMBER), TW_WITHIN(0, 1e4), .fallback = "3"},
    {OWN(energy.neuron, ENERGY), TW_WITHIN(0, 1), .fallback = "50 pJ"},
    {OWN(energy.synapse, ENERGY), TW_WITHIN(0, 1), .fallback = "72 pJ"},
    {OWN(energy.route, ENERGY), TW_WITHIN(0, 1), .fallback = "53 pJ"},
    {OWN(energy.learning, ENERGY), TW_WITHIN(0, 1), .fallback = "114 pJ"},
    {TW_CHIP_KEY(energy.fixed_power, POWER), TW_WITHIN(0, 1e9), .fallback = "0 W"},
};

static const char *const lacks[] = {"launch_cycles", "stage_cycles", "technology", "matrix",
                                    "vector",        "scratchpad",   "dram",       "shared",
                                    "dma",           "noc",          "link",       "area",
                                    "energy",        "vendor",       NULL};

const tw_chip_family tw_family_n1 = {.name = "n1",
                                     .details_size = sizeof(tw_n1_details),
                                     .keys = keys,
                                     .key_count = TW_LENGTH(keys),
                                     .lacks = lacks,
                                     .has_fixed_core = true};

const tw_n1_details *tw_n1_details_of(const tw_chip *chip) {
    return chip->family == &tw_family_n1 ? chip->details : NULL;
}

tw_status tw_expect_n1(const tw_chip *chip, tw_error *err) {
    if (tw_n1_details_of(chip))
        return TW_OK;
    return tw_fail(err, TW_UNSUPPORTED, "%s runs no spiking networks; catalyst-n1 does",
                   chip->name);
}
