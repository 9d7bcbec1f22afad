#include "models/language/parts.h"

#include <math.h>
#include <string.h>

bool tw_lm_works_by_sequence(const char *kind) {
    static const char *const kinds[] = {"Attention", "Scatter", "LatentExpansion",
                                        "LinearAttention", "CausalConv"};
    for (int i = 0; i < TW_LENGTH(kinds); i++)
        if (strcmp(kind, kinds[i]) == 0)
            return true;
    return false;
}

static tw_id mix_tokens(tw_lm_builder *lm, tw_id x) {
    if (lm->kind->mixer == TW_LM_RECURRENT)
        return tw_lm_recurrence_branch(lm, x);
    return lm->config->latent.rank ? tw_lm_latent_attention(lm, x) : tw_lm_attention(lm, x);
}

/* Gemma 4's experts and their router start again from the block's stream. */
static tw_id add_experts_beside(tw_lm_builder *lm, tw_id stream, tw_id dense) {
    tw_builder *b = &lm->b;
    int64_t width = lm->config->width;
    dense = tw_lm_norm(lm, "post_feedforward_layernorm_1", dense);
    tw_id normal = tw_lm_bare_norm(lm, "router.norm", stream);
    normal = tw_binary(b, TW_FN_MUL, normal, tw_lm_vector(lm, "router.scale", width));
    tw_lm_routing routing = tw_lm_route(lm, tw_lm_scale(lm, normal, 1 / sqrt((double)width)));
    routing.gates =
        tw_binary(b, TW_FN_MUL, routing.gates,
                  tw_lm_vector(lm, "router.per_expert_scale", lm->config->mixture.experts));
    tw_id routed =
        tw_lm_experts(lm, tw_lm_norm(lm, "pre_feedforward_layernorm_2", stream), &routing);
    return tw_binary(b, TW_FN_ADD, dense, tw_lm_norm(lm, "post_feedforward_layernorm_2", routed));
}

static tw_id feed_forward(tw_lm_builder *lm, tw_id stream, tw_id x) {
    bool has_experts = lm->kind->feed == TW_LM_EXPERTS;
    if (has_experts && !lm->config->family->has_experts_beside_mlp) {
        tw_lm_routing routing = tw_lm_route(lm, x);
        return tw_lm_experts(lm, x, &routing);
    }
    tw_id y = tw_lm_mlp(lm, tw_lm_module(lm, TW_LM_NAME_MLP), x, lm->config->inner);
    return has_experts ? add_experts_beside(lm, stream, y) : y;
}

static tw_id add_branch(tw_lm_builder *lm, tw_id x, tw_id branch, const char *norm) {
    return tw_binary(&lm->b, TW_FN_ADD, x,
                     tw_lm_scale(lm, tw_lm_norm(lm, norm, branch), lm->config->branch_scale));
}

static tw_id add_block(tw_lm_builder *lm, tw_id x) {
    const tw_lm_family *family = lm->config->family;
    const char *const *norms = family->norms;
    lm->section++;
    lm->weights = tw_format(lm->arena, "%s.%d.", tw_lm_module(lm, TW_LM_NAME_BLOCKS), lm->block);
    lm->layers = lm->pass->for_timing ? lm->kind->name : lm->weights;
    if (lm->kind->mixer != TW_LM_NO_MIXER)
        x = add_branch(lm, x, mix_tokens(lm, tw_lm_norm(lm, norms[0], x)), norms[1]);
    if (lm->kind->feed != TW_LM_NO_FEED)
        x = add_branch(lm, x, feed_forward(lm, x, tw_lm_norm(lm, norms[2], x)), norms[3]);
    if (family->has_experts_beside_mlp)
        x = tw_binary(&lm->b, TW_FN_MUL, x,
                      tw_lm_weight(lm, TW_LM_BUFFER, "layer_scalar", TW_DIMS(1)));
    lm->layers = lm->weights = "";
    return x;
}

static tw_id embedding_table(tw_lm_builder *lm) {
    const tw_lm_config *config = lm->config;
    tw_lm_holdings *holdings = lm->pass->holdings;
    lm->holding = !holdings ? NULL : config->tied ? &holdings->head : &holdings->embedding;
    tw_id table = tw_lm_weight(lm, config->tied ? TW_LM_MATRIX : TW_LM_PARAMETER,
                               tw_lm_module(lm, TW_LM_NAME_EMBEDDING),
                               TW_DIMS(tw_lm_padded(lm, config->vocabulary), config->width));
    if (holdings) {
        holdings->tied_bytes = holdings->head.weight_bytes;
        lm->holding = &holdings->embedding;
    }
    return table;
}

static tw_id embed(tw_lm_builder *lm, tw_id table) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    const tw_lm_pass *pass = lm->pass;
    tw_id tokens = tw_input(b, "tokens", &(tw_type){TW_I64, 2, {pass->batch, pass->tokens}});
    tw_id position = tw_input(b, "position", &(tw_type){TW_I64, 0, {0}});
    if (pass->fixes_position)
        position = tw_number(b, TW_I64, (double)pass->position);
    lm->positions =
        tw_binary(b, TW_FN_ADD, tw_iota(b, &(tw_type){TW_I64, 1, {pass->tokens}}, 0), position);
    tw_id x = tw_gather(b, table, tokens, 0);
    if (config->family->learns_positions) {
        tw_id places = tw_lm_weight(lm, TW_LM_PARAMETER, "wpe.weight",
                                    TW_DIMS(config->positions, config->width));
        x = tw_binary(b, TW_FN_ADD, x, tw_gather(b, places, lm->positions, 0));
    }
    if (config->attention[0].rotation.pairs)
        tw_lm_prepare_rotations(lm);
    x = tw_lm_scale(lm, x, config->embedding_scale);
    return tw_reshape(b, x, TW_DIMS(lm->rows, config->width));
}

/* Only the last token's logits are needed to choose the next. */
static tw_id predict(tw_lm_builder *lm, tw_id x, tw_id table) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    const tw_lm_pass *pass = lm->pass;
    lm->section++;
    lm->holding = pass->holdings ? &pass->holdings->head : NULL;
    if (!pass->for_training) {
        x = tw_reshape(b, x, TW_DIMS(pass->batch, pass->tokens, config->width));
        x = tw_reshape(b, tw_slice_axis(b, x, 1, pass->tokens - 1, 1),
                       TW_DIMS(pass->batch, config->width));
    }
    x = tw_lm_norm(lm, tw_lm_module(lm, TW_LM_NAME_LAST_NORM), x);
    if (config->tied) {
        tw_lm_layer(lm, "lm_head", "MatMul");
        x = tw_matmul(b, x, tw_lm_flip(lm, table));
    } else {
        x = tw_lm_linear(lm, "lm_head", x, tw_lm_padded(lm, config->vocabulary), false);
    }
    return tw_cast(b, tw_lm_cap(lm, tw_lm_scale(lm, x, config->logit_scale), config->logit_cap),
                   TW_F32);
}

tw_status tw_lm_graph(tw_arena *arena, const tw_lm_config *config, const tw_lm_pass *pass,
                      tw_graph **graph, tw_error *err) {
    *graph = tw_graph_create(arena, config->family->name);
    tw_lm_builder lm = {tw_builder_create(*graph, err),     arena,        config,       pass,
                        .rows = pass->batch * pass->tokens, .layers = "", .weights = ""};
    tw_lm_layer(&lm, "embedding", "Gather");
    tw_id table = embedding_table(&lm), x = embed(&lm, table);
    bool *is_built = TW_NEW(arena, bool, config->kinds.count);
    for (; lm.block < config->blocks && lm.b.status == TW_OK; lm.block++) {
        int kind = config->kind_of[lm.block];
        lm.kind = &config->kinds.items[kind];
        lm.holding = pass->holdings ? &pass->holdings->kinds[kind] : NULL;
        if (!pass->each_kind_once || !is_built[kind])
            x = add_block(&lm, x);
        is_built[kind] = true;
    }
    /* Without this, a graph of one block would compute that block for the last token alone. */
    if (pass->each_kind_once)
        tw_lm_extra_output(&lm, "hidden", x);
    tw_output(&lm.b, "logits", tw_lm_guard_room(&lm, predict(&lm, x, table)));
    for (int i = 0; i < lm.later_outputs.count; i++)
        tw_output(&lm.b, lm.later_outputs.items[i].name, lm.later_outputs.items[i].node);
    return lm.b.status;
}
