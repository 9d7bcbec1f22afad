/* What a matmul costs on a mesh chip's core, whose unpackers, matrix unit and packers work on
 * different sub-blocks at once. */
#ifndef TW_SIM_MESH_COST_H
#define TW_SIM_MESH_COST_H

#include "sim/cost.h"

/* How often the matrix unit passes over each product. */
int tw_fidelity_phases(const tw_chip *chip, tw_dtype precision);

/* Gives a shape the fastest sub-block that divides it and fits Dst, keeping a side that is set. */
void tw_choose_subblock(const tw_chip *chip, tw_matmul_shape *shape);

tw_cost tw_mesh_matmul_cost(const tw_chip *chip, const tw_matmul_shape *shape);

#endif
