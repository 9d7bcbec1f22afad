/* Progressive filling: all rates rise together, and a flow settles when it reaches its own limit or
 * one of its resources is full. */
#include "sim/fairness.h"

#include <math.h>
#include <string.h>

#define TIE 1e-9 /* resources that fill within this share of each other fill together */

/* What some flows ask of a resource. */
typedef struct {
    double shares; /* its load, were each to move a byte a tick */
    double wanted; /* its load, were each at its own limit */
    int users;
} tw_demand;

typedef struct {
    double capacities[2]; /* in bytes per tick: for one flow, and for several */
    tw_demand demand;
    int contest; /* 1 + its place among the contested, or 0 */
} tw_resource;

/* A resource whose flows want more than it has, while the rates are worked out. */
typedef struct {
    int resource;
    double left; /* of its capacity, after the settled flows */
    double fair; /* the rate at which the unsettled ones would fill it */
    tw_demand unsettled;
} contest;

struct tw_fairness {
    tw_arena *arena;
    int resource_count;
    tw_resource *resources;
    tw_ints contested;
    uint64_t
        *users; /* a bit for each bit_index, in `words` for each resource and one more to work in */
    int words;
    tw_ints free_bits;

    contest *contests;
    int contest_count;
    tw_demand *counted;  /* by resource */
    tw_flow **unsettled; /* and after them the settled flows, latest first */
    int unsettled_count;
};

tw_fairness *tw_fairness_create(tw_arena *arena, int resources) {
    tw_fairness fairness = {arena, resources, TW_NEW(arena, tw_resource, resources),
                            .contests = TW_NEW(arena, contest, resources),
                            .counted = TW_NEW(arena, tw_demand, resources)};
    return TW_CLONE(arena, &fairness, 1);
}

void tw_set_capacity(tw_fairness *f, int resource, double bytes_per_cycle, double crowded_share) {
    double *capacities = f->resources[resource].capacities;
    capacities[0] = bytes_per_cycle / TW_TICKS_PER_CYCLE;
    capacities[1] = capacities[0] * crowded_share;
}

static uint64_t *users_of(const tw_fairness *f, int resource) {
    return f->users + (int64_t)resource * f->words;
}

static void add_bits(tw_fairness *f) {
    int words = f->words ? 2 * f->words : 1;
    uint64_t *users = TW_NEW(f->arena, uint64_t, ((int64_t)f->resource_count + 1) * words);
    for (int i = 0; f->words && i < f->resource_count; i++)
        memcpy(users + (int64_t)i * words, users_of(f, i), f->words * sizeof *users);
    for (int bit_index = 64 * words - 1; bit_index >= 64 * f->words; bit_index--)
        TW_PUSH(f->arena, f->free_bits, bit_index);
    f->unsettled = TW_NEW(f->arena, tw_flow *, 64 * (int64_t)words);
    f->users = users;
    f->words = words;
}

static double capacity_of(const tw_resource *resource) {
    return resource->capacities[resource->demand.users > 1];
}

static void toggle_contested(tw_fairness *f, int number) {
    tw_resource *resource = &f->resources[number];
    if (!resource->contest) {
        TW_PUSH(f->arena, f->contested, number);
        resource->contest = f->contested.count;
        return;
    }
    int moved = f->contested.items[--f->contested.count];
    f->contested.items[resource->contest - 1] = moved;
    f->resources[moved].contest = resource->contest;
    resource->contest = 0;
}

static void add_demand(tw_demand *demand, double shares, double most_rate, int users) {
    demand->shares += shares;
    demand->wanted += shares * most_rate;
    demand->users += users;
}

/* Adds the flow's loads if `sign` is 1, and takes them off if it is -1. */
static inline __attribute__((always_inline)) void change_demands(tw_fairness *f,
                                                                 const tw_flow *flow, int sign) {
    double copies = sign * flow->copies, most_rate = flow->most_rate;
    uint64_t *users = f->users + flow->bit_index / 64, bit = (uint64_t)1 << flow->bit_index % 64;
    int64_t words = f->words;
    tw_resource *resources = f->resources;
    for (const tw_load *load = flow->loads, *end = load + flow->load_count; load < end; load++) {
        tw_resource *resource = &resources[load->resource];
        users[load->resource * words] ^= bit;
        add_demand(&resource->demand, load->share * copies, most_rate, sign);
        if (sign < 0 && !resource->demand.users) /* so that rounding does not build up */
            resource->demand = (tw_demand){0};
        /* A flow that joins can only start a contest, and one that leaves only end one. */
        if (sign > 0 ? !resource->contest && resource->demand.wanted > capacity_of(resource)
                     : resource->contest && resource->demand.wanted <= capacity_of(resource))
            toggle_contested(f, load->resource);
    }
}

void tw_fairness_join(tw_fairness *f, tw_flow *flow) {
    if (!f->free_bits.count)
        add_bits(f);
    flow->bit_index = f->free_bits.items[--f->free_bits.count];
    change_demands(f, flow, 1);
}

void tw_fairness_leave(tw_fairness *f, const tw_flow *flow) {
    change_demands(f, flow, -1);
    TW_PUSH(f->arena, f->free_bits, flow->bit_index);
}

/* Keeps the contest for the next round, if it can still hold a flow back. */
static void carry_on(tw_fairness *f, contest c, double *least) {
    if (!c.unsettled.users || c.unsettled.wanted <= c.left || c.unsettled.shares <= 0)
        return;
    c.fair = c.left / c.unsettled.shares;
    *least = c.fair < *least ? c.fair : *least;
    f->contests[f->contest_count++] = c;
}

/* This and next_round return the least rate at which some resource would fill. */
static double first_round(tw_fairness *f) {
    double least = INFINITY;
    f->contest_count = 0;
    for (int i = 0; i < f->contested.count; i++) {
        const tw_resource *resource = &f->resources[f->contested.items[i]];
        carry_on(f, (contest){f->contested.items[i], capacity_of(resource), 0, resource->demand},
                 &least);
    }
    return least;
}

static void settle(tw_fairness *f, int place, double rate) {
    tw_flow *flow = f->unsettled[place];
    flow->rate = rate;
    f->unsettled[place] = f->unsettled[--f->unsettled_count];
    f->unsettled[f->unsettled_count] = flow;
}

static void settle_at_own_limits(tw_fairness *f, double level) {
    for (int i = f->unsettled_count - 1; i >= 0; i--)
        if (f->unsettled[i]->most_rate <= level)
            settle(f, i, f->unsettled[i]->most_rate);
}

static void settle_on_full_resources(tw_fairness *f, double level) {
    uint64_t *held = users_of(f, f->resource_count);
    memset(held, 0, f->words * sizeof *held);
    double full = level * (1 + TIE);
    for (const contest *c = f->contests, *end = c + f->contest_count; c < end; c++)
        for (int word = 0; c->fair <= full && word < f->words; word++)
            held[word] |= users_of(f, c->resource)[word];
    for (int i = f->unsettled_count - 1; i >= 0; i--) {
        unsigned bit_index = f->unsettled[i]->bit_index;
        if (held[bit_index / 64] >> bit_index % 64 & 1)
            settle(f, i, level);
    }
}

/* The sums are right only for the contests. */
static void count_demands(tw_fairness *f, tw_flow *const *flows, int count) {
    tw_demand *counted = f->counted;
    for (int i = 0; i < f->contest_count; i++)
        counted[f->contests[i].resource] = (tw_demand){0};
    for (int i = 0; i < count; i++) {
        double copies = flows[i]->copies, most_rate = flows[i]->most_rate;
        const tw_load *end = flows[i]->loads + flows[i]->load_count;
        for (const tw_load *load = flows[i]->loads; load < end; load++)
            add_demand(&counted[load->resource], load->share * copies, most_rate, 1);
    }
}

/* Takes the flows that have just settled at `level`, or at their own limits if it is 0, off each
 * contest. It counts them or the rest, whichever are fewer: one resource often holds nearly all. */
static double next_round(tw_fairness *f, int settled, double level) {
    int rest = f->unsettled_count, contests = f->contest_count;
    bool counts_rest = rest < settled;
    count_demands(f, counts_rest ? f->unsettled : f->unsettled + rest,
                  counts_rest ? rest : settled);
    double least = INFINITY;
    f->contest_count = 0;
    for (int i = 0; i < contests; i++) {
        contest c = f->contests[i];
        tw_demand counted = f->counted[c.resource];
        tw_demand others = {c.unsettled.shares - counted.shares,
                            c.unsettled.wanted - counted.wanted, c.unsettled.users - counted.users};
        tw_demand gone = counts_rest ? others : counted;
        c.left -= level > 0 ? gone.shares * level : gone.wanted;
        c.unsettled = counts_rest ? counted : others;
        carry_on(f, c, &least);
    }
    return least;
}

void tw_share_fairly(tw_fairness *f, tw_flow *const *flows, int count) {
    for (int i = 0; i < count; i++)
        f->unsettled[i] = flows[i];
    f->unsettled_count = count;
    for (double level = first_round(f); f->unsettled_count;) {
        int before = f->unsettled_count;
        settle_at_own_limits(f, level);
        bool are_limited = f->unsettled_count < before;
        if (!are_limited)
            settle_on_full_resources(f, level);
        if (f->unsettled_count) /* the level can only rise, whatever the rounding */
            level =
                fmax(level, next_round(f, before - f->unsettled_count, are_limited ? 0 : level));
    }
}
