/* A language model on one chip or several. Passes are simulated at a few sizes, the sizes between
 * are interpolated, and the result is the sum of the samples, each weighted by how often it is
 * used. */
#ifndef TW_SERVE_LANGUAGE_SYSTEM_H
#define TW_SERVE_LANGUAGE_SYSTEM_H

#include "serve/language/model.h"

/* The layers of a pass, by what their time depends on. A pass that mixes prompts and steps takes
 * each part from the samples of its own size. */
typedef enum {
    TW_LM_BY_ROWS,     /* on the number of tokens alone: projections, MLPs and transfers */
    TW_LM_BY_SEQUENCE, /* on each sequence's tokens and context: attention and the cache */
    TW_LM_BY_LOGITS,   /* on the number of tokens that are chosen: the head */
    TW_LM_PARTS
} tw_lm_part;

enum { TW_LM_WHOLE_PASS = (1 << TW_LM_PARTS) - 1 };

typedef struct {
    int64_t batch, tokens, context;
    TW_LIST(tw_layer_result) layers; /* cycles on the clock; counts over all chips */
    int64_t cycles, part_cycles[TW_LM_PARTS];
    int64_t working_bytes; /* of one chip's DRAM, besides weights and caches */
    double uses[TW_LM_PARTS];
    tw_result result; /* of one stage's chips, with each kind of block once */
} tw_lm_sample;

typedef struct {
    const tw_env *env;
    const tw_lm_settings *settings;
    const tw_chip *chip;
    const tw_lm_config *config;
    tw_tape_options options;
    int64_t tensor_parts, stages; /* their product is the number of chips */
    tw_dtype activations, cache;
    int64_t parameters;
    tw_lm_holdings holdings; /* of one chip */
    int64_t *stage_kinds;    /* for each stage, its blocks of each kind */
    TW_LIST(tw_lm_sample *) samples;
    int64_t chunk;       /* the most prompt tokens in a pass */
    int64_t cache_bytes; /* the most that the fullest chip holds */
} tw_lm_system;

/* system.c */
tw_status tw_lm_system_create(const tw_env *env, const tw_lm_settings *settings,
                              const tw_lm_config *config, int64_t chips, tw_lm_system *system,
                              tw_error *err);
static inline int64_t tw_lm_chips(const tw_lm_system *system) {
    return system->tensor_parts * system->stages;
}
/* Of the fullest chip. */
int64_t tw_lm_weight_bytes(const tw_lm_system *system);
int64_t tw_lm_cache_bytes(const tw_lm_system *system, int64_t length); /* of one sequence */
int64_t tw_lm_working_bytes(const tw_lm_system *system);               /* in the samples so far */

/* holdings.c: of one of the chips that share each block. */
tw_status tw_lm_measure_chip(tw_lm_system *system, tw_error *err);

/* What must be in DRAM at once. */
typedef struct {
    int64_t batch, length; /* sequences, and the tokens that each ends with */
    int64_t prompt;        /* the tokens of each that are computed in chunks; 0 if none are */
    int64_t prompt_end;    /* the context after those */
    int64_t riders;        /* steps that share a pass with a chunk */
    int64_t chunk;         /* the largest that is wanted */
    const char *option;    /* which gives the number of chips */
} tw_lm_demand;

/* fit.c: sets `chunk` as large as DRAM allows, and `cache_bytes`. If nothing fits, the error gives
 * the fewest chips that would do. */
tw_status tw_lm_fit(tw_lm_system *system, const tw_lm_demand *demand, tw_error *err);

/* sample.c: one pass of `tokens` new tokens, which end a context of that length. */
tw_status tw_lm_sample_at(tw_lm_system *system, int64_t batch, int64_t tokens, int64_t context,
                          tw_lm_sample **sample, tw_error *err);
tw_lm_part tw_lm_part_of(const tw_layer_result *layer);

/* send.c: so many rows of activations, to the next stage of the pipeline. */
tw_status tw_lm_time_send(const tw_lm_system *system, int64_t rows, tw_tally *tally, tw_error *err);

/* Counts some parts of a sample, a bit each, so many times. Returns their cycles. */
static inline double tw_lm_use(tw_lm_sample *sample, unsigned parts, double times) {
    double cycles = 0;
    for (int part = 0; part < TW_LM_PARTS; part++)
        if (parts >> part & 1) {
            sample->uses[part] += times;
            cycles += times * (double)sample->part_cycles[part];
        }
    return cycles;
}

typedef struct {
    const tw_lm_system *steps;
    const tw_lm_system *prompts; /* NULL if the same chips do both */
    double cycles;               /* on the clock; 0 if the chips never wait */
    int64_t generated, sent_bytes;
} tw_lm_run;

/* total.c: the totals, the layers, the memory figures and the notes. */
void tw_lm_total(const tw_lm_run *run, tw_report *report);

/* serving.c */
tw_status tw_lm_serve(tw_lm_system *system, const tw_language_model *model, tw_report *report,
                      tw_error *err);

#endif
