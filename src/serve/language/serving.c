/* Continuous batching. Requests start in order of arrival, as soon as the batch and the memory have
 * room for them. A prompt runs alone, and between prompts all running requests take a step. */
#include "base/integer.h"
#include "base/percentile.h"
#include "serve/language/requests.h"
#include "serve/language/system.h"
#include "serve/queues.h"

#include <math.h>

enum { SHORTEST_PROMPT = 16, SHORTEST_CONTEXT = 128 }; /* that are sampled, after 1 */

typedef struct {
    int request;
    int64_t context, left;
} running_request;

typedef struct {
    tw_lm_system *system;
    tw_lm_requests requests;
    double *first_token, *finish; /* seconds after each one's arrival */
    running_request *running;
    int running_count;
    int admitted; /* the request whose prompt runs next, or -1 */
    int64_t largest_batch, longest, room, reserved, most_reserved;
    double now, step_seconds, steps, batched;
} server;

/* The sampled sizes on either side of a size, and the weight of each. */
typedef struct {
    int64_t sizes[2];
    double weights[2];
} bracket;

/* Samples are at the powers of two or, if `fine`, at 1, 2, 3, 4, 6, 8, 12 and so on. */
static int64_t sample_after(int64_t size, bool fine) {
    if (!fine || size < 2)
        return 2 * size;
    bool is_power_of_two = (size & (size - 1)) == 0;
    return is_power_of_two ? size / 2 * 3 : size / 3 * 4;
}

/* No sample lies between 1 and `least`, or past `most`. */
static bracket bracket_of(double size, int64_t least, int64_t most, bool fine) {
    int64_t low = 1, high = tw_min(least, most);
    while ((double)high < size) {
        low = high;
        high = tw_min(sample_after(low, fine), most);
    }
    double above = high > low ? (size - (double)low) / (double)(high - low) : 1;
    return (bracket){{low, high}, {1 - above, above}};
}

static tw_status run_pass(server *s, int64_t batch, int64_t tokens, int64_t context, double weight,
                          tw_error *err) {
    if (weight == 0)
        return TW_OK;
    tw_lm_sample *sample;
    TW_TRY(tw_lm_sample_at(s->system, batch, tokens, context, &sample, err));
    sample->uses += weight;
    s->now += weight * (double)sample->cycles / s->system->chip->clock;
    return TW_OK;
}

static int64_t last_context(const tw_lm_request *request) {
    return request->cached + request->prompt + request->output - 1;
}

static int64_t cache_of(const server *s, const tw_lm_request *request) {
    return tw_lm_cache_bytes(s->system, last_context(request));
}

static void retire(server *s) {
    int kept = 0;
    for (int i = 0; i < s->running_count; i++) {
        const tw_lm_request *request = &s->requests.items[s->running[i].request];
        if (s->running[i].left > 0) {
            s->running[kept++] = s->running[i];
            continue;
        }
        s->finish[s->running[i].request] = s->now - request->arrival;
        s->reserved -= cache_of(s, request);
    }
    s->running_count = kept;
}

static tw_status prefill(server *s, tw_error *err) {
    const tw_lm_request *request = &s->requests.items[s->admitted];
    bracket length = bracket_of((double)request->prompt, SHORTEST_PROMPT, s->longest, true);
    bracket cached = request->cached ? bracket_of((double)request->cached, SHORTEST_CONTEXT,
                                                  s->longest - request->prompt, false)
                                     : (bracket){.weights = {1, 0}};
    for (int i = 0; i < 4; i++) {
        int64_t tokens = length.sizes[i % 2];
        TW_TRY(run_pass(s, 1, tokens, tw_min(tokens + cached.sizes[i / 2], s->longest),
                        length.weights[i % 2] * cached.weights[i / 2], err));
    }
    s->first_token[s->admitted] = s->now - request->arrival;
    s->reserved += cache_of(s, request);
    s->most_reserved = tw_max(s->most_reserved, s->reserved);
    s->running[s->running_count++] =
        (running_request){s->admitted, request->cached + request->prompt + 1, request->output - 1};
    s->admitted = -1;
    return TW_OK;
}

/* A batch of unequal contexts is timed as one whose contexts are all their mean. */
static tw_status step(server *s, tw_error *err) {
    double context = 0, began = s->now;
    for (running_request *at = s->running; at < s->running + s->running_count; at++) {
        context += (double)at->context++ / s->running_count;
        at->left--;
    }
    bracket batch = bracket_of(s->running_count, 1, s->largest_batch, false);
    bracket length =
        bracket_of(fmin(context, (double)s->longest), SHORTEST_CONTEXT, s->longest, false);
    for (int i = 0; i < 4; i++)
        TW_TRY(run_pass(s, batch.sizes[i / 2], 1, length.sizes[i % 2],
                        batch.weights[i / 2] * length.weights[i % 2], err));
    s->step_seconds += s->now - began;
    s->batched += s->running_count;
    s->steps++;
    return TW_OK;
}

static bool admit(void *context, int queue, int request) {
    (void)queue;
    server *s = context;
    bool has_room =
        !s->running_count || s->reserved + cache_of(s, &s->requests.items[request]) <= s->room;
    if (s->admitted >= 0 || s->running_count == s->largest_batch || !has_room)
        return false;
    s->admitted = request;
    return true;
}

static tw_status dispatch(void *context, int queue, bool *is_busy, tw_error *err) {
    (void)queue, (void)err;
    const server *s = context;
    *is_busy = s->admitted >= 0 || s->running_count > 0;
    return TW_OK;
}

static tw_status advance(void *context, double next_arrival, double *now, tw_error *err) {
    server *s = context;
    if (s->admitted >= 0) {
        TW_TRY(prefill(s, err));
    } else if (s->running_count > 0) {
        TW_TRY(step(s, err));
    } else {
        s->system->idle_cycles += (next_arrival - s->now) * s->system->chip->clock;
        s->now = next_arrival;
    }
    retire(s);
    *now = s->now;
    return TW_OK;
}

static void add_latency(tw_report *report, tw_result_table *table, const char *key,
                        const char *label, double *seconds, int count) {
    static const double percents[] = {50, 90, 99, 100};
    static const char *const names[] = {"p50", "p90", "p99", "max"};
    tw_figure row[2 + TW_LENGTH(percents)] = {tw_figure_text("name", NULL, key),
                                              tw_figure_text("meaning", "latency", label)};
    for (int i = 0; i < TW_LENGTH(percents) && count; i++)
        row[2 + i] =
            tw_figure_real(names[i], names[i], "s", tw_percentile(seconds, count, percents[i]));
    if (count)
        tw_report_add_row(report, table, row, TW_LENGTH(row));
}

static void describe(server *s, tw_report *report) {
    int count = s->requests.count, paced = 0;
    double *pace = TW_NEW(report->arena, double, count), first_token = 0;
    int64_t generated = 0;
    for (int i = 0; i < count; i++) {
        int64_t output = s->requests.items[i].output;
        generated += output;
        first_token += s->first_token[i] / count;
        if (output > 1)
            pace[paced++] = (s->finish[i] - s->first_token[i]) / (double)(output - 1);
    }
    const tw_figure figures[] = {
        tw_figure_integer("request_count", "requests", "", count),
        tw_figure_real("requests_per_second", "requests a second", "", count / s->now),
        tw_figure_real("mean_batch", "mean batch", "", s->batched / fmax(s->steps, 1)),
        tw_figure_real("first_token_seconds", "first token, mean", "s", first_token),
        tw_figure_real("token_seconds", "a step, mean", "s", s->step_seconds / fmax(s->steps, 1))};
    for (int i = 0; i < TW_LENGTH(figures); i++)
        tw_report_add(report, figures[i]);
    tw_lm_total(s->system, generated, s->most_reserved, report);
    tw_result_table *table = tw_report_add_table(report, "latencies", "Latency of a request");
    add_latency(report, table, "first_token", "to the first token", s->first_token, count);
    add_latency(report, table, "token", "of each further token", pace, paced);
    add_latency(report, table, "last_token", "to the last token", s->finish, count);
}

/* The largest passes come first, so that the room left for caches is known. */
static tw_status measure_room(server *s, const char *path, tw_error *err) {
    const tw_lm_request *longest = s->requests.items;
    int64_t prompt = 0;
    for (const tw_lm_request *at = longest; at < s->requests.items + s->requests.count; at++) {
        longest = last_context(at) > last_context(longest) ? at : longest;
        prompt = tw_max(prompt, at->prompt);
    }
    s->longest = last_context(longest);
    tw_lm_sample *sample;
    int64_t sampled = bracket_of((double)prompt, SHORTEST_PROMPT, s->longest, true).sizes[1];
    if (tw_lm_check_length(s->system->config, s->longest, err) != TW_OK ||
        tw_lm_check_fit(s->system, cache_of(s, longest), err) != TW_OK ||
        tw_lm_sample_at(s->system, 1, sampled, sampled, &sample, err) != TW_OK ||
        tw_lm_check_fit(s->system, cache_of(s, longest), err) != TW_OK)
        return tw_context(err, "%s:%d", path, longest->line);
    s->room = s->system->chip->dram.size - tw_lm_weight_bytes(s->system) - sample->working_bytes;
    return TW_OK;
}

tw_status tw_lm_serve(tw_lm_system *system, const char *path, int64_t largest_batch,
                      tw_report *report, tw_error *err) {
    tw_arena *arena = system->env->arena;
    server s = {.system = system, .largest_batch = largest_batch, .admitted = -1};
    TW_TRY(tw_lm_read_requests(arena, path, system->chip->clock, &s.requests, err));
    s.first_token = TW_NEW(arena, double, s.requests.count);
    s.finish = TW_NEW(arena, double, s.requests.count);
    s.running = TW_NEW(arena, running_request, largest_batch);
    TW_TRY(measure_room(&s, path, err));
    tw_arrival *arrivals = TW_NEW(arena, tw_arrival, s.requests.count);
    for (int i = 0; i < s.requests.count; i++)
        arrivals[i].time = s.requests.items[i].arrival;
    TW_TRY(tw_serve_requests(arena, &(tw_server){admit, dispatch, advance, &s, .queues = 1},
                             arrivals, s.requests.count, err));
    describe(&s, report);
    return TW_OK;
}
