/* Moving elements. Source and destination do not overlap; differing types are cast. */
#ifndef TW_KERNELS_COPY_H
#define TW_KERNELS_COPY_H

#include "kernels/operand.h"

void tw_copy(tw_cpu *cpu, const tw_box *box, const tw_operand *to, const tw_operand *from);
void tw_fill(tw_cpu *cpu, const tw_box *box, const tw_operand *to, tw_scalar value);

#endif
