/* The DRAM requests that a transfer makes, as runs of consecutive ones, and their channels. */
#ifndef TW_COMPAT_TOG_FOOTPRINT_H
#define TW_COMPAT_TOG_FOOTPRINT_H

#include "compat/tog/config.h"
#include "compat/tog/graph.h"

#define TW_TOG_MOST_RUNS (1 << 24)

/* Requests, numbered by their address over the request size; both ends are included. */
typedef struct {
    int64_t first, last;
} tw_tog_run;

/* Ascending and disjoint. Each listing empties it first. */
typedef struct {
    tw_arena *arena;
    int request_bits; /* log2 of the request size */
    TW_LIST(tw_tog_run) list;
} tw_tog_runs;

tw_status tw_tog_list_tile(tw_tog_runs *runs, const tw_tog_access *tile, int64_t origin,
                           tw_error *err);
/* `indices` has a little-endian uint64 for each element. */
tw_status tw_tog_list_indirect(tw_tog_runs *runs, const tw_tog_access *tile, int64_t origin,
                               tw_bytes indices, tw_error *err);
void tw_tog_list_addresses(tw_tog_runs *runs, const tw_int64s *addresses);

typedef struct {
    int64_t requests;
    int64_t by_channel[TW_TOG_MAX_CHANNELS]; /* within the memory partition */
    int64_t busiest;                         /* the most that one channel gets */
} tw_tog_footprint;

/* With no channels it only counts the requests. */
void tw_tog_measure(const tw_tog_runs *runs, int channels, tw_tog_footprint *footprint);

/* A footprint repeats when its origin moves by a multiple of 2 to this power of requests. */
int tw_tog_hashed_bits(int channels);

#endif
