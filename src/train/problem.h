/* From an ONNX model and files of examples to a trainer. */
#ifndef TW_TRAIN_PROBLEM_H
#define TW_TRAIN_PROBLEM_H

#include "formats/onnx/edit.h"
#include "train/train.h"
#include "train/trainer.h"

typedef struct {
    tw_onnx_model *model; /* with its initializers untied */
    tw_onnx_edit *edit;   /* of the file, which unties them too */
    tw_loss loss;
    tw_examples examples, test; /* the second may have no rows */
    tw_trainer *trainer;
    bool resumes_release_0_1; /* and so trains the variables that that release chose */
    const char *digests; /* a line for the model, the trained value and each file of examples */
} tw_training_problem;

/* Warns of layers that train otherwise than the user may expect. */
tw_status tw_set_up_training(const tw_env *env, const tw_train_settings *settings,
                             tw_training_problem *problem, tw_error *err);

#endif
