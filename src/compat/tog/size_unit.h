/* Whether a file's element sizes count bits or bytes. PyTorchSim's files do not say. */
#ifndef TW_COMPAT_TOG_SIZE_UNIT_H
#define TW_COMPAT_TOG_SIZE_UNIT_H

#include "compat/tog/graph.h"

/* Takes a graph with the file's own numbers. `given` is the user's word for a file that has none.
 */
tw_status tw_tog_sizes_to_bytes(tw_arena *arena, const tw_onnx_model *file, tw_tog_size_unit given,
                                tw_tog_graph *graph, tw_strings *warnings, tw_error *err);

#endif
