/* Finding a program that is exact, or saying why there is none. */
#ifndef TW_SNN_N1_COMPILE_H
#define TW_SNN_N1_COMPILE_H

#include "base/env.h"
#include "snn/n1/program.h"

/* Networks that differ from the one being compiled only in their stimulus. */
typedef struct {
    int count;
    tw_status (*get)(tw_arena *arena, const void *context, int sample, tw_network *network,
                     tw_error *err);
    const void *context;
} tw_n1_samples;

typedef struct {
    tw_n1_placement placement;
    bool accepts_losses;
    tw_n1_samples samples; /* to try a placement on; without any, the network itself */
} tw_n1_options;

/* The program lives in the environment's arena. */
tw_status tw_n1_compile(const tw_env *env, const tw_network *network, const tw_chip *chip,
                        const tw_n1_options *options, tw_n1_program *program, tw_error *err);

#endif
