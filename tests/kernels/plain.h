/* The kernels, one element at a time and summing in f64: what the tuned ones are tested against. */
#ifndef TW_TESTS_KERNELS_PLAIN_H
#define TW_TESTS_KERNELS_PLAIN_H

#include "kernels/contract.h"

void plain_copy(const tw_box *box, const tw_operand *to, const tw_operand *from);
void plain_contract(const tw_contraction *job);
void plain_formula(const tw_formula *formula, const tw_box *box, int row_rank,
                   const tw_operand *inputs, const tw_operand *outputs);

#endif
