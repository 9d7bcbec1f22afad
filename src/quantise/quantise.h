/* Making an ONNX model's products 8-bit, with ranges measured on sample inputs. */
#ifndef TW_QUANTISE_QUANTISE_H
#define TW_QUANTISE_QUANTISE_H

#include "base/env.h"
#include "formats/inputs.h"
#include "report/report.h"

typedef enum { TW_ACTIVATIONS_INT8, TW_ACTIVATIONS_UINT8 } tw_activation_type;

typedef struct {
    const char *model, *out; /* paths */
    tw_input_sources samples;
    tw_activation_type activations;
    double percentile;  /* at which activations are clipped; 100 for none */
    tw_strings skipped; /* patterns of layers' names */
} tw_quantise_settings;

tw_status tw_quantise_model(const tw_env *env, const tw_quantise_settings *settings,
                            tw_report *report, tw_error *err);

#endif
