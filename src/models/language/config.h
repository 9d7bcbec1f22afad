/* A decoder-only language model, as a Hugging Face config.json describes it. */
#ifndef TW_MODELS_LANGUAGE_CONFIG_H
#define TW_MODELS_LANGUAGE_CONFIG_H

#include "base/list.h"
#include "models/language/family.h"
#include "tensor/dtype.h"

typedef enum { TW_LM_SILU, TW_LM_GELU, TW_LM_GELU_TANH, TW_LM_RELU } tw_lm_activation;

/* A block's kind is the sum of these. */
enum { TW_LM_SLIDES = 1, TW_LM_HAS_EXPERTS = 2, TW_LM_KINDS = 4 };

typedef struct {
    const float *frequencies; /* half a head's size of them */
    double scale;             /* of the cosines and sines */
    /* A dynamic rotation's base grows once the sequence is longer than `original`. */
    double growth, original; /* 0 if it does not */
} tw_lm_rotation;

#define TW_LM_ANY_POSITION INT32_MAX /* `positions`, if the file does not say */

typedef struct {
    const char *path;
    const tw_lm_family *family;
    tw_dtype dtype;
    int64_t blocks, width, heads, kv_heads, head_size, inner, vocabulary, positions;
    const uint8_t *kinds; /* of each block */
    tw_lm_activation activation;
    bool tied, qkv_bias, output_bias, mlp_bias;
    double epsilon, attention_scale;
    double attention_cap, logit_cap; /* 0 if there is none */
    int64_t window;
    tw_lm_rotation rotations[2]; /* of full blocks, and of sliding ones */
    int64_t experts, experts_per_token, expert_inner, shared_inner;
    bool normalises_gates;
    tw_strings notes; /* what was assumed */
} tw_lm_config;

/* Removes from `root` the keys that its family ignores. Weights beside the file give the type if it
 * does not, and untie a head that they store apart. */
tw_status tw_lm_read_config(tw_arena *arena, const tw_json *root, tw_lm_config *config,
                            tw_error *err);

/* rotation.c: for full blocks, or for sliding ones. */
tw_status tw_lm_read_rotation(tw_arena *arena, const tw_json *root, const tw_lm_config *config,
                              bool slides, tw_lm_rotation *rotation, tw_error *err);

/* Tied embeddings count once. */
int64_t tw_lm_parameters(const tw_lm_config *config);
/* Of those, the embeddings that are only looked up. */
int64_t tw_lm_lookup_parameters(const tw_lm_config *config);
/* The keys and values that one sequence of that length leaves in the cache. */
int64_t tw_lm_cache_elements(const tw_lm_config *config, int64_t length);

#endif
