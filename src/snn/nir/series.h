/* An input as CSV: a row of values for each step, or a row for each spike under a header that has
 * `step` and `neuron`. */
#ifndef TW_SNN_NIR_SERIES_H
#define TW_SNN_NIR_SERIES_H

#include "tensor/tensor.h"

/* Gives [steps, size]. A list of spikes has `steps` steps or, if that is 0, ends with its last. */
tw_status tw_nir_read_series(tw_arena *arena, const char *path, int size, int steps,
                             tw_tensor *tensor, tw_error *err);

#endif
