#include "explore/sweep/journal.h"

#include "base/integer.h"
#include "base/json.h"

#include "report/formats.h"
#include "report/summary.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_NOTES = 16, /* of one point */
    MOST_KEYS = 256, /* of all together */
    LONGEST_KEY = 256
};

static const char magic[] = "{\"tilewright_sweep\":", file_mark[] = "{\"file\":";

static tw_figures figures_of(tw_arena *arena, const tw_trial *trial) {
    tw_figures figures = {0};
    if (!trial->report) {
        TW_PUSH(arena, figures, tw_figure_text("reason", NULL, trial->failure.message));
        return figures;
    }
    const tw_result *result = &trial->report->result;
    figures = tw_result_totals(arena, result);
    int on_host = tw_host_layer_names(arena, trial->report).count;
    TW_PUSH(arena, figures, tw_figure_integer("host_layer_count", NULL, "", on_host));
    for (int i = 0; i < result->notes.count && i < MOST_NOTES; i++)
        TW_PUSH(arena, figures,
                tw_figure_text(tw_format(arena, "note %d", i), NULL, result->notes.items[i]));
    return figures;
}

tw_status tw_encode_outcome(tw_arena *arena, int point, const tw_trial *trial, const char **line,
                            tw_error *err) {
    tw_figures figures = figures_of(arena, trial);
    tw_text text = {.arena = arena};
    tw_print(&text, "{\"point\":%d", point);
    for (int i = 0; i < figures.count; i++) {
        const tw_figure *figure = &figures.items[i];
        const char *key, *value = "null";
        TW_TRY(tw_json_quote(arena, figure->key, &key, err));
        if (figure->kind == TW_FIGURE_TEXT && figure->text)
            TW_TRY(tw_json_quote(arena, figure->text, &value, err));
        else if (figure->kind == TW_FIGURE_INTEGER)
            value = tw_format(arena, "%" PRId64, figure->integer);
        else if (figure->kind == TW_FIGURE_REAL && isfinite(figure->real))
            value = tw_format(arena, "%.16e", figure->real);
        tw_print(&text, ",%s:%s", key, value);
    }
    tw_print(&text, "}\n");
    if (text.length > TW_LONGEST_OUTCOME)
        return tw_fail(err, TW_UNSUPPORTED, "the figures and notes of a point exceed %s",
                       tw_bytes_text(arena, TW_LONGEST_OUTCOME));
    *line = text.bytes;
    return TW_OK;
}

tw_status tw_encode_read(tw_arena *arena, const tw_read *read, const char **line, tw_error *err) {
    const char *path;
    TW_TRY(tw_json_quote(arena, tw_format(arena, "%.*s", PATH_MAX, read->path), &path, err));
    *line = tw_format(arena, "%s%s,\"stamp\":\"%s\"}\n", file_mark, path, read->stamp.text);
    return TW_OK;
}

static bool starts_with(tw_bytes bytes, const char *start) {
    return bytes.size >= strlen(start) && memcmp(bytes.data, start, strlen(start)) == 0;
}

static bool is_of_file(const char *line, size_t length) {
    return starts_with((tw_bytes){(const uint8_t *)line, length}, file_mark);
}

/* The path of the line's file if that has changed, or NULL. */
static const char *changed_file(tw_arena *arena, const char *line, size_t length) {
    if (length > TW_LONGEST_OUTCOME)
        return NULL;
    tw_arena *scratch = tw_arena_create(arena);
    json_t *object = tw_json_keep(scratch, json_loadb(line, length, 0, NULL));
    const char *path = json_string_value(json_object_get(object, "file"));
    const char *stamp = json_string_value(json_object_get(object, "stamp"));
    const char *changed = NULL;
    if (path && stamp) {
        tw_file_stamp now = tw_stamp_of(path);
        changed = strcmp(now.text, stamp) != 0 ? tw_format(arena, "%s", path) : NULL;
    }
    tw_arena_destroy(scratch);
    return changed;
}

static const char *intern(tw_arena *arena, tw_table *index, tw_strings *all, const char *text) {
    if (tw_table_get_name(index, text) < 0) {
        tw_table_put_name(arena, index, text, all->count);
        TW_PUSH(arena, *all, tw_format(arena, "%s", text));
    }
    return all->items[tw_table_get_name(index, text)];
}

static tw_figure figure_of(tw_arena *arena, const char *key, const json_t *value) {
    if (json_is_integer(value))
        return tw_figure_integer(key, NULL, "", json_integer_value(value));
    if (json_is_real(value))
        return tw_figure_real(key, NULL, "", json_real_value(value));
    const char *text = json_string_value(value);
    return tw_figure_text(key, NULL, text ? tw_format(arena, "%s", text) : NULL);
}

static tw_outcome outcome_of(tw_journal *journal, json_t *object) {
    tw_arena *arena = journal->arena;
    int size = (int)json_object_size(object);
    tw_outcome outcome = {.totals = {TW_NEW(arena, tw_figure, size), 0, size}};
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (strncmp(key, "note ", 5) == 0 && json_is_string(value))
            intern(arena, &journal->note_index, &journal->notes, json_string_value(value));
        else if (strcmp(key, "reason") == 0)
            outcome.reason = figure_of(arena, key, value).text;
        else
            TW_PUSH(
                arena, outcome.totals,
                figure_of(arena, intern(arena, &journal->key_index, &journal->keys, key), value));
    }
    return outcome;
}

/* A reason or figures, among which is always the area, and no more kinds of figure than a sweep
 * has. */
static bool is_outcome(const tw_journal *journal, json_t *object) {
    int keys = journal->keys.count;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (strlen(key) > LONGEST_KEY)
            return false;
        keys += tw_table_get_name(&journal->key_index, key) < 0;
    }
    const json_t *reason = json_object_get(object, "reason");
    return keys <= MOST_KEYS &&
           (reason ? json_is_string(reason) : json_object_get(object, "area_mm2") != NULL);
}

/* A line that a crash cut short is no JSON, and its point is simply done again. */
static bool take_line(tw_journal *journal, const char *line, size_t length) {
    if (length > TW_LONGEST_OUTCOME)
        return false;
    tw_arena *scratch = tw_arena_create(journal->arena);
    json_t *object = tw_json_keep(scratch, json_loadb(line, length, 0, NULL));
    json_t *value = json_object_get(object, "point");
    int64_t point = json_is_integer(value) ? json_integer_value(value) : -1;
    bool is_new = point >= 0 && point < journal->count && !journal->is_finished[point] &&
                  is_outcome(journal, object);
    if (is_new) {
        json_object_del(object, "point");
        journal->outcomes[point] = outcome_of(journal, object);
        journal->is_finished[point] = true;
        journal->finished++;
    }
    tw_arena_destroy(scratch);
    return is_new;
}

static tw_status append(tw_journal *journal, const char *bytes, size_t length, tw_error *err) {
    if (fwrite(bytes, 1, length, journal->file) == length && fflush(journal->file) == 0)
        return TW_OK;
    return tw_fail_on_file(err, TW_SYSTEM, journal->path, "write");
}

tw_status tw_record_line(tw_journal *journal, const char *line, size_t length, tw_error *err) {
    if (journal->file)
        TW_TRY(append(journal, line, length, err));
    if (!is_of_file(line, length) && !take_line(journal, line, length))
        return tw_fail(err, TW_INTERNAL, "a finished point cannot be read back: %.*s", (int)length,
                       line);
    return TW_OK;
}

static size_t line_length(tw_bytes bytes, size_t at) {
    const uint8_t *end = memchr(bytes.data + at, '\n', bytes.size - at);
    return end ? (size_t)(end - bytes.data) - at : bytes.size - at;
}

/* Not read as text, because a crash of the machine can leave zeros in it. */
static tw_status resume(const tw_env *env, tw_arena *scratch, tw_journal *journal,
                        const char *heading, tw_error *err) {
    if (access(journal->path, F_OK) != 0)
        return TW_OK;
    tw_bytes bytes;
    TW_TRY(tw_map_file(scratch, journal->path, &bytes, err));
    if (bytes.size > 0 && !starts_with(bytes, magic))
        return tw_fail(err, TW_BAD_INPUT, "%s: this is no sweep's journal, so it is left as it is",
                       journal->path);
    if (!starts_with(bytes, heading))
        return TW_OK;
    const char *text = (const char *)bytes.data;
    for (size_t at = strlen(heading); at < bytes.size; at += line_length(bytes, at) + 1) {
        size_t length = line_length(bytes, at);
        const char *changed =
            is_of_file(text + at, length) ? changed_file(scratch, text + at, length) : NULL;
        if (changed) {
            tw_warn(env, "%s has changed since %s was written, so the sweep starts anew", changed,
                    journal->path);
            return TW_OK;
        }
    }
    for (size_t at = strlen(heading); at < bytes.size; at += line_length(bytes, at) + 1)
        take_line(journal, text + at, line_length(bytes, at));
    return TW_OK;
}

static void close_file(void *file) {
    fclose(file);
}

/* A descriptor's name may lead to a regular file, but no file can be made beside it. */
static bool is_stream(const char *path) {
    static const char *const starts[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (int i = 0; i < TW_LENGTH(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

static const char *path_of(tw_arena *arena, const tw_sweep_settings *settings) {
    if (settings->cluster.rank > 0 || !settings->is_resumable)
        return NULL;
    const char *beside = settings->csv ? settings->csv : settings->page;
    if (settings->journal || !beside)
        return settings->journal;
    return is_stream(beside) ? NULL : tw_format(arena, "%s.journal", beside);
}

/* The journal is removed at the end, and would take a result of the same path with it. */
static tw_status refuse_as_result(const tw_sweep_settings *settings, tw_journal *journal,
                                  tw_error *err) {
    static const char *const results[] = {"csv", "report"};
    for (int i = 0; i < TW_LENGTH(results); i++) {
        const char *path = i == 0 ? settings->csv : settings->page;
        if (!path || !tw_same_file(path, journal->path))
            continue;
        if (journal->finished == 0)
            tw_remove_journal(journal);
        return tw_fail(err, TW_BAD_USAGE, "%s: is named for both the journal and --%s", path,
                       results[i]);
    }
    return TW_OK;
}

tw_status tw_open_journal(const tw_env *env, const tw_sweep_settings *settings, int count,
                          tw_journal *journal, tw_error *err) {
    *journal = (tw_journal){.arena = env->arena,
                            .count = count,
                            .outcomes = TW_NEW(env->arena, tw_outcome, count),
                            .is_finished = TW_NEW(env->arena, bool, count),
                            .path = path_of(env->arena, settings)};
    if (!journal->path)
        return TW_OK;
    const char *heading =
        tw_format(env->arena, "%s1,\"program\":\"%s\",\"sweep\":\"%016" PRIx64 "\"}\n", magic,
                  TW_VERSION, settings->identity);
    tw_arena *scratch = tw_arena_create(env->arena);
    tw_set_reads(scratch, NULL);
    TW_TRY(resume(env, scratch, journal, heading, err));
    tw_arena_destroy(scratch);
    TW_TRY(tw_outputs_make_folders(env->files, journal->path, err));
    if (journal->finished == 0)
        TW_TRY(tw_write_file(env->arena, journal->path, heading, strlen(heading), err));
    journal->file = fopen(journal->path, "ae");
    if (!journal->file)
        return tw_fail_on_file(err, TW_SYSTEM, journal->path, "write");
    tw_arena_defer(env->arena, close_file, journal->file);
    TW_TRY(refuse_as_result(settings, journal, err));
    return journal->finished ? append(journal, "\n", 1, err) : TW_OK;
}

void tw_remove_journal(tw_journal *journal) {
    if (journal->path)
        unlink(journal->path);
}
