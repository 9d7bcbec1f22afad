/* What the built-in networks are made of. */
#ifndef TW_MODELS_NETWORKS_H
#define TW_MODELS_NETWORKS_H

#include "graph/build.h"
#include "models/builtin.h"

typedef struct {
    tw_builder b;
    tw_builtin_options options;
} tw_net_builder;

/* A seeded f32 constant named after the current layer: "conv1.weight". */
tw_id tw_net_weight(tw_net_builder *net, const char *role, int rank, const int64_t *dims,
                    double mean, double deviation);
/* Names a value after the current layer. */
tw_id tw_net_end_layer(tw_net_builder *net, tw_id value);
/* A whole layer, of x * weight + bias. */
tw_id tw_net_linear(tw_net_builder *net, const char *name, tw_id x, int64_t features);

void tw_net_resnet18(tw_net_builder *net);
void tw_net_resnet50(tw_net_builder *net);
void tw_net_mobilenet(tw_net_builder *net);
void tw_net_bert_base(tw_net_builder *net);

#endif
