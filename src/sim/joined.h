/* Products that share a stage each get a row of the report. */
#ifndef TW_SIM_JOINED_H
#define TW_SIM_JOINED_H

#include "sim/result.h"
#include "tile/program.h"

/* Takes a finished result with a row for each of the program's layers. The products of one stage
 * overlap, so each joined layer gets the share of its host's row that it has of the MACs. */
void tw_split_joined_layers(tw_result *result, const tw_program *program);

#endif
