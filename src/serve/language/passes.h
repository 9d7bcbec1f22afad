/* The time of a pass of any size, interpolated between samples that are simulated when they are
 * first needed. */
#ifndef TW_SERVE_LANGUAGE_PASSES_H
#define TW_SERVE_LANGUAGE_PASSES_H

#include "serve/language/system.h"

typedef TW_LIST(int64_t) tw_lm_sizes; /* that are sampled, rising */

/* Samples by their number of rows and their context. */
typedef struct {
    bool of_steps; /* a row is a sequence; otherwise it is a token of one prompt */
    tw_lm_sizes rows, contexts;
    tw_lm_sample **samples;
} tw_lm_grid;

typedef struct {
    tw_lm_system *system;
    tw_lm_grid steps;
    tw_lm_grid starts;        /* of prompts, with nothing before them */
    tw_lm_grid continuations; /* by the context before them */
} tw_lm_passes;

/* The largest that any pass has. */
typedef struct {
    int64_t batch, context;
    int64_t least_context;       /* of a step */
    int64_t rows, piece, before; /* tokens in all; of one prompt; and the context before those */
} tw_lm_extents;

tw_lm_passes tw_lm_passes_create(tw_lm_system *system, tw_lm_extents most);

/* Each of these counts some parts of a pass as used, and adds their cycles. */
tw_status tw_lm_count_step(tw_lm_passes *passes, int64_t batch, double context, unsigned parts,
                           double *cycles, tw_error *err);
tw_status tw_lm_count_prompt(tw_lm_passes *passes, int64_t tokens, int64_t before, unsigned parts,
                             double *cycles, tw_error *err);

#endif
