#include "models/language/keys.h"

#include "base/list.h"

#include <fnmatch.h>
#include <string.h>

/* Files keep keys from the models that they were derived from, and transformers ignores these
 * wherever a family does not read them. */
static const char inherited[] =
    " intermediate_size num_key_value_heads head_dim rms_norm_eps rope_theta rope_scaling "
    "rope_parameters partial_rotary_factor original_max_position_embeddings hidden_act "
    "hidden_activation n_layer n_embd n_head n_inner n_positions layer_norm_epsilon "
    "scale_attn_weights activation_function attention_bias mlp_bias qkv_bias "
    "shared_expert_intermediate_size num_experts_per_tok use_sliding_window max_window_layers "
    "layer_types sliding_window_pattern rope_local_base_freq attn_logit_softcapping "
    "final_logit_softcapping query_pre_attn_scalar moe_intermediate_size norm_topk_prob "
    "decoder_sparse_step mlp_only_layers ";

/* For these, null is not the default, but none. */
static const char nullable[] = " num_key_value_heads sliding_window attn_logit_softcapping "
                               "final_logit_softcapping q_lora_rank attention_chunk_size "
                               "rope_interleave norm_topk_prob ";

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
    "aux_loss_alpha", "seq_aux", "ep_size", "num_logits_to_keep",
    /* Heads that guess further tokens, which the decoder does not depend on */
    "num_nextn_predict_layers", "mtp_*", "num_mtp_*", "use_mtp",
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

static bool is_among(const char *words, const char *key) {
    size_t length = strlen(key);
    for (const char *at = words; length && (at = strstr(at + 1, key));)
        if (at[-1] == ' ' && at[length] == ' ' && !strchr(key, ' '))
            return true;
    return false;
}

/* JSON with single quotes, or a bare word. */
static json_t *value_of(tw_arena *arena, char *text) {
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    return tw_json_keep(arena, value ? value : json_string(text));
}

static bool are_equal(const json_t *a, const json_t *b) {
    return json_is_number(a) && json_is_number(b) ? json_number_value(a) == json_number_value(b)
                                                  : json_equal(a, b);
}

static tw_status list_key(tw_arena *arena, const tw_json *object, char *word, json_t *listed,
                          tw_error *err) {
    bool is_ignored = *word == '-';
    const char *name = strsep(&word, "=") + is_ignored;
    tw_json given = tw_json_get(object, name);
    json_t *value = given.value;
    if (is_ignored) {
        json_object_del(listed, name);
        return TW_OK;
    }
    if (word && *word == '=') {
        const char *cause = tw_format(arena, "is modelled only as %s", word + 1);
        value = value_of(arena, word + 1);
        if (given.value && !json_is_null(given.value) && !are_equal(given.value, value) &&
            !is_among(inherited, name))
            return tw_lm_refuse(&given, cause, err);
    } else if (!value || (json_is_null(value) && !is_among(nullable, name))) {
        value = word ? value_of(arena, word) : json_null();
    }
    return json_object_set(listed, name, value) == 0 ? TW_OK
                                                     : tw_fail(err, TW_SYSTEM, "out of memory");
}

tw_status tw_lm_listed_keys(tw_arena *arena, const tw_json *object, const char *list,
                            tw_json *listed, tw_error *err) {
    *listed = *object;
    listed->value = tw_json_keep(arena, json_object());
    for (char *rest = tw_format(arena, "%s", list); rest && *rest;)
        TW_TRY(list_key(arena, object, strsep(&rest, " "), listed->value, err));
    return TW_OK;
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

tw_status tw_lm_refuse(const tw_json *key, const char *cause, tw_error *err) {
    tw_json_fail(key, err, "%s. " TW_LM_OTHER_WAY, cause);
    return err->status = TW_UNSUPPORTED;
}

tw_status tw_lm_refuse_features(const tw_json *object, tw_error *err) {
    static const char *const features[][2] = {
        {"add_cross_attention", "cross-attention is not modelled"},
        {"is_encoder_decoder", "an encoder is not modelled"},
        {"use_bidirectional_attention", "bidirectional attention is not modelled"},
        {"scale_attn_by_inverse_layer_idx", "a scale that depends on the block is not modelled"},
        {"rope_interleaved", "interleaved rotary embeddings are not modelled"},
        {"use_mrope", "rotation by several coordinates is not modelled"}};
    for (int i = 0; i < TW_LENGTH(features); i++) {
        tw_json key = tw_lm_key(object, features[i][0]);
        const char *scope = json_string_value(key.value);
        if (key.value && !json_is_false(key.value) && !(scope && strcmp(scope, "vision") == 0))
            return tw_lm_refuse(&key, features[i][1], err);
    }
    tw_json causal = tw_lm_key(object, "is_causal");
    if (causal.value && !json_is_true(causal.value))
        return tw_lm_refuse(&causal, "bidirectional attention is not modelled", err);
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

tw_status tw_lm_refuse_unread(const tw_json *object, bool is_decoder, tw_error *err) {
    const char *name;
    json_t *value;
    json_object_foreach(object->value, name, value) {
        if (tw_json_was_read(object, name) || asks_nothing(value) || is_harmless(name) ||
            (is_decoder && is_among(inherited, name)))
            continue;
        tw_json key = tw_json_get(object, name);
        return tw_lm_refuse(&key, "is not modelled; remove it if it does not change the arithmetic",
                            err);
    }
    return TW_OK;
}
