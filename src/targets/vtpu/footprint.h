/* What an instruction touches, and whether it faults. Neither depends on any data. */
#ifndef TW_TARGETS_VTPU_FOOTPRINT_H
#define TW_TARGETS_VTPU_FOOTPRINT_H

#include "targets/vtpu/isa.h"

typedef struct {
    const char *operand; /* its key in the text */
    uint32_t space;
    int64_t start, bytes;
} tw_vtpu_range;

/* The first range is written, and any others are read. Work for both cores has its ranges in the
 * first one's VMEM, and the same in the other's. */
typedef struct {
    int count;
    tw_vtpu_range ranges[3];
    unsigned cores; /* a bit for each that works; 0 for a DMA */
} tw_vtpu_footprint;

int64_t tw_vtpu_space_size(const tw_chip *chip, uint32_t space);

/* Of an instruction whose operation and shape are valid. */
void tw_vtpu_footprint_of(const tw_vtpu_instruction *in, tw_vtpu_footprint *footprint);

/* Decodes a word as the chip's revision does, and fails with the cause if it faults. */
tw_status tw_vtpu_fetch(const tw_chip *chip, const tw_vtpu_program *program, int pc,
                        tw_vtpu_instruction *in, tw_vtpu_footprint *footprint, tw_error *err);

static inline bool tw_vtpu_is_vmem(uint32_t space) {
    return space == TW_VTPU_VMEM0 || space == TW_VTPU_VMEM1;
}

#endif
