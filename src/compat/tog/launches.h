/* Kernels in the order of their launching, as TOGSim's request file has them. */
#ifndef TW_COMPAT_TOG_LAUNCHES_H
#define TW_COMPAT_TOG_LAUNCHES_H

#include "compat/tog/machine.h"

typedef struct {
    tw_tog_launch launch;
    bool after_sync; /* all earlier ones must have finished */
} tw_tog_step;

typedef TW_LIST(tw_tog_step) tw_tog_steps;

bool tw_tog_is_request_file(tw_arena *scratch, const char *path);

tw_status tw_tog_read_requests(tw_arena *arena, const char *path, const tw_tog_config *config,
                               const tw_tog_options *options, tw_tog_steps *steps,
                               tw_strings *warnings, tw_error *err);

/* Names the files of step K "kernel_K.onnx" and "kernel_K.attr.json". */
void tw_tog_print_requests(tw_text *text, const tw_tog_steps *steps);

tw_status tw_tog_simulate(tw_arena *arena, const tw_tog_steps *steps, const tw_tog_config *config,
                          bool timeline, tw_result *result, tw_error *err);

#endif
