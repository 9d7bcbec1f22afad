/* What the model_type of a config.json fixes, as the classes of transformers 5 have it. */
#ifndef TW_MODELS_LANGUAGE_FAMILY_H
#define TW_MODELS_LANGUAGE_FAMILY_H

#include "base/json.h"

/* Which blocks slide, if there is a window and no layer_types. */
typedef enum {
    TW_LM_NONE_SLIDE,
    TW_LM_ALL_SLIDE,
    TW_LM_LATE_ONES_SLIDE,       /* from max_window_layers on */
    TW_LM_EARLY_EVEN_ONES_SLIDE, /* before it */
    TW_LM_ALL_BUT_EVERY_NTH_SLIDE
} tw_lm_sliding;

/* Of queries and keys. */
typedef enum {
    TW_LM_NO_NORMS,
    TW_LM_NORM_EACH_HEAD,
    TW_LM_NORM_ALL_HEADS,
    TW_LM_NORM_ROTATED /* each head that is rotated, with no weights */
} tw_lm_qk_norms;

typedef enum { TW_LM_NO_RECURRENCE, TW_LM_DELTA_RULE, TW_LM_MAMBA2 } tw_lm_recurrence;

/* The modules whose names differ between checkpoints. */
typedef enum {
    TW_LM_NAME_EMBEDDING,
    TW_LM_NAME_BLOCKS,
    TW_LM_NAME_LAST_NORM,
    TW_LM_NAME_ATTENTION,
    TW_LM_NAME_QKV, /* if the three are one product */
    TW_LM_NAME_OUTPUT,
    TW_LM_NAME_MLP,
    TW_LM_NAME_GATE, /* this and the next two: an MLP's matrices */
    TW_LM_NAME_UP,
    TW_LM_NAME_DOWN,
    TW_LM_NAME_GATE_UP, /* if the two are one product */
    TW_LM_NAME_EXPERTS,
    TW_LM_NAME_EXPERT_GATE, /* this and the next two: the same of an expert that is stored apart */
    TW_LM_NAME_EXPERT_UP,
    TW_LM_NAME_EXPERT_DOWN,
    TW_LM_NAME_ROUTER,
    TW_LM_NAME_CORRECTION, /* if a bias steers the choice of experts */
    TW_LM_NAME_SHARED,
    TW_LM_NAME_SHARED_GATE, /* if it has one */
    TW_LM_NAMES
} tw_lm_name;

typedef struct {
    const char *name;
    /* The keys that it reads: "key", "key=default", "key==the only value", or "-key" for one that
     * changes nothing. A later word overrides an earlier one. */
    const char *keys;
    const char *names[TW_LM_NAMES]; /* NULL for the usual one */
    /* Before and after the mixing of tokens, and before and after the MLP. NULL for none. */
    const char *norms[4];
    int positions; /* that a stretched rotation starts from, if the file does not say */

    bool learns_positions, scales_embedding;
    bool centres_norms, norms_add_one; /* to their weights */
    bool stores_by_input;              /* a block's matrices are [in, out] */
    bool has_plain_mlp;                /* with no gate */
    bool means_tanh_gelu;              /* by "gelu" */

    tw_lm_sliding sliding;
    bool ends_with_full_attention;
    tw_lm_qk_norms qk_norms;
    bool norms_values, has_sinks, gates_attention, lacks_output_bias;
    bool rotates_part, rotates_by_kind, rotates_in_space; /* by several coordinates, for images */
    bool means_longrope;                                  /* by "su" and "yarn" */
    tw_lm_recurrence recurrence;

    bool routes_by_sigmoid, gates_expert_input, has_expert_biases;
    bool stores_experts_by_input, interleaves_experts; /* their gates and ways up, in one matrix */
    bool has_experts_beside_mlp; /* each between norms of its own, and a scale for the block */
} tw_lm_family;

/* A model that puts a vision tower before a decoder, and leaves its work on text as it is. */
typedef struct {
    const char *name, *decoder;
    enum { TW_LM_UNTIED, TW_LM_TIED, TW_LM_TIED_AS_DECODER } tying; /* if the file does not say */
} tw_lm_wrapper;

/* NULL unless `root` keeps its decoder under text_config. */
const tw_lm_wrapper *tw_lm_find_wrapper(const tw_json *root);

/* `usual` is for a missing model_type, and may be NULL. */
tw_status tw_lm_read_family(const tw_json *root, const char *usual, const tw_lm_family **family,
                            tw_error *err);

/* NULL if the family has no such module. */
const char *tw_lm_name_in(const tw_lm_family *family, tw_lm_name name);

#endif
