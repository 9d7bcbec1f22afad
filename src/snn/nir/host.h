/* Running a graph on the host: forward Euler, in double precision. */
#ifndef TW_SNN_NIR_HOST_H
#define TW_SNN_NIR_HOST_H

#include "formats/nir/graph.h"

/* In a sample: its steps, times the elements of all nodes. */
#define TW_NIR_MOST_VALUES ((int64_t)1 << 28)

/* What a graph is run on. */
typedef struct {
    const tw_nir_graph *graph;
    double dt;
    int samples, steps;
    const tw_tensor *inputs; /* in the graph's order, each [samples, steps, size] */
} tw_nir_task;

/* Each array is by node, and may be NULL, as may its items. A series is [steps, size]. */
typedef struct {
    double *const *given;    /* series that replace a node's work; an Input without one is 0 */
    bool mutes_neurons;      /* any that are not given */
    double *const *heard;    /* series that later nodes get, though the node does its own work */
    const int *late;         /* further steps that feedback takes to reach each node */
    double *const *received; /* series to fill with a node's input */
    double *const *sent;     /* and with its output */
} tw_nir_taps;

/* Refuses a step above a time constant, with which forward Euler overshoots or diverges. A task
 * must pass this before it is run or lowered. */
tw_status tw_nir_check_step(const tw_nir_graph *graph, double dt, tw_error *err);

void tw_nir_run(tw_arena *arena, const tw_nir_task *task, const tw_nir_taps *taps);

/* By node: the series of one sample for the Inputs, and NULL for the rest. */
double **tw_nir_sample(tw_arena *arena, const tw_nir_task *task, int sample);
/* By node: an empty series for the neurons, and for the Outputs, as asked. */
double **tw_nir_new_series(tw_arena *arena, const tw_nir_task *task, bool of_neurons,
                           bool of_outputs);

#endif
