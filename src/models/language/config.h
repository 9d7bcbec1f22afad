/* A decoder-only language model, as a Hugging Face config.json describes it. */
#ifndef TW_MODELS_LANGUAGE_CONFIG_H
#define TW_MODELS_LANGUAGE_CONFIG_H

#include "base/list.h"
#include "models/language/family.h"
#include "models/language/quantisation.h"

typedef enum {
    TW_LM_SILU,
    TW_LM_GELU,
    TW_LM_GELU_TANH,
    TW_LM_RELU,
    TW_LM_RELU_SQUARED
} tw_lm_activation;

/* A block mixes tokens, and then works on each alone. It may lack either. */
typedef enum {
    TW_LM_FULL,
    TW_LM_SLIDING,
    TW_LM_CHUNKED,
    TW_LM_RECURRENT,
    TW_LM_NO_MIXER
} tw_lm_mixer;
typedef enum { TW_LM_MLP, TW_LM_EXPERTS, TW_LM_NO_FEED } tw_lm_feed;

/* Blocks that are alike. */
typedef struct {
    tw_lm_mixer mixer;
    tw_lm_feed feed;
    bool skips_rotation;
    const char *name; /* the prefix of their layers, as "sliding_expert_blocks." */
    int64_t count;
} tw_lm_kind;

typedef struct {
    int64_t pairs; /* 0 if nothing is rotated */
    const float *frequencies;
    double scale;       /* of the cosines and sines */
    double latent_gain; /* of the scores of latent attention */
    /* Once the sequence is longer than `original`, the base may grow or the frequencies change. */
    double original, growth;
    const float *far_frequencies;
} tw_lm_rotation;

typedef struct {
    int64_t kv_heads, size;
    double scale; /* of the scores */
    bool keys_are_values;
    tw_lm_rotation rotation;
} tw_lm_heads;

/* Keys and values that all heads derive from one short vector, which is all that is cached. */
typedef struct {
    int64_t rank;                       /* 0 if attention is not latent */
    int64_t query_rank;                 /* 0 if queries are projected at once */
    int64_t still, rotated, value_size; /* the parts of a head */
    /* An indexer picks the keys that each query sees. */
    int64_t picked, index_heads, index_size;
    bool index_interleaves;
} tw_lm_latent;

/* Each value head has a state of key size by value size. */
typedef struct {
    int64_t key_heads, key_size, value_heads, value_size, taps;
    bool has_bias, has_tap_bias;
    double least_step, longest_step;
} tw_lm_recurrent;

typedef struct {
    int64_t experts, chosen, groups, chosen_groups;
    int64_t inner, shared_inner;
    int64_t latent; /* the width that experts work in; 0 for the model's */
    bool normalises_gates;
    double gate_scale;
    double slope, limit; /* of a clamped activation; a limit of 0 for the usual one */
    int64_t tokens;      /* the room of an expert; 0 for the largest load of a uniform routing */
} tw_lm_mixture;

#define TW_LM_ANY_POSITION INT32_MAX /* `positions`, if the file does not say */

typedef struct {
    const char *path;
    const tw_lm_family *family;
    tw_dtype dtype;
    tw_lm_quantisation quantisation;
    int64_t blocks, width, inner, vocabulary, positions;
    TW_LIST(tw_lm_kind) kinds;
    int *kind_of; /* each block */
    tw_lm_activation activation;
    bool tied, qkv_bias, output_bias, mlp_bias;
    double epsilon, embedding_scale, branch_scale, logit_scale;
    double attention_cap, logit_cap; /* 0 if there is none */

    int64_t heads;
    tw_lm_heads attention[2]; /* of other blocks, and of sliding ones */
    tw_lm_qk_norms qk_norms;
    bool interleaves;     /* a rotation turns neighbours, and not the two halves of a head */
    int64_t window, span; /* of sliding attention, and of chunked */
    /* Without rotation, a query grows by log(1 + whole periods before it) times the gain. */
    double query_gain, query_period;
    tw_lm_latent latent;
    tw_lm_recurrent recurrent;
    tw_lm_mixture mixture;
    tw_strings notes; /* what was assumed */
} tw_lm_config;

/* Weights beside the file give the type if it does not, and untie a head that they store apart. */
tw_status tw_lm_read_config(tw_arena *arena, const tw_json *root, tw_lm_config *config,
                            tw_error *err);

#endif
