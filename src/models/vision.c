/* ResNet (He et al., 2015, with the stride on the 3x3 convolution) and MobileNetV2 (Sandler et al.,
 * 2018), for 224x224 images. Batch normalisation is taken as folded into the convolutions. */
#include "base/text.h"
#include "models/networks.h"

#include <math.h>

typedef enum { LINEAR, RELU, RELU6 } activation;

typedef struct {
    int64_t channels, taps, stride;
    activation then;
    bool is_depthwise;
} convolution;

static const char *within(tw_net_builder *net, const char *block, const char *part) {
    return tw_format(net->b.graph->arena, "%s.%s", block, part);
}

static tw_id activate(tw_net_builder *net, const char *name, tw_id x, activation kind) {
    if (kind == LINEAR)
        return x;
    tw_begin_layer(&net->b, within(net, name, "relu"), kind == RELU ? "Relu" : "Clip");
    x = tw_binary_number(&net->b, TW_FN_MAX, x, 0);
    return tw_net_end_layer(net, kind == RELU6 ? tw_binary_number(&net->b, TW_FN_MIN, x, 6) : x);
}

static int64_t channels_of(const tw_net_builder *net, tw_id x) {
    return tw_type_of(&net->b, x).dims[3];
}

static tw_window centred(int64_t taps, int64_t stride) {
    return (tw_window){taps, stride, 1, taps / 2, taps / 2, 1};
}

static tw_id convolve(tw_net_builder *net, const char *name, tw_id x, convolution c) {
    tw_builder *b = &net->b;
    int64_t dims[] = {c.taps, c.taps, c.is_depthwise ? 1 : channels_of(net, x), c.channels};
    /* An activation halves the variance, and a linear branch is added to a shortcut. */
    double variance = (c.then == LINEAR ? 0.4 : 2) / (double)(c.taps * c.taps * dims[2]);
    tw_window along[] = {centred(c.taps, c.stride), centred(c.taps, c.stride)};
    tw_begin_layer(b, name, "Conv");
    tw_id weight = tw_net_weight(net, "weight", 4, dims, 0, sqrt(variance));
    tw_id bias = tw_net_weight(net, "bias", 1, &c.channels, 0, 0.02);
    x = tw_conv(b, x, weight, along, c.is_depthwise ? c.channels : 1);
    return activate(net, name, tw_net_end_layer(net, tw_binary(b, TW_FN_ADD, x, bias)), c.then);
}

static tw_id add_shortcut(tw_net_builder *net, const char *block, tw_id x, tw_id shortcut) {
    tw_begin_layer(&net->b, within(net, block, "add"), "Add");
    return tw_net_end_layer(net, tw_binary(&net->b, TW_FN_ADD, x, shortcut));
}

static tw_id image(tw_net_builder *net) {
    tw_begin_layer(&net->b, "input", "Input");
    tw_id x = tw_input(&net->b, "input", &(tw_type){TW_F32, 4, {net->options.batch, 3, 224, 224}});
    return tw_transpose(&net->b, x, (int[]){0, 2, 3, 1});
}

static void classify(tw_net_builder *net, tw_id x) {
    tw_builder *b = &net->b;
    tw_begin_layer(b, "avgpool", "GlobalAveragePool");
    int64_t dims[] = {net->options.batch, channels_of(net, x)};
    x = tw_net_end_layer(net, tw_reshape(b, tw_mean(b, x, 1U << 1 | 1U << 2), 2, dims));
    tw_output(b, "logits", tw_net_linear(net, "fc", x, 1000));
}

static tw_id residual_block(tw_net_builder *net, const char *name, tw_id x, int64_t width,
                            int64_t stride, bool is_bottleneck) {
    const convolution basic[] = {{width, 3, stride, RELU, false}, {width, 3, 1, LINEAR, false}};
    const convolution bottleneck[] = {{width, 1, 1, RELU, false},
                                      {width, 3, stride, RELU, false},
                                      {4 * width, 1, 1, LINEAR, false}};
    static const char *const parts[] = {"conv1", "conv2", "conv3"};
    tw_id y = x;
    for (int i = 0; i < (is_bottleneck ? 3 : 2); i++)
        y = convolve(net, within(net, name, parts[i]), y, is_bottleneck ? bottleneck[i] : basic[i]);
    if (stride > 1 || channels_of(net, x) != channels_of(net, y))
        x = convolve(net, within(net, name, "downsample"), x,
                     (convolution){channels_of(net, y), 1, stride, LINEAR, false});
    return activate(net, name, add_shortcut(net, name, y, x), RELU);
}

static void resnet(tw_net_builder *net, const int blocks[4], bool is_bottleneck) {
    tw_builder *b = &net->b;
    tw_id x = convolve(net, "conv1", image(net), (convolution){64, 7, 2, RELU, false});
    tw_begin_layer(b, "maxpool", "MaxPool");
    x = tw_window_reduce(b, TW_REDUCE_MAX, x, (tw_window[]){centred(3, 2), centred(3, 2)});
    tw_net_end_layer(net, x);
    for (int stage = 0; stage < 4; stage++)
        for (int i = 0; i < blocks[stage]; i++)
            x = residual_block(net, tw_format(b->graph->arena, "layer%d.%d", stage + 1, i), x,
                               64 << stage, stage > 0 && i == 0 ? 2 : 1, is_bottleneck);
    classify(net, x);
}

void tw_net_resnet18(tw_net_builder *net) {
    resnet(net, (int[]){2, 2, 2, 2}, false);
}

void tw_net_resnet50(tw_net_builder *net) {
    resnet(net, (int[]){3, 4, 6, 3}, true);
}

static tw_id inverted_block(tw_net_builder *net, const char *name, tw_id x, int64_t expansion,
                            int64_t channels, int64_t stride) {
    int64_t width = channels_of(net, x) * expansion;
    tw_id y = x;
    if (expansion > 1)
        y = convolve(net, within(net, name, "expand"), y, (convolution){width, 1, 1, RELU6, false});
    y = convolve(net, within(net, name, "depthwise"), y,
                 (convolution){width, 3, stride, RELU6, true});
    y = convolve(net, within(net, name, "project"), y,
                 (convolution){channels, 1, 1, LINEAR, false});
    return stride == 1 && channels == channels_of(net, x) ? add_shortcut(net, name, y, x) : y;
}

void tw_net_mobilenet(tw_net_builder *net) {
    static const struct {
        int expansion, channels, blocks, stride;
    } stages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                  {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
    tw_id x = convolve(net, "conv1", image(net), (convolution){32, 3, 2, RELU6, false});
    for (int stage = 0, block = 1; stage < TW_LENGTH(stages); stage++)
        for (int i = 0; i < stages[stage].blocks; i++)
            x = inverted_block(net, tw_format(net->b.graph->arena, "block%d", block++), x,
                               stages[stage].expansion, stages[stage].channels,
                               i == 0 ? stages[stage].stride : 1);
    classify(net, convolve(net, "conv2", x, (convolution){1280, 1, 1, RELU6, false}));
}
