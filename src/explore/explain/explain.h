/* Why a layer takes its time: its shape, its schedule, its operands, and what would help. */
#ifndef TW_EXPLORE_EXPLAIN_EXPLAIN_H
#define TW_EXPLORE_EXPLAIN_EXPLAIN_H

#include "explore/trial.h"
#include "host/tape.h"

typedef struct {
    const tw_tape *tape;
    const tw_result *result; /* of timing it */
    /* A name, or a pattern with the shell's wildcards; NULL for the costliest layers. */
    const char *layers;
    const tw_trial *trials; /* the model with one setting changed in each; there may be none */
    int trial_count;
} tw_explained;

/* The table "explanations": for each layer that takes time, its name, the text for people, and the
 * parts of its cycles. Fails if the pattern matches none. */
tw_status tw_explain(tw_arena *arena, const tw_explained *subject, tw_result_table *table,
                     tw_error *err);

#endif
