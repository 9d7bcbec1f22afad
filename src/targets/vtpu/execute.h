/* The executor: one instruction at a time, bit for bit as the design's own or as its RTL. */
#ifndef TW_TARGETS_VTPU_EXECUTE_H
#define TW_TARGETS_VTPU_EXECUTE_H

#include "targets/vtpu/isa.h"

typedef struct {
    int64_t instructions_retired, dma_bytes;
    int64_t mxu_active_cycles, vector_active_cycles, reduce_active_cycles;
    int64_t hbm_stall_cycles, vmem_bank_conflicts;
} tw_vtpu_counters;

typedef struct {
    tw_arena *arena;
    const tw_chip *chip;
    uint8_t *spaces[TW_VTPU_SPACES];
    void *scratch; /* holds a result until all its inputs are read */
    tw_vtpu_counters counters;
    int64_t hbm_written_end;
    int pc;
    bool halted;
    bool is_rtl; /* whose arithmetic on floats */
} tw_vtpu_machine;

/* Its memories are zero, and its arithmetic is the RTL's only if the chip says so. */
tw_vtpu_machine *tw_vtpu_machine_create(tw_arena *arena, const tw_chip *chip);

/* Runs from the machine's pc until a HALT has retired or pc reaches `stop`, which may be -1. */
tw_status tw_vtpu_execute(tw_vtpu_machine *machine, const tw_vtpu_program *program, int stop,
                          tw_error *err);

#endif
