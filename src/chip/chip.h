/* A chip is data. Sizes are in bytes, rates in bytes per second and delays in cycles.
 * docs/chips.md explains each key. */
#ifndef TW_CHIP_CHIP_H
#define TW_CHIP_CHIP_H

#include "base/integer.h"
#include "base/list.h"
#include "base/text.h"
#include "tensor/dtype.h"

#define TW_MAX_CORES 4096
#define TW_MAX_PARTITIONS 16
#define TW_MAX_DMA_QUEUE 16

typedef enum { TW_DATAFLOW_WS, TW_DATAFLOW_OS, TW_DATAFLOW_IS } tw_dataflow;
typedef enum { TW_HBM2, TW_HBM3, TW_LPDDR5, TW_DDR4, TW_DDR3, TW_GDDR6 } tw_dram_type;

/* Which DRAM partition holds a buffer. */
typedef enum { TW_PLACE_INTERLEAVED, TW_PLACE_BY_ADDRESS, TW_PLACE_LOCAL } tw_dram_placement;

typedef struct {
    double bandwidth; /* in each direction */
    int64_t latency;
} tw_chip_link;

typedef struct tw_chip {
    const char *name, *description, *sources;
    const struct tw_chip_family *family; /* chip/family.h */
    void *details;                       /* the family's own struct */
    tw_strings stated;                   /* the keys that are not at their defaults */
    double clock;                        /* Hz */
    int64_t cores;
    int64_t launch_cycles; /* once per program */
    int64_t stage_cycles;  /* the barrier before each stage */
    struct {
        int64_t count, rows, cols;
        tw_dataflow dataflow;
        tw_dtype input, accumulate;
        double load_rate; /* rows of the stationary operand per cycle, for each array */
        bool double_buffered;
        int64_t packing; /* the most narrow products that a cell does in a cycle */
        tw_ratio sparsity;
    } matrix;
    struct {
        int64_t lanes, alus;
        double divide_cost, transcendental_cost; /* in simple operations */
        int64_t latency;
    } vector;
    struct {
        int64_t size;     /* per core */
        double bandwidth; /* to each unit */
    } scratchpad;
    struct {
        int64_t size; /* on chip, for all cores; 0 if there is none */
        double bandwidth;
        int64_t latency;
    } shared;
    struct {
        tw_dram_type type;
        int64_t size;
        double bandwidth; /* the whole chip's peak */
        double efficiency;
        int64_t latency;
        int64_t channels, burst;
        int64_t shortest_run; /* opening a row takes as long as moving this many bytes */
        int64_t partitions;
        tw_dram_placement placement;
        tw_chip_link remote; /* between a partition's cores and the other partitions */
    } dram;
    struct {
        double bandwidth; /* of each stream's engine */
        int64_t issue_cycles, queue;
    } dma;
    tw_chip_link noc;  /* between cores */
    tw_chip_link host; /* to the host */
    tw_chip_link link; /* to other chips */
    double technology; /* nm */
    struct {
        double mac, vector_operation; /* J */
        double scratchpad_byte, shared_byte, dram_byte, link_byte;
        double fixed_power_density, fixed_power;
    } energy;
    struct {
        double mac, vector_alu, sram_byte, other; /* square millimetres */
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

#endif
