/* The inside of a chip's handle, for the other parts of the public API. */
#ifndef TW_API_CHIP_H
#define TW_API_CHIP_H

#include "chip/chip.h"

#include <tilewright/chip.h>

typedef struct {
    tw_chip chip; /* first: the handle is its address */
    tw_arena *arena;
    const char *source, *yaml;
    tw_strings settings, notes;
    TW_LIST(tw_datum) keys;
} tw_loaded_chip;

static inline const tw_loaded_chip *tw_loaded_chip_of(const tw_chip *handle) {
    return (const tw_loaded_chip *)handle;
}

#endif
