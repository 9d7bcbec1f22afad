/* Recurrent layers are unrolled. The inputs' share of every step is one product, made first. */
#include "formats/onnx/ops/activation.h"
#include "formats/onnx/ops/quantised.h"

enum {
    X,
    W,
    R,
    BIAS,
    LENGTHS,
    INITIAL_HIDDEN,
    INITIAL_CELL,
    PEEPHOLES,
    W_SCALE,
    R_SCALE = W_SCALE + 2
};
enum { NODES_A_GATE = 6 };

typedef struct {
    tw_id hidden, cell;
} state;

/* One direction's parameters. */
typedef struct {
    int64_t width;
    tw_quantised recurrence; /* [width, gates * width]; real weights have no scale */
    tw_id recurrence_bias;   /* TW_NONE if it is absent, as are the peepholes */
    tw_id peepholes;
    const tw_activation *activations;
} layer;

typedef struct {
    int gates, activation_count;
    const char *activations[3];
    state (*step)(tw_site *s, const layer *l, tw_id projected, state before);
} cell_kind;

static tw_id gate(tw_site *s, const layer *l, tw_id all, int first, int count) {
    return all == TW_NONE ? all
                          : cut(s, all, rank_of(s, all) - 1, first * l->width, count * l->width);
}

static tw_id squash(tw_site *s, const layer *l, int which, tw_id x) {
    double limit = tw_attr_real(s, "clip", INFINITY);
    return activate(s, &l->activations[which], isinf(limit) ? x : clamp(s, x, -limit, limit));
}

static tw_id weigh(tw_site *s, tw_id x, tw_quantised weights) {
    return weights.scale == TW_NONE ? tw_matmul(s->b, x, weights.value)
                                    : tw_real_product(s, tw_quantise_dynamically(s, x), weights);
}

/* Only an LSTM has scales, and it takes all gates at once. */
static tw_id recur(tw_site *s, const layer *l, tw_id hidden, int first, int count) {
    tw_quantised weights = l->recurrence;
    weights.value = gate(s, l, weights.value, first, count);
    return biased(s, weigh(s, hidden, weights), gate(s, l, l->recurrence_bias, first, count));
}

static tw_id complement(tw_site *s, tw_id x) {
    return subtract(s, like(s, x, 1), x);
}

static state plain_step(tw_site *s, const layer *l, tw_id projected, state before) {
    return (state){squash(s, l, 0, add(s, projected, recur(s, l, before.hidden, 0, 1))), TW_NONE};
}

static state gru_step(tw_site *s, const layer *l, tw_id projected, state before) {
    tw_id hidden = before.hidden;
    tw_id gates = squash(s, l, 0, add(s, gate(s, l, projected, 0, 2), recur(s, l, hidden, 0, 2)));
    tw_id update = gate(s, l, gates, 0, 1), reset = gate(s, l, gates, 1, 1);
    tw_id memory = tw_attr_int(s, "linear_before_reset", 0)
                       ? multiply(s, reset, recur(s, l, hidden, 2, 1))
                       : recur(s, l, multiply(s, reset, hidden), 2, 1);
    tw_id candidate = squash(s, l, 1, add(s, gate(s, l, projected, 2, 1), memory));
    tw_id fresh = multiply(s, complement(s, update), candidate);
    return (state){add(s, fresh, multiply(s, update, hidden)), TW_NONE};
}

static tw_id lstm_gate(tw_site *s, const layer *l, tw_id sums, int which, tw_id cell) {
    tw_id sum = gate(s, l, sums, which, 1);
    if (l->peepholes != TW_NONE)
        sum = add(s, sum, multiply(s, cell, gate(s, l, l->peepholes, which, 1)));
    return squash(s, l, 0, sum);
}

static state lstm_step(tw_site *s, const layer *l, tw_id projected, state before) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    tw_id sums = add(s, projected, recur(s, l, before.hidden, 0, 4));
    tw_id input = lstm_gate(s, l, sums, INPUT, before.cell);
    tw_id forget = tw_attr_int(s, "input_forget", 0) ? complement(s, input)
                                                     : lstm_gate(s, l, sums, FORGET, before.cell);
    tw_id fresh = multiply(s, input, squash(s, l, 1, gate(s, l, sums, CANDIDATE, 1)));
    tw_id cell = add(s, multiply(s, forget, before.cell), fresh);
    tw_id output = lstm_gate(s, l, sums, OUTPUT, cell);
    return (state){multiply(s, output, activate(s, &l->activations[2], cell)), cell};
}

enum { PLAIN, GRU, LSTM };

static const cell_kind kinds[] = {
    [PLAIN] = {1, 1, {"Tanh"}, plain_step},
    [GRU] = {3, 2, {"Sigmoid", "Tanh"}, gru_step},
    [LSTM] = {4, 3, {"Sigmoid", "Tanh", "Tanh"}, lstm_step},
};

/* The lists of parameters skip the activations that take none. */
static double next_parameter(tw_site *s, const char *attribute, int *used, double fallback) {
    if (!tw_has_attr(s, attribute))
        return fallback;
    const tw_onnx_attribute *list = tw_attr_required(s, attribute, TW_ONNX_FLOATS);
    return *used < list->reals.count ? list->reals.items[(*used)++] : fallback;
}

static const tw_activation *read_activations(tw_site *s, const cell_kind *kind, int directions) {
    tw_strings names = {0};
    if (tw_has_attr(s, "activations"))
        names = tw_attr_required(s, "activations", TW_ONNX_STRINGS)->texts;
    int count = directions * kind->activation_count, alphas = 0, betas = 0;
    tw_require(s, !names.count || names.count >= count, "needs %d activations", count);
    tw_attr_ignore(s, "activation_alpha activation_beta"); /* if no activation takes one */
    tw_activation *all = TW_NEW(s->scratch, tw_activation, count);
    for (int i = 0; i < count; i++) {
        all[i] = tw_activation_named(
            s, names.count ? names.items[i] : kind->activations[i % kind->activation_count]);
        if (all[i].parameters > 0)
            all[i].alpha = next_parameter(s, "activation_alpha", &alphas, all[i].alpha);
        if (all[i].parameters > 1)
            all[i].beta = next_parameter(s, "activation_beta", &betas, all[i].beta);
    }
    return all;
}

static tw_id of_direction(tw_site *s, int input, int axis, int direction) {
    return has_input(s, input) ? tw_pick(s, s->in[input], axis, direction) : TW_NONE;
}

/* Quantised weights come transposed already. */
static tw_quantised weights_of(tw_site *s, int input, int scale, int direction) {
    tw_id weights = of_direction(s, input, 0, direction);
    return (tw_quantised){has_input(s, scale) ? weights : PERMUTE(s, weights, 1, 0),
                          of_direction(s, scale, 0, direction),
                          of_direction(s, scale + 1, 0, direction)};
}

static tw_id initial(tw_site *s, int input, int direction, tw_type type) {
    tw_id given = of_direction(s, input, tw_attr_int(s, "layout", 0) != 0, direction);
    return given == TW_NONE ? filled(s, type, 0) : given;
}

typedef struct {
    tw_ids steps, hidden, cell; /* of each direction */
} results;

/* `x` is [steps, batch, features]. A sequence past its length keeps its state and gives zeros. */
static void run_direction(tw_site *s, tw_id x, int direction, bool is_reversed,
                          const tw_activation *activations, results *out) {
    const cell_kind *kind = &kinds[s->variant];
    tw_id bias = of_direction(s, BIAS, 0, direction);
    layer l = {.width = size_along(s, s->in[R], has_input(s, R_SCALE) ? 1 : 2),
               .recurrence = weights_of(s, R, R_SCALE, direction),
               .peepholes = of_direction(s, PEEPHOLES, 0, direction),
               .activations = activations};
    l.recurrence_bias = gate(s, &l, bias, kind->gates, kind->gates);
    tw_id projected = weigh(s, x, weights_of(s, W, W_SCALE, direction));
    projected = biased(s, projected, gate(s, &l, bias, 0, kind->gates));
    tw_type type = {dtype_of(s, x), 2, {size_along(s, x, 1), l.width}};
    state now = {initial(s, INITIAL_HIDDEN, direction, type),
                 initial(s, INITIAL_CELL, direction, type)};
    int steps = (int)size_along(s, x, 0);
    tw_ids outputs = {TW_NEW(s->scratch, tw_id, steps), steps, steps};
    for (int i = 0; i < steps; i++) {
        int time = is_reversed ? steps - 1 - i : i;
        state next = kind->step(s, &l, tw_pick(s, projected, 0, time), now);
        outputs.items[time] = next.hidden;
        if (has_input(s, LENGTHS)) {
            tw_id lengths = tw_lay_along(s, s->in[LENGTHS], 0, 2);
            tw_id is_live = less(s, like(s, lengths, time), lengths);
            outputs.items[time] = choose(s, is_live, next.hidden, like(s, x, 0));
            next.hidden = choose(s, is_live, next.hidden, now.hidden);
            next.cell = s->variant == LSTM ? choose(s, is_live, next.cell, now.cell) : TW_NONE;
        }
        now = next;
    }
    TW_PUSH(s->scratch, out->steps, tw_stack(s, outputs, 0));
    TW_PUSH(s->scratch, out->hidden, now.hidden);
    TW_PUSH(s->scratch, out->cell, now.cell);
}

static tw_id recurrent(tw_site *s) {
    enum { FORWARD, REVERSE, BIDIRECTIONAL };
    const cell_kind *kind = &kinds[s->variant];
    int way = tw_attr_choice(s, "direction", "forward reverse bidirectional");
    int directions = way == BIDIRECTIONAL ? 2 : 1, batch_first = tw_attr_int(s, "layout", 0) != 0;
    tw_site_ranked(s, s->in[X], 3, "X");
    tw_type recurrence = tw_site_ranked(s, s->in[R], 3, "R");
    if (has_input(s, R_SCALE))
        recurrence = tw_site_type(s, PERMUTE(s, s->in[R], 0, 2, 1));
    tw_require(s,
               recurrence.dims[0] == directions &&
                   recurrence.dims[1] == kind->gates * recurrence.dims[2],
               "R must be [%d, %d * hidden size, hidden size]", directions, kind->gates);
    tw_require(s, tw_attr_int(s, "hidden_size", recurrence.dims[2]) == recurrence.dims[2],
               "hidden_size is not that of R, %s", tw_type_text(s->scratch, &recurrence));
    tw_id x = tw_move_axis(s, s->in[X], batch_first, 0);
    tw_site_reserve_nodes(s, size_along(s, x, 0) * directions * kind->gates * NODES_A_GATE);
    const tw_activation *activations = read_activations(s, kind, directions);
    results out = {0};
    for (int i = 0; i < directions; i++)
        run_direction(s, x, i, way == REVERSE || i == 1, activations + i * kind->activation_count,
                      &out);
    tw_site_output(s, 1, tw_stack(s, out.hidden, batch_first));
    if (s->variant == LSTM)
        tw_site_output(s, 2, tw_stack(s, out.cell, batch_first));
    tw_id y = tw_stack(s, out.steps, 1);
    return batch_first ? tw_move_axis(s, y, 2, 0) : y;
}

static const char note[] = "Unrolled.";

static const tw_onnx_operator rows[] = {
    {"GRU", recurrent, .inputs = {3, 6}, .variant = GRU, .in_f32 = true, .note = note},
    {"LSTM", recurrent, .inputs = {3, 8}, .variant = LSTM, .in_f32 = true, .note = note},
    {"RNN", recurrent, .inputs = {3, 6}, .variant = PLAIN, .in_f32 = true, .note = note},
    {"com.microsoft.DynamicQuantizeLSTM", recurrent, .inputs = {3, 12}, .variant = LSTM,
     .note = note},
};
TW_ONNX_FAMILY(recurrent, "Recurrent layers", rows);
