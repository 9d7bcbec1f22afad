/* From ONNX nodes to a checked graph. */
#include "compat/tog/fields.h"
#include "compat/tog/graph.h"
#include "compat/tog/size_unit.h"

#include "base/integer.h"
#include "base/number.h"
#include "base/table.h"
#include "formats/onnx/wire.h"

#include <string.h>

typedef struct {
    tw_arena *arena, *scratch;
    tw_tog_graph *graph;
    tw_table producers, tensors;
    tw_ints open_loops;
    int *last_user; /* by node */
    const tw_onnx_attributes *fields;
} reader;

static bool starts_with(tw_bytes bytes, const char *text) {
    return bytes.size >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

bool tw_tog_is_graph(tw_arena *scratch, const char *path) {
    tw_bytes rest;
    tw_error ignored;
    if (!tw_is_regular_file(path) || tw_map_file(scratch, path, &rest, &ignored) != TW_OK)
        return false;
    for (tw_wire_field field, key; tw_wire_next(&rest, &field);) {
        if (field.number == TW_MODEL_PRODUCER && starts_with(field.payload, "PyTorchSim"))
            return true;
        if (field.number == TW_MODEL_METADATA && tw_wire_next(&field.payload, &key) &&
            (starts_with(key.payload, "systolic_size") || starts_with(key.payload, "stonneGraph")))
            return true;
    }
    return false;
}

static const char *kept(const reader *r, const char *text) {
    return tw_string(r->arena, text, strlen(text));
}

static const tw_tog_loop *loop_at(const reader *r, int node) {
    return &r->graph->nodes.items[node].loop;
}

static int loop_called(const reader *r, const char *variable) {
    for (int depth = r->open_loops.count - 1; depth >= 0; depth--)
        if (strcmp(loop_at(r, r->open_loops.items[depth])->variable, variable) == 0)
            return r->open_loops.items[depth];
    return TW_TOG_NO_LOOP;
}

static bool is_of_type(const reader *r, int loop, tw_tog_loop_type type) {
    return loop != TW_TOG_NO_LOOP && loop_at(r, loop)->type == type;
}

static tw_status read_loop(reader *r, tw_tog_node *node, tw_error *err) {
    tw_tog_loop *loop = &node->loop;
    const char *type;
    TW_TRY(tw_tog_text(r->fields, "loop_idx", &loop->variable, err));
    loop->variable = kept(r, loop->variable);
    TW_TRY(tw_tog_integer(r->fields, "start", -TW_TOG_LARGEST, TW_TOG_LARGEST, &loop->start, err));
    TW_TRY(tw_tog_integer(r->fields, "end", -TW_TOG_LARGEST, TW_TOG_LARGEST, &loop->end, err));
    TW_TRY(tw_tog_integer(r->fields, "stride", 1, TW_TOG_LARGEST, &loop->stride, err));
    TW_TRY(tw_tog_text(r->fields, "loop_type", &type, err));
    while (loop->type < TW_TOG_PLAIN && strcmp(type, tw_tog_loop_names[loop->type]) != 0)
        loop->type++;
    if (loop_called(r, loop->variable) != TW_TOG_NO_LOOP)
        return tw_fail(err, TW_BAD_INPUT, "an enclosing loop is also called '%s'", loop->variable);
    if (r->open_loops.count == TW_TOG_MAX_DEPTH)
        return tw_fail(err, TW_UNSUPPORTED, "loops nest deeper than the limit of %d",
                       TW_TOG_MAX_DEPTH);
    TW_PUSH(r->arena, r->open_loops, r->graph->nodes.count);
    return TW_OK;
}

static tw_status read_loop_end(reader *r, tw_tog_node *node, tw_error *err) {
    if (!r->open_loops.count)
        return tw_fail(err, TW_BAD_INPUT, "there is no open loop for it to close");
    r->graph->nodes.items[TW_LAST(r->open_loops)].loop.closed_by = r->graph->nodes.count;
    node->depth = --r->open_loops.count;
    return TW_OK;
}

static tw_status read_tensor(reader *r, tw_tog_access *access, tw_error *err) {
    const char *name;
    TW_TRY(tw_tog_text(r->fields, "base_addr", &name, err));
    if (tw_table_get_name(&r->tensors, name) < 0) {
        tw_table_put_name(r->scratch, &r->tensors, name, r->graph->tensors.count);
        TW_PUSH(r->arena, r->graph->tensors, kept(r, name));
    }
    access->tensor = (int)tw_table_get_name(&r->tensors, name);
    return TW_OK;
}

static tw_status read_names(const reader *r, const char *list, tw_strings *names, tw_error *err) {
    TW_TRY(tw_tog_texts(r->fields, list, names, err));
    if (names->count > TW_TOG_MAX_TERMS)
        return tw_fail(err, TW_UNSUPPORTED,
                       TW_TOG_PREFIX "%s has more than the limit of %d entries", list,
                       TW_TOG_MAX_TERMS);
    return TW_OK;
}

static tw_status read_strides(const reader *r, const char *list, tw_int64s *strides,
                              tw_error *err) {
    return tw_tog_integers(r->fields, list, -TW_TOG_LARGEST, TW_TOG_LARGEST, strides, err);
}

static tw_status expect_count(const char *list, int count, const char *other, int expected,
                              tw_error *err) {
    if (count == expected)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   TW_TOG_PREFIX "%s has %d entries, and " TW_TOG_PREFIX "%s has %d", list, count,
                   other, expected);
}

/* The oldest dialect has one list: it starts with the loops' strides, and ends with the tile's. */
static tw_status read_old_strides(const reader *r, int loops, int rank, tw_int64s *of_loops,
                                  tw_int64s *of_tile, tw_error *err) {
    tw_int64s all;
    TW_TRY(read_strides(r, "stride_list", &all, err));
    if (all.count == 1)
        TW_PUSH(r->arena, all, 1);
    if (all.count < loops)
        return expect_count("stride_list", all.count, "loop_idx_list", loops, err);
    rank = (int)tw_min(rank, all.count);
    *of_loops = (tw_int64s){all.items, loops, loops};
    *of_tile = (tw_int64s){rank ? all.items + all.count - rank : NULL, rank, rank};
    return TW_OK;
}

static tw_status read_offset(const reader *r, const tw_strings *names, const tw_int64s *strides,
                             tw_tog_access *access, tw_error *err) {
    TW_TRY(expect_count("loop_stride_list", strides->count, "loop_idx_list", names->count, err));
    for (int i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        tw_tog_term term = {loop_called(r, name), .stride = strides->items[i], .divider = 1};
        if (term.loop == TW_TOG_NO_LOOP &&
            !(name[0] == 'c' && tw_parse_whole(name + 1, &term.constant)))
            return tw_fail(err, TW_BAD_INPUT, "'%s' is not the variable of an enclosing loop",
                           name);
        TW_PUSH(r->arena, access->offset, term);
    }
    return TW_OK;
}

static tw_status pad_in_front(const char *list, const tw_int64s *values, int64_t padding,
                              int64_t *padded, tw_error *err) {
    int missing = TW_TOG_RANK - values->count;
    if (missing < 0)
        return tw_fail(err, TW_BAD_INPUT, TW_TOG_PREFIX "%s has more than %d dimensions", list,
                       TW_TOG_RANK);
    for (int axis = 0; axis < TW_TOG_RANK; axis++)
        padded[axis] = axis < missing ? padding : values->items[axis - missing];
    return TW_OK;
}

static tw_status read_geometry(const reader *r, tw_tog_access *access, tw_error *err) {
    tw_strings loops;
    tw_int64s sizes, of_loops = {0}, of_tile = {0};
    TW_TRY(read_names(r, "loop_idx_list", &loops, err));
    TW_TRY(tw_tog_integers(r->fields, "tile_size", 1, TW_TOG_LARGEST, &sizes, err));
    if (tw_tog_field(r->fields, "stride_list") && !tw_tog_field(r->fields, "tile_stride")) {
        TW_TRY(read_old_strides(r, loops.count, sizes.count, &of_loops, &of_tile, err));
    } else {
        TW_TRY(read_strides(r, "tile_stride", &of_tile, err));
        TW_TRY(read_strides(r, "loop_stride_list", &of_loops, err));
    }
    TW_TRY(pad_in_front("tile_size", &sizes, 1, access->sizes, err));
    TW_TRY(pad_in_front("tile_stride", &of_tile, 0, access->strides, err));
    return read_offset(r, &loops, &of_loops, access, err);
}

static tw_status read_load_key(const reader *r, tw_tog_access *access, tw_error *err) {
    int keyed = access->offset.count;
    for (int i = 0; i < access->offset.count; i++)
        keyed -= is_of_type(r, access->offset.items[i].loop, TW_TOG_INNER);
    for (int i = 0; i < keyed; i++)
        if (is_of_type(r, access->offset.items[i].loop, TW_TOG_ACCUMULATION))
            TW_PUSH(r->arena, access->accumulations, access->offset.items[i].loop);
    tw_strings names;
    tw_int64s strides;
    TW_TRY(read_names(r, "tag_idx_list", &names, err));
    TW_TRY(read_strides(r, "tag_stride_list", &strides, err));
    TW_TRY(expect_count("tag_stride_list", strides.count, "tag_idx_list", names.count, err));
    for (int i = 0; i < names.count; i++) {
        int loop = loop_called(r, names.items[i]);
        if (loop != TW_TOG_NO_LOOP)
            TW_PUSH(r->arena, access->tag,
                    (tw_tog_term){loop, .stride = strides.items[i],
                                  .divider =
                                      tw_min(loop_at(r, loop)->stride, r->graph->systolic_size)});
    }
    return TW_OK;
}

static tw_status read_transfer(reader *r, tw_tog_node *node, tw_error *err) {
    tw_tog_access *access = &node->access;
    int64_t is_async = 0, is_indirect = 0;
    TW_TRY(read_tensor(r, access, err));
    TW_TRY(tw_tog_integer(r->fields, "element_size", 1, 1 << 20, &access->element_size, err));
    TW_TRY(tw_tog_optional(r->fields, "is_async", 0, 1, &is_async, err));
    TW_TRY(tw_tog_optional(r->fields, "indirect_mode", 0, 1, &is_indirect, err));
    access->is_async = is_async && node->kind == TW_TOG_LOAD;
    access->is_indirect = is_indirect;
    TW_TRY(read_geometry(r, access, err));
    return node->kind == TW_TOG_LOAD ? read_load_key(r, access, err) : TW_OK;
}

/* The entries that are not accumulation variables pair up with the strides that are not -1. */
static tw_status read_wait(reader *r, tw_tog_node *node, tw_error *err) {
    tw_strings names;
    tw_int64s strides, dividers;
    TW_TRY(read_tensor(r, &node->access, err));
    TW_TRY(read_names(r, "tag_idx_list", &names, err));
    TW_TRY(read_strides(r, "tag_stride_list", &strides, err));
    TW_TRY(tw_tog_integers(r->fields, "tag_divider_list", 1, TW_TOG_LARGEST, &dividers, err));
    TW_TRY(expect_count("tag_stride_list", strides.count, "tag_idx_list", names.count, err));
    TW_TRY(expect_count("tag_divider_list", dividers.count, "tag_idx_list", names.count, err));
    for (int i = 0, next = 0; i < names.count; i++) {
        int loop = loop_called(r, names.items[i]);
        if (is_of_type(r, loop, TW_TOG_ACCUMULATION)) {
            TW_PUSH(r->arena, node->access.accumulations, loop);
            continue;
        }
        while (next < strides.count && strides.items[next] == -1)
            next++;
        if (loop != TW_TOG_NO_LOOP && next < strides.count)
            TW_PUSH(
                r->arena, node->access.tag,
                (tw_tog_term){loop, .stride = strides.items[next], .divider = dividers.items[i]});
        next++;
    }
    return TW_OK;
}

static tw_status read_compute(reader *r, tw_tog_node *node, tw_error *err) {
    int64_t type;
    TW_TRY(tw_tog_integer(r->fields, "cycle", 0, TW_TOG_MOST_CYCLES, &node->compute.cycles, err));
    TW_TRY(
        tw_tog_optional(r->fields, "overlapping_cycle", 0, INT64_MAX, &node->compute.overlap, err));
    TW_TRY(tw_tog_integer(r->fields, "compute_type", 0, TW_TOG_PRELOAD, &type, err));
    node->compute.overlap = tw_min(node->compute.overlap, node->compute.cycles);
    node->compute.type = (tw_tog_compute_type)type;
    return TW_OK;
}

static tw_status read_stonne(reader *r, tw_tog_node *node, tw_error *err) {
    const char *operation;
    node->stonne = r->fields;
    return tw_tog_text(r->fields, "stonne_operation", &operation, err);
}

static tw_status read_trace_transfer(reader *r, tw_tog_node *node, tw_error *err) {
    return tw_tog_integers(r->fields, "trace_address", 0, TW_TOG_LARGEST, &node->addresses, err);
}

static tw_status read_trace_compute(reader *r, tw_tog_node *node, tw_error *err) {
    return tw_tog_integer(r->fields, "trace_compute_cycle", 0, TW_TOG_MOST_CYCLES,
                          &node->compute.cycles, err);
}

static tw_status (*const node_readers[TW_TOG_KINDS])(reader *, tw_tog_node *, tw_error *) = {
    [TW_TOG_LOOP] = read_loop,
    [TW_TOG_LOOP_END] = read_loop_end,
    [TW_TOG_LOAD] = read_transfer,
    [TW_TOG_STORE] = read_transfer,
    [TW_TOG_WAIT] = read_wait,
    [TW_TOG_COMPUTE] = read_compute,
    [TW_TOG_STONNE] = read_stonne,
    [TW_TOG_TRACE_LOAD] = read_trace_transfer,
    [TW_TOG_TRACE_STORE] = read_trace_transfer,
    [TW_TOG_TRACE_COMPUTE] = read_trace_compute};

static tw_status read_edges(reader *r, const tw_onnx_node *source, tw_tog_node *node,
                            tw_error *err) {
    int number = r->graph->nodes.count;
    for (int i = 0; i < source->inputs.count; i++) {
        int64_t input = tw_table_get_name(&r->producers, source->inputs.items[i]);
        if (input < 0)
            return tw_fail(err, TW_BAD_INPUT, "its input '%s' is not the output of an earlier node",
                           source->inputs.items[i]);
        if (r->last_user[input] != number)
            TW_PUSH(r->arena, node->inputs, (int)input);
        r->last_user[input] = number;
    }
    for (int i = 0; i < source->outputs.count; i++)
        tw_table_put_name(r->scratch, &r->producers, source->outputs.items[i], number);
    return TW_OK;
}

static tw_status read_node(reader *r, const tw_onnx_node *source, tw_tog_node *node,
                           tw_error *err) {
    while (node->kind < TW_TOG_KINDS && strcmp(source->op, tw_tog_op_names[node->kind]) != 0)
        node->kind++;
    if (node->kind == TW_TOG_KINDS)
        return tw_fail(err, TW_BAD_INPUT, "there is no node type '%s'; the nearest is '%s'",
                       source->op, tw_nearest(source->op, tw_tog_op_names, TW_TOG_KINDS));
    if (node->kind > TW_TOG_LOOP_END && (node->kind >= TW_TOG_STONNE) != r->graph->is_stonne)
        return tw_fail(err, TW_BAD_INPUT, "a %s needs a graph whose stonneGraph is %d", source->op,
                       !r->graph->is_stonne);
    r->fields = &source->attributes;
    TW_TRY(read_edges(r, source, node, err));
    return node_readers[node->kind](r, node, err);
}

static tw_status read_metadata(const tw_onnx_model *model, const char *key, int64_t least,
                               int64_t most, int64_t *value, tw_error *err) {
    for (int i = 0; i < model->metadata.count; i++)
        if (strcmp(model->metadata.items[i].key, key) == 0 &&
            tw_parse_whole(model->metadata.items[i].value, value) && *value >= least &&
            *value <= most)
            return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   "%s: a TOG needs the metadata '%s', a whole number from %" PRId64 " to %" PRId64,
                   model->path, key, least, most);
}

/* Each loop that makes subgraphs must be all that its level holds. */
static tw_status find_outer_loops(tw_tog_graph *graph, tw_error *err) {
    const tw_tog_node *nodes = graph->nodes.items;
    for (int first = 0, end = graph->nodes.count;; first++, end--) {
        int loop = first;
        while (loop < end && nodes[loop].kind != TW_TOG_LOOP)
            loop++;
        if (loop < end && nodes[loop].loop.type != TW_TOG_OUTER && first == 0)
            return tw_tog_fail(graph, &nodes[loop], err, "the first loop must be an outer_loop");
        if (loop == end || nodes[loop].loop.type != TW_TOG_OUTER)
            return TW_OK;
        int after = nodes[loop].loop.closed_by + 1;
        if (loop > first || after < end)
            return tw_tog_fail(graph, &nodes[loop > first ? first : after], err,
                               "it stands beside the outer loop '%s', and must be inside it",
                               nodes[loop].name);
        graph->outer_loops++;
    }
}

static tw_status read_nodes(reader *r, const tw_onnx_graph *source, tw_error *err) {
    tw_tog_graph *graph = r->graph;
    graph->nodes.items = TW_NEW(r->arena, tw_tog_node, source->nodes.count);
    graph->nodes.capacity = source->nodes.count;
    r->last_user = TW_NEW(r->scratch, int, source->nodes.count);
    for (int i = 0; i < source->nodes.count; i++, graph->nodes.count++) {
        const tw_onnx_node *given = &source->nodes.items[i];
        const tw_onnx_attribute *name = tw_tog_field(&given->attributes, "name");
        tw_tog_node *node = &graph->nodes.items[i];
        node->name = name && *name->text ? kept(r, name->text)
                                         : tw_format(r->arena, "%s%d", given->op, i + 1);
        node->depth = r->open_loops.count;
        if (read_node(r, given, node, err) != TW_OK)
            return tw_tog_context(graph, node, err);
    }
    if (r->open_loops.count)
        return tw_tog_fail(graph, &graph->nodes.items[TW_LAST(r->open_loops)], err,
                           "no loop_end_node closes this loop");
    return TW_OK;
}

tw_status tw_tog_read(tw_arena *arena, const char *path, tw_tog_size_unit unit, tw_tog_graph *graph,
                      tw_strings *warnings, tw_error *err) {
    reader r = {arena, tw_arena_create(arena), .graph = graph};
    tw_onnx_model *model;
    TW_TRY(tw_onnx_read(r.scratch, path, &model, err));
    *graph = (tw_tog_graph){.path = path,
                            .name = *model->graph.name ? kept(&r, model->graph.name) : "?"};
    int64_t is_stonne = 0;
    TW_TRY(read_metadata(model, "systolic_size", 1, 1 << 20, &graph->systolic_size, err));
    TW_TRY(read_metadata(model, "stonneGraph", 0, 1, &is_stonne, err));
    graph->is_stonne = is_stonne;
    TW_TRY(read_nodes(&r, &model->graph, err));
    TW_TRY(tw_tog_sizes_to_bytes(arena, model, unit, graph, warnings, err));
    /* The parsed file is far larger than the graph, and only STONNE's nodes point into it. */
    if (!graph->is_stonne)
        tw_arena_destroy(r.scratch);
    return find_outer_loops(graph, err);
}
