/* Well-known networks, built in code with seeded weights. */
#ifndef TW_MODELS_BUILTIN_H
#define TW_MODELS_BUILTIN_H

#include "graph/graph.h"

typedef struct {
    int64_t batch;    /* 0 means 1 */
    int64_t sequence; /* of bert-base; 0 means 128 */
    int64_t chips;    /* of all-reduce; 0 means 1 */
} tw_builtin_options;

/* "resnet18, resnet50, ...", for messages and help. */
const char *tw_builtin_names(tw_arena *arena);

/* Whether the name is meant as one of them, in any letter case: true for "gemm:oops" too. */
bool tw_is_builtin(const char *name);

/* `options` may be NULL. A size that the model does not have is an error. */
tw_status tw_builtin_model(tw_arena *arena, const char *name, const tw_builtin_options *options,
                           tw_graph **graph, tw_error *err);

#endif
