/* Cores that contend for memory may never repeat together. Once a stage has been slow to time, each
 * measures the mean time of its loops' trips and skips some, as far as that mean is known well
 * enough. The skipped time goes on a clock of the core's own, so the others need not wait for it.
 */
#ifndef TW_SIM_STAGE_SAMPLE_H
#define TW_SIM_STAGE_SAMPLE_H

#include "sim/stage/run.h"

typedef struct tw_sampler tw_sampler;

/* The cores must not signal each other. */
tw_sampler *tw_sampler_create(tw_stage_run *run);

/* A stream has just ended a trip of a loop at that depth. Returns whether its core skipped some. */
bool tw_sample_trip(tw_sampler *sampler, int core, const tw_stream_state *state, int depth);

/* All cores have jumped in their loops at that depth. */
void tw_interrupt_samples(tw_sampler *sampler, int depth);

/* The pace has changed, as when a core has finished. */
void tw_outdate_samples(tw_sampler *sampler);

#endif
