/* The settings of attention, latent attention and recurrences. */
#include "models/language/reader.h"

#include "base/integer.h"

#include <math.h>
#include <stdlib.h>

static void require_divisor(tw_lm_reader *r, const char *names, int64_t divisor, int64_t heads) {
    if (heads % divisor)
        tw_lm_reject(r, names, "%" PRId64 " does not divide the %" PRId64 " heads", divisor, heads);
}

static tw_lm_heads read_heads(tw_lm_reader *r) {
    static const char kv_heads[] = "num_key_value_heads";
    const tw_lm_config *c = r->config;
    bool is_given = tw_lm_key(r->file, kv_heads).value;
    tw_lm_heads heads = {
        .kv_heads = tw_min(
            tw_lm_size(r, kv_heads, is_given ? c->heads : TW_LM_MOST_HEADS, c->heads), c->heads)};
    require_divisor(r, kv_heads, heads.kv_heads, c->heads);
    if (!tw_lm_find(r, "head_dim").value && c->width % c->heads)
        tw_lm_reject_at(r, r->root,
                        tw_format(r->arena, "%" PRId64 " heads do not divide the width of %" PRId64,
                                  c->heads, c->width));
    heads.size = tw_lm_size(r, "head_dim", TW_LM_LARGEST_HEAD, tw_max(c->width / c->heads, 1));
    double depth = tw_lm_real(r, "query_pre_attn_scalar", (double)heads.size);
    heads.scale = tw_lm_real(r, "attention_multiplier",
                             tw_lm_flag(r, "scale_attn_weights", true) ? 1 / sqrt(depth) : 1);
    return heads;
}

/* transformers saves the full blocks' sizes as an entry for each of them. */
static void read_each_block(tw_lm_reader *r, const tw_json *entries, tw_lm_heads *full) {
    static const char *const keys[] = {"head_dim", "num_key_value_heads"};
    const tw_lm_config *c = r->config;
    int64_t unlisted = 0;
    for (int i = 0; i < c->kinds.count; i++)
        unlisted += c->kinds.items[i].mixer == TW_LM_FULL ? c->kinds.items[i].count : 0;
    const char *name;
    json_t *value, *first = NULL;
    bool are_alike = true;
    json_object_foreach(entries->value, name, value) {
        tw_json entry = tw_json_get(entries, name);
        long block = strtol(name, NULL, 10);
        first = first ? first : value;
        are_alike &= block >= 0 && block < c->blocks &&
                     c->kinds.items[c->kind_of[block]].mixer == TW_LM_FULL &&
                     json_equal(value, first);
        unlisted--;
        if (r->status == TW_OK)
            r->status = tw_json_expect_keys(&entry, keys, TW_LENGTH(keys), 0, r->err);
        full->size =
            tw_lm_whole_at(r, tw_lm_key(&entry, keys[0]), 1, TW_LM_LARGEST_HEAD, full->size);
        full->kv_heads = tw_lm_whole_at(r, tw_lm_key(&entry, keys[1]), 1, c->heads, full->kv_heads);
    }
    if (!are_alike || (first && unlisted) || !json_is_object(entries->value))
        tw_lm_reject_at(
            r, entries,
            "is modelled only with one and the same entry for each block of full attention");
}

/* Gemma 4's full blocks have heads of their own. */
static void read_full_heads(tw_lm_reader *r, tw_lm_heads *full) {
    tw_json entries = tw_lm_find(r, "per_layer_config");
    full->keys_are_values = tw_lm_flag(r, "attention_k_eq_v", false);
    if (entries.value) {
        read_each_block(r, &entries, full);
    } else {
        full->size = tw_lm_size(r, "global_head_dim", TW_LM_LARGEST_HEAD, full->size);
        if (full->keys_are_values)
            full->kv_heads =
                tw_lm_size(r, "num_global_key_value_heads", r->config->heads, full->kv_heads);
    }
    require_divisor(r, "per_layer_config num_global_key_value_heads", full->kv_heads,
                    r->config->heads);
}

static void read_latent(tw_lm_reader *r, tw_lm_config *c) {
    tw_lm_latent *latent = &c->latent;
    latent->rank = tw_lm_size(r, "kv_lora_rank", TW_LM_WIDEST, 0);
    latent->query_rank = tw_lm_whole(r, "q_lora_rank", 1, TW_LM_WIDEST, 0);
    latent->still = tw_lm_size(r, "qk_nope_head_dim", TW_LM_LARGEST_HEAD, 0);
    latent->rotated = tw_lm_size(r, "qk_rope_head_dim", TW_LM_LARGEST_HEAD, 0);
    latent->value_size = tw_lm_size(r, "v_head_dim", TW_LM_LARGEST_HEAD, 0);
    tw_lm_heads *heads = c->attention;
    *heads = (tw_lm_heads){.kv_heads = 1, .size = latent->still + latent->rotated};
    tw_lm_read_rotation(r, false, latent->rotated, &heads->rotation);
    heads->scale = heads->rotation.latent_gain / sqrt((double)heads->size);
    c->attention[1] = *heads;
    latent->picked = tw_lm_whole(r, "index_topk", 1, INT32_MAX, 0);
    if (!latent->picked)
        return;
    if (!latent->query_rank)
        tw_lm_reject(r, "q_lora_rank", "is missing, and an indexer needs it");
    latent->index_heads = tw_lm_size(r, "index_n_heads", TW_LM_MOST_HEADS, 0);
    latent->index_size = tw_lm_whole(r, "index_head_dim", latent->rotated, TW_LM_LARGEST_HEAD, 0);
    latent->index_interleaves = tw_lm_flag(r, "indexer_rope_interleave", false);
}

/* An upper end that is not a plain number is infinite: transformers spells that in two ways. */
static void read_step_limits(tw_lm_reader *r, tw_lm_recurrent *recurrent) {
    tw_json limits = tw_lm_find(r, "time_step_limit");
    recurrent->longest_step = INFINITY;
    if (limits.value && tw_json_count(&limits) != 2)
        tw_lm_reject_at(r, &limits, "expected a list of the least step and the longest");
    if (!limits.value || r->status != TW_OK)
        return;
    tw_json least = tw_json_at(&limits, 0), longest = tw_json_at(&limits, 1);
    r->status = tw_json_real(&least, 0, 1e30, &recurrent->least_step, r->err);
    if (r->status == TW_OK && !tw_json_non_finite(longest.value) &&
        !json_object_get(longest.value, "__float__"))
        r->status = tw_json_real(&longest, 0, 1e30, &recurrent->longest_step, r->err);
}

static void read_recurrent(tw_lm_reader *r, tw_lm_recurrent *recurrent) {
    static const char key_heads[] = "linear_num_key_heads n_groups";
    enum { MOST_TAPS = 64 };
    recurrent->key_heads = tw_lm_size(r, key_heads, TW_LM_MOST_HEADS, 0);
    recurrent->key_size =
        tw_lm_size(r, "linear_key_head_dim ssm_state_size", TW_LM_LARGEST_HEAD, 0);
    recurrent->value_heads =
        tw_lm_size(r, "linear_num_value_heads mamba_num_heads", TW_LM_MOST_HEADS, 0);
    recurrent->value_size =
        tw_lm_size(r, "linear_value_head_dim mamba_head_dim", TW_LM_LARGEST_HEAD, 0);
    require_divisor(r, key_heads, recurrent->key_heads, recurrent->value_heads);
    recurrent->taps = tw_lm_size(r, "linear_conv_kernel_dim conv_kernel", MOST_TAPS, 0);
    recurrent->has_bias = tw_lm_flag(r, "use_bias", false);
    recurrent->has_tap_bias = tw_lm_flag(r, "use_conv_bias", false);
    read_step_limits(r, recurrent);
}

void tw_lm_read_mixers(tw_lm_reader *r, tw_lm_config *c) {
    bool has_bias = tw_lm_flag(r, "attention_bias", false);
    c->qkv_bias = tw_lm_flag(r, "qkv_bias", has_bias);
    c->output_bias = has_bias && !c->family->lacks_output_bias;
    c->attention_cap = tw_lm_real(r, "attn_logit_softcapping", 0);
    c->qk_norms = tw_lm_flag(r, "use_qk_norm", true) ? c->family->qk_norms : TW_LM_NO_NORMS;
    c->interleaves = tw_lm_flag(r, "rope_interleave", false);
    if (tw_lm_flag(r, "attn_temperature_tuning", false)) {
        c->query_gain = tw_lm_real(r, "attn_scale", 0);
        c->query_period = tw_lm_real(r, "floor_scale", 1);
    }
    if (c->family->recurrence)
        read_recurrent(r, &c->recurrent);
    if (tw_lm_lists(r, "kv_lora_rank")) {
        read_latent(r, c);
        return;
    }
    c->attention[0] = c->attention[1] = read_heads(r);
    read_full_heads(r, c->attention);
    for (int slides = 0; slides < 2 && tw_lm_lists(r, "rope_parameters"); slides++)
        tw_lm_read_rotation(r, slides, c->attention[slides].size, &c->attention[slides].rotation);
}
