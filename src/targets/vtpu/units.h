/* The arithmetic of a core's units. Every fp32 step is rounded by itself, in a fixed order. */
#ifndef TW_TARGETS_VTPU_UNITS_H
#define TW_TARGETS_VTPU_UNITS_H

#include "targets/vtpu/isa.h"
#include "targets/vtpu/rtl_float.h"

/* Does an instruction that does not fault. `scratch` is aligned, and as large as `vmem`. */
typedef void tw_vtpu_unit_work(const tw_vtpu_instruction *in, bool is_rtl, uint8_t *vmem,
                               void *scratch);

tw_vtpu_unit_work tw_vtpu_multiply, tw_vtpu_map, tw_vtpu_reduce;

static inline uint32_t tw_vtpu_word_at(const uint8_t *bytes, size_t index) {
    uint32_t word;
    memcpy(&word, bytes + 4 * index, sizeof word);
    return word;
}

/* Hosts differ in the NaN that arithmetic gives, so the executor has only this one. */
static inline uint32_t tw_vtpu_result_bits(float x) {
    return isnan(x) ? TW_VTPU_NAN : tw_float_bits(x);
}

#endif
