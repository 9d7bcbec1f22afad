/* Running a network through its commands, on the simulated chip. */
#ifndef TW_SNN_N1_RUN_H
#define TW_SNN_N1_RUN_H

#include "snn/n1/machine.h"
#include "snn/n1/program.h"

/* Sends the set-up to a chip at power-on. */
tw_status tw_n1_upload(tw_n1_machine *machine, const tw_n1_program *program, tw_error *err);

/* Sends the steps of `network`: the program's own, or one that differs only in its stimulus. It
 * fails at the first loss, unless the program accepts them. */
tw_status tw_n1_drive(tw_n1_machine *machine, const tw_n1_program *program,
                      const tw_network *network, const tw_step_observer *observer, tw_error *err);

/* The first loss, which there must be. Without a program, its neuron has no name but its place. */
const char *tw_n1_describe_loss(tw_arena *arena, const tw_n1_machine *machine,
                                const tw_n1_program *program);

/* Probes a learning network's weights, in the order of its synapses. */
tw_status tw_n1_read_weights(tw_n1_machine *machine, const tw_n1_program *program, int16_t *weights,
                             tw_error *err);

#endif
