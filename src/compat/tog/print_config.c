/* A chip as a TOGSim configuration. */
#include "compat/tog/config.h"

#include "base/integer.h"
#include "sim/cost.h"

#include <math.h>

/* A slice of an L2 that writes back, as the shared memory. */
static void print_cache(tw_text *text, int64_t bytes, int64_t request) {
    enum { SETS = 128, SECTORS = 4 };
    int64_t line = SECTORS * request;
    tw_print(text,
             "  \"l2d_type\": \"datacache\",\n  \"l2d_config\": \"S:%d:%" PRId64 ":%" PRId64
             ",%" PRId64 ",L:B:m:W:L,A:192:4,32:0,%" PRId64 "\",\n",
             SETS, line, tw_ceil_div(bytes, SETS * line), request, request);
}

/* TOGSim's simple DRAM always runs at its peak, so its clock is set to give what ours sustains. */
void tw_tog_print_config(tw_text *text, const tw_chip *chip) {
    enum { NETWORK_LATENCY = 1, ROUND_TRIP = 2 * NETWORK_LATENCY + 3, LANE_BITS = 32 };
    double sustained = tw_bytes_per_cycle(chip, TW_DRAM);
    int64_t channels = 1, request = chip->dram.burst;
    while ((double)(channels * request) < sustained && channels < TW_TOG_MAX_CHANNELS)
        channels *= 2;
    while ((double)(channels * request) < sustained)
        request *= 2;
    /* The L2 has a slice for each channel, so a fast shared memory needs more of them. */
    while (chip->shared.size && channels < TW_TOG_MAX_CHANNELS &&
           (double)(channels * request) < tw_bytes_per_cycle(chip, TW_SHARED))
        channels *= 2;
    double dram_share = sustained / (double)(channels * request), mhz = chip->clock / 1e6;
    double ports = fmin(chip->dma.bandwidth / chip->clock / (double)request, (double)channels);
    int64_t edge = chip->matrix.cols;
    const struct {
        const char *key;
        int64_t value;
    } numbers[] = {
        {"num_cores", chip->cores},
        {"core_freq_mhz", tw_max(1, llround(mhz))},
        {"core_stats_print_period_cycles", 0},
        {"num_systolic_array_per_core", chip->matrix.count},
        {"vpu_num_lanes", edge},
        {"vpu_spad_size_kb_per_lane", tw_ceil_div(chip->scratchpad.size, 1024 * edge)},
        {"vpu_vector_length_bits", LANE_BITS * tw_ceil_div(chip->vector.lanes, edge)},
        {"dram_freq_mhz", tw_max(1, llround(mhz * dram_share))},
        {"dram_channels", channels},
        {"dram_req_size_byte", request},
        {"dram_num_burst_length", 1}, /* only Ramulator uses it, but some versions require it */
        {"dram_latency", llround((double)tw_max(0, chip->dram.latency - ROUND_TRIP) * dram_share)},
        {"icnt_freq_mhz", tw_max(1, llround(mhz))},
        {"icnt_latency_cycles", NETWORK_LATENCY},
        /* Replies take the port of their channel, so ports that do not divide them work unevenly.
         */
        {"icnt_injection_ports_per_core", llround(exp2(ceil(log2(fmax(1, ports)))))}};
    tw_print(text, "{\n");
    for (int i = 0; i < TW_LENGTH(numbers); i++)
        tw_print(text, "  \"%s\": %" PRId64 ",\n", numbers[i].key, numbers[i].value);
    if (chip->shared.size)
        print_cache(text, chip->shared.size / channels, request);
    tw_print(text, "  \"dram_type\": \"simple\",\n  \"icnt_type\": \"simple\"\n}\n");
}
