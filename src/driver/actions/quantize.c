#include "driver/steps.h"
#include "quantise/quantise.h"

static tw_status quantize(const tw_request *request, tw_report *report, tw_error *err) {
    if (request->kind != &tw_kind_onnx)
        return tw_refuse_action(request, err);
    tw_quantise_settings settings = *(const tw_quantise_settings *)request->action_settings;
    if (!settings.out)
        return tw_refuse_without(request, "out", err);
    settings.model = request->model;
    settings.samples.arrays = request->given;
    return tw_quantise_model(&request->env, &settings, report, err);
}

static const char *const types[] = {
    [TW_ACTIVATIONS_INT8] = "int8", [TW_ACTIVATIONS_UINT8] = "uint8", NULL};

static const tw_quantise_settings defaults = {.percentile = 100};

static const tw_option_row options[] = {
    {TW_OPTION("input", "[NAME=]FILE", "sample inputs as .npy, any number along the first axis"),
     TW_AS_LIST(tw_quantise_settings, samples.files), .file = TW_READS_NAMED},
    {TW_OPTION("out", "FILE.onnx", "the quantised model"), TW_AS_TEXT(tw_quantise_settings, out),
     .file = TW_WRITES},
    {TW_OPTION("activations", "TYPE", "int8 (default) or uint8"),
     TW_AS_CHOICE(tw_quantise_settings, activations, types)},
    {TW_OPTION("percentile", "P",
               "clip activations at this percentile, such as 99.99 (default: 100)"),
     TW_AS_REAL(tw_quantise_settings, percentile, 90, 100)},
    {TW_OPTION("skip", "LAYER", "leave this layer in f32; * and ? match any text"),
     TW_AS_LIST(tw_quantise_settings, skipped)},
    {0}};

const tw_action tw_action_quantize = {.name = "quantize",
                                      .options = TW_OPTION_TABLE(options, defaults),
                                      .takes_model = true,
                                      .perform = quantize};
