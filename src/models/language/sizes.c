/* How much a model holds. The builder counts, so no formula can disagree with the graph. */
#include "models/language/network.h"

#include "base/integer.h"

#include <string.h>

/* With more chips than heads of keys, several hold each. */
static bool shares(int64_t heads, int64_t key_heads, int64_t parts) {
    return heads % parts == 0 && (key_heads % parts == 0 || parts % key_heads == 0);
}

bool tw_lm_can_share(const tw_lm_config *c, int64_t parts) {
    return shares(c->heads, c->attention[0].kv_heads, parts) &&
           shares(c->heads, c->attention[1].kv_heads, parts) &&
           shares(c->recurrent.value_heads, c->recurrent.key_heads, parts);
}

tw_status tw_lm_measure(tw_arena *arena, const tw_lm_config *config, int64_t parts,
                        tw_lm_holdings *holdings, tw_graph **graph, tw_error *err) {
    *holdings = (tw_lm_holdings){holdings->activations, holdings->weights,
                                 .kinds = TW_NEW(arena, tw_lm_holding, config->kinds.count)};
    tw_lm_pass pass = {.batch = 1,
                       .tokens = 1,
                       .context = 2,
                       .position = -1,
                       .dtype = config->dtype,
                       .for_timing = true,
                       .each_kind_once = true,
                       .tensor_parts = parts,
                       .holdings = holdings};
    tw_status status = tw_lm_graph(arena, config, &pass, graph, err);
    if (status == TW_OK)
        status = tw_check_weight_rules(&holdings->weights, *graph, err);
    return status == TW_OK ? TW_OK : tw_context(err, "%s", config->path);
}

/* The kind's name, and the format of each of the block's products. */
static const char *signature_of(tw_arena *arena, const tw_lm_config *config, tw_strings products,
                                int block) {
    const char *blocks = tw_lm_name_in(config->family, TW_LM_NAME_BLOCKS);
    tw_text text = {.arena = arena};
    tw_print(&text, "%s", config->kinds.items[config->kind_of[block]].name);
    for (int i = 0; i < products.count; i++)
        tw_print(&text, " %d",
                 tw_lm_format_of(arena, &config->quantisation,
                                 tw_format(arena, "%s.%d.%s", blocks, block, products.items[i])));
    return text.bytes;
}

tw_status tw_lm_part_kinds(tw_arena *arena, tw_lm_config *config, tw_error *err) {
    if (!config->quantisation.method)
        return TW_OK;
    tw_lm_holdings holdings = {.activations = config->dtype};
    tw_graph *graph;
    TW_TRY(tw_lm_measure(arena, config, 1, &holdings, &graph, err));
    int *variants = TW_NEW(arena, int, config->kinds.count);
    tw_table known = {0};
    for (int block = 0; block < config->blocks; block++) {
        int kind = config->kind_of[block];
        const char *signature = signature_of(arena, config, holdings.kinds[kind].products, block);
        if (tw_table_get_name(&known, signature) < 0) {
            tw_table_put_name(arena, &known, signature,
                              variants[kind] ? config->kinds.count : kind);
            tw_lm_kind variant = config->kinds.items[kind];
            variant.name = tw_format(arena, "%.*s_%d.", (int)strlen(variant.name) - 1, variant.name,
                                     ++variants[kind]);
            variant.count = 0;
            if (variants[kind] > 1)
                TW_PUSH(arena, config->kinds, variant);
        }
        config->kind_of[block] = (int)tw_table_get_name(&known, signature);
        config->kinds.items[kind].count--;
        config->kinds.items[config->kind_of[block]].count++;
    }
    return TW_OK;
}

static void add_holding(tw_lm_holding *sum, const tw_lm_holding *part, int64_t times) {
    sum->parameters = tw_add_sat(sum->parameters, tw_mul_sat(part->parameters, times));
    sum->weight_bytes = tw_add_sat(sum->weight_bytes, tw_mul_sat(part->weight_bytes, times));
    sum->token_elements += part->token_elements * times;
    sum->state_bytes += part->state_bytes * times;
}

tw_lm_holding tw_lm_whole_holding(const tw_lm_config *config, const tw_lm_holdings *holdings) {
    tw_lm_holding sum = holdings->embedding;
    add_holding(&sum, &holdings->head, 1);
    for (int i = 0; i < config->kinds.count; i++)
        add_holding(&sum, &holdings->kinds[i], config->kinds.items[i].count);
    return sum;
}

int64_t tw_lm_kept_tokens(const tw_lm_config *config, const tw_lm_kind *kind, int64_t length) {
    if (kind->mixer == TW_LM_SLIDING)
        return tw_min(length, config->window);
    return kind->mixer == TW_LM_CHUNKED ? tw_min(length, config->span) : length;
}
