#include "snn/nir/host.h"

#include "base/integer.h"
#include "snn/nir/linear.h"

#include <string.h>

typedef struct {
    double *output;
    tw_nir_dynamics *dynamics;
    double *v, *current;
    double *past; /* a Delay's inputs, as a ring of `memory` steps */
    int memory;
    double *history; /* if its feedback is late: its output at rest, and then after each step */
} node_state;

tw_status tw_nir_check_step(const tw_nir_graph *graph, double dt, tw_error *err) {
    const double single_precision = 1e-6; /* of a time constant that is meant to equal dt */
    const tw_nir_node *fastest = NULL;
    const char *name = NULL;
    double least = dt / (1 + single_precision);
    for (int id = 0; id < graph->nodes.count; id++) {
        const tw_nir_node *node = &graph->nodes.items[id];
        for (int field = TW_NIR_TAU; field <= TW_NIR_TAU_SYN; field++)
            for (int i = 0; i < node->fields[field].count; i++)
                if (node->fields[field].values[i] < least) {
                    least = node->fields[field].values[i];
                    fastest = node;
                    name = tw_nir_field_names[field];
                }
    }
    if (!fastest)
        return TW_OK;
    tw_fail(err, TW_BAD_INPUT,
            "%s is %g, less than the step of %g, so the neuron would overshoot or diverge; give "
            "--dt in the unit of the time constants, and at most %.7g. Norse 1.1 writes tau times "
            "dt: for its files, give the square of the dt that they were exported with",
            name, least, dt, least);
    return tw_nir_blame(graph, fastest, err);
}

static node_state start_node(tw_arena *arena, const tw_nir_task *task, const tw_nir_node *node) {
    node_state state = {.output = TW_NEW(arena, double, node->size)};
    if (tw_nir_is_neuron(node)) {
        state.dynamics = TW_NEW(arena, tw_nir_dynamics, node->size);
        state.v = TW_NEW(arena, double, node->size);
        state.current = TW_NEW(arena, double, node->size);
        for (int i = 0; i < node->size; i++)
            state.dynamics[i] = tw_nir_dynamics_of(node, i, task->dt);
    }
    for (int i = 0; node->kind == TW_NIR_DELAY && i < node->size; i++)
        state.memory = (int)tw_max(state.memory,
                                   tw_min(tw_nir_delay_steps(node, i, task->dt), task->steps) + 1);
    state.past = TW_NEW(arena, double, (int64_t)state.memory * node->size);
    return state;
}

static void step_neurons(const tw_nir_node *node, const node_state *state, const double *input) {
    const double *thresholds = node->fields[TW_NIR_V_THRESHOLD].values;
    for (int i = 0; i < node->size; i++) {
        const tw_nir_dynamics *is = &state->dynamics[i];
        double driven = is->input_gain * input[i], *current = &state->current[i], *v = &state->v[i];
        *current =
            is->current_share == 1 ? driven : *current + is->current_share * (driven - *current);
        *v += is->share * (is->v_leak - *v) + is->gain * *current;
        state->output[i] = thresholds ? *v > thresholds[i] : *v;
        if (thresholds && *v > thresholds[i])
            *v = node->fields[TW_NIR_V_RESET].values[i];
    }
}

static void step_delay(const tw_nir_node *node, const node_state *state, const double *input,
                       int step, double dt) {
    memcpy(state->past + (int64_t)(step % state->memory) * node->size, input,
           (size_t)node->size * sizeof *input);
    for (int i = 0; i < node->size; i++) {
        int then = step - tw_nir_delay_steps(node, i, dt);
        state->output[i] =
            then < 0 ? 0 : state->past[(int64_t)(then % state->memory) * node->size + i];
    }
}

typedef struct {
    const tw_nir_task *task;
    const tw_nir_taps *taps;
    node_state *states;
    double *input;
    tw_nir_term *terms;
} runner;

static double *at_step(double *const *series, int id, int step, int size) {
    return series && series[id] ? series[id] + (int64_t)step * size : NULL;
}

/* A source that comes later in the order still holds its output of the previous step. */
static void sum_sources(const runner *r, int id, int step) {
    const tw_nir_node *nodes = r->task->graph->nodes.items, *node = &nodes[id];
    memset(r->input, 0, (size_t)node->size_in * sizeof *r->input);
    for (int k = 0; k < node->sources.count; k++) {
        int source = node->sources.items[k];
        const double *output = r->states[source].output;
        if (r->states[source].history && nodes[source].rank >= node->rank)
            output =
                r->states[source].history + tw_max(step - r->taps->late[id], 0) * node->size_in;
        for (int i = 0; i < node->size_in; i++)
            r->input[i] += output[i];
    }
}

static void step_node(const runner *r, int id, int step) {
    const tw_nir_node *node = &r->task->graph->nodes.items[id];
    const node_state *state = &r->states[id];
    const double *given = at_step(r->taps->given, id, step, node->size);
    size_t bytes = (size_t)node->size * sizeof(double);
    sum_sources(r, id, step);
    if (given)
        memcpy(state->output, given, bytes);
    else if (node->kind == TW_NIR_DELAY)
        step_delay(node, state, r->input, step, r->task->dt);
    else if (node->kind == TW_NIR_THRESHOLD)
        for (int i = 0; i < node->size; i++)
            state->output[i] = r->input[i] > node->fields[TW_NIR_LEVEL].values[i];
    else if (!tw_nir_is_neuron(node))
        tw_nir_apply(node, r->input, state->output, r->terms);
    else if (!r->taps->mutes_neurons)
        step_neurons(node, state, r->input);
    double *received = at_step(r->taps->received, id, step, node->size_in);
    double *sent = at_step(r->taps->sent, id, step, node->size);
    if (received)
        memcpy(received, r->input, (size_t)node->size_in * sizeof(double));
    if (sent)
        memcpy(sent, state->output, bytes);
    const double *heard = at_step(r->taps->heard, id, step, node->size);
    if (heard)
        memcpy(state->output, heard, bytes);
}

/* Before the first step every input and state is 0, and linear nodes give just their offsets. */
static void come_to_rest(const runner *r) {
    const tw_nir_graph *graph = r->task->graph;
    for (int rank = 0; rank < graph->order.count; rank++) {
        int id = graph->order.items[rank];
        sum_sources(r, id, 0);
        if (graph->nodes.items[id].kind < TW_NIR_DELAY)
            tw_nir_apply(&graph->nodes.items[id], r->input, r->states[id].output, r->terms);
    }
}

static void keep_history(tw_arena *arena, const runner *r, int step) {
    const tw_nir_node *nodes = r->task->graph->nodes.items;
    for (int id = 0; r->taps->late && id < r->task->graph->nodes.count; id++)
        for (int k = 0; r->taps->late[id] && k < nodes[id].sources.count; k++) {
            int source = nodes[id].sources.items[k];
            node_state *state = &r->states[source];
            int64_t size = nodes[source].size;
            if (nodes[source].rank < nodes[id].rank)
                continue;
            if (!state->history)
                state->history = TW_NEW(arena, double, r->task->steps *size);
            memcpy(state->history + step * size, state->output, size * sizeof(double));
        }
}

void tw_nir_run(tw_arena *arena, const tw_nir_task *task, const tw_nir_taps *taps) {
    const tw_nir_graph *graph = task->graph;
    tw_arena *scratch = tw_arena_create(arena);
    runner r = {task, taps, .states = TW_NEW(scratch, node_state, graph->nodes.count)};
    int64_t widest = 0;
    for (int id = 0; id < graph->nodes.count; id++) {
        const tw_nir_node *node = &graph->nodes.items[id];
        r.states[id] = start_node(scratch, task, node);
        widest = tw_max(widest, tw_max(node->size, node->size_in));
    }
    r.input = TW_NEW(scratch, double, widest);
    r.terms = TW_NEW(scratch, tw_nir_term, widest);
    come_to_rest(&r);
    for (int step = 0; step < task->steps; step++) {
        keep_history(scratch, &r, step);
        for (int rank = 0; rank < graph->order.count; rank++)
            step_node(&r, graph->order.items[rank], step);
    }
    tw_arena_destroy(scratch);
}

double **tw_nir_sample(tw_arena *arena, const tw_nir_task *task, int sample) {
    double **series = TW_NEW(arena, double *, task->graph->nodes.count);
    for (int k = 0; k < task->graph->inputs.count; k++) {
        int id = task->graph->inputs.items[k];
        const tw_tensor *input = &task->inputs[k];
        int64_t count = (int64_t)task->steps * task->graph->nodes.items[id].size;
        series[id] = TW_NEW(arena, double, count);
        for (int64_t i = 0; i < count; i++)
            series[id][i] =
                tw_scalar_value(input->type.dtype,
                                tw_load_scalar(input->type.dtype, input->data, sample * count + i));
    }
    return series;
}

double **tw_nir_new_series(tw_arena *arena, const tw_nir_task *task, bool of_neurons,
                           bool of_outputs) {
    double **series = TW_NEW(arena, double *, task->graph->nodes.count);
    for (int id = 0; id < task->graph->nodes.count; id++) {
        const tw_nir_node *node = &task->graph->nodes.items[id];
        if (tw_nir_is_neuron(node) ? of_neurons : of_outputs && node->kind == TW_NIR_OUTPUT)
            series[id] = TW_NEW(arena, double, (int64_t)task->steps * node->size);
    }
    return series;
}
