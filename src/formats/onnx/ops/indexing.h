/* Indexing that other families build on. */
#ifndef TW_FORMATS_ONNX_OPS_INDEXING_H
#define TW_FORMATS_ONNX_OPS_INDEXING_H

#include "formats/onnx/compose.h"

/* As NumPy's take_along_axis, and its inverse. With `combination` NULL, updates replace. */
tw_id tw_gather_elements(tw_site *s, tw_id data, tw_id indices, int axis);
tw_id tw_scatter_elements(tw_site *s, tw_id data, tw_id indices, tw_id updates, int axis,
                          const tw_reduction *combination);

#endif
