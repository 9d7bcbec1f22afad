/* The work of each command on a network, a NIR graph or a stream of N1 commands. */
#ifndef TW_SNN_ACTIONS_ACTIONS_H
#define TW_SNN_ACTIONS_ACTIONS_H

#include "base/env.h"
#include "formats/inputs.h"
#include "report/report.h"
#include "snn/n1/compile.h"

typedef struct {
    const char *model;         /* its path */
    const tw_network *network; /* if set, it is used and the path is not read */
    const tw_chip *chip;       /* a network or a NIR graph runs on the host without one */
    tw_n1_placement placement;
    bool is_inexact; /* what the chip loses is reported, and is no failure */
    bool timeline;   /* a simulation also draws its spikes */

    /* For NIR graphs. */
    tw_input_sources inputs;
    bool is_batched;
    double dt, resolution; /* 0 if not given */
    int64_t steps;         /* likewise */
    int64_t seed;          /* of missing inputs; if negative, a missing input is an error */
    double tolerance;      /* of a check; negative for the default */
} tw_snn_settings;

typedef tw_status tw_snn_action(const tw_env *env, const tw_snn_settings *settings,
                                tw_report *report, tw_error *err);

tw_snn_action tw_network_run, tw_network_check, tw_network_simulate, tw_network_compile,
    tw_network_inspect;
tw_snn_action tw_nir_graph_run, tw_nir_graph_check, tw_nir_graph_simulate, tw_nir_graph_compile,
    tw_nir_graph_inspect;
tw_snn_action tw_n1_stream_run, tw_n1_stream_simulate, tw_n1_stream_compile;

#endif
