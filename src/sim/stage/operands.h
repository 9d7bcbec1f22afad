/* Which operand of a stage's products each of its buffers holds, for the table of traffic. */
#ifndef TW_SIM_STAGE_OPERANDS_H
#define TW_SIM_STAGE_OPERANDS_H

#include "sim/stage/decode.h"

void tw_trace_operands(tw_decoded_stage *decoded);

tw_array_operand tw_operand_in(const tw_decoded_stage *decoded, int buffer);

/* That of the end which is nearer to the array. */
tw_array_operand tw_copied_operand(const tw_decoded_stage *decoded, const tw_copy_op *copy);

#endif
