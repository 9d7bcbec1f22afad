#include "serve/language/server.h"

#include "base/integer.h"

#include <math.h>
#include <string.h>

typedef struct {
    int request;
    int64_t context, left;
    double last_token; /* when it came */
} running_request;

/* A pool of chips, in time. */
typedef struct {
    tw_lm_pool *pool;
    tw_lm_system *system;
    double now;
    int64_t reserved, shared; /* bytes of the requests' caches, and of the prefix's */
} engine;

/* Requests pass each point in order, so every queue is a range of them. */
typedef struct {
    const tw_lm_server *server;
    const tw_lm_request *requests;
    tw_lm_outcome *outcome;
    engine *prompts, *steps;
    int admitted, prompted;   /* how many have begun their prompts, and ended them */
    int64_t done;             /* of the first unfinished prompt */
    int sent, landed, freed;  /* how many caches have left, joined the batch, and been dropped */
    double *lands, link_free; /* when each cache is whole on the chips for steps */
    running_request *running;
    int running_count;
} service;

static bool is_split(const service *s) {
    return s->prompts != s->steps;
}

/* Without the shared prefix. Chips that only do prompts need no room for the output. */
static int64_t cache_of(const service *s, const engine *on, int index) {
    const tw_lm_request *request = &s->requests[index];
    int64_t length = on == s->steps ? tw_lm_last_context(request) : tw_lm_prompt_end(request);
    return tw_lm_cache_bytes(on->system, length - on->system->settings->prefix);
}

static bool has_room(const service *s, const engine *on, int index, int under_way) {
    return under_way < s->server->largest_batch &&
           (!on->reserved || on->reserved + cache_of(s, on, index) <= on->pool->room);
}

static void reserve(const service *s, engine *on, int index) {
    on->reserved += cache_of(s, on, index);
    on->system->cache_bytes = tw_max(on->system->cache_bytes, on->shared + on->reserved);
}

static bool can_admit(const service *s) {
    int under_way = s->admitted - s->prompted + (is_split(s) ? 0 : s->running_count);
    return s->admitted < s->server->requests.count &&
           has_room(s, s->prompts, s->admitted, under_way);
}

static bool can_send(const service *s) {
    return s->sent < s->prompted &&
           has_room(s, s->steps, s->sent, s->running_count + s->sent - s->landed);
}

static double first_token_time(const service *s, int index) {
    return s->requests[index].arrival + s->outcome->first_token[index];
}

static void start_running(service *s, int index, double first_token) {
    const tw_lm_request *request = &s->requests[index];
    s->outcome->last_token[index] = s->outcome->first_token[index];
    if (request->output > 1)
        s->running[s->running_count++] = (running_request){index, tw_lm_prompt_end(request) + 1,
                                                           request->output - 1, first_token};
    else
        s->steps->reserved -= cache_of(s, s->steps, index);
}

/* One cache at a time, beside the work. Each chip sends or takes its share over one link. */
static void send_cache(service *s) {
    const tw_lm_system *from = s->prompts->system, *to = s->steps->system;
    const tw_lm_request *request = &s->requests[s->sent];
    int64_t length = tw_lm_prompt_end(request) - to->settings->prefix;
    reserve(s, s->steps, s->sent);
    s->lands[s->sent++] = s->steps->now;
    if (request->output == 1)
        return;
    int64_t taken = tw_lm_cache_bytes(to, length);
    int64_t busiest = tw_max(tw_lm_cache_bytes(from, length), taken);
    s->link_free = fmax(s->link_free, s->steps->now) + (double)busiest / to->chip->link.bandwidth;
    s->lands[s->sent - 1] = s->link_free + (double)to->chip->link.latency / to->chip->clock;
    s->outcome->sent_bytes = tw_add_sat(s->outcome->sent_bytes, taken * tw_lm_chips(to));
}

static void take_caches(service *s) {
    while (can_send(s) && first_token_time(s, s->sent) <= s->steps->now)
        send_cache(s);
    for (; s->landed < s->sent && s->lands[s->landed] <= s->steps->now; s->landed++)
        start_running(s, s->landed, first_token_time(s, s->landed));
}

static void admit(service *s) {
    for (; s->freed < s->sent && s->lands[s->freed] <= s->prompts->now; s->freed++)
        s->prompts->reserved -= cache_of(s, s->prompts, s->freed);
    while (can_admit(s) && s->requests[s->admitted].arrival <= s->prompts->now)
        reserve(s, s->prompts, s->admitted++);
}

/* Counts the attention of the next chunk, and says how many tokens and prompts' ends it holds. */
static tw_status take_chunk(service *s, int64_t *tokens, int *ended, double *cycles,
                            tw_error *err) {
    int64_t chunk = s->prompts->system->chunk;
    while (s->prompted + *ended < s->admitted && *tokens < chunk) {
        const tw_lm_request *request = &s->requests[s->prompted + *ended];
        int64_t piece = tw_min(request->prompt - s->done, chunk - *tokens);
        TW_TRY(tw_lm_count_prompt(&s->prompts->pool->passes, piece, request->cached + s->done,
                                  1U << TW_LM_BY_SEQUENCE, cycles, err));
        *tokens += piece;
        s->done = (s->done + piece) % request->prompt;
        *ended += s->done == 0;
    }
    return TW_OK;
}

static void give_tokens(service *s, double began) {
    double now = s->steps->now;
    int kept = 0, unbroken = 0;
    for (running_request *at = s->running; at < s->running + s->running_count; at++) {
        if (at->last_token == began)
            unbroken++;
        else
            tw_gaps_add(&s->outcome->gaps, now - at->last_token, 1);
        at->last_token = now;
        at->context++;
        if (--at->left > 0) {
            s->running[kept++] = *at;
            continue;
        }
        s->outcome->last_token[at->request] = now - s->requests[at->request].arrival;
        s->steps->reserved -= cache_of(s, s->steps, at->request);
    }
    tw_gaps_add(&s->outcome->gaps, now - began, unbroken);
    s->running_count = kept;
    s->outcome->steps++;
}

/* Steps of unequal contexts are timed as if all had their mean. Steps beside a chunk share its
 * projections and MLPs, so that the weights are read once. */
static tw_status run_pass(service *s, engine *on, tw_error *err) {
    tw_lm_passes *passes = &on->pool->passes;
    int batch = on == s->steps ? s->running_count : 0, ended = 0;
    int64_t tokens = 0, contexts = 0;
    double cycles = 0, began = on->now;
    if (on == s->prompts)
        TW_TRY(take_chunk(s, &tokens, &ended, &cycles, err));
    if (!tokens && !batch)
        return TW_OK;
    for (int i = 0; i < batch; i++)
        contexts += s->running[i].context;
    if (batch)
        TW_TRY(tw_lm_count_step(passes, batch, (double)contexts / batch,
                                tokens ? 1U << TW_LM_BY_SEQUENCE : TW_LM_WHOLE_PASS, &cycles, err));
    if (tokens)
        TW_TRY(tw_lm_count_prompt(passes, tokens + batch, 0, 1U << TW_LM_BY_ROWS, &cycles, err));
    if (tokens && batch + ended)
        TW_TRY(tw_lm_count_step(passes, batch + ended, 1, 1U << TW_LM_BY_LOGITS, &cycles, err));
    on->now += cycles / on->system->chip->clock;
    s->outcome->seconds = fmax(s->outcome->seconds, on->now);
    if (batch)
        give_tokens(s, began);
    for (; ended > 0; ended--, s->prompted++) {
        s->outcome->first_token[s->prompted] = on->now - s->requests[s->prompted].arrival;
        if (!is_split(s))
            start_running(s, s->prompted, on->now);
    }
    return TW_OK;
}

/* When the engine next has something to do, as far as is known; infinite if nothing is. */
static double next_time(const service *s, const engine *on) {
    if ((on == s->prompts && s->prompted < s->admitted) || (on == s->steps && s->running_count))
        return on->now;
    double next = INFINITY;
    if (on == s->prompts) {
        if (can_admit(s))
            next = s->requests[s->admitted].arrival;
        else if (s->freed < s->sent)
            next = s->lands[s->freed];
    } else {
        if (can_send(s))
            next = first_token_time(s, s->sent);
        if (s->landed < s->sent)
            next = fmin(next, s->lands[s->landed]);
    }
    return fmax(next, on->now);
}

static engine start_engine(tw_lm_pool *pool) {
    tw_lm_system *system = pool->passes.system;
    int64_t prefix = system->settings->prefix;
    for (int i = 0; i < system->samples.count; i++)
        memset(system->samples.items[i]->uses, 0, sizeof system->samples.items[i]->uses);
    system->cache_bytes = prefix ? tw_lm_cache_bytes(system, prefix) : 0;
    return (engine){pool, system, .shared = system->cache_bytes};
}

tw_status tw_lm_run_server(tw_arena *arena, const tw_lm_server *server, tw_lm_outcome *outcome,
                           tw_error *err) {
    int count = server->requests.count;
    engine prompts = start_engine(server->prompts), steps = start_engine(server->steps);
    *outcome = (tw_lm_outcome){TW_NEW(arena, double, count), TW_NEW(arena, double, count),
                               .gaps = tw_gaps_create(arena)};
    service s = {server,
                 server->requests.items,
                 outcome,
                 server->prompts == server->steps ? &steps : &prompts,
                 &steps,
                 .lands = TW_NEW(arena, double, count),
                 .running = TW_NEW(arena, running_request, server->largest_batch)};
    for (;;) {
        double for_prompts = next_time(&s, s.prompts);
        double for_steps = is_split(&s) ? next_time(&s, s.steps) : for_prompts;
        if (isinf(for_prompts) && isinf(for_steps))
            return TW_OK;
        engine *on = for_prompts <= for_steps ? s.prompts : s.steps;
        on->now = fmin(for_prompts, for_steps);
        if (on == s.prompts)
            admit(&s);
        else
            take_caches(&s);
        TW_TRY(run_pass(&s, on, err));
    }
}
