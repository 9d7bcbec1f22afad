/* The branches that keep a state in place of keys and values: gated linear attention under the
 * delta rule, and Mamba-2. */
#include "models/language/parts.h"

#include <math.h>

/* One chip's heads. */
typedef struct {
    const tw_lm_recurrent *settings;
    int64_t key_heads, value_heads, keys, values; /* the last two are widths */
} share;

/* Each channel over the last few tokens, which a cache keeps. */
static tw_id convolve(tw_lm_builder *lm, const char *name, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    int64_t channels = tw_lm_last_size(lm, x), taps = lm->config->recurrent.taps;
    tw_type type = {pass->dtype, 3, {pass->batch, taps, channels}};
    if (lm->holding)
        lm->holding->state_bytes += tw_dtype_bytes(pass->holdings->activations, taps * channels);
    tw_lm_layer(lm, name, "CausalConv");
    tw_id pieces[] = {tw_lm_cache_input(lm, "recent", &type),
                      tw_reshape(b, x, TW_DIMS(pass->batch, pass->tokens, channels))};
    tw_id all = tw_concat(b, 2, pieces, 1), sum = TW_NONE;
    tw_lm_cache_output(lm, "recent", tw_slice_axis(b, all, 1, pass->tokens, taps));
    tw_id weights = tw_lm_weight(lm, TW_LM_PARAMETER, tw_lm_path(lm, name, "weight"),
                                 TW_DIMS(channels, 1, taps));
    for (int64_t tap = 0; tap < taps; tap++) {
        tw_id term =
            tw_binary(b, TW_FN_MUL, tw_slice_axis(b, all, 1, tap + 1, pass->tokens),
                      tw_reshape(b, tw_lm_columns(lm, weights, tap, 1), TW_DIMS(channels)));
        sum = tap ? tw_binary(b, TW_FN_ADD, sum, term) : term;
    }
    if (lm->config->recurrent.has_tap_bias)
        sum =
            tw_binary(b, TW_FN_ADD, sum, tw_lm_vector(lm, tw_lm_path(lm, name, "bias"), channels));
    return tw_reshape(b,
                      tw_lm_activate(lm,
                                     lm->config->family->recurrence == TW_LM_MAMBA2
                                         ? TW_LM_SILU
                                         : lm->config->activation,
                                     sum),
                      TW_DIMS(lm->rows, channels));
}

static tw_id heads_at(tw_lm_builder *lm, tw_id x, int64_t first, int64_t heads, int64_t size) {
    return tw_reshape(&lm->b, tw_lm_columns(lm, x, first, heads * size),
                      TW_DIMS(lm->rows, heads, size));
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

static tw_id delta_rule(tw_lm_builder *lm, const share *own, tw_id x) {
    tw_builder *b = &lm->b;
    int64_t key_size = own->settings->key_size, value_size = own->settings->value_size;
    tw_id all = tw_lm_linear(lm, "linear_attn.in_proj_qkv", x, 2 * own->keys + own->values, false);
    all = convolve(lm, "linear_attn.conv1d", all);
    tw_lm_scanning given = {.values =
                                heads_at(lm, all, 2 * own->keys, own->value_heads, value_size)};
    given.queries =
        to_length(lm, "linear_attn.q_norm", heads_at(lm, all, 0, own->key_heads, key_size),
                  1 / sqrt((double)key_size));
    given.keys = to_length(lm, "linear_attn.k_norm",
                           heads_at(lm, all, own->keys, own->key_heads, key_size), 1);
    tw_id strengths = tw_lm_linear(lm, "linear_attn.in_proj_b", x, own->value_heads, false);
    given.strengths = tw_unary(b, TW_FN_SIGMOID, tw_cast(b, strengths, TW_F32));
    tw_id steps = tw_lm_linear(lm, "linear_attn.in_proj_a", x, own->value_heads, false);
    given.log_decays = log_decays_of(lm, "linear_attn", steps_of(lm, "linear_attn", steps));
    tw_id read = tw_lm_norm_as(lm, "linear_attn.norm", tw_lm_scan(lm, &given),
                               (tw_lm_norm_form){.epsilon = lm->config->epsilon});
    tw_id gate = tw_lm_activate(lm, TW_LM_SILU,
                                tw_lm_linear(lm, "linear_attn.in_proj_z", x, own->values, false));
    read = tw_binary(b, TW_FN_MUL, tw_reshape(b, read, TW_DIMS(lm->rows, own->values)), gate);
    return tw_lm_linear(lm, "linear_attn.out_proj", read, lm->config->width, false);
}

/* Its B and C are the keys and the queries, and its groups are the key heads. */
static tw_id mamba2(tw_lm_builder *lm, const share *own, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_recurrent *settings = own->settings;
    tw_dtype dtype = lm->pass->dtype;
    int64_t heads = own->value_heads, mixed = own->values + 2 * own->keys;
    tw_id all =
        tw_lm_linear(lm, "mixer.in_proj", x, own->values + mixed + heads, settings->has_bias);
    tw_id steps = steps_of(lm, "mixer", tw_lm_columns(lm, all, own->values + mixed, heads));
    tw_lm_scanning given = {.log_decays = log_decays_of(lm, "mixer", steps), .strengths = TW_NONE};
    tw_id inputs = convolve(lm, "mixer.conv1d", tw_lm_columns(lm, all, own->values, mixed));
    tw_id values = heads_at(lm, inputs, 0, heads, settings->value_size);
    given.keys = heads_at(lm, inputs, own->values, own->key_heads, settings->key_size);
    given.queries =
        heads_at(lm, inputs, own->values + own->keys, own->key_heads, settings->key_size);
    given.values = tw_binary(b, TW_FN_MUL, values,
                             tw_reshape(b, tw_cast(b, steps, dtype), TW_DIMS(lm->rows, heads, 1)));
    tw_id read = tw_lm_scan(lm, &given);

    tw_lm_layer(lm, "mixer.gate_out", "Mul");
    tw_id direct = tw_reshape(b, tw_lm_vector(lm, "mixer.D", heads), TW_DIMS(heads, 1));
    read = tw_binary(b, TW_FN_ADD, read, tw_binary(b, TW_FN_MUL, values, direct));
    read = tw_binary(
        b, TW_FN_MUL, read,
        tw_lm_activate(lm, TW_LM_SILU, heads_at(lm, all, 0, heads, settings->value_size)));
    tw_lm_norm_form form = {lm->config->epsilon, .is_bare = true,
                            .spans_chips = lm->pass->tensor_parts > settings->key_heads};
    read = tw_reshape(b, read, TW_DIMS(lm->rows, own->key_heads, own->values / own->key_heads));
    read =
        tw_reshape(b, tw_lm_norm_as(lm, "mixer.norm", read, form), TW_DIMS(lm->rows, own->values));
    read = tw_binary(b, TW_FN_MUL, read, tw_lm_vector(lm, "mixer.norm.weight", own->values));
    return tw_lm_linear(lm, "mixer.out_proj", read, lm->config->width, settings->has_bias);
}

tw_id tw_lm_recurrence_branch(tw_lm_builder *lm, tw_id x) {
    const tw_lm_recurrent *settings = &lm->config->recurrent;
    int64_t key_heads = tw_lm_share(lm, settings->key_heads),
            value_heads = tw_lm_share(lm, settings->value_heads);
    share own = {settings, key_heads, value_heads, key_heads * settings->key_size,
                 value_heads * settings->value_size};
    return lm->config->family->recurrence == TW_LM_MAMBA2 ? mamba2(lm, &own, x)
                                                          : delta_rule(lm, &own, x);
}
