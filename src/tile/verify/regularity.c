/* Which iterations, and which cores, do the same as far as the order goes. Addresses in buffers
 * that are not followed do not count. */
#include "tile/verify/order.h"

#include "base/divisors.h"
#include "base/random.h"
#include "tile/trend.h"

static void add_expr(tw_order *o, tw_order_node *node, tw_expr expr) {
    for (int i = 0; i < node->exprs.count; i++)
        if (node->exprs.items[i] == expr)
            return;
    if (expr->variables)
        TW_PUSH(o->arena, node->exprs, expr);
    node->variables |= expr->variables;
}

static void add_receivers(tw_order *o, tw_order_node *node, const tw_core_range *range) {
    const tw_expr corners[] = {range->x0, range->y0, range->x1, range->y1};
    for (int i = 0; i < TW_LENGTH(corners); i++)
        add_expr(o, node, corners[i]);
}

static void add_operation(tw_order *o, tw_order_node *node) {
    const tw_statement *statement = node->statement;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        const tw_region *region = uses[i].region;
        if (!o->v->facts[region->buffer].now.is_followed)
            continue;
        add_expr(o, node, region->offset);
        for (int axis = 0; axis < region->rank; axis++)
            add_expr(o, node, region->spans[axis].extent);
        const tw_copy_op *copy = statement->kind == TW_DO_COPY ? statement->copy : NULL;
        if (copy && copy->receivers)
            add_receivers(o, node, copy->receivers);
        for (int axis = 0; copy && region == copy->indices && axis < copy->from.rank; axis++)
            add_expr(o, node, copy->from.spans[axis].extent);
    }
    if (statement->kind == TW_DO_SIGNAL)
        add_expr(o, node, statement->sync.amount);
    if (statement->kind == TW_DO_SIGNAL && statement->sync.receivers)
        add_receivers(o, node, statement->sync.receivers);
}

/* A statement's trip count, condition or awaited count, or NULL. */
static tw_expr amount_of(const tw_statement *statement) {
    if (tw_is_block(statement))
        return statement->block.amount;
    if (statement->kind == TW_DO_MATMUL)
        return statement->matmul->accumulate;
    return statement->kind == TW_DO_WAIT ? statement->sync.amount : NULL;
}

static int64_t period_of(tw_expr expr, int variable) {
    if (!expr || !(expr->variables >> variable & 1) || expr->kind == TW_EXPR_VARIABLE)
        return 1;
    int64_t left = period_of(expr->left, variable);
    if (expr->kind == TW_EXPR_DIV || expr->kind == TW_EXPR_MOD)
        return tw_mul_sat(left, expr->right->value);
    return tw_least_multiple(left, period_of(expr->right, variable));
}

static void summarise_block(tw_order *o, int place) {
    tw_order_node *block = &o->nodes.items[place];
    int variable = TW_VAR_LOOP + block->loops;
    block->period = 1;
    for (int i = place + 1; i < block->end; i++) {
        const tw_order_node *node = &o->nodes.items[i];
        block->variables |= node->variables;
        for (int k = -1; block->statement->kind == TW_DO_FOR && k < node->exprs.count; k++)
            block->period = tw_least_multiple(
                block->period,
                period_of(k < 0 ? amount_of(node->statement) : node->exprs.items[k], variable));
    }
}

static void list_body(tw_order *o, const tw_statements *body, int loops) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = &body->items[i];
        tw_expr amount = amount_of(statement);
        int place = o->nodes.count;
        tw_order_node node = {statement, place + 1, loops,
                              .operators = tw_statement_operators(statement),
                              .variables = amount ? amount->variables : 0};
        add_operation(o, &node);
        TW_PUSH(o->arena, o->nodes, node);
        if (!tw_is_block(statement))
            continue;
        list_body(o, &statement->block.body, loops + (statement->kind == TW_DO_FOR));
        o->nodes.items[place].end = o->nodes.count;
        summarise_block(o, place);
    }
}

void tw_list_nodes(tw_order *o) {
    list_body(o, &o->v->stage->body, 0);
}

/* A condition counts only by its truth. */
static tw_trend trend_of_amount(const tw_trend_scope *in, const tw_statement *statement) {
    tw_trend amount = tw_trend_of(in, amount_of(statement));
    bool is_condition = statement->kind == TW_DO_IF || statement->kind == TW_DO_MATMUL;
    if (statement->kind != TW_DO_WAIT && amount.range.high <= 0)
        return (tw_trend){.is_steady = true};
    return is_condition && amount.range.low > 0 ? (tw_trend){{1, 1}, true, 0, 1} : amount;
}

/* Gives a loop's index its range, and returns the next place that can run. */
static int pass(const tw_order *o, tw_trend_scope *in, int place, const tw_trend *amount) {
    const tw_order_node *node = &o->nodes.items[place];
    if (tw_is_block(node->statement) && amount->range.high <= 0)
        return node->end;
    if (node->statement->kind == TW_DO_FOR)
        in->ranges[TW_VAR_LOOP + node->loops] = (tw_range){0, amount->range.high - 1};
    return place + 1;
}

static void fix_variables(tw_trend_scope *in, const int64_t *values) {
    for (int i = 0; i < TW_VAR_COUNT; i++)
        in->ranges[i] = (tw_range){values[i], values[i]};
}

bool tw_order_depends_on_core(const tw_order *o) {
    for (int place = 0; place < o->nodes.count; place = o->nodes.items[place].end)
        if (o->nodes.items[place].variables & TW_CORE_VARIABLES)
            return true;
    return false;
}

uint64_t tw_core_signature(const tw_order *o, const int64_t *values) {
    tw_trend_scope in = {.variable = -1};
    fix_variables(&in, values);
    uint64_t signature = 0;
    for (int place = 0; place < o->nodes.count;) {
        const tw_order_node *node = &o->nodes.items[place];
        if (!(node->variables & TW_CORE_VARIABLES)) {
            place = node->end;
            continue;
        }
        tw_trend amount =
            amount_of(node->statement) ? trend_of_amount(&in, node->statement) : (tw_trend){0};
        signature = tw_mix(signature + place + 1) + amount.shape;
        for (int i = 0; i < node->exprs.count; i++)
            if (node->exprs.items[i]->variables & TW_CORE_VARIABLES)
                signature = tw_mix(signature + 1) + tw_trend_of(&in, node->exprs.items[i]).shape;
        place = pass(o, &in, place, &amount);
    }
    return signature;
}

static bool stays_put(const tw_trend_scope *in, const tw_order_node *node) {
    for (int i = 0; i < node->exprs.count; i++)
        if (!tw_stays_put(in, node->exprs.items[i]))
            return false;
    return true;
}

bool tw_is_regular(const tw_order *o, const tw_order_node *loop, int core, tw_range trips,
                   int64_t period, const int64_t *gains) {
    tw_trend_scope in = {.variable = TW_VAR_LOOP + loop->loops, .period = period};
    fix_variables(&in, o->values[core]);
    in.ranges[in.variable] = trips;
    for (int place = (int)(loop - o->nodes.items) + 1; place < loop->end;) {
        const tw_order_node *node = &o->nodes.items[place];
        const tw_statement *statement = node->statement;
        if (!(node->variables >> in.variable & 1) && !gains) {
            place = node->end;
            continue;
        }
        o->v->space.budget -= 16 + node->operators;
        tw_trend amount = {.is_steady = true};
        if (amount_of(statement))
            amount = trend_of_amount(&in, statement);
        int64_t wanted = statement->kind != TW_DO_WAIT ? 0
                         : gains ? gains[tw_counter_index(o, core, statement->sync.counter)]
                                 : amount.step;
        if (!amount.is_steady || amount.step != wanted || !stays_put(&in, node))
            return false;
        place = pass(o, &in, place, &amount);
    }
    return true;
}
