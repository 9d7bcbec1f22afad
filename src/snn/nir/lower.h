/* A NIR graph as a network for N1. Each node of neurons, and each Input of spikes, becomes a
 * population that runs a fixed number of steps behind the graph. Whatever reaches a neuron and is
 * not a spike is worked out on the host, and becomes its bias or its stimulus. */
#ifndef TW_SNN_NIR_LOWER_H
#define TW_SNN_NIR_LOWER_H

#include "snn/n1/run.h"
#include "snn/nir/host.h"
#include "snn/nir/quantise.h"

typedef struct {
    int population; /* -1 if it has none */
    int lag;
    int late; /* the most steps by which feedback reaches it later than in the graph */
    tw_nir_demand *demands; /* these two by neuron, and NULL for an Input */
    tw_nir_units *units;
} tw_nir_layer;

typedef struct {
    const tw_nir_task *task;
    tw_network *network;  /* with no stimulus */
    tw_nir_layer *layers; /* by node */
    int latency;          /* the longest lag, in the chip's steps */
    int turns;            /* 1, unless turns.h applies */
    tw_strings host_nodes, notes;
} tw_nir_lowered;

/* `resolution` is as for tw_nir_quantise. */
tw_status tw_nir_lower(tw_arena *arena, const tw_nir_task *task, const tw_chip *chip,
                       double resolution, tw_nir_lowered *lowered, tw_error *err);

/* By node: what the neurons receive, besides spikes, from the Inputs' series, which may be NULL. */
double **tw_nir_drive(tw_arena *arena, const tw_nir_lowered *lowered, double *const *inputs);

/* The network with the stimulus of the Inputs' series. */
tw_status tw_nir_stimulate(tw_arena *arena, const tw_nir_lowered *lowered, double *const *inputs,
                           tw_network *network, tw_error *err);

/* Runs one sample on a chip just reset, and fills `sent` as tw_nir_run does. */
tw_status tw_nir_run_on_n1(tw_arena *arena, const tw_nir_lowered *lowered,
                           const tw_n1_program *program, tw_pool *threads, double *const *inputs,
                           double *const *sent, tw_error *err);

#endif
