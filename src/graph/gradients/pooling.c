/* Gradients of window reductions, without a scatter. The padded input is seen as cells of one
 * stride each. A window covers a few cells, so each cell looks back at the few windows over it. */
#include "base/integer.h"
#include "graph/gradients/rules.h"

typedef struct {
    int spatial;
    const tw_window *along;
    tw_type input, output;
    int64_t taps[TW_MAX_SPATIAL];
    int64_t cells[TW_MAX_SPATIAL]; /* that one window covers */
    int64_t radix[TW_MAX_SPATIAL]; /* which numbers the places in those cells */
} pooling;

static pooling describe(const tw_builder *b, const tw_node *node) {
    pooling p = {.spatial = node->type.rank - 2,
                 .along = node->window.along,
                 .input = tw_type_of(b, node->args[0]),
                 .output = node->type};
    int64_t radix = 1;
    for (int i = p.spatial - 1; i >= 0; i--) {
        p.taps[i] = p.along[i].taps;
        p.cells[i] = (p.along[i].taps - 1) * p.along[i].dilation / p.along[i].stride + 1;
        p.radix[i] = radix;
        radix = tw_mul_sat(radix, p.cells[i] * p.along[i].stride);
    }
    return p;
}

/* Counts down through a box of indices. False once it has passed the origin. */
static bool count_down(int rank, const int64_t *extents, int64_t *index) {
    for (int i = rank - 1; i >= 0; i--) {
        if (index[i]-- > 0)
            return true;
        index[i] = extents[i] - 1;
    }
    return false;
}

/* The place of each window's first extreme. */
static tw_id winning_places(tw_builder *b, const pooling *p, const tw_backward *step) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0}, tap[TW_MAX_SPATIAL] = {0};
    int64_t start[TW_MAX_RANK] = {0}, stride[TW_MAX_RANK] = {1, 1, 1, 1, 1};
    for (int i = 0; i < p->spatial; i++) {
        before[i + 1] = p->along[i].before;
        after[i + 1] = p->along[i].after;
        stride[i + 1] = p->along[i].stride;
        tap[i] = p->taps[i] - 1;
    }
    tw_id padded = tw_pad(b, step->node.args[0], before, after, NULL,
                          tw_reduction_identity(step->node.window.kind, p->input.dtype));
    tw_id places = tw_full(b, &(tw_type){.dtype = TW_F32}, -1);
    do {
        double place = 0;
        for (int i = 0; i < p->spatial; i++) {
            start[i + 1] = tap[i] * p->along[i].dilation;
            place += (double)start[i + 1] * (double)p->radix[i];
        }
        tw_id seen = tw_slice(b, padded, start, stride, p->output.dims);
        tw_id wins = tw_binary(b, TW_FN_EQUAL, seen, step->result);
        places = tw_select(b, wins, tw_number(b, TW_F32, place), places);
    } while (b->status == TW_OK && count_down(p->spatial, p->taps, tap));
    return places;
}

/* Gives each cell the value of the window that starts `back` cells before it, with an axis of size
 * 1 after each spatial one. */
static tw_id looking_back(tw_builder *b, const pooling *p, tw_id x, const int64_t *back) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0};
    int64_t dims[TW_MAX_RANK] = {p->output.dims[0]};
    for (int i = 0; i < p->spatial; i++) {
        before[i + 1] = back[i];
        after[i + 1] = p->cells[i] - 1 - back[i];
        dims[2 * i + 1] = p->output.dims[i + 1] + p->cells[i] - 1;
        dims[2 * i + 2] = 1;
    }
    dims[2 * p->spatial + 1] = p->output.dims[p->spatial + 1];
    return tw_reshape(b, tw_pad(b, x, before, after, NULL, (tw_scalar){0}), 2 * p->spatial + 2,
                      dims);
}

/* The places of a cell's elements in the window that starts `back` cells before it. */
static tw_id places_in_cell(tw_builder *b, const pooling *p, const int64_t *back) {
    tw_id places = tw_number(b, TW_F32, 0);
    for (int i = 0; i < p->spatial; i++) {
        tw_type line = {TW_F32, 2 * (p->spatial - i), {p->along[i].stride, 1, 1, 1, 1, 1}};
        tw_id offset = tw_binary_number(b, TW_FN_ADD, tw_iota(b, &line, 0),
                                        (double)(back[i] * p->along[i].stride));
        places = tw_binary(b, TW_FN_ADD, places,
                           tw_binary_number(b, TW_FN_MUL, offset, (double)p->radix[i]));
    }
    return places;
}

/* Joins the cells, and crops the padding. */
static tw_id from_cells(tw_builder *b, const pooling *p, tw_id cells) {
    tw_type split = tw_type_of(b, cells), joined = p->input;
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0};
    for (int i = 0; i < p->spatial; i++) {
        split.dims[2 * i + 2] = p->along[i].stride;
        joined.dims[i + 1] = split.dims[2 * i + 1] * p->along[i].stride;
        before[i + 1] = -p->along[i].before;
        after[i + 1] = p->input.dims[i + 1] - joined.dims[i + 1] + p->along[i].before;
    }
    cells = tw_broadcast(b, cells, split.rank, split.dims);
    return tw_pad(b, tw_reshape(b, cells, joined.rank, joined.dims), before, after, NULL,
                  (tw_scalar){0});
}

static tw_id extreme_gradient(tw_builder *b, const pooling *p, const tw_backward *step) {
    if (tw_mul_sat(p->radix[0], p->cells[0] * p->along[0].stride) > 1 << 16)
        return tw_build_fail(b, TW_UNSUPPORTED,
                             "the gradient of a window is limited to 65536 elements");
    tw_id winners = winning_places(b, p, step), sum = TW_NONE;
    int64_t back[TW_MAX_SPATIAL] = {0};
    for (int i = 0; i < p->spatial; i++)
        back[i] = p->cells[i] - 1;
    do {
        tw_id winner = looking_back(b, p, winners, back);
        tw_id wins = tw_binary(b, TW_FN_EQUAL, winner, places_in_cell(b, p, back));
        tw_id share = tw_masked(b, wins, looking_back(b, p, step->gradient, back));
        sum = sum == TW_NONE ? share : tw_binary(b, TW_FN_ADD, sum, share);
    } while (b->status == TW_OK && count_down(p->spatial, p->cells, back));
    return from_cells(b, p, sum);
}

static tw_id sum_gradient(tw_builder *b, const pooling *p, tw_id gradient) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0}, between[TW_MAX_RANK] = {0};
    tw_window along[TW_MAX_SPATIAL];
    bool tiles = true;
    for (int i = 0; i < p->spatial; i++) {
        tw_window w = p->along[i];
        tiles &= w.taps == w.stride && w.dilation == 1;
        along[i] = (tw_window){w.taps, 1, w.dilation, 0, 0, 1};
        before[i + 1] = (w.taps - 1) * w.dilation - w.before;
        between[i + 1] = w.stride - 1;
        after[i + 1] = p->input.dims[i + 1] + w.before - (p->output.dims[i + 1] - 1) * w.stride - 1;
    }
    if (tiles)
        return from_cells(b, p, looking_back(b, p, gradient, (int64_t[TW_MAX_SPATIAL]){0}));
    gradient = tw_pad(b, gradient, before, after, between, (tw_scalar){0});
    return tw_window_reduce(b, TW_REDUCE_SUM, gradient, along);
}

tw_id tw_window_gradient(tw_builder *b, const tw_backward *step) {
    pooling p = describe(b, &step->node);
    if (step->node.window.kind == TW_REDUCE_PRODUCT)
        return tw_build_fail(b, TW_UNSUPPORTED, "a product over windows has no gradient");
    return step->node.window.kind == TW_REDUCE_SUM ? sum_gradient(b, &p, step->gradient)
                                                   : extreme_gradient(b, &p, step);
}
