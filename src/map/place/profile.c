/* A segment tree: node n has children 2n and 2n + 1, which halve its range. */
#include "map/place/profile.h"

#include "base/integer.h"

typedef struct tw_profile_node {
    int64_t added; /* to its whole range */
    int64_t peak;  /* of its range, leaving out what was added to the nodes above */
} node;

typedef struct {
    int index, first, last;
} range;

static range half_of(range whole, int upper) {
    int middle = whole.first + (whole.last - whole.first) / 2;
    return upper ? (range){2 * whole.index + 1, middle + 1, whole.last}
                 : (range){2 * whole.index, whole.first, middle};
}

tw_profile tw_profile_create(tw_arena *arena, int stages) {
    stages = (int)tw_max(stages, 1);
    return (tw_profile){stages, TW_NEW(arena, node, 4 * (int64_t)stages)};
}

static int64_t add(node *nodes, range at, int first, int last, int64_t bytes) {
    node *here = &nodes[at.index];
    if (first <= at.first && at.last <= last) {
        here->added = tw_add_sat(here->added, bytes);
        here->peak = tw_add_sat(here->peak, bytes);
    } else if (first <= at.last && at.first <= last) {
        here->peak =
            tw_add_sat(here->added, tw_max(add(nodes, half_of(at, 0), first, last, bytes),
                                           add(nodes, half_of(at, 1), first, last, bytes)));
    }
    return here->peak;
}

void tw_profile_add(tw_profile *profile, int first, int last, int64_t bytes) {
    add(profile->nodes, (range){1, 0, profile->stages - 1}, first, last, bytes);
}

static int64_t peak(const node *nodes, range at, int first, int last) {
    if (last < at.first || at.last < first)
        return 0;
    if (first <= at.first && at.last <= last)
        return nodes[at.index].peak;
    return tw_add_sat(nodes[at.index].added, tw_max(peak(nodes, half_of(at, 0), first, last),
                                                    peak(nodes, half_of(at, 1), first, last)));
}

int64_t tw_profile_peak(const tw_profile *profile, int first, int last) {
    return peak(profile->nodes, (range){1, 0, profile->stages - 1}, first, last);
}
