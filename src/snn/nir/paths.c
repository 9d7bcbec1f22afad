#include "snn/nir/paths.h"

#include "base/integer.h"
#include "snn/network.h"
#include "snn/nir/linear.h"

#include <stdarg.h>

/* Limits: 1.5 times the synapses of the largest N1, and a delay longer than the layers' lags could
 * absorb. */
enum { MOST_TRACED = TW_MOST_SYNAPSES / 4, HOPELESS_DELAY = 4 * TW_NIR_MOST_NODES };

/* Part of what one spike gives to an element of a node. */
typedef struct {
    int index, delay, delayed_by;
    int earlier; /* the inbox's contribution before it for this element, from 1; 0 if there is none
                  */
    double weight;
} contribution;

/* It has one contribution for each element and delay. */
typedef struct {
    TW_LIST(contribution) contributions;
    int *latest; /* by element, as `earlier` */
} inbox;

typedef struct {
    tw_arena *arena, *scratch;
    const tw_nir_graph *graph;
    double dt;
    tw_ints linear_nodes; /* the nodes between neurons, each after its sources */
    bool *feeds_neurons;
    inbox *inboxes;
    tw_nir_term *column;
    tw_table link_of;
    tw_nir_paths *paths;
} tracer;

tw_status tw_nir_refuse(const tw_nir_graph *graph, const tw_nir_node *node, tw_error *err,
                        const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(err, TW_UNSUPPORTED, format, arguments);
    va_end(arguments);
    tw_context(err, "N1 cannot represent it");
    return tw_nir_blame(graph, node, err);
}

static bool is_linear(const tw_nir_node *node) {
    return node->kind != TW_NIR_INPUT && !tw_nir_is_neuron(node);
}

typedef enum { UNSEEN, OPEN, DONE } progress;

static tw_status order_linear_node(tracer *t, int id, progress *marks, tw_error *err) {
    const tw_nir_node *node = &t->graph->nodes.items[id];
    if (!is_linear(node) || marks[id] == DONE)
        return TW_OK;
    if (marks[id] == OPEN)
        return tw_nir_refuse(t->graph, node, err, "it is in a cycle with no spiking node");
    marks[id] = OPEN;
    for (int i = 0; i < node->sources.count; i++)
        TW_TRY(order_linear_node(t, node->sources.items[i], marks, err));
    marks[id] = DONE;
    TW_PUSH(t->scratch, t->linear_nodes, id);
    return TW_OK;
}

static bool needs_pulses(const tracer *t, int id) {
    const tw_nir_node *node = &t->graph->nodes.items[id];
    return tw_nir_is_neuron(node) || t->feeds_neurons[id];
}

static tw_status note_what_it_feeds(tracer *t, int id, tw_error *err) {
    const tw_nir_node *node = &t->graph->nodes.items[id];
    for (int i = 0; i < node->targets.count; i++)
        t->feeds_neurons[id] |= needs_pulses(t, node->targets.items[i]);
    if (!t->feeds_neurons[id] || node->kind < TW_NIR_THRESHOLD || tw_nir_spikes(node))
        return TW_OK;
    return tw_nir_refuse(
        t->graph, node, err,
        "it feeds neurons, and the chip passes only the spikes of IF, LIF and CubaLIF nodes");
}

static tw_status survey(tracer *t, const bool *sends_spikes, tw_error *err) {
    const tw_nir_graph *graph = t->graph;
    progress *marks = TW_NEW(t->scratch, progress, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++)
        TW_TRY(order_linear_node(t, id, marks, err));
    for (int i = t->linear_nodes.count - 1; i >= 0; i--)
        TW_TRY(note_what_it_feeds(t, t->linear_nodes.items[i], err));
    bool *carries_values = TW_NEW(t->scratch, bool, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++) {
        carries_values[id] = graph->nodes.items[id].kind == TW_NIR_INPUT && !sends_spikes[id];
        TW_TRY(note_what_it_feeds(t, id, err));
    }
    for (int i = 0; i < t->linear_nodes.count; i++) {
        int id = t->linear_nodes.items[i];
        const tw_nir_node *node = &graph->nodes.items[id];
        for (int k = 0; k < node->sources.count; k++)
            carries_values[id] |= carries_values[node->sources.items[k]];
        if (node->kind > TW_NIR_PORT && node->kind != TW_NIR_FLATTEN &&
            (carries_values[id] || !t->feeds_neurons[id]))
            TW_PUSH(t->arena, t->paths->host_nodes, node->name);
    }
    return TW_OK;
}

static void receive(tw_arena *arena, inbox *box, contribution arrived) {
    arrived.earlier = box->latest[arrived.index];
    for (int at = arrived.earlier; at > 0; at = box->contributions.items[at - 1].earlier) {
        if (box->contributions.items[at - 1].delay == arrived.delay) {
            box->contributions.items[at - 1].weight += arrived.weight;
            return;
        }
    }
    TW_PUSH(arena, box->contributions, arrived);
    box->latest[arrived.index] = box->contributions.count;
}

/* Sends the first `count` terms of the column, times the contribution, along the node's edges. */
static void send(tracer *t, const tw_nir_node *node, contribution cause, int count) {
    for (int i = 0; i < node->targets.count; i++) {
        int target = node->targets.items[i];
        if (!needs_pulses(t, target))
            continue;
        bool closes_cycle = t->graph->nodes.items[target].rank <= node->rank;
        for (int k = 0; k < count; k++)
            if (t->column[k].weight != 0)
                receive(t->scratch, &t->inboxes[target],
                        (contribution){t->column[k].index, cause.delay + closes_cycle,
                                       cause.delayed_by,
                                       .weight = cause.weight * t->column[k].weight});
    }
}

/* Empties the inbox, and returns how many contributions are left at the front of its list. */
static int collect(inbox *box) {
    int count = box->contributions.count;
    for (int i = 0; i < count; i++)
        box->latest[box->contributions.items[i].index] = 0;
    box->contributions.count = 0;
    return count;
}

static tw_status pass_through(tracer *t, int id, tw_error *err) {
    const tw_nir_node *node = &t->graph->nodes.items[id];
    for (int i = 0, count = collect(&t->inboxes[id]); i < count; i++) {
        contribution cause = t->inboxes[id].contributions.items[i];
        if (node->kind == TW_NIR_DELAY) {
            cause.delay += tw_nir_delay_steps(node, cause.index, t->dt);
            cause.delayed_by = id;
        }
        if (cause.delay > HOPELESS_DELAY)
            return tw_nir_refuse(t->graph, node, err,
                                 "it needs a delay of %d steps, and the most is %d", cause.delay,
                                 TW_MOST_DELAY);
        send(t, node, cause, tw_nir_column(node, cause.index, t->column));
    }
    return TW_OK;
}

static void keep_synapses(tracer *t, int source, int element, int target) {
    tw_nir_link *link = NULL;
    int count = collect(&t->inboxes[target]);
    for (int i = 0; i < count; i++) {
        const contribution *arrived = &t->inboxes[target].contributions.items[i];
        if (!link || link->delay != arrived->delay) {
            const int key[] = {source, target, arrived->delay};
            if (tw_table_get(&t->link_of, key, sizeof key) < 0) {
                tw_table_put(t->scratch, &t->link_of, key, sizeof key, t->paths->links.count);
                TW_PUSH(t->arena, t->paths->links,
                        (tw_nir_link){source, target, arrived->delay,
                                      .delayed_by = arrived->delayed_by});
            }
            link = &t->paths->links.items[tw_table_get(&t->link_of, key, sizeof key)];
        }
        TW_PUSH(t->arena, link->synapses,
                (tw_nir_synapse){element, arrived->index, arrived->weight});
    }
    t->paths->synapse_count += count;
}

static tw_status trace_from(tracer *t, int source, tw_error *err) {
    const tw_nir_graph *graph = t->graph;
    const tw_nir_node *node = &graph->nodes.items[source];
    for (int element = 0; element < node->size; element++) {
        t->column[0] = (tw_nir_term){element, 1};
        send(t, node, (contribution){.delayed_by = -1, .weight = 1}, 1);
        for (int i = 0; i < t->linear_nodes.count; i++)
            TW_TRY(pass_through(t, t->linear_nodes.items[i], err));
        for (int target = 0; target < graph->nodes.count; target++)
            keep_synapses(t, source, element, target);
        if (t->paths->synapse_count > MOST_TRACED) {
            tw_fail(err, TW_DOES_NOT_FIT,
                    "its synapses take the graph past %d, more than an N1 holds", MOST_TRACED);
            return tw_nir_blame(graph, node, err);
        }
    }
    return TW_OK;
}

tw_status tw_nir_trace_paths(tw_arena *arena, const tw_nir_graph *graph, double dt,
                             const bool *sends_spikes, tw_nir_paths *paths, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    int count = graph->nodes.count, widest = 0;
    for (int id = 0; id < count; id++)
        widest = (int)tw_max(widest, graph->nodes.items[id].size);
    *paths = (tw_nir_paths){0};
    tracer t = {arena,
                scratch,
                graph,
                dt,
                .feeds_neurons = TW_NEW(scratch, bool, count),
                .inboxes = TW_NEW(scratch, inbox, count),
                .column = TW_NEW(scratch, tw_nir_term, widest),
                .paths = paths};
    TW_TRY(survey(&t, sends_spikes, err));
    for (int id = 0; id < count; id++)
        if (needs_pulses(&t, id))
            t.inboxes[id].latest = TW_NEW(scratch, int, graph->nodes.items[id].size_in);
    for (int id = 0; id < count; id++)
        if (sends_spikes[id])
            TW_TRY(trace_from(&t, id, err));
    tw_arena_destroy(scratch);
    return TW_OK;
}
