#include "base/json.h"

#include "base/file.h"
#include "base/list.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NON_FINITE_KEY "__float__"

static void release(void *value) {
    json_decref(value);
}

json_t *tw_json_keep(tw_arena *arena, json_t *value) {
    tw_arena_defer(arena, release, value);
    return value;
}

static int append(const char *bytes, size_t size, void *out) {
    tw_append(out, bytes, size);
    return 0;
}

tw_status tw_json_print(tw_text *out, const json_t *value, size_t flags, tw_error *err) {
    if (json_dump_callback(value, append, out, flags) != 0)
        return tw_fail(err, TW_SYSTEM, "out of memory");
    return TW_OK;
}

static tw_status refuse_syntax(const char *path, const json_error_t *fault, tw_error *err) {
    if (!*fault->text) /* Jansson gives no cause for most allocations that fail */
        return tw_fail(err, TW_SYSTEM, "%s: out of memory", path);
    if (json_error_code(fault) == json_error_stack_overflow)
        tw_fail(err, TW_UNSUPPORTED, "lists and objects may nest at most %d deep",
                JSON_PARSER_MAX_DEPTH);
    else if (json_error_code(fault) == json_error_null_character)
        tw_fail(err, TW_BAD_INPUT, "a text may not hold \\u0000");
    else
        tw_fail(err, TW_BAD_INPUT, "not valid JSON: %s", fault->text);
    return tw_context(err, "%s:%d:%d", path, fault->line, fault->column);
}

/* Jansson has no such numbers, so they become the objects that transformers writes for them. With
 * `in_place` they become zeros instead, which leaves every column where it was. */
static const char *respell_non_finite(tw_arena *arena, const char *text, bool in_place) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    tw_text out = {.arena = arena};
    const char *copied = text;
    bool is_quoted = false;
    for (const char *at = text; *at; at++) {
        is_quoted ^= *at == '"';
        at += *at == '\\' && at[1];
        for (int i = 0; !is_quoted && i < TW_LENGTH(words); i++) {
            if (*at != *words[i] || strncmp(at, words[i], strlen(words[i])) != 0)
                continue;
            tw_append(&out, copied, (size_t)(at - copied));
            if (in_place)
                tw_print(&out, " %-*d", (int)strlen(words[i]) - 1, 0);
            else
                tw_print(&out, "{\"" NON_FINITE_KEY "\":\"%s\"}", words[i]);
            copied = at + strlen(words[i]);
            at = copied - 1;
            break;
        }
    }
    if (copied == text)
        return text;
    tw_print(&out, "%s", copied);
    return out.bytes;
}

const char *tw_json_non_finite(const json_t *value) {
    return json_string_value(json_object_get(value, NON_FINITE_KEY));
}

tw_status tw_json_parse(tw_arena *arena, const char *path, const char *text, tw_json *root,
                        tw_error *err) {
    json_error_t fault;
    tw_arena *scratch = tw_arena_create(arena);
    const char *spelt = respell_non_finite(scratch, text, false);
    *root = (tw_json){.value = json_loads(spelt, JSON_REJECT_DUPLICATES, &fault), .key = path};
    if (!root->value && spelt != text) {
        json_error_t placed;
        json_t *zeroed =
            json_loads(respell_non_finite(scratch, text, true), JSON_REJECT_DUPLICATES, &placed);
        fault = zeroed ? fault : placed;
        json_decref(zeroed);
    }
    tw_arena_destroy(scratch);
    if (!root->value)
        return refuse_syntax(path, &fault, err);
    tw_json_keep(arena, root->value);
    return TW_OK;
}

tw_status tw_json_read(tw_arena *arena, const char *path, size_t limit, tw_json *root,
                       tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    char *text;
    TW_TRY(tw_read_text(scratch, path, limit, &text, err));
    tw_status status = tw_json_parse(arena, path, text, root, err);
    tw_arena_destroy(scratch);
    return status;
}

tw_json tw_json_get(const tw_json *object, const char *key) {
    void *pair = json_object_iter_at(object->value, key);
    if (pair && object->reads)
        tw_table_put(object->reads->arena, &object->reads->keys, (void *)&pair, sizeof pair, 0);
    return (tw_json){json_object_iter_value(pair), object, key, 0, object->reads};
}

bool tw_json_was_read(const tw_json *object, const char *key) {
    void *pair = json_object_iter_at(object->value, key);
    return tw_table_get(&object->reads->keys, (void *)&pair, sizeof pair) >= 0;
}

tw_json tw_json_at(const tw_json *list, int index) {
    return (tw_json){json_array_get(list->value, (size_t)index), list, NULL, index, list->reads};
}

int tw_json_count(const tw_json *list) {
    return (int)json_array_size(list->value);
}

static void spell_place(const tw_json *json, char *place, size_t size) {
    if (json->parent)
        spell_place(json->parent, place, size);
    size_t used = strlen(place);
    const char *joint = !json->parent ? "" : !json->parent->parent ? ": " : json->key ? "." : "";
    if (json->key)
        snprintf(place + used, size - used, "%s%s", joint, json->key);
    else
        snprintf(place + used, size - used, "%s[%d]", joint, json->index);
}

tw_status tw_json_context(const tw_json *json, tw_error *err) {
    char place[sizeof err->message] = "";
    spell_place(json, place, sizeof place);
    return tw_context(err, "%s", place);
}

tw_status tw_json_fail(const tw_json *json, tw_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(err, TW_BAD_INPUT, format, arguments);
    va_end(arguments);
    return tw_json_context(json, err);
}

static tw_status refuse_type(const tw_json *json, const char *wanted, tw_error *err) {
    static const char *const names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",    [JSON_STRING] = "text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a fraction", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null"};
    const char *found = tw_json_non_finite(json->value);
    if (!found)
        found = json->value ? names[json_typeof(json->value)] : "nothing";
    return tw_json_fail(json, err, "expected %s, found %.20s", wanted, found);
}

static bool is_among(const char *key, const char *const *keys, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

tw_status tw_json_expect_keys(const tw_json *object, const char *const *keys, int count,
                              int required, tw_error *err) {
    if (!json_is_object(object->value) || tw_json_non_finite(object->value))
        return refuse_type(object, "an object", err);
    for (void *at = json_object_iter(object->value); at;
         at = json_object_iter_next(object->value, at)) {
        const char *key = json_object_iter_key(at);
        if (!is_among(key, keys, count))
            return tw_json_fail(object, err, "unknown key '%.80s'; the nearest is '%s'", key,
                                tw_nearest(key, keys, count));
    }
    for (int i = 0; i < required; i++)
        if (!json_object_get(object->value, keys[i]))
            return tw_json_fail(object, err, "the key '%s' is missing", keys[i]);
    return TW_OK;
}

tw_status tw_json_expect_list(const tw_json *json, tw_error *err) {
    return !json->value || json_is_array(json->value) ? TW_OK : refuse_type(json, "a list", err);
}

tw_status tw_json_integer(const tw_json *json, int64_t least, int64_t most, int64_t *value,
                          tw_error *err) {
    if (!json->value)
        return TW_OK;
    double real = json_number_value(json->value);
    if (!json_is_number(json->value) || real != floor(real))
        return refuse_type(json, "a whole number", err);
    bool is_exact = json_is_integer(json->value) || fabs(real) <= 0x1p53;
    int64_t whole = json_is_integer(json->value) ? json_integer_value(json->value)
                    : is_exact                   ? (int64_t)real
                                                 : 0;
    if (!is_exact || whole < least || whole > most)
        return tw_json_fail(json, err,
                            "%.17g is out of range: it must be from %" PRId64 " to %" PRId64, real,
                            least, most);
    *value = whole;
    return TW_OK;
}

tw_status tw_json_real(const tw_json *json, double least, double most, double *value,
                       tw_error *err) {
    if (!json->value)
        return TW_OK;
    if (!json_is_number(json->value))
        return refuse_type(json, "a number", err);
    double real = json_number_value(json->value);
    if (real < least || real > most)
        return tw_json_fail(json, err, "%g is out of range: it must be from %g to %g", real, least,
                            most);
    *value = real;
    return TW_OK;
}

tw_status tw_json_flag(const tw_json *json, bool *value, tw_error *err) {
    if (!json->value)
        return TW_OK;
    if (!json_is_boolean(json->value))
        return refuse_type(json, "true or false", err);
    *value = json_is_true(json->value);
    return TW_OK;
}

tw_status tw_json_string(const tw_json *json, const char **value, tw_error *err) {
    if (!json->value)
        return TW_OK;
    if (!json_is_string(json->value))
        return refuse_type(json, "text", err);
    *value = json_string_value(json->value);
    return TW_OK;
}

tw_status tw_json_choice(const tw_json *json, const char *const *words, int count, int *choice,
                         tw_error *err) {
    const char *word = NULL;
    TW_TRY(tw_json_string(json, &word, err));
    if (!word)
        return TW_OK;
    for (int i = 0; i < count; i++) {
        if (strcasecmp(word, words[i]) == 0) {
            *choice = i;
            return TW_OK;
        }
    }
    return tw_json_fail(json, err, "unknown value '%.80s'; the nearest is '%s'", word,
                        tw_nearest(word, words, count));
}
