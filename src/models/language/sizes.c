/* How much a model holds. */
#include "models/language/config.h"

#include "base/integer.h"

static int64_t mlp_parameters(const tw_lm_config *c, int64_t inner) {
    int64_t rising = c->family->is_gpt2 ? 1 : 2;
    return (rising + 1) * c->width * inner + (c->mlp_bias ? rising * inner + c->width : 0);
}

static int64_t norm_parameters(const tw_lm_config *c) {
    return c->family->is_gpt2 ? 2 * c->width : c->width;
}

static int64_t block_parameters(const tw_lm_config *c, int kind) {
    int64_t queries = c->heads * c->head_size, projected = queries + 2 * c->kv_heads * c->head_size;
    int64_t count = (projected + queries) * c->width + c->qkv_bias * projected +
                    c->output_bias * c->width + c->family->qk_norms * 2 * c->head_size +
                    (c->family->post_norms ? 4 : 2) * norm_parameters(c);
    if (!(kind & TW_LM_HAS_EXPERTS))
        return count + mlp_parameters(c, c->inner);
    count += c->experts * (mlp_parameters(c, c->expert_inner) + c->width);
    return count + (c->shared_inner ? mlp_parameters(c, c->shared_inner) + c->width : 0);
}

int64_t tw_lm_lookup_parameters(const tw_lm_config *c) {
    return ((c->tied ? 0 : c->vocabulary) + (c->family->is_gpt2 ? c->positions : 0)) * c->width;
}

int64_t tw_lm_parameters(const tw_lm_config *c) {
    int64_t count = tw_lm_lookup_parameters(c) + c->vocabulary * c->width + norm_parameters(c);
    for (int i = 0; i < c->blocks; i++)
        count = tw_add_sat(count, block_parameters(c, c->kinds[i]));
    return count;
}

int64_t tw_lm_cache_elements(const tw_lm_config *c, int64_t length) {
    int64_t kept = 0;
    for (int i = 0; i < c->blocks; i++)
        kept += c->kinds[i] & TW_LM_SLIDES ? tw_min(length, c->window) : length;
    return tw_mul_sat(kept, 2 * c->kv_heads * c->head_size);
}
