/* How a model is split over chips, and what each holds. */
#include "serve/language/system.h"

#include "base/integer.h"
#include "sim/trial.h"

const char *const tw_lm_storage_names[] = {"f32",  "f16",  "bf16", "fp8", "int8",
                                           "int4", "bfp8", "bfp4", NULL};

/* Returns whether one is chosen. */
static bool choose_storage(int choice, tw_dtype *dtype) {
    return choice >= 0 && tw_dtype_from_name(tw_lm_storage_names[choice], dtype);
}

/* Each chip has whole heads, and the keys and values of those heads. */
static bool splits_heads(const tw_lm_config *config, int64_t parts) {
    return config->heads % parts == 0 &&
           (config->kv_heads % parts == 0 || parts % config->kv_heads == 0);
}

/* The loop ends at the latest with a stage for each chip, where no heads are split. */
static int64_t fewest_stages(const tw_lm_config *config, int64_t chips) {
    int64_t stages = 1;
    while (chips % stages || !splits_heads(config, chips / stages))
        stages++;
    return stages;
}

static tw_status choose_split(tw_lm_system *system, int64_t chips, tw_error *err) {
    const tw_lm_config *config = system->config;
    int64_t stages = system->settings->pipeline;
    if (stages && chips % stages)
        return tw_fail(err, TW_BAD_INPUT, "--pipeline %" PRId64 " does not divide --chips %" PRId64,
                       stages, chips);
    if (stages && !splits_heads(config, chips / stages))
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: %" PRId64 " heads, with %" PRId64
                       " for keys and values, cannot be shared evenly by %" PRId64 " chips",
                       config->path, config->heads, config->kv_heads, chips / stages);
    system->stages = stages ? stages : fewest_stages(config, chips);
    if (system->stages > config->blocks)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: %" PRId64 " blocks cannot fill a pipeline of %" PRId64 " stages",
                       config->path, config->blocks, system->stages);
    system->tensor_parts = chips / system->stages;
    return TW_OK;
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
    roomy->dram.size = tw_max(roomy->dram.size, (int64_t)1 << 50);
    system->options.chip = roomy;
    map->trials = tw_trials_create(env->arena);
    system->activations = map->overrides_dtype ? map->dtype : config->dtype;
    map->weight_dtype = map->state_dtype = system->activations;
    map->overrides_weights = choose_storage(settings->weights, &map->weight_dtype);
    map->overrides_state = choose_storage(settings->cache, &map->state_dtype);
    system->weights = map->weight_dtype;
    system->cache = map->state_dtype;
    return choose_split(system, tw_max(chips, 1), err);
}

/* The stages' share of the blocks, rounded up. */
static int64_t of_a_stage(const tw_lm_system *system, int64_t amount) {
    int64_t blocks = system->config->blocks;
    return system->stages == 1
               ? amount
               : tw_mul_sat(tw_ceil_div(amount, blocks), tw_ceil_div(blocks, system->stages));
}

/* With more chips than heads of keys and values, several hold each head's projections. */
static int64_t repeated_parameters(const tw_lm_system *system) {
    const tw_lm_config *config = system->config;
    int64_t copies = tw_max(system->tensor_parts - config->kv_heads, 0);
    return config->blocks * copies * 2 * config->head_size * (config->width + config->qkv_bias);
}

int64_t tw_lm_weight_bytes(const tw_lm_system *system) {
    const tw_lm_config *config = system->config;
    int64_t looked_up = tw_lm_lookup_parameters(config), head = config->vocabulary * config->width;
    int64_t blocks = of_a_stage(system, tw_add_sat(tw_lm_parameters(config) - looked_up - head,
                                                   repeated_parameters(system)));
    int64_t first = tw_dtype_bytes(system->activations, looked_up);
    int64_t last = tw_dtype_bytes(system->weights, head);
    int64_t ends = system->stages == 1 ? first + last : tw_max(first, last);
    return tw_ceil_div(tw_add_sat(tw_dtype_bytes(system->weights, blocks), ends),
                       system->tensor_parts);
}

int64_t tw_lm_cache_bytes(const tw_lm_system *system, int64_t length) {
    int64_t elements = of_a_stage(system, tw_lm_cache_elements(system->config, length));
    return tw_dtype_bytes(system->cache,
                          elements / tw_min(system->tensor_parts, system->config->kv_heads));
}

int64_t tw_lm_working_bytes(const tw_lm_system *system) {
    int64_t most = 0;
    for (int i = 0; i < system->samples.count; i++)
        most = tw_max(most, system->samples.items[i]->working_bytes);
    return most;
}
