/* The record is JSON: {"version": 1, "files": {NAME: {"generator": TEXT, "digest": TEXT}}}. */
#include "base/generated.h"

#include "base/json.h"
#include "base/path.h"
#include "base/reads.h"
#include "base/table.h"

#include <string.h>
#include <zlib.h>

#define RECORD ".tilewright-generated"

enum { VERSION = 1, LARGEST_RECORD = 256 << 20 };

typedef struct {
    const tw_env *env;
    const char *generator;
    tw_arena *scratch; /* what is read into it is no input of the command */
    json_t *files;
    tw_table is_new;
} record;

/* The size and the CRC-32, or NULL if it is no regular file that can be read. */
static const char *digest_of(const record *r, const char *path) {
    tw_arena *mapping = tw_arena_create(r->scratch);
    tw_bytes file;
    const char *digest = NULL;
    if (tw_is_regular_file(path) && tw_map_file(mapping, path, &file, &(tw_error){0}) == TW_OK)
        digest = tw_format(r->scratch, "%zu %08lx", file.size, crc32_z(0, file.data, file.size));
    tw_arena_destroy(mapping);
    return digest;
}

static bool is_same(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

static const char *recorded(const record *r, const char *name, const char *key) {
    return json_string_value(json_object_get(json_object_get(r->files, name), key));
}

/* A damaged record vouches for no file, so nothing is lost by it. */
static json_t *read_files(tw_arena *scratch, const char *path) {
    tw_json root;
    json_t *files = NULL;
    if (tw_is_regular_file(path) &&
        tw_json_read(scratch, path, LARGEST_RECORD, &root, &(tw_error){0}) == TW_OK &&
        json_integer_value(json_object_get(root.value, "version")) == VERSION)
        files = json_object_get(root.value, "files");
    return json_is_object(files) ? files : tw_json_keep(scratch, json_object());
}

static tw_status record_file(record *r, const char *name, tw_error *err) {
    const char *path = tw_path_in(r->scratch, r->env->folder, name), *temporary;
    tw_table_put_name(r->scratch, &r->is_new, name, true);
    TW_TRY(tw_outputs_staged(r->env->files, path, &temporary, err));
    if (!temporary)
        return TW_OK;
    const char *new = digest_of(r, temporary), *old = digest_of(r, path);
    const char *generated = recorded(r, name, "digest");
    if (tw_is_regular_file(path) && !is_same(old, generated) && !is_same(old, new))
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: %s, so it is not replaced; remove it, or choose another --out", path,
                       generated ? "it has changed since tilewright generated it"
                                 : "tilewright has no record of generating it");
    if (json_object_set_new(r->files, name,
                            json_pack("{ssss}", "generator", r->generator, "digest", new)) != 0)
        return tw_fail(err, TW_SYSTEM, "%s: cannot be recorded as generated", path);
    return TW_OK;
}

static bool stays_in_folder(tw_arena *arena, const char *name) {
    return *name != '/' && !strstr(tw_format(arena, "/%s/", name), "/../");
}

static void remove_stale(record *r) {
    const char *name;
    json_t *entry;
    void *next;
    json_object_foreach_safe(r->files, next, name, entry) {
        if (tw_table_get_name(&r->is_new, name) >= 0 ||
            !is_same(recorded(r, name, "generator"), r->generator))
            continue;
        const char *path = tw_path_in(r->scratch, r->env->folder, name);
        const char *digest = stays_in_folder(r->scratch, name) ? digest_of(r, path) : NULL;
        if (is_same(digest, recorded(r, name, "digest")))
            tw_outputs_remove(r->env->files, r->env->folder, name);
        else if (digest)
            tw_warn(r->env, "%s is of an earlier run, and is kept because it has been edited",
                    path);
        json_object_del(r->files, name);
    }
}

tw_status tw_record_generated(const tw_env *env, const char *generator, tw_error *err) {
    record r = {env, generator, .scratch = tw_arena_create(env->arena)};
    tw_set_reads(r.scratch, NULL);
    const char *path = tw_path_in(r.scratch, env->folder, RECORD);
    r.files = read_files(r.scratch, path);
    for (int i = 0; i < env->results->count; i++)
        TW_TRY(record_file(&r, env->results->items[i], err));
    remove_stale(&r);

    tw_text text = {.arena = r.scratch};
    json_t *root =
        tw_json_keep(r.scratch, json_pack("{sisO}", "version", VERSION, "files", r.files));
    TW_TRY(tw_json_print(&text, root, JSON_INDENT(1) | JSON_SORT_KEYS, err));
    tw_print(&text, "\n");
    TW_TRY(tw_outputs_add(env->files, path, text.bytes, text.length, err));
    tw_arena_destroy(r.scratch);
    return TW_OK;
}
