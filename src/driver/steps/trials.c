#include "driver/steps/trials.h"

#include "driver/options.h"
#include "driver/steps.h"

#include <string.h>

static tw_setting setting_of(tw_arena *arena, const tw_change *change) {
    if (change->kind == TW_CHANGE_OPTION)
        return (tw_setting){change->name, change->value};
    return (tw_setting){change->kind == TW_CHANGE_DIMENSION ? "dim" : "set",
                        tw_format(arena, "%s=%s", change->name, change->value)};
}

/* The copy shares nothing writable with the original, and asks for no file and no timeline. */
static tw_status copy_changed(const tw_request *original, const tw_env *env,
                              const tw_changes *changes, tw_request *request, tw_error *err) {
    *request = *original;
    request->env = *env;
    request->settings = (tw_settings){0};
    tw_option_rows rows = tw_options_of(request);
    for (int i = 0; i < original->settings.count; i++)
        if (tw_find_option(&rows, original->settings.items[i].name)->affects !=
            TW_AFFECTS_NO_FIGURE)
            TW_PUSH(env->arena, request->settings, original->settings.items[i]);
    for (int i = 0; i < changes->count; i++) {
        const tw_change *change = &changes->items[i];
        if (change->kind != TW_CHANGE_MODEL) {
            TW_PUSH(env->arena, request->settings, setting_of(env->arena, change));
            continue;
        }
        request->model = change->value;
        request->built = NULL;
        request->network = NULL;
        request->kind = NULL;
        TW_TRY(tw_choose_kind(request, err));
    }
    return tw_parse_options(request, err);
}

static tw_status prepare(const void *context, const tw_env *env, const tw_changes *changes,
                         const tw_graph **graph, tw_error *err) {
    tw_request request;
    TW_TRY(copy_changed(context, env, changes, &request, err));
    tw_graph *prepared;
    TW_TRY(tw_prepare_timing(&request, &prepared, err));
    *graph = prepared;
    return TW_OK;
}

/* A changed key reaches the chip as --set does, but the user did not write that. */
static tw_status without_origin(tw_error *err) {
    static const char origin[] = "--set: ";
    size_t length = strlen(origin);
    if (strncmp(err->message, origin, length) == 0)
        memmove(err->message, err->message + length, strlen(err->message + length) + 1);
    return err->status;
}

static tw_status simulate(const void *context, const tw_env *env, const tw_changes *changes,
                          const tw_graph *graph, const tw_chip **chip, tw_report *report,
                          tw_error *err) {
    tw_request request;
    TW_TRY(copy_changed(context, env, changes, &request, err));
    if (tw_load_chip(&request, request.common.chip, err) != TW_OK)
        return without_origin(err);
    *chip = request.chip;
    return tw_time_model(&request, graph, report, err);
}

tw_model_timer tw_timer_of(const tw_request *request) {
    return (tw_model_timer){prepare, simulate, request, tw_reads_of(request->env.arena)};
}
