/* The memory that kernels take. A TOG states no tensor's size, so this is what its transfers span.
 */
#ifndef TW_COMPAT_TOG_MEMORY_USE_H
#define TW_COMPAT_TOG_MEMORY_USE_H

#include "compat/tog/launches.h"

typedef struct {
    int64_t read_only, written; /* bytes, each address counted once */
} tw_tog_memory_use;

tw_tog_memory_use tw_tog_memory_use_of(tw_arena *arena, const tw_tog_steps *steps);

#endif
