#include "snn/nir/linear.h"

#include "base/integer.h"

/* The taps of a window that may meet an input position, along one axis. */
typedef struct {
    int first, last, step;
} tap_range;

/* A pooling stores no weights, so its window may be far wider than its input and its output. */
static tap_range taps_at(const tw_nir_window *w, int axis, int input) {
    int padded = input + w->padding[axis], stride = w->stride[axis];
    if (w->dilation[axis] > 1)
        return (tap_range){0, w->kernel[axis] - 1, 1};
    return (tap_range){(int)tw_max(padded % stride, padded - (w->out[axis] - 1) * stride),
                       (int)tw_min(padded, w->kernel[axis] - 1), stride};
}

/* The output position whose window has the input position at this tap, or -1. */
static int position_of(const tw_nir_window *w, int axis, int input, int tap) {
    int start = input + w->padding[axis] - tap * w->dilation[axis];
    bool is_hit =
        start >= 0 && start % w->stride[axis] == 0 && start / w->stride[axis] < w->out[axis];
    return is_hit ? start / w->stride[axis] : -1;
}

static int window_column(const tw_nir_node *node, int input, tw_nir_term *terms) {
    const tw_nir_window *w = &node->window;
    const double *weights = node->fields[TW_NIR_WEIGHT].values;
    int x = input % w->in[1], y = input / w->in[1] % w->in[0],
        channel = input / w->in[1] / w->in[0];
    int depth = w->channels_in / w->groups, filters = w->channels_out / w->groups;
    int first = channel / depth * filters, count = 0;
    double pooled = node->kind == TW_NIR_AVG_POOL ? 1.0 / w->kernel[0] / w->kernel[1] : 1;
    tap_range down = taps_at(w, 0, y), across = taps_at(w, 1, x);
    for (int tap_y = down.first; tap_y <= down.last; tap_y += down.step) {
        int row = position_of(w, 0, y, tap_y);
        for (int tap_x = across.first; row >= 0 && tap_x <= across.last; tap_x += across.step) {
            int column = position_of(w, 1, x, tap_x);
            for (int f = first; column >= 0 && f < first + filters; f++) {
                int plane = f * depth + channel % depth;
                terms[count++] = (tw_nir_term){
                    (f * w->out[0] + row) * w->out[1] + column,
                    weights ? weights[(plane * w->kernel[0] + tap_y) * w->kernel[1] + tap_x]
                            : pooled};
            }
        }
    }
    return count;
}

/* Of the matrix, in a stack of them, that takes this input. */
static int first_output(const tw_nir_node *node, int input) {
    return node->rows == node->size
               ? 0
               : input / (node->size_in / (node->size / node->rows)) * node->rows;
}

int tw_nir_column(const tw_nir_node *node, int input, tw_nir_term *terms) {
    if (node->window.groups)
        return window_column(node, input, terms);
    if (!node->columns) {
        const double *factors = node->fields[TW_NIR_FACTOR].values;
        terms[0] = (tw_nir_term){input, factors ? factors[input] : 1};
        return 1;
    }
    for (int i = 0, first = first_output(node, input); i < node->rows; i++)
        terms[i] = (tw_nir_term){first + i, node->columns[input * node->rows + i]};
    return node->rows;
}

static void add_multiple(double *restrict sum, const double *restrict column, double factor,
                         int size) {
    for (int i = 0; i < size; i++)
        sum[i] += factor * column[i];
}

void tw_nir_apply(const tw_nir_node *node, const double *input, double *output,
                  tw_nir_term *terms) {
    const tw_nir_array *bias = &node->fields[TW_NIR_BIAS];
    int sharing = bias->values ? node->size / bias->count : 1;
    for (int i = 0; i < node->size; i++)
        output[i] = bias->values ? bias->values[i / sharing] : 0;
    for (int j = 0; j < node->size_in; j++) {
        if (input[j] == 0)
            continue;
        if (node->columns)
            add_multiple(output + first_output(node, j), node->columns + j * node->rows, input[j],
                         node->rows);
        else
            for (int k = tw_nir_column(node, j, terms) - 1; k >= 0; k--)
                output[terms[k].index] += input[j] * terms[k].weight;
    }
}
