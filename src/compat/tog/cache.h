/* The L2: all its slices as one fully associative cache of sectored lines. */
#ifndef TW_COMPAT_TOG_CACHE_H
#define TW_COMPAT_TOG_CACHE_H

#include "compat/tog/config.h"

typedef struct tw_tog_cache tw_tog_cache;

/* In bytes. */
typedef struct {
    int64_t hit, missed;
    int64_t served; /* what the cache takes or gives in place of the DRAM */
    int64_t dram_read, dram_written;
} tw_tog_traffic;

tw_tog_cache *tw_tog_cache_create(tw_arena *arena, const tw_tog_cache_policy *policy,
                                  int64_t bytes);

/* Adds what the bytes from `first` up to `end` cause. */
void tw_tog_cache_access(tw_tog_cache *cache, int64_t first, int64_t end, bool writes,
                         tw_tog_traffic *traffic);

#endif
