/* The branches that keep a state in place of keys and values: gated linear attention under the
 * delta rule, and Mamba-2. */
#include "models/language/parts.h"

#include <math.h>

enum { STREAMS = 3 }; /* queries, keys and values */

/* Each channel over the last few tokens, which a cache keeps. `weights` are [channels, 1, taps]. */
static tw_id convolve_stream(tw_lm_builder *lm, const char *cache, tw_id x, tw_id weights) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    int64_t channels = tw_lm_last_size(lm, x), taps = lm->config->recurrent.taps;
    tw_type type = {pass->dtype, 3, {pass->batch, taps, channels}};
    tw_id pieces[] = {tw_lm_cache_input(lm, cache, &type, false),
                      tw_reshape(b, x, TW_DIMS(pass->batch, pass->tokens, channels))};
    tw_id all = tw_concat(b, 2, pieces, 1), sum = TW_NONE;
    tw_lm_cache_output(lm, cache, tw_slice_axis(b, all, 1, pass->tokens, taps));
    for (int64_t tap = 0; tap < taps; tap++) {
        tw_id term =
            tw_binary(b, TW_FN_MUL, tw_slice_axis(b, all, 1, tap + 1, pass->tokens),
                      tw_reshape(b, tw_lm_columns(lm, weights, tap, 1), TW_DIMS(channels)));
        sum = tap ? tw_binary(b, TW_FN_ADD, sum, term) : term;
    }
    return sum;
}

/* The streams have their weights in one tensor, but a cache each, which chips can share by head. */
static void convolve(tw_lm_builder *lm, const char *name, const char *const *caches,
                     tw_id *streams) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    int64_t channels = 0;
    for (int i = 0; i < STREAMS; i++)
        channels += tw_lm_last_size(lm, streams[i]);
    tw_lm_layer(lm, name, "CausalConv");
    tw_id weights = tw_lm_weight(lm, TW_LM_PARAMETER, tw_lm_path(lm, name, "weight"),
                                 TW_DIMS(channels, 1, config->recurrent.taps));
    tw_id bias = config->recurrent.has_tap_bias
                     ? tw_lm_vector(lm, tw_lm_path(lm, name, "bias"), channels)
                     : TW_NONE;
    tw_lm_activation activation =
        config->family->recurrence == TW_LM_MAMBA2 ? TW_LM_SILU : config->activation;
    for (int64_t i = 0, first = 0; i < STREAMS; i++) {
        int64_t size = tw_lm_last_size(lm, streams[i]);
        tw_id sum =
            convolve_stream(lm, caches[i], streams[i], tw_slice_axis(b, weights, 0, first, size));
        if (bias != TW_NONE)
            sum = tw_binary(b, TW_FN_ADD, sum, tw_lm_columns(lm, bias, first, size));
        streams[i] = tw_reshape(b, tw_lm_activate(lm, activation, sum), TW_DIMS(lm->rows, size));
        first += size;
    }
}

static tw_id by_heads(tw_lm_builder *lm, tw_id x, int64_t heads) {
    return tw_reshape(&lm->b, x, TW_DIMS(lm->rows, heads, tw_lm_last_size(lm, x) / heads));
}

static tw_id for_each_head(tw_lm_builder *lm, const char *module, const char *name, int64_t heads) {
    return tw_cast(&lm->b, tw_lm_vector(lm, tw_lm_path(lm, module, name), heads), TW_F32);
}

/* The time that each head moves on by: a softplus, in a form that cannot overflow. */
static tw_id steps_of(tw_lm_builder *lm, const char *module, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_recurrent *settings = &lm->config->recurrent;
    x = tw_binary(b, TW_FN_ADD, tw_cast(b, x, TW_F32),
                  for_each_head(lm, module, "dt_bias", tw_lm_last_size(lm, x)));
    tw_id small = tw_unary(b, TW_FN_EXP, tw_unary(b, TW_FN_NEG, tw_unary(b, TW_FN_ABS, x)));
    x = tw_binary(b, TW_FN_ADD, tw_binary_number(b, TW_FN_MAX, x, 0),
                  tw_unary(b, TW_FN_LOG1P, small));
    if (settings->least_step > 0)
        x = tw_binary_number(b, TW_FN_MAX, x, settings->least_step);
    return isinf(settings->longest_step)
               ? x
               : tw_binary_number(b, TW_FN_MIN, x, settings->longest_step);
}

static tw_id log_decays_of(tw_lm_builder *lm, const char *module, tw_id steps) {
    tw_builder *b = &lm->b;
    tw_id rates =
        tw_unary(b, TW_FN_EXP, for_each_head(lm, module, "A_log", tw_lm_last_size(lm, steps)));
    return tw_binary(b, TW_FN_MUL, steps, tw_unary(b, TW_FN_NEG, rates));
}

/* To a length of 1, which is a mean square of 1 / size. */
static tw_id to_length(tw_lm_builder *lm, const char *name, tw_id x, double length) {
    double size = (double)tw_lm_last_size(lm, x);
    x = tw_lm_norm_as(lm, name, x, (tw_lm_norm_form){1e-6 / size, .is_bare = true});
    return tw_lm_scale(lm, x, length / sqrt(size));
}

static tw_id delta_rule(tw_lm_builder *lm, int64_t keys, int64_t values, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_recurrent *own = &lm->config->recurrent;
    tw_id streams[STREAMS];
    tw_lm_linears(lm, "linear_attn.in_proj_qkv", x, TW_DIMS(keys, keys, values), false, streams);
    convolve(lm, "linear_attn.conv1d",
             (const char *[]){"recent_queries", "recent_keys", "recent_values"}, streams);
    tw_lm_scanning given = {.values = by_heads(lm, streams[2], own->value_heads)};
    given.queries = to_length(lm, "linear_attn.q_norm", by_heads(lm, streams[0], own->key_heads),
                              1 / sqrt((double)own->key_size));
    given.keys = to_length(lm, "linear_attn.k_norm", by_heads(lm, streams[1], own->key_heads), 1);
    tw_id strengths = tw_lm_linear(lm, "linear_attn.in_proj_b", x, own->value_heads, false);
    given.strengths = tw_unary(b, TW_FN_SIGMOID, tw_cast(b, strengths, TW_F32));
    tw_id steps = tw_lm_linear(lm, "linear_attn.in_proj_a", x, own->value_heads, false);
    given.log_decays = log_decays_of(lm, "linear_attn", steps_of(lm, "linear_attn", steps));
    tw_id read = tw_lm_norm_as(lm, "linear_attn.norm", tw_lm_scan(lm, &given),
                               (tw_lm_norm_form){.epsilon = lm->config->epsilon});
    tw_id gate =
        tw_lm_activate(lm, TW_LM_SILU, tw_lm_linear(lm, "linear_attn.in_proj_z", x, values, false));
    read = tw_binary(b, TW_FN_MUL, tw_reshape(b, read, TW_DIMS(lm->rows, values)), gate);
    return tw_lm_linear(lm, "linear_attn.out_proj", read, lm->config->width, false);
}

/* Its B and C are the keys and the queries, and its groups are the key heads. */
static tw_id mamba2(tw_lm_builder *lm, int64_t keys, int64_t width, tw_id x) {
    enum { GATE, VALUES, KEYS, QUERIES, STEPS, PROJECTIONS };
    tw_builder *b = &lm->b;
    const tw_lm_recurrent *settings = &lm->config->recurrent;
    tw_dtype dtype = lm->pass->dtype;
    int64_t heads = settings->value_heads;
    tw_id parts[PROJECTIONS];
    tw_lm_linears(lm, "mixer.in_proj", x, TW_DIMS(width, width, keys, keys, heads),
                  settings->has_bias, parts);
    tw_id steps = steps_of(lm, "mixer", parts[STEPS]);
    tw_lm_scanning given = {.log_decays = log_decays_of(lm, "mixer", steps), .strengths = TW_NONE};
    convolve(lm, "mixer.conv1d", (const char *[]){"recent_values", "recent_keys", "recent_queries"},
             &parts[VALUES]);
    tw_id values = by_heads(lm, parts[VALUES], heads);
    given.keys = by_heads(lm, parts[KEYS], settings->key_heads);
    given.queries = by_heads(lm, parts[QUERIES], settings->key_heads);
    given.values = tw_binary(b, TW_FN_MUL, values,
                             tw_reshape(b, tw_cast(b, steps, dtype), TW_DIMS(lm->rows, heads, 1)));
    tw_id read = tw_lm_scan(lm, &given);

    tw_lm_layer(lm, "mixer.gate_out", "Mul");
    tw_id direct = tw_reshape(b, tw_lm_vector(lm, "mixer.D", heads), TW_DIMS(heads, 1));
    read = tw_binary(b, TW_FN_ADD, read, tw_binary(b, TW_FN_MUL, values, direct));
    read = tw_binary(b, TW_FN_MUL, read,
                     tw_lm_activate(lm, TW_LM_SILU, by_heads(lm, parts[GATE], heads)));
    read = tw_reshape(b, read, TW_DIMS(lm->rows, settings->key_heads, width / settings->key_heads));
    read = tw_reshape(b, tw_lm_bare_norm(lm, "mixer.norm", read), TW_DIMS(lm->rows, width));
    read = tw_binary(b, TW_FN_MUL, read, tw_lm_vector(lm, "mixer.norm.weight", width));
    return tw_lm_linear(lm, "mixer.out_proj", read, lm->config->width, settings->has_bias);
}

tw_id tw_lm_recurrence_branch(tw_lm_builder *lm, tw_id x) {
    const tw_lm_recurrent *settings = &lm->config->recurrent;
    int64_t keys = settings->key_heads * settings->key_size;
    int64_t values = settings->value_heads * settings->value_size;
    return lm->config->family->recurrence == TW_LM_MAMBA2 ? mamba2(lm, keys, values, x)
                                                          : delta_rule(lm, keys, values, x);
}
