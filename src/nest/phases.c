/* A transposed convolution is its phases, so none of its inserted zeros is multiplied. */
#include "nest/convolution.h"
#include "nest/draft.h"

#include "base/divisors.h"

/* The positions `first`, `first + period` and so on, and the plain window that they see. Where the
 * next few phases see the same elements, one product does `width` of them. */
typedef struct {
    int64_t first, period, positions, width;
    int64_t first_tap, tap_period;
    tw_window window; /* it has no taps if these positions meet only zeros */
} phase;

static phase phase_at(const tw_window *spread, int64_t positions, int64_t first) {
    int64_t by_stride = tw_greatest_divisor(spread->spread, spread->stride);
    int64_t by_dilation = tw_greatest_divisor(spread->spread, spread->dilation);
    phase found = {.first = first,
                   .period = spread->spread / by_stride,
                   .width = 1,
                   .tap_period = spread->spread / by_dilation};
    found.positions = tw_ceil_div(positions - first, found.period);
    for (int64_t tap = 0; tap < tw_min(spread->taps, found.tap_period); tap++) {
        int64_t read = first * spread->stride + tap * spread->dilation - spread->before;
        if (read % spread->spread == 0) {
            found.first_tap = tap;
            found.window = (tw_window){.taps = tw_ceil_div(spread->taps - tap, found.tap_period),
                                       .stride = spread->stride / by_stride,
                                       .dilation = spread->dilation / by_dilation,
                                       .before = -read / spread->spread,
                                       .spread = 1};
            break;
        }
    }
    return found;
}

static phase widest_phase(const tw_draft *draft, const tw_axis *axis, int64_t first) {
    int64_t positions = draft->axes[axis->position].extent;
    phase found = phase_at(&axis->window, positions, first);
    while (draft->rank < TW_MAX_AXES && first + found.width < tw_min(found.period, positions)) {
        phase next = phase_at(&axis->window, positions, first + found.width);
        if (next.positions != found.positions || next.window.taps != found.window.taps ||
            next.window.before != found.window.before)
            break;
        found.width++;
    }
    return found;
}

/* Keeps `count` indices of an axis: `first`, and every `period`th after it. */
static void thin_out(tw_draft *draft, int axis, int64_t first, int64_t period, int64_t count) {
    draft->axes[axis].extent = count;
    for (int i = 0; i < draft->terms.count; i++) {
        tw_access *access = &draft->terms.items[i].access;
        access->offset += first * access->strides[axis];
        access->strides[axis] *= count > 1 ? period : 0;
    }
}

/* What is left is the work that follows the sum. */
static void sum_nothing(tw_draft *draft) {
    tw_factors factors = tw_draft_factors(draft);
    tw_term *sum = &draft->terms.items[factors.sum];
    *sum = (tw_term){.step = {.kind = TW_STEP_CONSTANT, .dtype = sum->step.dtype}};
    draft->terms.items[factors.a] = draft->terms.items[factors.b] = (tw_term){.kind = TW_TERM_DEAD};
    tw_axis_role taps = draft->kind == TW_NEST_CONTRACTION ? TW_AXIS_SUMMED : TW_AXIS_ROW;
    for (int axis = 0; axis < draft->rank; axis++)
        if (draft->axes[axis].role >= taps)
            tw_draft_drop_axis(draft, axis);
    draft->kind = TW_NEST_FORMULA;
}

static void keep_phase(tw_draft *draft, int axis, const phase *kept) {
    const tw_axis spread = draft->axes[axis];
    if (kept->width > 1) {
        tw_draft_split_axis(draft, spread.position, 1);
        axis++; /* windows come after all loops */
        thin_out(draft, spread.position + 1, 0, 1, kept->width);
    }
    thin_out(draft, spread.position, kept->first, kept->period, kept->positions);
    if (!kept->window.taps) {
        sum_nothing(draft);
        return;
    }
    int tap = draft->axes[axis].tap;
    /* The next phase sees the same elements, so it meets them at earlier taps. */
    int64_t *weights = draft->terms.items[tw_draft_factors(draft).b].access.strides;
    if (kept->width > 1)
        weights[spread.position + 1] =
            -spread.window.stride / spread.window.dilation * weights[tap];
    if (tap >= 0)
        thin_out(draft, tap, kept->first_tap, kept->tap_period, kept->window.taps);
    draft->axes[axis].window = kept->window;
    tw_draft_simplify_window(draft, axis);
}

static int spread_axis(const tw_axis *axes, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (axes[axis].role == TW_AXIS_WINDOW && axes[axis].window.spread > 1)
            return axis;
    return -1;
}

static void add_phases(tw_arena *arena, tw_arena *scratch, tw_draft *draft, tw_nests *nests) {
    int axis = spread_axis(draft->axes, draft->rank);
    if (axis < 0) {
        TW_PUSH(arena, *nests, tw_draft_finish(arena, scratch, draft));
        return;
    }
    int64_t positions = draft->axes[draft->axes[axis].position].extent;
    for (phase next = {.period = 1}; next.first + next.width < tw_min(next.period, positions);) {
        next = widest_phase(draft, &draft->axes[axis], next.first + next.width);
        tw_draft part = tw_draft_clone(scratch, draft);
        keep_phase(&part, axis, &next);
        add_phases(arena, scratch, &part, nests);
    }
}

void tw_add_phases(tw_arena *arena, const tw_nest *nest, tw_nests *nests) {
    if (spread_axis(nest->axes, nest->rank) < 0) {
        TW_PUSH(arena, *nests, *nest);
        return;
    }
    tw_arena *scratch = tw_arena_create(arena);
    tw_draft draft = tw_draft_reopen(scratch, nest);
    add_phases(arena, scratch, &draft, nests);
    tw_arena_destroy(scratch);
}
