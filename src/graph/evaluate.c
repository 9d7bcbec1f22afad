#include "graph/evaluate.h"

#include "base/table.h"
#include "graph/data.h"
#include "graph/ops.h"

#include <string.h>

/* Values of this size get an arena each, which dies after their last use. */
enum { OWN_ARENA_BYTES = 16 << 10 };

typedef struct slot slot;
struct slot {
    tw_id id;
    tw_tensor value;    /* of a broadcast: its operand's, which only a map reads as it is */
    tw_tensor *results; /* of an IF or a LOOP */
    slot **args;
    slot *owner; /* whose memory holds the value */
    tw_arena *memory;
    int uses, args_found;
    bool is_wanted;
};

/* Its cost follows the nodes that the wanted ones need, never the size of the graph. */
typedef struct {
    tw_arena *arena, *scratch;
    tw_cpu *cpu;
    const tw_graph *graph;
    tw_table index; /* from a node to its place in `slots` */
    TW_LIST(slot *) slots, order, stack;
} evaluation;

tw_status tw_evaluate_node(tw_cpu *cpu, const tw_graph *graph, tw_id id, const tw_tensor *args,
                           void *result, tw_error *err) {
    const tw_node *node = tw_node_at(graph, id);
    if (!tw_ops[node->op].compute)
        return tw_fail(err, TW_INTERNAL, "%s cannot be evaluated alone", tw_ops[node->op].name);
    if (tw_elements(&node->type) > 0 && tw_ops[node->op].compute(cpu, node, args, result, err))
        return tw_layer_context(graph, id, err);
    return TW_OK;
}

/* A new slot goes on the stack of those whose operands are yet to be found. */
static slot *slot_of(evaluation *e, tw_id id) {
    int64_t known = tw_table_get(&e->index, &id, sizeof id);
    if (known >= 0)
        return e->slots.items[known];
    slot *s = TW_NEW(e->scratch, slot, 1);
    *s = (slot){.id = id,
                .owner = s,
                .args = TW_NEW(e->scratch, slot *, tw_node_at(e->graph, id)->arg_count)};
    tw_table_put(e->scratch, &e->index, &id, sizeof id, e->slots.count);
    TW_PUSH(e->scratch, e->slots, s);
    TW_PUSH(e->scratch, e->stack, s);
    return s;
}

/* Orders a node after all that it needs. */
static slot *require(evaluation *e, tw_id id) {
    slot *root = slot_of(e, id);
    while (e->stack.count > 0) {
        slot *s = TW_LAST(e->stack);
        const tw_node *node = tw_node_at(e->graph, s->id);
        if (s->args_found == node->arg_count) {
            TW_PUSH(e->scratch, e->order, s);
            e->stack.count--;
            continue;
        }
        slot *arg = slot_of(e, node->args[s->args_found]);
        arg->uses++;
        s->args[s->args_found++] = arg;
    }
    return root;
}

static tw_arena *memory_for(evaluation *e, slot *s, int64_t bytes) {
    if (s->is_wanted)
        return e->arena;
    if (bytes < OWN_ARENA_BYTES)
        return e->scratch;
    s->memory = tw_arena_create(e->scratch);
    return s->memory;
}

static tw_tensor copy_of(tw_arena *arena, const tw_tensor *value) {
    tw_tensor copy = tw_tensor_create(arena, &value->type);
    if (tw_elements(&value->type) > 0)
        memcpy(copy.data, value->data, (size_t)tw_type_bytes(&value->type));
    return copy;
}

static bool is_true(const tw_tensor *condition) {
    return *(const uint8_t *)condition->data != 0;
}

static tw_status run_loop(tw_arena *arena, tw_cpu *cpu, const tw_node *node, const tw_tensor *args,
                          tw_tensor *results, tw_error *err) {
    const tw_graph *body = node->control.bodies[0];
    int carried = node->control.carried;
    int64_t trip = 0, limit = tw_load_scalar(TW_I64, args[0].data, 0).integer;
    tw_tensor *inputs = TW_CLONE(arena, args + 1, node->arg_count - 1);
    tw_tensor *outputs = TW_NEW(arena, tw_tensor, 1 + carried);
    inputs[0] = (tw_tensor){tw_node_at(body, body->inputs.items[0].node)->type, &trip};
    tw_arena *previous = tw_arena_create(arena);
    for (bool goes_on = is_true(&args[1]); goes_on && trip < limit; trip++) {
        tw_arena *current = tw_arena_create(arena);
        TW_TRY(tw_evaluate_graph(current, cpu, body, inputs, outputs, err));
        goes_on = is_true(&outputs[0]);
        memcpy(inputs + 1, outputs + 1, (size_t)carried * sizeof *inputs);
        tw_arena_destroy(previous);
        previous = current;
    }
    for (int i = 0; i < carried; i++)
        results[i] = trip > 0 ? inputs[1 + i] : copy_of(arena, &inputs[1 + i]);
    return TW_OK;
}

static tw_status run_control(evaluation *e, slot *s, const tw_tensor *args, tw_error *err) {
    const tw_node *node = tw_node_at(e->graph, s->id);
    tw_arena *memory = memory_for(e, s, INT64_MAX);
    s->results = TW_NEW(memory, tw_tensor, node->control.bodies[0]->outputs.count);
    if (node->op == TW_OP_LOOP)
        return run_loop(memory, e->cpu, node, args, s->results, err);
    const tw_graph *body = node->control.bodies[is_true(&args[0]) ? 0 : 1];
    return tw_evaluate_graph(memory, e->cpu, body, args + 1, s->results, err);
}

/* Operands as the node needs them: only a map reads a broadcast that was never written out. */
static tw_status gather_args(evaluation *e, const slot *s, tw_arena *arena, tw_tensor *args,
                             tw_error *err) {
    const tw_node *node = tw_node_at(e->graph, s->id);
    for (int i = 0; i < node->arg_count; i++) {
        const tw_node *arg = tw_node_at(e->graph, node->args[i]);
        args[i] = s->args[i]->value;
        if (node->op == TW_OP_MAP || tw_same_shape(&args[i].type, &arg->type))
            continue;
        args[i] = tw_tensor_create(arena, &arg->type);
        TW_TRY(tw_evaluate_node(e->cpu, e->graph, node->args[i], &s->args[i]->value, args[i].data,
                                err));
    }
    return TW_OK;
}

static tw_status compute(evaluation *e, slot *s, tw_error *err) {
    const tw_node *node = tw_node_at(e->graph, s->id);
    tw_arena *temporary = tw_arena_create(e->scratch);
    tw_tensor *args = TW_NEW(temporary, tw_tensor, node->arg_count);
    TW_TRY(gather_args(e, s, temporary, args, err));
    if (node->op == TW_OP_IF || node->op == TW_OP_LOOP) {
        TW_TRY(run_control(e, s, args, err));
    } else {
        s->value = tw_tensor_create(memory_for(e, s, tw_type_bytes(&node->type)), &node->type);
        TW_TRY(tw_evaluate_node(e->cpu, e->graph, s->id, args, s->value.data, err));
    }
    tw_arena_destroy(temporary);
    return TW_OK;
}

/* Lets a node that moves no data share its operand's memory. */
static bool share(evaluation *e, slot *s) {
    const tw_node *node = tw_node_at(e->graph, s->id);
    const slot *arg = node->arg_count > 0 ? s->args[0] : NULL;
    if (arg && node->op == TW_OP_RESULT)
        s->value = arg->results[node->index];
    else if (arg && node->op == TW_OP_BROADCAST && !s->is_wanted)
        s->value = arg->value;
    else if (arg && node->op == TW_OP_RESHAPE &&
             tw_elements(&arg->value.type) == tw_elements(&node->type))
        s->value = (tw_tensor){node->type, arg->value.data};
    else
        return false;
    s->owner = arg->owner;
    s->owner->uses += s->uses;
    return true;
}

static tw_status run_slot(evaluation *e, slot *s, tw_error *err) {
    const tw_node *node = tw_node_at(e->graph, s->id);
    if (node->op == TW_OP_CONSTANT) {
        int64_t bytes = node->data->kind == TW_DATA_BYTES ? 0 : INT64_MAX;
        return tw_load_constant(memory_for(e, s, bytes), node, &s->value, err);
    }
    if (node->op != TW_OP_INPUT && !share(e, s))
        TW_TRY(compute(e, s, err));
    else if (s->is_wanted)
        s->value = copy_of(e->arena, &s->value);
    for (int i = 0; i < node->arg_count; i++) {
        slot *owner = s->args[i]->owner;
        if (--owner->uses == 0 && owner->memory)
            tw_arena_destroy(owner->memory);
    }
    return TW_OK;
}

static tw_status evaluate(evaluation *e, const tw_port *wanted, int count, tw_tensor *values,
                          tw_error *err) {
    tw_status status = TW_OK;
    for (int i = 0; i < count; i++)
        require(e, wanted[i].node)->is_wanted = true;
    for (int i = 0; status == TW_OK && i < e->order.count; i++)
        status = run_slot(e, e->order.items[i], err);
    for (int i = 0; i < count; i++)
        values[i] = slot_of(e, wanted[i].node)->value;
    tw_arena_destroy(e->scratch);
    return status;
}

tw_status tw_materialise(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph, tw_id id,
                         tw_tensor *value, tw_error *err) {
    const tw_node *node = tw_node_at(graph, id);
    if (!node->is_constant)
        return tw_fail(err, TW_INTERNAL, "node %d depends on an input", id);
    while (tw_node_at(graph, id)->op == TW_OP_RESHAPE)
        id = tw_node_at(graph, id)->args[0];
    if (tw_node_at(graph, id)->op == TW_OP_CONSTANT) {
        TW_TRY(tw_load_constant(arena, tw_node_at(graph, id), value, err));
    } else {
        evaluation e = {
            .arena = arena, .scratch = tw_arena_create(arena), .cpu = cpu, .graph = graph};
        TW_TRY(evaluate(&e, &(tw_port){.node = id}, 1, value, err));
    }
    value->type = node->type;
    return TW_OK;
}

tw_status tw_evaluate_graph(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                            const tw_tensor *inputs, tw_tensor *outputs, tw_error *err) {
    evaluation e = {.arena = arena, .scratch = tw_arena_create(arena), .cpu = cpu, .graph = graph};
    for (int i = 0; i < graph->inputs.count; i++) {
        const tw_port *port = &graph->inputs.items[i];
        const tw_type *type = &tw_node_at(graph, port->node)->type;
        if (!tw_same_type(type, &inputs[i].type))
            return tw_fail(err, TW_BAD_INPUT, "input '%s' must be %s, not %s", port->name,
                           tw_type_text(arena, type), tw_type_text(arena, &inputs[i].type));
        require(&e, port->node)->value = inputs[i];
    }
    return evaluate(&e, graph->outputs.items, graph->outputs.count, outputs, err);
}
