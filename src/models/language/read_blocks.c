/* Which kind each block is: by a list in the file, or by its family's rule. */
#include "models/language/reader.h"

#include "base/integer.h"

#include <string.h>

/* The list, if there is one, which has an entry for each block. */
static tw_json list_by_block(tw_lm_reader *r, const char *name) {
    tw_json list = tw_lm_find(r, name);
    if (list.value && tw_json_count(&list) != r->config->blocks) {
        tw_lm_reject(r, name, "must have an entry for each of the %" PRId64 " blocks",
                     r->config->blocks);
        list.value = NULL;
    }
    return list;
}

static void read_windows(tw_lm_reader *r, tw_lm_config *c) {
    tw_json given = tw_lm_key(r->file, "sliding_window");
    if (c->family->sliding == TW_LM_NONE_SLIDE && given.value)
        tw_lm_reject_at(r, &given,
                        tw_format(r->arena,
                                  "transformers gives a %s a window in its cache but not in its "
                                  "mask; remove the key, or give the model_type mistral",
                                  c->family->name));
    if (tw_lm_flag(r, "use_sliding_window", true))
        c->window = tw_lm_whole(r, "sliding_window", 1, INT32_MAX, 0);
    c->span = tw_lm_whole(r, "attention_chunk_size", 1, INT32_MAX, 0);
}

/* Despite its name, no_rope_layers has a 1 for each block that does rotate. */
static void read_rotations(tw_lm_reader *r, tw_lm_kind *blocks) {
    int64_t period = tw_lm_whole(r, "no_rope_layer_interval", 1, TW_LM_MOST_BLOCKS, 0);
    tw_json list = tw_lm_find(r, "no_rope_layers");
    if (!json_is_array(list.value) || tw_json_count(&list))
        list = list_by_block(r, "no_rope_layers");
    for (int i = 0; i < r->config->blocks; i++)
        blocks[i].skips_rotation = tw_json_count(&list)
                                       ? !tw_lm_whole_at(r, tw_json_at(&list, i), 0, 1, 1)
                                       : period && (i + 1) % period == 0;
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

static void follow_mixer_rule(tw_lm_reader *r, tw_lm_kind *blocks) {
    const tw_lm_config *c = r->config;
    int64_t boundary = tw_lm_whole(r, "max_window_layers", 0, TW_LM_MOST_BLOCKS, 28);
    int64_t period =
        tw_lm_size(r, "sliding_window_pattern full_attention_interval", TW_LM_MOST_BLOCKS, 1);
    for (int i = 0; i < c->blocks; i++) {
        if (c->window && block_slides(c->family->sliding, i, boundary, period))
            blocks[i].mixer = TW_LM_SLIDING;
        if (c->span && !blocks[i].skips_rotation)
            blocks[i].mixer = TW_LM_CHUNKED;
        if (c->family->recurrence && (i + 1) % period)
            blocks[i].mixer = TW_LM_RECURRENT;
    }
}

static void read_mixers(tw_lm_reader *r, tw_lm_kind *blocks) {
    static const char *const lacks[] = {NULL, "slides, but there is no sliding_window",
                                        "is chunked, but there is no attention_chunk_size",
                                        "a model of this type has no linear attention"};
    const char *const names[] = {tw_lm_lists(r, "index_topk") ? "indexed_attention"
                                                              : "full_attention",
                                 "sliding_attention", "chunked_attention", "linear_attention"};
    const tw_lm_config *c = r->config;
    const bool is_possible[] = {true, c->window > 0, c->span > 0,
                                c->family->recurrence != TW_LM_NO_RECURRENCE};
    tw_json types = list_by_block(r, "layer_types"), indexers = list_by_block(r, "indexer_types");
    if (!types.value)
        follow_mixer_rule(r, blocks);
    for (int i = 0; i < tw_json_count(&types); i++) {
        tw_json type = tw_json_at(&types, i);
        blocks[i].mixer = (tw_lm_mixer)tw_lm_choice(r, type, names, TW_LENGTH(names));
        if (!is_possible[blocks[i].mixer])
            tw_lm_reject_at(r, &type, lacks[blocks[i].mixer]);
    }
    for (int i = 0; i < tw_json_count(&indexers); i++)
        tw_lm_choice(r, tw_json_at(&indexers, i), (const char *[]){"full"}, 1);
    if (c->family->ends_with_full_attention)
        blocks[c->blocks - 1].mixer = TW_LM_FULL;
}

static void mark_listed(tw_lm_reader *r, const char *name, tw_lm_feed feed, tw_lm_kind *blocks) {
    tw_json list = tw_lm_find(r, name);
    if (list.value && !json_is_array(list.value))
        tw_lm_reject(r, name, "expected a list of blocks");
    for (int i = 0; i < tw_json_count(&list); i++)
        blocks[tw_lm_whole_at(r, tw_json_at(&list, i), 0, r->config->blocks - 1, 0)].feed = feed;
}

static void read_feeds(tw_lm_reader *r, tw_lm_kind *blocks) {
    static const char *const names[] = {"dense", "sparse"};
    if (!tw_lm_lists(r, "num_experts") || !tw_lm_flag(r, "enable_moe_block", true))
        return;
    int64_t step =
        tw_lm_size(r, "decoder_sparse_step interleave_moe_layer_step", TW_LM_MOST_BLOCKS, 1);
    int64_t first = tw_lm_whole(r, "first_k_dense_replace", 0, TW_LM_MOST_BLOCKS, 0);
    bool follows_rule = !tw_lm_find(r, "moe_layers").value;
    for (int i = 0; i < r->config->blocks; i++)
        blocks[i].feed =
            follows_rule && i >= first && (i + 1) % step == 0 ? TW_LM_EXPERTS : TW_LM_MLP;
    mark_listed(r, "moe_layers", TW_LM_EXPERTS, blocks);
    mark_listed(r, "mlp_only_layers", TW_LM_MLP, blocks);
    tw_json types = list_by_block(r, "mlp_layer_types");
    for (int i = 0; i < tw_json_count(&types); i++)
        blocks[i].feed =
            (tw_lm_feed)tw_lm_choice(r, tw_json_at(&types, i), names, TW_LENGTH(names));
}

/* Blocks of one branch each, as a list of words or a letter for each. */
static tw_lm_kind *read_pattern(tw_lm_reader *r, tw_lm_config *c) {
    static const char key[] = "layers_block_type hybrid_override_pattern", letters[] = "M*E-";
    static const char *const words[] = {"linear_attention", "full_attention", "moe", "mlp", "mamba",
                                        "attention"};
    static const tw_lm_kind meanings[] = {{TW_LM_RECURRENT, .feed = TW_LM_NO_FEED},
                                          {TW_LM_FULL, .feed = TW_LM_NO_FEED},
                                          {TW_LM_NO_MIXER, .feed = TW_LM_EXPERTS},
                                          {TW_LM_NO_MIXER, .feed = TW_LM_MLP}};
    tw_json pattern = tw_lm_find(r, key);
    const char *text = json_string_value(pattern.value);
    int64_t count = text ? (int64_t)strlen(text) : tw_json_count(&pattern);
    if (count < 1 || count > TW_LM_MOST_BLOCKS || (text && text[strspn(text, letters)]))
        tw_lm_reject(r, key, "must give 1 to %d blocks, by name or as the letters %s",
                     TW_LM_MOST_BLOCKS, letters);
    if (tw_lm_whole(r, "num_hidden_layers", 1, TW_LM_MOST_BLOCKS, count) != count)
        tw_lm_reject(r, key, "has %" PRId64 " blocks, which is not num_hidden_layers", count);
    c->blocks = r->status == TW_OK ? count : 0;
    tw_lm_kind *blocks = TW_NEW(r->arena, tw_lm_kind, c->blocks);
    for (int i = 0; i < c->blocks; i++)
        blocks[i] =
            meanings[text ? strchr(letters, text[i]) - letters
                          : tw_lm_choice(r, tw_json_at(&pattern, i), words, TW_LENGTH(words)) %
                                TW_LENGTH(meanings)];
    return blocks;
}

static void gather_kinds(tw_arena *arena, tw_lm_kind *blocks, tw_lm_config *c) {
    static const char *const mixers[] = {"", "sliding_", "chunked_", "linear_", "feed_"};
    static const char *const feeds[] = {"", "expert_", "mixing_"};
    tw_table known = {0};
    c->kind_of = TW_NEW(arena, int, c->blocks);
    for (int i = 0; i < c->blocks; i++) {
        tw_lm_kind *block = &blocks[i];
        block->name = tw_format(arena, "%s%s%sblocks.", block->skips_rotation ? "unrotated_" : "",
                                mixers[block->mixer], feeds[block->feed]);
        if (tw_table_get_name(&known, block->name) < 0) {
            tw_table_put_name(arena, &known, block->name, c->kinds.count);
            TW_PUSH(arena, c->kinds, *block);
        }
        c->kind_of[i] = (int)tw_table_get_name(&known, block->name);
        c->kinds.items[c->kind_of[i]].count++;
    }
}

void tw_lm_read_blocks(tw_lm_reader *r, tw_lm_config *config) {
    read_windows(r, config);
    if (tw_lm_lists(r, "hybrid_override_pattern")) {
        gather_kinds(r->arena, read_pattern(r, config), config);
        return;
    }
    config->blocks = tw_lm_size(r, "num_hidden_layers n_layer", TW_LM_MOST_BLOCKS, 0);
    tw_lm_kind *blocks = TW_NEW(r->arena, tw_lm_kind, config->blocks);
    read_rotations(r, blocks);
    read_mixers(r, blocks);
    read_feeds(r, blocks);
    gather_kinds(r->arena, blocks, config);
}
