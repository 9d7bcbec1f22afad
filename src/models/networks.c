#include "models/networks.h"

#include "base/table.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static const char *layer_name(const tw_net_builder *net) {
    return TW_LAST(net->b.graph->layers).name;
}

tw_id tw_net_weight(tw_net_builder *net, const char *role, int rank, const int64_t *dims,
                    double mean, double deviation) {
    const char *name = tw_format(net->b.graph->arena, "%s.%s", layer_name(net), role);
    tw_type type = {.dtype = TW_F32, .rank = rank};
    memcpy(type.dims, dims, (size_t)rank * sizeof *dims);
    tw_data data = {.kind = TW_DATA_SEEDED,
                    .seed = tw_hash(name, strlen(name)),
                    .mean = mean,
                    .deviation = deviation};
    tw_id weight = tw_constant(&net->b, &type, &data);
    tw_name_value(&net->b, weight, name);
    return weight;
}

tw_id tw_net_end_layer(tw_net_builder *net, tw_id value) {
    tw_name_value(&net->b, value, layer_name(net));
    return value;
}

tw_id tw_net_linear(tw_net_builder *net, const char *name, tw_id x, int64_t features) {
    tw_builder *b = &net->b;
    tw_type type = tw_type_of(b, x);
    int64_t dims[] = {type.rank > 0 ? type.dims[type.rank - 1] : 1, features};
    tw_begin_layer(b, name, "Gemm");
    tw_id weight = tw_net_weight(net, "weight", 2, dims, 0, 1 / sqrt((double)dims[0]));
    tw_id bias = tw_net_weight(net, "bias", 1, &features, 0, 0.02);
    return tw_net_end_layer(net, tw_binary(b, TW_FN_ADD, tw_matmul(b, x, weight), bias));
}
