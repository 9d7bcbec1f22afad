/* Random operators. A draw is a hash of its seed and its place, so every run gives the same. */
#include "base/random.h"
#include "formats/onnx/compose.h"

#include <string.h>

enum { UNIFORM, NORMAL };

static tw_id word(tw_builder *b, uint64_t bits) {
    return tw_scalar_constant(b, TW_U64, (tw_scalar){.integer = (int64_t)bits});
}

/* As tw_mix. */
static tw_id mixed(tw_builder *b, tw_id x) {
    static const struct {
        int shift;
        uint64_t factor;
    } rounds[] = {{30, 0xbf58476d1ce4e5b9U}, {27, 0x94d049bb133111ebU}, {31, 1}};
    for (int i = 0; i < TW_LENGTH(rounds); i++) {
        x = tw_binary(b, TW_FN_XOR, x, tw_binary_number(b, TW_FN_SHIFT_RIGHT, x, rounds[i].shift));
        x = tw_binary(b, TW_FN_MUL, x, word(b, rounds[i].factor));
    }
    return x;
}

/* A key that differs on each trip of the loops around a frame. */
static tw_id key_in(tw_frame *frame, uint64_t seed) {
    tw_builder *b = &frame->builder;
    if (!frame->outer)
        return word(b, seed);
    tw_id key = tw_frame_capture(frame, key_in(frame->outer, seed));
    if (!frame->is_loop)
        return key;
    return mixed(b,
                 tw_binary(b, TW_FN_ADD, key, tw_cast(b, b->graph->inputs.items[0].node, TW_U64)));
}

/* f32 in (0, 1). Each call gives other draws, also for a seed that came before. */
static tw_id draw(tw_site *s, tw_type shape) {
    double stated = tw_attr_real(s, "seed", 0);
    uint64_t seed;
    memcpy(&seed, &stated, sizeof seed);
    int64_t earlier = tw_max(tw_table_get(&s->importer->draws, &seed, sizeof seed), 0);
    tw_table_put(s->scratch, &s->importer->draws, &seed, sizeof seed, earlier + 1);
    tw_id key = key_in(s->scope->frame, tw_mix(tw_mix(seed) + 1 + (uint64_t)earlier));
    tw_id places = tw_iota(s->b, &(tw_type){TW_U64, 1, {tw_elements(&shape)}}, 0);
    tw_id bits = mixed(s->b, add(s, key, multiply(s, places, word(s->b, 0x9e3779b97f4a7c15U))));
    tw_id steps = cast(s, with_number(s, TW_FN_SHIFT_RIGHT, bits, 64 - 23), TW_F32);
    return shaped(s, times(s, plus(s, steps, 0.5), 0x1p-23), shape);
}

static tw_id random_tensor(tw_site *s) {
    tw_type type =
        s->input_count
            ? tw_site_type(s, s->in[0])
            : tw_type_from(s, TW_F32, tw_attr_required(s, "shape", TW_ONNX_INTS)->integers);
    tw_dtype dtype = tw_attr_dtype(s, "dtype", type.dtype);
    tw_require(s, tw_dtypes[dtype].is_float, "cannot draw %s", tw_dtypes[dtype].name);
    tw_id x = draw(s, type);
    if (s->variant == UNIFORM) {
        double low = tw_attr_real(s, "low", 0);
        return cast(s, plus(s, times(s, x, tw_attr_real(s, "high", 1) - low), low), dtype);
    }
    /* The Box-Muller transform. */
    tw_id radius = apply(s, TW_FN_SQRT, times(s, apply(s, TW_FN_LOG, x), -2));
    x = multiply(s, radius, apply(s, TW_FN_COS, times(s, draw(s, type), 2 * M_PI)));
    return cast(s, plus(s, times(s, x, tw_attr_real(s, "scale", 1)), tw_attr_real(s, "mean", 0)),
                dtype);
}

static tw_id bernoulli(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    return cast(s, less(s, draw(s, type), cast(s, s->in[0], TW_F32)),
                tw_attr_dtype(s, "dtype", type.dtype));
}

/* A sample's class is the number of running totals that its draw is past. */
static tw_id multinomial(tw_site *s) {
    tw_type type = tw_site_ranked(s, s->in[0], 2, "the input");
    int64_t samples = tw_has_attr(s, "sample_size") ? tw_attr_size(s, "sample_size") : 1;
    tw_id shares = tw_softmax(s->b, cast(s, s->in[0], TW_F32), 2);
    tw_id totals = tw_insert_axis(s, tw_scan(s->b, TW_REDUCE_SUM, shares, 1), 1);
    tw_id marks = multiply(s, draw(s, (tw_type){TW_F32, 3, {type.dims[0], samples, 1}}),
                           cut(s, totals, 2, type.dims[1] - 1, 1));
    tw_id passed = cast(s, less(s, totals, marks), tw_attr_dtype(s, "dtype", TW_I32));
    return tw_drop_axes(s, sum_over(s, passed, 4), 4);
}

static const char note[] = "Every run draws the same numbers, which `seed` chooses.";

static const tw_onnx_operator rows[] = {
    {"Bernoulli", bernoulli, .inputs = {1, 1}, .note = note},
    {"Multinomial", multinomial, .inputs = {1, 1}, .note = note},
    {"RandomNormal", random_tensor, .inputs = {0, 0}, .variant = NORMAL, .note = note},
    {"RandomNormalLike", random_tensor, .inputs = {1, 1}, .variant = NORMAL, .note = note},
    {"RandomUniform", random_tensor, .inputs = {0, 0}, .variant = UNIFORM, .note = note},
    {"RandomUniformLike", random_tensor, .inputs = {1, 1}, .variant = UNIFORM, .note = note},
};
TW_ONNX_FAMILY(random, "Random numbers", rows);
