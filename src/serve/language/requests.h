/* Requests to a language model, from a file or drawn. */
#ifndef TW_SERVE_LANGUAGE_REQUESTS_H
#define TW_SERVE_LANGUAGE_REQUESTS_H

#include "base/list.h"

typedef struct {
    int line;
    double arrival; /* seconds after the first request's */
    int64_t cached; /* tokens before the prompt, whose keys and values are already there */
    int64_t prompt, output;
} tw_lm_request;

typedef TW_LIST(tw_lm_request) tw_lm_requests;

/* In order of arrival; there is at least one. `clock` is in Hz, for a file that counts cycles. */
tw_status tw_lm_read_requests(tw_arena *arena, const char *path, double clock,
                              tw_lm_requests *requests, tw_error *err);

tw_status tw_lm_repeat_request(tw_arena *arena, tw_lm_request each, int64_t count,
                               tw_lm_requests *requests, tw_error *err);

/* The least rate at which that many requests arrive within the limit of time. */
double tw_lm_least_rate(int count);

/* Gives them Poisson arrivals. One seed gives the same pattern at every rate. */
void tw_lm_draw_arrivals(tw_lm_requests requests, double rate, uint64_t seed);

#endif
