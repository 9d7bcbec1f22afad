/* Rates are max-min fair when no resource is overloaded, and each flow is at its own limit or is
 * among the fastest on a full resource, its bottleneck. The flows that one resource holds back
 * share one rate, its level.
 *
 * This keeps every flow's bottleneck and every resource's load. A change marks the resources that
 * it may upset, and each of those refills itself with the other flows' rates taken as given, which
 * may mark more. That ends: the lowest bottleneck is final once it has refilled, then the next. */
#include "sim/fairness.h"

#include <math.h>
#include <string.h>

#define TOLERANCE 1e-11 /* of a load or a rate, for rounding */
#define HEADROOM 1.2    /* of `ceiling` over the bulk's level */

/* One resource, such as the DRAM, often holds back most flows. They are the bulk, and loads count
 * their shares apart, so that their level can move without a visit to each one's resources. */
enum { LEAST_BULK = 8 };

enum { NONE = -1 };

/* Bytes per tick of the other flows, and shares of the bulk. It is a vector because adding to these
 * is most of the work. */
typedef double load_sum __attribute__((vector_size(16)));
enum { OTHERS, BULK };

typedef struct {
    load_sum load;
    /* It is marked when its load, with the bulk at `ceiling`, is changed to more than this. */
    double trigger;
    double capacity; /* bytes per tick */
} resource_load;

typedef struct {
    double level, held_shares;
    double alone, crowded; /* capacities */
    int held;              /* flows */
    bool is_watched;
} resource_state;

typedef struct {
    tw_flow *flow;
    double limit;       /* its rate if nothing holds it back */
    const double *rate; /* `limit`, or its bottleneck's level */
    double share;       /* of its bottleneck, with its copies */
    int bottleneck;
} flow_state;

struct tw_fairness {
    tw_arena *arena;
    int resource_count;
    resource_load *loads;
    resource_state *resources;
    bool has_crowding;
    int *marked, marked_count;

    int words;       /* in a set of flows, which has a bit for each number */
    uint64_t *users; /* a set for each resource, stored word by word */
    uint64_t *running, *changed, *bulk;
    flow_state *flows;
    tw_rate_change *changes;

    int bulk_resource;
    double bulk_level, ceiling;
    double bulk_limit;           /* at most the least limit in the bulk */
    int *watched, watched_count; /* the resources that a level up to `ceiling` could upset */
};

/* `set` is an expression of `word`. */
#define FOR_EACH_FLOW(state, f, set)              \
    for (int word = 0; word < (f)->words; word++) \
        for (uint64_t bits = (set);               \
             bits && ((state) = &(f)->flows[64 * word + __builtin_ctzll(bits)]); bits &= bits - 1)

tw_fairness *tw_fairness_create(tw_arena *arena, int resources) {
    tw_fairness fairness = {arena,
                            resources,
                            TW_NEW(arena, resource_load, resources),
                            TW_NEW(arena, resource_state, resources),
                            .marked = TW_NEW(arena, int, resources),
                            .bulk_resource = NONE,
                            .watched = TW_NEW(arena, int, resources)};
    return TW_CLONE(arena, &fairness, 1);
}

void tw_set_capacities(tw_fairness *f, int first, int count, double bytes_per_cycle,
                       double crowded_share) {
    double alone = bytes_per_cycle / TW_TICKS_PER_CYCLE;
    for (int resource = first; resource < first + count; resource++) {
        f->resources[resource] = (resource_state){.alone = alone, .crowded = alone * crowded_share};
        f->loads[resource] = (resource_load){.trigger = alone * (1 + TOLERANCE), .capacity = alone};
    }
    f->has_crowding |= crowded_share != 1;
}

static uint64_t *users_at(const tw_fairness *f, int word) {
    return f->users + (int64_t)word * f->resource_count;
}

static void flip(uint64_t *set, int number) {
    set[number / 64] ^= (uint64_t)1 << number % 64;
}

static void *grown(tw_arena *arena, const void *items, int64_t count, int64_t to, size_t size) {
    void *more = tw_alloc(arena, to, size);
    return count ? memcpy(more, items, (size_t)count * size) : more;
}

static void grow_sets(tw_fairness *f) {
    int64_t old = f->words, words = old ? 2 * old : 1, resources = f->resource_count;
    f->users = grown(f->arena, f->users, old * resources, words * resources, sizeof *f->users);
    f->running = grown(f->arena, f->running, old, words, sizeof *f->running);
    f->changed = grown(f->arena, f->changed, old, words, sizeof *f->changed);
    f->bulk = grown(f->arena, f->bulk, old, words, sizeof *f->bulk);
    f->flows = grown(f->arena, f->flows, 64 * old, 64 * words, sizeof *f->flows);
    f->changes = TW_NEW(f->arena, tw_rate_change, 64 * words);
    f->words = (int)words;
    for (flow_state *state = f->flows; state < f->flows + 64 * old; state++)
        if (state->bottleneck == NONE)
            state->rate = &state->limit;
}

static double load_at(const resource_load *resource, double bulk_level) {
    return resource->load[OTHERS] + resource->load[BULK] * bulk_level;
}

static bool is_overloaded_at(const resource_load *resource, double bulk_level) {
    return load_at(resource, bulk_level) > resource->capacity * (1 + TOLERANCE);
}

static void mark(tw_fairness *f, int resource) {
    if (f->loads[resource].trigger == INFINITY)
        return;
    f->loads[resource].trigger = INFINITY;
    f->marked[f->marked_count++] = resource;
}

static bool needs_watching(const tw_fairness *f, int resource) {
    const resource_load *load = &f->loads[resource];
    return load->load[BULK] > TOLERANCE &&
           (is_overloaded_at(load, f->ceiling) || f->resources[resource].held);
}

static void watch_if_needed(tw_fairness *f, int resource) {
    if (needs_watching(f, resource) && !f->resources[resource].is_watched) {
        f->resources[resource].is_watched = true;
        f->watched[f->watched_count++] = resource;
    }
}

static void unmark(tw_fairness *f, int resource) {
    resource_load *load = &f->loads[resource];
    load->trigger = f->resources[resource].held ? -INFINITY : load->capacity * (1 + TOLERANCE);
    watch_if_needed(f, resource);
}

/* `change` is for each byte of one copy. */
static void add_loads(tw_fairness *f, const tw_flow *flow, load_sum change) {
    resource_load *resources = f->loads;
    double ceiling = f->ceiling;
    int *marked = f->marked + f->marked_count;
    change *= (double)flow->copies;
    for (const tw_load *load = flow->loads, *end = load + flow->load_count; load < end; load++) {
        resource_load *resource = &resources[load->resource];
        resource->load += load->share * change;
        if (load_at(resource, ceiling) > resource->trigger) {
            resource->trigger = INFINITY;
            *marked++ = load->resource;
        }
    }
    f->marked_count = (int)(marked - f->marked);
}

static bool is_in_bulk(const tw_fairness *f, const flow_state *state) {
    return state->bottleneck != NONE && state->bottleneck == f->bulk_resource;
}

static load_sum load_per_byte(const tw_fairness *f, const flow_state *state) {
    return is_in_bulk(f, state) ? (load_sum){0, 1} : (load_sum){*state->rate, 0};
}

/* This and detach leave the loads to the caller. */
static void attach(tw_fairness *f, flow_state *state, int bottleneck) {
    int number = state->flow->number;
    f->changed[number / 64] |= (uint64_t)1 << number % 64;
    state->bottleneck = bottleneck;
    state->rate = &state->limit;
    if (bottleneck == NONE)
        return;
    const tw_load *load = state->flow->loads;
    while (load->resource != bottleneck)
        load++;
    resource_state *resource = &f->resources[bottleneck];
    state->share = load->share * state->flow->copies;
    state->rate = &resource->level;
    resource->held_shares += state->share;
    resource->held++;
    if (is_in_bulk(f, state)) {
        flip(f->bulk, number);
        f->bulk_limit = state->limit < f->bulk_limit ? state->limit : f->bulk_limit;
    }
}

static void detach(tw_fairness *f, const flow_state *state) {
    if (state->bottleneck == NONE)
        return;
    resource_state *resource = &f->resources[state->bottleneck];
    resource->held_shares = --resource->held ? resource->held_shares - state->share : 0;
    mark(f, state->bottleneck);
    if (is_in_bulk(f, state))
        flip(f->bulk, state->flow->number);
}

static void move(tw_fairness *f, flow_state *state, int bottleneck) {
    load_sum before = load_per_byte(f, state);
    detach(f, state);
    attach(f, state, bottleneck);
    load_sum change = load_per_byte(f, state) - before;
    if (change[OTHERS] != 0 || change[BULK] != 0)
        add_loads(f, state->flow, change);
}

static void update_crowding(tw_fairness *f, const tw_flow *flow) {
    for (const tw_load *load = flow->loads; load < flow->loads + flow->load_count; load++) {
        const resource_state *resource = &f->resources[load->resource];
        if (resource->alone == resource->crowded)
            continue;
        int users = 0;
        for (int word = 0; word < f->words; word++)
            users += __builtin_popcountll(users_at(f, word)[load->resource]);
        f->loads[load->resource].capacity = users > 1 ? resource->crowded : resource->alone;
        mark(f, load->resource);
    }
}

/* A flow starts at the lowest level on its way, which is where it most often stays. */
void tw_fairness_join(tw_fairness *f, tw_flow *flow) {
    int word = 0;
    while (word < f->words && f->running[word] == UINT64_MAX)
        word++;
    if (word == f->words)
        grow_sets(f);
    flow->number = 64 * word + __builtin_ctzll(~f->running[word]);
    flip(f->running, flow->number);
    uint64_t bit = (uint64_t)1 << flow->number % 64, *users = users_at(f, word);
    double rate = flow->most_rate;
    int bottleneck = NONE;
    for (const tw_load *load = flow->loads, *end = load + flow->load_count; load < end; load++) {
        users[load->resource] |= bit;
        const resource_state *resource = &f->resources[load->resource];
        if (resource->held && resource->level < rate) {
            rate = resource->level;
            bottleneck = load->resource;
        }
    }
    flow_state *state = &f->flows[flow->number];
    *state = (flow_state){flow, .limit = flow->most_rate};
    attach(f, state, bottleneck);
    add_loads(f, flow, load_per_byte(f, state));
    if (f->has_crowding)
        update_crowding(f, flow);
}

void tw_fairness_leave(tw_fairness *f, const tw_flow *flow) {
    const flow_state *state = &f->flows[flow->number];
    uint64_t others = ~((uint64_t)1 << flow->number % 64), *users = users_at(f, flow->number / 64);
    for (const tw_load *load = flow->loads, *end = load + flow->load_count; load < end; load++)
        users[load->resource] &= others;
    flip(f->running, flow->number);
    add_loads(f, flow, -load_per_byte(f, state));
    detach(f, state);
    if (f->has_crowding)
        update_crowding(f, flow);
}

static void set_bulk_level(tw_fairness *f, double level) {
    f->bulk_level = level;
    if (level > f->ceiling || level * HEADROOM * HEADROOM * HEADROOM < f->ceiling) {
        bool rises = level > f->ceiling;
        f->ceiling = level * HEADROOM;
        for (int resource = 0; rises && resource < f->resource_count; resource++)
            if (is_overloaded_at(&f->loads[resource], f->ceiling))
                watch_if_needed(f, resource);
    }
    int kept = 0;
    for (int i = 0; i < f->watched_count; i++) {
        int resource = f->watched[kept] = f->watched[i];
        bool stays = f->resources[resource].is_watched = needs_watching(f, resource);
        kept += stays;
        if (stays && (f->resources[resource].held || is_overloaded_at(&f->loads[resource], level)))
            mark(f, resource);
    }
    f->watched_count = kept;
    for (int word = 0; word < f->words; word++)
        f->changed[word] |= f->bulk[word];
}

/* Makes the flows that a resource holds the bulk, or has no bulk. */
static void choose_bulk(tw_fairness *f, int resource) {
    flow_state *state;
    FOR_EACH_FLOW(state, f, f->bulk[word])
    add_loads(f, state->flow, (load_sum){f->bulk_level, -1});
    memset(f->bulk, 0, f->words * sizeof *f->bulk);
    f->bulk_resource = resource;
    if (resource == NONE)
        return;
    f->bulk_level = f->resources[resource].level;
    f->ceiling = f->bulk_level * HEADROOM;
    f->bulk_limit = 0;
    FOR_EACH_FLOW(state, f, users_at(f, word)[resource]) {
        if (state->bottleneck == resource) {
            flip(f->bulk, state->flow->number);
            add_loads(f, state->flow, (load_sum){-f->bulk_level, 1});
        }
    }
}

static void set_level(tw_fairness *f, int number, double level) {
    resource_state *resource = &f->resources[number];
    int in_bulk = f->bulk_resource == NONE ? 0 : f->resources[f->bulk_resource].held;
    if (number == f->bulk_resource && in_bulk < LEAST_BULK / 2)
        choose_bulk(f, NONE);
    else if (resource->held >= LEAST_BULK && resource->held > 2 * in_bulk)
        choose_bulk(f, number);
    load_sum change = {level - resource->level, 0};
    resource->level = level;
    if (number == f->bulk_resource) {
        set_bulk_level(f, level);
        return;
    }
    flow_state *state;
    FOR_EACH_FLOW(state, f, users_at(f, word)[number]) {
        if (state->bottleneck == number) {
            f->changed[word] |= bits & -bits;
            add_loads(f, state->flow, change);
        }
    }
}

/* The level at which the flows that a resource holds would just fill it. */
static double filling_level(const tw_fairness *f, int number) {
    const resource_state *resource = &f->resources[number];
    const resource_load *load = &f->loads[number];
    if (!resource->held)
        return is_overloaded_at(load, f->bulk_level) ? 0 : INFINITY;
    double spare = load->capacity - load_at(load, f->bulk_level);
    return resource->level +
           (fabs(spare) > TOLERANCE * load->capacity ? spare / resource->held_shares : 0);
}

/* Lets go of the flows whose own limit is below the level, or else takes hold of the fastest ones
 * above it. Either raises the filling level. Returns whether it did. */
static bool regroup(tw_fairness *f, int number, double level) {
    bool skips_bulk = number == f->bulk_resource && level <= f->bulk_limit, releases = false;
    double fastest = 0, least_limit = INFINITY;
    flow_state *state;
    FOR_EACH_FLOW(state, f, users_at(f, word)[number] & ~(skips_bulk ? f->bulk[word] : 0)) {
        if (state->bottleneck != number) {
            fastest = *state->rate > fastest ? *state->rate : fastest;
        } else if (state->limit < level) {
            move(f, state, NONE);
            releases = true;
        } else {
            least_limit = state->limit < least_limit ? state->limit : least_limit;
        }
    }
    if (number == f->bulk_resource && !skips_bulk)
        f->bulk_limit = least_limit;
    if (releases || fastest <= level * (1 + TOLERANCE) || fastest == 0)
        return releases;
    if (!f->resources[number].held) {
        if (number == f->bulk_resource)
            choose_bulk(f, NONE);
        f->resources[number].level = fastest;
    }
    FOR_EACH_FLOW(state, f, users_at(f, word)[number])
    if (state->bottleneck != number && *state->rate == fastest)
        move(f, state, number);
    return true;
}

static void refill(tw_fairness *f, int number) {
    double level = filling_level(f, number);
    while (level < INFINITY && regroup(f, number, level))
        level = filling_level(f, number);
    if (f->resources[number].held && level != f->resources[number].level)
        set_level(f, number, level);
    unmark(f, number);
}

/* Bottlenecks go first, from the lowest, as they relieve most overloads; then the most overloaded.
 * The other marks are dropped. */
static int take_most_urgent(tw_fairness *f) {
    int kept = 0, place = NONE;
    double most = 0;
    for (int i = 0, count = f->marked_count; i < count; i++) {
        int number = f->marked[i];
        const resource_load *load = &f->loads[number];
        const resource_state *resource = &f->resources[number];
        if (!resource->held && !is_overloaded_at(load, f->bulk_level)) {
            unmark(f, number);
            continue;
        }
        double urgency =
            resource->held ? 1 / resource->level : -load->capacity / load_at(load, f->bulk_level);
        if (place == NONE || urgency > most) {
            most = urgency;
            place = kept;
        }
        f->marked[kept++] = number;
    }
    f->marked_count = kept;
    if (place == NONE)
        return NONE;
    int number = f->marked[place];
    f->marked[place] = f->marked[--f->marked_count];
    return number;
}

int tw_share_fairly(tw_fairness *f, const tw_rate_change **changes) {
    for (int resource; (resource = take_most_urgent(f)) != NONE;)
        refill(f, resource);
    tw_rate_change *change = f->changes;
    flow_state *state;
    FOR_EACH_FLOW(state, f, f->changed[word] & f->running[word])
    *change++ = (tw_rate_change){state->flow, *state->rate};
    for (int word = 0; word < f->words; word++)
        f->changed[word] = 0;
    *changes = f->changes;
    return (int)(change - f->changes);
}
