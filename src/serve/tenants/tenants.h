/* Several models on one chip. Each becomes TOG kernels, so that all run on one machine. */
#ifndef TW_SERVE_TENANTS_TENANTS_H
#define TW_SERVE_TENANTS_TENANTS_H

#include "base/env.h"
#include "host/tape.h"
#include "report/report.h"
#include "serve/tenants/tenancy.h"

/* A tenant's model, for a batch of its requests on one partition. */
typedef struct {
    const tw_tenant *tenant;
    tw_strings dims; /* each is NAME=N */
    int partition;
    const tw_chip
        *chip; /* the partition's dense cores, which may be none, and their shared memory */
    const tw_tog_config *config;
    bool takes_turns; /* with others, which use the scratchpads between its stages */
} tw_tenant_model;

/* Compiles a graph into `*tape`, or reads kernels that are compiled already into `*steps`. */
typedef tw_status tw_tenant_loader(const void *context, const tw_tenant_model *model,
                                   tw_tape **tape, tw_tog_steps *steps, tw_error *err);

typedef enum { TW_POLICY_FIFO, TW_POLICY_ROUND_ROBIN } tw_launch_policy;

typedef struct {
    const char *path; /* of the file of requests */
    const tw_chip *chip;
    const char *partitions; /* their cores, as "1,1"; NULL for the chip's own */
    tw_launch_policy policy;
    int64_t max_batch, seed;
    bool timeline;
    tw_tenant_loader *load;
    const void *load_context;
} tw_tenants_settings;

tw_status tw_simulate_tenants(const tw_env *env, const tw_tenants_settings *settings,
                              tw_report *report, tw_error *err);

#endif
