/* A TOG's attribute file, in JSON or YAML. */
#ifndef TW_COMPAT_TOG_ATTRIBUTES_H
#define TW_COMPAT_TOG_ATTRIBUTES_H

#include "compat/tog/graph.h"

#define TW_TOG_NO_ADDRESS (-1)

typedef struct {
    int64_t address; /* in bytes, or TW_TOG_NO_ADDRESS; INT64_MAX stands for any larger one too */
    tw_int64s numa_strides;
} tw_tog_tensor;

typedef struct {
    int64_t subgraph;
    int core;
} tw_tog_pin;

typedef struct {
    int64_t first, last; /* bytes, both included */
} tw_tog_range;

typedef struct {
    const char *path;         /* NULL if there is no file */
    tw_tog_tensor *tensors;   /* one for each of the graph's */
    TW_LIST(tw_tog_pin) pins; /* in the order of their subgraphs */
    /* TOGSim numbers subgraphs across launches. In a file, `pins` are higher by this. */
    int64_t first_subgraph;
    TW_LIST(tw_tog_range) cache_plan;
} tw_tog_attributes;

/* `path` may be NULL. Also gives the graph's symbolic loop ends their values. */
tw_status tw_tog_read_attributes(tw_arena *arena, const char *path, tw_tog_graph *graph,
                                 tw_tog_attributes *attributes, tw_error *err);

/* The addresses, pins and cache plan, as JSON. */
void tw_tog_print_attributes(tw_text *text, const tw_tog_graph *graph,
                             const tw_tog_attributes *attributes);

#endif
