#include "formats/onnx/ops/indexing.h"

/* Before opset 13 the axis is the first of several, which run to the end. */
static unsigned class_axes(tw_site *s) {
    int rank = rank_of(s, s->in[0]);
    return s->opset < 13 ? axis_range(tw_attr_axis(s, 1, rank), rank)
                         : 1U << tw_attr_axis(s, -1, rank);
}

static tw_id softmax(tw_site *s) {
    return tw_softmax(s->b, s->in[0], class_axes(s));
}

static tw_id log_softmax(tw_site *s) {
    return tw_log_softmax(s->b, s->in[0], class_axes(s));
}

static tw_id hardmax(tw_site *s) {
    tw_type classes = tw_site_type(s, s->in[0]);
    unsigned axes = class_axes(s);
    for (int i = 0; i < classes.rank; i++)
        classes.dims[i] = axes >> i & 1 ? classes.dims[i] : 1;
    tw_id places = shaped(s, tw_count_along(s, tw_elements(&classes), 0, 1), classes);
    tw_id winner = tw_reduce(s->b, TW_REDUCE_ARGMAX, s->in[0], axes);
    return cast(s, combine(s, TW_FN_EQUAL, places, winner), classes.dtype);
}

static tw_id likelihood_loss_of(tw_site *s, tw_id log_probabilities) {
    tw_id labels = cast(s, s->in[1], TW_I64), zero = like(s, log_probabilities, 0);
    tw_id ignored = tw_number(s->b, TW_BOOL, 0);
    if (tw_has_attr(s, "ignore_index"))
        ignored = with_number(s, TW_FN_EQUAL, labels, (double)tw_attr_int(s, "ignore_index", 0));
    labels = choose(s, ignored, like(s, labels, 0), labels);
    tw_id picked = tw_gather_elements(s, log_probabilities, tw_insert_axis(s, labels, 1), 1);
    tw_id weights = has_input(s, 2) ? tw_gather(s->b, s->in[2], labels, 0)
                                    : expanded(s, like(s, zero, 1), tw_site_type(s, labels));
    tw_id losses = multiply(s, apply(s, TW_FN_NEG, tw_drop_axes(s, picked, 2)), weights);
    losses = choose(s, ignored, zero, losses);
    enum { MEAN, SUM, NONE };
    int reduction = tw_attr_choice(s, "reduction", "mean sum none");
    if (reduction == NONE)
        return losses;
    unsigned all = axis_range(0, rank_of(s, losses));
    tw_id total = sum_over(s, losses, all);
    if (reduction == MEAN)
        total = divide(s, total, sum_over(s, choose(s, ignored, zero, weights), all));
    return tw_drop_axes(s, total, all);
}

static tw_id likelihood_loss(tw_site *s) {
    return likelihood_loss_of(s, s->in[0]);
}

static tw_id cross_entropy_loss(tw_site *s) {
    unsigned classes = 1U << tw_site_axis(s, 1, rank_of(s, s->in[0]));
    tw_id log_probabilities = tw_log_softmax(s->b, s->in[0], classes);
    tw_site_output(s, 1, log_probabilities);
    return likelihood_loss_of(s, log_probabilities);
}

static const tw_onnx_operator rows[] = {
    {"Hardmax", hardmax, .inputs = {1, 1}},
    {"LogSoftmax", log_softmax, .inputs = {1, 1}, .in_f32 = true},
    {"NegativeLogLikelihoodLoss", likelihood_loss, .inputs = {2, 3}, .in_f32 = true},
    {"Softmax", softmax, .inputs = {1, 1}, .in_f32 = true},
    {"SoftmaxCrossEntropyLoss", cross_entropy_loss, .inputs = {2, 3}, .in_f32 = true},
};
TW_ONNX_FAMILY(softmax, "Softmax and losses", rows);
