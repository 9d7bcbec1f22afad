/* A chip is data. Sizes are in bytes, rates in bytes per second and delays in cycles.
 * docs/chips.md explains each key. */
#ifndef TW_CHIP_CHIP_H
#define TW_CHIP_CHIP_H

#include "base/integer.h"
#include "base/list.h"
#include "base/text.h"
#include "chip/compiler.h"
#include "chip/memory.h"
#include "tensor/dtype.h"

#define TW_MAX_CORES 4096
#define TW_MAX_PARTITIONS 16
#define TW_MAX_DMA_QUEUE 16

typedef enum { TW_DATAFLOW_WS, TW_DATAFLOW_OS, TW_DATAFLOW_IS, TW_DATAFLOW_RS } tw_dataflow;
typedef enum {
    TW_HBM2,
    TW_HBM3,
    TW_LPDDR5,
    TW_DDR4,
    TW_DDR3,
    TW_GDDR6,
    TW_LPDDR4,
    TW_LPDDR5X,
    TW_DDR5,
    TW_HBM3E,
    TW_NO_DRAM
} tw_dram_type;

typedef enum { TW_RING, TW_TORUS_2D, TW_TORUS_3D, TW_SWITCH } tw_link_topology;

/* Which DRAM partition holds a buffer. */
typedef enum { TW_PLACE_INTERLEAVED, TW_PLACE_BY_ADDRESS, TW_PLACE_LOCAL } tw_dram_placement;

/* How a block that several cores need leaves the DRAM only once. */
typedef enum { TW_READS_APART, TW_READS_BY_MULTICAST, TW_READS_THROUGH_SHARED } tw_read_sharing;

typedef struct {
    double bandwidth; /* in each direction */
    int64_t latency;
} tw_chip_link;

/* A row of the table of memories. */
typedef struct {
    int64_t size;     /* 0 if there is none; of one core's, or one cell's registers */
    double bandwidth; /* its peak, for all that use it together */
    int64_t latency;
    unsigned operands;  /* the tw_array_operands that it may hold, as bits; 0 stands for all */
    double byte_energy; /* J */
    /* The rest is of DRAM alone. */
    tw_dram_type type;
    double efficiency;
    int64_t channels, burst;
    int64_t shortest_run; /* opening a row takes as long as moving this many bytes */
    int64_t partitions;
    tw_dram_placement placement;
    tw_chip_link remote; /* between a partition's cores and the other partitions */
} tw_chip_memory;

typedef struct tw_chip {
    const char *name, *description, *sources;
    const struct tw_chip_family *family; /* chip/family.h */
    void *details;                       /* the family's own struct */
    tw_strings stated;                   /* the keys that are not at their defaults */
    tw_strings places;                   /* where a file or a setting states each of those */
    double clock;                        /* Hz */
    int64_t cores;
    int64_t launch_cycles; /* once per program */
    int64_t stage_cycles;  /* the barrier before each stage */
    struct {
        int64_t count, rows, cols;
        tw_dataflow dataflow;
        tw_dtype input, accumulate;
        double load_rate;  /* rows of the stationary operand per cycle, for each array */
        double efficiency; /* the share of their peak that the arrays sustain */
        bool double_buffered;
        int64_t packing; /* the most narrow products that a cell does in a cycle */
        tw_ratio sparsity;
        unsigned along_rows, along_cols; /* loop axes, as bits; chip/array.h numbers them */
        bool adder_tree; /* operands are broadcast, and sums meet in trees, not from cell to cell */
    } matrix;
    double rates[TW_DTYPE_COUNT]; /* read them with tw_cell_rate */
    struct {
        int64_t lanes, alus, registers;
        double divide_cost, transcendental_cost; /* in simple operations */
        int64_t latency;
    } vector;
    union {
        tw_chip_memory memories[TW_MEMORY_COUNT];
        struct {
            tw_chip_memory dram, shared, scratchpad, weights, accumulators, registers;
        };
    };
    struct {
        double bandwidth; /* of each stream's engine */
        int64_t issue_cycles, queue;
        tw_read_sharing shared_reads;
    } dma;
    tw_chip_link noc; /* between cores */
    struct {
        double bandwidth; /* of the link to it, in each direction */
        int64_t latency;
        double operations; /* a second: multiply-accumulates, or functions of one element */
        double memory_bandwidth;
    } host;
    tw_chip_link link; /* to other chips */
    double link_efficiency;
    tw_link_topology topology;
    tw_compiler_rules vendor;
    double technology; /* nm */
    struct {
        double mac, vector_operation; /* J */
        double link_byte, chip_link_byte;
        double nominal_clock; /* Hz; a faster one needs a higher voltage */
        double fixed_power_density, fixed_power;
    } energy;
    struct {
        double mac, vector_alu, sram_byte, register_byte, other; /* square millimetres */
        double port_byte, dram_interface, link;
    } area;
} tw_chip;

/* `source` is a preset's name or a chip file; each setting is "key=value". */
tw_status tw_chip_read(tw_arena *arena, const char *source, const char *const *settings,
                       int setting_count, tw_chip *chip, tw_error *err);

/* The same for YAML in memory, unless `yaml` is NULL. `path` is for messages, the default name and
 * a relative `base`. */
tw_status tw_chip_parse(tw_arena *arena, const char *path, const char *yaml,
                        const char *const *settings, int setting_count, tw_chip *chip,
                        tw_error *err);

/* A systolic chip made in code: state some keys of a zeroed chip, and give the rest defaults. */
#define TW_CHIP_STATE(arena, chip, member, value) \
    do {                                          \
        (chip)->member = (value);                 \
        TW_PUSH(arena, (chip)->stated, #member);  \
    } while (0)
tw_status tw_chip_complete(tw_arena *arena, tw_chip *chip, tw_error *err);

/* Every key, as YAML that reads back to the same chip. Defaults are comments, so that they still
 * follow the other keys in an edited copy. */
void tw_chip_print(tw_text *text, const tw_chip *chip);

/* The presets' names, in order. */
tw_strings tw_chip_presets(tw_arena *arena);

/* "systolic", unless the chip's `family` key says otherwise. */
const char *tw_chip_family_name(const tw_chip *chip);

bool tw_chip_states(const tw_chip *chip, const char *key);

/* Puts a key, and the file and line that state it, before a fault's cause. */
tw_status tw_blame_key(const tw_chip *chip, const char *key, tw_error *err);

/* The products of that type that a cell does in a cycle, without sparsity. */
double tw_cell_rate(const tw_chip *chip, tw_dtype precision);

/* Of the chip's memory, or of one core's. */
int64_t tw_memory_bytes(const tw_chip *chip, tw_memory memory);
/* False for a memory that the chip lacks. */
bool tw_may_hold(const tw_chip *chip, tw_memory memory, tw_array_operand operand);
/* The innermost of a core's buffers that may hold the operand, which is where its blocks go. */
tw_memory tw_feeding_memory(const tw_chip *chip, tw_array_operand operand);
/* Where a model's inputs, weights and outputs lie. */
tw_memory tw_home_memory(const tw_chip *chip);

static inline const tw_chip_memory *tw_home_row(const tw_chip *chip) {
    return &chip->memories[tw_home_memory(chip)];
}

#endif
