/* The graph of one forward pass of a language model: a prompt, or one more token.
 *
 * Its inputs are `tokens` [batch, new], the `position` of the first new token, and each block's
 * keys and values [batch, kv heads, context, head size]. Its outputs are the last token's `logits`
 * and then the caches, in the order of the inputs. */
#ifndef TW_MODELS_LANGUAGE_NETWORK_H
#define TW_MODELS_LANGUAGE_NETWORK_H

#include "formats/safetensors/safetensors.h"
#include "graph/graph.h"
#include "models/language/config.h"

enum { TW_LM_TOKENS, TW_LM_POSITION, TW_LM_FIRST_CACHE };

typedef struct {
    int64_t batch, tokens; /* new ones, in each sequence */
    int64_t context;       /* the caches' length */
    /* The position that the pass will be given, so that attention can skip what is masked; or -1
     * if it may be any. With `fixes_position`, it is a constant and the input is not read. */
    int64_t position;
    bool fixes_position;
    tw_dtype dtype;
    const tw_safetensors *weights; /* NULL gives seeded ones */
    /* For timing, one chip's graph. Its layers are named by kind of block, as tw_lm_kind_names has
     * them; experts get a seeded share of the tokens; and what chips sum between them leaves as an
     * output and returns as an input. */
    bool for_timing;
    bool each_kind_once;
    int64_t tensor_parts; /* 0 or 1 for the whole model */
} tw_lm_pass;

extern const char *const tw_lm_kind_names[TW_LM_KINDS];

tw_status tw_lm_graph(tw_arena *arena, const tw_lm_config *config, const tw_lm_pass *pass,
                      tw_graph **graph, tw_error *err);

#endif
