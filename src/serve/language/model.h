/* A language model's configuration, and the compiling of its passes. */
#ifndef TW_SERVE_LANGUAGE_MODEL_H
#define TW_SERVE_LANGUAGE_MODEL_H

#include "models/language/network.h"
#include "serve/language/language.h"

typedef struct {
    tw_lm_config config;
    int64_t prompt, generate, batch;
} tw_language_model;

tw_status tw_read_language_model(tw_arena *arena, const tw_lm_settings *settings,
                                 tw_language_model *model, tw_error *err);

/* Fails if the model has no embedding for so late a position. */
tw_status tw_lm_check_length(const tw_lm_config *config, int64_t length, tw_error *err);

/* Builds, optimises and compiles one pass, with its caches updated in place. */
tw_status tw_compile_pass(tw_arena *arena, const tw_lm_config *config, const tw_lm_pass *pass,
                          tw_tape_options options, tw_tape **tape, tw_error *err);

/* After a run of the pass's tape: if its experts had too little room, gives them more. */
bool tw_lm_widen_experts(const tw_tape *tape, tw_lm_pass *pass);

#endif
