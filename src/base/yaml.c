/* What readers ask of a tree. */
#include "base/yaml.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <strings.h>

tw_status tw_yaml_fail(const tw_yaml *node, tw_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_vfail(err, TW_BAD_INPUT, format, args);
    va_end(args);
    return tw_context(err, "%s:%d", node->path, node->line);
}

const tw_yaml *tw_yaml_get(const tw_yaml *map, const char *key) {
    for (int i = 0; map->kind == TW_YAML_MAP && i < map->children.count; i++)
        if (strcasecmp(map->children.items[i].key, key) == 0)
            return &map->children.items[i];
    return NULL;
}

static const char *subject(const tw_yaml *node) {
    return node->key ? node->key : "this";
}

tw_status tw_yaml_expect(const tw_yaml *node, tw_yaml_kind kind, tw_error *err) {
    static const char *const kinds[] = {"nothing", "a single value", "a list",
                                        "a map of 'key: value'"};
    if (node->kind == kind || (node->kind == TW_YAML_EMPTY && kind != TW_YAML_SCALAR))
        return TW_OK;
    return tw_yaml_fail(node, err, "%s must be %s, but is %s", subject(node), kinds[kind],
                        kinds[node->kind]);
}

static int find_word(const char *word, const char *const *words, int count) {
    for (int i = 0; i < count; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

tw_status tw_yaml_expect_keys(const tw_yaml *map, const char *const *keys, int count,
                              tw_error *err) {
    TW_TRY(tw_yaml_expect(map, TW_YAML_MAP, err));
    for (int i = 0; i < map->children.count; i++) {
        const tw_yaml *entry = &map->children.items[i];
        if (find_word(entry->key, keys, count) < 0)
            return tw_yaml_fail(entry, err, "unknown key '%s'; the nearest is '%s'", entry->key,
                                tw_nearest(entry->key, keys, count));
        if (tw_yaml_get(map, entry->key) != entry)
            return tw_yaml_fail(entry, err, "duplicate key '%s'", entry->key);
    }
    return TW_OK;
}

tw_status tw_yaml_integer(const tw_yaml *node, int64_t least, int64_t most, int64_t *value,
                          tw_error *err) {
    TW_TRY(tw_yaml_expect(node, TW_YAML_SCALAR, err));
    if (!tw_parse_whole(node->text, value) || *value < least || *value > most)
        return tw_yaml_fail(node, err,
                            "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                            subject(node), least, most, node->text);
    return TW_OK;
}

tw_status tw_yaml_choice(const tw_yaml *node, const char *const *words, int count, int *choice,
                         tw_error *err) {
    TW_TRY(tw_yaml_expect(node, TW_YAML_SCALAR, err));
    *choice = find_word(node->text, words, count);
    if (*choice >= 0)
        return TW_OK;
    return tw_yaml_fail(node, err, "%s cannot be '%s'; the nearest choice is '%s'", subject(node),
                        node->text, tw_nearest(node->text, words, count));
}

tw_status tw_yaml_expect_version(const tw_yaml *map, const char *format, int known, tw_error *err) {
    const tw_yaml *version = tw_yaml_get(map, "version");
    int64_t number = known;
    if (version)
        TW_TRY(tw_yaml_integer(version, 1, INT32_MAX, &number, err));
    if (number != known)
        return tw_yaml_fail(version, err, "this release reads %s of version %d, not %s", format,
                            known, version->text);
    return TW_OK;
}

/* Besides controls, YAML takes U+2028 and U+2029 for line breaks and forbids U+FFFE and U+FFFF, and
 * our reader blanks U+00A0. */
void tw_yaml_quote(tw_text *out, const char *text) {
    tw_print(out, "\"");
    for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
        if (*c < 0x20 || *c == 0x7f) {
            tw_print(out, "\\x%02x", *c);
        } else if (*c == 0xc2 && c[1] >= 0x80 && c[1] <= 0xa0) {
            tw_print(out, "\\x%02x", *++c);
        } else if ((*c == 0xe2 && c[1] == 0x80 && (c[2] | 1) == 0xa9) ||
                   (*c == 0xef && c[1] == 0xbf && (c[2] | 1) == 0xbf)) {
            tw_print(out, "\\u%04x", (*c & 0xf) << 12 | (c[1] & 0x3f) << 6 | (c[2] & 0x3f));
            c += 2;
        } else {
            tw_print(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        }
    }
    tw_print(out, "\"");
}
