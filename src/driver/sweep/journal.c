#include "driver/sweep/journal.h"

#include "base/integer.h"
#include "report/formats.h"
#include "report/summary.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NOTES = 16 }; /* of one point */

static const char magic[] = "{\"tilewright_sweep\":";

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
        const char *value = "null";
        if (figure->kind == TW_FIGURE_TEXT && figure->text)
            TW_TRY(tw_json_quote(arena, figure->text, &value, err));
        else if (figure->kind == TW_FIGURE_INTEGER)
            value = tw_format(arena, "%" PRId64, figure->integer);
        else if (figure->kind == TW_FIGURE_REAL && isfinite(figure->real))
            value = tw_format(arena, "%.16e", figure->real);
        tw_print(&text, ",\"%s\":%s", figure->key, value);
    }
    tw_print(&text, "}\n");
    *line = text.bytes;
    return TW_OK;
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

static void release(void *value) {
    json_decref(value);
}

/* A line that a crash cut short is no JSON, and its point is simply done again. */
static void take_line(tw_journal *journal, const char *line, size_t length) {
    tw_arena *scratch = tw_arena_create(journal->arena);
    json_t *object = json_loadb(line, length, 0, NULL), *value = json_object_get(object, "point");
    tw_arena_defer(scratch, release, object);
    int64_t point = json_is_integer(value) ? json_integer_value(value) : -1;
    if (point >= 0 && point < journal->count && !journal->is_finished[point]) {
        json_object_del(object, "point");
        journal->outcomes[point] = outcome_of(journal, object);
        journal->is_finished[point] = true;
        journal->finished++;
    }
    tw_arena_destroy(scratch);
}

static tw_status append(tw_journal *journal, const char *bytes, size_t length, tw_error *err) {
    if (fwrite(bytes, 1, length, journal->file) == length && fflush(journal->file) == 0)
        return TW_OK;
    return tw_fail(err, TW_SYSTEM, "%s: cannot write: %s", journal->path, strerror(errno));
}

tw_status tw_record_outcome(tw_journal *journal, const char *line, size_t length, tw_error *err) {
    take_line(journal, line, length);
    return journal->file ? append(journal, line, length, err) : TW_OK;
}

/* With the size and time of each file that the text names. */
static void stamp(tw_text *facts, const char *text) {
    tw_print(facts, "%s\n", text);
    for (const char *at = text; *at; at += strspn(at, "=,")) {
        size_t length = strcspn(at, "=,");
        struct stat file;
        if (stat(tw_format(facts->arena, "%.*s", (int)length, at), &file) == 0 &&
            S_ISREG(file.st_mode))
            tw_print(facts, "%jd %jd %ld\n", (intmax_t)file.st_size, (intmax_t)file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
        at += length;
    }
}

/* Whatever could change a row is in the hash. */
static const char *heading_of(const tw_request *request) {
    tw_text facts = {.arena = request->arena};
    stamp(&facts, request->model);
    if (request->chip)
        tw_chip_print(&facts, request->chip);
    for (int i = 0; i < request->settings.count; i++) {
        const tw_setting *setting = &request->settings.items[i];
        if (strstr(" threads csv report journal ", tw_format(facts.arena, " %s ", setting->name)))
            continue;
        tw_print(&facts, "%s ", setting->name);
        stamp(&facts, setting->value);
    }
    return tw_format(request->arena, "%s1,\"program\":\"%s\",\"sweep\":\"%016" PRIx64 "\"}\n",
                     magic, TW_VERSION, tw_hash(facts.bytes, facts.length));
}

static tw_status resume(tw_journal *journal, const char *heading, tw_error *err) {
    if (access(journal->path, F_OK) != 0)
        return TW_OK;
    char *text;
    TW_TRY(tw_read_text(journal->arena, journal->path, (size_t)1 << 30, &text, err));
    if (*text && strncmp(text, magic, strlen(magic)) != 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: this is no sweep's journal, so it is left as it is",
                       journal->path);
    if (strncmp(text, heading, strlen(heading)) != 0)
        return TW_OK;
    for (const char *line = text + strlen(heading); *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        take_line(journal, line, length);
        line += length;
    }
    return TW_OK;
}

static void close_file(void *file) {
    fclose(file);
}

static const char *path_of(const tw_request *request) {
    if (request->cluster.rank > 0 || request->built)
        return NULL;
    const char *path = tw_option_text(request, "journal"), *csv = tw_option_text(request, "csv");
    const char *beside = csv ? csv : tw_option_text(request, "report");
    if (path || !beside)
        return path;
    struct stat facts;
    bool is_device = stat(beside, &facts) == 0 && !S_ISREG(facts.st_mode);
    return is_device || strncmp(beside, "/dev/", 5) == 0
               ? NULL
               : tw_format(request->arena, "%s.journal", beside);
}

tw_status tw_open_journal(const tw_request *request, int count, tw_journal *journal,
                          tw_error *err) {
    *journal = (tw_journal){.arena = request->arena,
                            .count = count,
                            .outcomes = TW_NEW(request->arena, tw_outcome, count),
                            .is_finished = TW_NEW(request->arena, bool, count),
                            .path = path_of(request)};
    if (!journal->path)
        return TW_OK;
    const char *heading = heading_of(request);
    TW_TRY(resume(journal, heading, err));
    if (journal->finished == 0)
        TW_TRY(tw_write_file(request->arena, journal->path, heading, strlen(heading), err));
    journal->file = fopen(journal->path, "ae");
    if (!journal->file)
        return tw_fail(err, TW_SYSTEM, "%s: cannot write: %s", journal->path, strerror(errno));
    tw_arena_defer(request->arena, close_file, journal->file);
    return journal->finished ? append(journal, "\n", 1, err) : TW_OK;
}

void tw_remove_journal(tw_journal *journal) {
    if (journal->path)
        unlink(journal->path);
}
