#include "snn/neuron.h"

#include "base/integer.h"

enum { LEAST_MANTISSA = -4096, MOST_MANTISSA = 4095, MOST_EXPONENT = 7 };

#define FIELD(member) #member, offsetof(tw_neuron, member)

const tw_neuron_field tw_neuron_fields[TW_NEURON_PARAMETERS] = {
    [TW_NEURON_THRESHOLD] = {FIELD(threshold), 1000, INT16_MIN, INT16_MAX},
    [TW_NEURON_LEAK] = {FIELD(leak), 3, INT16_MIN, INT16_MAX},
    [TW_NEURON_RESTING] = {FIELD(resting), 0, INT16_MIN, INT16_MAX},
    [TW_NEURON_REFRAC] = {FIELD(refrac), 3, 0, 255},
    [TW_NEURON_DEND_THRESHOLD] = {FIELD(dend_threshold), 0, INT16_MIN, INT16_MAX},
    [TW_NEURON_NOISE_CONFIG] = {FIELD(noise_config), 0, 0, 255},
    [TW_NEURON_TAU1] = {FIELD(tau1), 3, 0, 15},
    [TW_NEURON_TAU2] = {FIELD(tau2), 4, 0, 15},
    [TW_NEURON_DECAY_V] = {FIELD(decay_v), 0, 0, 4095},
    [TW_NEURON_DECAY_U] = {FIELD(decay_u), 0, 0, 4095},
    [TW_NEURON_BIAS] = {FIELD(bias), 0, -(-LEAST_MANTISSA << MOST_EXPONENT),
                        MOST_MANTISSA << MOST_EXPONENT},
};

int32_t tw_neuron_get(const tw_neuron *neuron, int parameter) {
    return *(const int32_t *)((const char *)neuron + tw_neuron_fields[parameter].offset);
}

void tw_neuron_set(tw_neuron *neuron, int parameter, int32_t value) {
    *(int32_t *)((char *)neuron + tw_neuron_fields[parameter].offset) = value;
}

tw_neuron tw_neuron_defaults(void) {
    tw_neuron neuron = {0};
    for (int i = 0; i < TW_NEURON_PARAMETERS; i++)
        tw_neuron_set(&neuron, i, tw_neuron_fields[i].fallback);
    return neuron;
}

int tw_bias_exponent(int32_t bias) {
    int exponent = 0;
    while (bias < LEAST_MANTISSA * (1 << exponent) || bias > MOST_MANTISSA << exponent)
        exponent++;
    return exponent;
}

int32_t tw_nearest_bias(int32_t bias) {
    int32_t unit = 1 << tw_bias_exponent(bias);
    return (int32_t)tw_floor_div(bias + unit / 2, unit) * unit;
}

tw_status tw_check_within(const char *what, int64_t value, int64_t least, int64_t most,
                          tw_error *err) {
    if (value >= least && value <= most)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                   what, value, least, most);
}

tw_status tw_check_neuron(const tw_neuron *neuron, tw_error *err) {
    for (int i = 0; i < TW_NEURON_PARAMETERS; i++) {
        const tw_neuron_field *field = &tw_neuron_fields[i];
        TW_TRY(
            tw_check_within(field->name, tw_neuron_get(neuron, i), field->least, field->most, err));
    }
    if (tw_nearest_bias(neuron->bias) != neuron->bias)
        return tw_fail(err, TW_BAD_INPUT,
                       "bias is %d, but must be m * 2^e with m from -4096 to 4095 and e from 0 to "
                       "7; the nearest is %d",
                       neuron->bias, tw_nearest_bias(neuron->bias));
    return TW_OK;
}
