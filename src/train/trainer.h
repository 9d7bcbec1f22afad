/* Training on the host, a batch at a time. */
#ifndef TW_TRAIN_TRAINER_H
#define TW_TRAIN_TRAINER_H

#include "kernels/operand.h"
#include "train/batch_norm.h"
#include "train/step.h"

/* A column for each input of the graph but the masks, and then the labels. Each has `rows` rows,
 * with as many elements as a row of what it feeds; they are cast to its type. */
typedef struct {
    const tw_tensor *columns;
    int64_t rows;
} tw_examples;

typedef struct {
    double loss, accuracy; /* means over the rows */
} tw_metrics;

/* All that changes in training: the weights, the optimiser's moments, and last the running
 * statistics of batch normalisation. */
typedef struct {
    tw_strings weights, statistics; /* their names */
    tw_tensor *tensors;
    int count;
    int64_t steps; /* taken so far */
} tw_training_state;

static inline tw_tensor *tw_running_statistics(const tw_training_state *state) {
    return state->tensors + state->count - state->statistics.count;
}

/* An input that drops this share of the elements in training, and scales up the others. */
typedef struct {
    const char *name;
    double ratio;
} tw_mask;

typedef TW_LIST(tw_mask) tw_masks;

typedef struct {
    /* From tw_cut_prediction. Its inputs and its output have one number of rows, and a batch of any
     * other size takes several passes or part of one. */
    tw_graph *cut;
    tw_ids weights;             /* f32 */
    tw_batch_norms batch_norms; /* with any of these, a batch must fit one pass */
    tw_masks masks;             /* the graph's last inputs */
    uint64_t seed;              /* of the masks */
    tw_loss loss;
    tw_type labels;
    tw_optimiser optimiser;
} tw_training_plan;

typedef struct tw_trainer tw_trainer;

/* Uses up the plan's graph. */
tw_status tw_trainer_create(tw_arena *arena, tw_cpu *cpu, const tw_training_plan *plan,
                            tw_trainer **trainer, tw_error *err);

/* The caller may restore it from a checkpoint. */
tw_training_state *tw_trainer_state(tw_trainer *trainer);

/* One update from the `count` examples that `rows` names. If the loss, or any of the new state, is
 * not finite, it fails and changes nothing. */
tw_status tw_trainer_step(tw_trainer *trainer, const tw_examples *examples, const int64_t *rows,
                          int64_t count, double rate, tw_metrics *metrics, tw_error *err);

/* Over all the examples, with no update. */
tw_status tw_trainer_evaluate(tw_trainer *trainer, const tw_examples *examples, tw_metrics *metrics,
                              tw_error *err);

#endif
