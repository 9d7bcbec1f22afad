/* A language model on one chip or several. Passes are simulated at a few sizes, the sizes between
 * are interpolated, and the result is the sum of the samples, each weighted by how often it is
 * used. */
#ifndef TW_SERVE_LANGUAGE_SYSTEM_H
#define TW_SERVE_LANGUAGE_SYSTEM_H

#include "serve/language/model.h"

typedef struct {
    int64_t batch, tokens, context;
    TW_LIST(tw_layer_result) layers; /* cycles on the clock; counts over all chips */
    int64_t cycles;
    int64_t working_bytes; /* of one chip's DRAM, besides weights and caches */
    double uses;
    tw_result result; /* of one chip, with each kind of block once */
} tw_lm_sample;

typedef struct {
    const tw_env *env;
    const tw_lm_settings *settings;
    const tw_chip *chip;
    const tw_lm_config *config;
    tw_tape_options options;
    int64_t tensor_parts, stages; /* their product is the number of chips */
    tw_dtype activations, weights, cache;
    TW_LIST(tw_lm_sample *) samples;
    double idle_cycles;
} tw_lm_system;

/* system.c */
tw_status tw_lm_system_create(const tw_env *env, const tw_lm_settings *settings,
                              const tw_lm_config *config, tw_lm_system *system, tw_error *err);
/* Of the fullest chip. */
int64_t tw_lm_weight_bytes(const tw_lm_system *system);
int64_t tw_lm_cache_bytes(const tw_lm_system *system, int64_t length); /* of one sequence */
/* Fails if the weights, so much cache and the samples so far do not fit in a chip's DRAM. */
tw_status tw_lm_check_fit(const tw_lm_system *system, int64_t cache_bytes, tw_error *err);
int64_t tw_lm_working_bytes(const tw_lm_system *system);

/* sample.c: one pass of `tokens` new tokens, which end a context of that length. */
tw_status tw_lm_sample_at(tw_lm_system *system, int64_t batch, int64_t tokens, int64_t context,
                          tw_lm_sample **sample, tw_error *err);

/* total.c: the totals, the layers, the memory figures and the notes. */
void tw_lm_total(const tw_lm_system *system, int64_t generated, int64_t cache_bytes,
                 tw_report *report);

/* serving.c */
tw_status tw_lm_serve(tw_lm_system *system, const char *path, int64_t largest_batch,
                      tw_report *report, tw_error *err);

#endif
