/* When each copy loads, and where it lies. Copies load in the order of their use, each as early as
 * there is room and idle time for it, and lie as high in their memory as they can. */
#include "map/fetch/fetch.h"

#include "base/integer.h"
#include "map/place/profile.h"

enum { MOST_STAGES_AHEAD = 128, MOST_ALIVE = 512 };
/* Of a stage, but for those that are due. On a mesh each takes some of a kernel's arguments. */
enum { MOST_PIECES = 12 };
/* Of a stage's cycles, by which fetches that could wait may lengthen it. */
static const double HARMLESS_DELAY = 0.01;
/* Of their own time, by which they may lengthen it once they have been cut back. */
static const double FAIR_DELAY = 0.1;

typedef struct {
    int source, copy; /* values */
    int user;         /* the first stage that reads the copy */
    int64_t units, loaded;
    double unit_bytes;
} fetch;

typedef struct {
    tw_mapper *mapper;
    tw_ways *stages;
    bool hurries;
    tw_profile tops[TW_MEMORY_COUNT]; /* whichever way each stage takes */
    int *last_uses;                   /* by value */
    TW_LIST(fetch) fetches;
    int loading;   /* the first that is not complete */
    tw_ints alive; /* of the fetches, from the highest address down */
    int next_user; /* all stages before it have their copies */
    tw_table timings;
} timetable;

static const tw_way *way_of(const timetable *t, int stage) {
    return &t->stages[stage].ways[t->stages[stage].taken];
}

static tw_value *copy_of(const timetable *t, int index) {
    return &t->mapper->values.items[t->fetches.items[index].copy];
}

/* The highest address from `floor` up with room for the copy, or -1; and its place in the list. */
static int64_t find_gap(const timetable *t, const tw_value *copy, int64_t floor, int *place) {
    int64_t bytes = tw_aligned_bytes(copy);
    int64_t end =
        tw_fetch_capacity(t->mapper->chip, copy->memory) / TW_VALUE_ALIGNMENT * TW_VALUE_ALIGNMENT;
    for (*place = 0; *place < t->alive.count; ++*place) {
        const tw_value *other = copy_of(t, t->alive.items[*place]);
        if (other->memory != copy->memory)
            continue;
        if (end - bytes >= other->address + tw_aligned_bytes(other))
            break;
        end = other->address;
    }
    return end - bytes >= floor && t->alive.count < MOST_ALIVE ? end - bytes : -1;
}

static int alive_copy(const timetable *t, int source, tw_memory memory, int user) {
    for (int i = 0; i < t->alive.count; i++) {
        const tw_value *copy = copy_of(t, t->alive.items[i]);
        if (t->fetches.items[t->alive.items[i]].source == source && copy->memory == memory &&
            copy->last >= user)
            return t->fetches.items[t->alive.items[i]].copy;
    }
    return -1;
}

/* A copy stays for the constant's later uses too, if there is room all along. */
static bool open_copy(timetable *t, int source, tw_value copy, int host, int user) {
    const tw_chip *chip = t->mapper->chip;
    int64_t floor = 0;
    for (int i = host; i <= user; i++)
        floor = tw_max(floor, tw_top_in(chip, copy.memory, &t->stages[i], way_of(t, i)));
    int place;
    copy.address = find_gap(t, &copy, floor, &place);
    if (copy.address < 0)
        return false;
    copy.first = host;
    copy.last = t->last_uses[source];
    if (copy.last > user &&
        tw_profile_peak(&t->tops[copy.memory], user + 1, copy.last) > copy.address)
        copy.last = user;
    /* Its later readers are not settled, so it goes to every core. */
    copy.holders = !copy.is_replicated ? 0
                   : copy.last > user  ? (int)t->mapper->cores
                                       : (int)tw_cores_of(way_of(t, user)->choice);
    tw_arena *arena = t->mapper->arena;
    tw_buffer buffer = tw_value_buffer(&copy, copy.memory);
    int64_t units = tw_fetch_units(&buffer);
    buffer = tw_value_buffer(&copy, TW_DRAM);
    TW_PUSH(arena, t->alive, 0);
    for (int i = t->alive.count - 1; i > place; i--)
        t->alive.items[i] = t->alive.items[i - 1];
    t->alive.items[place] = t->fetches.count;
    TW_PUSH(arena, t->fetches,
            (fetch){source, t->mapper->values.count, user, units,
                    .unit_bytes = (double)tw_buffer_bytes(&buffer) / (double)units});
    TW_PUSH(arena, t->mapper->values, copy);
    return true;
}

/* Drops the copies that are dead in that stage, and the fetches from number `count` on. */
static void prune_alive(timetable *t, int stage, int count) {
    int kept = 0;
    for (int i = 0; i < t->alive.count; i++)
        if (t->alive.items[i] < count && copy_of(t, t->alive.items[i])->last >= stage)
            t->alive.items[kept++] = t->alive.items[i];
    t->alive.count = kept;
    t->mapper->values.count -= t->fetches.count - count;
    t->fetches.count = count;
}

static void read_copy(timetable *t, tw_group *group, int source, int copy) {
    for (tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (int i = 0; i < work->operand_count; i++)
            if (work->operands[i].value == source) {
                work->operands[i].value = copy;
                tw_describe_operand(&work->operands[i], &t->mapper->values.items[copy]);
            }
}

/* Finds room for all of the next user's copies, or for none. */
static bool open_user(timetable *t, int host) {
    int user = t->next_user, before = t->fetches.count;
    const tw_way *way = way_of(t, user);
    for (int i = 0; i < way->copies.count; i++)
        if (alive_copy(t, way->sources.items[i], way->memory, user) < 0 &&
            !open_copy(t, way->sources.items[i], way->copies.items[i], host, user)) {
            prune_alive(t, host, before);
            return false;
        }
    tw_planned_stage *stage = &t->mapper->stages.items[user];
    for (int i = 0; i < way->copies.count; i++)
        read_copy(t, &stage->group, way->sources.items[i],
                  alive_copy(t, way->sources.items[i], way->memory, user));
    stage->choice = way->choice;
    stage->fetched_to = way->memory;
    stage->misses_pinned_fetch = t->stages[user].is_pinned && way->memory == TW_DRAM;
    return true;
}

static double waiting_bytes(const timetable *t) {
    double bytes = 0;
    for (const fetch *each = t->fetches.items + t->loading;
         each < t->fetches.items + t->fetches.count; each++)
        bytes += (double)(each->units - each->loaded) * each->unit_bytes;
    return bytes;
}

/* The next stage, if its copies find no room, reads its constants from DRAM after all. */
static void open_users(timetable *t, int host, double idle) {
    for (; t->next_user < t->mapper->stages.count; t->next_user++) {
        tw_ways *user = &t->stages[t->next_user];
        bool is_due = t->next_user == host + 1;
        if (!is_due && (user->starts_section || t->stages[host + 1].starts_section ||
                        t->next_user > host + MOST_STAGES_AHEAD || waiting_bytes(t) >= idle))
            return;
        if (open_user(t, host))
            continue;
        if (!is_due)
            return;
        user->taken = 0;
        open_user(t, host);
    }
}

/* All that the next stage needs, and then more up to that many bytes. Returns the bytes of those
 * that could wait. */
static double cut_pieces(timetable *t, int host, double bytes) {
    tw_fetch_pieces *pieces = &t->mapper->stages.items[host].pieces;
    double early = 0;
    pieces->count = 0;
    for (const fetch *each = t->fetches.items + t->loading;
         each < t->fetches.items + t->fetches.count; each++) {
        int64_t left = each->units - each->loaded, count = left;
        if (each->user > host + 1 && pieces->count >= MOST_PIECES)
            break;
        if (each->user > host + 1)
            count = (int64_t)fmin(fmax(bytes, 0) / each->unit_bytes, (double)left);
        if (count)
            TW_PUSH(t->mapper->arena, *pieces,
                    (tw_fetch_piece){each->source, each->copy, each->loaded, count,
                                     t->mapper->values.items[each->copy].holders});
        bytes -= (double)count * each->unit_bytes;
        early += each->user > host + 1 ? (double)count * each->unit_bytes : 0;
        if (count < left)
            break;
    }
    return early;
}

/* Layers of one shape with pieces of one size are timed once. */
static tw_status time_host(timetable *t, const tw_planned_stage *stage, int64_t *cycles,
                           tw_error *err) {
    *cycles = stage->choice->cycles;
    if (!stage->pieces.count)
        return TW_OK;
    uint64_t key = (uintptr_t)stage->choice;
    for (int i = 0; i < stage->pieces.count; i++) {
        const tw_value *copy = &t->mapper->values.items[stage->pieces.items[i].to];
        const int64_t facts[] = {(int64_t)key,
                                 stage->pieces.items[i].count,
                                 copy->dtype,
                                 copy->memory,
                                 copy->holders,
                                 copy->shards.columns ? copy->elements : 0,
                                 copy->shards.shard_rows,
                                 copy->shards.shard_columns};
        key = tw_hash(facts, sizeof facts);
    }
    *cycles = tw_table_get(&t->timings, &key, sizeof key);
    if (*cycles >= 0)
        return TW_OK;
    TW_TRY(tw_time_with_pieces(t->mapper, stage, cycles, err));
    tw_table_put(t->mapper->arena, &t->timings, &key, sizeof key, *cycles);
    return TW_OK;
}

/* The idle time is an estimate, so what the simulator finds to be too much is left for later. */
static tw_status cut_and_time(timetable *t, int host, double idle, int64_t *cycles, tw_error *err) {
    const tw_planned_stage *stage = &t->mapper->stages.items[host];
    double early = cut_pieces(t, host, idle), alone = (double)stage->choice->cycles;
    TW_TRY(time_host(t, stage, cycles, err));
    if (early == 0 || t->hurries || (double)*cycles <= (1 + HARMLESS_DELAY) * alone)
        return TW_OK;
    double rate =
        tw_fetch_rate(t->mapper->chip, copy_of(t, t->loading)->memory, tw_cores_of(stage->choice));
    double bytes = fmin(idle, waiting_bytes(t)) - ((double)*cycles - alone) * rate;
    early = cut_pieces(t, host, bytes);
    TW_TRY(time_host(t, stage, cycles, err));
    if (early == 0 ||
        (double)*cycles - alone <= fmax(HARMLESS_DELAY * alone, FAIR_DELAY * bytes / rate))
        return TW_OK;
    cut_pieces(t, host, 0);
    return time_host(t, stage, cycles, err);
}

/* The users of the pieces share the blame for the delay. */
static void load_pieces(timetable *t, const tw_fetch_pieces *pieces, double delay) {
    double bytes = 0;
    for (int i = 0; i < pieces->count; i++)
        bytes += (double)pieces->items[i].count * t->fetches.items[t->loading + i].unit_bytes;
    for (int i = 0; i < pieces->count; i++) {
        fetch *each = &t->fetches.items[t->loading];
        t->stages[each->user].delay +=
            delay * (double)pieces->items[i].count * each->unit_bytes / bytes;
        each->loaded += pieces->items[i].count;
        t->loading += each->loaded == each->units;
    }
}

static tw_status fill_host(timetable *t, int host, tw_error *err) {
    tw_mapper *mapper = t->mapper;
    const tw_planned_stage *stage = &mapper->stages.items[host];
    double idle = way_of(t, host)->idle;
    if (t->hurries)
        idle += (double)mapper->chip->dram.latency * tw_bytes_per_cycle(mapper->chip, TW_DRAM);
    prune_alive(t, host, t->fetches.count);
    open_users(t, host, idle);
    int64_t cycles;
    TW_TRY(cut_and_time(t, host, idle, &cycles, err));
    load_pieces(t, &stage->pieces, (double)(cycles - stage->choice->cycles));
    mapper->cycles += (double)cycles;
    return TW_OK;
}

static void survey(timetable *t) {
    tw_mapper *mapper = t->mapper;
    int count = mapper->stages.count;
    t->last_uses = TW_NEW(mapper->arena, int, mapper->values.count);
    for (tw_memory memory = TW_SHARED; memory < TW_MEMORY_COUNT; memory++)
        t->tops[memory] = tw_profile_create(mapper->arena, count);
    for (int i = 0; i < count; i++) {
        tw_ways *stage = &t->stages[i];
        const tw_way *way = way_of(t, i);
        stage->delay = 0;
        for (tw_memory memory = TW_SHARED; memory < TW_MEMORY_COUNT; memory++)
            tw_profile_add(&t->tops[memory], i, i,
                           stage->starts_section
                               ? INT64_MAX
                               : tw_max(tw_top_in(mapper->chip, memory, stage, way),
                                        tw_top_in(mapper->chip, memory, stage, stage->ways)));
        for (int k = 0; k < way->sources.count; k++)
            t->last_uses[way->sources.items[k]] = i;
    }
}

tw_status tw_timetable_fetches(tw_mapper *mapper, tw_ways *stages, bool hurries, tw_error *err) {
    timetable t = {mapper, stages, hurries, .next_user = 1};
    survey(&t);
    mapper->stages.items->choice = way_of(&t, 0)->choice;
    mapper->cycles = 0;
    for (int host = 0; host < mapper->stages.count; host++)
        TW_TRY(fill_host(&t, host, err));
    return TW_OK;
}
