/* All that a training run needs to go on as if it had never stopped. */
#ifndef TW_TRAIN_CHECKPOINT_H
#define TW_TRAIN_CHECKPOINT_H

#include "train/trainer.h"

typedef struct {
    /* Lines that say what is trained and how. A checkpoint fits only a run with the same ones. */
    const char *identity;
    /* More such lines, with checksums of the model and the examples. Release 0.1 stored none. */
    const char *digests;
    int64_t planned_steps;
    tw_metrics sums; /* over the rows that the current epoch has taken */
    tw_training_state *state;
} tw_checkpoint;

/* Replaces the file whole, or not at all. */
tw_status tw_checkpoint_write(tw_arena *scratch, const char *path, const tw_checkpoint *checkpoint,
                              tw_error *err);

/* Restores the sums and the state. */
tw_status tw_checkpoint_read(tw_arena *scratch, const char *path, tw_checkpoint *checkpoint,
                             tw_error *err);

/* False also if the file cannot be read. */
bool tw_checkpoint_is_of_release_0_1(tw_arena *scratch, const char *path);

/* Fails if the file exists and is anything but the checkpoint of a run that finished. */
tw_status tw_checkpoint_may_replace(tw_arena *scratch, const char *path, tw_error *err);

#endif
