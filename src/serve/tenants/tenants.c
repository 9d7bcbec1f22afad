#include "serve/tenants/tenants.h"

#include "base/number.h"
#include "base/table.h"
#include "compat/tog/tape.h"
#include "serve/tenants/report.h"

#include <string.h>

typedef struct {
    const tw_env *env;
    const tw_tenants_settings *settings;
    tw_tog_config config;
    tw_tenancy tenancy;
    tw_table known; /* by tenant, partition and batch */
    TW_LIST(tw_tog_steps) compiled;
} simulation;

static tw_status read_partitions(tw_arena *arena, const char *list, tw_tog_config *config,
                                 tw_error *err) {
    if (!list)
        return TW_OK;
    int core = 0, cores = (int)config->chip->cores;
    config->partitions = 0;
    for (const char *at = list;; at++) {
        size_t length = strcspn(at, ",");
        int64_t size;
        if (!tw_parse_whole(tw_string(arena, at, length), &size) || size < 1 || size > cores - core)
            return tw_fail(err, TW_BAD_USAGE,
                           "--partitions lists each partition's cores, as in 1,1; %s has %d in "
                           "all, and '%s' does not fit that",
                           config->chip->name, cores, list);
        for (; size > 0; size--)
            config->partition_of[core++] = config->partitions;
        config->partitions++;
        at += length;
        if (!*at)
            break;
    }
    while (core < cores)
        config->partition_of[core++] = TW_TOG_NO_PARTITION;
    return TW_OK;
}

static tw_status list_dims(tw_arena *arena, const tw_tenant *tenant, int batch, tw_strings *dims,
                           tw_error *err) {
    for (const char *at = tenant->dims; *at; at += strspn(at, " ")) {
        if (tenant->batch_dim &&
            strcmp(tw_string(arena, at, strcspn(at, "= ")), tenant->batch_dim) == 0)
            return tw_fail(err, TW_BAD_INPUT,
                           "'%s' is the batch_dim, which counts requests, so dims cannot set it",
                           tenant->batch_dim);
        TW_PUSH(arena, *dims, tw_string(arena, at, strcspn(at, " ")));
        at += strcspn(at, " ");
    }
    if (tenant->batch_dim)
        TW_PUSH(arena, *dims, tw_format(arena, "%s=%d", tenant->batch_dim, batch));
    return TW_OK;
}

static tw_status make_steps(const simulation *s, const tw_tenant *tenant, int partition, int batch,
                            tw_tog_steps *steps, tw_error *err) {
    tw_arena *arena = s->env->arena;
    const tw_chip *whole = s->config.chip;
    tw_ints cores = {0};
    for (int core = 0; core < whole->cores; core++)
        if (s->config.partition_of[core] == partition && !s->config.is_sparse[core])
            TW_PUSH(arena, cores, core);
    tw_chip *part = TW_CLONE(arena, whole, 1);
    part->cores = cores.count;
    part->shared.size = whole->shared.size / whole->cores * cores.count;

    tw_tenant_model model = {tenant, .partition = partition, .chip = part, .config = &s->config};
    TW_TRY(list_dims(arena, tenant, batch, &model.dims, err));
    tw_tape *tape = NULL;
    TW_TRY(s->settings->load(s->settings->load_context, &model, &tape, steps, err));
    if (!tape) {
        for (int i = 0; i < steps->count; i++)
            steps->items[i].after_sync = true;
        return TW_OK;
    }
    tw_tog_lowering how = {part,
                           &s->config,
                           cores.items,
                           tw_format(arena, "%s: ", tenant->name),
                           s->env->warnings,
                           partition * whole->shared.size};
    return tw_tog_lower_tape(arena, tenant->model, tape, &how, steps, err);
}

static tw_status steps_of(void *context, int number, int partition, int batch, tw_tog_steps *steps,
                          tw_error *err) {
    simulation *s = context;
    const tw_tenant *tenant = &s->tenancy.tenants.items[number];
    const int key[] = {number, partition, batch};
    int64_t known = tw_table_get(&s->known, key, sizeof key);
    if (known >= 0) {
        *steps = s->compiled.items[known];
        return TW_OK;
    }
    if (make_steps(s, tenant, partition, batch, steps, err) != TW_OK)
        return tw_context(err, "%s:%d", s->settings->path, tenant->line);
    tw_table_put(s->env->arena, &s->known, key, sizeof key, s->compiled.count);
    TW_PUSH(s->env->arena, s->compiled, *steps);
    return TW_OK;
}

tw_status tw_simulate_tenants(const tw_env *env, const tw_tenants_settings *settings,
                              tw_report *report, tw_error *err) {
    tw_arena *arena = env->arena;
    simulation s = {.env = env, .settings = settings};
    TW_TRY(tw_tog_config_of(arena, settings->chip, &s.config, err));
    TW_TRY(read_partitions(arena, settings->partitions, &s.config, err));
    TW_TRY(tw_read_tenancy(arena, settings->path, &s.config, (uint64_t)settings->seed, &s.tenancy,
                           err));

    tw_result *result = &report->result;
    tw_tog_machine *machine = tw_tog_machine_create(arena, &s.config, settings->timeline, result);
    tw_tenant_policy policy = {settings->policy == TW_POLICY_ROUND_ROBIN, (int)settings->max_batch,
                               steps_of, &s};
    TW_TRY(tw_serve_tenants(arena, machine, s.config.partitions, &policy, &s.tenancy, err));
    tw_tog_conclude(machine);
    result->model = settings->path;
    tw_report_tenants(report, &s.tenancy);
    if (policy.round_robin && policy.max_batch == 1)
        TW_PUSH(arena, result->notes,
                "a partition holds one request at a time, so round-robin needs --max-batch");
    return TW_OK;
}
