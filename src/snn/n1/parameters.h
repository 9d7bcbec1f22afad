/* The NEURON commands of a program. Each is seven bytes on a slow link, so a neuron gets only those
 * that can change what it does. */
#ifndef TW_SNN_N1_PARAMETERS_H
#define TW_SNN_N1_PARAMETERS_H

#include "snn/n1/program.h"

/* For every neuron of the chip, used or not. */
void tw_n1_put_parameters(tw_arena *arena, tw_n1_program *program, const tw_n1_problem *problem,
                          const tw_n1_chip_rule *rule);

/* For a cell that is the population's neuron `i` or its twin, as that wakes. */
void tw_n1_put_waking(tw_text *stream, const tw_n1_program *program, int cell,
                      const tw_population *population, int i);

#endif
