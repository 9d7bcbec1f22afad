/* Finding a group's best schedules by estimate. */
#ifndef TW_MAP_SEARCH_SEARCH_H
#define TW_MAP_SEARCH_SEARCH_H

#include "map/search/tiling.h"

#define TW_SHORTLIST 10

typedef struct {
    int64_t cores, room; /* of scratchpad, in bytes */
} tw_allowance;

typedef struct {
    tw_schedule schedule;          /* of a work that is alone */
    const tw_group_tiling *tiling; /* or of several */
    int64_t cores;
    tw_estimate estimate;
} tw_candidate;

typedef struct {
    int count;                             /* 0 if nothing fits */
    tw_candidate candidates[TW_SHORTLIST]; /* best first */
    int64_t least_bytes;                   /* that any schedule needs, if nothing fits */
} tw_shortlist;

void tw_shortlist_add(tw_shortlist *list, const tw_candidate *candidate);

/* Keeps the spans of `start`. */
void tw_search_blocks(tw_arena *scratch, const tw_map_work *work, const tw_schedule *start,
                      int64_t room, tw_shortlist *list);

typedef struct {
    TW_LIST(tw_candidate) candidates; /* best first; none if nothing fits */
    int64_t least_bytes;
} tw_findings;

tw_findings tw_search(tw_arena *arena, const tw_group *group, tw_allowance allowance);

/* exchange.c: that search, for a collective. */
tw_findings tw_search_exchange(tw_arena *arena, const tw_map_work *work, tw_allowance allowance);

/* tiles.c: that search, for several works. */
tw_findings tw_search_tiles(tw_arena *arena, const tw_group *group, tw_allowance allowance);

#endif
