/* The steps that network files, NIR graphs and command streams share. */
#ifndef TW_SNN_ACTIONS_STEPS_H
#define TW_SNN_ACTIONS_STEPS_H

#include "snn/actions/actions.h"
#include "snn/n1/run.h"

/* Fails unless the chip is an N1. `samples` may be NULL. */
tw_status tw_compile_network(const tw_env *env, const tw_snn_settings *settings,
                             const tw_network *network, const tw_n1_samples *samples,
                             tw_n1_program *program, tw_error *err);

/* The work of `compile`, `sim` and `inspect`. */
tw_status tw_emit_network(const tw_env *env, const tw_snn_settings *settings,
                          const tw_network *network, tw_report *report, tw_error *err);
tw_status tw_simulate_network(const tw_env *env, const tw_snn_settings *settings,
                              const tw_network *network, tw_report *report, tw_error *err);
/* Of a network file. */
tw_status tw_check_network(const tw_env *env, const tw_n1_program *program, tw_report *report,
                           tw_error *err);
void tw_describe_network(const tw_network *network, tw_report *report);

/* Writes commands.bin and its listing. */
tw_status tw_emit_stream(const tw_env *env, const char *model, const tw_bytes *parts, int count,
                         tw_error *err);

/* Either may be NULL: the program gives each core's use, and the machine its activity. */
void tw_report_cores(const tw_n1_program *program, const tw_n1_machine *machine, tw_report *report);
void tw_report_placement(const tw_n1_program *program, tw_report *report);
void tw_report_compile_time(const tw_n1_program *program, double seconds, tw_report *report);
/* That of its trial, if it had one. */
void tw_report_first_loss(const tw_n1_program *program, tw_report *report);
/* What the chip lost or remarked on, if anything. `program` may be NULL. */
void tw_report_losses(const tw_n1_program *program, const tw_n1_machine *machine,
                      tw_report *report);
/* Its cores, its routes and the estimates. */
void tw_report_machine(const tw_n1_program *program, const tw_n1_machine *machine,
                       tw_report *report);

#endif
