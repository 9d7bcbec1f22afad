/* Why a network does not fit: the limit, by how much, and what would help. */
#ifndef TW_SNN_N1_REFUSAL_H
#define TW_SNN_N1_REFUSAL_H

#include "snn/n1/layout.h"

/* Fails if no placement could hold so many neurons or synapses. */
tw_status tw_n1_check_totals(const tw_n1_problem *problem, tw_error *err);

/* `where` says which placement this is. */
tw_status tw_n1_refuse_layout(tw_arena *arena, const tw_n1_problem *problem,
                              const tw_n1_layout *layout, const char *where, tw_error *err);

/* `loss` is as tw_n1_describe_loss gives it. */
tw_status tw_n1_refuse_loss(const tw_network *network, const tw_chip *chip, const char *loss,
                            tw_error *err);

#endif
