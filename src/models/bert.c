/* BERT-base (Devlin et al., 2018): from token numbers to the last hidden state, with no padding
 * mask and every token in the first segment. */
#include "base/integer.h"
#include "base/text.h"
#include "models/networks.h"

#include <math.h>

enum { BLOCKS = 12, WIDTH = 768, HEADS = 12, INNER = 3072, VOCABULARY = 30522, POSITIONS = 512 };

static const char *part_name(tw_net_builder *net, int block, const char *part) {
    return tw_format(net->b.graph->arena, "layer%d.%s", block, part);
}

static tw_id add_and_normalise(tw_net_builder *net, const char *name, tw_id x, tw_id y) {
    tw_builder *b = &net->b;
    tw_begin_layer(b, name, "LayerNormalization");
    tw_id scale = tw_net_weight(net, "weight", 1, (int64_t[]){WIDTH}, 1, 0.02);
    tw_id shift = tw_net_weight(net, "bias", 1, (int64_t[]){WIDTH}, 0, 0.02);
    x = tw_normalise(b, tw_binary(b, TW_FN_ADD, x, y), 1U << 2, 1e-12, true);
    x = tw_binary(b, TW_FN_MUL, x, scale);
    return tw_net_end_layer(net, tw_binary(b, TW_FN_ADD, x, shift));
}

static tw_id project_heads(tw_net_builder *net, const char *name, tw_id x, const int *order) {
    int64_t dims[] = {net->options.batch, net->options.sequence, HEADS, WIDTH / HEADS};
    x = tw_reshape(&net->b, tw_net_linear(net, name, x, WIDTH), 4, dims);
    return tw_transpose(&net->b, x, order);
}

static tw_id attend(tw_net_builder *net, int block, tw_id x) {
    static const int by_head[] = {0, 2, 1, 3}, tokens_last[] = {0, 2, 3, 1};
    tw_builder *b = &net->b;
    tw_type type = tw_type_of(b, x);
    tw_id query = project_heads(net, part_name(net, block, "query"), x, by_head);
    tw_id key = project_heads(net, part_name(net, block, "key"), x, tokens_last);
    tw_id value = project_heads(net, part_name(net, block, "value"), x, by_head);
    tw_begin_layer(b, part_name(net, block, "scores"), "MatMul");
    x = tw_binary_number(b, TW_FN_MUL, tw_matmul(b, query, key), sqrt((double)HEADS / WIDTH));
    tw_net_end_layer(net, x);
    tw_begin_layer(b, part_name(net, block, "softmax"), "Softmax");
    x = tw_net_end_layer(net, tw_softmax(b, x, 1U << 3));
    tw_begin_layer(b, part_name(net, block, "context"), "MatMul");
    x = tw_transpose(b, tw_matmul(b, x, value), by_head);
    x = tw_net_end_layer(net, tw_reshape(b, x, type.rank, type.dims));
    return tw_net_linear(net, part_name(net, block, "attention_output"), x, WIDTH);
}

static tw_id feed_forward(tw_net_builder *net, int block, tw_id x) {
    x = tw_net_linear(net, part_name(net, block, "intermediate"), x, INNER);
    tw_begin_layer(&net->b, part_name(net, block, "gelu"), "Gelu");
    x = tw_net_end_layer(net, tw_gelu(&net->b, x, false));
    return tw_net_linear(net, part_name(net, block, "output"), x, WIDTH);
}

static tw_id embed(tw_net_builder *net) {
    tw_builder *b = &net->b;
    int64_t sequence = net->options.sequence;
    tw_begin_layer(b, "embeddings", "Gather");
    tw_id tokens = tw_input(b, "input_ids", &(tw_type){TW_I64, 2, {net->options.batch, sequence}});
    tw_id words = tw_net_weight(net, "words", 2, (int64_t[]){VOCABULARY, WIDTH}, 0, 0.02);
    tw_id places = tw_net_weight(net, "positions", 2, (int64_t[]){POSITIONS, WIDTH}, 0, 0.02);
    tw_id x = tw_net_end_layer(net, tw_gather(b, words, tokens, 0));
    return add_and_normalise(net, "embeddings.norm", x, tw_slice_axis(b, places, 0, 0, sequence));
}

void tw_net_bert_base(tw_net_builder *net) {
    if (net->options.sequence > POSITIONS)
        tw_build_fail(&net->b, TW_BAD_INPUT, "a sequence has at most %d tokens, not %" PRId64,
                      POSITIONS, net->options.sequence);
    tw_id x = embed(net);
    for (int i = 0; i < BLOCKS; i++) {
        x = add_and_normalise(net, part_name(net, i, "attention_norm"), attend(net, i, x), x);
        x = add_and_normalise(net, part_name(net, i, "output_norm"), feed_forward(net, i, x), x);
    }
    tw_output(&net->b, "last_hidden_state", x);
}
