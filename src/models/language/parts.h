/* What the files that build a language model's graph share. Activations are [tokens, width]. */
#ifndef TW_MODELS_LANGUAGE_PARTS_H
#define TW_MODELS_LANGUAGE_PARTS_H

#include "graph/build.h"
#include "models/language/network.h"

#define TW_DIMS(...)                                     \
    TW_LENGTH(((int64_t[]){__VA_ARGS__})), (int64_t[]) { \
        __VA_ARGS__                                      \
    }

typedef struct {
    tw_builder b;
    tw_arena *arena;
    const tw_lm_config *config;
    const tw_lm_pass *pass;
    int64_t rows;                 /* batch * tokens */
    const char *layers, *weights; /* the current block's prefixes */
    int block;
    const tw_lm_kind *kind;
    tw_lm_holding *holding;     /* which counts what is built now; may be NULL */
    tw_dtype format;            /* of the matrices of the current layer */
    tw_id positions;            /* int64 [tokens] */
    tw_id cosines[2], sines[2]; /* by whether the block slides */
    tw_ports later_outputs;     /* which follow the logits */
    int64_t room;               /* of an expert, once a routing may overflow it */
    tw_id needed_room;          /* int32 [1, 1]: that, or the most tokens that an expert has got */
    uint64_t seeds;
    int section; /* the embedding, each block, and the head */
} tw_lm_builder;

/* weights.c. Names are inside the current block. */
typedef enum {
    TW_LM_MATRIX, /* of a product, so that it may be stored narrow */
    TW_LM_PARAMETER,
    TW_LM_BUFFER /* which is stored, but not learned by gradients or counted as parameters */
} tw_lm_role;

tw_id tw_lm_weight(tw_lm_builder *lm, tw_lm_role role, const char *name, int rank,
                   const int64_t *dims);
tw_id tw_lm_vector(tw_lm_builder *lm, const char *name, int64_t size); /* a parameter */
/* Begins a layer whose matrices are stored as the quantisation has those of `module`. */
void tw_lm_product_layer(tw_lm_builder *lm, const char *name, const char *kind, const char *module);
/* NULL if there are no weights, or none of that name. */
const tw_safetensor *tw_lm_stored(const tw_lm_builder *lm, const char *name);

/* parts.c */
const char *tw_lm_path(const tw_lm_builder *lm, const char *module, const char *part);
const char *tw_lm_module(const tw_lm_builder *lm, tw_lm_name name);
void tw_lm_layer(tw_lm_builder *lm, const char *name, const char *kind);
int64_t tw_lm_padded(const tw_lm_builder *lm, int64_t size); /* see `tensor_parts` */
int64_t tw_lm_last_size(const tw_lm_builder *lm, tw_id x);
tw_id tw_lm_columns(tw_lm_builder *lm, tw_id x, int64_t first,
                    int64_t count);           /* of the last axis */
tw_id tw_lm_flip(tw_lm_builder *lm, tw_id x); /* its last two axes */
tw_id tw_lm_scale(tw_lm_builder *lm, tw_id x, double factor);
tw_id tw_lm_linear(tw_lm_builder *lm, const char *name, tw_id x, int64_t outputs, bool has_bias);
/* One stored matrix, whose outputs are `count` results of those sizes. */
void tw_lm_linears(tw_lm_builder *lm, const char *name, tw_id x, int count, const int64_t *sizes,
                   bool has_bias, tw_id *results);

typedef struct {
    double epsilon;
    bool centres, adds_one, is_bare; /* a bare norm has no weights */
} tw_lm_norm_form;

tw_lm_norm_form tw_lm_usual_norm(const tw_lm_builder *lm);
tw_id tw_lm_norm_as(tw_lm_builder *lm, const char *name, tw_id x, tw_lm_norm_form form);
tw_id tw_lm_norm(tw_lm_builder *lm, const char *name, tw_id x); /* x itself if `name` is NULL */
tw_id tw_lm_bare_norm(tw_lm_builder *lm, const char *name, tw_id x);
tw_id tw_lm_activate(tw_lm_builder *lm, tw_lm_activation kind, tw_id x);
tw_id tw_lm_cap(tw_lm_builder *lm, tw_id x, double limit);
tw_id tw_lm_mlp(tw_lm_builder *lm, const char *module, tw_id x, int64_t inner);
tw_id tw_lm_extra_input(tw_lm_builder *lm, const char *name, const tw_type *type);
void tw_lm_extra_output(tw_lm_builder *lm, const char *name, tw_id value);
/* The block's cache of that name, as it comes and as it is left. One that `grows` has the tokens
 * along axis 2. */
tw_id tw_lm_cache_input(tw_lm_builder *lm, const char *name, const tw_type *type, bool grows);
void tw_lm_cache_output(tw_lm_builder *lm, const char *name, tw_id value);
/* For timing, `count` rows are picked by indices that are an input. */
tw_id tw_lm_route_rows(tw_lm_builder *lm, tw_id x, int64_t count);

/* rotary.c */
void tw_lm_prepare_rotations(tw_lm_builder *lm);
/* Turns the numbers from `first` on in each head of [tokens, heads, size]. */
tw_id tw_lm_rotate(tw_lm_builder *lm, const char *name, tw_id x, int64_t first, bool interleaves);

/* attend.c */
typedef struct {
    int64_t first, count;
} tw_lm_range;

typedef struct {
    tw_id queries;      /* [tokens, heads, size] */
    tw_id keys, values; /* [batch, kv heads, the keys that are seen, size] */
    tw_id sinks;        /* [heads], or TW_NONE */
    tw_id picked;       /* bool [batch, new tokens, keys], or TW_NONE for all */
} tw_lm_attending;

static inline const tw_lm_heads *tw_lm_heads_of(const tw_lm_builder *lm) {
    return &lm->config->attention[lm->kind->mixer == TW_LM_SLIDING];
}

/* The keys that any query of the pass can see. */
tw_lm_range tw_lm_seen(const tw_lm_builder *lm);
/* Adds [tokens, heads, size] to a cache, and gives all of it: [batch, heads, context, size]. */
tw_id tw_lm_remember(tw_lm_builder *lm, const char *name, tw_id fresh);
tw_id tw_lm_seen_part(tw_lm_builder *lm, tw_id cache);
/* bool [new tokens, seen keys], or TW_NONE if all are visible. */
tw_id tw_lm_visible(tw_lm_builder *lm);
tw_id tw_lm_attend(tw_lm_builder *lm, const tw_lm_attending *given); /* [tokens, heads, size] */

/* scan.c: linear attention. Each value head's state decays, gains key times value, and is read by
 * the query. Under the delta rule, the value is first less what the state already gives for its
 * key, and times its strength. */
typedef struct {
    tw_id queries, keys; /* [tokens, key heads, size] */
    tw_id values;        /* [tokens, value heads, size] */
    tw_id log_decays;    /* f32 [tokens, value heads] */
    tw_id strengths;     /* the same, or TW_NONE without the delta rule */
} tw_lm_scanning;

tw_id tw_lm_scan(tw_lm_builder *lm, const tw_lm_scanning *given); /* shaped as the values */

/* The branches of a block, each in its file. */
tw_id tw_lm_attention(tw_lm_builder *lm, tw_id x);
tw_id tw_lm_latent_attention(tw_lm_builder *lm, tw_id x);
tw_id tw_lm_recurrence_branch(tw_lm_builder *lm, tw_id x);

/* router.c */
typedef struct {
    tw_id gates;     /* [tokens, experts], zero but for each token's chosen experts */
    tw_id is_picked; /* bool, likewise */
    tw_id picks;     /* int32 [tokens, chosen] */
} tw_lm_routing;

tw_lm_routing tw_lm_route(tw_lm_builder *lm, tw_id x);
/* experts.c */
tw_id tw_lm_experts(tw_lm_builder *lm, tw_id x, const tw_lm_routing *routing);

/* dispatch.c: each expert has `room` slots. */
typedef struct {
    tw_id slots;  /* [tokens * chosen] */
    tw_id tokens; /* by slot; 0 for an empty one */
    tw_id gates;  /* [tokens * chosen, 1] */
} tw_lm_dispatch;

tw_lm_dispatch tw_lm_assign_slots(tw_lm_builder *lm, const tw_lm_routing *routing, int64_t room);
/* States the room as the graph's size, and makes the logits NaN where it did not suffice. */
tw_id tw_lm_guard_room(tw_lm_builder *lm, tw_id logits);

/* loads.c: each expert's number of tokens, rising. */
int64_t *tw_lm_draw_loads(tw_lm_builder *lm);
void tw_lm_level_loads(int64_t *loads, int64_t experts);

/* indexer.c: for tw_lm_attending. `queries` are the latent ones, and `x` is the branch's input. */
tw_id tw_lm_pick_keys(tw_lm_builder *lm, tw_id x, tw_id queries);

#endif
