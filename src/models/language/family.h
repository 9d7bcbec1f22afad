/* What the model_type of a config.json fixes, as the classes of transformers 5 have it. */
#ifndef TW_MODELS_LANGUAGE_FAMILY_H
#define TW_MODELS_LANGUAGE_FAMILY_H

#include "models/language/keys.h"

/* Which blocks slide, if there is a window and no layer_types. */
typedef enum {
    TW_LM_NONE_SLIDE,
    TW_LM_ALL_SLIDE,
    TW_LM_LATE_ONES_SLIDE,       /* from max_window_layers on */
    TW_LM_EARLY_EVEN_ONES_SLIDE, /* before it */
    TW_LM_ALL_BUT_EVERY_NTH_SLIDE
} tw_lm_sliding;

typedef struct {
    const char *name;
    bool is_gpt2;    /* learned positions, layer norm, an ungated MLP, weights stored [in, out] */
    bool is_gemma;   /* scaled embeddings, and norms that multiply by 1 + weight */
    bool is_mixtral; /* its own names for experts, which are as wide as the MLP */
    bool post_norms; /* a norm after attention and after the MLP too */
    bool qk_norms, qkv_bias;
    bool has_experts, has_shared_expert;
    tw_lm_sliding sliding;
    /* The rest are for keys that a file lacks. */
    bool slides_on_request; /* by use_sliding_window */
    int window, sliding_period, positions;
    int heads, vocabulary; /* 0 if the file must give them */
    int kv_heads;          /* 0 for as many as the heads */
    int head_size;         /* 0 for the width over the heads */
    double theta, epsilon;
    double local_theta; /* if sliding blocks have a rotation of their own */
    double attention_cap, logit_cap;
} tw_lm_family;

/* If `root` keeps its decoder under text_config, that one's usual model_type; otherwise NULL. */
const char *tw_lm_wrapped_type(const tw_json *root);

/* `usual` is for a missing model_type, and may be NULL. */
tw_status tw_lm_read_family(tw_arena *arena, const tw_json *root, const char *usual,
                            const tw_lm_family **family, tw_error *err);

#endif
