/* The memories that a chip may have, outermost first, and the operands that pass through them. */
#ifndef TW_CHIP_MEMORY_H
#define TW_CHIP_MEMORY_H

#include <stdbool.h>

typedef enum {
    TW_DRAM,
    TW_SHARED,
    TW_SCRATCHPAD, /* each core has its own of this and the rest */
    TW_WEIGHTS,
    TW_ACCUMULATORS,
    TW_REGISTERS, /* in the cells of its arrays */
    TW_MEMORY_COUNT
} tw_memory;

/* The factors and the sums of c = a b, and whatever no product uses. */
typedef enum {
    TW_OPERAND_A,
    TW_OPERAND_B,
    TW_OPERAND_C,
    TW_OPERAND_OTHER,
    TW_OPERAND_COUNT
} tw_array_operand;

/* As chip files and tile programs spell them. Both end with NULL. */
extern const char *const tw_memory_names[TW_MEMORY_COUNT + 1];
extern const char *const tw_array_operand_names[TW_OPERAND_COUNT + 1];

static inline bool tw_is_in_core(tw_memory memory) {
    return memory >= TW_SCRATCHPAD;
}

#endif
