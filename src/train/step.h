/* A model's graph turned into that of a training step. Use these before tw_optimise. */
#ifndef TW_TRAIN_STEP_H
#define TW_TRAIN_STEP_H

#include "train/loss.h"
#include "train/optimiser.h"

/* A copy of what leads to one value, which is the first output if `output` is NULL. The value must
 * be floating-point, with rows. The copy shares constants and names with `model`. */
tw_status tw_cut_prediction(tw_arena *arena, const tw_graph *model, const char *output,
                            tw_graph **cut, tw_error *err);

/* Extends a cut graph in place. Its new inputs are the weights, the labels and the rows' shares.
 * Its outputs become the loss and the accuracy. */
tw_status tw_add_objective(tw_builder *b, const tw_ids *weights, tw_loss loss,
                           const tw_type *labels);

/* Forward, loss, backward and update in one graph, for timing on a chip. It trains every weight
 * with the optimiser, by cross-entropy if the first output has a last axis of classes. */
tw_status tw_training_step(tw_arena *arena, const tw_graph *model, const tw_optimiser *optimiser,
                           tw_graph **step, tw_error *err);

#endif
