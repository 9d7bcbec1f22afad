/* Following a run: its spikes and synaptic events, and its progress. */
#ifndef TW_SNN_ACTIONS_SPIKE_COUNT_H
#define TW_SNN_ACTIONS_SPIKE_COUNT_H

#include "base/env.h"
#include "report/report.h"
#include "snn/network.h"

/* Call it after each step: now and then it tells the progress. `total` is 0 if it is unknown. */
tw_status tw_tell_steps(const tw_env *env, int64_t done, int64_t total, tw_error *err);

typedef struct {
    const tw_env *env;
    const tw_network *network;
    const int *fan_out;
    int64_t *spikes, *events; /* by population */
} tw_spike_count;

tw_spike_count tw_start_spike_count(const tw_env *env, const tw_network *network);
/* It also tells the progress. */
tw_status tw_count_spikes(tw_spike_count *count, const tw_step_outcome *outcome, tw_error *err);
void tw_report_spike_count(const tw_spike_count *count, tw_report *report);

#endif
