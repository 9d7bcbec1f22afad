/* Training an ONNX model on the host, from files of examples to the trained file. */
#ifndef TW_TRAIN_TRAIN_H
#define TW_TRAIN_TRAIN_H

#include "base/env.h"
#include "formats/inputs.h"
#include "report/report.h"
#include "train/optimiser.h"

typedef struct {
    tw_input_sources inputs;
    const char *labels;
} tw_dataset_files;

typedef enum { TW_RATE_CONSTANT, TW_RATE_COSINE } tw_rate_schedule;

typedef struct {
    const char *model, *out, *checkpoint; /* paths */
    tw_dataset_files training, test;      /* the second may be empty */
    const char *output;                   /* the value to train; NULL for the first output */
    int loss;                             /* a tw_loss; negative to follow the labels' type */
    tw_strings frozen, unfrozen;          /* patterns of weights' names */
    tw_optimiser optimiser;
    tw_rate_schedule schedule;
    bool keeps_order; /* of the rows */
    int64_t epochs, batch, seed;
    int64_t checkpoint_every; /* steps; 0 for only at the end of each epoch */
    bool resumes, restarts;
} tw_train_settings;

tw_status tw_train(const tw_env *env, const tw_train_settings *settings, tw_report *report,
                   tw_error *err);

#endif
