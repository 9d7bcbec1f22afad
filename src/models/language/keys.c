#include "models/language/keys.h"

#include "base/list.h"

#include <fnmatch.h>
#include <string.h>

#define QWENS "qwen2 qwen2_moe qwen3 qwen3_moe"
#define ROTARY "llama mistral mixtral gemma gemma2 gemma3_text " QWENS

/* Files keep keys from the models that they were derived from, and transformers ignores those. */
static const struct {
    const char *keys, *readers;
} particular[] = {
    {"intermediate_size num_key_value_heads head_dim rms_norm_eps rope_theta rope_scaling "
     "rope_parameters partial_rotary_factor original_max_position_embeddings",
     ROTARY},
    {"hidden_act", "llama mistral mixtral gemma " QWENS},
    {"hidden_activation", "gemma2 gemma3_text"},
    {"n_layer n_embd n_head n_inner n_positions layer_norm_epsilon scale_attn_weights "
     "activation_function",
     "gpt2"},
    {"attention_bias", "llama qwen3 qwen3_moe gemma gemma2 gemma3_text"},
    {"mlp_bias", "llama"},
    {"qkv_bias shared_expert_intermediate_size", "qwen2_moe"},
    {"num_experts_per_tok", "mixtral qwen2_moe qwen3_moe"},
    {"use_sliding_window", QWENS},
    {"layer_types", "mistral qwen2 qwen2_moe qwen3 gemma2 gemma3_text"},
    {"sliding_window_pattern rope_local_base_freq", "gemma3_text"},
    {"attn_logit_softcapping", "gemma2"},
    {"final_logit_softcapping query_pre_attn_scalar", "gemma2 gemma3_text"},
    {"moe_intermediate_size norm_topk_prob decoder_sparse_step mlp_only_layers",
     "qwen2_moe qwen3_moe"},
};

/* Patterns of keys that no forward pass in inference depends on. */
static const char *const harmless[] = {
    /* Where the file came from, and how a library loads and runs it */
    "_*", "*_version", "name_or_path", "model_name", "auto_map", "custom_pipelines", "unsloth_*",
    "transformers.js_config", "is_llama_config", "*_implementation", "use_cache", "use_bfloat16",
    "use_flash_att*", "flash_att*", "torchscript", "tf_legacy_loss", "chunk_size_feed_forward",
    "reorder_and_upcast_attn", "pretraining_tp", "return_dict*", "output_*s", "is_decoder",
    "tie_encoder_decoder",
    /* Remarks for people */
    "comment*", "note*", "remark*", "description", "license", "source",
    /* Training, and other heads */
    "*dropout*", "*_pdrop", "initializer_range", "gradient_checkpointing", "router_aux_loss_coef",
    "router_jitter_noise", "finetuned", "finetuning_task", "summary_*", "id2label", "label2id",
    "num_labels", "problem_type", "task_specific_params", "predict_special_tokens",
    /* The tokeniser */
    "*_token_id", "*_token_ids", "*_token_index", "*_token", "tokenizer_class", "prefix",
    "n_special", "n_ctx", "max_sequence_length", "max_seq_len*", "model_max_length", "seq_length",
    /* Sampling: generation here is greedy */
    "do_sample", "temperature", "top_[kp]", "typical_p", "*_penalty", "num_beam*", "early_stopping",
    "max_length", "min_length", "max_new_tokens", "*no_repeat_ngram_size", "num_return_sequences",
    "remove_invalid_values", "bad_words_ids", "*suppress_tokens",
    /* Gemma 2's files repeat their window under this name */
    "sliding_window_size"};

tw_json tw_lm_key(const tw_json *object, const char *key) {
    tw_json found = tw_json_get(object, key);
    found.value = json_is_null(found.value) ? NULL : found.value;
    return found;
}

tw_json tw_lm_either(const tw_json *object, const char *key, const char *other) {
    tw_json first = tw_lm_key(object, key), second = tw_lm_key(object, other);
    return first.value || !second.value ? first : second;
}

void tw_lm_remove_foreign_keys(tw_arena *arena, const tw_json *object, const char *family) {
    const char *word = tw_format(arena, " %s ", family);
    for (int i = 0; i < TW_LENGTH(particular); i++) {
        if (strstr(tw_format(arena, " %s ", particular[i].readers), word))
            continue;
        for (char *rest = tw_format(arena, "%s", particular[i].keys); rest;)
            json_object_del(object->value, strsep(&rest, " "));
    }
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

static tw_status refuse(const tw_json *key, const char *cause, tw_error *err) {
    tw_json_fail(key, err, "%s", cause);
    return err->status = TW_UNSUPPORTED;
}

tw_status tw_lm_refuse_features(const tw_json *object, tw_error *err) {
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
        {"use_mrope", "rotation by several coordinates is not modelled"}};
    for (int i = 0; i < TW_LENGTH(features); i++) {
        tw_json key = tw_lm_key(object, features[i][0]);
        if (key.value && !json_is_false(key.value))
            return refuse(&key, features[i][1], err);
    }
    tw_json causal = tw_lm_key(object, "is_causal");
    if (causal.value && !json_is_true(causal.value))
        return refuse(&causal, "bidirectional attention is not modelled", err);
    return refuse_other_heads(object, err);
}

/* Null and what is empty ask for nothing, and a number that is not finite sets no bound. */
static bool asks_nothing(const json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (tw_json_non_finite(json_array_get(value, i)))
            return true;
    return json_is_null(value) || tw_json_non_finite(value) ||
           (json_is_array(value) && !json_array_size(value)) ||
           (json_is_object(value) && !json_object_size(value));
}

static bool is_harmless(const char *key) {
    for (int i = 0; i < TW_LENGTH(harmless); i++)
        if (fnmatch(harmless[i], key, 0) == 0)
            return true;
    return false;
}

tw_status tw_lm_refuse_unread(const tw_json *object, tw_error *err) {
    const char *name;
    json_t *value;
    json_object_foreach(object->value, name, value) {
        if (tw_json_was_read(object, name) || asks_nothing(value) || is_harmless(name))
            continue;
        tw_json key = tw_json_get(object, name);
        return refuse(&key, "is not modelled; remove it if it does not change the arithmetic", err);
    }
    return TW_OK;
}
