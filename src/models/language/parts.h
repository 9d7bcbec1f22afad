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
    int block, kind;
    tw_id positions;            /* int64 [tokens] */
    tw_id cosines[2], sines[2]; /* by whether the block slides */
    tw_ports later_outputs;     /* which follow the logits */
    uint64_t seeds;
    int section; /* the embedding, each block, and the head */
} tw_lm_builder;

/* parts.c. Names are inside the current block. */
void tw_lm_layer(tw_lm_builder *lm, const char *name, const char *kind);
int64_t tw_lm_share(const tw_lm_builder *lm, int64_t size); /* one chip's part */
tw_id tw_lm_weight(tw_lm_builder *lm, const char *name, int rank, const int64_t *dims);
tw_id tw_lm_linear(tw_lm_builder *lm, const char *name, tw_id x, int64_t outputs, bool has_bias);
tw_id tw_lm_norm(tw_lm_builder *lm, const char *name, tw_id x);
tw_id tw_lm_activate(tw_lm_builder *lm, tw_id x);
tw_id tw_lm_cap(tw_lm_builder *lm, tw_id x, double limit);
tw_id tw_lm_extra_input(tw_lm_builder *lm, const char *name, const tw_type *type);
void tw_lm_extra_output(tw_lm_builder *lm, const char *name, tw_id value);
tw_id tw_lm_sum_chips(tw_lm_builder *lm, tw_id x);
/* `names` are those of the gate, the way up and the way down. */
tw_id tw_lm_gated_mlp(tw_lm_builder *lm, const char *prefix, const char *const *names, tw_id x,
                      int64_t inner);

/* attention.c */
void tw_lm_prepare_rotations(tw_lm_builder *lm);
tw_id tw_lm_attention(tw_lm_builder *lm, tw_id x);

/* experts.c */
extern const char *const tw_lm_mlp_names[3];
tw_id tw_lm_experts(tw_lm_builder *lm, tw_id x);

#endif
