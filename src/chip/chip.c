/* Reading a chip: its bases, its file and the settings pile up as entries, and the last one for
 * each key wins. Only then are defaults worked out. */
#include "chip/keys.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/table.h"
#include "base/yaml.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, MOST_BASES = 16, MOST_BYTES = 256 << 10, MOST_KEYS = 1024 };

#define TW_ENTRY(stem) extern const tw_chip_family tw_family_##stem;
#include "registry/chip_families.inc"
#undef TW_ENTRY

static const tw_chip_family *const families[] = {
#define TW_ENTRY(stem) &tw_family_##stem,
#include "registry/chip_families.inc"
#undef TW_ENTRY
};

static const struct {
    const char *name, *yaml;
} presets[] = {
#include "chip_presets.inc"
};

typedef struct {
    const char *key, *place, *value;
    tw_yaml_kind kind;
} entry;

typedef struct {
    tw_arena *arena; /* for the reading alone */
    const char *path;
    TW_LIST(entry) entries;
} draft;

tw_strings tw_chip_presets(tw_arena *arena) {
    tw_strings names = {0};
    for (int i = 0; i < TW_LENGTH(presets); i++)
        TW_PUSH(arena, names, presets[i].name);
    return names;
}

const char *tw_chip_family_name(const tw_chip *chip) {
    return chip->family->name;
}

bool tw_chip_states(const tw_chip *chip, const char *key) {
    for (int i = 0; i < chip->stated.count; i++)
        if (strcmp(chip->stated.items[i], key) == 0)
            return true;
    return false;
}

tw_status tw_blame_key(const tw_chip *chip, const char *key, tw_error *err) {
    const char *place = chip->name;
    for (int i = 0; i < chip->places.count; i++)
        if (strcmp(chip->stated.items[i], key) == 0)
            place = chip->places.items[i];
    return tw_context(err, "%s: %s", place, key);
}

/* `beside` is NULL, or the file in whose folder a relative path starts. */
static tw_status load(tw_arena *arena, const char *source, const char *beside, const tw_yaml **root,
                      tw_error *err) {
    for (int i = 0; i < TW_LENGTH(presets); i++)
        if (strcasecmp(source, presets[i].name) == 0)
            return tw_yaml_parse(arena, presets[i].name, presets[i].yaml, root, err);
    const char *path = beside ? tw_path_beside(arena, beside, source) : source;
    if (strpbrk(source, "./") || access(path, F_OK) == 0) {
        char *text;
        TW_TRY(tw_read_text(arena, path, MOST_BYTES, &text, err));
        return tw_yaml_parse(arena, path, text, root, err);
    }
    tw_strings names = tw_chip_presets(arena);
    return tw_fail(err, TW_BAD_INPUT,
                   "no chip preset or file is called '%s'; the nearest preset is '%s' (of %s)",
                   source, tw_nearest(source, names.items, names.count),
                   tw_word_list(arena, names.items, names.count));
}

/* A list of positions is the same as its items with spaces between them. */
static tw_status flatten(const tw_yaml *node, tw_text *text, tw_error *err) {
    if (node->kind != TW_YAML_LIST) {
        tw_print(text, "%s%s", text->length ? " " : "", node->text);
        return node->kind == TW_YAML_EMPTY ? TW_OK : tw_yaml_expect(node, TW_YAML_SCALAR, err);
    }
    for (int i = 0; i < node->children.count; i++)
        TW_TRY(flatten(&node->children.items[i], text, err));
    return TW_OK;
}

static tw_status add_entries(draft *d, const tw_yaml *map, const char *prefix, tw_table *seen,
                             tw_error *err) {
    for (int i = 0; i < map->children.count; i++) {
        const tw_yaml *node = &map->children.items[i];
        char *key = tw_format(d->arena, "%s%.100s", prefix, node->key);
        for (char *c = key; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (node->kind == TW_YAML_MAP && !*prefix) {
            TW_TRY(add_entries(d, node, tw_format(d->arena, "%s.", key), seen, err));
            continue;
        }
        tw_text value = {.arena = d->arena};
        TW_TRY(flatten(node, &value, err));
        if (tw_table_get_name(seen, key) >= 0)
            return tw_yaml_fail(node, err, "duplicate key '%s'", key);
        if (seen->count == MOST_KEYS)
            return tw_yaml_fail(node, err, "more than %d keys", MOST_KEYS);
        tw_table_put_name(d->arena, seen, key, 0);
        entry added = {key, tw_format(d->arena, "%s:%d", node->path, node->line),
                       tw_text_string(&value), node->kind};
        bool is_unnamed = strcmp(key, "name") == 0 && node->kind == TW_YAML_EMPTY;
        if (strcmp(key, "version") != 0 && strcmp(key, "base") != 0 && !is_unnamed)
            TW_PUSH(d->arena, d->entries, added);
    }
    return TW_OK;
}

/* A chip takes its base's figures, but not its name or what is said about it. */
static void add_identity(draft *d, const char *path) {
    const char *slash = strrchr(path, '/'), *stem = slash ? slash + 1 : path;
    const char *dot = strrchr(stem, '.');
    const char *name = dot ? tw_string(d->arena, stem, (size_t)(dot - stem)) : stem;
    TW_PUSH(d->arena, d->entries, (entry){"name", path, name, TW_YAML_SCALAR});
    TW_PUSH(d->arena, d->entries, (entry){"description", path, "", TW_YAML_SCALAR});
    TW_PUSH(d->arena, d->entries, (entry){"sources", path, "", TW_YAML_SCALAR});
}

static tw_status add_file(draft *d, const tw_yaml *root, int depth, tw_error *err) {
    TW_TRY(tw_yaml_expect(root, TW_YAML_MAP, err));
    TW_TRY(tw_yaml_expect_version(root, "chip files", FORMAT_VERSION, err));
    const tw_yaml *base = tw_yaml_get(root, "base");
    if (base) {
        const tw_yaml *inherited = NULL;
        TW_TRY(tw_yaml_expect(base, TW_YAML_SCALAR, err));
        if (depth == MOST_BASES)
            return tw_yaml_fail(base, err, "bases form a circle, or nest over %d deep", MOST_BASES);
        if (load(d->arena, base->text, root->path, &inherited, err))
            return tw_context(err, "%s:%d: base", base->path, base->line);
        TW_TRY(add_file(d, inherited, depth + 1, err));
    }
    add_identity(d, root->path);
    return add_entries(d, root, "", &(tw_table){0}, err);
}

static const char *trimmed(tw_arena *arena, const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return tw_string(arena, start, (size_t)(end - start));
}

static tw_status add_setting(draft *d, const char *typed, tw_error *err) {
    char *setting = tw_string(d->arena, typed, strlen(typed));
    tw_blank_no_break_spaces(setting);
    const char *equals = strchr(setting, '=');
    if (!equals)
        return tw_fail(err, TW_BAD_INPUT, "--set: '%s' is not KEY=VALUE", setting);
    entry added = {trimmed(d->arena, setting, equals), "--set",
                   trimmed(d->arena, equals + 1, strchr(equals, '\0')), TW_YAML_SCALAR};
    TW_PUSH(d->arena, d->entries, added);
    return TW_OK;
}

static const entry *last_entry(const draft *d, const char *key) {
    for (int i = d->entries.count - 1; i >= 0; i--)
        if (strcasecmp(d->entries.items[i].key, key) == 0)
            return &d->entries.items[i];
    return NULL;
}

static tw_status blame(const draft *d, const char *key, tw_error *err) {
    const entry *stated = last_entry(d, key);
    return tw_context(err, "%s: %s", stated ? stated->place : d->path, key);
}

static tw_status find_family(const draft *d, const tw_chip_family **family, tw_error *err) {
    const entry *stated = last_entry(d, "family");
    const char *name = stated ? stated->value : tw_family_systolic.name;
    const char *names[TW_LENGTH(families)];
    for (int i = 0; i < TW_LENGTH(families); i++) {
        *family = families[i];
        names[i] = families[i]->name;
        if (strcasecmp(name, names[i]) == 0)
            return TW_OK;
    }
    tw_fail(err, TW_BAD_INPUT, "'%s' is not one of %s", name,
            tw_word_list(d->arena, names, TW_LENGTH(names)));
    return blame(d, "family", err);
}

static tw_status check_entry(const entry *e, tw_strings names, tw_error *err) {
    size_t length = strlen(e->key);
    for (int i = 0; i < names.count; i++) {
        if (strncasecmp(names.items[i], e->key, length) != 0)
            continue;
        char next = names.items[i][length];
        if (!next || (next == '.' && e->kind == TW_YAML_EMPTY))
            return TW_OK;
        if (next == '.')
            return tw_fail(err, TW_BAD_INPUT, "%s: %s is a section, with keys such as '%s'",
                           e->place, e->key, names.items[i]);
    }
    const char *nearest = tw_nearest(e->key, names.items, names.count);
    for (int i = names.count - 1; i >= 0; i--) { /* a key outside its section */
        const char *dot = strchr(names.items[i], '.');
        if (dot && strcasecmp(dot + 1, e->key) == 0)
            nearest = names.items[i];
    }
    return tw_fail(err, TW_BAD_INPUT, "%s: unknown chip key '%s'; the nearest is '%s'", e->place,
                   e->key, nearest);
}

static tw_status check_entries(const draft *d, tw_chip_keys keys, tw_error *err) {
    tw_strings names = {0};
    TW_PUSH(d->arena, names, "family");
    for (int i = 0; i < keys.count; i++)
        TW_PUSH(d->arena, names, keys.items[i]->name);
    for (int i = 0; i < d->entries.count; i++)
        TW_TRY(check_entry(&d->entries.items[i], names, err));
    return TW_OK;
}

static bool follows(const tw_chip_key *key) {
    return key->follow || key->follow_row;
}

static void follow_stated_keys(tw_chip_keys keys, tw_chip *chip) {
    for (int i = 0; i < keys.count; i++) {
        const tw_chip_key *key = keys.items[i];
        if (!follows(key) || tw_chip_states(chip, key->name))
            continue;
        double value = key->follow ? key->follow(chip) : key->follow_row(chip, key->row);
        tw_key_set_number(key, fmin(fmax(value, key->least), key->most), chip);
    }
}

static tw_status fill_keys(tw_arena *arena, const draft *d, tw_chip_keys keys, tw_chip *chip,
                           tw_error *err) {
    for (int i = 0; i < keys.count; i++) {
        const tw_chip_key *key = keys.items[i];
        const entry *stated = last_entry(d, key->name);
        const char *text = stated ? stated->value : key->fallback;
        if (!text && !follows(key))
            return tw_fail(err, TW_BAD_INPUT, "%s: %s is missing; state it, or name a `base` chip",
                           d->path, key->name);
        if (stated && stated->kind == TW_YAML_LIST && !key->is_list)
            return tw_fail(err, TW_BAD_INPUT, "%s: %s must be a single value, not a list",
                           stated->place, key->name);
        if (stated && stated->kind == TW_YAML_EMPTY && key->kind != TW_KEY_TEXT)
            return tw_fail(err, TW_BAD_INPUT, "%s: %s has no value", stated->place, key->name);
        if (text && tw_key_parse(arena, key, text, chip, err))
            return blame(d, key->name, err);
        if (stated) {
            TW_PUSH(arena, chip->stated, tw_format(arena, "%s", key->name));
            TW_PUSH(arena, chip->places, tw_format(arena, "%s", stated->place));
        }
    }
    follow_stated_keys(keys, chip);
    return TW_OK;
}

static tw_status build(tw_arena *arena, draft *d, const tw_yaml *root, const char *const *settings,
                       int setting_count, tw_chip *chip, tw_error *err) {
    *chip = (tw_chip){0};
    TW_TRY(add_file(d, root, 0, err));
    for (int i = 0; i < setting_count; i++)
        TW_TRY(add_setting(d, settings[i], err));
    TW_TRY(find_family(d, &chip->family, err));
    chip->details = tw_alloc(arena, 1, chip->family->details_size);
    tw_chip_keys keys = tw_keys_of(d->arena, chip->family);
    TW_TRY(check_entries(d, keys, err));
    TW_TRY(fill_keys(arena, d, keys, chip, err));
    const char *key = "family";
    if (tw_check_common_keys(chip, &key, err) ||
        (chip->family->finish && chip->family->finish(arena, chip, &key, err)))
        return blame(d, key, err);
    return TW_OK;
}

tw_status tw_chip_parse(tw_arena *arena, const char *path, const char *yaml,
                        const char *const *settings, int setting_count, tw_chip *chip,
                        tw_error *err) {
    draft d = {.arena = tw_arena_create(arena), .path = path};
    const tw_yaml *root = NULL;
    tw_status status = yaml ? tw_yaml_parse(d.arena, path, yaml, &root, err)
                            : load(d.arena, path, NULL, &root, err);
    if (status == TW_OK)
        status = build(arena, &d, root, settings, setting_count, chip, err);
    tw_arena_destroy(d.arena);
    return status;
}

tw_status tw_chip_read(tw_arena *arena, const char *source, const char *const *settings,
                       int setting_count, tw_chip *chip, tw_error *err) {
    return tw_chip_parse(arena, source, NULL, settings, setting_count, chip, err);
}

tw_status tw_chip_complete(tw_arena *arena, tw_chip *chip, tw_error *err) {
    chip->family = &tw_family_systolic;
    tw_chip_keys keys = tw_keys_of(arena, chip->family);
    for (int i = 0; i < keys.count; i++)
        if (keys.items[i]->fallback && !tw_chip_states(chip, keys.items[i]->name))
            TW_TRY(tw_key_parse(arena, keys.items[i], keys.items[i]->fallback, chip, err));
    follow_stated_keys(keys, chip);
    const char *key;
    return tw_check_common_keys(chip, &key, err);
}
