/* A product, a formula over its rows and a product of the result, run a few rows at a time. */
#ifndef TW_HOST_NEST_CHAIN_H
#define TW_HOST_NEST_CHAIN_H

#include "host/nest_step.h"

#define TW_CHAIN_STEPS 3

int64_t tw_chain_workspace(const tw_cpu *cpu, const tw_host_step *steps);
void tw_chain_run(tw_cpu *cpu, const tw_host_step *steps, void *const *addresses, void *workspace);

#endif
