/* A file of requests to a language model. */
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

#endif
