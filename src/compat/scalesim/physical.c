#include "compat/scalesim/physical.h"

#include "base/integer.h"
#include "base/table.h"
#include "base/text.h"
#include "graph/build.h"

#include <math.h>

enum { INTEGER_DEVIATION = 32 };

static tw_id seeded_weights(tw_builder *b, const tw_type *type, int line) {
    double fan_in = (double)tw_elements(type) / (double)type->dims[type->rank - 1];
    tw_data data = {.kind = TW_DATA_SEEDED,
                    .seed = (uint64_t)line,
                    .deviation =
                        tw_dtypes[type->dtype].is_float ? 1 / sqrt(fan_in) : INTEGER_DEVIATION};
    tw_id weights = tw_constant(b, type, &data);
    const char *layer = b->graph->layers.items[b->layer].name;
    tw_name_value(b, weights, tw_format(b->graph->arena, "%s.filter", layer));
    return weights;
}

static tw_id add_gemm(tw_builder *b, const char *input, const tw_ss_layer *layer, tw_dtype dtype) {
    const tw_ss_shape *s = &layer->shape;
    tw_id x = tw_input(b, input, &(tw_type){dtype, 2, {layer->batch * s->height, s->width}});
    return tw_matmul(b, x,
                     seeded_weights(b, &(tw_type){dtype, 2, {s->width, s->filters}}, layer->line));
}

/* Zeros after the input give the rounded-up output that the topology stands for. */
static tw_window window_over(int64_t input, int64_t filter, int64_t stride) {
    return (tw_window){.taps = filter,
                       .stride = stride,
                       .dilation = 1,
                       .after = tw_round_up(input - filter, stride) - (input - filter),
                       .spread = 1};
}

static tw_id add_conv(tw_builder *b, const char *input, const tw_ss_layer *layer, tw_dtype dtype) {
    const tw_ss_shape *s = &layer->shape;
    int64_t groups = layer->depthwise ? s->channels : 1;
    tw_type weights = {
        dtype, 4, {s->filter_height, s->filter_width, s->channels / groups, s->filters * groups}};
    tw_window along[] = {window_over(s->height, s->filter_height, s->stride),
                         window_over(s->width, s->filter_width, s->stride)};
    tw_id x =
        tw_input(b, input, &(tw_type){dtype, 4, {layer->batch, s->height, s->width, s->channels}});
    return tw_conv(b, x, seeded_weights(b, &weights, layer->line), along, groups);
}

static const char *unique_name(tw_arena *arena, tw_table *taken, const tw_ss_layer *layer) {
    const char *name = layer->name;
    while (!*name || tw_table_get_name(taken, name) >= 0)
        name = tw_format(arena, "%s@%d", *name ? name : "layer", layer->line);
    tw_table_put_name(arena, taken, name, 0);
    return name;
}

static bool states_sparsity(const tw_ss_topology *topology) {
    for (int i = 0; i < topology->layers.count; i++)
        if (topology->layers.items[i].shape.block > 1)
            return true;
    return false;
}

tw_status tw_ss_topology_graph(tw_arena *arena, const tw_ss_topology *topology, tw_dtype dtype,
                               tw_ratio sparsest, tw_graph **graph, tw_strings *notes,
                               tw_error *err) {
    *graph = tw_graph_create(arena, topology->path);
    tw_builder b = tw_builder_create(*graph, err);
    tw_table taken = {0};
    bool is_conv = topology->kind == TW_SS_CONV, has_ratios = states_sparsity(topology);
    for (int i = 0; i < topology->layers.count; i++) {
        const tw_ss_layer *layer = &topology->layers.items[i];
        const char *name = unique_name(arena, &taken, layer);
        const char *input = tw_format(arena, "%s.ifmap", name);
        tw_begin_layer(&b, name, is_conv ? "Conv" : "MatMul");
        tw_id result = (is_conv ? add_conv : add_gemm)(&b, input, layer, dtype);
        tw_output(&b, tw_format(arena, "%s.ofmap", name), result);
        if (b.status != TW_OK)
            return tw_context(err, "%s:%d", topology->path, layer->line);
        tw_ratio own = {layer->shape.kept, layer->shape.block};
        if (has_ratios)
            TW_LAST((*graph)->layers).sparsity = own;
        if (own.kept * sparsest.of < sparsest.kept * own.of)
            TW_PUSH(arena, *notes,
                    tw_format(arena,
                              "%s:%d: the layer is timed as %" PRId64 ":%" PRId64
                              ", as the chip's matrix.sparsity skips no more",
                              topology->path, layer->line, sparsest.kept, sparsest.of));
    }
    return TW_OK;
}

const char *tw_ss_chip_text(tw_arena *arena, const tw_ss_config *config, tw_strings *notes) {
    int64_t words = 0, width = 0;
    for (int i = 0; i < TW_SS_OPERANDS; i++) {
        words += config->buffers[i].words;
        width += config->buffers[i].width;
    }
    if (!config->user_bandwidth) /* a byte for each row and column, and a sum for each column */
        width = config->rows + 5 * config->cols;
    TW_PUSH(arena, *notes,
            tw_format(arena,
                      "the SCALE-Sim configuration is taken as an int8 chip at 1 GHz with one "
                      "scratchpad of %s and %" PRId64 " B/cycle of DRAM; --set changes that",
                      tw_bytes_text(arena, words), width));
    return tw_format(arena,
                     "version: 1\n"
                     "clock: 1 GHz\n"
                     "matrix: {rows: %" PRId64 ", cols: %" PRId64 ", dataflow: %s,\n"
                     "         input: int8, accumulate: int32, packing: 1, sparsity: '%s'}\n"
                     "vector: {lanes: %" PRId64 "}\n"
                     "scratchpad: {size: %" PRId64 " B}\n"
                     "dram: {bandwidth: %" PRId64 " B/cycle, size: 1024 GiB}\n",
                     config->rows, config->cols, tw_ss_dataflows[config->dataflow],
                     config->sparse ? "2:4" : "1:1", config->cols, words, width);
}
