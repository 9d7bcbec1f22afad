/* One action on one job: its model, its settings and its chip. */
#ifndef TW_DRIVER_REQUEST_H
#define TW_DRIVER_REQUEST_H

#include "base/env.h"
#include "chip/chip.h"
#include "driver/common.h"
#include "graph/graph.h"
#include "report/report.h"

#include <tilewright/cluster.h>

/* An option as the user gave it. */
typedef struct {
    const char *name, *value;
} tw_setting;

typedef TW_LIST(tw_setting) tw_settings;

typedef struct tw_kind tw_kind;

typedef struct {
    tw_env env;
    const char *model;                /* as the user wrote it, or NULL */
    const tw_graph *built;            /* the model, if it was built through the API */
    const struct tw_network *network; /* or if it is a spiking network from the API */
    tw_settings settings;
    tw_named_tensors given; /* inputs from memory */
    tw_cluster cluster;     /* of size 0 for a single process */

    /* Starting the request sets the rest. */
    const char *action;
    const tw_kind *kind; /* NULL if the action takes no model */
    tw_common_settings common;
    /* Each has the type of the defaults in its owner's table of options. */
    const void *action_settings, *kind_settings, *emitter_settings;
    const tw_chip *chip;    /* NULL without --chip; --set is already applied */
    bool runs_again;        /* with other values for its inputs */
    tw_data_sizes measured; /* sizes that depend on data, as a run found them */
    tw_strings chip_notes;  /* what the chip's file asked for and did not get */
} tw_request;

#endif
