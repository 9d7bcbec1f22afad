/* The keys that only a vTPU has. docs/vtpu.md explains each. */
#ifndef TW_CHIP_FAMILIES_VTPU_H
#define TW_CHIP_FAMILIES_VTPU_H

#include "chip/family.h"

enum { TW_VTPU_CORES = 2, TW_VTPU_MXUS = 4, TW_VTPU_TILE = 16 };

/* `auto` is the RTL for a compiled model, and the executor for a program that is given. */
typedef enum { TW_VTPU_AUTO, TW_VTPU_EXECUTOR, TW_VTPU_RTL } tw_vtpu_arithmetic;

typedef struct {
    enum { TW_VTPU_WIDE, TW_VTPU_BASE } revision;
    tw_vtpu_arithmetic arithmetic;
    struct {
        int64_t words, load_cycles;
    } program;
    struct {
        int64_t size;
    } feed;
    struct {
        int64_t issue, control, access, dma_word;
    } cycles;
} tw_vtpu_details;

extern const tw_chip_family tw_family_vtpu;

static inline bool tw_is_vtpu(const tw_chip *chip) {
    return chip->family == &tw_family_vtpu;
}

static inline const tw_vtpu_details *tw_vtpu_details_of(const tw_chip *chip) {
    return chip->details;
}

#endif
