/* Timing a language model, and generating tokens with it. */
#ifndef TW_SERVE_LANGUAGE_LANGUAGE_H
#define TW_SERVE_LANGUAGE_LANGUAGE_H

#include "base/env.h"
#include "formats/inputs.h"
#include "host/tape.h"
#include "report/report.h"

#define TW_LM_LONGEST (1 << 24) /* positions up to here are exact in f32 */
#define TW_LM_MOST_CHIPS 4096

/* A count of 0 takes its default. */
typedef struct {
    const char *model;  /* a config.json, or its folder */
    tw_bound_dims dims; /* replace the configuration's keys */
    int64_t prompt, generate, batch;
    tw_tape_options tape;
    bool trains; /* the prompt's graph is the forward pass of a training step */

    /* For timing. */
    tw_timing_options timing;
    int64_t pipeline;
    const char *cache; /* a number format; NULL for that of the configuration */
    int64_t chunk;     /* the most prompt tokens in a pass */
    int64_t prefix;    /* tokens before every prompt, which are in the cache already, once */

    /* For serving, which any of the first four asks for. Otherwise one batch is timed. */
    const char *requests; /* a file of them */
    double rate;          /* of arrivals, a second */
    double first_token_limit, token_limit;
    int64_t request_count, seed;
    int64_t prompt_chips; /* besides `chips`, which then only take steps */

    /* For generating. */
    const char *tokens; /* "1,2,3", or NULL if the prompt is among the inputs */
    tw_input_sources inputs;
    bool exact_numerics;
} tw_lm_settings;

/* `model`, or the config.json in it if it is a folder. */
const char *tw_lm_config_path(tw_arena *arena, const char *model);

/* The prompt's pass through all blocks. One that is `for_values` is in f32, and has the weights if
 * they lie beside the configuration. If all `inputs` are given, its experts have room for them. */
tw_status tw_lm_prompt_graph(const tw_env *env, const tw_lm_settings *settings,
                             const tw_named_tensors *inputs, bool for_values, tw_graph **graph,
                             tw_error *err);

/* Needs a chip. */
tw_status tw_time_language_model(const tw_env *env, const tw_lm_settings *settings,
                                 tw_report *report, tw_error *err);

/* Adds the memory and the throughput of a training step that has been timed. */
void tw_lm_describe_training(const tw_tape *tape, tw_report *report);

tw_status tw_generate_tokens(const tw_env *env, const tw_lm_settings *settings, tw_report *report,
                             tw_error *err);

#endif
