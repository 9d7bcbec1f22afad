/* What `run` leaves for a network: spikes.csv and weights.csv or, without a folder, the same as
 * outputs of the report. */
#ifndef TW_SNN_ACTIONS_RESULTS_H
#define TW_SNN_ACTIONS_RESULTS_H

#include "snn/actions/chunked.h"
#include "snn/actions/spike_count.h"

typedef struct {
    tw_spike_count count;
    tw_chunked_file file;
    tw_text *labels; /* ",name," for each population */
} tw_spike_record;

tw_status tw_start_spike_record(const tw_env *env, const tw_network *network,
                                tw_spike_record *record, tw_error *err);
/* The step observer, whose context is the record. */
tw_status tw_record_spikes(void *context, const tw_step_outcome *outcome, tw_error *err);
/* `weights` is NULL if the network does not learn. */
tw_status tw_finish_spike_record(tw_spike_record *record, const int16_t *weights, tw_report *report,
                                 tw_error *err);

#endif
