/* The bytes choose calls of the graph builder, with any sizes. Whatever it accepts must survive the
 * gradients, the passes and the tape, and a small graph of integers must give the same values on
 * the tape as in the evaluator. */
#include "fuzz/fuzz.h"
#include "graph/build.h"
#include "graph/gradient.h"
#include "graph/optimise.h"
#include "graph/text.h"
#include "host/tape.h"

#include <string.h>

enum { MOST_CALLS = 24, MOST_RUN_WORK = 1 << 18 };

typedef struct {
    tw_bytes bytes;
    size_t at;
    tw_builder b;
    tw_ids values;
} script;

static int choice(script *s, int count) {
    return s->at < s->bytes.size ? s->bytes.data[s->at++] % count : 0;
}

/* Mostly small and positive; otherwise near a power of two, of either sign. */
static int64_t number(script *s) {
    int kind = choice(s, 256);
    if (kind < 240)
        return kind < 200 ? 1 + kind % 5 : kind % 20 - 3;
    uint64_t size = ((uint64_t)1 << choice(s, 64)) - (uint64_t)(kind & 1);
    return (int64_t)(kind < 252 ? size : -size);
}

static int64_t *numbers(script *s, int count, int64_t less) {
    int64_t *list = TW_NEW(s->b.graph->arena, int64_t, TW_MAX_RANK);
    for (int i = 0; i < count; i++)
        list[i] = (int64_t)((uint64_t)number(s) - (uint64_t)less);
    return list;
}

static tw_id value(script *s) {
    return s->values.items[s->values.count - 1 - choice(s, s->values.count)];
}

static tw_id leaf(script *s) {
    tw_type type = {.dtype = (tw_dtype)choice(s, TW_DTYPE_COUNT)};
    type.rank = choice(s, 6);
    memcpy(type.dims, numbers(s, type.rank, 0), sizeof type.dims);
    switch (choice(s, 4)) {
    case 0:
        return tw_input(&s->b, "x", &type);
    case 1:
        return tw_full(&s->b, &type, (double)number(s));
    case 2:
        return tw_iota(&s->b, &type, choice(s, 6));
    default:
        return tw_constant(&s->b, &type, &(tw_data){TW_DATA_SEEDED, .seed = s->at, .deviation = 2});
    }
}

static tw_id map(script *s, tw_id x) {
    tw_fn fn = (tw_fn)choice(s, TW_FN_COUNT);
    if (fn == TW_FN_CAST)
        return tw_cast(&s->b, x, (tw_dtype)choice(s, TW_DTYPE_COUNT));
    if (tw_fns[fn].arity == 1)
        return tw_unary(&s->b, fn, x);
    tw_id y = choice(s, 4) ? value(s) : tw_number(&s->b, tw_type_of(&s->b, x).dtype, choice(s, 4));
    return fn == TW_FN_SELECT ? tw_select(&s->b, value(s), x, y) : tw_binary(&s->b, fn, x, y);
}

static tw_id window(script *s, tw_id x) {
    tw_window along[TW_MAX_SPATIAL];
    bool convolves = choice(s, 2);
    for (int i = 0; i < TW_MAX_SPATIAL && i < tw_type_of(&s->b, x).rank - 2; i++) {
        const int64_t *steps = numbers(s, 4, 0), *padding = numbers(s, 2, 1);
        along[i] = (tw_window){steps[0],   steps[1],   steps[2],
                               padding[0], padding[1], convolves ? steps[3] : 1};
    }
    if (!convolves)
        return tw_window_reduce(&s->b, (tw_reduction)choice(s, 4), x, along);
    tw_id weights = value(s);
    return tw_conv(&s->b, x, weights, along, number(s));
}

static tw_id view(script *s, tw_id x) {
    tw_type type = tw_type_of(&s->b, x);
    int kind = choice(s, 5), rank = kind < 2 ? choice(s, TW_MAX_RANK + 1) : type.rank;
    const int64_t *first = numbers(s, rank, kind < 2 ? 0 : 1);
    if (kind < 2)
        return (kind ? tw_broadcast : tw_reshape)(&s->b, x, rank, first);
    if (kind == 2) {
        int order[TW_MAX_RANK] = {0};
        for (int i = 0; i < rank; i++)
            order[i] = (int)(first[i] % TW_MAX_RANK);
        return tw_transpose(&s->b, x, order);
    }
    const int64_t *second = numbers(s, rank, kind - 3), *third = numbers(s, rank, kind - 3);
    return kind == 3
               ? tw_slice(&s->b, x, first, second, third)
               : tw_pad(&s->b, x, first, second, third, tw_scalar_of(type.dtype, choice(s, 2)));
}

static tw_id call(script *s) {
    tw_builder *b = &s->b;
    int kind = choice(s, 14);
    if (kind == 0 || s->values.count == 0)
        return leaf(s);
    tw_id x = value(s);
    if (kind <= 2)
        return map(s, x);
    if (kind <= 5)
        return kind == 3 ? window(s, x) : view(s, x);
    tw_id y = value(s);
    int axis = choice(s, TW_MAX_RANK + 1);
    tw_reduction reduction = (tw_reduction)choice(s, TW_REDUCE_COUNT);
    switch (kind) {
    case 6:
        return tw_reduce(b, reduction, x, (unsigned)axis);
    case 7:
        return tw_scan(b, reduction, x, axis);
    case 8:
        return tw_matmul(b, x, y);
    case 9:
        return tw_concat(b, 2, (tw_id[]){x, y}, axis);
    case 10:
        return tw_gather(b, x, y, axis);
    case 11:
        return tw_scatter(b, x, y, value(s), axis, reduction < 4 ? &reduction : NULL);
    case 12:
        return tw_sort(b, x, axis, reduction % 2);
    default:
        return tw_softmax(b, x, (unsigned)axis);
    }
}

/* A window's operand is copied with its padding. */
static bool is_small(const tw_graph *graph) {
    int64_t work = 0;
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        int64_t own = tw_node_work(graph, node);
        bool has_windows = node->op == TW_OP_CONV || node->op == TW_OP_WINDOW;
        for (int i = 0; has_windows && i < node->type.rank - 2; i++) {
            const tw_window *w = &node->window.along[i];
            own = tw_mul_sat(own, 1 + (w->stride + w->dilation + w->spread) / 16);
        }
        work = tw_add_sat(work, own);
    }
    return work <= MOST_RUN_WORK;
}

static bool has_floats(const tw_graph *graph) {
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (tw_dtypes[tw_node_at(graph, id)->type.dtype].is_float)
            return true;
    return false;
}

static const tw_tensor *inputs_for(tw_arena *arena, const tw_graph *graph) {
    tw_tensor *inputs = TW_NEW(arena, tw_tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tw_type *type = &tw_node_at(graph, graph->inputs.items[i].node)->type;
        inputs[i] = tw_tensor_create(arena, type);
        for (int64_t j = 0; j < tw_elements(type); j++)
            tw_store_scalar(type->dtype, inputs[i].data, j,
                            tw_scalar_of(type->dtype, (double)((j * 7 + i) % 5 - 2)));
    }
    return inputs;
}

static tw_status run_both(tw_arena *arena, const tw_graph *graph, tw_tape *tape, tw_error *err) {
    tw_cpu *cpu = tw_cpu_create(arena, NULL);
    const tw_tensor *inputs = inputs_for(arena, graph);
    tw_tensor *wanted = TW_NEW(arena, tw_tensor, graph->outputs.count);
    tw_tensor *got = TW_NEW(arena, tw_tensor, graph->outputs.count);
    TW_TRY(tw_tape_load(tape, cpu, &(tw_load_options){.poisons = true}, err));
    TW_TRY(tw_tape_run(tape, inputs, got, err));
    TW_TRY(tw_evaluate_graph(arena, cpu, graph, inputs, wanted, err));
    for (int i = 0; i < graph->outputs.count && !has_floats(graph); i++) {
        if (!tw_same_type(&got[i].type, &wanted[i].type) ||
            (tw_elements(&got[i].type) > 0 &&
             memcmp(got[i].data, wanted[i].data, (size_t)tw_type_bytes(&got[i].type)) != 0))
            return tw_fail(err, TW_INTERNAL, "output %d differs", i);
    }
    return TW_OK;
}

/* A refused call is passed over, so that the rest of the script still counts. */
static tw_status follow_script(script *s) {
    tw_builder *b = &s->b;
    for (int i = 0; i < MOST_CALLS && s->at < s->bytes.size; i++) {
        tw_id id = call(s);
        if (b->status == TW_INTERNAL)
            return TW_INTERNAL;
        if (b->status == TW_OK)
            TW_PUSH(b->graph->arena, s->values, id);
        b->status = TW_OK;
    }
    for (int i = s->values.count - 1; i >= 0; i -= 4)
        tw_output(b, "y", s->values.items[i]);
    return b->status;
}

static tw_status build(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    script s = {input->bytes, .b = tw_builder_create(tw_graph_create(arena, "fuzz"), err)};
    tw_tape_options options = {.map.fusion = (tw_fusion)choice(&s, 3)};
    bool differentiates = choice(&s, 4) == 3;
    TW_TRY(follow_script(&s));
    if (differentiates && s.values.count > 0) {
        tw_id gradient;
        TW_TRY(tw_add_gradients(&s.b, TW_LAST(s.values), 1, s.values.items, &gradient));
        tw_output(&s.b, "gradient", gradient);
    }
    tw_graph *optimised;
    tw_tape *tape;
    TW_TRY(tw_optimise(arena, s.b.graph, &optimised, err));
    TW_TRY(tw_tape_compile(arena, optimised, &options, &tape, err));
    tw_text text = {.arena = arena};
    tw_print_graph(&text, optimised);
    tw_tape_print(&text, tape);
    return is_small(s.b.graph) && is_small(optimised) ? run_both(arena, s.b.graph, tape, err)
                                                      : TW_OK;
}

const tw_fuzz_target tw_fuzz_builder = {"input.calls", build};
