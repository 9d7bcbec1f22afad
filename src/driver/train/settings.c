#include "driver/train/settings.h"

const tw_option tw_train_options[] = {
    {"input", "[NAME=]FILE", "the examples for an input, a row each, as .npy", .repeats = true},
    {"labels", "FILE", "a class number or a wanted output for each row, as .npy", .repeats = false},
    {"out", "FILE.onnx", "the trained model", .repeats = false},
    {"test-input", "[NAME=]FILE", "examples to score after each epoch", .repeats = true},
    {"test-labels", "FILE", "their labels", .repeats = false},
    {"output", "NAME", "train this value and not the model's first output", .repeats = false},
    {"loss", "cross-entropy|squared-error", "default: cross-entropy for integer labels",
     .repeats = false},
    {"freeze", "PATTERN", "leave the weights of this name as they are", .repeats = true},
    {"epochs", "N", "passes over the examples (default: 1)", .repeats = false},
    {"batch", "N", "rows for each update (default: 64)", .repeats = false},
    {"optimiser", "NAME", "sgd, adam (default), adamw, rmsprop or adagrad", .repeats = false},
    {"rate", "X", "the learning rate", .repeats = false},
    {"schedule", "constant|cosine", "how the rate falls (default: constant)", .repeats = false},
    {"momentum", "X", "the decay of the running gradient; Adam's first beta", .repeats = false},
    {"smoothing", "X", "the decay of the running square; Adam's second beta", .repeats = false},
    {"epsilon", "X", "added to the root of the running square", .repeats = false},
    {"weight-decay", "X", "the L2 penalty, which adamw applies to the weights directly",
     .repeats = false},
    {"l1", "X", "the L1 penalty", .repeats = false},
    {"clip-norm", "X", "the limit of the gradients' joint norm", .repeats = false},
    {"clip-value", "X", "the limit of each element of a gradient", .repeats = false},
    {"seed", "N", "of the rows' order and of Dropout (default: 0)", .repeats = false},
    {"no-shuffle", NULL, "take the rows in the files' order", .repeats = false},
    {"checkpoint", "FILE", "default: the trained model's name and '.checkpoint'", .repeats = false},
    {"checkpoint-every", "N", "save every N updates, besides after each epoch", .repeats = false},
    {"resume", NULL, "go on from the checkpoint", .repeats = false},
    {"restart", NULL, "start again, over an unfinished run's checkpoint", .repeats = false},
    {0}};

static tw_status read_optimiser(const tw_request *request, tw_optimiser *optimiser, tw_error *err) {
    int kind = TW_OPTIMISER_ADAM;
    TW_TRY(tw_option_choice(request, "optimiser", tw_optimiser_names, &kind, err));
    *optimiser = tw_optimiser_defaults((tw_optimiser_kind)kind);
    const struct {
        const char *name;
        double *value, low, high;
        bool applies;
    } reals[] = {
        {"rate", &optimiser->rate, 1e-30, 1e30, true},
        {"momentum", &optimiser->momentum, 0, 0.999999, optimiser->momentum > 0},
        {"smoothing", &optimiser->smoothing, 0, 0.999999, optimiser->smoothing > 0},
        {"epsilon", &optimiser->epsilon, 1e-30, 1e30, optimiser->epsilon > 0},
        {"weight-decay", &optimiser->weight_decay, 0, 1e30, true},
        {"l1", &optimiser->l1, 0, 1e30, true},
        {"clip-norm", &optimiser->clip_norm, 1e-30, 1e30, true},
        {"clip-value", &optimiser->clip_value, 1e-30, 1e30, true},
    };
    for (int i = 0; i < TW_LENGTH(reals); i++) {
        if (!reals[i].applies && tw_option_text(request, reals[i].name))
            return tw_fail(err, TW_BAD_USAGE, "--%s has no meaning for %s", reals[i].name,
                           tw_optimiser_names[kind]);
        TW_TRY(tw_option_real(request, reals[i].name, reals[i].low, reals[i].high, reals[i].value,
                              err));
    }
    return TW_OK;
}

static tw_status read_files(const tw_request *request, tw_train_settings *settings, tw_error *err) {
    TW_TRY(tw_option_required(request, "out", &settings->out, err));
    if (!tw_ends_with(settings->out, ".onnx"))
        return tw_fail(err, TW_BAD_USAGE,
                       "--out names the trained model, so '%s' must end in .onnx", settings->out);
    settings->checkpoint = tw_option_text(request, "checkpoint");
    if (!settings->checkpoint)
        settings->checkpoint = tw_format(request->arena, "%s.checkpoint", settings->out);
    if (tw_ends_with(settings->checkpoint, ".onnx"))
        return tw_fail(err, TW_BAD_USAGE, "a checkpoint is no model, so '%s' may not end in .onnx",
                       settings->checkpoint);
    settings->resumes = tw_option_flag(request, "resume");
    settings->restarts = tw_option_flag(request, "restart");
    if (settings->resumes && settings->restarts)
        return tw_fail(err, TW_BAD_USAGE, "give --resume or --restart, but not both");
    return TW_OK;
}

tw_status tw_read_train_settings(const tw_request *request, tw_train_settings *settings,
                                 tw_error *err) {
    static const char *const schedules[] = {"constant", "cosine", NULL};
    *settings = (tw_train_settings){
        .epochs = 1, .batch = 64, .shuffles = !tw_option_flag(request, "no-shuffle")};
    int schedule = 0;
    TW_TRY(tw_option_choice(request, "schedule", schedules, &schedule, err));
    settings->anneals = schedule == 1;
    TW_TRY(tw_option_integer(request, "epochs", 1, 1000000, &settings->epochs, err));
    TW_TRY(tw_option_integer(request, "batch", 1, INT32_MAX, &settings->batch, err));
    TW_TRY(tw_option_integer(request, "seed", 0, INT64_MAX, &settings->seed, err));
    TW_TRY(tw_option_integer(request, "checkpoint-every", 1, INT64_MAX, &settings->checkpoint_every,
                             err));
    TW_TRY(read_optimiser(request, &settings->optimiser, err));
    return read_files(request, settings, err);
}
