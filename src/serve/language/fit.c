/* Whether a load fits in DRAM, in what chunks, and if not, on how many chips it would. */
#include "serve/language/system.h"

#include "base/integer.h"

enum { LEAST_CHUNK = 16 };

static int64_t cache_for(const tw_lm_system *system, const tw_lm_demand *demand) {
    int64_t prefix = system->settings->prefix;
    int64_t own = tw_mul_sat(tw_lm_cache_bytes(system, demand->length - prefix), demand->batch);
    return tw_add_sat(own, prefix ? tw_lm_cache_bytes(system, prefix) : 0);
}

/* What the weights and the cache leave for activations. */
static int64_t room_in(const tw_lm_system *system, const tw_lm_demand *demand) {
    return tw_home_row(system->chip)->size -
           tw_add_sat(tw_lm_weight_bytes(system), cache_for(system, demand));
}

/* Forgets earlier samples, whose chunks were too large. */
static tw_status sample_largest_passes(tw_lm_system *system, const tw_lm_demand *demand,
                                       tw_error *err) {
    tw_lm_sample *sample;
    system->samples.count = 0;
    if (demand->prompt) {
        int64_t together = tw_min(tw_max(system->chunk / demand->prompt, 1), demand->batch);
        int64_t rows = tw_min(demand->prompt, system->chunk) + demand->riders;
        TW_TRY(tw_lm_sample_at(system, together, rows, tw_max(rows, demand->prompt_end), &sample,
                               err));
    }
    return tw_lm_sample_at(system, demand->batch, 1, demand->length, &sample, err);
}

static tw_status try_chunks(tw_lm_system *system, const tw_lm_demand *demand, bool *fits,
                            tw_error *err) {
    int64_t room = room_in(system, demand);
    system->cache_bytes = cache_for(system, demand);
    system->chunk = tw_min(demand->chunk, demand->batch * demand->prompt);
    if (room <= 0)
        system->chunk = tw_min(system->chunk, LEAST_CHUNK);
    for (;;) {
        TW_TRY(sample_largest_passes(system, demand, err));
        int64_t working = tw_lm_working_bytes(system);
        *fits = working <= room;
        if (*fits || system->chunk <= LEAST_CHUNK)
            return TW_OK;
        /* Activations grow about as the chunk does. */
        double likely = (double)system->chunk * (double)room / (double)working;
        for (system->chunk = LEAST_CHUNK; (double)(2 * system->chunk) <= likely;)
            system->chunk *= 2;
    }
}

/* 0 if no number does. Only a split whose weights and cache fit is simulated. */
static int64_t fewest_chips(const tw_lm_system *system, const tw_lm_demand *demand) {
    enum { MOST_SIMULATED = 16 };
    int64_t found = 0;
    for (int chips = 1, simulated = 0;
         !found && chips <= TW_LM_MOST_CHIPS && simulated < MOST_SIMULATED; chips++) {
        tw_env env = *system->env;
        env.arena = tw_arena_create(env.arena);
        tw_lm_system other;
        tw_error unfit;
        bool fits = false;
        if (tw_lm_system_create(&env, system->settings, system->config, chips, &other, &unfit) ==
                TW_OK &&
            room_in(&other, demand) > 0) {
            simulated++;
            found = try_chunks(&other, demand, &fits, &unfit) == TW_OK && fits ? chips : 0;
        }
        tw_arena_destroy(env.arena);
    }
    return found;
}

tw_status tw_lm_fit(tw_lm_system *system, const tw_lm_demand *demand, tw_error *err) {
    bool fits;
    TW_TRY(try_chunks(system, demand, &fits, err));
    if (fits)
        return TW_OK;
    tw_arena *arena = system->env->arena;
    int64_t weights = tw_lm_weight_bytes(system), working = tw_lm_working_bytes(system);
    int64_t needed = tw_add_sat(tw_add_sat(weights, system->cache_bytes), working);
    int64_t fewest = fewest_chips(system, demand);
    return tw_fail(
        err, TW_DOES_NOT_FIT,
        "%s: does not fit: a chip needs %s of DRAM (%s of weights, %s of KV cache, %s of "
        "activations), and %s.size is %s; %s, or try narrower --weights or --cache",
        system->config->path, tw_bytes_text(arena, needed), tw_bytes_text(arena, weights),
        tw_bytes_text(arena, system->cache_bytes), tw_bytes_text(arena, working),
        tw_memory_names[tw_home_memory(system->chip)],
        tw_bytes_text(arena, tw_home_row(system->chip)->size),
        fewest
            ? tw_format(arena, "the fewest that would do is --%s %" PRId64, demand->option, fewest)
            : "more chips do not help, so lighten the load");
}
