#include "graph/evaluate.h"

#include "graph/data.h"
#include "graph/ops.h"

#include <string.h>

/* Values of this size get an arena each, which dies after their last use. */
enum { OWN_ARENA_BYTES = 16 << 10 };

typedef struct slot slot;
struct slot {
    tw_id id;
    tw_tensor value;          /* of a broadcast: its operand's, which only a map reads as it is */
    const tw_tensor *results; /* of an IF or a LOOP */
    slot **args;
    slot *owner; /* whose memory holds the value */
    tw_arena *memory;
    int uses, args_found;
    bool is_wanted;
    bool is_recalled, is_to_keep; /* by the evaluator */
};

typedef struct {
    uintptr_t graph;
    int64_t id;
} node_key;

/* Its cost follows the nodes that the wanted ones need, never the size of the graph. */
typedef struct {
    tw_arena *arena, *scratch;
    tw_evaluator *evaluator;
    bool keeps_values; /* not in a body, whose values change from one call to the next */
    const tw_evaluation_hooks *hooks; /* may be NULL */
    const tw_graph *graph;
    tw_table index; /* from a node to its place in `slots` */
    TW_LIST(slot *) slots, order, stack;
} evaluation;

static tw_status evaluate_graph(tw_arena *arena, tw_evaluator *evaluator, const tw_graph *graph,
                                const tw_tensor *inputs, tw_tensor *outputs, tw_error *err);

tw_status tw_evaluate_node(tw_cpu *cpu, const tw_graph *graph, tw_id id, const tw_tensor *args,
                           void *result, tw_error *err) {
    const tw_node *node = tw_node_at(graph, id);
    if (!tw_ops[node->op].compute)
        return tw_fail(err, TW_INTERNAL, "%s cannot be evaluated alone", tw_ops[node->op].name);
    if (tw_elements(&node->type) > 0 && tw_ops[node->op].compute(cpu, node, args, result, err))
        return tw_layer_context(graph, id, err);
    return TW_OK;
}

static bool is_true(const void *condition) {
    return *(const uint8_t *)condition != 0;
}

tw_status tw_count_trip(const tw_graph *graph, tw_id loop, int64_t remaining, int64_t *trips,
                        tw_error *err) {
    const tw_graph *body = tw_node_at(graph, loop)->control.bodies[0];
    const tw_node *condition = tw_node_at(body, body->outputs.items[0].node);
    bool always_holds = condition->op == TW_OP_CONSTANT && condition->data->kind == TW_DATA_BYTES &&
                        is_true(condition->data->bytes);
    if ((always_holds ? remaining : 1) > TW_MAX_TRIPS - *trips) {
        tw_fail(err, TW_UNSUPPORTED, "the model's loops are past the limit of %d trips in one run",
                TW_MAX_TRIPS);
        return tw_layer_context(graph, loop, err);
    }
    ++*trips;
    return TW_OK;
}

static tw_status count_work(const evaluation *e, const slot *s, tw_error *err) {
    tw_evaluator *evaluator = e->evaluator;
    evaluator->work =
        tw_add_sat(evaluator->work, tw_node_work(e->graph, tw_node_at(e->graph, s->id)));
    if (evaluator->most_work && evaluator->work > evaluator->most_work)
        return tw_fail(err, TW_UNSUPPORTED,
                       "working out constants before the model runs is past the limit of %" PRId64
                       " operations",
                       evaluator->most_work);
    return TW_OK;
}

static void recall(const evaluation *e, slot *s) {
    if (e->hooks) {
        s->is_recalled = e->hooks->recall(e->hooks->context, s->id, &s->value);
        return;
    }
    tw_evaluator *evaluator = e->evaluator;
    node_key key = {(uintptr_t)e->graph, s->id};
    int64_t known = e->keeps_values ? tw_table_get(&evaluator->computed, &key, sizeof key) : -1;
    s->is_to_keep = known == 0;
    s->is_recalled = known > 0;
    if (s->is_recalled && tw_body_count(tw_node_at(e->graph, s->id)))
        s->results = evaluator->kept.items[known - 1];
    else if (s->is_recalled)
        s->value = *evaluator->kept.items[known - 1];
}

static void note_computed(const evaluation *e, const slot *s) {
    tw_evaluator *evaluator = e->evaluator;
    node_key key = {(uintptr_t)e->graph, s->id};
    if (s->is_to_keep)
        TW_PUSH(evaluator->arena, evaluator->kept,
                s->results ? s->results : TW_CLONE(evaluator->arena, &s->value, 1));
    if (e->keeps_values)
        tw_table_put(evaluator->arena, &evaluator->computed, &key, sizeof key,
                     s->is_to_keep ? evaluator->kept.count : 0);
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
    recall(e, s);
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
        if (s->is_recalled || s->args_found == node->arg_count) {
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
    if (s->is_to_keep)
        return e->evaluator->arena;
    if (s->is_wanted)
        return e->arena;
    if (bytes < OWN_ARENA_BYTES)
        return e->scratch;
    s->memory = tw_arena_create(e->scratch);
    return s->memory;
}

static tw_tensor room_for(const evaluation *e, tw_arena *arena, const tw_type *type) {
    tw_lender *lender = e->evaluator->lender;
    return lender ? (tw_tensor){*type, tw_borrow(lender, arena, tw_type_bytes(type))}
                  : tw_tensor_create(arena, type);
}

static tw_tensor copy_of(tw_arena *arena, const tw_tensor *value) {
    tw_tensor copy = tw_tensor_create(arena, &value->type);
    if (tw_elements(&value->type) > 0)
        memcpy(copy.data, value->data, (size_t)tw_type_bytes(&value->type));
    return copy;
}

static tw_status run_loop(tw_arena *arena, const evaluation *e, tw_id id, const tw_tensor *args,
                          tw_tensor *results, tw_error *err) {
    const tw_node *node = tw_node_at(e->graph, id);
    const tw_graph *body = node->control.bodies[0];
    int carried = node->control.carried;
    int64_t trip = 0, limit = tw_load_scalar(TW_I64, args[0].data, 0).integer;
    tw_tensor *inputs = TW_CLONE(arena, args + 1, node->arg_count - 1);
    tw_tensor *outputs = TW_NEW(arena, tw_tensor, 1 + carried);
    inputs[0] = (tw_tensor){tw_node_at(body, body->inputs.items[0].node)->type, &trip};
    tw_arena *previous = tw_arena_create(arena);
    for (bool goes_on = is_true(args[1].data); goes_on && trip < limit; trip++) {
        TW_TRY(tw_count_trip(e->graph, id, limit - trip, &e->evaluator->trips, err));
        tw_arena *current = tw_arena_create(arena);
        TW_TRY(evaluate_graph(current, e->evaluator, body, inputs, outputs, err));
        goes_on = is_true(outputs[0].data);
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
    tw_tensor *results = TW_NEW(memory, tw_tensor, node->control.bodies[0]->outputs.count);
    s->results = results;
    if (node->op == TW_OP_LOOP)
        return run_loop(memory, e, s->id, args, results, err);
    const tw_graph *body = node->control.bodies[is_true(args[0].data) ? 0 : 1];
    return evaluate_graph(memory, e->evaluator, body, args + 1, results, err);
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
        args[i] = room_for(e, arena, &arg->type);
        TW_TRY(tw_evaluate_node(e->evaluator->cpu, e->graph, node->args[i], &s->args[i]->value,
                                args[i].data, err));
    }
    return TW_OK;
}

static tw_status compute(evaluation *e, slot *s, tw_error *err) {
    const tw_node *node = tw_node_at(e->graph, s->id);
    TW_TRY(count_work(e, s, err));
    tw_arena *temporary = tw_arena_create(e->scratch);
    tw_tensor *args = TW_NEW(temporary, tw_tensor, node->arg_count);
    TW_TRY(gather_args(e, s, temporary, args, err));
    if (node->op == TW_OP_CONSTANT) {
        TW_TRY(tw_load_constant(memory_for(e, s, INT64_MAX), node, &s->value, err));
    } else if (tw_body_count(node)) {
        TW_TRY(run_control(e, s, args, err));
    } else {
        s->value = room_for(e, memory_for(e, s, tw_type_bytes(&node->type)), &node->type);
        TW_TRY(
            e->hooks
                ? e->hooks->compute(e->hooks->context, temporary, s->id, args, s->value.data, err)
                : tw_evaluate_node(e->evaluator->cpu, e->graph, s->id, args, s->value.data, err));
    }
    tw_arena_destroy(temporary);
    note_computed(e, s);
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
    if (node->op == TW_OP_CONSTANT && node->data->kind == TW_DATA_BYTES && !s->is_recalled)
        return tw_load_constant(e->arena, node, &s->value, err);
    bool is_at_hand = node->op == TW_OP_INPUT || s->is_recalled || share(e, s);
    if (!is_at_hand)
        TW_TRY(compute(e, s, err));
    if (s->is_wanted && (is_at_hand || s->is_to_keep))
        s->value = copy_of(e->arena, &s->value);
    for (int i = 0; i < s->args_found; i++) {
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

tw_status tw_evaluate_constant(tw_arena *arena, tw_evaluator *evaluator, const tw_graph *graph,
                               tw_id id, tw_tensor *value, tw_error *err) {
    const tw_node *node = tw_node_at(graph, id);
    if (!node->is_constant)
        return tw_fail(err, TW_INTERNAL, "node %d depends on an input", id);
    while (tw_node_at(graph, id)->op == TW_OP_RESHAPE)
        id = tw_node_at(graph, id)->args[0];
    const tw_node *source = tw_node_at(graph, id);
    if (source->op == TW_OP_CONSTANT && source->data->kind != TW_DATA_SEEDED) {
        TW_TRY(tw_load_constant(arena, source, value, err));
    } else {
        evaluation e = {.arena = arena,
                        .scratch = tw_arena_create(arena),
                        .evaluator = evaluator,
                        .keeps_values = evaluator->arena != NULL,
                        .graph = graph};
        TW_TRY(evaluate(&e, &(tw_port){.node = id}, 1, value, err));
    }
    value->type = node->type;
    return TW_OK;
}

tw_status tw_evaluate_value(tw_arena *arena, tw_evaluator *evaluator, const tw_graph *graph,
                            const tw_tensor *inputs, tw_id id, tw_tensor *value, tw_error *err) {
    evaluation e = {.arena = arena,
                    .scratch = tw_arena_create(arena),
                    .evaluator = evaluator,
                    .keeps_values = evaluator->arena != NULL,
                    .graph = graph};
    require(&e, id);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tw_port *port = &graph->inputs.items[i];
        int64_t place = tw_table_get(&e.index, &port->node, sizeof port->node);
        if (place >= 0 && !inputs[i].data) {
            tw_arena_destroy(e.scratch);
            return tw_fail(err, TW_BAD_INPUT, "input '%s' is not given", port->name);
        }
        if (place >= 0)
            e.slots.items[place]->value = inputs[i];
    }
    return evaluate(&e, &(tw_port){.node = id}, 1, value, err);
}

tw_status tw_evaluate_hooked(tw_arena *arena, const tw_evaluator *like, const tw_graph *graph,
                             const tw_evaluation_hooks *hooks, tw_id id, tw_tensor *value,
                             tw_error *err) {
    evaluation e = {.arena = arena,
                    .scratch = tw_arena_create(arena),
                    .evaluator = &(tw_evaluator){.cpu = like->cpu, .lender = like->lender},
                    .hooks = hooks,
                    .graph = graph};
    return evaluate(&e, &(tw_port){.node = id}, 1, value, err);
}

tw_status tw_materialise(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph, tw_id id,
                         tw_tensor *value, tw_error *err) {
    return tw_evaluate_constant(arena, &(tw_evaluator){.cpu = cpu}, graph, id, value, err);
}

static tw_status evaluate_graph(tw_arena *arena, tw_evaluator *evaluator, const tw_graph *graph,
                                const tw_tensor *inputs, tw_tensor *outputs, tw_error *err) {
    evaluation e = {
        .arena = arena, .scratch = tw_arena_create(arena), .evaluator = evaluator, .graph = graph};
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

tw_status tw_evaluate_graph(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                            const tw_tensor *inputs, tw_tensor *outputs, tw_error *err) {
    return evaluate_graph(arena, &(tw_evaluator){.cpu = cpu}, graph, inputs, outputs, err);
}
