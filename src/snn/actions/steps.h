/* The steps that network files, NIR graphs and command streams share. */
#ifndef TW_SNN_ACTIONS_STEPS_H
#define TW_SNN_ACTIONS_STEPS_H

#include "snn/actions/actions.h"
#include "snn/n1/run.h"

/* Fails unless the chip is an N1. */
tw_status tw_compile_network(const tw_env *env, const tw_snn_settings *settings,
                             const tw_network *network, tw_n1_program *program, tw_error *err);

/* The work of `compile`, `sim` and `inspect`. */
tw_status tw_emit_network(const tw_env *env, const tw_snn_settings *settings,
                          const tw_network *network, tw_report *report, tw_error *err);
tw_status tw_simulate_network(const tw_env *env, const tw_snn_settings *settings,
                              const tw_network *network, tw_report *report, tw_error *err);
void tw_describe_network(const tw_network *network, tw_report *report);

/* Writes commands.bin and its listing. */
tw_status tw_emit_stream(const tw_env *env, const char *model, const tw_bytes *parts, int count,
                         tw_error *err);

/* Either may be NULL: the program gives each core's use, and the machine its activity. */
void tw_report_cores(const tw_n1_program *program, const tw_n1_machine *machine, tw_report *report);
void tw_report_placement(const tw_n1_program *program, tw_report *report);
/* Its cores, its routes and the estimates. */
void tw_report_machine(const tw_n1_program *program, const tw_n1_machine *machine,
                       tw_report *report);

#endif
