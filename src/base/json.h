/* JSON with Jansson. A value that is read knows its way from the root, so an error can begin
 * "FILE: connections[2].delay:". Syntax errors and repeated keys begin "FILE:LINE:COLUMN:".
 *
 * Python's NaN, Infinity and -Infinity parse, and are an error only where a value is read. */
#ifndef TW_BASE_JSON_H
#define TW_BASE_JSON_H

#include "base/table.h"
#include "base/text.h"

#include <jansson.h>

/* Returns the value, which may be NULL, and which now dies with the arena. */
json_t *tw_json_keep(tw_arena *arena, json_t *value);
/* Appends the value, laid out by Jansson's `flags`. */
tw_status tw_json_print(tw_text *out, const json_t *value, size_t flags, tw_error *err);

/* The keys that tw_json_get has found, so that a reader can refuse those that it never asked for.
 */
typedef struct {
    tw_arena *arena;
    tw_table keys;
} tw_json_reads;

/* It points at its parent, which must outlive it. */
typedef struct tw_json {
    json_t *value; /* NULL for a key that is missing */
    const struct tw_json *parent;
    const char *key; /* the root's is the file's path; NULL for an item of a list */
    int index;
    tw_json_reads *reads; /* or NULL; values inside it inherit this */
} tw_json;

/* Refuses a file of more than `limit` bytes. The values die with the arena. */
tw_status tw_json_read(tw_arena *arena, const char *path, size_t limit, tw_json *root,
                       tw_error *err);
/* `path` is only for messages. */
tw_status tw_json_parse(tw_arena *arena, const char *path, const char *text, tw_json *root,
                        tw_error *err);

tw_json tw_json_get(const tw_json *object, const char *key);
tw_json tw_json_at(const tw_json *list, int index);
bool tw_json_was_read(const tw_json *object, const char *key);
/* "NaN", "Infinity" or "-Infinity" if it is one of those, and otherwise NULL. */
const char *tw_json_non_finite(const json_t *value);
/* 0 for anything but a list. */
int tw_json_count(const tw_json *list);

/* Fails with TW_BAD_INPUT at the value's place. */
tw_status tw_json_fail(const tw_json *json, tw_error *err, const char *format, ...) TW_PRINTF(3);
/* Adds the value's place to an error. */
tw_status tw_json_context(const tw_json *json, tw_error *err);

/* Expects an object with no keys but these, of which the first `required` must be there. Names the
 * nearest to any other. */
tw_status tw_json_expect_keys(const tw_json *object, const char *const *keys, int count,
                              int required, tw_error *err);

/* The rest accept a missing value, and leave the caller's default in place. */
tw_status tw_json_expect_list(const tw_json *json, tw_error *err);
/* Takes 12.0 too. */
tw_status tw_json_integer(const tw_json *json, int64_t least, int64_t most, int64_t *value,
                          tw_error *err);
tw_status tw_json_real(const tw_json *json, double least, double most, double *value,
                       tw_error *err);
tw_status tw_json_flag(const tw_json *json, bool *value, tw_error *err);
tw_status tw_json_string(const tw_json *json, const char **value, tw_error *err);
/* The index of the word that it holds, in any letter case. */
tw_status tw_json_choice(const tw_json *json, const char *const *words, int count, int *choice,
                         tw_error *err);

#endif
