/* A chip's handle is its source and settings, and what the driver loads from them. */
#include "api/chip.h"

#include "api/job.h"
#include "base/plain.h"
#include "chip/keys.h"
#include "driver/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static tw_status load(tw_loaded_chip *loaded, tw_error *err) {
    tw_arena *arena = loaded->arena;
    tw_request request = {.env = tw_env_create(arena, NULL, NULL),
                          .common.chip_keys = loaded->settings};
    TW_TRY(tw_load_chip(&request, loaded->source, err));
    const tw_chip *chip = request.chip;
    loaded->chip = *chip;
    for (int i = 0; i < request.chip_notes.count; i++)
        TW_PUSH(arena, loaded->notes,
                tw_make_plain(tw_format(arena, "%s", request.chip_notes.items[i])));

    tw_text yaml = {.arena = arena};
    tw_chip_print(&yaml, chip);
    loaded->yaml = yaml.bytes;
    TW_PUSH(arena, loaded->keys,
            (tw_datum){"family", "", TW_DATUM_TEXT, 0, NAN, tw_chip_family_name(chip)});
    tw_chip_keys keys = tw_keys_of(arena, chip->family);
    for (int i = 0; i < keys.count; i++)
        TW_PUSH(arena, loaded->keys, tw_key_datum(arena, keys.items[i], chip));
    return TW_OK;
}

static tw_status check_files_unchanged(tw_arena *arena, const tw_loaded_chip *loaded,
                                       tw_error *err) {
    tw_loaded_chip again = {
        .arena = tw_arena_create(arena), .source = loaded->source, .settings = loaded->settings};
    tw_status status = load(&again, err);
    if (status == TW_OK && strcmp(again.yaml, loaded->yaml) != 0)
        status = tw_fail(err, TW_BAD_INPUT,
                         "%s: the file or its base has changed since the chip was loaded",
                         loaded->source);
    tw_arena_destroy(again.arena);
    return status;
}

/* The arguments of whichever entry is running under a guard. */
typedef struct {
    const char *source;
    const tw_loaded_chip *from;
    const char *const *settings;
    int count;
    const char *key, *value;
    tw_job *job;
    tw_loaded_chip made;
} arguments;

/* Keeps one setting for each key, so that a loop of changes does not slow down. */
static void add_setting(tw_loaded_chip *made, const char *setting) {
    tw_strings *settings = &made->settings;
    size_t key_and_equals = strcspn(setting, "=") + 1;
    int kept = 0;
    for (int i = 0; i < settings->count; i++)
        if (strncasecmp(settings->items[i], setting, key_and_equals) != 0)
            settings->items[kept++] = settings->items[i];
    settings->count = kept;
    TW_PUSH(made->arena, *settings, tw_format(made->arena, "%s", setting));
}

static tw_status make(void *context, tw_error *err) {
    arguments *call = context;
    tw_loaded_chip *made = &call->made;
    const tw_loaded_chip *from = call->from;
    if (from)
        TW_TRY(check_files_unchanged(made->arena, from, err));
    made->source = tw_format(made->arena, "%s", from ? from->source : call->source);
    for (int i = 0; from && i < from->settings.count; i++)
        add_setting(made, from->settings.items[i]);
    for (int i = 0; i < call->count; i++)
        add_setting(made, call->settings[i]);
    if (call->key)
        add_setting(made, tw_format(made->arena, "%s=%s", call->key, call->value));
    return load(made, err);
}

/* The handle is outside its arena, which each change replaces. */
static tw_status create(arguments *call, tw_chip **chip, tw_error *err) {
    *chip = NULL;
    TW_TRY(tw_start_handle(&call->made.arena, make, call, err));
    tw_loaded_chip *handle = malloc(sizeof *handle);
    if (!handle) {
        tw_arena_destroy(call->made.arena);
        return tw_fail(err, TW_SYSTEM, "out of memory");
    }
    *handle = call->made;
    *chip = (tw_chip *)handle;
    return TW_OK;
}

tw_status tw_chip_load(const char *source, tw_chip **chip, tw_error *err) {
    return create(&(arguments){.source = source}, chip, err);
}

tw_status tw_chip_derive(const tw_chip *chip, const char *const *settings, int count,
                         tw_chip **derived, tw_error *err) {
    arguments call = {.from = tw_loaded_chip_of(chip), .settings = settings, .count = count};
    return create(&call, derived, err);
}

void tw_chip_destroy(tw_chip *chip) {
    if (chip)
        tw_arena_destroy(tw_loaded_chip_of(chip)->arena);
    free(chip);
}

tw_status tw_chip_set(tw_chip *chip, const char *key, const char *value, tw_error *err) {
    tw_loaded_chip *handle = (tw_loaded_chip *)chip;
    arguments call = {.from = handle, .key = key, .value = value};
    TW_TRY(tw_start_handle(&call.made.arena, make, &call, err));
    tw_arena_destroy(handle->arena);
    *handle = call.made;
    return TW_OK;
}

bool tw_chip_get_at(const tw_chip *chip, int index, tw_datum *value) {
    const tw_loaded_chip *loaded = tw_loaded_chip_of(chip);
    if (index < 0 || index >= loaded->keys.count)
        return false;
    *value = loaded->keys.items[index];
    return true;
}

static tw_status refuse_key(tw_arena *scratch, void *context, tw_error *err) {
    const arguments *call = context;
    tw_strings names = {0};
    for (int i = 0; i < call->from->keys.count; i++)
        TW_PUSH(scratch, names, call->from->keys.items[i].key);
    return tw_fail(err, TW_BAD_INPUT, "%s has no key '%s'; the nearest is '%s'",
                   call->from->chip.name, call->key,
                   tw_nearest(call->key, names.items, names.count));
}

tw_status tw_chip_get(const tw_chip *chip, const char *key, tw_datum *value, tw_error *err) {
    const tw_loaded_chip *loaded = tw_loaded_chip_of(chip);
    for (int i = 0; i < loaded->keys.count; i++)
        if (strcasecmp(loaded->keys.items[i].key, key) == 0) {
            *value = loaded->keys.items[i];
            return TW_OK;
        }
    return tw_with_scratch(refuse_key, &(arguments){.from = loaded, .key = key}, err);
}

const char *tw_chip_yaml(const tw_chip *chip) {
    return tw_loaded_chip_of(chip)->yaml;
}

const char *tw_chip_warning(const tw_chip *chip, int index) {
    const tw_strings *notes = &tw_loaded_chip_of(chip)->notes;
    return index >= 0 && index < notes->count ? notes->items[index] : NULL;
}

static tw_status give_to_job(tw_arena *scratch, void *context, tw_error *err) {
    const arguments *call = context;
    TW_TRY(check_files_unchanged(scratch, call->from, err));
    tw_job_unset(call->job, "chip");
    tw_job_unset(call->job, "set");
    for (int i = 0; i < call->from->settings.count; i++)
        TW_TRY(tw_job_set(call->job, "set", call->from->settings.items[i], err));
    return tw_job_set(call->job, "chip", call->from->source, err);
}

tw_status tw_job_set_chip(tw_job *job, const tw_chip *chip, tw_error *err) {
    arguments call = {.from = tw_loaded_chip_of(chip), .job = job};
    return tw_with_scratch(give_to_job, &call, err);
}
