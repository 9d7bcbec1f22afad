/* The parameters of a neuron, as rows of a table. */
#ifndef TW_SNN_NEURON_H
#define TW_SNN_NEURON_H

#include "base/error.h"

#include <tilewright/spike.h>

typedef enum {
    TW_NEURON_THRESHOLD,
    TW_NEURON_LEAK,
    TW_NEURON_RESTING,
    TW_NEURON_REFRAC,
    TW_NEURON_DEND_THRESHOLD,
    TW_NEURON_NOISE_CONFIG,
    TW_NEURON_TAU1,
    TW_NEURON_TAU2,
    TW_NEURON_DECAY_V,
    TW_NEURON_DECAY_U,
    TW_NEURON_BIAS,
    TW_NEURON_PARAMETERS
} tw_neuron_parameter;

typedef struct {
    const char *name;
    size_t offset;
    int32_t fallback, least, most;
} tw_neuron_field;

extern const tw_neuron_field tw_neuron_fields[TW_NEURON_PARAMETERS];

int32_t tw_neuron_get(const tw_neuron *neuron, int parameter);
void tw_neuron_set(tw_neuron *neuron, int parameter, int32_t value);
tw_status tw_check_neuron(const tw_neuron *neuron, tw_error *err);

/* Noise moves the threshold by some of these bits, less half of them all. */
static inline int tw_noise_mask(const tw_neuron *neuron) {
    return neuron->noise_config % 16 << neuron->noise_config / 16;
}

/* A bias is m * 2^e, with m of 13 bits and e of 3. Both take a bias within its range. */
int tw_bias_exponent(int32_t bias);
int32_t tw_nearest_bias(int32_t bias);

/* The bounds are included. */
tw_status tw_check_within(const char *what, int64_t value, int64_t least, int64_t most,
                          tw_error *err);

#endif
