#include "train/optimiser.h"

#include "base/text.h"

#include <math.h>

/* One weight's step. A rule replaces the moments, and gives what the rate multiplies. */
typedef struct {
    tw_builder *b;
    const tw_optimiser *settings;
    tw_id gradient, *moments;
    tw_id mean_scale, square_scale; /* Adam's corrections for starting from zero */
} update;

static tw_id times(tw_builder *b, tw_id x, double factor) {
    return factor == 1 ? x : tw_binary_number(b, TW_FN_MUL, x, factor);
}

static tw_id blend(tw_builder *b, tw_id x, double x_share, tw_id y, double y_share) {
    return tw_binary(b, TW_FN_ADD, times(b, x, x_share), times(b, y, y_share));
}

static tw_id square(tw_builder *b, tw_id x) {
    return tw_binary(b, TW_FN_MUL, x, x);
}

static tw_id scaled_by(tw_builder *b, tw_id x, tw_id scalar) {
    return tw_binary(b, TW_FN_MUL, x, tw_cast(b, scalar, tw_type_of(b, x).dtype));
}

static tw_id over_root(const update *u, tw_id x, tw_id squares) {
    tw_id root = tw_unary(u->b, TW_FN_SQRT, squares);
    return tw_binary(u->b, TW_FN_DIV, x,
                     tw_binary_number(u->b, TW_FN_ADD, root, u->settings->epsilon));
}

static tw_id running_square(const update *u, tw_id previous) {
    double smoothing = u->settings->smoothing;
    return blend(u->b, previous, smoothing, square(u->b, u->gradient), 1 - smoothing);
}

static tw_id sgd(const update *u) {
    return u->moments[0] = blend(u->b, u->moments[0], u->settings->momentum, u->gradient, 1);
}

static tw_id adam(const update *u) {
    double momentum = u->settings->momentum;
    u->moments[0] = blend(u->b, u->moments[0], momentum, u->gradient, 1 - momentum);
    u->moments[1] = running_square(u, u->moments[1]);
    tw_id mean = scaled_by(u->b, u->moments[0], u->mean_scale);
    return over_root(u, mean, scaled_by(u->b, u->moments[1], u->square_scale));
}

static tw_id rmsprop(const update *u) {
    u->moments[0] = running_square(u, u->moments[0]);
    return over_root(u, u->gradient, u->moments[0]);
}

static tw_id adagrad(const update *u) {
    u->moments[0] = tw_binary(u->b, TW_FN_ADD, u->moments[0], square(u->b, u->gradient));
    return over_root(u, u->gradient, u->moments[0]);
}

static const struct {
    tw_id (*direction)(const update *u);
    int moments;
    bool decouples_decay;
    tw_optimiser defaults;
} rules[TW_OPTIMISER_COUNT] = {
    [TW_OPTIMISER_SGD] = {sgd, 1, false, {.rate = 0.01, .momentum = 0.9}},
    [TW_OPTIMISER_ADAM] = {adam,
                           2,
                           false,
                           {.rate = 0.001, .momentum = 0.9, .smoothing = 0.999, .epsilon = 1e-8}},
    [TW_OPTIMISER_ADAMW] = {adam,
                            2,
                            true,
                            {.rate = 0.001,
                             .momentum = 0.9,
                             .smoothing = 0.999,
                             .epsilon = 1e-8,
                             .weight_decay = 0.01}},
    [TW_OPTIMISER_RMSPROP] = {rmsprop,
                              1,
                              false,
                              {.rate = 0.001, .smoothing = 0.99, .epsilon = 1e-8}},
    [TW_OPTIMISER_ADAGRAD] = {adagrad, 1, false, {.rate = 0.01, .epsilon = 1e-10}},
};

const char *const tw_optimiser_names[TW_OPTIMISER_COUNT + 1] = {"sgd", "adam", "adamw", "rmsprop",
                                                                "adagrad"};

tw_optimiser tw_optimiser_defaults(tw_optimiser_kind kind) {
    tw_optimiser optimiser = rules[kind].defaults;
    optimiser.kind = kind;
    return optimiser;
}

/* 1 / (1 - decay ^ step), without cancellation where the decay is near 1. */
static tw_id correction(tw_builder *b, double decay, tw_id step) {
    tw_id shortfall = tw_unary(b, TW_FN_EXPM1, times(b, step, fmax(log(decay), -100)));
    return tw_binary(b, TW_FN_DIV, tw_number(b, TW_F32, -1), shortfall);
}

/* The factor that brings the gradients' joint norm down to the limit. */
static tw_id norm_factor(tw_builder *b, double limit, int count, const tw_id *gradients) {
    tw_id sum = tw_number(b, TW_F32, 0);
    for (int i = 0; i < count; i++) {
        unsigned axes = (1U << tw_type_of(b, gradients[i]).rank) - 1;
        tw_id squares = square(b, tw_cast(b, gradients[i], TW_F32));
        sum = tw_binary(b, TW_FN_ADD, sum,
                        tw_reshape(b, tw_reduce(b, TW_REDUCE_SUM, squares, axes), 0, NULL));
    }
    tw_id norm = tw_binary_number(b, TW_FN_MAX, tw_unary(b, TW_FN_SQRT, sum), limit);
    return tw_binary(b, TW_FN_DIV, tw_number(b, TW_F32, limit), norm);
}

static tw_id next_weight(update *u, tw_id weight, tw_id rate) {
    tw_builder *b = u->b;
    const tw_optimiser *settings = u->settings;
    bool decouples = rules[settings->kind].decouples_decay;
    if (settings->clip_value > 0) {
        tw_id floored = tw_binary_number(b, TW_FN_MAX, u->gradient, -settings->clip_value);
        u->gradient = tw_binary_number(b, TW_FN_MIN, floored, settings->clip_value);
    }
    if (settings->l1 > 0)
        u->gradient = blend(b, u->gradient, 1, tw_unary(b, TW_FN_SIGN, weight), settings->l1);
    if (settings->weight_decay > 0 && !decouples)
        u->gradient = blend(b, u->gradient, 1, weight, settings->weight_decay);
    tw_id direction = rules[settings->kind].direction(u);
    if (settings->weight_decay > 0 && decouples)
        direction = blend(b, direction, 1, weight, settings->weight_decay);
    return tw_binary(b, TW_FN_SUB, weight, scaled_by(b, direction, rate));
}

void tw_add_update(tw_builder *b, const tw_optimiser *optimiser, int count, const tw_id *weights,
                   const tw_id *gradients) {
    if (b->status != TW_OK)
        return;
    tw_arena *arena = b->graph->arena;
    int each = rules[optimiser->kind].moments;
    const char **names = TW_NEW(arena, const char *, count);
    tw_id *moments = TW_NEW(arena, tw_id, count * each);
    tw_begin_layer(b, "optimiser", "Optimiser");
    for (int i = 0; i < count; i++) {
        tw_type type = tw_type_of(b, weights[i]);
        names[i] = tw_node_at(b->graph, weights[i])->name;
        for (int m = 0; m < each; m++)
            moments[i * each + m] =
                tw_input(b, tw_format(arena, "%s.moment%d", names[i], m), &type);
    }
    tw_id rate = tw_input(b, "optimiser.rate", &(tw_type){.dtype = TW_F32});
    tw_id step = tw_input(b, "optimiser.step", &(tw_type){.dtype = TW_F32});
    update u = {.b = b, .settings = optimiser};
    u.mean_scale = correction(b, optimiser->momentum, step);
    u.square_scale = correction(b, optimiser->smoothing, step);
    tw_id clipping =
        optimiser->clip_norm > 0 ? norm_factor(b, optimiser->clip_norm, count, gradients) : TW_NONE;

    for (int i = 0; i < count; i++) {
        tw_begin_layer(b, tw_format(arena, "%s.update", names[i]), "Update");
        u.gradient = clipping == TW_NONE ? gradients[i] : scaled_by(b, gradients[i], clipping);
        u.moments = &moments[i * each];
        tw_output(b, tw_format(arena, "%s.next", names[i]), next_weight(&u, weights[i], rate));
    }
    for (int i = 0; i < count * each; i++)
        tw_output(b, tw_format(arena, "%s.moment%d.next", names[i / each], i % each), moments[i]);
}
