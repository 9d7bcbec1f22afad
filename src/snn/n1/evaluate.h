/* What a network means: its steps on the host, with no cores, tables or limits. */
#ifndef TW_SNN_N1_EVALUATE_H
#define TW_SNN_N1_EVALUATE_H

#include "snn/network.h"

typedef struct tw_n1_host tw_n1_host;

/* What a chip's own random numbers came to in a step. A host that follows it lets a noisy neuron do
 * as it did there, if some noise would allow that, and takes the weights in place of learning. */
typedef struct {
    const uint8_t *payloads; /* by neuron; 0 for no spike */
    int (*weight_of)(const void *context, int synapse);
    const void *context;
} tw_n1_witness;

tw_n1_host *tw_n1_start_host(tw_arena *arena, const tw_network *network);
/* `witness` may be NULL. The outcome lasts until the next step. */
tw_step_outcome tw_n1_step_host(tw_n1_host *host, const tw_n1_witness *witness);

/* All the steps. `weights` may be NULL. */
tw_status tw_n1_evaluate(tw_arena *arena, const tw_network *network,
                         const tw_step_observer *observer, int16_t *weights, tw_error *err);

#endif
