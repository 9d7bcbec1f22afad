#include "host/split.h"

#include "base/integer.h"

#include <stdlib.h>

/* Phases go round the venues. */
typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    tw_venue *venues;
    int *phases;
    int *copied_into; /* 1 + the latest phase whose part has the node */
    tw_id *copies;    /* its number there */
} splitter;

static bool is_computed(const tw_node *node) {
    return node->op != TW_OP_INPUT && !node->is_constant;
}

static const char *refusal_of(const tw_graph *graph, tw_id id, const tw_chip *chip,
                              const tw_target *target) {
    const tw_node *node = tw_node_at(graph, id);
    if (!is_computed(node) || node->op == TW_OP_RESULT)
        return NULL;
    if (!tw_body_count(node))
        return target->refusal(graph, id, chip);
    if (tw_known_trips(graph, node) < 0)
        return "its control flow depends on data";
    const tw_graph *body = node->control.bodies[0];
    const char *reason = NULL;
    for (tw_id inner = 0; !reason && inner < body->nodes.count; inner++)
        reason = refusal_of(body, inner, chip, target);
    return reason;
}

/* A refused node takes the rest of its layer with it, unless the chip can do that layer's products:
 * the odds and ends of one operator are not worth a launch. Returns whether the chip has it all. */
static bool choose_venues(splitter *s, const tw_chip *chip, const tw_target *target,
                          tw_division *division) {
    const tw_graph *graph = s->graph;
    bool *is_refused = TW_NEW(s->arena, bool, graph->layers.count);
    bool *has_product = TW_NEW(s->arena, bool, graph->layers.count);
    bool is_whole = true;
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        const char *reason = refusal_of(graph, id, chip, target);
        s->venues[id] = reason                                     ? TW_ON_HOST
                        : node->op == TW_OP_RESULT                 ? s->venues[node->args[0]]
                        : is_computed(node) && tw_body_count(node) ? TW_IN_CHIP_LOOPS
                                                                   : TW_ON_CHIP;
        is_whole &= s->venues[id] == TW_ON_CHIP;
        has_product[node->layer] |= is_computed(node) && !reason && tw_node_macs(graph, id) > 0;
        if (reason && !is_refused[node->layer]) {
            is_refused[node->layer] = true;
            TW_PUSH(s->arena, division->host_layers, (tw_host_layer){node->layer, reason});
        }
    }
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        if (is_computed(node) && is_refused[node->layer] && !has_product[node->layer])
            s->venues[id] = TW_ON_HOST;
    }
    return is_whole;
}

/* A view of what the host has stays there if no work on the chip reads it. */
static void mark_host_views(splitter *s) {
    const tw_graph *graph = s->graph;
    bool *host_has = TW_NEW(s->arena, bool, graph->nodes.count);
    bool *chip_reads = TW_NEW(s->arena, bool, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        host_has[id] = s->venues[id] == TW_ON_HOST || node->op == TW_OP_INPUT ||
                       (tw_is_view(node->op) && host_has[node->args[0]]);
    }
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        if (host_has[id] && !chip_reads[id])
            s->venues[id] = TW_ON_HOST;
        for (int i = 0; s->venues[id] != TW_ON_HOST && i < node->arg_count; i++)
            chip_reads[node->args[i]] = true;
    }
}

/* Every node runs as early as it can. Returns the number of phases. */
static int assign_phases(splitter *s) {
    int count = 0;
    for (tw_id id = 0; id < s->graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(s->graph, id);
        if (!is_computed(node))
            continue;
        int phase = 0;
        for (int i = 0; i < node->arg_count; i++)
            phase = (int)tw_max(phase, s->phases[node->args[i]]);
        while (phase % TW_VENUE_COUNT != (int)s->venues[id])
            phase++;
        s->phases[id] = phase;
        count = (int)tw_max(count, s->phases[id] + 1);
    }
    return count;
}

/* Adds `port` unless it takes no computing or is already listed. */
static void add_output(tw_arena *arena, const tw_graph *graph, bool *listed, tw_ports *outputs,
                       tw_port port) {
    const tw_node *node = tw_node_at(graph, port.node);
    if (is_computed(node) && tw_elements(&node->type) > 0 && !listed[port.node])
        TW_PUSH(arena, *outputs, port);
    listed[port.node] = true;
}

static const char *port_name(const splitter *s, tw_id id) {
    const char *name = tw_node_at(s->graph, id)->name;
    return name ? name : tw_format(s->arena, "value_%d", id);
}

static tw_ports *outputs_by_phase(const splitter *s, const tw_ports *kept, int phase_count) {
    const tw_graph *graph = s->graph;
    tw_ports *outputs = TW_NEW(s->arena, tw_ports, phase_count + 1);
    bool *listed = TW_NEW(s->arena, bool, graph->nodes.count);
    for (int i = 0; i < kept->count; i++)
        add_output(s->arena, graph, listed, &outputs[s->phases[kept->items[i].node]],
                   kept->items[i]);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        for (int i = 0; i < node->arg_count; i++) {
            tw_id arg = node->args[i];
            if (s->phases[arg] != s->phases[id] && !listed[arg])
                add_output(s->arena, graph, listed, &outputs[s->phases[arg]],
                           (tw_port){port_name(s, arg), arg});
        }
    }
    return outputs;
}

static bool is_foreign(const splitter *s, tw_id id, int phase) {
    const tw_node *node = tw_node_at(s->graph, id);
    return node->op == TW_OP_INPUT || (!node->is_constant && s->phases[id] != phase);
}

static int by_id(const void *left, const void *right) {
    return *(const tw_id *)left - *(const tw_id *)right;
}

/* The nodes that the outputs need, as far back as the values of earlier phases. */
static tw_ids members_of(splitter *s, int phase, const tw_ports *outputs) {
    tw_ids members = {0};
    for (int i = 0; i < outputs->count; i++) {
        s->copied_into[outputs->items[i].node] = phase + 1;
        TW_PUSH(s->arena, members, outputs->items[i].node);
    }
    for (int next = 0; next < members.count; next++) {
        const tw_node *node = tw_node_at(s->graph, members.items[next]);
        if (is_foreign(s, members.items[next], phase))
            continue;
        for (int i = 0; i < node->arg_count; i++) {
            if (s->copied_into[node->args[i]] != phase + 1)
                TW_PUSH(s->arena, members, node->args[i]);
            s->copied_into[node->args[i]] = phase + 1;
        }
    }
    qsort(members.items, (size_t)members.count, sizeof *members.items, by_id);
    return members;
}

static tw_part extract(splitter *s, int phase, const tw_ports *outputs) {
    tw_ids members = members_of(s, phase, outputs);
    tw_graph *part = TW_NEW(s->arena, tw_graph, 1);
    *part = (tw_graph){.arena = s->arena, .name = s->graph->name, .layers = s->graph->layers};
    for (tw_id copy = 0; copy < members.count; copy++) {
        tw_id id = members.items[copy];
        tw_node node = *tw_node_at(s->graph, id);
        if (is_foreign(s, id, phase)) {
            node = (tw_node){.op = TW_OP_INPUT,
                             .type = node.type,
                             .layer = node.layer,
                             .name = port_name(s, id)};
            TW_PUSH(s->arena, part->inputs, (tw_port){node.name, copy});
        }
        tw_id *args = TW_NEW(s->arena, tw_id, node.arg_count);
        for (int i = 0; i < node.arg_count; i++)
            args[i] = s->copies[node.args[i]];
        node.args = args;
        s->copies[id] = copy;
        TW_PUSH(s->arena, part->nodes, node);
    }
    for (const tw_port *port = outputs->items; port < outputs->items + outputs->count; port++)
        TW_PUSH(s->arena, part->outputs, (tw_port){port->name, s->copies[port->node]});
    return (tw_part){part, members.items, phase % TW_VENUE_COUNT};
}

static void add_whole(tw_arena *arena, const tw_graph *graph, const tw_ports *kept, tw_venue venue,
                      tw_division *division) {
    tw_graph *whole = TW_CLONE(arena, graph, 1);
    bool *listed = TW_NEW(arena, bool, graph->nodes.count);
    whole->outputs = (tw_ports){0};
    for (int i = 0; i < kept->count; i++)
        add_output(arena, graph, listed, &whole->outputs, kept->items[i]);
    if (whole->outputs.count)
        TW_PUSH(arena, division->parts, (tw_part){whole, NULL, venue});
}

tw_division tw_divide(tw_arena *arena, const tw_graph *graph, const tw_ports *kept,
                      const tw_chip *chip, const tw_target *target) {
    int count = graph->nodes.count;
    tw_division division = {0};
    splitter s = {.arena = arena, .graph = graph, .venues = TW_NEW(arena, tw_venue, count)};
    if (!chip || choose_venues(&s, chip, target, &division)) {
        add_whole(arena, graph, kept, chip ? TW_ON_CHIP : TW_ON_HOST, &division);
        return division;
    }
    s.phases = TW_NEW(arena, int, count);
    s.copied_into = TW_NEW(arena, int, count);
    s.copies = TW_NEW(arena, tw_id, count);
    mark_host_views(&s);
    int phase_count = assign_phases(&s);
    const tw_ports *outputs = outputs_by_phase(&s, kept, phase_count);
    for (int phase = 0; phase < phase_count; phase++)
        if (outputs[phase].count)
            TW_PUSH(arena, division.parts, extract(&s, phase, &outputs[phase]));
    return division;
}
