#include "tile/verify/clocks.h"

#include <stdbool.h>
#include <string.h>

enum { LEAF_BITS = 5, LEAF = 1 << LEAF_BITS, FAN_BITS = 4, FAN = 1 << FAN_BITS, NODE_COST = 4 };

typedef struct tw_clock_node {
    int references;
    union {
        int32_t times[LEAF];
        tw_clock children[FAN]; /* an unused node's first is the next unused one */
    };
} node;

tw_clocks tw_clocks_create(tw_arena *arena, int size, int64_t *budget) {
    tw_clocks clocks = {.arena = arena};
    clocks.budget = budget;
    while ((int64_t)LEAF << FAN_BITS * clocks.height < size)
        clocks.height++;
    return clocks;
}

static int child_of(int index, int height) {
    return index >> (LEAF_BITS + FAN_BITS * (height - 1)) & (FAN - 1);
}

int32_t tw_clock_time(const tw_clocks *clocks, tw_clock clock, int index) {
    for (int height = clocks->height; clock && height > 0; height--)
        clock = clock->children[child_of(index, height)];
    return clock ? clock->times[index % LEAF] : 0;
}

static node *store(tw_clocks *clocks, const node *content) {
    node *made = clocks->unused ? clocks->unused : TW_NEW(clocks->arena, node, 1);
    clocks->unused = made->children[0];
    *made = *content;
    made->references = 1;
    return made;
}

static node *share(node *shared) {
    if (shared)
        shared->references++;
    return shared;
}

static void release(tw_clocks *clocks, node *old, int height) {
    if (!old || --old->references > 0)
        return;
    for (int i = 0; height > 0 && i < FAN; i++)
        release(clocks, old->children[i], height - 1);
    old->children[0] = clocks->unused;
    clocks->unused = old;
}

/* Returns a new reference. Where both are equal it takes `b`, so that they come to share it. */
static node *joined(tw_clocks *clocks, node *a, node *b, int height) {
    if (!a || !b || a == b)
        return share(b ? b : a);
    *clocks->budget -= NODE_COST;
    node later = {0};
    for (int i = 0; height == 0 && i < LEAF; i++)
        later.times[i] = a->times[i] > b->times[i] ? a->times[i] : b->times[i];
    for (int i = 0; height > 0 && i < FAN; i++)
        later.children[i] = joined(clocks, a->children[i], b->children[i], height - 1);
    node *same = memcmp(later.times, b->times, sizeof later.times) == 0   ? b
                 : memcmp(later.times, a->times, sizeof later.times) == 0 ? a
                                                                          : NULL;
    if (!same)
        return store(clocks, &later);
    for (int i = 0; height > 0 && i < FAN; i++)
        release(clocks, later.children[i], height - 1);
    return share(same);
}

void tw_clock_join(tw_clocks *clocks, tw_clock *clock, tw_clock other) {
    tw_clock old = *clock;
    *clock = joined(clocks, old, other, clocks->height);
    release(clocks, old, clocks->height);
}

void tw_clock_advance(tw_clocks *clocks, tw_clock *clock, int index, const int32_t *times,
                      int count) {
    node leaf = {0};
    memcpy(leaf.times + index % LEAF, times, (size_t)count * sizeof *times);
    node *path = store(clocks, &leaf);
    for (int height = 1; height <= clocks->height; height++) {
        node parent = {0};
        parent.children[child_of(index, height)] = path;
        path = store(clocks, &parent);
    }
    tw_clock_join(clocks, clock, path);
    release(clocks, path, clocks->height);
}
