/* Every question is one search along the elements. Where all sets run right through a window, the
 * pattern repeats with their outer strides, so one period of it is enough. */
#include "tile/verify/sets.h"

#include "base/divisors.h"
#include "base/integer.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

void tw_set_begin(tw_set_builder *builder, int64_t start) {
    builder->start = start;
    builder->rank = 0;
    builder->repeats = false;
}

void tw_set_add_axis(tw_set_builder *builder, int64_t count, int64_t stride) {
    if (count == 1 || stride == 0) {
        builder->repeats |= count > 1;
        return;
    }
    builder->start += tw_min(0, (count - 1) * stride);
    tw_set_axis added = {count, llabs(stride)}, *axes = builder->axes;
    int place = 0;
    for (int i = 0; i < builder->rank; i++) {
        place += axes[i].stride < added.stride;
        tw_set_axis fine = place > i ? axes[i] : added, coarse = place > i ? added : axes[i];
        if (coarse.stride > fine.count * fine.stride || coarse.stride % fine.stride)
            continue;
        int64_t ratio = coarse.stride / fine.stride;
        builder->repeats |= ratio < fine.count;
        memmove(axes + i, axes + i + 1, (--builder->rank - i) * sizeof *axes);
        tw_set_add_axis(builder, fine.count + (coarse.count - 1) * ratio, fine.stride);
        return;
    }
    memmove(axes + place + 1, axes + place, (builder->rank++ - place) * sizeof *axes);
    axes[place] = added;
}

static int64_t span_of(const tw_set_axis *axes, int rank) {
    int64_t span = 1;
    for (int i = 0; i < rank; i++)
        span += (axes[i].count - 1) * axes[i].stride;
    return span;
}

static bool same_axes(const tw_set *a, const tw_set *b) {
    return a->rank == b->rank &&
           (!a->rank || a->axes == b->axes || !memcmp(a->axes, b->axes, a->rank * sizeof *a->axes));
}

tw_set tw_set_finish(tw_set_space *space, const tw_set_builder *builder) {
    int64_t span = span_of(builder->axes, builder->rank);
    tw_set set = {builder->start, builder->start + span, builder->rank, builder->axes};
    tw_set *recent = &space->recent[tw_mix(span) % TW_LENGTH(space->recent)];
    if (!same_axes(recent, &set))
        *recent = (tw_set){.rank = set.rank, .axes = TW_CLONE(space->arena, set.axes, set.rank)};
    set.axes = recent->axes;
    return set;
}

tw_set tw_set_interval(tw_set_space *space, int64_t start, int64_t end) {
    tw_set_builder builder;
    tw_set_begin(&builder, start);
    tw_set_add_axis(&builder, end - start, 1);
    return tw_set_finish(space, &builder);
}

bool tw_set_is_interval(const tw_set *set) {
    return set->rank == 0 || (set->rank == 1 && set->axes[0].stride == 1);
}

bool tw_set_equal(const tw_set *a, const tw_set *b) {
    return a->start == b->start && a->end == b->end && same_axes(a, b);
}

uint64_t tw_set_hash(const tw_set *set) {
    uint64_t hash = tw_mix(set->start + 1);
    for (int i = 0; i < set->rank; i++)
        hash = tw_mix(tw_mix(hash + set->axes[i].count) + set->axes[i].stride);
    return hash;
}

/* A set in which each axis steps clear of everything that the finer ones span. */
typedef struct tw_set_piece {
    tw_set set;
    int side;
} piece;

typedef enum { COMMON, MISSING, REPEATED } question;

/* Interleaved axes are unrolled, the shortest first, until the rest nest. */
static void add_pieces(tw_set_space *space, const tw_set *set, int side) {
    int clash = 0, shortest = 0;
    for (int64_t span = 1; clash < set->rank && set->axes[clash].stride >= span; clash++)
        span += (set->axes[clash].count - 1) * set->axes[clash].stride;
    space->budget -= 2;
    if (clash == set->rank) {
        TW_PUSH(space->arena, space->pieces, (piece){*set, side});
        return;
    }
    for (int i = 0; i <= clash; i++)
        shortest = set->axes[i].count < set->axes[shortest].count ? i : shortest;
    tw_set part = {.rank = set->rank - 1};
    tw_set_axis *axes = TW_CLONE(space->arena, set->axes, set->rank);
    memmove(axes + shortest, axes + shortest + 1, (part.rank - shortest) * sizeof *axes);
    part.axes = axes;
    for (int64_t i = 0; i < set->axes[shortest].count && (space->budget -= 64) >= 0; i++) {
        part.start = set->start + i * set->axes[shortest].stride;
        part.end = part.start + span_of(axes, part.rank);
        add_pieces(space, &part, side);
    }
}

typedef struct {
    int64_t low, high; /* `high` is excluded */
    int first, last;   /* of the pieces, likewise */
} window;

static void keep_if_inside(tw_set_space *space, piece candidate, int64_t low, int64_t high) {
    if (candidate.set.start < high && candidate.set.end > low)
        TW_PUSH(space->arena, space->pieces, candidate);
}

static int64_t outer_stride(const tw_set *set) {
    return tw_set_is_interval(set) ? 0 : set->axes[set->rank - 1].stride;
}

/* Lists the pieces that reach into part of a window. One whose outer stride is `opened` is listed
 * as its steps along that axis. */
static window narrow(tw_set_space *space, window whole, int64_t low, int64_t high, int64_t opened) {
    space->pieces.count = whole.last;
    space->budget -= 2 + whole.last - whole.first;
    for (int i = whole.first; i < whole.last; i++) {
        piece each = space->pieces.items[i];
        if (outer_stride(&each.set) != opened) {
            keep_if_inside(space, each, low, high);
            continue;
        }
        int64_t count = each.set.axes[--each.set.rank].count, start = each.set.start;
        int64_t span = each.set.end - start - (count - 1) * opened;
        for (int64_t k = (low - start) / opened; k < count && start + k * opened < high; k++) {
            each.set.start = start + k * opened;
            each.set.end = each.set.start + span;
            keep_if_inside(space, each, low, high);
        }
    }
    return (window){low, high, whole.last, space->pieces.count};
}

typedef struct {
    int present[2], solid[2]; /* pieces of each side, and those that fill the window */
    int64_t cut;              /* the end of a piece nearest the middle, or the window's start */
    int64_t period, widest;   /* of the outer strides */
} census;

static census take_census(const tw_set_space *space, window at) {
    census found = {.cut = at.low, .period = 1};
    int64_t middle = at.low + (at.high - at.low) / 2;
    for (int i = at.first; i < at.last; i++) {
        const piece *each = &space->pieces.items[i];
        int64_t ends[] = {each->set.start, each->set.end}, stride = outer_stride(&each->set);
        found.present[each->side]++;
        found.solid[each->side] += !stride && ends[0] <= at.low && ends[1] >= at.high;
        for (int k = 0; k < 2; k++)
            if (ends[k] > at.low && ends[k] < at.high &&
                (found.cut == at.low || llabs(ends[k] - middle) < llabs(found.cut - middle)))
                found.cut = ends[k];
        if (stride && found.cut == at.low)
            found.period = tw_least_multiple(found.period, stride);
        found.widest = tw_max(found.widest, stride);
    }
    return found;
}

/* Whether an element answers the question, given how many pieces of each side hold it. */
static bool answers(question asked, int first, int second) {
    return asked == REPEATED ? first > 1 : first && (asked == COMMON ? second : !second);
}

static int64_t search(tw_set_space *space, question asked, window at) {
    census found = take_census(space, at);
    const int *best = asked == MISSING ? found.solid : found.present;
    if (space->budget < 0 || !answers(asked, found.present[0], best[1]))
        return TW_NO_ELEMENT;
    if (found.cut > at.low) {
        int64_t element = search(space, asked, narrow(space, at, at.low, found.cut, -1));
        return element != TW_NO_ELEMENT
                   ? element
                   : search(space, asked, narrow(space, at, found.cut, at.high, -1));
    }
    if (!found.widest)
        return at.low;
    int64_t high = tw_min(at.high, tw_add_sat(at.low, found.period)), element = TW_NO_ELEMENT;
    for (int64_t low = at.low; low < high && element == TW_NO_ELEMENT && space->budget >= 0;
         low += found.widest)
        element = search(space, asked,
                         narrow(space, at, low, tw_min(high, low + found.widest), found.widest));
    return element;
}

static int64_t ask(tw_set_space *space, question asked, const tw_set *a, int a_count,
                   const tw_set *b, int b_count) {
    window all = {.low = INT64_MAX, .high = -INT64_MAX};
    space->pieces.count = 0;
    space->budget -= b_count;
    for (int i = 0; i < a_count; i++) {
        all.low = tw_min(all.low, a[i].start);
        all.high = tw_max(all.high, a[i].end);
        add_pieces(space, &a[i], 0);
    }
    for (int i = 0; i < b_count; i++)
        if (b[i].start < all.high && b[i].end > all.low)
            add_pieces(space, &b[i], 1);
    all.last = space->pieces.count;
    return a_count ? search(space, asked, narrow(space, all, all.low, all.high, -1))
                   : TW_NO_ELEMENT;
}

int64_t tw_sets_common(tw_set_space *space, const tw_set *a, int a_count, const tw_set *b,
                       int b_count) {
    return ask(space, COMMON, a, a_count, b, b_count);
}

int64_t tw_sets_missing(tw_set_space *space, const tw_set *wanted, int wanted_count,
                        const tw_set *present, int present_count) {
    for (int i = present_count - 1; wanted_count == 1 && i >= 0; i--, space->budget--)
        if (present[i].start <= wanted->start && present[i].end >= wanted->end &&
            (tw_set_is_interval(&present[i]) || tw_set_equal(&present[i], wanted)))
            return TW_NO_ELEMENT;
    return ask(space, MISSING, wanted, wanted_count, present, present_count);
}

int64_t tw_sets_repeated(tw_set_space *space, const tw_set *sets, int count) {
    return ask(space, REPEATED, sets, count, NULL, 0);
}
