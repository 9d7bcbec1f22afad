#include "compat/tog/size_unit.h"

#include "base/integer.h"

#include <string.h>

enum { WIDEST_BYTES = 8 }; /* of any type that PyTorchSim compiles */

static tw_status read_stated(const tw_onnx_model *file, tw_tog_size_unit *unit, tw_error *err) {
    for (int i = 0; i < file->metadata.count; i++) {
        const tw_onnx_property *property = &file->metadata.items[i];
        if (strcmp(property->key, TW_TOG_SIZE_UNIT_KEY) != 0)
            continue;
        bool is_bits = strcmp(property->value, tw_tog_size_unit_names[TW_TOG_BITS]) == 0;
        if (!is_bits && strcmp(property->value, tw_tog_size_unit_names[TW_TOG_BYTES]) != 0)
            return tw_fail(err, TW_BAD_INPUT, "%s: the metadata '%s' is bits or bytes, not '%.40s'",
                           file->path, property->key, property->value);
        *unit = is_bits ? TW_TOG_BITS : TW_TOG_BYTES;
    }
    return TW_OK;
}

static tw_tog_size_unit infer(tw_arena *arena, const tw_tog_graph *graph, tw_strings *warnings) {
    int64_t least = INT64_MAX, most = 0;
    for (int i = 0; i < graph->nodes.count; i++)
        if (tw_tog_is_transfer(&graph->nodes.items[i])) {
            least = tw_min(least, graph->nodes.items[i].access.element_size);
            most = tw_max(most, graph->nodes.items[i].access.element_size);
        }
    if (least == WIDEST_BYTES && most == WIDEST_BYTES)
        TW_PUSH(arena, *warnings,
                tw_format(arena,
                          "%s: every element_size is 8, which is taken as bytes but may be bits; "
                          "say which with --element-bytes or --element-bits",
                          graph->path));
    return most > WIDEST_BYTES ? TW_TOG_BITS : TW_TOG_BYTES;
}

tw_status tw_tog_sizes_to_bytes(tw_arena *arena, const tw_onnx_model *file, tw_tog_size_unit given,
                                tw_tog_graph *graph, tw_strings *warnings, tw_error *err) {
    graph->size_unit = given;
    TW_TRY(read_stated(file, &graph->size_unit, err));
    if (graph->size_unit == TW_TOG_UNSTATED)
        graph->size_unit = infer(arena, graph, warnings);
    const char *packed = NULL;
    for (int i = 0; graph->size_unit == TW_TOG_BITS && i < graph->nodes.count; i++) {
        tw_tog_node *node = &graph->nodes.items[i];
        if (!tw_tog_is_transfer(node))
            continue;
        if (node->access.element_size % 8 && !packed)
            packed = node->name;
        node->access.element_size = tw_ceil_div(node->access.element_size, 8);
    }
    if (packed)
        TW_PUSH(arena, *warnings,
                tw_format(arena, "%s: node '%s': its element size is rounded up to whole bytes",
                          graph->path, packed));
    return TW_OK;
}
