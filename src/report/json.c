/* The report as one JSON object. */
#include "report/formats.h"
#include "report/summary.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

typedef struct {
    tw_arena *arena;
    json_t *root;
    const char *bad_text; /* the first that is not UTF-8 */
    bool is_incomplete;
} document;

static json_t *string_of(document *doc, const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (!value && !doc->bad_text)
        doc->bad_text = text;
    return value;
}

static json_t *value_of(document *doc, const tw_figure *figure) {
    if (figure->kind == TW_FIGURE_INTEGER)
        return json_integer(figure->integer);
    if (figure->kind == TW_FIGURE_REAL)
        return isfinite(figure->real) ? json_real(figure->real) : json_null();
    return string_of(doc, figure->text);
}

/* Each dot of the key is a level of objects. */
static json_t *put(document *doc, json_t *object, const char *key, json_t *value) {
    const char *dot = strchr(key, '.');
    if (!dot) {
        bool failed = json_object_set_new(object, key, value) != 0;
        doc->is_incomplete |= failed;
        return failed ? NULL : value;
    }
    size_t length = (size_t)(dot - key);
    if (!json_object_getn(object, key, length))
        json_object_setn_new(object, key, length, json_object());
    return put(doc, json_object_getn(object, key, length), dot + 1, value);
}

static json_t *append(document *doc, json_t *array, json_t *value) {
    bool failed = json_array_append_new(array, value) != 0;
    doc->is_incomplete |= failed;
    return failed ? NULL : value;
}

static void put_figures(document *doc, json_t *object, const tw_figures *figures) {
    for (int i = 0; i < figures->count; i++)
        put(doc, object, figures->items[i].key, value_of(doc, &figures->items[i]));
}

static void put_table(document *doc, const tw_result_table *table) {
    json_t *rows = put(doc, doc->root, table->key, json_array());
    for (int i = 0; i < table->rows.count; i++)
        put_figures(doc, append(doc, rows, json_object()), &table->rows.items[i]);
}

static void put_strings(document *doc, const char *key, const tw_strings *strings) {
    json_t *array = put(doc, doc->root, key, json_array());
    for (int i = 0; i < strings->count; i++)
        append(doc, array, string_of(doc, strings->items[i]));
}

static void put_text(document *doc, const char *key, const char *text) {
    if (text)
        put(doc, doc->root, key, string_of(doc, text));
}

static void put_report(document *doc, const tw_report *report) {
    const tw_result *result = &report->result;
    put_text(doc, "model", result->model);
    put_text(doc, "chip", result->chip);
    put_text(doc, "failure", report->failure);
    put_text(doc, "text", report->text.bytes);
    tw_figures totals = tw_result_totals(doc->arena, result);
    put_figures(doc, doc->root, &totals);
    if (tw_is_timed(result) || report->lists_host_layers) {
        tw_strings on_host = tw_host_layer_names(doc->arena, report);
        put_strings(doc, "host_layers", &on_host);
    }
    put_strings(doc, "notes", &result->notes);
    put_strings(doc, "files", &report->files);
    if (tw_is_timed(result)) {
        tw_result_table layers = tw_layer_table(doc->arena, result, false);
        put_table(doc, &layers);
    }
    for (int i = 0; i < result->tables.count; i++)
        put_table(doc, &result->tables.items[i]);
}

static void release(void *value) {
    json_decref(value);
}

static int collect(const char *bytes, size_t size, void *out) {
    tw_append(out, bytes, size);
    return 0;
}

static tw_status dump(tw_text *out, const document *doc, tw_error *err) {
    if (doc->bad_text)
        return tw_fail(err, TW_BAD_INPUT, "JSON cannot hold '%s', which is not UTF-8",
                       doc->bad_text);
    size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY;
    if (doc->is_incomplete || json_dump_callback(doc->root, collect, out, flags) != 0)
        return tw_fail(err, TW_SYSTEM, "cannot build the JSON report");
    return TW_OK;
}

tw_status tw_write_json(tw_text *out, const tw_report *report, tw_error *err) {
    document doc = {.arena = out->arena, .root = json_object()};
    tw_arena_defer(out->arena, release, doc.root);
    put_report(&doc, report);
    TW_TRY(dump(out, &doc, err));
    tw_print(out, "\n");
    return TW_OK;
}

tw_status tw_json_quote(tw_arena *arena, const char *text, const char **quoted, tw_error *err) {
    document doc = {.arena = arena};
    doc.root = string_of(&doc, text);
    tw_arena_defer(arena, release, doc.root);
    tw_text out = {.arena = arena};
    TW_TRY(dump(&out, &doc, err));
    *quoted = out.bytes;
    return TW_OK;
}
