/* Which stages have their constants fetched. A stage that does needs the DRAM's time before it, and
 * leaves it to those after it, so the choice is a shortest path through the stages' ways. */
#include "map/fetch/fetch.h"

#include "chip/mesh.h"

/* A fetch must gain this share of its own time: it copies once more, and on a mesh it also takes
 * links and engines that its stage needs. */
static const double PENALTY = 0.01, PENALTY_ON_MESH = 0.3;

typedef struct {
    double cycles; /* so far; infinite if no path leads here */
    double ahead;  /* the bytes that could have been fetched for later stages */
    int from;
} path;

/* Two paths end in each way: the fastest, and the fastest if all that is ahead finds a use. */
enum { PATHS = 2 * TW_MOST_WAYS };

typedef struct {
    const tw_chip *chip;
    tw_memory memory;
    double rate;
} terms;

double tw_fetch_penalty(const tw_chip *chip, const tw_way *way) {
    return (tw_mesh_of(chip) ? PENALTY_ON_MESH : PENALTY) * way->moved /
           tw_bytes_per_cycle(chip, TW_DRAM);
}

static int64_t spare_bytes(const terms *t, tw_memory memory, const tw_ways *stage,
                           const tw_way *way) {
    return tw_fetch_capacity(t->chip, memory) - tw_top_in(t->chip, memory, stage, way) -
           (way->memory == memory ? way->held : 0);
}

static path extend(const terms *t, path before, const tw_ways *stage, const tw_way *way) {
    double shards = tw_mesh_of(t->chip) ? (double)t->chip->cores : 1;
    double ahead = stage->starts_section ? 0 : before.ahead;
    before.cycles += fmax(way->moved - ahead, 0) / t->rate +
                     (way->held ? fmax(tw_fetch_penalty(t->chip, way), stage->delay) : 0) +
                     (double)way->choice->cycles;
    before.ahead = fmin(fmax(ahead - way->moved, 0) + way->idle,
                        fmax(shards * (double)spare_bytes(t, t->memory, stage, way), 0));
    return before;
}

static void offer(const terms *t, path found, path *pair) {
    if (found.cycles < pair[0].cycles)
        pair[0] = found;
    if (found.cycles - found.ahead / t->rate < pair[1].cycles - pair[1].ahead / t->rate)
        pair[1] = found;
}

/* The copies must fit beside all that the stage before has. */
static bool reach_way(const terms *t, const tw_ways *stage, int index, const path *before,
                      path *paths) {
    const tw_way *way = &stage->ways[index];
    path *pair = &paths[(ptrdiff_t)2 * index];
    for (int from = 0; from < PATHS; from++) {
        if (isinf(before[from].cycles) ||
            (way->held &&
             way->held > spare_bytes(t, way->memory, stage - 1, &stage[-1].ways[from / 2])))
            continue;
        path found = extend(t, before[from], stage, way);
        found.from = from;
        offer(t, found, pair);
    }
    return !isinf(pair->cycles);
}

double tw_select_ways(const tw_mapper *mapper, tw_memory memory, tw_ways *stages) {
    const terms t = {mapper->chip, memory,
                     tw_fetch_rate(mapper->chip, memory, mapper->chip->cores)};
    int count = mapper->stages.count;
    tw_arena *scratch = tw_arena_create(mapper->arena);
    path(*paths)[PATHS] = tw_alloc(scratch, count + 1, sizeof *paths);
    for (int i = 0; i <= count; i++)
        for (int k = !i; k < PATHS; k++)
            paths[i][k].cycles = INFINITY;
    for (int i = 0; i < count; i++) {
        bool fetches = false; /* the ways that do are the last */
        for (int k = stages[i].count - 1; k >= 0; k--) {
            if (!stages[i].ways[k].held && fetches && stages[i].is_pinned)
                break;
            fetches |=
                reach_way(&t, &stages[i], k, paths[i], paths[i + 1]) && stages[i].ways[k].held;
        }
    }
    int best = 0;
    for (int k = 1; k < PATHS; k++)
        best = paths[count][k].cycles < paths[count][best].cycles ? k : best;
    double cycles = paths[count][best].cycles;
    for (int i = count - 1; i >= 0; i--) {
        stages[i].taken = best / 2;
        best = paths[i + 1][best].from;
    }
    tw_arena_destroy(scratch);
    return cycles;
}
