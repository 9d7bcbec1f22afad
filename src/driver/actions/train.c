#include "train/train.h"
#include "driver/steps.h"
#include "train/loss.h"

#include <math.h>

/* Gives each setting that is still NaN the default of the optimiser's kind. */
static tw_status complete_optimiser(tw_optimiser *optimiser, tw_error *err) {
    tw_optimiser usual = tw_optimiser_defaults(optimiser->kind);
    const struct {
        const char *name;
        double *value, usual;
        bool applies;
    } reals[] = {{"rate", &optimiser->rate, usual.rate, true},
                 {"momentum", &optimiser->momentum, usual.momentum, usual.momentum > 0},
                 {"smoothing", &optimiser->smoothing, usual.smoothing, usual.smoothing > 0},
                 {"epsilon", &optimiser->epsilon, usual.epsilon, usual.epsilon > 0},
                 {"weight-decay", &optimiser->weight_decay, usual.weight_decay, true}};
    for (int i = 0; i < TW_LENGTH(reals); i++) {
        if (isnan(*reals[i].value))
            *reals[i].value = reals[i].usual;
        else if (!reals[i].applies)
            return tw_fail(err, TW_BAD_USAGE, "--%s has no meaning for %s", reals[i].name,
                           tw_optimiser_names[optimiser->kind]);
    }
    return TW_OK;
}

static tw_status complete_files(const tw_request *request, tw_train_settings *settings,
                                tw_error *err) {
    if (!settings->out)
        return tw_refuse_without(request, "out", err);
    if (!tw_ends_with(settings->out, ".onnx"))
        return tw_fail(err, TW_BAD_USAGE,
                       "--out names the trained model, so '%s' must end in .onnx", settings->out);
    if (!settings->checkpoint)
        settings->checkpoint = tw_format(request->env.arena, "%s.checkpoint", settings->out);
    if (tw_ends_with(settings->checkpoint, ".onnx"))
        return tw_fail(err, TW_BAD_USAGE, "a checkpoint is no model, so '%s' may not end in .onnx",
                       settings->checkpoint);
    if (settings->resumes && settings->restarts)
        return tw_fail(err, TW_BAD_USAGE, "give --resume or --restart, but not both");
    return TW_OK;
}

static tw_status train(const tw_request *request, tw_report *report, tw_error *err) {
    tw_train_settings settings = *(const tw_train_settings *)request->action_settings;
    settings.model = request->model;
    settings.training.inputs.arrays = request->given;
    TW_TRY(complete_optimiser(&settings.optimiser, err));
    TW_TRY(complete_files(request, &settings, err));
    if (request->kind != &tw_kind_onnx)
        return tw_fail(err, TW_UNSUPPORTED, "train takes an ONNX model, and not %s",
                       request->kind->name);
    if (request->common.dims.count > 0)
        return tw_fail(err, TW_BAD_USAGE,
                       "train takes its sizes from --batch and the examples, not --dim");
    return tw_train(&request->env, &settings, report, err);
}

static const char *const schedules[] = {
    [TW_RATE_CONSTANT] = "constant", [TW_RATE_COSINE] = "cosine", NULL};

static const tw_train_settings defaults = {.loss = -1,
                                           .optimiser = {.kind = TW_OPTIMISER_ADAM,
                                                         .rate = NAN,
                                                         .momentum = NAN,
                                                         .smoothing = NAN,
                                                         .epsilon = NAN,
                                                         .weight_decay = NAN},
                                           .epochs = 1,
                                           .batch = 64};

static const tw_option_row options[] = {
    {TW_OPTION("input", "[NAME=]FILE", "the examples for an input, a row each, as .npy"),
     TW_AS_LIST(tw_train_settings, training.inputs.files), .file = TW_READS_NAMED},
    {TW_OPTION("labels", "FILE", "a class number or a wanted output for each row, as .npy"),
     TW_AS_TEXT(tw_train_settings, training.labels), .file = TW_READS},
    {TW_OPTION("out", "FILE.onnx", "the trained model"), TW_AS_TEXT(tw_train_settings, out),
     .file = TW_WRITES},
    {TW_OPTION("test-input", "[NAME=]FILE", "examples to score after each epoch"),
     TW_AS_LIST(tw_train_settings, test.inputs.files), .file = TW_READS_NAMED},
    {TW_OPTION("test-labels", "FILE", "their labels"), TW_AS_TEXT(tw_train_settings, test.labels),
     .file = TW_READS},
    {TW_OPTION("output", "NAME", "train this value and not the model's first output"),
     TW_AS_TEXT(tw_train_settings, output)},
    {TW_OPTION("loss", "cross-entropy|squared-error", "default: cross-entropy for integer labels"),
     TW_AS_CHOICE(tw_train_settings, loss, tw_loss_names)},
    {TW_OPTION("freeze", "PATTERN", "leave the weights of this name as they are"),
     TW_AS_LIST(tw_train_settings, frozen)},
    {TW_OPTION("unfreeze", "PATTERN", "also train the scalars and buffers of this name"),
     TW_AS_LIST(tw_train_settings, unfrozen)},
    {TW_OPTION("epochs", "N", "passes over the examples (default: 1)"),
     TW_AS_INTEGER(tw_train_settings, epochs, 1, 1000000)},
    {TW_OPTION("batch", "N", "rows for each update (default: 64)"),
     TW_AS_INTEGER(tw_train_settings, batch, 1, INT32_MAX)},
    {TW_OPTION("optimiser", "NAME", "sgd, adam (default), adamw, rmsprop or adagrad"),
     TW_AS_CHOICE(tw_train_settings, optimiser.kind, tw_optimiser_names)},
    {TW_OPTION("rate", "X", "the learning rate"),
     TW_AS_REAL(tw_train_settings, optimiser.rate, 1e-30, 1e30)},
    {TW_OPTION("schedule", "constant|cosine", "how the rate falls (default: constant)"),
     TW_AS_CHOICE(tw_train_settings, schedule, schedules)},
    {TW_OPTION("momentum", "X", "the decay of the running gradient; Adam's first beta"),
     TW_AS_REAL(tw_train_settings, optimiser.momentum, 0, 0.999999)},
    {TW_OPTION("smoothing", "X", "the decay of the running square; Adam's second beta"),
     TW_AS_REAL(tw_train_settings, optimiser.smoothing, 0, 0.999999)},
    {TW_OPTION("epsilon", "X", "added to the root of the running square"),
     TW_AS_REAL(tw_train_settings, optimiser.epsilon, 1e-30, 1e30)},
    {TW_OPTION("weight-decay", "X", "the L2 penalty, which adamw applies to the weights directly"),
     TW_AS_REAL(tw_train_settings, optimiser.weight_decay, 0, 1e30)},
    {TW_OPTION("l1", "X", "the L1 penalty"), TW_AS_REAL(tw_train_settings, optimiser.l1, 0, 1e30)},
    {TW_OPTION("clip-norm", "X", "the limit of the gradients' joint norm"),
     TW_AS_REAL(tw_train_settings, optimiser.clip_norm, 1e-30, 1e30)},
    {TW_OPTION("clip-value", "X", "the limit of each element of a gradient"),
     TW_AS_REAL(tw_train_settings, optimiser.clip_value, 1e-30, 1e30)},
    {TW_OPTION("seed", "N", "of the rows' order and of Dropout (default: 0)"),
     TW_AS_INTEGER(tw_train_settings, seed, 0, INT64_MAX)},
    {TW_OPTION("no-shuffle", NULL, "take the rows in the files' order"),
     TW_AS_FLAG(tw_train_settings, keeps_order)},
    {TW_OPTION("checkpoint", "FILE", "default: the trained model's name and '.checkpoint'"),
     TW_AS_TEXT(tw_train_settings, checkpoint), .file = TW_WRITES},
    {TW_OPTION("checkpoint-every", "N", "save every N updates, besides after each epoch"),
     TW_AS_INTEGER(tw_train_settings, checkpoint_every, 1, INT64_MAX)},
    {TW_OPTION("resume", NULL, "go on from the checkpoint"),
     TW_AS_FLAG(tw_train_settings, resumes)},
    {TW_OPTION("restart", NULL, "start again, over an unfinished run's checkpoint"),
     TW_AS_FLAG(tw_train_settings, restarts)},
    {0}};

const tw_action tw_action_train = {.name = "train",
                                   .options = TW_OPTION_TABLE(options, defaults),
                                   .takes_model = true,
                                   .perform = train};
