#include "api/job.h"

#include "driver/options.h"
#include "driver/perform.h"

#include <string.h>

const char *tw_version(void) {
    return TW_VERSION;
}

tw_array tw_array_of(const char *name, const tw_tensor *tensor) {
    tw_array array = {name, tensor->type.dtype, tensor->type.rank, .data = tensor->data};
    memcpy(array.dims, tensor->type.dims, sizeof array.dims);
    return array;
}

tw_status tw_tensor_of(const tw_array *array, tw_tensor *tensor, tw_error *err) {
    if ((unsigned)array->dtype >= TW_DTYPE_COUNT || tw_dtypes[array->dtype].size == 0)
        return tw_fail(err, TW_BAD_INPUT, "an array cannot have element type %d", array->dtype);
    if (array->rank < 0 || array->rank > TW_MAX_RANK)
        return tw_fail(err, TW_BAD_INPUT, "an array's rank must be from 0 to %d, not %d",
                       TW_MAX_RANK, array->rank);
    *tensor = (tw_tensor){{array->dtype, array->rank, {0}}, (void *)array->data};
    for (int i = 0; i < array->rank; i++) {
        if (array->dims[i] < 0)
            return tw_fail(err, TW_BAD_INPUT, "an array's dimension %d is negative", i);
        tensor->type.dims[i] = array->dims[i];
    }
    if (tw_elements(&tensor->type) > TW_MAX_ELEMENTS)
        return tw_fail(err, TW_BAD_INPUT, "an array has too many elements");
    if (!array->data && tw_elements(&tensor->type) > 0)
        return tw_fail(err, TW_BAD_INPUT, "an array has no data");
    return TW_OK;
}

tw_status tw_start_handle(tw_arena **arena, tw_status (*work)(void *context, tw_error *err),
                          void *context, tw_error *err) {
    *arena = tw_arena_create(NULL);
    if (!*arena)
        return tw_fail(err, TW_SYSTEM, "out of memory");
    tw_status status = tw_guard(work, context, err);
    if (status != TW_OK)
        tw_arena_destroy(*arena);
    return status;
}

typedef struct {
    tw_status (*work)(tw_arena *scratch, void *context, tw_error *err);
    void *context;
    tw_arena *scratch;
} scratch_work;

static tw_status do_scratch_work(void *context, tw_error *err) {
    const scratch_work *call = context;
    return call->work(call->scratch, call->context, err);
}

tw_status tw_with_scratch(tw_status (*work)(tw_arena *scratch, void *context, tw_error *err),
                          void *context, tw_error *err) {
    scratch_work call = {work, context, NULL};
    TW_TRY(tw_start_handle(&call.scratch, do_scratch_work, &call, err));
    tw_arena_destroy(call.scratch);
    return TW_OK;
}

/* The arguments of whichever entry is running under a guard. */
typedef struct {
    tw_arena *arena;
    tw_job *job;
    const char *name, *value;
    const tw_array *input;
} edit;

static tw_status create(void *context, tw_error *err) {
    (void)err;
    edit *call = context;
    call->job = TW_NEW(call->arena, tw_job, 1);
    call->job->request.env.arena = call->arena;
    call->job->request.model = call->name ? tw_format(call->arena, "%s", call->name) : NULL;
    return TW_OK;
}

tw_status tw_job_create(const char *model, tw_job **job, tw_error *err) {
    edit call = {.name = model};
    tw_status status = tw_start_handle(&call.arena, create, &call, err);
    *job = status == TW_OK ? call.job : NULL;
    return status;
}

void tw_job_destroy(tw_job *job) {
    if (job)
        tw_arena_destroy(job->request.env.arena);
}

static tw_status set_option(void *context, tw_error *err) {
    (void)err;
    const edit *call = context;
    tw_request *request = &call->job->request;
    tw_setting setting = {tw_format(request->env.arena, "%s", call->name),
                          tw_format(request->env.arena, "%s", call->value ? call->value : "true")};
    TW_PUSH(request->env.arena, request->settings, setting);
    return TW_OK;
}

tw_status tw_job_set(tw_job *job, const char *name, const char *value, tw_error *err) {
    return tw_guard(set_option, &(edit){.job = job, .name = name, .value = value}, err);
}

void tw_job_unset(tw_job *job, const char *name) {
    tw_settings *settings = &job->request.settings;
    int kept = 0;
    for (int i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) != 0)
            settings->items[kept++] = settings->items[i];
    settings->count = kept;
}

static tw_status set_input(void *context, tw_error *err) {
    const edit *call = context;
    tw_request *request = &call->job->request;
    const char *name = call->input->name;
    tw_named_tensor input = {0};
    TW_TRY(tw_tensor_of(call->input, &input.tensor, err));
    for (int i = 0; i < request->given.count; i++) {
        tw_named_tensor *old = &request->given.items[i];
        if (old->name && name ? strcmp(old->name, name) == 0 : old->name == name) {
            old->tensor = input.tensor;
            return TW_OK;
        }
    }
    input.name = name ? tw_format(request->env.arena, "%s", name) : NULL;
    TW_PUSH(request->env.arena, request->given, input);
    return TW_OK;
}

tw_status tw_job_set_input(tw_job *job, const tw_array *input, tw_error *err) {
    return tw_guard(set_input, &(edit){.job = job, .input = input}, err);
}

void tw_job_set_progress(tw_job *job, tw_progress *progress, void *context) {
    job->request.env.progress = progress;
    job->request.env.progress_context = context;
}

void tw_job_set_cluster(tw_job *job, const tw_cluster *cluster) {
    job->request.cluster = *cluster;
}

typedef struct {
    tw_arena *arena;
    const tw_job *job;
    const char *action;
    tw_report *report;
} performance;

static tw_status perform(void *context, tw_error *err) {
    performance *call = context;
    call->report = tw_report_create(call->arena);
    return tw_perform_request(&call->job->request, call->action, call->report, err);
}

tw_status tw_perform(const tw_job *job, const char *action, tw_report **report, tw_error *err) {
    performance call = {.job = job, .action = action};
    tw_status status = tw_start_handle(&call.arena, perform, &call, err);
    *report = status == TW_OK ? call.report : NULL;
    return status;
}

const tw_option *tw_action_option(const char *action, int index, const char **models) {
    const tw_action *found = tw_find_action(action);
    return found ? tw_option_at(found, index, models) : NULL;
}
