/* How a model is split over chips, and what each holds. */
#include "serve/language/system.h"

#include "base/integer.h"
#include "sim/trial.h"

/* The loop ends at the latest with a stage for each chip, where no heads are split. */
static int64_t fewest_stages(const tw_lm_config *config, int64_t chips) {
    int64_t stages = 1;
    while (chips % stages || !tw_lm_can_share(config, chips / stages))
        stages++;
    return stages;
}

static tw_status choose_split(tw_lm_system *system, int64_t chips, tw_error *err) {
    const tw_lm_config *config = system->config;
    int64_t stages = system->settings->pipeline, parts = system->settings->tape.map.tensor_parts;
    if (chips > TW_LM_MOST_CHIPS)
        return tw_fail(err, TW_BAD_USAGE, "--chips: a language model is timed on at most %d",
                       TW_LM_MOST_CHIPS);
    if (parts && (stages ? stages * parts != chips : chips % parts))
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: %" PRId64
                       " chips do not make the pipeline's stages of --tensor-parts %" PRId64,
                       config->path, chips, parts);
    stages = parts ? chips / parts : stages;
    if (stages && chips % stages)
        return tw_fail(err, TW_BAD_INPUT, "--pipeline %" PRId64 " does not divide --chips %" PRId64,
                       stages, chips);
    if (stages && !tw_lm_can_share(config, chips / stages))
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: %" PRId64 " heads, with %" PRId64
                       " for keys and values,%s cannot be shared evenly by %" PRId64 " chips",
                       config->path, config->heads, config->attention[0].kv_heads,
                       config->family->recurrence ? " and the heads of linear attention," : "",
                       chips / stages);
    system->stages = stages ? stages : fewest_stages(config, chips);
    if (system->stages > config->blocks)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: %" PRId64 " blocks cannot fill a pipeline of %" PRId64 " stages",
                       config->path, config->blocks, system->stages);
    system->tensor_parts = chips / system->stages;
    system->options.map.chips = system->options.map.tensor_parts = system->tensor_parts;
    return TW_OK;
}

/* Stages take the blocks in order, as evenly as they can; the first and the last take the fewer. */
static void count_stage_kinds(tw_lm_system *system) {
    const tw_lm_config *config = system->config;
    int64_t stages = system->stages, fewer = config->blocks / stages,
            extra = config->blocks % stages;
    system->stage_kinds = TW_NEW(system->env->arena, int64_t, stages * config->kinds.count);
    for (int64_t stage = 0, block = 0; stage < stages; stage++) {
        int64_t from_end = stages - 1 - stage, count = fewer + (from_end >= 1 && from_end <= extra);
        for (; count > 0; count--)
            system->stage_kinds[stage * config->kinds.count + config->kind_of[block++]]++;
    }
}

static tw_status measure(tw_lm_system *system, tw_error *err) {
    tw_arena *arena = system->env->arena;
    tw_lm_holdings *holdings = &system->holdings;
    *holdings = (tw_lm_holdings){system->activations, .weights = system->options.map.weights};
    tw_graph *graph;
    TW_TRY(tw_lm_measure(arena, system->config, 1, holdings, &graph, err));
    system->parameters = tw_lm_whole_holding(system->config, holdings).parameters;
    count_stage_kinds(system);
    return system->tensor_parts == 1 ? TW_OK : tw_lm_measure_chip(system, err);
}

tw_status tw_lm_system_create(const tw_env *env, const tw_lm_settings *settings,
                              const tw_lm_config *config, int64_t chips, tw_lm_system *system,
                              tw_error *err) {
    *system = (tw_lm_system){.env = env,
                             .settings = settings,
                             .chip = settings->tape.chip,
                             .config = config,
                             .options = settings->tape};
    tw_map_options *map = &system->options.map;

    /* A sample holds only some of the blocks, so whether the model fits is for tw_lm_fit to say. */
    tw_chip *roomy = TW_CLONE(env->arena, system->chip, 1);
    tw_chip_memory *home = &roomy->memories[tw_home_memory(roomy)];
    home->size = tw_max(home->size, (int64_t)1 << 50);
    system->options.chip = roomy;
    map->trials = tw_trials_create(env->arena);
    system->activations = map->overrides_dtype ? map->dtype : config->dtype;
    if (!map->overrides_state && config->quantisation.cache != TW_LM_WIDE) {
        map->overrides_state = true;
        map->state_dtype = config->quantisation.cache;
    }
    system->cache = map->overrides_state ? map->state_dtype : system->activations;
    TW_TRY(choose_split(system, tw_max(chips, 1), err));
    return measure(system, err);
}

int64_t tw_lm_weight_bytes(const tw_lm_system *system) {
    const tw_lm_holdings *holdings = &system->holdings;
    int kinds = system->config->kinds.count;
    int64_t most = 0;
    for (int64_t stage = 0; stage < system->stages; stage++) {
        bool is_first = stage == 0, is_last = stage == system->stages - 1;
        int64_t bytes = tw_add_sat(is_first ? holdings->embedding.weight_bytes : 0,
                                   is_last    ? holdings->head.weight_bytes
                                   : is_first ? holdings->tied_bytes
                                              : 0);
        for (int i = 0; i < kinds; i++)
            bytes = tw_add_sat(bytes, tw_mul_sat(holdings->kinds[i].weight_bytes,
                                                 system->stage_kinds[stage * kinds + i]));
        most = tw_max(most, bytes);
    }
    return most;
}

int64_t tw_lm_cache_bytes(const tw_lm_system *system, int64_t length) {
    const tw_lm_config *config = system->config;
    int64_t most = 0;
    for (int64_t stage = 0; stage < system->stages; stage++) {
        int64_t elements = 0, state_bytes = 0;
        for (int i = 0; i < config->kinds.count; i++) {
            const tw_lm_holding *holding = &system->holdings.kinds[i];
            int64_t blocks = system->stage_kinds[stage * config->kinds.count + i];
            elements = tw_add_sat(
                elements, tw_mul_sat(blocks * holding->token_elements,
                                     tw_lm_kept_tokens(config, &config->kinds.items[i], length)));
            state_bytes += blocks * holding->state_bytes;
        }
        most = tw_max(most, tw_add_sat(tw_dtype_bytes(system->cache, elements), state_bytes));
    }
    return most;
}

int64_t tw_lm_working_bytes(const tw_lm_system *system) {
    int64_t most = 0;
    for (int i = 0; i < system->samples.count; i++)
        most = tw_max(most, system->samples.items[i]->working_bytes);
    return most;
}
