/* The steps that actions and kinds share, defined in steps/. Each takes its settings from the
 * request. */
#ifndef TW_DRIVER_STEPS_H
#define TW_DRIVER_STEPS_H

#include "driver/plugins.h"
#include "formats/inputs.h"
#include "graph/bind.h"
#include "report/host_layers.h"

/* A preset or any kind of chip file, with --set applied. Sets request->chip and its notes. */
tw_status tw_load_chip(tw_request *request, const char *source, tw_error *err);
/* Fails without --chip. */
tw_status tw_require_chip(const tw_request *request, tw_error *err);

/* The files of --input, then the arrays from memory. */
tw_input_sources tw_input_sources_of(const tw_request *request);
tw_status tw_read_inputs(const tw_request *request, tw_named_tensors *inputs, tw_error *err);

/* The error for a missing option that the action needs. */
tw_status tw_refuse_without(const tw_request *request, const char *option, tw_error *err);

/* The kind's graph after --from, --output, --grad and --train, optimised. */
tw_status tw_load_graph(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                        tw_error *err);

/* The same before it is optimised. */
tw_status tw_load_plain_graph(const tw_request *request, const tw_named_tensors *inputs,
                              tw_graph **graph, tw_error *err);

/* The chip, its back end, --fusion, --dtype and --mapping. */
tw_status tw_read_tape_options(const tw_request *request, tw_tape_options *options, tw_error *err);
/* Compiles an optimised graph with those, and honours --program and --write-mapping. */
tw_status tw_compile_tape(const tw_request *request, const tw_graph *graph, tw_tape **tape,
                          tw_error *err);

/* Loads its weights, with --numerics, for tw_run_at_true_sizes. */
tw_status tw_load_tape(const tw_request *request, tw_tape *tape, tw_error *err);
tw_status tw_read_program(tw_arena *arena, const char *path, tw_program **program, tw_error *err);

/* --exact, and whether any output shows a timeline. */
tw_timing_options tw_read_timing_options(const tw_request *request);

/* What `sim` can do once for many chips: the optimised graph, or NULL if the kind has its own way.
 */
tw_status tw_prepare_timing(const tw_request *request, tw_graph **graph, tw_error *err);
/* Times a tape that is compiled for the request's chip. */
tw_status tw_time_tape(const tw_request *request, const tw_tape *tape, tw_report *report,
                       tw_error *err);
/* Times the model on the request's chip, given that graph. */
tw_status tw_time_model(const tw_request *request, const tw_graph *graph, tw_report *report,
                        tw_error *err);

/* Adds a graph's inputs, outputs, operators and totals to a report. */
void tw_describe_graph(const tw_graph *graph, tw_report *report);

/* The error for an action that the kind has no way to do. */
tw_status tw_refuse_action(const tw_request *request, tw_error *err);

#endif
