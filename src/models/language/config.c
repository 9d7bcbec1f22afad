#include "models/language/config.h"

#include "base/integer.h"
#include "base/list.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_BLOCKS = 1024, MOST_EXPERTS = 4096, MOST_HEADS = 4096, WIDEST = 1 << 20 };

static const tw_lm_family families[] = {
    {"llama", .theta = 1e4, .epsilon = 1e-6},
    {"mistral", .kv_heads = 8, .sliding_period = 1, .theta = 1e4, .epsilon = 1e-6},
    {"mixtral", .kv_heads = 8, .has_experts = true, .is_mixtral = true, .sliding_period = 1,
     .theta = 1e6, .epsilon = 1e-5},
    {"qwen2", .kv_heads = 32, .is_qwen = true, .qkv_bias = true, .theta = 1e4, .epsilon = 1e-6},
    {"qwen2_moe", .kv_heads = 16, .is_qwen = true, .qkv_bias = true, .has_experts = true,
     .theta = 1e4, .epsilon = 1e-6},
    {"qwen3", .kv_heads = 32, .is_qwen = true, .qk_norms = true, .theta = 1e4, .epsilon = 1e-6},
    {"qwen3_moe", .kv_heads = 4, .is_qwen = true, .qk_norms = true, .has_experts = true,
     .theta = 1e4, .epsilon = 1e-6},
    {"gemma", .kv_heads = 16, .is_gemma = true, .theta = 1e4, .epsilon = 1e-6},
    {"gemma2", .kv_heads = 4, .is_gemma = true, .post_norms = true, .sliding_period = 2,
     .theta = 1e4, .epsilon = 1e-6},
    {"gemma3_text", .kv_heads = 4, .is_gemma = true, .post_norms = true, .qk_norms = true,
     .sliding_period = 6, .theta = 1e6, .epsilon = 1e-6},
    {"gpt2", .is_gpt2 = true, .epsilon = 1e-5},
};

tw_json tw_lm_key(const tw_json *object, const char *key) {
    tw_json found = tw_json_get(object, key);
    found.value = json_is_null(found.value) ? NULL : found.value;
    return found;
}

static tw_json either(const tw_json *root, const char *key, const char *other) {
    tw_json found = tw_lm_key(root, key);
    return found.value || !other || !tw_lm_key(root, other).value ? found : tw_lm_key(root, other);
}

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

static tw_status read_family(tw_arena *arena, const tw_json *root, tw_lm_config *config,
                             tw_error *err) {
    tw_json key = tw_lm_key(root, "model_type");
    const char *name = "";
    TW_TRY(tw_json_string(&key, &name, err));
    tw_text known = {.arena = arena};
    for (const tw_lm_family *family = families; family < families + TW_LENGTH(families); family++) {
        config->family = family;
        if (strcasecmp(family->name, name) == 0)
            return TW_OK;
        tw_print(&known, "%s%s", known.length ? ", " : "", family->name);
    }
    if (!key.value)
        return tw_json_fail(&key, err, "is missing; these are supported: %s", known.bytes);
    return tw_json_fail(&key, err, "'%.80s' is not supported; these are: %s", name, known.bytes);
}

/* Classifiers share their model_type with the decoder, but end in another head. */
static tw_status refuse_other_heads(const tw_json *root, tw_error *err) {
    tw_json list = tw_lm_key(root, "architectures");
    for (int i = 0; i < tw_json_count(&list); i++) {
        tw_json entry = tw_json_at(&list, i);
        const char *name = "";
        TW_TRY(tw_json_string(&entry, &name, err));
        if (strstr(name, "Classification") || strstr(name, "QuestionAnswering"))
            return tw_json_fail(&entry, err, "'%.80s' is not modelled: it generates no tokens",
                                name);
    }
    return TW_OK;
}

static tw_status refuse_features(const tw_json *root, tw_error *err) {
    static const char *const features[][2] = {
        {"quantization_config",
         "a quantised checkpoint is not modelled; remove the key, and give --weights"},
        {"add_cross_attention", "cross-attention is not modelled"},
        {"is_encoder_decoder", "an encoder is not modelled"},
        {"use_bidirectional_attention", "bidirectional attention is not modelled"},
        {"scale_attn_by_inverse_layer_idx", "a scale that depends on the block is not modelled"},
        {"rope_interleaved", "interleaved rotary embeddings are not modelled"},
        {"kv_lora_rank", "latent attention is not modelled"},
        {"attention_chunk_size", "chunked attention is not modelled"},
        {"vision_config", "a vision tower is not modelled"}};
    for (int i = 0; i < TW_LENGTH(features); i++) {
        tw_json key = tw_lm_key(root, features[i][0]);
        if (key.value && !json_is_false(key.value)) {
            tw_json_fail(&key, err, "%s", features[i][1]);
            return err->status = TW_UNSUPPORTED;
        }
    }
    return refuse_other_heads(root, err);
}

static tw_status read_sizes(const tw_json *root, tw_lm_config *c, tw_error *err) {
    const tw_lm_family *family = c->family;
    TW_TRY(
        read_size(either(root, "num_hidden_layers", "n_layer"), MOST_BLOCKS, 0, &c->blocks, err));
    TW_TRY(read_size(either(root, "hidden_size", "n_embd"), WIDEST, 0, &c->width, err));
    TW_TRY(read_size(either(root, "num_attention_heads", "n_head"), MOST_HEADS, 0, &c->heads, err));
    TW_TRY(read_size(tw_lm_key(root, "vocab_size"), 1 << 24, 0, &c->vocabulary, err));
    TW_TRY(read_size(either(root, "intermediate_size", "n_inner"), WIDEST,
                     family->is_gpt2 ? 4 * c->width : 0, &c->inner, err));
    TW_TRY(read_size(either(root, "max_position_embeddings", "n_positions"), INT32_MAX,
                     family->is_gpt2 ? 1024 : INT32_MAX, &c->positions, err));
    tw_json kv_heads = tw_lm_key(root, "num_key_value_heads"), head = tw_lm_key(root, "head_dim");
    bool is_unsaid = family->kv_heads && !tw_json_get(root, "num_key_value_heads").value;
    TW_TRY(read_size(kv_heads, c->heads, is_unsaid ? tw_min(family->kv_heads, c->heads) : c->heads,
                     &c->kv_heads, err));
    if (c->heads % c->kv_heads)
        return tw_json_fail(&kv_heads, err, "%" PRId64 " does not divide the %" PRId64 " heads",
                            c->kv_heads, c->heads);
    int64_t usual = family->is_gemma                           ? 256
                    : family->qk_norms && !family->has_experts ? 128
                    : c->width % c->heads                      ? 0
                                                               : c->width / c->heads;
    if (!head.value && !usual)
        return tw_json_fail(root, err, "%" PRId64 " heads do not divide the width of %" PRId64,
                            c->heads, c->width);
    TW_TRY(read_size(head, 4096, usual, &c->head_size, err));
    if (c->head_size % 2 && !family->is_gpt2)
        return tw_json_fail(root, err, "rotary embeddings need heads of an even size");
    return TW_OK;
}

static tw_status read_arithmetic(const tw_json *root, tw_lm_config *c, tw_error *err) {
    static const char *const dtypes[] = {"float32", "float16", "bfloat16"};
    static const char *const activations[] = {"silu", "gelu",  "gelu_pytorch_tanh",
                                              "relu", "swish", "gelu_new"};
    static const tw_lm_activation meanings[] = {TW_LM_SILU, TW_LM_GELU, TW_LM_GELU_TANH,
                                                TW_LM_RELU, TW_LM_SILU, TW_LM_GELU_TANH};
    const tw_lm_family *family = c->family;
    tw_json dtype = either(root, "dtype", "torch_dtype");
    int choice = 0;
    TW_TRY(tw_json_choice(&dtype, dtypes, TW_LENGTH(dtypes), &choice, err));
    tw_dtype_from_name(dtypes[choice], &c->dtype);
    tw_json activation = family->is_gpt2      ? tw_lm_key(root, "activation_function")
                         : family->post_norms ? tw_lm_key(root, "hidden_activation")
                                              : tw_lm_key(root, "hidden_act");
    choice = family->is_gpt2 || family->is_gemma ? 2 : 0;
    TW_TRY(tw_json_choice(&activation, activations, TW_LENGTH(activations), &choice, err));
    c->activation = meanings[choice];
    /* The first Gemma's files say "gelu", and mean its tanh form. */
    if (c->activation == TW_LM_GELU && family->is_gemma && !family->post_norms)
        c->activation = TW_LM_GELU_TANH;

    bool scales;
    double depth;
    TW_TRY(read_real(either(root, "rms_norm_eps", "layer_norm_epsilon"), family->epsilon,
                     &c->epsilon, err));
    TW_TRY(read_flag(root, "scale_attn_weights", true, &scales, err));
    TW_TRY(read_real(tw_lm_key(root, "query_pre_attn_scalar"),
                     family->post_norms ? 256 : (double)c->head_size, &depth, err));
    c->attention_scale = scales ? 1 / sqrt(depth) : 1;
    bool caps = family->post_norms && !family->qk_norms;
    const char *cap_keys[] = {"attn_logit_softcapping", "final_logit_softcapping"};
    double *limits[] = {&c->attention_cap, &c->logit_cap}, usual[] = {50, 30};
    for (int i = 0; i < 2; i++)
        TW_TRY(read_real(tw_lm_key(root, cap_keys[i]),
                         caps && !tw_json_get(root, cap_keys[i]).value ? usual[i] : 0, limits[i],
                         err));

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

static tw_status read_windows(const tw_json *root, tw_lm_config *c, uint8_t *kinds, tw_error *err) {
    const tw_lm_family *family = c->family;
    tw_json window = tw_lm_key(root, "sliding_window"), types = tw_lm_key(root, "layer_types");
    tw_json first_key = tw_lm_key(root, "max_window_layers");
    bool slides;
    int64_t period, first = family->is_qwen ? 28 : 0;
    TW_TRY(read_flag(root, "use_sliding_window", family->sliding_period > 0, &slides, err));
    bool has_default = !tw_json_get(root, "sliding_window").value && !family->is_mixtral;
    c->window = slides && has_default ? 4096 : 0;
    if (slides)
        TW_TRY(tw_json_integer(&window, 1, INT32_MAX, &c->window, err));
    if (types.value)
        return read_layer_types(&types, c, kinds, err);
    if (c->window && family->is_qwen && family->has_experts)
        return tw_json_fail(&types, err, "is needed to say which blocks slide");
    TW_TRY(tw_json_integer(&first_key, 0, MOST_BLOCKS, &first, err));
    TW_TRY(read_size(tw_lm_key(root, "sliding_window_pattern"), MOST_BLOCKS,
                     tw_max(family->sliding_period, 1), &period, err));
    for (int i = 0; c->window && i < c->blocks; i++)
        kinds[i] = family->post_norms ? (i + 1) % period != 0 : i >= first;
    return TW_OK;
}

static tw_status read_experts(const tw_json *root, tw_lm_config *c, uint8_t *kinds, tw_error *err) {
    const tw_lm_family *family = c->family;
    tw_json experts = either(root, "num_local_experts", "num_experts");
    if (!family->has_experts)
        return experts.value ? tw_json_fail(&experts, err, "a model of this type has no experts")
                             : TW_OK;
    int64_t step;
    TW_TRY(read_size(experts, MOST_EXPERTS, 0, &c->experts, err));
    TW_TRY(read_size(tw_lm_key(root, "num_experts_per_tok"), tw_min(c->experts, 64), 0,
                     &c->experts_per_token, err));
    TW_TRY(read_size(tw_lm_key(root, "moe_intermediate_size"), WIDEST,
                     family->is_mixtral ? c->inner : 0, &c->expert_inner, err));
    if (family->qkv_bias)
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

tw_status tw_lm_read_config(tw_arena *arena, const tw_json *root, tw_lm_config *config,
                            tw_error *err) {
    *config = (tw_lm_config){.path = root->key};
    TW_TRY(read_family(arena, root, config, err));
    TW_TRY(refuse_features(root, err));
    TW_TRY(read_sizes(root, config, err));
    TW_TRY(read_arithmetic(root, config, err));
    uint8_t *kinds = TW_NEW(arena, uint8_t, config->blocks);
    config->kinds = kinds;
    TW_TRY(read_windows(root, config, kinds, err));
    TW_TRY(read_experts(root, config, kinds, err));
    for (int slides = 0; slides < 2 && !config->family->is_gpt2; slides++)
        TW_TRY(tw_lm_read_rotation(arena, root, config, slides, &config->rotations[slides], err));
    return TW_OK;
}
