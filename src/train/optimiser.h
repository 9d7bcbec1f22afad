/* Optimisers, as graphs: the host runs them and a chip times them like any other layer. */
#ifndef TW_TRAIN_OPTIMISER_H
#define TW_TRAIN_OPTIMISER_H

#include "graph/build.h"

typedef enum {
    TW_OPTIMISER_SGD,
    TW_OPTIMISER_ADAM,
    TW_OPTIMISER_ADAMW,
    TW_OPTIMISER_RMSPROP,
    TW_OPTIMISER_ADAGRAD,
    TW_OPTIMISER_COUNT
} tw_optimiser_kind;

/* Gradients are clipped by their joint norm, then by value, and then the penalties are added. */
typedef struct {
    tw_optimiser_kind kind;
    double rate;
    double momentum;  /* the decay of the running gradient: Adam's first beta */
    double smoothing; /* the decay of the running square: Adam's second beta */
    double epsilon;   /* added outside the root */
    double weight_decay, l1;
    double clip_norm, clip_value; /* 0 for none */
} tw_optimiser;

/* A default of 0 for momentum, smoothing or epsilon means that the kind has no such setting. */
tw_optimiser tw_optimiser_defaults(tw_optimiser_kind kind);

/* In the order of the kinds, and then NULL. */
extern const char *const tw_optimiser_names[TW_OPTIMISER_COUNT + 1];

/* A weight's moments are tensors of its type, which start as zeros.
 *
 * Adds one step for `count` weights. The new inputs are each weight's moments in turn, then two f32
 * scalars: the rate and the step's number, from 1. The new outputs are the next weights, and then
 * the next moments in the same order. */
void tw_add_update(tw_builder *b, const tw_optimiser *optimiser, int count, const tw_id *weights,
                   const tw_id *gradients);

#endif
