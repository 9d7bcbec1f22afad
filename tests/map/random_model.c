#include "map/random_model.h"

#include "base/integer.h"
#include "base/random.h"
#include "base/text.h"
#include "graph/build.h"
#include "support/test.h"

typedef struct {
    tw_builder b;
    tw_random random;
} maker;

static int64_t between(maker *m, int64_t low, int64_t high) {
    return tw_random_between(&m->random, low, high);
}

static int any_axis(maker *m, const tw_type *type) {
    return (int)between(m, 0, type->rank - 1);
}

static tw_id operand(maker *m, tw_type type, double deviation) {
    if (between(m, 0, 3) == 0)
        return tw_binary_number(
            &m->b, TW_FN_MUL,
            tw_input(&m->b, tw_format(test_arena, "x%d", m->b.graph->inputs.count), &type),
            deviation);
    tw_data data = {
        .kind = TW_DATA_SEEDED, .seed = tw_random_bits(&m->random), .deviation = deviation};
    return tw_constant(&m->b, &type, &data);
}

static tw_id grow_elementwise(maker *m, tw_id x, tw_type type) {
    for (int dim = 0; dim < type.rank; dim++)
        type.dims[dim] = between(m, 0, 1) ? type.dims[dim] : 1;
    tw_id y = tw_binary(&m->b, between(m, 0, 1) ? TW_FN_ADD : TW_FN_MUL, x, operand(m, type, 1));
    return tw_binary(&m->b, TW_FN_ADD, tw_unary(&m->b, TW_FN_TANH, y), between(m, 0, 1) ? x : y);
}

static tw_id grow_transpose(maker *m, tw_id x, tw_type type) {
    int order[TW_MAX_RANK] = {0};
    for (int dim = 0; dim < type.rank; dim++) {
        int other = (int)between(m, 0, dim);
        order[dim] = order[other];
        order[other] = dim;
    }
    return tw_transpose(&m->b, x, order);
}

static tw_id reshaped(maker *m, tw_id x, int rank) {
    tw_type type = tw_type_of(&m->b, x);
    int64_t left = tw_elements(&type), dims[TW_MAX_RANK];
    for (int dim = 0; dim < rank - 1; left /= dims[dim++])
        for (dims[dim] = between(m, 1, 12); left % dims[dim];)
            dims[dim]--;
    dims[rank - 1] = left;
    return tw_reshape(&m->b, x, rank, dims);
}

static tw_id grow_reshape(maker *m, tw_id x, tw_type type) {
    (void)type;
    return reshaped(m, x, (int)between(m, 2, 4));
}

static tw_id grow_slice(maker *m, tw_id x, tw_type type) {
    int64_t start[TW_MAX_RANK] = {0}, step[TW_MAX_RANK] = {1, 1, 1, 1};
    int axis = any_axis(m, &type);
    int64_t stride = between(m, 1, 2), skipped = between(m, 0, (type.dims[axis] - 1) / 2);
    bool backwards = between(m, 0, 2) == 0;
    start[axis] = backwards ? type.dims[axis] - 1 - skipped : skipped;
    step[axis] = backwards ? -stride : stride;
    type.dims[axis] = tw_ceil_div(type.dims[axis] - skipped, stride);
    return tw_slice(&m->b, x, start, step, type.dims);
}

static tw_id grow_pad(maker *m, tw_id x, tw_type type) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0}, gaps[TW_MAX_RANK] = {0};
    before[any_axis(m, &type)] = between(m, 0, 2);
    after[any_axis(m, &type)] = between(m, 0, 2);
    gaps[any_axis(m, &type)] = between(m, 0, 3) == 0;
    tw_id padded = tw_pad(&m->b, x, before, after, gaps, (tw_scalar){.real = 0.5});
    return between(m, 0, 1)
               ? padded
               : tw_binary(&m->b, TW_FN_SUB, padded, tw_mean(&m->b, x, (1U << type.rank) - 1));
}

/* Each new piece is made from the last piece or from all so far, as in a dense block. */
static tw_id grow_concat(maker *m, tw_id x, tw_type type) {
    int axis = any_axis(m, &type), count = 1;
    tw_id pieces[5] = {x}, whole = x;
    if (type.dims[axis] > 1 && between(m, 0, 3) == 0) {
        pieces[0] = tw_slice_axis(&m->b, x, axis, 0, 1);
        pieces[count++] = tw_slice_axis(&m->b, x, axis, 1, type.dims[axis] - 1);
    }
    for (int64_t steps = between(m, 1, 3), nests = between(m, 0, 1); steps > 0; steps--) {
        tw_id all = tw_reduce(&m->b, TW_REDUCE_MAX, whole, 1U << axis);
        tw_id next = tw_unary(&m->b, TW_FN_SIGMOID, between(m, 0, 1) ? pieces[count - 1] : all);
        pieces[count++] = next;
        whole = nests ? tw_concat(&m->b, 2, (tw_id[]){whole, next}, axis)
                      : tw_concat(&m->b, count, pieces, axis);
    }
    return whole;
}

static tw_id grow_reduction(maker *m, tw_id x, tw_type type) {
    unsigned axes = 1U << any_axis(m, &type) | (unsigned)between(m, 0, 1) << any_axis(m, &type);
    switch (between(m, 0, 3)) {
    case 0:
        return tw_softmax(&m->b, x, axes);
    case 1:
        return tw_normalise(&m->b, x, axes, 0.1, between(m, 0, 1));
    case 2:
        return tw_binary(&m->b, TW_FN_SUB, x, tw_reduce(&m->b, TW_REDUCE_MAX, x, axes));
    default:
        return tw_mean(&m->b, x, axes);
    }
}

/* Values of one element a row, which other nests read as well. */
static tw_id grow_statistics(maker *m, tw_id x, tw_type type) {
    tw_id mean = tw_mean(&m->b, x, 1U << any_axis(m, &type));
    tw_id early = tw_unary(&m->b, TW_FN_TANH, mean), late = tw_unary(&m->b, TW_FN_SIGMOID, mean);
    tw_output(&m->b, tw_format(test_arena, "y%d", m->b.graph->outputs.count), early);
    tw_output(&m->b, tw_format(test_arena, "y%d", m->b.graph->outputs.count), late);
    return tw_binary(&m->b, TW_FN_MUL, x, late);
}

static tw_id grow_scan(maker *m, tw_id x, tw_type type) {
    int axis = any_axis(m, &type);
    return type.dims[axis] <= 32 ? tw_scan(&m->b, TW_REDUCE_SUM, x, axis) : x;
}

static tw_id grow_matmul(maker *m, tw_id x, tw_type type) {
    int64_t depth = type.dims[type.rank - 1];
    tw_type weights = between(m, 0, 1) ? type : (tw_type){TW_F32, 2, {0}};
    weights.dims[weights.rank - 2] = depth;
    weights.dims[weights.rank - 1] = between(m, 1, 40);
    return tw_matmul(&m->b, x, operand(m, weights, 1 / sqrt((double)depth)));
}

static tw_id grow_attention(maker *m, tw_id x, tw_type type) {
    tw_id scores = grow_matmul(m, x, type);
    tw_id weights = tw_softmax(&m->b, scores, 1U << (type.rank - 1));
    return grow_matmul(m, weights, tw_type_of(&m->b, weights));
}

static void choose_windows(maker *m, const tw_type *image, bool may_spread, tw_window *along) {
    for (int dim = 1; dim < image->rank - 1; dim++) {
        tw_window *window = &along[dim - 1];
        *window = (tw_window){.taps = between(m, 1, 3),
                              .stride = between(m, 1, 2),
                              .dilation = may_spread ? between(m, 1, 2) : 1,
                              .spread = may_spread && between(m, 0, 3) == 0 ? between(m, 2, 4) : 1};
        int64_t reach = (window->taps - 1) * window->dilation;
        window->before = between(m, 0, reach);
        window->after = image->dims[dim] > reach ? between(m, 0, reach) : reach - window->before;
    }
}

static tw_id grow_conv(maker *m, tw_id x, tw_type type) {
    x = type.rank > 2 ? x : reshaped(m, x, 4);
    type = tw_type_of(&m->b, x);
    tw_window along[TW_MAX_SPATIAL];
    choose_windows(m, &type, true, along);
    int64_t channels = type.dims[type.rank - 1],
            groups = between(m, 0, 2) ? between(m, 1, 3) : channels;
    while (channels % groups)
        groups--;
    tw_type weights = type;
    for (int dim = 0; dim < type.rank - 2; dim++)
        weights.dims[dim] = along[dim].taps;
    weights.dims[type.rank - 2] = channels / groups;
    weights.dims[type.rank - 1] = groups * between(m, 1, groups == channels ? 2 : 12);
    return tw_conv(&m->b, x, operand(m, weights, 0.5 / sqrt((double)channels / (double)groups)),
                   along, groups);
}

static tw_id grow_pool(maker *m, tw_id x, tw_type type) {
    x = type.rank > 2 ? x : reshaped(m, x, 4);
    type = tw_type_of(&m->b, x);
    tw_window along[TW_MAX_SPATIAL];
    choose_windows(m, &type, false, along);
    return tw_window_reduce(&m->b, between(m, 0, 1) ? TW_REDUCE_MAX : TW_REDUCE_SUM, x, along);
}

static tw_id grow_indexed(maker *m, tw_id x, tw_type type) {
    int axis = any_axis(m, &type);
    int64_t indices[9], size = type.dims[axis], count = between(m, 1, tw_min(size, 9));
    for (int64_t i = 0, first = between(m, -size, -1); i < count; i++)
        indices[count - 1 - i] = first + i;
    tw_id list = tw_integers(&m->b, count, indices), picked = tw_gather(&m->b, x, list, axis);
    if (between(m, 0, 1))
        return picked;
    return tw_scatter(&m->b, x, list, tw_unary(&m->b, TW_FN_NEG, picked), axis, NULL);
}

static tw_id (*const growths[])(maker *, tw_id, tw_type) = {
    grow_elementwise, grow_elementwise, grow_transpose, grow_reshape,   grow_slice,
    grow_pad,         grow_concat,      grow_reduction, grow_reduction, grow_scan,
    grow_matmul,      grow_attention,   grow_conv,      grow_conv,      grow_pool,
    grow_indexed,     grow_statistics};

tw_graph *random_chip_model(uint64_t seed) {
    maker m = {tw_builder_create(tw_graph_create(test_arena, "random"), &test_error), {seed}};
    tw_type type = {TW_F32, (int)between(&m, 2, 4), {0}};
    for (int dim = 0; dim < type.rank; dim++)
        type.dims[dim] = between(&m, 1, type.rank == 2 ? 60 : 12);
    tw_begin_layer(&m.b, "start", "Input");
    tw_id x = tw_input(&m.b, "x", &type);
    for (int64_t step = between(&m, 2, 8); step > 0 && tw_elements(&type) < 20000; step--) {
        tw_begin_layer(&m.b, tw_format(test_arena, "layer%d", m.b.graph->layers.count), "Random");
        if (between(&m, 0, 7) == 0)
            tw_output(&m.b, tw_format(test_arena, "y%d", m.b.graph->outputs.count), x);
        x = growths[between(&m, 0, TW_LENGTH(growths) - 1)](&m, x, type);
        type = tw_type_of(&m.b, x);
        assert_ok(m.b.status);
    }
    tw_output(&m.b, "y", x);
    return m.b.graph;
}

tw_tensor *random_chip_inputs(const tw_graph *graph, uint64_t seed) {
    tw_random random = {seed};
    tw_tensor *inputs = TW_NEW(test_arena, tw_tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        inputs[i] =
            tw_tensor_create(test_arena, &tw_node_at(graph, graph->inputs.items[i].node)->type);
        for (int64_t j = 0; j < tw_elements(&inputs[i].type); j++)
            ((float *)inputs[i].data)[j] = (float)tw_random_normal(&random);
    }
    return inputs;
}
