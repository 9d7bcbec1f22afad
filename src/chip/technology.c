#include "chip/technology.h"

#include <math.h>
#include <string.h>

#define PICO 1e-12
#define SQUARE_MICRON 1e-6
#define REGISTER_BIT 5.98 /* square microns at 45 nm */

typedef struct {
    double x, y;
} point;

/* A power law between neighbouring points, continued past the ends. */
static double interpolate(const point *points, int count, double x) {
    const point *p = points;
    while (p + 2 < points + count && x > p[1].x)
        p++;
    return p[0].y * pow(p[1].y / p[0].y, log(x / p[0].x) / log(p[1].x / p[0].x));
}

/* The square of the supply voltage, over the nominal one's. Above the nominal clock, the voltage
 * rises by a third for each further such clock. */
static double overdrive(const tw_chip *chip) {
    double voltage = 1 + fmax(chip->clock / chip->energy.nominal_clock - 1, 0) / 3;
    return voltage * voltage;
}

static double at_node(const tw_chip *chip, double at_45, double at_7) {
    return interpolate((point[]){{7, at_7}, {45, at_45}}, 2, chip->technology) * overdrive(chip);
}

static double logic_area_scale(const tw_chip *chip) {
    static const point scales[] = {{7, 0.059}, {10, 0.10}, {14, 0.17}, {16, 0.19},
                                   {20, 0.21}, {32, 0.46}, {45, 1},    {65, 1.5}};
    return interpolate(scales, TW_LENGTH(scales), chip->technology);
}

/* A multiplier with its adder: pJ at 45 and 7 nm, and square microns at 45 nm. */
typedef struct {
    tw_dtype dtype;
    double at_45, at_7, area;
} mac_figures;

static const mac_figures macs[] = {
    {TW_I8, 0.3, 0.10, 282 + 137},      {TW_U8, 0.3, 0.10, 282 + 137},
    {TW_I32, 3.2, 1.51, 3495 + 137},    {TW_F16, 2.0, 0.72, 1640 + 4184},
    {TW_BF16, 1.64, 0.59, 1640 + 4184}, /* f16's area, and its ratio between the nodes */
    {TW_F32, 4.6, 1.69, 7700 + 4184},
};

static const mac_figures *published_mac(tw_dtype dtype) {
    for (int i = 0; i < TW_LENGTH(macs); i++)
        if (macs[i].dtype == dtype)
            return &macs[i];
    return NULL;
}

/* Any other type is estimated from int8 or f16, in proportion to its width. */
static mac_figures mac_of(tw_dtype dtype) {
    if (published_mac(dtype))
        return *published_mac(dtype);
    const mac_figures *like = published_mac(tw_dtypes[dtype].is_float ? TW_F16 : TW_I8);
    double ratio = tw_dtypes[dtype].bytes_per_16 / tw_dtypes[like->dtype].bytes_per_16;
    return (mac_figures){dtype, like->at_45 * ratio, like->at_7 * ratio, like->area * ratio};
}

double tw_default_mac_energy(const tw_chip *chip) {
    mac_figures mac = mac_of(chip->matrix.input);
    return at_node(chip, mac.at_45, mac.at_7) * PICO;
}

/* The mean of an f32 addition and a multiplication. */
double tw_default_vector_energy(const tw_chip *chip) {
    return at_node(chip, (0.9 + 3.7) / 2, (0.38 + 1.31) / 2) * PICO;
}

static double hop_energy(const tw_chip *chip) {
    return interpolate((point[]){{12, 0.19}, {32, 0.65}}, 2, chip->technology) * overdrive(chip) *
           PICO;
}

/* The published figures are for 8 bytes. A memory beyond the largest is a square of such banks, a
 * hop apart. */
static double sram_byte_energy(const tw_chip *chip, int64_t size) {
    point sizes[] = {{0x1p13, at_node(chip, 10, 7.5)},
                     {0x1p15, at_node(chip, 20, 8.5)},
                     {0x1p20, at_node(chip, 100, 14)}};
    return interpolate(sizes, 3, fmin(fmax((double)size, sizes[0].x), sizes[2].x)) / 8 * PICO +
           hop_energy(chip) * fmax(sqrt((double)size / sizes[2].x) - 1, 0);
}

/* Between a flip-flop's figure and that of the smallest SRAM. */
static double register_byte_energy(const tw_chip *chip) {
    const double flip_flop = 8 * 0.009;
    point sizes[] = {{1, at_node(chip, flip_flop, flip_flop / 3) * PICO},
                     {0x1p13, sram_byte_energy(chip, 0)}};
    return interpolate(sizes, 2, fmin(fmax((double)chip->registers.size, 1), sizes[1].x));
}

double tw_default_memory_energy(const tw_chip *chip, int memory) {
    if (memory == TW_REGISTERS)
        return register_byte_energy(chip);
    return sram_byte_energy(chip, chip->memories[memory].size) +
           (tw_is_in_core(memory) ? 0 : tw_default_link_energy(chip));
}

/* A hop's energy, known at 12 and 32 nm, over the mean distance in a square mesh of the cores. */
double tw_default_link_energy(const tw_chip *chip) {
    return hop_energy(chip) * fmax(1, 2 * sqrt((double)chip->cores) / 3);
}

/* Much of it is the clock tree's. The interfaces' is in their energy for a byte. */
double tw_default_fixed_power(const tw_chip *chip) {
    tw_area area = tw_chip_area(chip);
    return chip->energy.fixed_power_density * (area.total - area.interfaces) * overdrive(chip) *
           fmax(chip->clock / chip->energy.nominal_clock, 1);
}

/* A cell latches its moving operand, its stationary one (twice if double-buffered) and its sum. A
 * sparse one also latches the moving operands that it may skip, and each packed product has a
 * narrow multiplier and adder. */
double tw_default_mac_area(const tw_chip *chip) {
    double bits =
        ((1 + chip->matrix.double_buffered +
          (double)chip->matrix.sparsity.of / (double)tw_max(chip->matrix.sparsity.kept, 1)) *
             tw_dtypes[chip->matrix.input].bytes_per_16 +
         tw_dtypes[chip->matrix.accumulate].bytes_per_16) /
        2;
    double packed = (double)tw_max(chip->matrix.packing - 1, 0) *
                    fmin(mac_of(TW_I8).area, mac_of(chip->matrix.input).area / 4);
    return (mac_of(chip->matrix.input).area + packed + bits * REGISTER_BIT) *
           logic_area_scale(chip) * SQUARE_MICRON;
}

double tw_default_alu_area(const tw_chip *chip) {
    return mac_of(TW_F32).area * logic_area_scale(chip) * SQUARE_MICRON;
}

double tw_default_register_area(const tw_chip *chip) {
    return 8 * REGISTER_BIT * logic_area_scale(chip) * SQUARE_MICRON;
}

double tw_default_sram_area(const tw_chip *chip) {
    static const point cells[] = {{5, 0.021}, {7, 0.027}, {16, 0.074}};
    const double share_of_macro = 0.7;
    return 8 * interpolate(cells, 3, chip->technology) / share_of_macro * SQUARE_MICRON;
}

/* Each bit of a port has sense amplifiers, drivers and a latch, as large as four register bits. */
double tw_default_port_area(const tw_chip *chip) {
    return 4 * tw_default_register_area(chip);
}

/* A chip that states no link is taken to have none. */
double tw_default_link_area(const tw_chip *chip) {
    const double lane_area = 0.5, lane_bandwidth = 7e9;
    return tw_chip_states(chip, "link.bandwidth")
               ? lane_area * chip->link.bandwidth / lane_bandwidth
               : 0;
}

/* Control and wiring take as much again as the units and memories. */
double tw_default_other_area(const tw_chip *chip) {
    tw_area area = tw_chip_area(chip);
    return area.total - area.interfaces - area.other;
}

tw_area tw_chip_area(const tw_chip *chip) {
    double cores = (double)chip->cores;
    double cells = (double)(chip->matrix.count * chip->matrix.rows * chip->matrix.cols);
    tw_area area = {
        .matrix = cores * cells * chip->area.mac,
        .vector = cores * (double)(chip->vector.lanes * chip->vector.alus) * chip->area.vector_alu,
        .interfaces = chip->area.dram_interface + chip->area.link,
        .other = chip->area.other,
    };
    area.total = area.matrix + area.vector + area.interfaces + area.other;
    for (tw_memory memory = TW_SHARED; memory < TW_MEMORY_COUNT; memory++) {
        area.memories[memory] =
            (tw_is_in_core(memory) ? cores : 1) * (double)tw_memory_bytes(chip, memory) *
            (memory == TW_REGISTERS ? chip->area.register_byte : chip->area.sram_byte);
        if (memory != TW_REGISTERS && chip->memories[memory].size)
            area.memories[memory] += (tw_is_in_core(memory) ? cores : 1) * chip->area.port_byte *
                                     chip->memories[memory].bandwidth / chip->clock;
        area.total += area.memories[memory];
    }
    return area;
}

bool tw_is_estimate(const tw_chip *chip, const char *key) {
    bool guessed_mac = !published_mac(chip->matrix.input);
    bool bf16 = chip->matrix.input == TW_BF16;
    const unsigned published_drams = 1 << TW_HBM2 | 1 << TW_DDR3 | 1 << TW_DDR4 | 1 << TW_LPDDR4;
    const struct {
        const char *key;
        bool estimate;
    } keys[] = {
        {"energy.mac", guessed_mac || (bf16 && chip->technology != 7) || overdrive(chip) > 1},
        {"energy.scratchpad_byte", chip->scratchpad.size > 1 << 20},
        {"energy.weights_byte", chip->weights.size > 1 << 20},
        {"energy.accumulators_byte", chip->accumulators.size > 1 << 20},
        {"energy.registers_byte", true},
        {"energy.shared_byte", true},
        {"energy.dram_byte", !(published_drams >> chip->dram.type & 1)},
        {"energy.link_byte", true},
        {"energy.chip_link_byte", true},
        {"energy.fixed_power_density", true},
        {"area.mac", guessed_mac || bf16},
        {"area.other", true},
    };
    for (int i = 0; i < TW_LENGTH(keys); i++)
        if (strcmp(key, keys[i].key) == 0)
            return keys[i].estimate && !tw_chip_states(chip, key);
    return false;
}
