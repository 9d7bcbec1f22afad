#include "chip/keys.h"

#include "base/integer.h"
#include "chip/array.h"
#include "chip/hierarchy.h"
#include "chip/technology.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static const char *const topologies[] = {"ring", "torus-2d", "torus-3d", "switch", NULL};
static const char *const dataflows[] = {"ws", "os", "is", "rs", NULL};
static const char *const axis_names[] = {"fy", "fx", "k", "oy", "ox", "m", "n", "batch", NULL};
static const char *const array_operands[] = {"a", "b", "c", NULL};
static const char *const read_sharings[] = {"none", "multicast", "shared", NULL};
/* In the order of the TW_FUSES bits. */
static const char *const fusions[] = {"operators", "epilogues",      "elementwise", "prologues",
                                      "rows",      "attention",      "chains",      "taps",
                                      "patches",   "concatenations", "layers",      NULL};
static const char *const placements[] = {"interleaved", "address", "local", NULL};
static const char *const dram_names[] = {"hbm2",   "hbm3",    "lpddr5", "ddr4",  "ddr3", "gddr6",
                                         "lpddr4", "lpddr5x", "ddr5",   "hbm3e", "none", NULL};

/* docs/chips.md says where these come from. */
static const struct {
    double channel_bandwidth, latency_seconds, joules_per_bit;
    int channels, burst, shortest_run;
    double interface_area; /* of a channel, in square millimetres */
} drams[] = {
    [TW_HBM2] = {32e9, 100e-9, 3.9e-12, 8, 32, 64, 1.4},
    [TW_HBM3] = {51.2e9, 100e-9, 3.5e-12, 16, 32, 64, 0.8},
    [TW_LPDDR5] = {12.8e9, 120e-9, 6e-12, 4, 32, 64, 0.8},
    [TW_DDR4] = {25.6e9, 80e-9, 20e-12, 1, 64, 128, 3},
    [TW_DDR3] = {17e9, 80e-9, 70e-12, 1, 64, 128, 3},
    [TW_GDDR6] = {24e9, 100e-9, 7.5e-12, 8, 32, 64, 1.2},
    [TW_LPDDR4] = {6.4e9, 120e-9, 8e-12, 2, 32, 64, 0.8},
    [TW_LPDDR5X] = {17.066e9, 120e-9, 5e-12, 4, 32, 64, 0.8},
    [TW_DDR5] = {19.2e9, 80e-9, 15e-12, 2, 64, 64, 1.8},
    [TW_HBM3E] = {76.8e9, 100e-9, 3.3e-12, 16, 32, 64, 0.8},
    [TW_NO_DRAM] = {1e3, 0, 0, 1, 1, 1, 0},
};

static double dram_bandwidth(const tw_chip *chip) {
    double channels = chip->dram.channels ? chip->dram.channels : drams[chip->dram.type].channels;
    return channels * drams[chip->dram.type].channel_bandwidth;
}

/* A stated bandwidth may be more than the stated channels could carry. */
static double dram_interface_area(const tw_chip *chip) {
    double needed = chip->dram.bandwidth / drams[chip->dram.type].channel_bandwidth;
    return drams[chip->dram.type].interface_area * fmax((double)chip->dram.channels, needed);
}

static double dram_channels(const tw_chip *chip) {
    double each = chip->dram.bandwidth / (double)tw_max(chip->dram.partitions, 1);
    return ceil(each / drams[chip->dram.type].channel_bandwidth) * (double)chip->dram.partitions;
}

static double dram_latency(const tw_chip *chip) {
    return drams[chip->dram.type].latency_seconds * chip->clock;
}

static double dram_burst(const tw_chip *chip) {
    return drams[chip->dram.type].burst;
}

static double dram_shortest_run(const tw_chip *chip) {
    return drams[chip->dram.type].shortest_run;
}

static double dram_byte_energy(const tw_chip *chip) {
    return 8 * drams[chip->dram.type].joules_per_bit;
}

static double remote_bandwidth(const tw_chip *chip) {
    return chip->dram.bandwidth / (double)tw_max(chip->dram.partitions, 1) / 2;
}

static double axes_along(const tw_chip *chip, int columns) {
    static const unsigned axes[][2] = {
        [TW_DATAFLOW_WS] = {1U << TW_ALONG_K, 1U << TW_ALONG_N},
        [TW_DATAFLOW_OS] = {1U << TW_ALONG_M, 1U << TW_ALONG_N},
        [TW_DATAFLOW_IS] = {1U << TW_ALONG_K, 1U << TW_ALONG_M},
        [TW_DATAFLOW_RS] = {1U << TW_ALONG_FY | 1U << TW_ALONG_K | 1U << TW_ALONG_N,
                            1U << TW_ALONG_OY | 1U << TW_ALONG_N}};
    return axes[chip->matrix.dataflow][columns];
}

static double dma_bandwidth(const tw_chip *chip) {
    return fmax(chip->dram.bandwidth, chip->shared.bandwidth);
}

static double noc_bandwidth(const tw_chip *chip) {
    return chip->dma.bandwidth;
}

#define PIB 0x1p50
#define BYTE_ENERGY(memory)                                                          \
    "energy." #memory "_byte", TW_KEY_ENERGY,                                        \
        .offset = offsetof(tw_chip, memory) + offsetof(tw_chip_memory, byte_energy), \
        TW_WITHIN(0, 1)
#define SET_OF(words) \
    .choices = (words), .is_list = true, .shapes_core = true, TW_WITHIN(1, UINT_MAX)
#define FOLLOWS(function, of_row) .follow_row = (function), .row = (of_row)
#define OF_ROW(of_row, member) \
    .offset = offsetof(tw_chip, memories[of_row].member), .shapes_core = true
/* A memory that a core need not have. */
#define BUFFER_KEYS(memory, of_row, holds)                                                        \
    {#memory ".size", TW_KEY_SIZE, OF_ROW(of_row, size), TW_WITHIN(0, PIB), .fallback = "0"},     \
        {#memory ".operands", TW_KEY_SET, .offset = offsetof(tw_chip, memories[of_row].operands), \
         SET_OF(array_operands), .fallback = (holds)},                                            \
        {#memory ".bandwidth", TW_KEY_BANDWIDTH, OF_ROW(of_row, bandwidth), TW_ANY_RATE,          \
         FOLLOWS(tw_default_bandwidth, of_row)},                                                  \
    {                                                                                             \
        BYTE_ENERGY(memory), FOLLOWS(tw_default_memory_energy, of_row), .shapes_core = true       \
    }

static const tw_chip_key common_keys[] = {
    {TW_CHIP_KEY(name, TEXT), .fallback = ""},
    {TW_CHIP_KEY(description, TEXT), .fallback = ""},
    {TW_CHIP_KEY(sources, TEXT), .fallback = ""},
    {TW_CHIP_KEY(clock, FREQUENCY), TW_WITHIN(1e3, 1e12)},
    {TW_CHIP_KEY(cores, INTEGER), TW_WITHIN(1, TW_MAX_CORES), .fallback = "1"},
    {TW_CHIP_KEY(launch_cycles, DELAY), TW_ANY_DELAY, .fallback = "0"},
    {TW_CHIP_KEY(stage_cycles, DELAY), TW_ANY_DELAY, .fallback = "20"},
    {TW_CHIP_KEY(technology, NANOMETRES), TW_WITHIN(2, 130), .fallback = "16 nm"},

    {TW_CHIP_KEY(matrix.count, INTEGER), TW_WITHIN(1, 1024), .fallback = "1"},
    {TW_CHIP_KEY(matrix.rows, INTEGER), TW_WITHIN(1, 65536)},
    {TW_CHIP_KEY(matrix.cols, INTEGER), TW_WITHIN(1, 65536)},
    {TW_CHIP_KEY(matrix.dataflow, CHOICE), .choices = dataflows, .fallback = "ws"},
    {TW_CHIP_KEY(matrix.along_rows, SET), SET_OF(axis_names), FOLLOWS(axes_along, 0)},
    {TW_CHIP_KEY(matrix.along_cols, SET), SET_OF(axis_names), FOLLOWS(axes_along, 1)},
    {TW_CHIP_KEY(matrix.adder_tree, FLAG), .fallback = "false", .shapes_core = true},
    {TW_CHIP_KEY(matrix.input, DTYPE), .fallback = "bf16"},
    {TW_CHIP_KEY(matrix.accumulate, DTYPE), .fallback = "f32"},
    {TW_CHIP_KEY(matrix.load_rate, NUMBER), TW_WITHIN(1e-3, 65536), .fallback = "1"},
    {TW_CHIP_KEY(matrix.efficiency, NUMBER), TW_WITHIN(0.01, 1), .fallback = "1"},
    {TW_CHIP_KEY(matrix.double_buffered, FLAG), .fallback = "true"},
    {TW_CHIP_KEY(matrix.packing, INTEGER), TW_WITHIN(1, 16), .fallback = "4"},
    {TW_CHIP_KEY(matrix.sparsity, RATIO), .fallback = "1:1"},

    {TW_CHIP_KEY(vector.lanes, INTEGER), TW_WITHIN(1, 1 << 20), .fallback = "128"},
    {TW_CHIP_KEY(vector.alus, INTEGER), TW_WITHIN(1, 64), .fallback = "1"},
    {TW_CHIP_KEY(vector.registers, INTEGER), TW_WITHIN(1, 4096), .fallback = "32"},
    {TW_CHIP_KEY(vector.divide_cost, NUMBER), TW_WITHIN(1, 1e4), .fallback = "4"},
    {TW_CHIP_KEY(vector.transcendental_cost, NUMBER), TW_WITHIN(1, 1e4), .fallback = "4"},
    {TW_CHIP_KEY(vector.latency, DELAY), TW_ANY_DELAY, .fallback = "8"},

    {TW_CHIP_KEY(scratchpad.size, SIZE), TW_WITHIN(256, PIB)},
    {TW_CHIP_KEY(scratchpad.bandwidth, BANDWIDTH), TW_ANY_RATE,
     FOLLOWS(tw_default_bandwidth, TW_SCRATCHPAD)},
    {TW_CHIP_KEY(scratchpad.operands, SET), SET_OF(tw_array_operand_names),
     .follow = tw_default_scratchpad_operands},
    BUFFER_KEYS(weights, TW_WEIGHTS, "b"),
    BUFFER_KEYS(accumulators, TW_ACCUMULATORS, "c"),
    BUFFER_KEYS(registers, TW_REGISTERS, "a b c"),

    {TW_CHIP_KEY(dram.type, CHOICE), .choices = dram_names, .fallback = "hbm2"},
    {TW_CHIP_KEY(dram.size, SIZE), TW_WITHIN(1024, PIB), .fallback = "16 GiB"},
    {TW_CHIP_KEY(dram.bandwidth, BANDWIDTH), TW_ANY_RATE, .follow = dram_bandwidth},
    {TW_CHIP_KEY(dram.efficiency, NUMBER), TW_WITHIN(0.01, 1), .fallback = "0.85"},
    {TW_CHIP_KEY(dram.latency, DELAY), TW_ANY_DELAY, .follow = dram_latency},
    {TW_CHIP_KEY(dram.channels, INTEGER), TW_WITHIN(1, 1 << 20), .follow = dram_channels},
    {TW_CHIP_KEY(dram.burst, SIZE), TW_WITHIN(1, 65536), .follow = dram_burst},
    {TW_CHIP_KEY(dram.shortest_run, SIZE), TW_WITHIN(1, 65536), .follow = dram_shortest_run},
    {TW_CHIP_KEY(dram.partitions, INTEGER), TW_WITHIN(1, TW_MAX_PARTITIONS), .fallback = "1"},
    {TW_CHIP_KEY(dram.placement, CHOICE), .choices = placements, .fallback = "interleaved"},
    {"dram.remote_bandwidth", TW_KEY_BANDWIDTH, .offset = offsetof(tw_chip, dram.remote.bandwidth),
     TW_ANY_RATE, .follow = remote_bandwidth},
    {"dram.remote_latency", TW_KEY_DELAY, .offset = offsetof(tw_chip, dram.remote.latency),
     TW_ANY_DELAY, .fallback = "50 ns"},

    {TW_CHIP_KEY(shared.size, SIZE), TW_WITHIN(0, PIB), .fallback = "0"},
    {TW_CHIP_KEY(shared.bandwidth, BANDWIDTH), TW_ANY_RATE,
     FOLLOWS(tw_default_bandwidth, TW_SHARED)},
    {TW_CHIP_KEY(shared.operands, SET), SET_OF(tw_array_operand_names), .fallback = "a b c other"},
    {TW_CHIP_KEY(shared.latency, DELAY), TW_ANY_DELAY, .fallback = "30"},

    {TW_CHIP_KEY(dma.bandwidth, BANDWIDTH), TW_ANY_RATE, .follow = dma_bandwidth},
    {TW_CHIP_KEY(dma.issue_cycles, DELAY), TW_ANY_DELAY, .fallback = "4"},
    {TW_CHIP_KEY(dma.queue, INTEGER), TW_WITHIN(1, TW_MAX_DMA_QUEUE), .fallback = "8"},
    {TW_CHIP_KEY(dma.shared_reads, CHOICE), .choices = read_sharings, .shapes_core = true,
     TW_WITHIN(0, INT_MAX), .follow = tw_default_shared_reads},

    {TW_CHIP_KEY(noc.bandwidth, BANDWIDTH), TW_ANY_RATE, .follow = noc_bandwidth},
    {TW_CHIP_KEY(noc.latency, DELAY), TW_ANY_DELAY, .fallback = "20"},
    {TW_CHIP_KEY(host.bandwidth, BANDWIDTH), TW_ANY_RATE, .fallback = "16 GB/s"},
    {TW_CHIP_KEY(host.latency, DELAY), TW_ANY_DELAY, .fallback = "2 us"},
    {TW_CHIP_KEY(host.operations, NUMBER), TW_WITHIN(1, 1e18), .fallback = "48e9"},
    {TW_CHIP_KEY(host.memory_bandwidth, BANDWIDTH), TW_ANY_RATE, .fallback = "25.6 GB/s"},
    {TW_CHIP_KEY(link.bandwidth, BANDWIDTH), TW_ANY_RATE, .fallback = "100 GB/s"},
    {TW_CHIP_KEY(link.latency, DELAY), TW_ANY_DELAY, .fallback = "1 us"},
    {"link.efficiency", TW_KEY_NUMBER, .offset = offsetof(tw_chip, link_efficiency),
     TW_WITHIN(0.01, 1), .fallback = "1"},
    {"link.topology", TW_KEY_CHOICE, .offset = offsetof(tw_chip, topology), .choices = topologies,
     .fallback = "ring"},

    {TW_CHIP_KEY(vendor.fuses, SET), .choices = fusions, .is_list = true,
     .fallback = "operators epilogues elementwise prologues attention"},
    {TW_CHIP_KEY(vendor.recomputes, FLAG), .fallback = "true"},
    {TW_CHIP_KEY(vendor.keeps_values, FLAG), .fallback = "false"},
    {TW_CHIP_KEY(vendor.fetches, FLAG), .fallback = "false"},
    {TW_CHIP_KEY(vendor.splits_sums, FLAG), .fallback = "false"},
    {TW_CHIP_KEY(vendor.factors_rings, FLAG), .fallback = "false"},
    {TW_CHIP_KEY(vendor.channels, INTEGER), TW_WITHIN(1, 65536), .fallback = "1"},
    {TW_CHIP_KEY(vendor.resident_ports, SIZE), TW_WITHIN(0, PIB), .fallback = "0"},
    {TW_CHIP_KEY(vendor.gap, DELAY), TW_ANY_DELAY, .fallback = "0"},
    {TW_CHIP_KEY(vendor.attention_gap, DELAY), TW_ANY_DELAY, .fallback = "0"},
    {TW_CHIP_KEY(vendor.collective_gap, DELAY), TW_ANY_DELAY, .fallback = "0"},

    {TW_CHIP_KEY(area.mac, AREA), TW_WITHIN(0, 1e3), .follow = tw_default_mac_area},
    {TW_CHIP_KEY(area.vector_alu, AREA), TW_WITHIN(0, 1e3), .follow = tw_default_alu_area},
    {TW_CHIP_KEY(area.sram_byte, AREA), TW_WITHIN(0, 1e3), .follow = tw_default_sram_area},
    {TW_CHIP_KEY(area.register_byte, AREA), TW_WITHIN(0, 1e3), .follow = tw_default_register_area,
     .shapes_core = true},
    {TW_CHIP_KEY(area.port_byte, AREA), TW_WITHIN(0, 1e3), .follow = tw_default_port_area},
    {TW_CHIP_KEY(area.dram_interface, AREA), TW_WITHIN(0, 1e12), .follow = dram_interface_area},
    {TW_CHIP_KEY(area.link, AREA), TW_WITHIN(0, 1e12), .follow = tw_default_link_area},
    {TW_CHIP_KEY(area.other, AREA), TW_WITHIN(0, 1e12), .follow = tw_default_other_area},

    {TW_CHIP_KEY(energy.nominal_clock, FREQUENCY), TW_WITHIN(1e3, 1e12), .fallback = "1 GHz"},
    {TW_CHIP_KEY(energy.mac, ENERGY), TW_WITHIN(0, 1), .follow = tw_default_mac_energy},
    {TW_CHIP_KEY(energy.vector_operation, ENERGY), TW_WITHIN(0, 1),
     .follow = tw_default_vector_energy},
    {BYTE_ENERGY(scratchpad), FOLLOWS(tw_default_memory_energy, TW_SCRATCHPAD)},
    {BYTE_ENERGY(shared), FOLLOWS(tw_default_memory_energy, TW_SHARED)},
    {BYTE_ENERGY(dram), .follow = dram_byte_energy},
    {TW_CHIP_KEY(energy.link_byte, ENERGY), TW_WITHIN(0, 1), .follow = tw_default_link_energy},
    {TW_CHIP_KEY(energy.chip_link_byte, ENERGY), TW_WITHIN(0, 1), .fallback = "40 pJ"},
    {TW_CHIP_KEY(energy.fixed_power_density, POWER_DENSITY), TW_WITHIN(0, 1e3),
     .fallback = "0.1 W/mm2"},
    {TW_CHIP_KEY(energy.fixed_power, POWER), TW_WITHIN(0, 1e9), .follow = tw_default_fixed_power},
};

static bool lacks(const tw_chip_family *family, const char *name) {
    for (const char *const *lacked = family->lacks; lacked && *lacked; lacked++) {
        size_t length = strlen(*lacked);
        if (strncmp(name, *lacked, length) == 0 && (!name[length] || name[length] == '.'))
            return true;
    }
    return false;
}

tw_chip_keys tw_keys_of(tw_arena *arena, const tw_chip_family *family) {
    tw_chip_keys keys = {0};
    for (int i = 0; i < TW_LENGTH(common_keys); i++)
        if (!lacks(family, common_keys[i].name) &&
            !(family->has_fixed_core && common_keys[i].shapes_core))
            TW_PUSH(arena, keys, &common_keys[i]);
    if (!family->has_fixed_core)
        tw_add_rate_keys(arena, &keys);
    for (int i = 0; i < family->key_count; i++) {
        int at = 0;
        while (at < keys.count && strcmp(keys.items[at]->name, family->keys[i].name) != 0)
            at++;
        if (at < keys.count)
            keys.items[at] = &family->keys[i];
        else
            TW_PUSH(arena, keys, &family->keys[i]);
    }
    return keys;
}

tw_status tw_check_common_keys(const tw_chip *chip, const char **key, tw_error *err) {
    const tw_dtype_info *input = &tw_dtypes[chip->matrix.input];
    const tw_dtype_info *sum = &tw_dtypes[chip->matrix.accumulate];
    *key = "matrix.input";
    if (chip->matrix.input == TW_BOOL)
        return tw_fail(err, TW_BAD_INPUT, "an array cannot multiply bool");
    *key = "matrix.accumulate";
    if (sum->bytes_per_16 < input->bytes_per_16 || !sum->size ||
        (input->is_float && !sum->is_float))
        return tw_fail(err, TW_BAD_INPUT, "%s cannot hold sums of %s, the type of matrix.input",
                       sum->name, input->name);
    *key = "dram.channels";
    if (chip->dram.partitions && chip->dram.channels % chip->dram.partitions)
        return tw_fail(err, TW_BAD_INPUT,
                       "%" PRId64 " channels do not divide into %" PRId64 " dram.partitions",
                       chip->dram.channels, chip->dram.partitions);
    return tw_check_hierarchy(chip, key, err);
}
