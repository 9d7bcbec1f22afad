#include "models/language/parts.h"

#include "models/language/checkpoint.h"

#include <math.h>

const char *const tw_lm_kind_names[TW_LM_KINDS] = {"blocks.", "sliding_blocks.", "expert_blocks.",
                                                   "sliding_expert_blocks."};

static tw_id feed_forward(tw_lm_builder *lm, tw_id x) {
    const tw_lm_config *config = lm->config;
    if (lm->kind & TW_LM_HAS_EXPERTS)
        return tw_lm_experts(lm, x);
    if (!config->family->is_gpt2)
        return tw_lm_gated_mlp(lm, "mlp", tw_lm_mlp_names, x, config->inner);
    tw_id hidden = tw_lm_linear(lm, "mlp.c_fc", x, tw_lm_share(lm, config->inner), true);
    return tw_lm_linear(lm, "mlp.c_proj", tw_lm_activate(lm, hidden), config->width, true);
}

static tw_id add_branch(tw_lm_builder *lm, tw_id x, tw_id branch, const char *post_norm) {
    branch = tw_lm_sum_chips(lm, branch);
    if (lm->config->family->post_norms)
        branch = tw_lm_norm(lm, post_norm, branch);
    return tw_binary(&lm->b, TW_FN_ADD, x, branch);
}

static tw_id add_block(tw_lm_builder *lm, tw_id x) {
    const tw_lm_family *family = lm->config->family;
    lm->section++;
    lm->weights = tw_format(lm->arena, "%s.%d.", family->is_gpt2 ? "h" : "layers", lm->block);
    lm->layers = lm->pass->for_timing ? tw_lm_kind_names[lm->kind] : lm->weights;
    tw_id normal = tw_lm_norm(lm, family->is_gpt2 ? "ln_1" : "input_layernorm", x);
    x = add_branch(lm, x, tw_lm_attention(lm, normal), "post_attention_layernorm");
    normal = tw_lm_norm(lm,
                        family->is_gpt2      ? "ln_2"
                        : family->post_norms ? "pre_feedforward_layernorm"
                                             : "post_attention_layernorm",
                        x);
    x = add_branch(lm, x, feed_forward(lm, normal), "post_feedforward_layernorm");
    lm->layers = lm->weights = "";
    return x;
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
    if (config->family->is_gpt2) {
        tw_id places = tw_lm_weight(lm, "wpe.weight", TW_DIMS(config->positions, config->width));
        x = tw_binary(b, TW_FN_ADD, x, tw_gather(b, places, lm->positions, 0));
    } else {
        tw_lm_prepare_rotations(lm);
    }
    if (config->family->is_gemma)
        x = tw_binary_number(b, TW_FN_MUL, x, sqrt((double)config->width));
    return tw_lm_sum_chips(lm, tw_reshape(b, x, TW_DIMS(lm->rows, config->width)));
}

/* Only the last token's logits are needed to choose the next. */
static tw_id predict(tw_lm_builder *lm, tw_id x, tw_id table) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    const tw_lm_pass *pass = lm->pass;
    lm->section++;
    x = tw_reshape(b, x, TW_DIMS(pass->batch, pass->tokens, config->width));
    x = tw_reshape(b, tw_slice_axis(b, x, 1, pass->tokens - 1, 1),
                   TW_DIMS(pass->batch, config->width));
    x = tw_lm_norm(lm, config->family->is_gpt2 ? "ln_f" : "norm", x);
    if (config->tied) {
        tw_lm_layer(lm, "lm_head", "MatMul");
        x = tw_matmul(b, x, tw_transpose(b, table, (int[]){1, 0}));
    } else {
        x = tw_lm_linear(lm, "lm_head", x, tw_lm_share(lm, config->vocabulary), false);
    }
    return tw_cast(b, tw_lm_cap(lm, x, config->logit_cap), TW_F32);
}

tw_status tw_lm_graph(tw_arena *arena, const tw_lm_config *config, const tw_lm_pass *pass,
                      tw_graph **graph, tw_error *err) {
    *graph = tw_graph_create(arena, config->family->name);
    tw_lm_builder lm = {tw_builder_create(*graph, err),     arena,        config,       pass,
                        .rows = pass->batch * pass->tokens, .layers = "", .weights = ""};
    tw_lm_layer(&lm, "embedding", "Gather");
    tw_id table = tw_lm_weight(&lm, tw_lm_embedding_name(config->family),
                               TW_DIMS(tw_lm_share(&lm, config->vocabulary), config->width));
    tw_id x = embed(&lm, table);
    for (unsigned built = 0; lm.block < config->blocks && lm.b.status == TW_OK; lm.block++) {
        lm.kind = config->kinds[lm.block];
        if (!pass->each_kind_once || !(built >> lm.kind & 1))
            x = add_block(&lm, x);
        built |= 1U << lm.kind;
    }
    /* Without this, a graph of one block would compute that block for the last token alone. */
    if (pass->each_kind_once)
        tw_lm_extra_output(&lm, "hidden", x);
    tw_output(&lm.b, "logits", predict(&lm, x, table));
    for (int i = 0; i < lm.later_outputs.count; i++)
        tw_output(&lm.b, lm.later_outputs.items[i].name, lm.later_outputs.items[i].node);
    return lm.b.status;
}
