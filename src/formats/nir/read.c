#include "base/table.h"
#include "formats/nir/graph.h"

#include <string.h>

enum { DEEPEST_NESTING = 32 };

/* Where edges to and from a name meet it. For a subgraph, -1 unless it has exactly one port. */
typedef struct {
    int entry, exit;
} ends;

typedef struct {
    tw_arena *arena;
    tw_nir_graph *graph;
    int64_t allowance;
    tw_table by_name;
    tw_strings names;
    TW_LIST(ends) named;
} reader;

static tw_status read_word(tw_arena *arena, tw_h5_group group, const char *name, const char **word,
                           tw_error *err) {
    tw_strings strings;
    TW_TRY(tw_h5_read_strings(arena, group, name, &strings, err));
    *word = strings.count == 1 ? strings.items[0] : "";
    return TW_OK;
}

static tw_status read_padding_word(tw_arena *scratch, tw_h5_group group, tw_nir_node *node,
                                   tw_error *err) {
    const char *word;
    TW_TRY(read_word(scratch, group, "padding", &word, err));
    node->pads_to_same = strcmp(word, "same") == 0;
    if (node->pads_to_same || strcmp(word, "valid") == 0)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   "'padding' is '%.80s', but must be numbers, 'same' or 'valid'", word);
}

static tw_status read_fields(reader *r, tw_arena *scratch, tw_h5_group group, tw_nir_node *node,
                             tw_error *err) {
    const tw_nir_kind_info *kind = &tw_nir_kinds[node->kind];
    for (int field = 0; field < TW_NIR_FIELDS; field++) {
        const char *name = tw_nir_field_names[field];
        if (!(kind->required >> field & 1) &&
            !(kind->optional >> field & 1 && tw_h5_has(group, name)))
            continue;
        if (field == TW_NIR_PADDING && tw_h5_holds_text(scratch, group, name))
            TW_TRY(read_padding_word(scratch, group, node, err));
        else
            TW_TRY(tw_h5_read_numbers(r->arena, group, name, &r->allowance, &node->fields[field],
                                      err));
    }
    return TW_OK;
}

static tw_status add_node(reader *r, tw_arena *scratch, tw_h5_group group, const char *name,
                          const char *type, tw_error *err) {
    tw_nir_node node = {.name = name};
    while (node.kind == TW_NIR_PORT || strcmp(type, tw_nir_kinds[node.kind].name) != 0)
        if (++node.kind == TW_NIR_KINDS)
            return tw_fail(err, TW_UNSUPPORTED, "%s: node '%s': unknown type '%.80s'",
                           r->graph->path, name, type);
    if (read_fields(r, scratch, group, &node, err) != TW_OK)
        return tw_nir_blame(r->graph, &node, err);
    TW_PUSH(r->arena, r->graph->nodes, node);
    return TW_OK;
}

static tw_status name_ends(reader *r, const char *name, ends found, tw_error *err) {
    if (tw_table_get_name(&r->by_name, name) >= 0)
        return tw_fail(err, TW_UNSUPPORTED, "%s: a node and one of a subgraph are both called '%s'",
                       r->graph->path, name);
    if (r->named.count == TW_NIR_MOST_NODES)
        return tw_fail(err, TW_UNSUPPORTED, "%s: a graph may have at most %d nodes", r->graph->path,
                       TW_NIR_MOST_NODES);
    tw_table_put_name(r->arena, &r->by_name, name, r->named.count);
    TW_PUSH(r->arena, r->names, name);
    TW_PUSH(r->arena, r->named, found);
    return TW_OK;
}

static tw_status find_end(const reader *r, const char *prefix, const char *name, bool is_entry,
                          int *node, tw_error *err) {
    const char *full = tw_format(r->arena, "%s%s", prefix, name);
    int64_t index = tw_table_get_name(&r->by_name, full);
    if (index < 0)
        return tw_fail(err, TW_BAD_INPUT, "there is no node '%.200s'; the nearest is '%s'", full,
                       r->names.count ? tw_nearest(full, r->names.items, r->names.count) : "");
    *node = is_entry ? r->named.items[index].entry : r->named.items[index].exit;
    if (*node < 0)
        return tw_fail(err, TW_BAD_INPUT,
                       "the subgraph '%s' does not have exactly one %s; name one, as '%s.NODE'",
                       full, is_entry ? "Input" : "Output", name);
    return TW_OK;
}

static tw_status read_edges(reader *r, tw_arena *scratch, tw_h5_group group, const char *prefix,
                            tw_error *err) {
    tw_strings names;
    TW_TRY(tw_h5_read_strings(scratch, group, "edges", &names, err));
    if (names.count % 2)
        return tw_fail(err, TW_BAD_INPUT, "'edges' must hold pairs of names");
    for (const char **pair = names.items; names.count && pair < names.items + names.count;
         pair += 2) {
        int from = 0, to = 0;
        if (find_end(r, prefix, pair[0], false, &from, err) ||
            find_end(r, prefix, pair[1], true, &to, err))
            return tw_context(err, "the edge from '%.200s' to '%.200s'", pair[0], pair[1]);
        TW_PUSH(r->arena, r->graph->nodes.items[from].targets, to);
        TW_PUSH(r->arena, r->graph->nodes.items[to].sources, from);
    }
    return TW_OK;
}

static tw_status blame_graph(const reader *r, const char *name, tw_error *err) {
    return *name ? tw_context(err, "%s: node '%s'", r->graph->path, name)
                 : tw_context(err, "%s", r->graph->path);
}

/* `ports` gets the subgraph's own Inputs, then its Outputs. */
static tw_status read_member(reader *r, tw_h5_group nodes, const char *member, const char *name,
                             int depth, tw_ints ports[2], tw_error *err);

static tw_status read_graph(reader *r, tw_arena *scratch, tw_h5_group group, const char *name,
                            int depth, tw_ints ports[2], tw_error *err) {
    const char *prefix = depth ? tw_format(scratch, "%s.", name) : "";
    tw_h5_group nodes;
    tw_strings members;
    if (depth > DEEPEST_NESTING)
        return tw_fail(err, TW_UNSUPPORTED, "%s: graphs may nest at most %d deep", r->graph->path,
                       DEEPEST_NESTING);
    if (tw_h5_open_group(scratch, group, "nodes", &nodes, err) ||
        tw_h5_members(scratch, nodes, TW_NIR_MOST_NODES, &members, err))
        return blame_graph(r, name, err);
    for (int i = 0; i < members.count; i++)
        TW_TRY(read_member(r, nodes, members.items[i],
                           tw_format(r->arena, "%s%s", prefix, members.items[i]), depth, ports,
                           err));
    return read_edges(r, scratch, group, prefix, err) == TW_OK ? TW_OK : blame_graph(r, name, err);
}

static tw_status read_member(reader *r, tw_h5_group nodes, const char *member, const char *name,
                             int depth, tw_ints ports[2], tw_error *err) {
    tw_arena *scratch = tw_arena_create(r->arena);
    tw_h5_group group;
    const char *type = "";
    if (tw_h5_open_group(scratch, nodes, member, &group, err) ||
        read_word(scratch, group, "type", &type, err))
        return blame_graph(r, name, err);
    ends found = {r->graph->nodes.count, r->graph->nodes.count};
    if (strcmp(type, "NIRGraph") == 0) {
        tw_ints inner[2] = {{0}};
        TW_TRY(read_graph(r, scratch, group, name, depth + 1, inner, err));
        found = (ends){inner[0].count == 1 ? inner[0].items[0] : -1,
                       inner[1].count == 1 ? inner[1].items[0] : -1};
    } else {
        TW_TRY(add_node(r, scratch, group, name, type, err));
        tw_nir_kind *kind = &TW_LAST(r->graph->nodes).kind;
        if (*kind <= TW_NIR_OUTPUT) {
            TW_PUSH(r->arena, ports[*kind], found.entry);
            *kind = depth > 0 ? TW_NIR_PORT : *kind;
        }
    }
    tw_arena_destroy(scratch);
    return name_ends(r, name, found, err);
}

tw_status tw_nir_read(tw_arena *arena, const char *path, tw_nir_graph *graph, tw_error *err) {
    *graph = (tw_nir_graph){.path = path};
    reader r = {arena, graph, .allowance = TW_NIR_MOST_VALUES};
    tw_arena *scratch = tw_arena_create(arena);
    tw_h5_group file, root;
    const char *type = "";
    TW_TRY(tw_h5_open_file(scratch, path, &file, err));
    if (tw_h5_open_group(scratch, file, "node", &root, err) ||
        read_word(scratch, root, "type", &type, err))
        return tw_context(err, "%s: this is not a NIR file", path);
    if (strcmp(type, "NIRGraph") != 0)
        return tw_fail(
            err, TW_UNSUPPORTED,
            "%s: it holds a single %.80s; put it in a NIRGraph, between an Input and an Output",
            path, type);
    tw_ints ports[2] = {{0}};
    TW_TRY(read_graph(&r, scratch, root, "", 0, ports, err));
    tw_arena_destroy(scratch);
    graph->inputs = ports[TW_NIR_INPUT];
    graph->outputs = ports[TW_NIR_OUTPUT];
    if (graph->outputs.count == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: the graph has no Output", path);
    return tw_nir_arrange(arena, graph, err);
}
