#include "base/yaml.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/integer.h"
#include "base/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* Aliases count at their full size, so that a short file cannot stand for a huge tree. */
enum { MOST_NODES = 1000000 };

typedef struct {
    tw_yaml node;
    int64_t size;
} anchored;

typedef struct {
    tw_arena *arena;
    const char *path, *text;
    yaml_parser_t parser;
    yaml_event_t event;
    int64_t nodes;
    tw_table anchor_names;
    TW_LIST(anchored) anchors;
} reader;

tw_status tw_yaml_fail(const tw_yaml *node, tw_error *err, const char *format, ...) {
    char cause[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return tw_fail(err, TW_BAD_INPUT, "%s:%d: %s", node->path, node->line, cause);
}

static void close_reader(void *resource) {
    reader *r = resource;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

static tw_status next_event(reader *r, tw_error *err) {
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return TW_OK;
    tw_yaml place = {.path = r->path, .line = (int)r->parser.problem_mark.line + 1};
    if (r->parser.error == YAML_READER_ERROR) /* which gives only an offset */
        for (size_t i = 0; i < r->parser.problem_offset && r->text[i]; i++)
            place.line += r->text[i] == '\n';
    return tw_yaml_fail(&place, err, "not valid YAML: %s%s%s",
                        r->parser.problem ? r->parser.problem : "out of memory",
                        r->parser.context ? " " : "", r->parser.context ? r->parser.context : "");
}

static tw_status read_node(reader *r, int depth, tw_yaml *node, tw_error *err);

static tw_status merge(reader *r, const tw_yaml *from, tw_table *seen, tw_yaml *map,
                       tw_error *err) {
    if (from->kind != TW_YAML_LIST)
        TW_TRY(tw_yaml_expect(from, TW_YAML_MAP, err));
    for (int i = 0; i < from->children.count; i++) {
        const tw_yaml *child = &from->children.items[i];
        if (from->kind == TW_YAML_LIST) {
            TW_TRY(merge(r, child, seen, map, err));
        } else if (tw_table_get_name(seen, child->key) < 0) {
            tw_table_put_name(r->arena, seen, child->key, child->line);
            TW_PUSH(r->arena, map->children, *child);
        }
    }
    return TW_OK;
}

static tw_status read_map(reader *r, int depth, tw_yaml *map, tw_error *err) {
    tw_table seen = {0};
    tw_yaml key, value, merged = {0};
    for (;;) {
        TW_TRY(next_event(r, err));
        if (r->event.type == YAML_MAPPING_END_EVENT)
            return merge(r, &merged, &seen, map, err);
        TW_TRY(read_node(r, depth + 1, &key, err));
        if (key.kind != TW_YAML_SCALAR)
            return tw_yaml_fail(&key, err, "a key must be plain text");
        TW_TRY(next_event(r, err));
        TW_TRY(read_node(r, depth + 1, &value, err));
        value.key = key.text;
        value.line = key.line;
        int64_t first = tw_table_get_name(&seen, key.text);
        if (first >= 0)
            return tw_yaml_fail(&key, err, "duplicate key '%s', first on line %" PRId64, key.text,
                                first);
        tw_table_put_name(r->arena, &seen, key.text, key.line);
        if (strcmp(key.text, "<<") == 0)
            merged = value;
        else
            TW_PUSH(r->arena, map->children, value);
    }
}

static tw_status read_list(reader *r, int depth, tw_yaml *list, tw_error *err) {
    for (;;) {
        TW_TRY(next_event(r, err));
        if (r->event.type == YAML_SEQUENCE_END_EVENT)
            return TW_OK;
        tw_yaml item;
        TW_TRY(read_node(r, depth + 1, &item, err));
        TW_PUSH(r->arena, list->children, item);
    }
}

static tw_status read_alias(reader *r, tw_yaml *node, tw_error *err) {
    const char *name = (const char *)r->event.data.alias.anchor;
    int64_t at = tw_table_get_name(&r->anchor_names, name);
    if (at < 0)
        return tw_yaml_fail(node, err, "no anchor '&%s' comes before '*%s'", name, name);
    *node = r->anchors.items[at].node;
    r->nodes += r->anchors.items[at].size;
    return TW_OK;
}

static const char *anchor_of(reader *r) {
    const yaml_event_t *event = &r->event;
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
    return name ? tw_format(r->arena, "%s", name) : NULL;
}

/* Reads the node that begins with the current event. */
static tw_status read_node(reader *r, int depth, tw_yaml *node, tw_error *err) {
    const yaml_event_t *event = &r->event;
    *node = (tw_yaml){.path = r->path, .line = (int)event->start_mark.line + 1, .text = ""};
    int64_t nodes_before = r->nodes++;
    if (depth > TW_YAML_MAX_DEPTH)
        return tw_yaml_fail(node, err, "nested more than %d deep", TW_YAML_MAX_DEPTH);
    if (r->nodes > MOST_NODES)
        return tw_yaml_fail(node, err, "more than %d values", MOST_NODES);
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(r, node, err);
    const char *anchor = anchor_of(r);
    if (event->type == YAML_MAPPING_START_EVENT) {
        node->kind = TW_YAML_MAP;
        TW_TRY(read_map(r, depth, node, err));
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = TW_YAML_LIST;
        TW_TRY(read_list(r, depth, node, err));
    } else if (event->data.scalar.length || !event->data.scalar.plain_implicit) {
        node->kind = TW_YAML_SCALAR;
        node->text = tw_format(r->arena, "%s", event->data.scalar.value);
    }
    if (anchor) {
        tw_table_put_name(r->arena, &r->anchor_names, anchor, r->anchors.count);
        TW_PUSH(r->arena, r->anchors, (anchored){*node, r->nodes - nodes_before});
    }
    return TW_OK;
}

tw_status tw_yaml_parse(tw_arena *arena, const char *path, const char *text, const tw_yaml **root,
                        tw_error *err) {
    reader *r = TW_NEW(arena, reader, 1);
    *r = (reader){.arena = arena, .path = tw_format(arena, "%s", path), .text = text};
    if (!yaml_parser_initialize(&r->parser))
        return tw_fail(err, TW_SYSTEM, "out of memory");
    tw_arena_defer(arena, close_reader, r);
    yaml_parser_set_input_string(&r->parser, (const unsigned char *)text, strlen(text));
    tw_yaml document, *kept = TW_NEW(arena, tw_yaml, 1);
    *kept = (tw_yaml){.path = r->path, .line = 1, .text = ""};
    *root = kept;
    do {
        TW_TRY(next_event(r, err));
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        TW_TRY(next_event(r, err));
        TW_TRY(read_node(r, 0, &document, err));
        if (document.kind != TW_YAML_EMPTY && kept->kind != TW_YAML_EMPTY)
            return tw_yaml_fail(&document, err, "a second document; the file may hold only one");
        if (document.kind != TW_YAML_EMPTY)
            *kept = document;
    } while (r->event.type != YAML_STREAM_END_EVENT);
    return TW_OK;
}

tw_status tw_yaml_read(tw_arena *arena, const char *path, const tw_yaml **root, tw_error *err) {
    char *text;
    TW_TRY(tw_read_text(arena, path, TW_YAML_MAX_BYTES, &text, err));
    return tw_yaml_parse(arena, path, text, root, err);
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

void tw_yaml_quote(tw_text *out, const char *text) {
    tw_print(out, "\"");
    for (const char *c = text; *c; c++) {
        if (iscntrl((unsigned char)*c))
            tw_print(out, "\\x%02x", (unsigned char)*c);
        else
            tw_print(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    tw_print(out, "\"");
}
