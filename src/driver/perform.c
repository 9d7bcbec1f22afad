#include "driver/perform.h"

#include "driver/options.h"
#include "driver/steps.h"
#include "report/formats.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const tw_action *tw_find_action(const char *name) {
    for (const tw_action *const *action = tw_actions; *action; action++)
        if (strcmp((*action)->name, name) == 0)
            return *action;
    return NULL;
}

static tw_status refuse_model(const tw_request *request, tw_error *err) {
    tw_text kinds = {.arena = request->arena};
    for (const tw_kind *const *kind = tw_kinds; *kind; kind++)
        if ((*kind)->spelling)
            tw_print(&kinds, "\n  %s: %s", (*kind)->name, (*kind)->spelling);
    struct stat facts;
    const char *cause = stat(request->model, &facts) != 0 ? strerror(errno)
                        : S_ISDIR(facts.st_mode)          ? "this is a folder"
                                                          : "the kind of this file is unknown";
    return tw_fail(err, TW_BAD_INPUT, "%s: %s. A model is one of%s", request->model, cause,
                   tw_text_string(&kinds));
}

static tw_status choose_kind(tw_request *request, tw_error *err) {
    if (request->built) {
        request->kind = &tw_kind_built;
        request->model = tw_format(request->arena, "%s", request->built->name);
        return TW_OK;
    }
    if (!request->model && request->network)
        request->model = "network";
    if (!request->model)
        return tw_fail(err, TW_BAD_USAGE, "%s needs a model", request->action);
    tw_claim strongest = TW_NOT_MINE;
    for (const tw_kind *const *kind = tw_kinds; *kind; kind++) {
        tw_claim claim = (*kind)->claims(request);
        if (claim > strongest) {
            strongest = claim;
            request->kind = *kind;
        }
    }
    return request->kind ? TW_OK : refuse_model(request, err);
}

static const char *copy_of(tw_arena *arena, const char *text) {
    return text ? tw_string(arena, text, strlen(text)) : NULL;
}

static tw_request copy_job(tw_arena *arena, const tw_request *job) {
    tw_request request = *job;
    request.arena = arena;
    request.model = copy_of(arena, job->model);
    request.settings = (tw_settings){0};
    for (int i = 0; i < job->settings.count; i++) {
        const tw_setting *setting = &job->settings.items[i];
        TW_PUSH(arena, request.settings,
                (tw_setting){copy_of(arena, setting->name), copy_of(arena, setting->value)});
    }
    request.files = tw_outputs_create(arena);
    tw_outputs_watch(request.files, job->progress, job->progress_context);
    request.written = TW_NEW(arena, tw_strings, 1);
    request.warnings = TW_NEW(arena, tw_strings, 1);
    return request;
}

static tw_status protect_inputs(const tw_request *request, tw_error *err) {
    static const char *const outputs[] = {"csv", "trace", "report", "write-mapping", "journal"};
    tw_strings inputs = tw_option_list(request, "chip");
    if (request->model)
        TW_PUSH(request->arena, inputs, request->model);
    for (int i = 0; i < TW_LENGTH(outputs); i++) {
        const char *path = tw_option_text(request, outputs[i]);
        for (int j = 0; path && j < inputs.count; j++)
            if (tw_same_file(path, inputs.items[j]))
                return tw_fail(err, TW_BAD_USAGE, "--%s would overwrite the input %s", outputs[i],
                               inputs.items[j]);
    }
    return TW_OK;
}

tw_status tw_start_request(tw_arena *arena, const tw_request *job, const char *name,
                           tw_request *request, tw_error *err) {
    const tw_action *action = tw_find_action(name);
    if (!action)
        return tw_fail(err, TW_BAD_USAGE, "there is no action '%s'", name);
    *request = copy_job(arena, job);
    request->action = action->name;
    if (action->takes_model)
        TW_TRY(choose_kind(request, err));
    TW_TRY(tw_check_options(request, action, err));
    TW_TRY(protect_inputs(request, err));

    int64_t threads = 0;
    TW_TRY(tw_option_integer(request, "threads", 1, TW_MAX_THREADS, &threads, err));
    request->pool = tw_pool_create(arena, (int)threads);

    const char *chip = tw_option_text(request, "chip");
    if (chip)
        return tw_load_chip(request, chip, err);
    if (action->takes_model && tw_option_text(request, "set"))
        return tw_fail(err, TW_BAD_USAGE, "--set needs --chip");
    return TW_OK;
}

static tw_status write_views(const tw_request *request, const tw_report *report, tw_error *err) {
    static const struct {
        const char *option, *format;
    } views[] = {{"csv", "csv"}, {"trace", "trace"}, {"report", "html"}};
    for (int i = 0; i < TW_LENGTH(views) && request->cluster.rank == 0; i++) {
        const char *path = tw_option_text(request, views[i].option);
        if (!path)
            continue;
        tw_text view = {.arena = request->arena};
        TW_TRY(tw_write_report(&view, report, views[i].format, err));
        TW_TRY(tw_write_path(request, path, view.bytes, view.length, err));
    }
    return TW_OK;
}

tw_status tw_perform_request(const tw_request *job, const char *action, tw_report *report,
                             tw_error *err) {
    tw_request request;
    TW_TRY(tw_start_request(report->arena, job, action, &request, err));
    TW_TRY(tw_find_action(action)->perform(&request, report, err));
    TW_TRY(write_views(&request, report, err));
    TW_TRY(tw_outputs_commit(request.files, err));
    if (report->superseded)
        unlink(report->superseded);
    for (int i = 0; i < request.warnings->count; i++)
        TW_PUSH(report->arena, report->warnings, request.warnings->items[i]);
    report->files = *request.written;
    return TW_OK;
}
