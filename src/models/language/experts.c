/* Mixtures of experts. Each has room for so many tokens, and the graph also computes the room that
 * its routing needed. */
#include "models/language/parts.h"

enum { GATE, UP, DOWN, MATRICES };

/* Of several experts: matrices [experts, in, out], and biases [experts, 1, out] or TW_NONE. */
typedef struct {
    tw_id matrices[MATRICES], biases[MATRICES];
} expert_weights;

static const char *stored_name(const tw_lm_builder *lm, const char *part) {
    return tw_lm_path(lm, tw_lm_module(lm, TW_LM_NAME_EXPERTS), part);
}

static tw_id stack_apart(tw_lm_builder *lm, int which, int64_t inputs, int64_t outputs) {
    int64_t experts = lm->config->mixture.experts;
    const char *matrix = tw_lm_module(lm, (tw_lm_name)(TW_LM_NAME_EXPERT_GATE + which));
    tw_id *each = TW_NEW(lm->arena, tw_id, experts);
    for (int i = 0; i < experts; i++) {
        const char *name = stored_name(lm, tw_format(lm->arena, "%d.%s.weight", i, matrix));
        each[i] = tw_reshape(&lm->b, tw_lm_weight(lm, TW_LM_MATRIX, name, TW_DIMS(outputs, inputs)),
                             TW_DIMS(1, outputs, inputs));
    }
    return tw_lm_flip(lm, tw_concat(&lm->b, (int)experts, each, 0));
}

/* Either way round, as its shape says; a square one is as its family has it. */
static tw_id stored_together(tw_lm_builder *lm, const char *name, int64_t inputs, int64_t outputs) {
    int64_t experts = lm->config->mixture.experts;
    const tw_safetensor *stored = tw_lm_stored(lm, name);
    bool by_input = stored && inputs != outputs ? stored->tensor.type.dims[1] == inputs
                                                : lm->config->family->stores_experts_by_input;
    return by_input ? tw_lm_weight(lm, TW_LM_MATRIX, name, TW_DIMS(experts, inputs, outputs))
                    : tw_lm_flip(lm, tw_lm_weight(lm, TW_LM_MATRIX, name,
                                                  TW_DIMS(experts, outputs, inputs)));
}

static tw_id bias_of(tw_lm_builder *lm, const char *name, int64_t experts, int64_t outputs) {
    if (!lm->config->family->has_expert_biases)
        return TW_NONE;
    tw_id bias = tw_lm_weight(lm, TW_LM_PARAMETER, tw_format(lm->arena, "%s_bias", name),
                              TW_DIMS(experts, outputs));
    return tw_reshape(&lm->b, bias, TW_DIMS(experts, 1, outputs));
}

/* The gate's or the way up's half of the last axis. */
static tw_id half_of(tw_lm_builder *lm, tw_id both, int which) {
    tw_type type = tw_type_of(&lm->b, both);
    int64_t half = type.dims[2] /= 2, step = lm->config->family->interleaves_experts ? 2 : 1;
    return both == TW_NONE
               ? TW_NONE
               : tw_slice(&lm->b, both, (int64_t[]){0, 0, step == 2 ? which : which * half},
                          (int64_t[]){1, 1, step}, type.dims);
}

/* A checkpoint has each expert apart, or all in one tensor, with the gate and the way up joined. */
static expert_weights weights_of(tw_lm_builder *lm, int64_t experts, int64_t width) {
    static const char *const names[] = {"gate_proj", "up_proj", "down_proj"};
    int64_t inner = tw_lm_padded(lm, lm->config->mixture.inner);
    bool is_gated = !lm->config->family->has_plain_mlp;
    bool is_together = tw_lm_stored(lm, stored_name(lm, names[DOWN]));
    expert_weights found = {0};
    for (int i = is_gated ? GATE : UP; i < MATRICES; i++) {
        int64_t inputs = i == DOWN ? inner : width, outputs = i == DOWN ? width : inner;
        const char *name = stored_name(lm, names[i]);
        if (is_together && is_gated && i == GATE) {
            name = stored_name(lm, "gate_up_proj");
            tw_id both = stored_together(lm, name, inputs, 2 * outputs);
            tw_id biases = bias_of(lm, name, experts, 2 * outputs);
            for (int half = GATE; half <= UP; half++) {
                found.matrices[half] = half_of(lm, both, half);
                found.biases[half] = half_of(lm, biases, half);
            }
        } else if (!is_together || !is_gated || i == DOWN) {
            found.matrices[i] =
                is_together ? stored_together(lm, name, inputs, outputs)
                : lm->pass->weights
                    ? stack_apart(lm, i, inputs, outputs)
                    : tw_lm_weight(lm, TW_LM_MATRIX, name, TW_DIMS(experts, inputs, outputs));
            found.biases[i] = bias_of(lm, name, experts, outputs);
        }
    }
    return found;
}

static tw_id apply(tw_lm_builder *lm, const expert_weights *weights, int which, tw_id x) {
    tw_id y = tw_matmul(&lm->b, x, weights->matrices[which]);
    return weights->biases[which] == TW_NONE
               ? y
               : tw_binary(&lm->b, TW_FN_ADD, y, weights->biases[which]);
}

static tw_id hidden_units(tw_lm_builder *lm, const expert_weights *weights, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    double limit = config->mixture.limit;
    if (config->family->has_plain_mlp)
        return tw_lm_activate(lm, config->activation, apply(lm, weights, UP, x));
    tw_id gate = apply(lm, weights, GATE, x);
    if (limit == 0) {
        gate = tw_lm_activate(lm, config->activation, gate);
        return tw_binary(b, TW_FN_MUL, gate, apply(lm, weights, UP, x));
    }
    gate = tw_binary_number(b, TW_FN_MIN, gate, limit);
    gate = tw_binary(b, TW_FN_MUL, gate,
                     tw_unary(b, TW_FN_SIGMOID, tw_lm_scale(lm, gate, config->mixture.slope)));
    tw_id up = tw_binary_number(b, TW_FN_MIN, apply(lm, weights, UP, x), limit);
    return tw_binary(b, TW_FN_MUL, gate,
                     tw_binary_number(b, TW_FN_ADD, tw_binary_number(b, TW_FN_MAX, up, -limit), 1));
}

/* So many experts as one batched product. Gives [experts, tokens, width]. */
static tw_id run_experts(tw_lm_builder *lm, tw_id x, int64_t experts) {
    tw_lm_product_layer(
        lm, "experts", "MatMul",
        stored_name(lm, tw_lm_path(lm, "0", tw_lm_module(lm, TW_LM_NAME_EXPERT_UP))));
    expert_weights weights = weights_of(lm, experts, tw_lm_last_size(lm, x));
    return apply(lm, &weights, DOWN, hidden_units(lm, &weights, x));
}

/* Weighs and adds [tokens * chosen, width]. `gates` may be TW_NONE. */
static tw_id combine(tw_lm_builder *lm, tw_id y, tw_id gates) {
    tw_builder *b = &lm->b;
    int64_t width = tw_lm_last_size(lm, y);
    y = gates == TW_NONE ? y : tw_binary(b, TW_FN_MUL, y, gates);
    y = tw_reshape(b, y, TW_DIMS(lm->rows, lm->config->mixture.chosen, width));
    return tw_reshape(b, tw_reduce(b, TW_REDUCE_SUM, y, 2), TW_DIMS(lm->rows, width));
}

static tw_id mix(tw_lm_builder *lm, tw_id x, const tw_lm_routing *routing, int64_t room) {
    tw_builder *b = &lm->b;
    int64_t experts = lm->config->mixture.experts, width = tw_lm_last_size(lm, x);
    bool gates_input = lm->config->family->gates_expert_input;
    tw_lm_layer(lm, "experts.dispatch", "Gather");
    tw_lm_dispatch dispatch = tw_lm_assign_slots(lm, routing, room);
    x = tw_gather(b, x, dispatch.tokens, 0);
    if (gates_input) {
        tw_id none = tw_full(b, &(tw_type){lm->pass->dtype, 2, {experts * room, 1}}, 0);
        x = tw_binary(b, TW_FN_MUL, x,
                      tw_scatter(b, none, dispatch.slots, dispatch.gates, 0, NULL));
    }
    tw_id y = run_experts(lm, tw_reshape(b, x, TW_DIMS(experts, room, width)), experts);
    tw_lm_layer(lm, "experts.combine", "Gather");
    y = tw_gather(b, tw_reshape(b, y, TW_DIMS(experts * room, width)), dispatch.slots, 0);
    return combine(lm, y, gates_input ? TW_NONE : dispatch.gates);
}

/* A product cannot choose its weights by data, so a pass that leaves experts idle is only timed:
 * its routing is an input, and experts with equal loads run together. */
static tw_id mix_busy(tw_lm_builder *lm, tw_id x, tw_id gates, int64_t *loads) {
    tw_builder *b = &lm->b;
    int64_t experts = lm->config->mixture.experts, chosen = lm->config->mixture.chosen;
    int64_t width = tw_lm_last_size(lm, x);
    tw_lm_level_loads(loads, experts);
    tw_ids results = {0};
    for (int64_t first = 0, end = 0; first < experts; first = end) {
        while (end < experts && loads[end] == loads[first])
            end++;
        int64_t rows = (end - first) * loads[first];
        if (!rows)
            continue;
        tw_lm_layer(lm, "experts.dispatch", "Gather");
        tw_id given =
            tw_reshape(b, tw_lm_route_rows(lm, x, rows), TW_DIMS(end - first, loads[first], width));
        TW_PUSH(lm->arena, results,
                tw_reshape(b, run_experts(lm, given, end - first), TW_DIMS(rows, width)));
    }
    tw_lm_layer(lm, "experts.combine", "Gather");
    tw_id y =
        tw_lm_route_rows(lm, tw_concat(b, results.count, results.items, 0), lm->rows * chosen);
    gates = tw_lm_route_rows(lm, tw_reshape(b, gates, TW_DIMS(lm->rows * experts, 1)),
                             lm->rows * chosen);
    return combine(lm, y, gates);
}

static tw_id route(tw_lm_builder *lm, tw_id x, const tw_lm_routing *routing) {
    const tw_lm_mixture *m = &lm->config->mixture;
    int64_t *loads = tw_lm_draw_loads(lm);
    if (lm->pass->for_timing && !lm->holding && !loads[0])
        return mix_busy(lm, x, routing->gates, loads);
    int64_t room = lm->pass->expert_tokens ? lm->pass->expert_tokens
                   : m->tokens             ? m->tokens
                                           : loads[m->experts - 1];
    room = tw_max(room, tw_ceil_div(lm->rows * m->chosen, m->experts));
    return mix(lm, x, routing, tw_min(room, lm->rows));
}

static tw_id shared_expert(tw_lm_builder *lm, tw_id x) {
    const char *gate_name = tw_lm_module(lm, TW_LM_NAME_SHARED_GATE);
    tw_id gate = gate_name
                     ? tw_unary(&lm->b, TW_FN_SIGMOID, tw_lm_linear(lm, gate_name, x, 1, false))
                     : TW_NONE;
    tw_id y =
        tw_lm_mlp(lm, tw_lm_module(lm, TW_LM_NAME_SHARED), x, lm->config->mixture.shared_inner);
    return gate_name ? tw_binary(&lm->b, TW_FN_MUL, y, gate) : y;
}

static tw_id change_width(tw_lm_builder *lm, const char *name, tw_id x, int64_t width) {
    if (!lm->config->mixture.latent)
        return x;
    return tw_lm_linear(lm, tw_lm_path(lm, tw_lm_module(lm, TW_LM_NAME_MLP), name), x, width,
                        lm->config->mlp_bias);
}

tw_id tw_lm_experts(tw_lm_builder *lm, tw_id x, const tw_lm_routing *routing) {
    const tw_lm_config *config = lm->config;
    tw_id y = change_width(lm, "fc1_latent_proj", x, config->mixture.latent);
    y = route(lm, y, routing);
    y = change_width(lm, "fc2_latent_proj", y, config->width);
    return config->mixture.shared_inner ? tw_binary(&lm->b, TW_FN_ADD, y, shared_expert(lm, x)) : y;
}
