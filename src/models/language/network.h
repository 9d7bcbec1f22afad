/* The graph of one forward pass of a language model: a prompt, or one more token.
 *
 * Its inputs are `tokens` [batch, new], the `position` of the first new token, and each block's
 * caches, as keys and values [batch, kv heads, context, head size]. Its outputs are the last
 * token's `logits` and then the caches, in the order of the inputs. */
#ifndef TW_MODELS_LANGUAGE_NETWORK_H
#define TW_MODELS_LANGUAGE_NETWORK_H

#include "formats/safetensors/safetensors.h"
#include "graph/weight_rules.h"
#include "models/language/config.h"

/* The graph's one size, if an expert has room for fewer tokens than the pass has. */
#define TW_LM_EXPERT_TOKENS "expert_tokens"

enum { TW_LM_TOKENS, TW_LM_POSITION, TW_LM_FIRST_CACHE };

/* What is held for a block, or for an end of the model. */
typedef struct {
    int64_t parameters, weight_bytes;
    int64_t token_elements; /* of the cache, for each token that is kept */
    int64_t state_bytes;    /* for each sequence */
    tw_strings products;    /* their modules, inside the block */
} tw_lm_holding;

typedef struct {
    tw_lm_holding *holding;
    tw_dtype format;
} tw_lm_held_weight;

typedef struct {
    int input;
    int64_t size, *total; /* its part of a holding's `token_elements` or `state_bytes` */
} tw_lm_held_cache;

typedef struct {
    tw_dtype activations;
    tw_weight_rules weights;       /* of matrices; they replace what the configuration says */
    tw_lm_holding embedding, head; /* a table that both use is the head's */
    int64_t tied_bytes;            /* of that table */
    tw_lm_holding *kinds;
    TW_LIST(tw_lm_held_weight) each_weight; /* by their seeds, which count from 1 */
    TW_LIST(tw_lm_held_cache) each_cache;
} tw_lm_holdings;

typedef struct {
    int64_t batch, tokens; /* new ones, in each sequence */
    int64_t context;       /* the caches' length */
    /* The position that the pass will be given, so that attention can skip what is masked; or -1
     * if it may be any. With `fixes_position`, it is a constant and the input is not read. */
    int64_t position;
    bool fixes_position;
    int64_t expert_tokens; /* the room of each; 0 for what the configuration says */
    tw_dtype dtype;
    const tw_safetensors *weights; /* NULL gives seeded ones */
    /* For timing, layers are named by kind of block, and idle experts are left out. */
    bool for_timing;
    bool each_kind_once;
    bool for_training; /* every token has logits, [batch * tokens, vocabulary], and no keys are kept
                        */
    /* The graph is whole, but above 1 it is written so that as many chips can share it: matrices
     * that are stored as one are applied apart, and seeded ones are padded until they divide. */
    int64_t tensor_parts;
    tw_table *weight_formats; /* if set, receives those of quantised layers, by name */
    tw_lm_holdings *holdings; /* if set, every weight is built, and counted here */
} tw_lm_pass;

tw_status tw_lm_graph(tw_arena *arena, const tw_lm_config *config, const tw_lm_pass *pass,
                      tw_graph **graph, tw_error *err);

/* Whether the time of a layer of that kind depends on the sequences, and not only on the number of
 * their new tokens. */
bool tw_lm_works_by_sequence(const char *kind);

/* sizes.c */
/* Whether so many chips can each have whole heads, with the keys and values of those heads. */
bool tw_lm_can_share(const tw_lm_config *config, int64_t parts);
/* Counts the whole model by building a step, with each kind of block once. Give `holdings` its
 * types. */
tw_status tw_lm_measure(tw_arena *arena, const tw_lm_config *config, int64_t parts,
                        tw_lm_holdings *holdings, tw_graph **graph, tw_error *err);
/* Parts the blocks of a kind that the quantisation stores in different formats. */
tw_status tw_lm_part_kinds(tw_arena *arena, tw_lm_config *config, tw_error *err);
/* Both ends and all blocks. */
tw_lm_holding tw_lm_whole_holding(const tw_lm_config *config, const tw_lm_holdings *holdings);
/* How many tokens of a sequence of that length a block keeps in its cache. */
int64_t tw_lm_kept_tokens(const tw_lm_config *config, const tw_lm_kind *kind, int64_t length);

#endif
