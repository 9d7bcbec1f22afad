#include "base/table.h"
#include "formats/nir/graph.h"

#include <stdlib.h>
#include <string.h>

/* Where edges to and from a name meet it. For a subgraph, -1 unless it has exactly one port. */
typedef struct {
    int entry, exit;
} ends;

typedef struct {
    tw_arena *arena;
    tw_nir_graph *graph;
    int edge_count;
    tw_table by_name;
    tw_strings names;
    TW_LIST(ends) named;
} reader;

static tw_status read_word(tw_arena *arena, const tw_h5_item *group, const char *name,
                           const char **word, tw_error *err) {
    tw_strings strings;
    TW_TRY(tw_h5_read_strings(arena, group, name, &strings, err));
    *word = strings.count == 1 ? strings.items[0] : "";
    return TW_OK;
}

static tw_status read_padding_word(tw_arena *scratch, const tw_h5_item *group, tw_nir_node *node,
                                   tw_error *err) {
    const char *word;
    TW_TRY(read_word(scratch, group, "padding", &word, err));
    node->pads_to_same = strcmp(word, "same") == 0;
    if (node->pads_to_same || strcmp(word, "valid") == 0)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   "'padding' is '%.80s', but must be numbers, 'same' or 'valid'", word);
}

static tw_status read_fields(reader *r, tw_arena *scratch, const tw_h5_item *group,
                             tw_nir_node *node, tw_error *err) {
    const tw_nir_kind_info *kind = &tw_nir_kinds[node->kind];
    for (int field = 0; field < TW_NIR_FIELDS; field++) {
        const char *name = tw_nir_field_names[field];
        const tw_h5_item *item = tw_h5_find(group, name);
        if (!(kind->required >> field & 1) && !(kind->optional >> field & 1 && item))
            continue;
        if (field == TW_NIR_PADDING && item && item->record.kind == TW_H5_STRINGS)
            TW_TRY(read_padding_word(scratch, group, node, err));
        else
            TW_TRY(tw_h5_read_numbers(r->arena, group, name, &node->fields[field], err));
        /* An empty shape is that of a scalar. */
        if (node->fields[field].values && node->fields[field].count == 0 && field != TW_NIR_SHAPE)
            return tw_fail(err, TW_BAD_INPUT, "'%s' is empty", name);
    }
    return TW_OK;
}

static tw_status add_node(reader *r, tw_arena *scratch, const tw_h5_item *group, const char *name,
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
    if (strlen(name) > TW_NIR_LONGEST_NAME)
        return tw_fail(err, TW_UNSUPPORTED, "%s: the name '%.80s...' has over %d bytes",
                       r->graph->path, name, TW_NIR_LONGEST_NAME);
    if (r->named.count == TW_NIR_MOST_NODES)
        return tw_fail(err, TW_UNSUPPORTED, "%s: a graph may have at most %d nodes", r->graph->path,
                       TW_NIR_MOST_NODES);
    tw_table_put_name(r->arena, &r->by_name, name, r->named.count);
    TW_PUSH(r->arena, r->names, name);
    TW_PUSH(r->arena, r->named, found);
    return TW_OK;
}

static tw_status find_end(const reader *r, tw_arena *scratch, const char *prefix, const char *name,
                          bool is_entry, int *node, tw_error *err) {
    const char *full = tw_format(scratch, "%s%s", prefix, name);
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

static void add_edge(reader *r, int from, int to) {
    TW_PUSH(r->arena, r->graph->nodes.items[from].targets, to);
    TW_PUSH(r->arena, r->graph->nodes.items[to].sources, from);
}

static tw_status read_edges(reader *r, tw_arena *scratch, const tw_h5_item *group,
                            const char *prefix, tw_error *err) {
    tw_strings names;
    TW_TRY(tw_h5_read_strings(scratch, group, "edges", &names, err));
    if (names.count % 2)
        return tw_fail(err, TW_BAD_INPUT, "'edges' must hold pairs of names");
    if ((r->edge_count += names.count / 2) > TW_NIR_MOST_EDGES)
        return tw_fail(err, TW_UNSUPPORTED, "a graph may have at most %d edges", TW_NIR_MOST_EDGES);
    for (int i = 0; i < names.count; i += 2) {
        const char **pair = &names.items[i];
        int from = 0, to = 0;
        if (find_end(r, scratch, prefix, pair[0], false, &from, err) ||
            find_end(r, scratch, prefix, pair[1], true, &to, err))
            return tw_context(err, "the edge from '%.200s' to '%.200s'", pair[0], pair[1]);
        add_edge(r, from, to);
    }
    return TW_OK;
}

static tw_status blame_graph(const reader *r, const char *name, tw_error *err) {
    return *name ? tw_context(err, "%s: node '%s'", r->graph->path, name)
                 : tw_context(err, "%s", r->graph->path);
}

/* `ports` gets the subgraph's own Inputs, then its Outputs. */
static tw_status read_member(reader *r, const tw_h5_item *group, const char *name, int depth,
                             tw_ints ports[2], tw_error *err);

static tw_status read_graph(reader *r, tw_arena *scratch, const tw_h5_item *group, const char *name,
                            int depth, tw_ints ports[2], tw_error *err) {
    const char *prefix = depth ? tw_format(scratch, "%s.", name) : "";
    const tw_h5_item *nodes;
    if (tw_h5_open_group(group, "nodes", &nodes, err) != TW_OK)
        return blame_graph(r, name, err);
    for (int i = 0; i < nodes->members.count; i++) {
        const tw_h5_item *member = &nodes->members.items[i];
        TW_TRY(read_member(r, member, tw_format(r->arena, "%s%s", prefix, member->name), depth,
                           ports, err));
    }
    return read_edges(r, scratch, group, prefix, err) == TW_OK ? TW_OK : blame_graph(r, name, err);
}

static tw_status read_member(reader *r, const tw_h5_item *group, const char *name, int depth,
                             tw_ints ports[2], tw_error *err) {
    tw_arena *scratch = tw_arena_create(r->arena);
    const char *type = "";
    if (tw_h5_expect_group(group, err) || read_word(scratch, group, "type", &type, err))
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

static tw_status add_port(reader *r, tw_nir_kind kind, int neighbour, tw_error *err) {
    tw_nir_graph *graph = r->graph;
    const char *stem = tw_format(r->arena, "%s_%s", kind == TW_NIR_INPUT ? "input" : "output",
                                 graph->nodes.items[neighbour].name);
    const char *name = stem;
    for (int i = 0; tw_table_get_name(&r->by_name, name) >= 0; i++)
        name = tw_format(r->arena, "%s_%d", stem, i);
    int port = graph->nodes.count;
    TW_PUSH(r->arena, graph->nodes, (tw_nir_node){name, .kind = kind});
    if (kind == TW_NIR_INPUT)
        add_edge(r, port, neighbour);
    else
        add_edge(r, neighbour, port);
    return name_ends(r, name, (ends){port, port}, err);
}

/* As the nir package does when it reads a graph, and with its names. */
static tw_status add_missing_ports(reader *r, tw_error *err) {
    for (int id = 0, count = r->graph->nodes.count; id < count; id++) {
        tw_nir_node node = r->graph->nodes.items[id];
        if (node.kind != TW_NIR_INPUT && node.sources.count == 0)
            TW_TRY(add_port(r, TW_NIR_INPUT, id, err));
        if (node.kind != TW_NIR_OUTPUT && node.targets.count == 0)
            TW_TRY(add_port(r, TW_NIR_OUTPUT, id, err));
    }
    return TW_OK;
}

static int by_name(const void *left, const void *right, void *graph) {
    const tw_nir_node *nodes = ((const tw_nir_graph *)graph)->nodes.items;
    return strcmp(nodes[*(const int *)left].name, nodes[*(const int *)right].name);
}

static tw_ints list_ports(tw_arena *arena, tw_nir_graph *graph, tw_nir_kind kind) {
    tw_ints ports = {0};
    for (int id = 0; id < graph->nodes.count; id++)
        if (graph->nodes.items[id].kind == kind)
            TW_PUSH(arena, ports, id);
    if (ports.count > 1)
        qsort_r(ports.items, (size_t)ports.count, sizeof *ports.items, by_name, graph);
    return ports;
}

tw_status tw_nir_read(tw_arena *arena, const char *path, tw_nir_graph *graph, tw_error *err) {
    *graph = (tw_nir_graph){.path = path};
    reader r = {.arena = arena, .graph = graph};
    tw_arena *scratch = tw_arena_create(arena);
    tw_h5_item file;
    const tw_h5_item *root;
    const char *type = "";
    TW_TRY(tw_h5_read_file(scratch, path, &file, err));
    if (tw_h5_open_group(&file, "node", &root, err) || read_word(scratch, root, "type", &type, err))
        return tw_context(err, "%s: this is not a NIR file", path);
    if (strcmp(type, "NIRGraph") != 0)
        return tw_fail(
            err, TW_UNSUPPORTED,
            "%s: it holds a single %.80s; put it in a NIRGraph, between an Input and an Output",
            path, type);
    tw_ints ports[2] = {{0}};
    TW_TRY(read_graph(&r, scratch, root, "", 0, ports, err));
    tw_arena_destroy(scratch);
    TW_TRY(add_missing_ports(&r, err));
    graph->inputs = list_ports(arena, graph, TW_NIR_INPUT);
    graph->outputs = list_ports(arena, graph, TW_NIR_OUTPUT);
    if (graph->outputs.count == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: the graph has no Output", path);
    return tw_nir_arrange(arena, graph, err);
}
