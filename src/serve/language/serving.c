/* Setting up a server for its load, and finding the highest rate that it serves within limits. */
#include "serve/language/server.h"

#include "base/integer.h"

#include <math.h>

enum { USUAL_BATCH = 64, USUAL_CHUNK = 2048, USUAL_REQUESTS = 1000 };

static bool has_limits(const tw_lm_settings *settings) {
    return settings->first_token_limit > 0 || settings->token_limit > 0;
}

static tw_status read_load(const tw_lm_system *system, const tw_language_model *model,
                           tw_lm_requests *requests, tw_error *err) {
    const tw_lm_settings *settings = system->settings;
    tw_arena *arena = system->env->arena;
    if (settings->rate > 0 && has_limits(settings))
        return tw_fail(err, TW_BAD_USAGE, "a limit finds the rate, so --rate does not apply");
    if (settings->requests && (settings->prompt || settings->generate || settings->request_count))
        return tw_fail(err, TW_BAD_USAGE,
                       "--requests gives the lengths, so --prompt, --generate and --request-count "
                       "do not apply");
    if (settings->requests)
        TW_TRY(tw_lm_read_requests(arena, settings->requests, system->chip->clock, requests, err));
    else
        TW_TRY(tw_lm_repeat_request(
            arena, (tw_lm_request){.prompt = model->prompt, .output = model->generate},
            settings->request_count ? settings->request_count : USUAL_REQUESTS, requests, err));
    for (int i = 0; i < requests->count; i++)
        requests->items[i].cached += settings->prefix;
    if (settings->rate > 0 && settings->rate < tw_lm_least_rate(requests->count))
        return tw_fail(err, TW_BAD_USAGE, "at --rate %g, %d requests take years to arrive",
                       settings->rate, requests->count);
    return TW_OK;
}

enum { PROMPTS = 1, STEPS = 2 };

/* The longest request must fit beside the largest pass. What is left is for the others' caches. */
static tw_status open_pool(const tw_lm_server *server, tw_lm_system *system, unsigned work,
                           tw_lm_pool *pool, tw_error *err) {
    const tw_lm_settings *settings = system->settings;
    tw_lm_requests requests = server->requests;
    tw_lm_extents most = {.batch = tw_min(server->largest_batch, requests.count),
                          .least_context = INT64_MAX};
    tw_lm_demand demand = {.batch = 1,
                           .riders = work & STEPS ? most.batch - 1 : 0,
                           .chunk = settings->chunk ? settings->chunk : USUAL_CHUNK,
                           .option = work & STEPS ? "chips" : "prompt-chips"};
    int line = 0;
    for (const tw_lm_request *at = requests.items; at < requests.items + requests.count; at++) {
        int64_t length = work & STEPS ? tw_lm_last_context(at) : tw_lm_prompt_end(at);
        line = length > demand.length ? at->line : line;
        demand.length = tw_max(demand.length, length);
        demand.prompt += work & PROMPTS ? at->prompt : 0;
        demand.prompt_end = tw_max(demand.prompt_end, tw_lm_prompt_end(at));
        most.piece = tw_max(most.piece, at->prompt);
        most.least_context = tw_min(most.least_context, tw_min(tw_lm_prompt_end(at) + 1, length));
    }
    demand.prompt = tw_min(demand.prompt, most.batch * most.piece);
    if (tw_lm_check_length(system->config, demand.length, err) != TW_OK ||
        tw_lm_fit(system, &demand, err) != TW_OK)
        return line ? tw_context(err, "%s:%d", settings->requests, line) : err->status;
    most.context = demand.length;
    most.rows = system->chunk + demand.riders;
    most.piece = tw_min(most.piece, system->chunk);
    most.before = demand.prompt_end - 1;
    pool->passes = tw_lm_passes_create(system, most);
    pool->room = tw_home_row(system->chip)->size - tw_lm_weight_bytes(system) -
                 tw_lm_working_bytes(system) -
                 (settings->prefix ? tw_lm_cache_bytes(system, settings->prefix) : 0);
    return TW_OK;
}

typedef struct {
    double rate, seconds, first_token, token;
    bool holds;
} attempt;

static tw_status try_rate(const tw_lm_server *server, double rate, attempt *tried, tw_error *err) {
    const tw_lm_system *system = server->steps->passes.system;
    const tw_lm_settings *settings = system->settings;
    tw_arena *scratch = tw_arena_create(system->env->arena);
    tw_lm_outcome outcome;
    tw_lm_draw_arrivals(server->requests, rate, (uint64_t)settings->seed);
    TW_TRY(tw_lm_run_server(scratch, server, &outcome, err));
    *tried = (attempt){.rate = rate, .seconds = outcome.seconds};
    tw_lm_tail_latencies(scratch, server->requests, &outcome, &tried->first_token, &tried->token);
    tried->holds =
        (settings->first_token_limit == 0 || tried->first_token <= settings->first_token_limit) &&
        (settings->token_limit == 0 || tried->token <= settings->token_limit);
    tw_arena_destroy(scratch);
    return TW_OK;
}

/* By bisection, to 1%. A rate above what the chips get through is never given, although a short
 * load might end before its queue had grown past the limit. */
static tw_status find_highest_rate(const tw_lm_server *server, double *rate, bool *is_saturated,
                                   tw_error *err) {
    enum { RETREATS = 10 };
    attempt low;
    TW_TRY(try_rate(server, INFINITY, &low, err));
    double high = server->requests.count / low.seconds;
    double least = tw_lm_least_rate(server->requests.count);
    TW_TRY(try_rate(server, high, &low, err));
    *is_saturated = low.holds;
    for (int i = 0; !low.holds; i++) {
        if (i == RETREATS || low.rate <= least)
            return tw_fail(
                err, TW_BAD_INPUT,
                "%s: no rate meets the limits: even at %.3g requests a second, the first "
                "token takes %.3g s and each further one %.3g s (p99); raise the limits, "
                "or try more --chips",
                server->steps->passes.system->config->path, low.rate, low.first_token, low.token);
        high = low.rate;
        TW_TRY(try_rate(server, fmax(high / 4, least), &low, err));
    }
    while (high > 1.01 * low.rate) {
        attempt middle;
        TW_TRY(try_rate(server, sqrt(low.rate * high), &middle, err));
        high = middle.holds ? high : middle.rate;
        low = middle.holds ? middle : low;
    }
    *rate = low.rate;
    return TW_OK;
}

tw_status tw_lm_serve(tw_lm_system *system, const tw_language_model *model, tw_report *report,
                      tw_error *err) {
    const tw_lm_settings *settings = system->settings;
    tw_lm_system for_prompts;
    tw_lm_pool prompts, steps;
    tw_lm_server server = {.largest_batch = settings->batch ? settings->batch : USUAL_BATCH,
                           .prompts = settings->prompt_chips ? &prompts : &steps,
                           .steps = &steps};
    TW_TRY(read_load(system, model, &server.requests, err));
    TW_TRY(
        open_pool(&server, system, settings->prompt_chips ? STEPS : PROMPTS | STEPS, &steps, err));
    if (settings->prompt_chips) {
        TW_TRY(tw_lm_system_create(system->env, settings, system->config, settings->prompt_chips,
                                   &for_prompts, err));
        TW_TRY(open_pool(&server, &for_prompts, PROMPTS, &prompts, err));
    }
    double rate = settings->rate;
    if (has_limits(settings)) {
        bool is_saturated = false;
        TW_TRY(find_highest_rate(&server, &rate, &is_saturated, err));
        tw_report_add(report,
                      tw_figure_real("highest_rate", "highest rate within limits", "", rate));
        tw_report_add(report, tw_figure_text("rate_limited_by", "  limited by",
                                             is_saturated ? "throughput" : "latency"));
    }
    if (rate > 0)
        tw_lm_draw_arrivals(server.requests, rate, (uint64_t)settings->seed);
    tw_lm_outcome outcome;
    TW_TRY(tw_lm_run_server(system->env->arena, &server, &outcome, err));
    tw_lm_describe_service(&server, &outcome, report);
    return TW_OK;
}
