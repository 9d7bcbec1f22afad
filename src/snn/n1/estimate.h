/* Time and energy, from what a simulated chip counted. */
#ifndef TW_SNN_N1_ESTIMATE_H
#define TW_SNN_N1_ESTIMATE_H

#include "sim/result.h"
#include "snn/n1/machine.h"

/* Fills the totals, and a layer for each phase of a step. */
void tw_n1_estimate(const tw_n1_machine *machine, tw_result *result);

double tw_n1_link_seconds(const tw_chip *chip, const tw_n1_traffic *traffic);

#endif
