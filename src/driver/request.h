/* One action on one job: its options, its chip and the files that it will leave. */
#ifndef TW_DRIVER_REQUEST_H
#define TW_DRIVER_REQUEST_H

#include "base/file.h"
#include "base/pool.h"
#include "chip/chip.h"
#include "graph/graph.h"
#include "report/report.h"

#include <tilewright/cluster.h>

typedef struct {
    const char *name, *value;
} tw_setting;

typedef TW_LIST(tw_setting) tw_settings;

typedef struct tw_kind tw_kind;

typedef struct {
    tw_arena *arena; /* the report's, so whatever the report points at goes here */
    const char *action;
    const char *model;                /* as the user wrote it, or NULL */
    const tw_graph *built;            /* the model, if it was built through the API */
    const struct tw_network *network; /* or if it is a spiking network from the API */
    const tw_kind *kind;              /* NULL if the action takes no model */
    const tw_chip *chip;              /* NULL without --chip; --set is already applied */
    tw_strings chip_notes;            /* what the chip's file asked for and did not get */
    tw_settings settings;             /* each is an option that the action or the kind declares */
    tw_named_tensors given;           /* inputs from memory */
    tw_pool *pool;                    /* of --threads */
    tw_outputs *files;                /* committed after the action has succeeded */
    tw_strings *written;              /* the paths among them that the report names */
    tw_strings *warnings;             /* for a step that has no report at hand */
    tw_progress *progress;
    void *progress_context;
    tw_cluster cluster; /* of size 0 for a single process */
} tw_request;

/* The option's last value, or NULL. */
const char *tw_option_text(const tw_request *request, const char *name);
tw_strings tw_option_list(const tw_request *request, const char *name);
bool tw_option_flag(const tw_request *request, const char *name);
/* Fails if the option is missing. */
tw_status tw_option_required(const tw_request *request, const char *name, const char **value,
                             tw_error *err);

/* These three leave the default in `*value` if the option is missing. */
tw_status tw_option_integer(const tw_request *request, const char *name, int64_t low, int64_t high,
                            int64_t *value, tw_error *err);
tw_status tw_option_real(const tw_request *request, const char *name, double low, double high,
                         double *value, tw_error *err);
/* The index of the value among `choices`, which end with NULL. */
tw_status tw_option_choice(const tw_request *request, const char *name, const char *const *choices,
                           int *value, tw_error *err);

/* Adds a file to those that the action leaves. */
tw_status tw_write_path(const tw_request *request, const char *path, const void *data, size_t size,
                        tw_error *err);
/* Adds a file, which may be in a subfolder, to the folder of --out. Without that option it does
 * nothing: a caller of the API may want the report alone. */
tw_status tw_write_out(const tw_request *request, const char *name, const void *data, size_t size,
                       tw_error *err);

/* Fails if the user asks to stop. */
tw_status tw_tell_progress(const tw_request *request, int64_t done, int64_t total,
                           const char *remark, tw_error *err);

#endif
