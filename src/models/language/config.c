#include "models/language/config.h"

#include "base/file.h"
#include "base/integer.h"
#include "models/language/checkpoint.h"
#include "models/language/reader.h"

#include <math.h>

enum { MOST_EXPERTS = 4096, MOST_EXPERTS_IN_ALL = 1 << 15, LARGEST_VOCABULARY = 1 << 24 };

static void read_sizes(tw_lm_reader *r, tw_lm_config *c) {
    c->width = tw_lm_size(r, "hidden_size n_embd", TW_LM_WIDEST, 0);
    c->heads = tw_lm_size(r, "num_attention_heads n_head", TW_LM_MOST_HEADS, 0);
    c->vocabulary = tw_lm_size(r, "vocab_size", LARGEST_VOCABULARY, 0);
    c->positions =
        tw_lm_size(r, "max_position_embeddings n_positions", INT32_MAX, TW_LM_ANY_POSITION);
    if (tw_lm_whole(r, "hidden_size_per_layer_input", 0, TW_LM_WIDEST, 0))
        tw_lm_reject(r, "hidden_size_per_layer_input",
                     "an embedding for each block is not modelled. " TW_LM_OTHER_WAY);
    c->tied = tw_lm_flag(r, "tie_word_embeddings", false);
    c->epsilon = tw_lm_real(r, "rms_norm_eps layer_norm_epsilon", 1e-6);
    c->embedding_scale = tw_lm_real(r, "embedding_multiplier",
                                    c->family->scales_embedding ? sqrt((double)c->width) : 1);
    c->branch_scale = tw_lm_real(r, "residual_multiplier", 1);
    c->logit_scale = 1 / tw_lm_real(r, "logits_scaling", 1);
    c->logit_cap = tw_lm_real(r, "final_logit_softcapping", 0);
}

static void read_mlp(tw_lm_reader *r, tw_lm_config *c) {
    static const char *const activations[] = {"silu",  "gelu",  "gelu_pytorch_tanh", "relu",
                                              "relu2", "swish", "gelu_new"};
    static const tw_lm_activation meanings[] = {TW_LM_SILU,     TW_LM_GELU,         TW_LM_GELU_TANH,
                                                TW_LM_RELU,     TW_LM_RELU_SQUARED, TW_LM_SILU,
                                                TW_LM_GELU_TANH};
    tw_json key = tw_lm_find(r, "hidden_act hidden_activation mlp_hidden_act activation_function");
    c->activation = meanings[tw_lm_choice(r, key, activations, TW_LENGTH(activations))];
    if (c->activation == TW_LM_GELU && c->family->means_tanh_gelu)
        c->activation = TW_LM_GELU_TANH;
    c->mlp_bias = tw_lm_flag(r, "mlp_bias", false);
    bool has_mlp = c->family->has_experts_beside_mlp;
    for (int i = 0; i < c->kinds.count; i++)
        has_mlp |= c->kinds.items[i].feed == TW_LM_MLP;
    int64_t usual = tw_lm_lists(r, "n_inner") ? 4 * c->width : !has_mlp;
    c->inner =
        tw_lm_size(r, "intermediate_size_mlp intermediate_size n_inner", TW_LM_WIDEST, usual);
}

static void read_routing(tw_lm_reader *r, tw_lm_mixture *m) {
    m->groups = tw_lm_size(r, "n_group", m->experts, 1);
    if (m->groups > 1 && (m->experts % m->groups || m->experts == m->groups))
        tw_lm_reject(r, "n_group", "must divide the %" PRId64 " experts into groups of two or more",
                     m->experts);
    m->chosen_groups = tw_lm_size(r, "topk_group", m->groups, 1);
    int64_t eligible = m->experts / m->groups * m->chosen_groups;
    m->chosen = tw_lm_size(r, "num_experts_per_tok top_k_experts", tw_min(eligible, 64), 0);
    m->normalises_gates = tw_lm_flag(r, "norm_topk_prob", false);
    m->gate_scale = tw_lm_real(r, "routed_scaling_factor", 1);
}

static void read_mixture(tw_lm_reader *r, tw_lm_config *c) {
    static const char experts[] = "num_local_experts num_experts n_routed_experts";
    tw_lm_mixture *m = &c->mixture;
    int64_t blocks = 0;
    for (int i = 0; i < c->kinds.count; i++)
        blocks += c->kinds.items[i].feed == TW_LM_EXPERTS ? c->kinds.items[i].count : 0;
    if (!blocks)
        return;
    m->experts = tw_lm_size(r, experts, MOST_EXPERTS, 0);
    if (blocks * m->experts > MOST_EXPERTS_IN_ALL)
        tw_lm_reject(r, experts, "all blocks together are past the limit of %d experts",
                     MOST_EXPERTS_IN_ALL);
    read_routing(r, m);
    m->inner = tw_lm_size(
        r, tw_lm_lists(r, "moe_intermediate_size") ? "moe_intermediate_size" : "intermediate_size",
        TW_LM_WIDEST, 0);
    m->latent = tw_lm_whole(r, "moe_latent_size", 1, TW_LM_WIDEST, 0);
    static const char shared[] =
        "shared_expert_intermediate_size moe_shared_expert_intermediate_size";
    m->shared_inner = tw_lm_lists(r, shared)
                          ? tw_lm_size(r, shared, TW_LM_WIDEST, 0)
                          : m->inner * tw_lm_whole(r, "n_shared_experts", 0, 64, 0);
    m->slope = tw_lm_real(r, "swiglu_alpha", 1);
    m->limit = tw_lm_real(r, "swiglu_limit", 0);
}

static tw_status read_decoder(tw_arena *arena, const tw_json *root, const char *usual_type,
                              tw_lm_config *config, tw_error *err) {
    tw_json listed;
    TW_TRY(tw_lm_read_family(root, usual_type, &config->family, err));
    TW_TRY(tw_lm_refuse_features(root, err));
    TW_TRY(tw_lm_listed_keys(arena, root, config->family->keys, &listed, err));
    tw_lm_reader reader = {arena, &listed, root, config, err, TW_OK};
    tw_lm_read_blocks(&reader, config);
    read_sizes(&reader, config);
    read_mlp(&reader, config);
    read_mixture(&reader, config);
    tw_lm_read_mixers(&reader, config);
    return reader.status;
}

/* A wrapper's other keys are its vision tower's. Most own the head, and so say if that is tied. */
static tw_status read_wrapper(tw_arena *arena, const tw_json *root, const tw_lm_wrapper *wrapper,
                              tw_lm_config *c, tw_error *err) {
    TW_TRY(tw_lm_refuse_features(root, err));
    TW_PUSH(arena, c->notes, "Only the text decoder is modelled, and not the vision tower.");
    if (wrapper->tying == TW_LM_TIED_AS_DECODER)
        return TW_OK;
    tw_json key = tw_lm_key(root, "tie_word_embeddings");
    c->tied = wrapper->tying == TW_LM_TIED;
    return tw_json_flag(&key, &c->tied, err);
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
    const tw_lm_wrapper *wrapper = tw_lm_find_wrapper(root);
    tw_json decoder = wrapper ? tw_lm_key(root, "text_config") : *root;
    decoder.reads = &(tw_json_reads){.arena = arena};
    TW_TRY(read_decoder(arena, &decoder, wrapper ? wrapper->decoder : NULL, config, err));
    if (wrapper)
        TW_TRY(read_wrapper(arena, root, wrapper, config, err));
    tw_safetensors weights = weights_beside(arena, config->path);
    TW_TRY(read_dtype(arena, root, &decoder, &weights, config, err));
    if (config->tied && tw_lm_stores_own_head(arena, &weights, config->family)) {
        config->tied = false;
        TW_PUSH(arena, config->notes,
                "The stored lm_head differs from the embedding, so the two are not tied.");
    }
    TW_TRY(tw_lm_read_quantisation(arena, root, &decoder, &config->quantisation, err));
    return tw_lm_refuse_unread(&decoder, true, err);
}
