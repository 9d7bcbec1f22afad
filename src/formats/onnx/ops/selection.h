/* Keeping the elements that the model's data chooses. */
#ifndef TW_FORMATS_ONNX_OPS_SELECTION_H
#define TW_FORMATS_ONNX_OPS_SELECTION_H

#include "formats/onnx/compose.h"

/* The row-major places at which bool `flags` hold, in order. Their count is a size of the graph. */
tw_id tw_places_set(tw_site *s, tw_id flags);

#endif
