/* A chip is data. Sizes are in bytes, rates in bytes per second and delays in cycles. */
#ifndef TW_CHIP_CHIP_H
#define TW_CHIP_CHIP_H

#include "base/arena.h"
#include "tensor/dtype.h"

typedef enum { TW_DATAFLOW_WS, TW_DATAFLOW_OS, TW_DATAFLOW_IS } tw_dataflow;

typedef struct tw_chip {
    const char *name;
    double clock; /* Hz */
    int64_t cores;
    int64_t launch_cycles; /* once per program */
    int64_t stage_cycles;  /* the barrier before each stage */
    struct {
        int64_t count, rows, cols;
        tw_dataflow dataflow;
        tw_dtype input, accumulate;
    } matrix;
    struct {
        int64_t lanes;
    } vector;
    struct {
        int64_t size; /* per core */
        double bandwidth;
    } scratchpad;
    struct {
        int64_t size; /* on chip, for all cores; 0 if there is none */
        double bandwidth;
    } shared;
    struct {
        int64_t size;
        double bandwidth; /* the whole chip's peak */
        int64_t latency;
    } dram;
} tw_chip;

/* `source` is a preset's name or a chip file; each setting is "key=value". */
tw_status tw_chip_read(tw_arena *arena, const char *source, const char *const *settings,
                       int setting_count, tw_chip *chip, tw_error *err);

#endif
