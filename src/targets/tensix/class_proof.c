/* Expanding a class back to a member's operations. It knows the member only by its arguments. */
#include "targets/tensix/classes.h"

#include <string.h>

typedef struct {
    tw_arena *arena;
    const tw_engine_program *class;
    const int64_t *arguments;
    int64_t loops[TW_VAR_COUNT];
    tw_cursor original;
    tw_words got, wanted;
} expansion;

static int64_t class_value(const expansion *e, tw_expr expr) {
    int argument = tw_argument_index(e->class, expr);
    if (argument >= 0)
        return e->arguments[argument];
    if (!(expr->variables & ((1U << TW_VAR_LOOP) - 1)) || expr->kind == TW_EXPR_VARIABLE)
        return tw_expr_value(expr, e->loops);
    int64_t left = class_value(e, expr->left), right = class_value(e, expr->right);
    return tw_range_apply(expr->kind, (tw_range){left, left}, (tw_range){right, right}).low;
}

static void add_got(void *context, tw_expr expr) {
    expansion *e = context;
    TW_PUSH(e->arena, e->got, class_value(e, expr));
}

static void add_wanted(void *context, tw_expr expr) {
    expansion *e = context;
    TW_PUSH(e->arena, e->wanted, tw_expr_value(expr, e->original.values));
}

static bool is_next(expansion *e, const tw_statement *statement) {
    const tw_statement *original = tw_cursor_next(&e->original);
    if (!original)
        return false;
    e->got.count = e->wanted.count = 0;
    tw_sign_operation(e->arena, statement, &e->got);
    tw_visit_expressions(statement, add_got, e);
    tw_sign_operation(e->arena, original, &e->wanted);
    tw_visit_expressions(original, add_wanted, e);
    return e->got.count == e->wanted.count &&
           memcmp(e->got.items, e->wanted.items, e->got.count * sizeof *e->got.items) == 0;
}

static bool expands_alike(expansion *e, const tw_statements *body, int depth) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *each = &body->items[i];
        if (!tw_is_block(each)) {
            if (!is_next(e, each))
                return false;
            continue;
        }
        bool loops = each->kind == TW_DO_FOR;
        int64_t amount = class_value(e, each->block.amount), trips = loops ? amount : amount > 0;
        for (int64_t trip = 0; trip < trips; trip++) {
            if (loops)
                e->loops[TW_VAR_LOOP + depth] = trip;
            if (!expands_alike(e, &each->block.body, depth + loops))
                return false;
        }
    }
    return true;
}

tw_status tw_prove_classes(tw_arena *arena, const tw_program *program, const tw_stage *stage,
                           const tw_kernel_classes *classes, tw_error *err) {
    for (int i = 0; i < classes->count; i++) {
        const tw_kernel_class *class = &classes->items[i];
        tw_flat_body flat =
            tw_flatten(arena, &stage->body, tw_core_engines[class->engine].streams, ~0U);
        expansion e = {.arena = arena, .class = &class->program};
        for (int k = 0; k < class->members.count; k++) {
            int core = class->members.items[k].core;
            e.arguments = class->members.items[k].arguments;
            tw_cursor_start(&e.original, &flat, program, stage, core);
            if (!expands_alike(&e, &class->program.body, 0) || tw_cursor_next(&e.original))
                return tw_fail(err, TW_UNSUPPORTED,
                               "kernel %s does not expand to the program of core (%d, %d)",
                               class->name, core % stage->grid_x, core / stage->grid_x);
        }
    }
    return TW_OK;
}
