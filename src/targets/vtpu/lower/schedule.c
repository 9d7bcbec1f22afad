/* List scheduling against the pipeline's own timing. Whatever must wait stalls all that follows it,
 * so the next instruction is always the one that can start soonest, its barrier included. */
#include "targets/vtpu/lower/schedule.h"

#include "base/integer.h"
#include "targets/vtpu/hazards.h"
#include "targets/vtpu/pipeline.h"

typedef struct {
    int task, next; /* 0 is no task, and no link */
} link;

typedef struct {
    tw_word word;
    tw_vtpu_unit unit;
    int core, rank; /* its place in its core's list */
    int waiting, followers, last_follower;
    int fence_after[TW_VTPU_SIDES]; /* it needs a barrier that follows so many issues */
} node;

typedef struct {
    int writer, readers;
} granule;

/* In the order in which they win a tie. A vector instruction needs its whole core idle, so it goes
 * before the MATMULs, and a DMA would put off every barrier that they need. */
static const struct {
    tw_vtpu_unit unit;
    int core;
} groups[] = {{TW_VTPU_VECTOR_UNIT, 0},
              {TW_VTPU_VECTOR_UNIT, 1},
              {TW_VTPU_MATRIX_UNIT, 0},
              {TW_VTPU_MATRIX_UNIT, 1},
              {TW_VTPU_DMA_UNIT, 0}};

enum { GROUPS = TW_LENGTH(groups), FENCES = 1 << TW_VTPU_SIDES };

typedef struct {
    tw_arena *arena;
    node *nodes;
    TW_LIST(link) links;
    int spare_links;
    tw_ints ready[GROUPS][FENCES]; /* heaps, by the sides that they still need fenced */
    int issued, fenced[TW_VTPU_SIDES];
    tw_vtpu_pipeline pipeline;
} scheduler;

static void prepend(scheduler *s, int *list, int task) {
    int at = s->spare_links;
    if (at) {
        s->spare_links = s->links.items[at].next;
    } else {
        at = s->links.count;
        TW_PUSH(s->arena, s->links, (link){0});
    }
    s->links.items[at] = (link){task, *list};
    *list = at;
}

static void follow(scheduler *s, int earlier, int later) {
    if (!earlier || earlier == later || s->nodes[earlier].last_follower == later)
        return;
    s->nodes[earlier].last_follower = later;
    s->nodes[later].waiting++;
    prepend(s, &s->nodes[earlier].followers, later);
}

static void touch(scheduler *s, granule *g, int task, bool writes) {
    follow(s, g->writer, task);
    if (!writes) {
        prepend(s, &g->readers, task);
        return;
    }
    while (g->readers) {
        int at = g->readers, reader = s->links.items[at].task;
        g->readers = s->links.items[at].next;
        s->links.items[at].next = s->spare_links;
        s->spare_links = at;
        follow(s, reader, task);
    }
    g->writer = task;
}

static void add_core(scheduler *s, const tw_vtpu_tasks *tasks, int core, int first) {
    granule *vmem =
        TW_NEW(s->arena, granule, tw_vtpu_working_bytes(s->pipeline.chip) / TW_VTPU_GRANULE);
    int last_ordered = 0;
    for (int i = 0, task = first; i < tasks->count; i++, task++) {
        tw_vtpu_instruction in;
        tw_vtpu_footprint footprint;
        tw_vtpu_decode(tasks->items[i].word, &in);
        tw_vtpu_footprint_of(&in, &footprint);
        s->nodes[task] = (node){tasks->items[i].word, tw_vtpu_unit_of(&in), core, .rank = i};
        for (int r = footprint.count - 1; r >= 0; r--) {
            const tw_vtpu_range *range = &footprint.ranges[r];
            int64_t end = tw_vtpu_is_vmem(range->space) ? range->start + range->bytes : 0;
            for (int64_t g = range->start / TW_VTPU_GRANULE; g * TW_VTPU_GRANULE < end; g++)
                touch(s, &vmem[g], task, r == 0);
        }
        if (tasks->items[i].keeps_order) {
            follow(s, last_ordered, task);
            last_ordered = task;
        }
    }
}

static bool precedes(const scheduler *s, int a, int b) {
    return s->nodes[a].rank != s->nodes[b].rank ? s->nodes[a].rank < s->nodes[b].rank : a < b;
}

static void push(scheduler *s, tw_ints *heap, int task) {
    TW_PUSH(s->arena, *heap, task);
    int at = heap->count - 1;
    for (; at > 0 && precedes(s, task, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = task;
}

static int pop(const scheduler *s, tw_ints *heap) {
    int top = heap->items[0], moved = heap->items[--heap->count], at = 0;
    for (int child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && precedes(s, heap->items[child + 1], heap->items[child]);
        if (!precedes(s, heap->items[child], moved))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = moved;
    return top;
}

static void make_ready(scheduler *s, int task) {
    const node *n = &s->nodes[task];
    int group = 0, fences = 0;
    while (groups[group].unit != n->unit ||
           (n->unit != TW_VTPU_DMA_UNIT && groups[group].core != n->core))
        group++;
    for (tw_vtpu_side side = 0; side < TW_VTPU_SIDES; side++)
        fences |= (n->fence_after[side] > s->fenced[side]) << side;
    push(s, &s->ready[group][fences], task);
}

static uint32_t mask_of(int fences) {
    uint32_t mask = 0;
    for (tw_vtpu_side side = 0; side < TW_VTPU_SIDES; side++)
        mask |= fences >> side & 1 ? tw_vtpu_mask_for(side) : 0;
    return mask;
}

static void fence(scheduler *s, int fences) {
    tw_vtpu_instruction barrier = {.opcode = TW_VTPU_BARRIER, .mask = mask_of(fences)};
    tw_vtpu_issue(&s->pipeline, &barrier, &(tw_vtpu_footprint){0});
    for (tw_vtpu_side side = 0; side < TW_VTPU_SIDES; side++)
        if (fences >> side & 1)
            s->fenced[side] = s->issued;
    for (int group = 0; group < GROUPS; group++)
        for (int needed = 1; needed < FENCES; needed++)
            for (tw_ints *heap = &s->ready[group][needed]; needed & fences && heap->count;)
                push(s, &s->ready[group][needed & ~fences], heap->items[--heap->count]);
}

static int take_soonest(scheduler *s) {
    int64_t soonest = INT64_MAX, drained[FENCES];
    for (int fences = 0; fences < FENCES; fences++)
        drained[fences] =
            tw_max(s->pipeline.now, tw_vtpu_drained_at(&s->pipeline, mask_of(fences)));
    int best_group = 0, best_fences = 0;
    for (int group = 0; group < GROUPS; group++)
        for (int fences = 0; fences < FENCES; fences++) {
            if (!s->ready[group][fences].count || drained[fences] >= soonest)
                continue;
            int64_t start =
                tw_max(drained[fences],
                       tw_vtpu_accepts_at(&s->pipeline, groups[group].unit, groups[group].core));
            if (start < soonest) {
                soonest = start;
                best_group = group;
                best_fences = fences;
            }
        }
    int task = pop(s, &s->ready[best_group][best_fences]);
    if (best_fences)
        fence(s, best_fences);
    return task;
}

static void issue(scheduler *s, const node *n) {
    tw_vtpu_instruction in;
    tw_vtpu_footprint footprint;
    tw_vtpu_decode(n->word, &in);
    tw_vtpu_footprint_of(&in, &footprint);
    tw_vtpu_issue(&s->pipeline, &in, &footprint);
    s->issued++;
    tw_vtpu_side side = tw_vtpu_side_of(n->unit);
    for (int at = n->followers; at; at = s->links.items[at].next) {
        node *follower = &s->nodes[s->links.items[at].task];
        if (!tw_vtpu_is_in_order(follower->unit, side))
            follower->fence_after[side] = s->issued;
        if (--follower->waiting == 0)
            make_ready(s, s->links.items[at].task);
    }
}

tw_word *tw_vtpu_schedule(tw_arena *arena, const tw_chip *chip,
                          const tw_vtpu_tasks tasks[TW_VTPU_CORES]) {
    int count = tasks[0].count + tasks[1].count;
    scheduler s = {arena, TW_NEW(arena, node, count + 1), .pipeline = {.chip = chip}};
    TW_PUSH(arena, s.links, (link){0});
    add_core(&s, &tasks[0], 0, 1);
    add_core(&s, &tasks[1], 1, 1 + tasks[0].count);
    for (int task = 1; task <= count; task++)
        if (s.nodes[task].waiting == 0)
            make_ready(&s, task);
    tw_word *words = TW_NEW(arena, tw_word, count);
    for (int i = 0; i < count; i++) {
        const node *next = &s.nodes[take_soonest(&s)];
        words[i] = next->word;
        issue(&s, next);
    }
    return words;
}
