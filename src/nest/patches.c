/* Neighbouring positions of a convolution as further output channels. */
#include "nest/convolution.h"
#include "nest/draft.h"

#include "base/divisors.h"

/* Without windows, the one direction is the innermost axis that moves the image alone. */
static int pixel_axis(const tw_nest *nest) {
    int found = -1;
    for (int axis = 0; nest->kind == TW_NEST_CONTRACTION && axis < nest->kept; axis++)
        found = nest->a.strides[axis] && !nest->b.strides[axis] ? axis : found;
    return found;
}

static int first_window(const tw_nest *nest) {
    return nest->kept + nest->row + nest->summed;
}

tw_patch tw_largest_patch(const tw_graph *graph, const tw_nest *nest) {
    tw_patch patch = {0};
    if (tw_node_at(graph, nest->anchor)->op != TW_OP_CONV ||
        (nest->kind == TW_NEST_CONTRACTION && nest->row))
        return patch;
    for (int axis = first_window(nest); axis < nest->rank; axis++)
        patch.sizes[patch.count++] = nest->axes[nest->axes[axis].position].extent;
    if (patch.count || pixel_axis(nest) < 0)
        return patch;
    /* A patch stays within a row, so that a window can follow it in a group. */
    const tw_type *result = &tw_node_at(graph, nest->anchor)->type;
    patch.sizes[patch.count++] =
        tw_greatest_divisor(nest->axes[pixel_axis(nest)].extent, result->dims[result->rank - 2]);
    return patch;
}

static void become_product(tw_draft *draft) {
    tw_factors factors = tw_draft_factors(draft);
    tw_term *terms = draft->terms.items;
    terms[factors.a].kind = TW_TERM_A;
    terms[factors.b].kind = TW_TERM_B;
    terms[factors.sum] = (tw_term){.kind = TW_TERM_PRODUCT,
                                   .step.dtype = terms[factors.sum].step.dtype,
                                   .access.node = TW_NONE};
    for (int axis = 0; axis < draft->rank; axis++)
        if (draft->axes[axis].role == TW_AXIS_ROW)
            draft->axes[axis].role = TW_AXIS_SUMMED;
    draft->kind = TW_NEST_CONTRACTION;
}

/* The access then takes through the window the steps that it took along `loop`. */
static int add_window(tw_draft *draft, tw_access *access, int loop, tw_axis window) {
    int axis = tw_draft_add_axis(draft, TW_AXIS_WINDOW, window.extent);
    draft->axes[axis] = window;
    access->strides[axis] = access->strides[loop];
    access->strides[loop] = 0;
    access->windows |= 1U << axis;
    return axis;
}

/* Position r of a patch meets the j-th element that the patch reads at tap j * spread - r * stride,
 * plus a constant. That is the window of the weights. */
static bool widen(tw_draft *draft, int axis, int64_t size) {
    enum { NEW_AXES = 3 };
    const tw_window old = draft->axes[axis].window;
    int position = draft->axes[axis].position, within = position + 1;
    if (draft->axes[position].extent % size || size * old.stride % old.spread ||
        (old.taps > 1 && old.dilation > 1) || draft->rank + NEW_AXES > TW_MAX_AXES)
        return false;
    int64_t reach = (size - 1) * old.stride;
    int64_t first = tw_ceil_div(-old.before, old.spread);
    int64_t taps = tw_floor_div(reach + old.taps - 1 - old.before, old.spread) - first + 1;
    if (taps < 1)
        return false;

    tw_draft_split_axis(draft, position, size);
    tw_axis *image = &draft->axes[++axis];
    if (image->tap < 0)
        image->tap = tw_draft_add_axis(draft, TW_AXIS_SUMMED, 1);
    draft->axes[image->tap].extent = taps;
    image->window = (tw_window){taps, size * old.stride / old.spread, 1, -first, 0, 1};
    tw_window shifted = {taps, -old.stride, old.spread, -first * old.spread - old.before, 0, 1};
    int weights =
        add_window(draft, &draft->terms.items[tw_draft_factors(draft).b].access, image->tap,
                   (tw_axis){TW_AXIS_WINDOW, old.taps, within, image->tap, shifted});
    tw_draft_simplify_window(draft, weights);
    tw_draft_simplify_window(draft, axis);
    return true;
}

bool tw_in_patches(tw_arena *arena, const tw_nest *nest, const tw_patch *patch, tw_nest *product) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_draft draft = tw_draft_reopen(scratch, nest);
    if (draft.kind == TW_NEST_FORMULA)
        become_product(&draft);
    int window = first_window(nest);
    bool holds = window < TW_MAX_AXES;
    if (holds && window == nest->rank && patch->sizes[0] > 1) {
        int pixels = pixel_axis(nest);
        add_window(&draft, &draft.terms.items[tw_draft_factors(&draft).a].access, pixels,
                   (tw_axis){TW_AXIS_WINDOW, nest->axes[pixels].extent, pixels, -1,
                             (tw_window){.taps = 1, .stride = 1, .dilation = 1, .spread = 1}});
    }
    for (int i = 0; holds && i < patch->count; i++, window++)
        if (patch->sizes[i] > 1)
            holds = widen(&draft, window++, patch->sizes[i]); /* its new loop moves all windows */
    if (holds)
        *product = tw_draft_finish(arena, scratch, &draft);
    tw_arena_destroy(scratch);
    return holds;
}
