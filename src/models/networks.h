/* What the built-in networks are made of. */
#ifndef TW_MODELS_NETWORKS_H
#define TW_MODELS_NETWORKS_H

#include "graph/build.h"
#include "models/builtin.h"

typedef struct {
    tw_builder b;
    tw_builtin_options options;
} tw_network;

/* A seeded f32 constant named after the current layer: "conv1.weight". */
tw_id tw_network_weight(tw_network *net, const char *role, int rank, const int64_t *dims,
                        double mean, double deviation);
/* Names a value after the current layer. */
tw_id tw_network_end_layer(tw_network *net, tw_id value);
/* A whole layer, of x * weight + bias. */
tw_id tw_network_linear(tw_network *net, const char *name, tw_id x, int64_t features);

void tw_network_resnet18(tw_network *net);
void tw_network_resnet50(tw_network *net);
void tw_network_mobilenet(tw_network *net);
void tw_network_bert_base(tw_network *net);

#endif
