/* The passes of tw_optimise. Each also merges equal nodes, folds constants and drops dead code. */
#ifndef TW_GRAPH_PASSES_PASSES_H
#define TW_GRAPH_PASSES_PASSES_H

#include "graph/rewrite.h"

tw_rule tw_pass_simplify; /* algebra, and views of views */
tw_rule tw_pass_bytes;    /* pooling, picking and joining of quantised values stay 8-bit */
tw_rule tw_pass_integers; /* quantised products become exact 8-bit ones */
tw_rule tw_pass_layout;   /* views sink towards the outputs, where they meet and cancel */
tw_rule tw_pass_idioms;   /* exporters' spellings become the canonical ones */
tw_rule tw_pass_windows;  /* convolutions and windows absorb padding, scales and shifts */

/* Not among them: on a chip, it keeps the gradient of a gather from going to the host. */
tw_rule tw_pass_scatters;

/* Runs passes in turn, and a last sweep for what they left dead. */
tw_status tw_run_passes(tw_arena *arena, const tw_graph *graph, tw_rule *const *passes, int count,
                        tw_graph **result, tw_error *err);

/* tw_optimise for the body of an IF or a LOOP. A fault sticks to the builder. */
const tw_graph *tw_optimise_body(tw_builder *outer, const tw_graph *body);

#endif
