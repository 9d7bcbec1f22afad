/* Several tenants on one chip: requests arrive at partitions of its cores, which share the DRAM. */
#ifndef TW_SERVE_TENANTS_TENANCY_H
#define TW_SERVE_TENANTS_TENANCY_H

#include "compat/tog/launches.h"

#define TW_MOST_TENANT_REQUESTS 1000000

/* The rows of a tenants file that have one name. */
typedef struct {
    const char *name, *model;
    const char *attributes; /* of a TOG, or NULL */
    const char *batch_dim;  /* along which its requests can join, or NULL */
    const char *dims;       /* "NAME=N ...", or "" */
    int line;
} tw_tenant;

typedef struct {
    int number, tenant, partition;
    int batch;                      /* how many requests ran as one with it */
    int64_t arrival, start, finish; /* cycles */
} tw_tenant_request;

typedef struct {
    TW_LIST(tw_tenant) tenants;
    TW_LIST(tw_tenant_request) requests; /* in the order of their arrival */
    int64_t peak_working_bytes;          /* of the requests that run at once; serving sets it */
} tw_tenancy;

/* A batch of a tenant's requests on a partition. */
typedef struct {
    int tenant, partition, batch;
    int shares; /* of the partition's shared memory: at least the tasks that take turns there */
} tw_tenant_task;

/* What runs it. */
typedef struct {
    tw_tog_steps steps;
    int64_t working_bytes; /* of DRAM, besides the weights */
} tw_tenant_program;

tw_status tw_read_tenancy(tw_arena *arena, const char *path, const tw_tog_config *config,
                          uint64_t seed, tw_tenancy *tenancy, tw_error *err);

typedef struct {
    bool round_robin;
    int max_batch;

    tw_status (*program_of)(void *context, const tw_tenant_task *task, tw_tenant_program *program,
                            tw_error *err);
    void *context;
} tw_tenant_policy;

/* Gives each request its batch, start and finish. */
tw_status tw_serve_tenants(tw_arena *arena, tw_tog_machine *machine, int partitions,
                           const tw_tenant_policy *policy, tw_tenancy *tenancy, tw_error *err);

#endif
