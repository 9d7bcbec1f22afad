#include "models/language/config.h"

#include "base/file.h"
#include "base/integer.h"
#include "base/list.h"
#include "models/language/checkpoint.h"

#include <math.h>

enum { MOST_BLOCKS = 1024, MOST_EXPERTS = 4096, MOST_HEADS = 4096, WIDEST = 1 << 20 };
enum { MOST_EXPERTS_IN_ALL = 1 << 15, LARGEST_VOCABULARY = 1 << 24, LARGEST_HEAD = 4096 };

/* With a default of 0, the key is required. */
static tw_status read_size(tw_json key, int64_t most, int64_t fallback, int64_t *size,
                           tw_error *err) {
    *size = fallback;
    if (!key.value && !fallback)
        return tw_json_fail(&key, err, "is missing");
    return tw_json_integer(&key, 1, most, size, err);
}

static tw_status read_flag(const tw_json *root, const char *name, bool fallback, bool *flag,
                           tw_error *err) {
    tw_json key = tw_lm_key(root, name);
    *flag = fallback;
    return tw_json_flag(&key, flag, err);
}

static tw_status read_real(tw_json key, double fallback, double *value, tw_error *err) {
    *value = fallback;
    return tw_json_real(&key, 1e-30, 1e30, value, err);
}

static tw_status read_sizes(const tw_json *root, tw_lm_config *c, tw_error *err) {
    const tw_lm_family *family = c->family;
    TW_TRY(read_size(tw_lm_either(root, "num_hidden_layers", "n_layer"), MOST_BLOCKS, 0, &c->blocks,
                     err));
    TW_TRY(read_size(tw_lm_either(root, "hidden_size", "n_embd"), WIDEST, 0, &c->width, err));
    TW_TRY(read_size(tw_lm_either(root, "num_attention_heads", "n_head"), MOST_HEADS, family->heads,
                     &c->heads, err));
    TW_TRY(read_size(tw_lm_key(root, "vocab_size"), LARGEST_VOCABULARY, family->vocabulary,
                     &c->vocabulary, err));
    TW_TRY(read_size(tw_lm_either(root, "intermediate_size", "n_inner"), WIDEST,
                     family->is_gpt2 ? 4 * c->width : 0, &c->inner, err));
    return read_size(tw_lm_either(root, "max_position_embeddings", "n_positions"), INT32_MAX,
                     family->is_gpt2 ? family->positions : TW_LM_ANY_POSITION, &c->positions, err);
}

static tw_status read_heads(const tw_json *root, tw_lm_config *c, tw_error *err) {
    const tw_lm_family *family = c->family;
    tw_json kv_heads = tw_lm_key(root, "num_key_value_heads"), head = tw_lm_key(root, "head_dim");
    bool is_unsaid = family->kv_heads && !tw_json_get(root, "num_key_value_heads").value;
    TW_TRY(read_size(kv_heads, c->heads, is_unsaid ? tw_min(family->kv_heads, c->heads) : c->heads,
                     &c->kv_heads, err));
    if (c->heads % c->kv_heads)
        return tw_json_fail(&kv_heads, err, "%" PRId64 " does not divide the %" PRId64 " heads",
                            c->kv_heads, c->heads);
    int64_t shared_out = c->width % c->heads ? 0 : c->width / c->heads;
    int64_t usual = family->head_size ? family->head_size : shared_out;
    if (!head.value && !usual)
        return tw_json_fail(root, err, "%" PRId64 " heads do not divide the width of %" PRId64,
                            c->heads, c->width);
    TW_TRY(read_size(head, LARGEST_HEAD, usual, &c->head_size, err));
    if (c->head_size % 2 && !family->is_gpt2)
        return tw_json_fail(root, err, "rotary embeddings need heads of an even size");
    return TW_OK;
}

static tw_status read_activation(const tw_json *root, tw_lm_config *c, tw_error *err) {
    static const char *const activations[] = {"silu", "gelu",  "gelu_pytorch_tanh",
                                              "relu", "swish", "gelu_new"};
    static const tw_lm_activation meanings[] = {TW_LM_SILU, TW_LM_GELU, TW_LM_GELU_TANH,
                                                TW_LM_RELU, TW_LM_SILU, TW_LM_GELU_TANH};
    const tw_lm_family *family = c->family;
    tw_json activation = family->is_gpt2      ? tw_lm_key(root, "activation_function")
                         : family->post_norms ? tw_lm_key(root, "hidden_activation")
                                              : tw_lm_key(root, "hidden_act");
    int choice = family->is_gpt2 || family->is_gemma ? 2 : 0;
    TW_TRY(tw_json_choice(&activation, activations, TW_LENGTH(activations), &choice, err));
    c->activation = meanings[choice];
    /* The first Gemma's files say "gelu", and mean its tanh form. */
    if (c->activation == TW_LM_GELU && family->is_gemma && !family->post_norms)
        c->activation = TW_LM_GELU_TANH;
    return TW_OK;
}

/* Here null is not the default, but no cap. */
static tw_status read_cap(const tw_json *root, const char *key, double usual, double *cap,
                          tw_error *err) {
    return read_real(tw_lm_key(root, key), tw_json_get(root, key).value ? 0 : usual, cap, err);
}

static tw_status read_scales(const tw_json *root, tw_lm_config *c, tw_error *err) {
    const tw_lm_family *family = c->family;
    bool scales;
    double depth;
    TW_TRY(read_real(tw_lm_either(root, "rms_norm_eps", "layer_norm_epsilon"), family->epsilon,
                     &c->epsilon, err));
    TW_TRY(read_flag(root, "scale_attn_weights", true, &scales, err));
    TW_TRY(read_real(tw_lm_key(root, "query_pre_attn_scalar"),
                     (double)(family->post_norms ? family->head_size : c->head_size), &depth, err));
    c->attention_scale = scales ? 1 / sqrt(depth) : 1;
    TW_TRY(read_cap(root, "attn_logit_softcapping", family->attention_cap, &c->attention_cap, err));
    return read_cap(root, "final_logit_softcapping", family->logit_cap, &c->logit_cap, err);
}

static tw_status read_biases(const tw_json *root, tw_lm_config *c, tw_error *err) {
    const tw_lm_family *family = c->family;
    TW_TRY(
        read_flag(root, "tie_word_embeddings", family->is_gpt2 || family->is_gemma, &c->tied, err));
    TW_TRY(read_flag(root, "attention_bias", family->is_gpt2, &c->output_bias, err));
    TW_TRY(read_flag(root, "qkv_bias", family->qkv_bias || c->output_bias, &c->qkv_bias, err));
    return read_flag(root, "mlp_bias", family->is_gpt2, &c->mlp_bias, err);
}

static tw_status read_layer_types(const tw_json *types, const tw_lm_config *c, uint8_t *kinds,
                                  tw_error *err) {
    static const char *const names[] = {"full_attention", "sliding_attention"};
    if (tw_json_count(types) != c->blocks)
        return tw_json_fail(types, err, "must have an entry for each of the %" PRId64 " blocks",
                            c->blocks);
    for (int i = 0, slides = 0; i < c->blocks; i++) {
        tw_json type = tw_json_at(types, i);
        TW_TRY(tw_json_choice(&type, names, TW_LENGTH(names), &slides, err));
        if (slides && !c->window)
            return tw_json_fail(&type, err, "slides, but there is no sliding_window");
        kinds[i] = (uint8_t)slides;
    }
    return TW_OK;
}

static bool block_slides(tw_lm_sliding rule, int64_t block, int64_t boundary, int64_t period) {
    switch (rule) {
    case TW_LM_LATE_ONES_SLIDE:
        return block >= boundary;
    case TW_LM_EARLY_EVEN_ONES_SLIDE:
        return block < boundary && block % 2 == 0;
    case TW_LM_ALL_BUT_EVERY_NTH_SLIDE:
        return (block + 1) % period != 0;
    default:
        return rule == TW_LM_ALL_SLIDE;
    }
}

static tw_status read_windows(const tw_json *root, tw_lm_config *c, uint8_t *kinds, tw_error *err) {
    const tw_lm_family *family = c->family;
    tw_json window = tw_lm_key(root, "sliding_window"), types = tw_lm_key(root, "layer_types");
    bool slides = family->sliding != TW_LM_NONE_SLIDE;
    if (!slides && window.value)
        return tw_json_fail(
            &window, err,
            "transformers gives a %s a window in its cache but not in its mask; remove "
            "the key, or give the model_type mistral",
            family->name);
    TW_TRY(
        read_flag(root, "use_sliding_window", slides && !family->slides_on_request, &slides, err));
    if (slides) {
        c->window = tw_json_get(root, "sliding_window").value ? 0 : family->window;
        TW_TRY(tw_json_integer(&window, 1, INT32_MAX, &c->window, err));
    }
    int64_t period, boundary = 28;
    tw_json boundary_key = tw_lm_key(root, "max_window_layers");
    TW_TRY(tw_json_integer(&boundary_key, 0, MOST_BLOCKS, &boundary, err));
    TW_TRY(read_size(tw_lm_key(root, "sliding_window_pattern"), MOST_BLOCKS,
                     tw_max(family->sliding_period, 1), &period, err));
    if (types.value)
        return read_layer_types(&types, c, kinds, err);
    for (int i = 0; c->window && i < c->blocks; i++)
        kinds[i] = block_slides(family->sliding, i, boundary, period);
    return TW_OK;
}

static tw_status read_experts(const tw_json *root, tw_lm_config *c, uint8_t *kinds, tw_error *err) {
    const tw_lm_family *family = c->family;
    tw_json experts = tw_lm_either(root, "num_local_experts", "num_experts");
    if (!family->has_experts)
        return experts.value ? tw_json_fail(&experts, err, "a model of this type has no experts")
                             : TW_OK;
    int64_t step;
    TW_TRY(read_size(experts, MOST_EXPERTS, 0, &c->experts, err));
    if (c->blocks * c->experts > MOST_EXPERTS_IN_ALL)
        return tw_json_fail(&experts, err, "all blocks together are past the limit of %d experts",
                            MOST_EXPERTS_IN_ALL);
    TW_TRY(read_size(tw_lm_key(root, "num_experts_per_tok"), tw_min(c->experts, 64), 0,
                     &c->experts_per_token, err));
    TW_TRY(read_size(tw_lm_key(root, "moe_intermediate_size"), WIDEST,
                     family->is_mixtral ? c->inner : 0, &c->expert_inner, err));
    if (family->has_shared_expert)
        TW_TRY(read_size(tw_lm_key(root, "shared_expert_intermediate_size"), WIDEST, 0,
                         &c->shared_inner, err));
    TW_TRY(read_flag(root, "norm_topk_prob", family->is_mixtral, &c->normalises_gates, err));
    TW_TRY(read_size(tw_lm_key(root, "decoder_sparse_step"), MOST_BLOCKS, 1, &step, err));
    for (int i = 0; i < c->blocks; i++)
        kinds[i] |= (i + 1) % step == 0 ? TW_LM_HAS_EXPERTS : 0;
    tw_json dense = tw_lm_key(root, "mlp_only_layers");
    TW_TRY(tw_json_expect_list(&dense, err));
    for (int i = 0; i < tw_json_count(&dense); i++) {
        tw_json entry = tw_json_at(&dense, i);
        int64_t block = 0;
        TW_TRY(tw_json_integer(&entry, 0, c->blocks - 1, &block, err));
        kinds[block] &= TW_LM_SLIDES;
    }
    return TW_OK;
}

static tw_status read_decoder(tw_arena *arena, const tw_json *root, const char *usual_type,
                              tw_lm_config *config, tw_error *err) {
    TW_TRY(tw_lm_read_family(arena, root, usual_type, &config->family, err));
    tw_lm_remove_foreign_keys(arena, root, config->family->name);
    TW_TRY(tw_lm_refuse_features(root, err));
    TW_TRY(read_sizes(root, config, err));
    TW_TRY(read_heads(root, config, err));
    TW_TRY(read_activation(root, config, err));
    TW_TRY(read_scales(root, config, err));
    TW_TRY(read_biases(root, config, err));
    uint8_t *kinds = TW_NEW(arena, uint8_t, config->blocks);
    config->kinds = kinds;
    TW_TRY(read_windows(root, config, kinds, err));
    TW_TRY(read_experts(root, config, kinds, err));
    for (int slides = 0; slides < 2 && !config->family->is_gpt2; slides++)
        TW_TRY(tw_lm_read_rotation(arena, root, config, slides, &config->rotations[slides], err));
    return TW_OK;
}

/* A wrapper's other keys are its vision tower's. It owns the head, so it says whether that is tied.
 */
static tw_status read_wrapper(tw_arena *arena, const tw_json *root, tw_lm_config *c,
                              tw_error *err) {
    TW_TRY(tw_lm_refuse_features(root, err));
    TW_PUSH(arena, c->notes, "Only the text decoder is modelled, and not the vision tower.");
    return read_flag(root, "tie_word_embeddings", true, &c->tied, err);
}

static tw_status read_dtype(tw_arena *arena, const tw_json *root, const tw_json *decoder,
                            const tw_safetensors *weights, tw_lm_config *c, tw_error *err) {
    static const char *const dtypes[] = {"float32", "float16", "bfloat16"};
    tw_json own = tw_lm_either(decoder, "dtype", "torch_dtype");
    tw_json key = own.value ? own : tw_lm_either(root, "dtype", "torch_dtype");
    int choice = 0;
    TW_TRY(tw_json_choice(&key, dtypes, TW_LENGTH(dtypes), &choice, err));
    tw_dtype_from_name(dtypes[choice], &c->dtype);
    if (own.value)
        return TW_OK;
    const char *source = key.value ? "as the model around it says"
                         : tw_lm_stored_dtype(arena, weights, c->family, &c->dtype)
                             ? "as its weights are stored"
                             : "by default; give the key \"dtype\", such as \"bfloat16\"";
    TW_PUSH(arena, c->notes,
            tw_format(arena, "The decoder's configuration gives no type, so it is taken as %s, %s.",
                      tw_dtypes[c->dtype].name, source));
    return TW_OK;
}

/* Timing needs no weights, so ones that cannot be read count as none. A run reports the cause. */
static tw_safetensors weights_beside(tw_arena *arena, const char *path) {
    tw_safetensors weights;
    tw_error ignored;
    if (tw_safetensors_open(arena, tw_folder_of(arena, path), &weights, &ignored) != TW_OK)
        weights = (tw_safetensors){0};
    return weights;
}

tw_status tw_lm_read_config(tw_arena *arena, const tw_json *root, tw_lm_config *config,
                            tw_error *err) {
    *config = (tw_lm_config){.path = root->key};
    const char *wrapped_type = tw_lm_wrapped_type(root);
    tw_json decoder = wrapped_type ? tw_lm_key(root, "text_config") : *root;
    decoder.reads = &(tw_json_reads){.arena = arena};
    TW_TRY(read_decoder(arena, &decoder, wrapped_type, config, err));
    if (wrapped_type)
        TW_TRY(read_wrapper(arena, root, config, err));
    tw_safetensors weights = weights_beside(arena, config->path);
    TW_TRY(read_dtype(arena, root, &decoder, &weights, config, err));
    if (config->tied && tw_lm_stores_own_head(arena, &weights, config->family)) {
        config->tied = false;
        TW_PUSH(arena, config->notes,
                "The stored lm_head differs from the embedding, so the two are not tied.");
    }
    return tw_lm_refuse_unread(&decoder, err);
}
