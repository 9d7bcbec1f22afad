/* The steps that network files, NIR graphs and command streams share. */
#ifndef TW_DRIVER_SPIKING_SPIKING_H
#define TW_DRIVER_SPIKING_SPIKING_H

#include "driver/steps.h"
#include "snn/n1/run.h"

#define TW_PLACEMENT_OPTION                                                           \
    {                                                                                 \
        "placement", "auto|reference|partition",                                      \
            "of neurons on cores (default: partition if the reference does not fit)", \
            .actions = "sim run check compile"                                        \
    }

/* Fails unless --chip is an N1. */
tw_status tw_require_n1(const tw_request *request, tw_error *err);
/* Fails unless --emit is n1, too. */
tw_status tw_require_n1_emit(const tw_request *request, tw_error *err);

/* With --placement. */
tw_status tw_compile_network(const tw_request *request, const tw_network *network,
                             tw_n1_program *program, tw_error *err);

/* The work of `compile`, `sim` and `inspect`. */
tw_status tw_emit_network(const tw_request *request, const tw_network *network, tw_report *report,
                          tw_error *err);
tw_status tw_simulate_network(const tw_request *request, const tw_network *network,
                              tw_report *report, tw_error *err);
void tw_describe_network(const tw_network *network, tw_report *report);

/* Writes commands.bin and its listing. */
tw_status tw_emit_stream(const tw_request *request, const tw_bytes *parts, int count,
                         tw_error *err);

/* Either may be NULL: the program gives each core's use, and the machine its activity. */
void tw_report_cores(const tw_n1_program *program, const tw_n1_machine *machine, tw_report *report);
void tw_report_placement(const tw_n1_program *program, tw_report *report);
/* Its cores, its routes and the estimates. */
void tw_report_machine(const tw_n1_program *program, const tw_n1_machine *machine,
                       tw_report *report);

#endif
