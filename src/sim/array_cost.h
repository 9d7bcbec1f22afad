/* What a product costs on an array, from the axes along its sides and what stays in its cells. */
#ifndef TW_SIM_ARRAY_COST_H
#define TW_SIM_ARRAY_COST_H

#include "chip/array.h"
#include "sim/cost.h"

/* The shape is not empty. */
tw_cost tw_array_cost(const tw_chip *chip, const tw_matmul_shape *shape);

/* How much of an axis fills the cells that a window of those taps leaves to it; 0 if the axis lies
 * along neither side. */
int64_t tw_array_granule(const tw_chip *chip, tw_array_axis axis, int64_t taps_y, int64_t taps_x);

#endif
