/* Continuous batching. Requests start in order of arrival, as soon as the batch and the memory have
 * room for them. Each pass takes a chunk of the waiting prompts, and a step of every running
 * request. With chips of their own for prompts, a request's cache is sent on once the chips for
 * steps have room for it. */
#ifndef TW_SERVE_LANGUAGE_SERVER_H
#define TW_SERVE_LANGUAGE_SERVER_H

#include "serve/language/gaps.h"
#include "serve/language/passes.h"
#include "serve/language/requests.h"

typedef struct {
    tw_lm_passes passes;
    int64_t room; /* for the requests' caches, on the fullest chip */
} tw_lm_pool;

typedef struct {
    tw_lm_requests requests;
    int64_t largest_batch;
    tw_lm_pool *prompts, *steps; /* which may be the same */
} tw_lm_server;

typedef struct {
    double *first_token, *last_token; /* seconds after each request's arrival */
    tw_gaps gaps;
    double seconds;
    int64_t steps, sent_bytes; /* passes that had any; and of caches, over all chips */
} tw_lm_outcome;

static inline int64_t tw_lm_prompt_end(const tw_lm_request *request) {
    return request->cached + request->prompt;
}

static inline int64_t tw_lm_last_context(const tw_lm_request *request) {
    return tw_lm_prompt_end(request) + request->output - 1;
}

/* Leaves in the pools' systems the samples' uses and the most cache, of this run alone. */
tw_status tw_lm_run_server(tw_arena *arena, const tw_lm_server *server, tw_lm_outcome *outcome,
                           tw_error *err);

/* latency.c */
/* The 99th percentiles, over requests, of the first token and of the mean further one. */
void tw_lm_tail_latencies(tw_arena *scratch, tw_lm_requests requests, const tw_lm_outcome *outcome,
                          double *first_token, double *token);
void tw_lm_describe_service(const tw_lm_server *server, const tw_lm_outcome *outcome,
                            tw_report *report);

#endif
