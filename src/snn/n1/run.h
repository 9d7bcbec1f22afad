/* Running a network: through its commands on the simulated chip, or plainly, synapse by synapse. */
#ifndef TW_SNN_N1_RUN_H
#define TW_SNN_N1_RUN_H

#include "snn/n1/compile.h"
#include "snn/n1/machine.h"

/* Sends the set-up to a chip that is just reset. */
tw_status tw_n1_upload(tw_n1_machine *machine, const tw_n1_program *program, tw_error *err);

/* Sends the steps of `network`: the program's own, or one that differs only in its stimulus. */
tw_status tw_n1_drive(tw_n1_machine *machine, const tw_n1_program *program,
                      const tw_network *network, const tw_step_observer *observer, tw_error *err);

/* Probes a learning network's weights, in the order of its synapses. */
tw_status tw_n1_read_weights(tw_n1_machine *machine, const tw_n1_program *program, int16_t *weights,
                             tw_error *err);

/* What the network means, with no cores, tables or limits. `weights` may be NULL. */
tw_status tw_n1_evaluate(tw_arena *arena, const tw_network *network,
                         const tw_step_observer *observer, int16_t *weights, tw_error *err);

#endif
