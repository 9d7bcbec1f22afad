/* How busy each link of a mesh is. */
#ifndef TW_SIM_STAGE_LINKS_H
#define TW_SIM_STAGE_LINKS_H

#include "sim/stage/run.h"

/* The bytes that a run put on each link, by its number. */
double *tw_link_bytes(tw_arena *arena, const tw_stage_run *run);

/* Adds the table `links`, for a result whose total is complete. */
void tw_add_link_table(tw_result *result, const tw_chip *chip, const double *link_bytes);

#endif
