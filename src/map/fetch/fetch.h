/* Fetches: a stage's constants come on chip in earlier stages, while the DRAM would be idle. */
#ifndef TW_MAP_FETCH_FETCH_H
#define TW_MAP_FETCH_FETCH_H

#include "map/mapper.h"
#include "map/pins/mapping.h"

/* One way to run a stage: with its constants in DRAM or fetched, and with more or less room. */
typedef struct {
    tw_choice *choice; /* settled */
    tw_memory memory;  /* that they are fetched to, or TW_DRAM */
    tw_values copies;  /* of those constants, as they would lie there */
    tw_ints sources;
    int64_t held; /* the bytes that the copies take in one memory */
    double moved; /* the bytes that fetching them costs this stage's account */
    int64_t top;  /* the end of its rings */
    double idle;  /* the bytes that could be fetched meanwhile */
} tw_way;

#define TW_MOST_WAYS 4

typedef struct {
    int count, taken;
    tw_way ways[TW_MOST_WAYS]; /* the first is the stage as it was planned */
    bool is_pinned;            /* to fetch */
    bool starts_section;       /* so nothing may be fetched for it, or past it */
    int64_t shared_top;        /* the end of the values in a shared memory */
    int64_t wanted;            /* the bytes of the next few stages' copies */
    double delay;              /* that its fetches caused earlier stages, in the last timetable */
} tw_ways;

/* Of a fetch on that many cores, in bytes a cycle. */
double tw_fetch_rate(const tw_chip *chip, tw_memory memory, int64_t cores);

/* Whether copies in that memory take room from the rings. */
static inline bool tw_is_beside_rings(const tw_chip *chip, tw_memory memory) {
    return memory == tw_resident_memory(chip);
}

static inline int64_t tw_fetch_capacity(const tw_chip *chip, tw_memory memory) {
    return tw_is_beside_rings(chip, memory) ? tw_usable_scratchpad(chip) : chip->shared.size;
}

/* The end of all else that the stage has in that memory. */
static inline int64_t tw_top_in(const tw_chip *chip, tw_memory memory, const tw_ways *stage,
                                const tw_way *way) {
    return tw_is_beside_rings(chip, memory) ? way->top : stage->shared_top;
}

/* ways.c */
tw_fetch_pin tw_fetch_pin_of(const tw_group *group);
/* The ways of every stage, or NULL if fetches could gain nothing. Stages that are not pinned fetch
 * to `memory`. */
tw_status tw_list_ways(tw_mapper *mapper, tw_memory memory, tw_ways **stages, tw_error *err);

/* select.c */
double tw_fetch_penalty(const tw_chip *chip, const tw_way *way); /* in cycles */
/* Takes a way for each stage, and returns the cycles that it expects. */
double tw_select_ways(const tw_mapper *mapper, tw_memory memory, tw_ways *stages);

/* timetable.c: gives the copies addresses and the stages pieces to load, and times the result.
 * If it `hurries`, even pieces that could wait may delay their stage. */
tw_status tw_timetable_fetches(tw_mapper *mapper, tw_ways *stages, bool hurries, tw_error *err);

#endif
