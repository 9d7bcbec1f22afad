/* A group is what runs as one stage: works that pass their results to each other on chip, one tile
 * of their shared loops at a time. */
#ifndef TW_MAP_GROUP_GROUP_H
#define TW_MAP_GROUP_GROUP_H

#include "base/integer.h"
#include "map/group/work.h"

#define TW_MOST_WORKS 16
#define TW_MOST_LINKS 32
#define TW_MOST_BOUNDS 4

typedef struct tw_group_pins tw_group_pins;

/* One work's output as another's input. A work that reads its own output carries it from each trip
 * of the innermost shared loop to the next. */
typedef struct {
    int producer, output; /* a work, and one of its operands */
    int consumer, input;
    /* By the consumer's axis: the producer's axis that it walks, or -1, and in what steps. */
    int axes[TW_MAX_AXES];
    int64_t steps[TW_MAX_AXES];
    /* By the producer's axis. Steps and starts count elements, and one index is several of those
     * where the producer makes a patch at a time that the consumer's axes run through. */
    int64_t starts[TW_MAX_AXES], patches[TW_MAX_AXES];
    double initial; /* of a carry */
} tw_group_link;

/* Holds where `constant` plus the sum of factor * index over the shared loops is not negative. */
typedef struct {
    int64_t factors[TW_MAX_AXES], constant;
} tw_index_bound;

/* A mask that follows from indices. Where a bound fails, the first work's result adds nothing to
 * the carries, so the carried loop stops short of it. Each bound's factor there is 1 or -1. */
typedef struct {
    int count;
    tw_index_bound bounds[TW_MOST_BOUNDS];
    tw_formula inside; /* the first work's, where all bounds hold; it ignores some inputs */
} tw_index_mask;

typedef struct {
    int count;
    tw_map_work *works; /* each after those that it reads from */
    int link_count;
    const tw_group_link *links; /* in the order of their consumers */
    int loop_count;             /* that are shared; a work says which of its axes follow them */
    bool carries; /* the last shared loop is summed, and the last work comes after it */
    const tw_index_mask *mask;  /* may be NULL */
    const tw_group_pins *pins;  /* likewise */
    int64_t units[TW_MAX_AXES]; /* by loop: unless 0, it counts the root's axis in such runs */
} tw_group;

static inline tw_group tw_alone(tw_map_work *work) {
    return (tw_group){.count = 1, .works = work};
}

/* The work whose axes the shared loops count. */
static inline const tw_map_work *tw_root_of(const tw_group *group) {
    return &group->works[group->count - 1 - group->carries];
}

static inline int64_t tw_shared_unit(const tw_group *group, int loop) {
    return tw_max(group->units[loop], 1);
}

static inline int64_t tw_shared_extent(const tw_group *group, int loop) {
    return tw_ceil_div(tw_root_of(group)->axes[tw_root_of(group)->shared[loop]].extent,
                       tw_shared_unit(group, loop));
}

/* The first product, or else the last work. */
const tw_map_work *tw_main_work(const tw_group *group);

/* With works and operands of its own. */
tw_group tw_group_copy(tw_arena *arena, const tw_group *group);

/* Appends bytes that are equal for groups that have the same schedules. */
void tw_group_signature(tw_text *signature, const tw_group *group);

/* What the works of a group are linked over. */
typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    const tw_values *values;
    const int *accesses; /* by value, in all works; NULL if no result is needed outside the group */
} tw_link_scope;

/* link.c: links copies of the works wherever one reads what an earlier one writes, and shares every
 * loop that needs nothing but halos computed twice. Gives false if they cannot run as one stage. */
bool tw_link_works(const tw_link_scope *scope, const tw_map_work *works, int count,
                   tw_group *group);

/* softmax.c: from a product and its softmax, linked to a second product, makes a group that takes
 * the keys a block at a time. Gives false if the group is something else. */
bool tw_stream_softmax(tw_arena *arena, const tw_graph *graph, tw_values *values,
                       const tw_group *whole_rows, tw_group *streamed);

/* The outputs of a streamed softmax's second work, and the first inputs of its last. */
enum { TW_CARRY_LARGEST, TW_CARRY_TOTAL, TW_CARRY_SUMS, TW_CARRIES };

/* mask.c: the bounds under which step `score` of the first work is not minus infinity, or NULL. */
const tw_index_mask *tw_find_index_mask(tw_arena *arena, const tw_graph *graph,
                                        const tw_group *group, int score);
/* Of all the scores of a group with a mask, those within its bounds. */
double tw_visible_share(const tw_group *group);

#endif
