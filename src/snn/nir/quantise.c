#include "snn/nir/quantise.h"

#include <math.h>

enum { WHOLE = 4096, COARSEST = 1024, FINEST = 16384, LARGEST_CURRENT = 1 << 23 };

static tw_status decay_of(double share, const char *tau, double dt, int32_t *decay, tw_error *err) {
    *decay = (int32_t)fmin(round(WHOLE * share), WHOLE - 1);
    if (*decay == 0 && share > 0)
        return tw_fail(err, TW_UNSUPPORTED, "N1 cannot represent it: %s is %g, over %d steps of %g",
                       tau, dt / share, 2 * WHOLE, dt);
    return TW_OK;
}

/* Fine units lose less to each rounding, but the potential stops at -32768, which cuts off deep
 * inhibition. So they are as fine as the deepest possible inhibition allows, within bounds. */
static double preferred_scale(const tw_nir_dynamics *is, double gain, double span,
                              double resolution, const tw_nir_demand *demand) {
    if (resolution > 0)
        return resolution / span;
    double push = fabs(gain) * ((gain > 0 ? demand->inhibition : demand->excitation) +
                                demand->largest_drive) +
                  fmax(-gain * demand->offset, 0);
    double depth = push > 0 ? push / (is->share * is->current_share) : 0;
    return fmin(fmax(-INT16_MIN / depth, COARSEST / span), FINEST / span);
}

tw_status tw_nir_quantise(const tw_nir_node *node, int index, double dt, double resolution,
                          const tw_nir_demand *demand, tw_neuron *neuron, tw_nir_units *units,
                          tw_error *err) {
    tw_nir_dynamics is = tw_nir_dynamics_of(node, index, dt);
    *neuron = tw_neuron_defaults();
    neuron->leak = neuron->refrac = 0;
    TW_TRY(decay_of(is.share, node->fields[TW_NIR_TAU].values ? "tau" : "tau_mem", dt,
                    &neuron->decay_v, err));
    TW_TRY(decay_of(is.current_share, "tau_syn", dt, &neuron->decay_u, err));

    bool spikes = tw_nir_spikes(node);
    double threshold = spikes ? node->fields[TW_NIR_V_THRESHOLD].values[index] : 0;
    double reset = spikes ? node->fields[TW_NIR_V_RESET].values[index] : 0;
    double gain = is.gain * is.current_share * is.input_gain;
    double bias = is.share * is.v_leak + gain * demand->offset;
    double input = fabs(gain) * fmax(demand->largest_weight, demand->largest_drive);
    double current = fabs(gain) *
                     (fmax(demand->excitation, demand->inhibition) + demand->largest_drive) /
                     is.current_share;
    if (!isfinite(bias) || !isfinite(current) || !isfinite(demand->largest_reading))
        return tw_fail(err, TW_UNSUPPORTED, "N1 cannot represent it: its values are too large");
    double span = fmax(fmax(fabs(threshold), fabs(reset)), demand->largest_reading);
    span = span > 1e-30 ? span : input > 1e-30 ? input : 1;

    double scale = spikes ? preferred_scale(&is, gain, span, resolution, demand) : FINEST / span;
    scale = fmin(scale, fmin(INT16_MAX / input, LARGEST_CURRENT / current));
    scale = fmin(scale, tw_neuron_fields[TW_NEURON_BIAS].most / fabs(bias));
    *units = (tw_nir_units){scale, scale * gain};
    neuron->threshold = spikes ? (int32_t)floor(scale * threshold) + 1 : INT16_MAX;
    neuron->resting = (int32_t)lround(scale * reset);
    neuron->bias = tw_nearest_bias((int32_t)lround(scale * bias));
    return TW_OK;
}
