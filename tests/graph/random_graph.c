/* Random graphs. A step that draws an impossible node is simply dropped. */
#include "base/integer.h"
#include "base/text.h"
#include "graph/graphs.h"

typedef struct {
    tw_builder b;
    tw_random random;
    tw_id x; /* the latest value */
    tw_type type;
    tw_ids earlier;
} draft;

static int between(draft *d, int64_t low, int64_t high) {
    return (int)tw_random_between(&d->random, low, tw_max(low, high));
}

static int any_axis(draft *d) {
    return between(d, 0, d->type.rank - 1);
}

static tw_id fresh(draft *d, const tw_type *type) {
    if (between(d, 0, 2) == 0)
        return tw_input(&d->b, tw_format(test_arena, "x%d", d->b.graph->inputs.count), type);
    return tw_constant(
        &d->b, type,
        &(tw_data){TW_DATA_SEEDED, .seed = tw_random_bits(&d->random), .deviation = 0.7});
}

/* An earlier value of the same shape, or a new one that broadcasts to it. */
static tw_id partner(draft *d) {
    for (int i = between(d, 0, 2 * d->earlier.count); i < d->earlier.count; i++) {
        tw_type type = tw_type_of(&d->b, d->earlier.items[i]);
        if (d->earlier.items[i] != d->x && tw_same_shape(&type, &d->type))
            return d->earlier.items[i];
    }
    tw_type type = d->type;
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = between(d, 0, 2) ? 1 : type.dims[i];
    return between(d, 0, 3) ? fresh(d, &type) : tw_number(&d->b, TW_F64, between(d, 1, 2));
}

static tw_id map(draft *d) {
    static const tw_fn fns[] = {TW_FN_ADD, TW_FN_SUB, TW_FN_MUL, TW_FN_MAX, TW_FN_TANH, TW_FN_NEG};
    tw_fn fn = fns[between(d, 0, TW_LENGTH(fns) - 1)];
    if (tw_fns[fn].arity == 1)
        return tw_unary(&d->b, fn, d->x);
    tw_id y = partner(d);
    return between(d, 0, 2) ? tw_binary(&d->b, fn, d->x, y) : tw_binary(&d->b, fn, y, d->x);
}

static tw_id reduce(draft *d) {
    static const tw_reduction kinds[] = {TW_REDUCE_SUM, TW_REDUCE_MAX, TW_REDUCE_MIN};
    unsigned axes = 1U << any_axis(d);
    axes |= 1U << any_axis(d);
    switch (between(d, 0, 4)) {
    case 0:
        return tw_softmax(&d->b, d->x, axes);
    case 1:
        return tw_scan(&d->b, TW_REDUCE_SUM, d->x, any_axis(d));
    case 2:
        return tw_normalise(&d->b, d->x, axes, 0.1, true);
    default:
        return tw_reduce(&d->b, kinds[between(d, 0, 2)], d->x, axes);
    }
}

static tw_id transpose(draft *d) {
    int order[TW_MAX_RANK] = {0};
    for (int i = 0; i < d->type.rank; i++) {
        int j = between(d, 0, i);
        order[i] = order[j];
        order[j] = i;
    }
    return tw_transpose(&d->b, d->x, order);
}

/* Splits and joins axes, mostly along their own bounds. */
static tw_id reshape(draft *d) {
    int64_t dims[4 * TW_MAX_RANK] = {1};
    int last = 0;
    for (int i = 0; i < d->type.rank; i++) {
        int64_t size = d->type.dims[i], factor = between(d, 1, 3);
        factor = size % factor == 0 ? factor : 1;
        for (int part = 0; part < 2; part++) {
            if (between(d, 0, 2) == 0)
                dims[++last] = 1;
            dims[last] *= part ? size / factor : factor;
        }
    }
    return tw_reshape(&d->b, d->x, last + 1, dims);
}

static tw_id broadcast(draft *d) {
    tw_type type = d->type;
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = type.dims[i] == 1 ? between(d, 1, 3) : type.dims[i];
    return tw_broadcast(&d->b, d->x, type.rank, type.dims);
}

static tw_id slice(draft *d) {
    int64_t start[TW_MAX_RANK], step[TW_MAX_RANK], dims[TW_MAX_RANK];
    for (int i = 0; i < d->type.rank; i++) {
        int64_t skipped = between(d, 0, d->type.dims[i] / 3), stride = 1 + !between(d, 0, 3);
        bool backwards = between(d, 0, 4) == 0;
        dims[i] = tw_ceil_div(d->type.dims[i] - skipped, stride);
        start[i] = backwards ? d->type.dims[i] - 1 - skipped : skipped;
        step[i] = backwards ? -stride : stride;
    }
    return tw_slice(&d->b, d->x, start, step, dims);
}

static tw_id pad(draft *d) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0}, gaps[TW_MAX_RANK] = {0};
    int axis = any_axis(d);
    before[axis] = between(d, -1, 2);
    after[axis] = between(d, -1, 2);
    gaps[axis] = between(d, 0, 2) == 0;
    return tw_pad(&d->b, d->x, before, after, gaps, (tw_scalar){.real = !between(d, 0, 3)});
}

static tw_id concat(draft *d) {
    tw_id other = tw_broadcast(&d->b, partner(d), d->type.rank, d->type.dims);
    return tw_concat(&d->b, 2, (tw_id[]){d->x, other}, any_axis(d));
}

static tw_id indexed(draft *d) {
    int axis = any_axis(d), count = between(d, 1, 3);
    int64_t list[3];
    for (int i = 0; i < count; i++)
        list[i] = between(d, -d->type.dims[axis], d->type.dims[axis] - 1);
    tw_id indices = tw_integers(&d->b, count, list);
    tw_id rows = tw_gather(&d->b, d->x, indices, axis);
    if (between(d, 0, 1))
        return rows;
    tw_type type = tw_type_of(&d->b, rows);
    rows = tw_binary(&d->b, TW_FN_MUL, rows, fresh(d, &type));
    return tw_scatter(&d->b, d->x, indices, rows, axis,
                      between(d, 0, 1) ? NULL : &(tw_reduction){TW_REDUCE_SUM});
}

static tw_id matmul(draft *d) {
    tw_type type = d->type;
    if (type.rank < 2)
        return TW_NONE;
    for (int i = 0; i < type.rank - 2; i++)
        type.dims[i] = between(d, 0, 1) ? 1 : type.dims[i];
    type.dims[type.rank - 2] = type.dims[type.rank - 1];
    type.dims[type.rank - 1] = between(d, 1, 4);
    return tw_matmul(&d->b, d->x, fresh(d, &type));
}

static tw_id windowed(draft *d) {
    int spatial = d->type.rank - 2, kind = between(d, 0, 3);
    if (spatial < 1 || spatial > TW_MAX_SPATIAL)
        return TW_NONE;
    tw_window along[TW_MAX_SPATIAL];
    tw_type weights = d->type;
    for (int i = 0; i < spatial; i++) {
        tw_window *w = &along[i];
        weights.dims[i] = w->taps = between(d, 1, 3);
        w->stride = between(d, 1, 3);
        /* A maximum must not meet padding alone. */
        w->dilation = kind > 0 ? between(d, 1, 2) : 1;
        w->before = between(d, 0, kind > 0 ? 3 : w->taps - 1);
        w->after = between(d, 0, kind > 0 ? 3 : w->taps - 1);
        w->spread = kind > 1 && between(d, 0, 3) == 0 ? between(d, 2, 3) : 1;
    }
    if (kind < 2)
        return tw_window_reduce(&d->b, kind ? TW_REDUCE_SUM : TW_REDUCE_MAX, d->x, along);
    int64_t groups = between(d, 1, 3), channels = d->type.dims[spatial + 1];
    groups = channels % groups == 0 ? groups : 1;
    weights.dims[spatial] = channels / groups;
    weights.dims[spatial + 1] = groups * between(d, 1, 2);
    return tw_conv(&d->b, d->x, fresh(d, &weights), along, groups);
}

tw_graph *test_random_graph(uint64_t seed) {
    static tw_id (*const steps[])(draft *) = {
        map,     map,       map,   map, reduce, transpose, transpose, transpose, reshape,
        reshape, broadcast, slice, pad, concat, indexed,   matmul,    windowed,  windowed};
    draft d = {.b = test_builder(), .random = {tw_mix(seed)}, .type = {.dtype = TW_F64}};
    d.type.rank = between(&d, 2, 4);
    for (int i = 0; i < d.type.rank; i++)
        d.type.dims[i] = between(&d, 1, 6);
    d.x = tw_input(&d.b, "x", &d.type);
    for (int left = between(&d, 3, 12); left > 0; left--) {
        tw_id next = steps[between(&d, 0, TW_LENGTH(steps) - 1)](&d);
        tw_type type = tw_type_of(&d.b, next);
        d.b.status = TW_OK;
        if (next == TW_NONE || tw_elements(&type) == 0 || tw_elements(&type) > 1000)
            continue;
        TW_PUSH(test_arena, d.earlier, d.x);
        d.x = next;
        d.type = type;
    }
    tw_output(&d.b, "y", tw_unary(&d.b, TW_FN_SIN, d.x));
    return d.b.graph;
}
