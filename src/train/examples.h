/* Reading the examples and labels of `train`, and checking them against the model. */
#ifndef TW_TRAIN_EXAMPLES_H
#define TW_TRAIN_EXAMPLES_H

#include "train/train.h"

typedef struct {
    tw_named_tensors inputs; /* each is named */
    tw_named_tensor labels;
    int64_t rows; /* 0 if there are no test examples */
} tw_dataset;

/* The training or the test examples. `names` are those of the model's inputs. */
tw_status tw_read_dataset(tw_arena *arena, const tw_dataset_files *files, bool for_test,
                          const tw_strings *names, tw_dataset *dataset, tw_error *err);

/* Whether rows of the two have one shape, but for dimensions of size 1. */
bool tw_same_rows(const tw_type *a, const tw_type *b);

/* A column for each of the graph's inputs, and then the labels, which must fit `labels`: class
 * numbers below `classes` if that type is an integer. */
tw_status tw_dataset_columns(tw_arena *arena, const tw_dataset *dataset, const tw_graph *graph,
                             const tw_type *labels, int64_t classes, const tw_tensor **columns,
                             tw_error *err);

#endif
