#include "serve/tenants/tenants.h"

#include "base/integer.h"
#include "base/number.h"
#include "base/table.h"
#include "compat/tog/memory_use.h"
#include "compat/tog/tape.h"
#include "serve/memory.h"
#include "serve/tenants/report.h"

#include <string.h>

typedef struct {
    const tw_env *env;
    const tw_tenants_settings *settings;
    tw_tog_config config;
    tw_tenancy tenancy;
    tw_table known; /* by tw_tenant_task */
    TW_LIST(tw_tenant_program) compiled;
    int64_t *weight_bytes; /* by tenant; its partitions and batches share one copy */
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

static void count_memory(const simulation *s, int tenant, const tw_tape *tape,
                         tw_tenant_program *program) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    unsigned constants = 1U << TW_BUFFER_CONSTANT;
    int64_t weights = 0;
    for (int i = 0; i < summary->launches.count; i++) {
        const tw_program *launched = summary->launches.items[i].program;
        weights = tw_add_sat(weights, tw_dram_bytes(s->env->arena, launched, constants));
        program->working_bytes =
            tw_max(program->working_bytes, tw_dram_bytes(s->env->arena, launched, ~constants));
    }
    s->weight_bytes[tenant] = tw_max(s->weight_bytes[tenant], weights);
}

static int64_t all_weight_bytes(const simulation *s) {
    int64_t bytes = 0;
    for (int i = 0; i < s->tenancy.tenants.count; i++)
        bytes = tw_add_sat(bytes, s->weight_bytes[i]);
    return bytes;
}

/* No weights are loaded during the run, so every tenant's must stay in the DRAM throughout. */
static tw_status check_fit(const simulation *s, tw_error *err) {
    tw_arena *arena = s->env->arena;
    int64_t weights = all_weight_bytes(s), working = s->tenancy.peak_working_bytes;
    int64_t needed = tw_add_sat(weights, working), size = tw_home_row(s->settings->chip)->size;
    if (needed <= size)
        return TW_OK;
    return tw_fail(err, TW_DOES_NOT_FIT,
                   "%s: the tenants do not fit together: they need at least %s of DRAM (%s of "
                   "weights, and %s for the requests that run at once), and %s.size is %s",
                   s->settings->path, tw_bytes_text(arena, needed), tw_bytes_text(arena, weights),
                   tw_bytes_text(arena, working),
                   tw_memory_names[tw_home_memory(s->settings->chip)], tw_bytes_text(arena, size));
}

static tw_status make_program(const simulation *s, const tw_tenant_task *task,
                              tw_tenant_program *program, tw_error *err) {
    int number = task->tenant, partition = task->partition;
    const tw_tenant *tenant = &s->tenancy.tenants.items[number];
    *program = (tw_tenant_program){0};
    tw_tog_steps *steps = &program->steps;
    tw_arena *arena = s->env->arena;
    const tw_chip *whole = s->config.chip;
    tw_ints cores = {0};
    for (int core = 0; core < whole->cores; core++)
        if (s->config.partition_of[core] == partition && !s->config.is_sparse[core])
            TW_PUSH(arena, cores, core);
    tw_chip *part = TW_CLONE(arena, whole, 1);
    part->cores = cores.count;
    part->shared.size = whole->shared.size / whole->cores * cores.count / task->shares;

    tw_tenant_model model = {tenant, .partition = partition, .chip = part, .config = &s->config,
                             .takes_turns = task->shares > 1};
    TW_TRY(list_dims(arena, tenant, task->batch, &model.dims, err));
    tw_tape *tape = NULL;
    TW_TRY(s->settings->load(s->settings->load_context, &model, &tape, steps, err));
    if (!tape) {
        for (int i = 0; i < steps->count; i++)
            steps->items[i].after_sync = true;
        tw_tog_memory_use use = tw_tog_memory_use_of(arena, steps);
        s->weight_bytes[number] = use.read_only;
        program->working_bytes = use.written;
        return TW_OK;
    }
    count_memory(s, number, tape, program);
    tw_tog_lowering how = {part,
                           &s->config,
                           cores.items,
                           tw_format(arena, "%s: ", tenant->name),
                           s->env->warnings,
                           partition * whole->shared.size};
    return tw_tog_lower_tape(arena, tenant->model, tape, &how, steps, err);
}

static tw_status program_of(void *context, const tw_tenant_task *task, tw_tenant_program *program,
                            tw_error *err) {
    simulation *s = context;
    const tw_tenant *tenant = &s->tenancy.tenants.items[task->tenant];
    int64_t known = tw_table_get(&s->known, task, sizeof *task);
    if (known >= 0) {
        *program = s->compiled.items[known];
        return TW_OK;
    }
    if (make_program(s, task, program, err) != TW_OK)
        return tw_context(err, "%s:%d", s->settings->path, tenant->line);
    tw_table_put(s->env->arena, &s->known, task, sizeof *task, s->compiled.count);
    TW_PUSH(s->env->arena, s->compiled, *program);
    return check_fit(s, err);
}

tw_status tw_simulate_tenants(const tw_env *env, const tw_tenants_settings *settings,
                              tw_report *report, tw_error *err) {
    tw_arena *arena = env->arena;
    simulation s = {.env = env, .settings = settings};
    TW_TRY(tw_tog_config_of(arena, settings->chip, &s.config, err));
    TW_TRY(read_partitions(arena, settings->partitions, &s.config, err));
    TW_TRY(tw_read_tenancy(arena, settings->path, &s.config, (uint64_t)settings->seed, &s.tenancy,
                           err));

    s.weight_bytes = TW_NEW(arena, int64_t, s.tenancy.tenants.count);

    tw_result *result = &report->result;
    tw_tog_machine *machine = tw_tog_machine_create(arena, &s.config, settings->timeline, result);
    tw_tenant_policy policy = {settings->policy == TW_POLICY_ROUND_ROBIN, (int)settings->max_batch,
                               program_of, &s};
    TW_TRY(tw_serve_tenants(arena, machine, s.config.partitions, &policy, &s.tenancy, err));
    TW_TRY(check_fit(&s, err));
    tw_tog_conclude(machine);
    result->model = settings->path;
    tw_report_tenants(report, &s.tenancy);
    int64_t weights = all_weight_bytes(&s), working = s.tenancy.peak_working_bytes;
    tw_report_add(report, tw_figure_integer("weight_bytes", weights ? "weights in DRAM" : NULL, "B",
                                            weights));
    tw_report_add(report, tw_figure_integer("working_bytes", working ? "activations in DRAM" : NULL,
                                            "B", working));
    if (policy.round_robin && policy.max_batch == 1)
        TW_PUSH(arena, result->notes,
                "a partition holds one request at a time, so round-robin needs --max-batch");
    return TW_OK;
}
