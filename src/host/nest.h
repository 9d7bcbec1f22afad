/* Running fused nests on the host. A nest of any kind but OPAQUE is prepared once and run often. */
#ifndef TW_HOST_NEST_H
#define TW_HOST_NEST_H

#include "host/constants.h"
#include "nest/nest.h"

typedef struct tw_host_nest tw_host_nest;

/* The nests that the host runs for a graph, in order. */
tw_status tw_host_nests(tw_arena *arena, const tw_graph *graph, tw_fusion policy, tw_nests *nests,
                        tw_error *err);

/* By nest, how many from there on run as one, block by block: more than 1 for attention's product,
 * softmax and product. Only the last of such a chain writes to memory: the others' outputs are read
 * by nothing outside it and need no address. Its output may share memory with nothing it reads. */
const int *tw_host_chain_lengths(tw_arena *arena, const tw_graph *graph, const tw_nests *nests);

/* Prepares `count` nests: one, or a whole chain. The result is in the arena of `constants`, which
 * materialises and packs those that they read. The graph and the nests must outlive the result. */
tw_status tw_host_nest_prepare(tw_host_constants *constants, const tw_graph *graph,
                               const tw_nest *nests, int count, tw_host_nest **prepared,
                               tw_error *err);

/* Bytes, aligned to 64, that it needs only while it runs. */
int64_t tw_host_nest_workspace(const tw_host_nest *nest);

/* `addresses` has an entry per node of the graph; those of constants are not read. `cpu` is the one
 * that it was prepared with. Allocates nothing, and fails only on an index out of range.
 *
 * An output may share its memory with a formula input that has the same element size, offset and
 * strides, no windows, and is loaded before the store; never with `a`, `b` or `indices`. */
tw_status tw_host_nest_run(tw_cpu *cpu, const tw_host_nest *nest, void *const *addresses,
                           void *workspace, tw_error *err);

#endif
