#include "driver/perform.h"

#include "base/plain.h"
#include "base/reads.h"
#include "driver/options.h"
#include "driver/steps.h"
#include "models/builtin.h"
#include "report/formats.h"
#include "serve/language/language.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static tw_status refuse_action(tw_arena *arena, const char *name, tw_error *err) {
    tw_strings names = {0};
    for (const tw_action *const *action = tw_actions; *action; action++)
        TW_PUSH(arena, names, (*action)->name);
    return tw_fail(err, TW_BAD_USAGE, "there is no command '%s'; the nearest is '%s'", name,
                   tw_nearest(name, names.items, names.count));
}

static tw_status refuse_model(const tw_request *request, tw_error *err) {
    tw_text kinds = {.arena = request->env.arena};
    tw_print(&kinds, "\n  %s: %s", tw_kind_builtin.name, tw_builtin_names(request->env.arena));
    for (const tw_kind *const *kind = tw_kinds; *kind; kind++)
        if ((*kind)->spelling && *kind != &tw_kind_builtin)
            tw_print(&kinds, "\n  %s: %s", (*kind)->name, (*kind)->spelling);
    struct stat facts;
    char reason[128];
    const char *cause = stat(request->model, &facts) != 0 ? strerror_r(errno, reason, sizeof reason)
                        : S_ISDIR(facts.st_mode)          ? "this is a folder"
                                                          : "the kind of this file is unknown";
    return tw_fail(err, TW_BAD_INPUT, "%s: %s. A model is one of%s", request->model, cause,
                   tw_text_string(&kinds));
}

tw_status tw_choose_kind(tw_request *request, tw_error *err) {
    if (request->built) {
        request->kind = &tw_kind_built;
        request->model = tw_format(request->env.arena, "%s", request->built->name);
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

static char *copy_of(tw_arena *arena, const char *text) {
    return text ? tw_string(arena, text, strlen(text)) : NULL;
}

static tw_request copy_job(tw_arena *arena, const tw_request *job) {
    tw_request request = *job;
    request.env = tw_env_create(arena, job->env.progress, job->env.progress_context);
    request.model = copy_of(arena, job->model);
    request.settings = (tw_settings){0};
    for (int i = 0; i < job->settings.count; i++) {
        const tw_setting *setting = &job->settings.items[i];
        TW_PUSH(arena, request.settings,
                (tw_setting){copy_of(arena, setting->name), copy_of(arena, setting->value)});
    }
    return request;
}

/* The model, and the files that options name for reading, are inputs even if nothing opens them. */
static tw_status note_inputs(const tw_request *request, const tw_option_rows *rows, tw_error *err) {
    tw_arena *arena = request->env.arena;
    if (request->model && !request->built && !request->network)
        TW_TRY(tw_note_read(arena, tw_lm_config_path(arena, request->model), err));
    for (int i = 0; i < request->settings.count; i++) {
        const tw_setting *setting = &request->settings.items[i];
        const tw_option_row *row = tw_find_option(rows, setting->name);
        if (row->file == TW_READS_NAMED)
            TW_TRY(tw_note_read(arena, tw_name_input(arena, setting->value).path, err));
        else if (row->file == TW_READS)
            TW_TRY(tw_note_read(arena, setting->value, err));
    }
    return TW_OK;
}

/* The output layer would refuse these too, but only once the work is done. */
static tw_status protect_inputs(const tw_request *request, tw_error *err) {
    tw_option_rows rows = tw_options_of(request);
    TW_TRY(note_inputs(request, &rows, err));
    for (int i = 0; i < rows.count; i++) {
        const char *name = rows.items[i]->about.name;
        const char *path =
            rows.items[i]->file == TW_WRITES ? tw_unparsed_option(request, name) : NULL;
        const char *input = path ? tw_read_as(request->env.arena, path) : NULL;
        if (input)
            return tw_fail(err, TW_BAD_USAGE, "--%s would overwrite the input %s", name, input);
    }
    return TW_OK;
}

tw_status tw_start_request(tw_arena *arena, tw_arena *for_threads, const tw_request *job,
                           const char *name, tw_request *request, tw_error *err) {
    const tw_action *action = tw_find_action(name);
    if (!action)
        return refuse_action(arena, name, err);
    *request = copy_job(arena, job);
    request->action = action->name;
    TW_TRY(tw_check_option_names(request, action, err));
    if (action->takes_model)
        TW_TRY(tw_choose_kind(request, err));
    TW_TRY(tw_parse_options(request, err));
    TW_TRY(protect_inputs(request, err));

    const tw_common_settings *common = &request->common;
    request->env.pool = tw_pool_create(for_threads, (int)common->threads);
    request->env.folder = common->out;
    if (common->chip)
        return tw_load_chip(request, common->chip, err);
    if (action->takes_model && common->chip_keys.count > 0 && !action->varies_chip)
        return tw_fail(err, TW_BAD_USAGE, "--set needs --chip");
    return TW_OK;
}

static tw_status write_views(const tw_request *request, const tw_report *report, tw_error *err) {
    const struct {
        const char *path, *format;
    } views[] = {{request->common.csv, "csv"},
                 {request->common.trace, "trace"},
                 {request->common.page, "html"}};
    for (int i = 0; i < TW_LENGTH(views) && request->cluster.rank == 0; i++) {
        const char *path = views[i].path;
        if (!path)
            continue;
        tw_text view = {.arena = tw_arena_create(request->env.arena)};
        TW_TRY(tw_write_report(&view, report, views[i].format, err));
        TW_TRY(tw_write_path(&request->env, path, view.bytes, view.length, err));
        tw_arena_destroy(view.arena);
    }
    return TW_OK;
}

void tw_gather_messages(const tw_request *request, tw_report *report) {
    for (int i = 0; i < request->env.warnings->count; i++)
        TW_PUSH(report->arena, report->warnings, request->env.warnings->items[i]);
    for (int i = 0; i < report->warnings.count; i++)
        report->warnings.items[i] =
            tw_make_plain(copy_of(report->arena, report->warnings.items[i]));
    if (report->failure)
        report->failure = tw_make_plain(copy_of(report->arena, report->failure));
}

tw_status tw_perform_request(const tw_request *job, const char *action, tw_report *report,
                             tw_error *err) {
    tw_request request;
    tw_arena *for_threads = tw_arena_create(report->arena); /* a kept report must hold none */
    TW_TRY(tw_start_request(report->arena, for_threads, job, action, &request, err));
    TW_TRY(tw_find_action(action)->perform(&request, report, err));
    tw_arena_destroy(for_threads);
    TW_TRY(write_views(&request, report, err));
    tw_gather_messages(&request, report);
    TW_TRY(tw_outputs_commit(request.env.files, err));
    if (report->superseded)
        unlink(report->superseded);
    report->files = *request.env.written;
    return TW_OK;
}
