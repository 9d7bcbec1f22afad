/* A graph with its attributes and side files, checked and ready to launch. */
#ifndef TW_COMPAT_TOG_KERNEL_H
#define TW_COMPAT_TOG_KERNEL_H

#include "compat/tog/attributes.h"
#include "compat/tog/sparse.h"

typedef struct {
    bool sizes_in_bits, sizes_in_bytes; /* of a file that does not say */
    int64_t earlier_subgraphs;          /* of the launches before this one */
    bool byte_offsets; /* loop offsets are not scaled by the element size, as in TOGSim */
    bool exact;        /* no loop is folded */
    tw_sparse_dataflow dataflow;
} tw_tog_options;

/* What one unit of a loop's value adds to a transfer's address, and one of its steps to the
 * position from which the memory partition follows. */
typedef struct {
    int loop;
    int64_t bytes, numa;
} tw_tog_motion;

/* What goes with one node. */
typedef struct {
    int64_t base;                   /* a transfer's address, with its constant terms */
    tw_tog_range span;              /* of its tiles on all trips, without any indices */
    TW_LIST(tw_tog_motion) motions; /* those of the loops that make subgraphs come first */
    int subgraph_motions;
    int64_t numa_divisor; /* 0 if the tensor has no NUMA strides */
    int64_t fold_bytes;   /* from one trip of the folded loop around it to the next */
    /* A loop whose trips differ only in their addresses, so that one stands for all. */
    bool folds;
    const tw_sparse_estimate *estimate;
} tw_tog_site;

/* Side files number the loads that are neither dropped nor indirect, and the indirect transfers. */
typedef struct {
    int64_t direct, indirect;
} tw_tog_ordinals;

typedef struct {
    tw_arena *arena;
    tw_strings *warnings;
    tw_tog_graph graph;
    tw_tog_attributes attributes;
    tw_tog_site *sites;
    int64_t subgraphs;
    int64_t steps;    /* instructions and tiles, and any expanding of further subgraphs */
    const char *kind; /* of its row in the report */
    bool is_lowered;  /* from a tile program, so its buffers lie where the chip places them */
    int64_t macs;     /* of that program's model */
    const char *side_folder;
    tw_int64s zero_tiles; /* ordinals, ascending */
    bool uses_ordinals, warned_of_drop;
    bool pins_follow_launch;                 /* so another launch of the same files has others */
    const struct tw_tog_expansion *shared;   /* if all subgraphs have the same */
    TW_LIST(tw_tog_ordinals) first_ordinals; /* otherwise, of the subgraphs seen so far */
} tw_tog_kernel;

static inline tw_tog_size_unit tw_tog_given_unit(const tw_tog_options *options) {
    return options->sizes_in_bits    ? TW_TOG_BITS
           : options->sizes_in_bytes ? TW_TOG_BYTES
                                     : TW_TOG_UNSTATED;
}

/* `attributes` may be NULL. */
tw_status tw_tog_load_kernel(tw_arena *arena, const char *path, const char *attributes,
                             const tw_tog_config *config, const tw_tog_options *options,
                             tw_tog_kernel **kernel, tw_strings *warnings, tw_error *err);

/* Completes a kernel that has its arena, warnings, graph and attributes. */
tw_status tw_tog_prepare(tw_tog_kernel *kernel, const tw_tog_config *config,
                         const tw_tog_options *options, tw_error *err);

/* The values of the loops that make subgraphs. */
void tw_tog_subgraph_point(const tw_tog_graph *graph, int64_t subgraph, int64_t *values);

bool tw_tog_is_zero_tile(const tw_tog_kernel *kernel, int64_t ordinal);

#endif
