#include "train/loss.h"

const char *const tw_loss_names[TW_LOSS_COUNT + 1] = {"cross-entropy", "squared-error"};

tw_type tw_class_numbers_type(const tw_type *prediction) {
    tw_type type = *prediction;
    type.dtype = TW_I64;
    type.dims[type.rank - 1] = 1;
    return type;
}

static tw_id weighted_mean(tw_builder *b, tw_id x, tw_id shares) {
    tw_type type = tw_type_of(b, x);
    tw_id rows = tw_reshape(b, tw_mean(b, x, (1U << type.rank) - 2), 1, type.dims);
    tw_id sum = tw_reduce(b, TW_REDUCE_SUM, tw_binary(b, TW_FN_MUL, rows, shares), 1);
    return tw_reshape(b, sum, 0, NULL);
}

/* Works on shifted logits, so that no probability is ever rounded to 0 and its logarithm taken. */
static tw_score cross_entropy(tw_builder *b, tw_id logits, tw_id labels) {
    tw_type type = tw_type_of(b, logits);
    unsigned classes = 1U << (type.rank - 1);
    tw_id numbers = labels, wanted = labels, zero = tw_number(b, TW_F32, 0);
    if (tw_type_of(b, labels).dtype == TW_I64) {
        type.dtype = TW_I64;
        wanted =
            tw_cast(b, tw_binary(b, TW_FN_EQUAL, tw_iota(b, &type, type.rank - 1), labels), TW_F32);
    } else {
        numbers = tw_reduce(b, TW_REDUCE_ARGMAX, labels, classes);
    }
    tw_id surprise = tw_unary(b, TW_FN_NEG, tw_log_softmax(b, logits, classes));
    tw_id possible = tw_select(b, tw_binary(b, TW_FN_EQUAL, wanted, zero), zero, surprise);
    tw_id guess = tw_reduce(b, TW_REDUCE_ARGMAX, logits, classes);
    return (tw_score){
        .loss = tw_reduce(b, TW_REDUCE_SUM, tw_binary(b, TW_FN_MUL, wanted, possible), classes),
        .accuracy = tw_cast(b, tw_binary(b, TW_FN_EQUAL, guess, numbers), TW_F32)};
}

tw_score tw_add_loss(tw_builder *b, tw_loss loss, tw_id prediction, tw_id labels, tw_id shares) {
    prediction = tw_cast(b, prediction, TW_F32);
    if (loss == TW_LOSS_SQUARED_ERROR) {
        tw_id error = tw_binary(b, TW_FN_SUB, prediction, labels);
        tw_id mean = weighted_mean(b, tw_binary(b, TW_FN_MUL, error, error), shares);
        return (tw_score){mean, tw_number(b, TW_F32, 0)};
    }
    tw_score each = cross_entropy(b, prediction, labels);
    each.loss = weighted_mean(b, each.loss, shares);
    each.accuracy = weighted_mean(b, each.accuracy, shares);
    return each;
}
