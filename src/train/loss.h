/* Losses, as graphs. A prediction's first axis is its rows, and its last its classes. */
#ifndef TW_TRAIN_LOSS_H
#define TW_TRAIN_LOSS_H

#include "graph/build.h"

typedef enum { TW_LOSS_CROSS_ENTROPY, TW_LOSS_SQUARED_ERROR, TW_LOSS_COUNT } tw_loss;

/* In that order, and then NULL. */
extern const char *const tw_loss_names[TW_LOSS_COUNT + 1];

typedef struct {
    tw_id loss;
    tw_id accuracy; /* the share of right classes; 0 for a squared error */
} tw_score;

/* Class numbers: int64, shaped as the prediction with a last dimension of 1. */
tw_type tw_class_numbers_type(const tw_type *prediction);

/* Two f32 scalars: each row's mean, weighted by `shares` (f32[rows]) and summed. Cross-entropy
 * takes logits, and class numbers or probabilities; other labels have the prediction's shape, in
 * f32. */
tw_score tw_add_loss(tw_builder *b, tw_loss loss, tw_id prediction, tw_id labels, tw_id shares);

#endif
