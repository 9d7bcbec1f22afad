/* The rules that a compiler follows. A chip's `vendor` keys give those of its maker's own, and
 * docs/mapper.md explains each. */
#ifndef TW_CHIP_COMPILER_H
#define TW_CHIP_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    unsigned fuses; /* the TW_FUSES bits of nest/nest.h */
    bool recomputes, keeps_values, fetches, splits_sums, factors_rings;
    int64_t channels;       /* a convolution with fewer works on padded copies */
    int64_t resident_ports; /* bytes of a model's inputs and outputs that lie on chip */
    int64_t gap, attention_gap, collective_gap; /* cycles */
} tw_compiler_rules;

#endif
