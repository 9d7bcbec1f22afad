/* The corners and receivers of each multicast, and on Blackhole the routers that it passes. */
#include "chip/mesh.h"
#include "tile/verify/verifier.h"

#include <string.h>

typedef struct {
    tw_verifier *v;
    const tw_mesh *mesh;
    tw_cursor sender; /* for its values */
    int *owners;      /* of each router, at its way in: 1 + the core whose multicasts pass it */
    bool crosses;
    tw_mesh_link crossing;
    int rival;
    const tw_statement *latest; /* saves tracing one tree on every trip */
    tw_core_box latest_box;
} survey;

static void claim_router(void *context, int number) {
    survey *s = context;
    s->v->space.budget -= 4;
    tw_mesh_link link = tw_numbered_link(s->mesh, number);
    if (link.kind == TW_LINK_X || link.kind == TW_LINK_Y)
        link.node = tw_link_end(s->mesh, link);
    link.kind = TW_LINK_ENTRY;
    int *owner = &s->owners[tw_link_number(s->mesh, link)];
    int sender = (int)s->sender.values[TW_VAR_CORE];
    if (*owner && *owner != sender + 1 && !s->crosses) {
        s->crosses = true;
        s->crossing = link;
        s->rival = *owner - 1;
    }
    *owner = sender + 1;
}

static tw_status check_tree(survey *s, const tw_statement *statement, tw_core_box box) {
    const int64_t *values = s->sender.values;
    tw_visit_multicast(s->mesh, tw_stream_noc(statement->stream),
                       tw_core_node(s->mesh, values[TW_VAR_X], values[TW_VAR_Y]),
                       tw_core_node(s->mesh, box.x0, box.y0), tw_core_node(s->mesh, box.x1, box.y1),
                       claim_router, s);
    if (!s->crosses)
        return TW_OK;
    int width = s->v->stage->grid_x;
    return tw_fault(s->v, statement, values,
                    "its multicast and that of core (%d, %d) both pass router (%d, %d) of NoC %d, "
                    "which can hang Blackhole; send one of them from the other movement engine",
                    s->rival % width, s->rival / width, s->crossing.node.x, s->crossing.node.y,
                    s->crossing.noc);
}

static tw_status check_multicast(survey *s, const tw_statement *statement) {
    const int64_t *values = s->sender.values;
    const tw_core_range *to = tw_receivers_of(statement);
    tw_core_box box = {tw_expr_value(to->x0, values), tw_expr_value(to->y0, values),
                       tw_expr_value(to->x1, values), tw_expr_value(to->y1, values)};
    if (box.x1 < box.x0 || box.y1 < box.y0)
        return tw_fault(s->v, statement, values,
                        "its corners (%" PRId64 ", %" PRId64 ") and (%" PRId64 ", %" PRId64
                        ") are swapped, so it would wrap round the torus",
                        box.x0, box.y0, box.x1, box.y1);
    /* A copy or a signal for one core is no multicast, so none has zero receivers. */
    if ((box.x0 == box.x1 && box.y0 == box.y1) || s->mesh->architecture != TW_BLACKHOLE ||
        (statement == s->latest && memcmp(&box, &s->latest_box, sizeof box) == 0))
        return TW_OK;
    s->latest = statement;
    s->latest_box = box;
    return check_tree(s, statement, box);
}

/* Keeps what has receivers, and returns the variables that decide whether and where it goes. A loop
 * whose index is not among them needs only one trip. */
static uint32_t keep_multicasts(tw_arena *arena, const tw_statements *body, int depth,
                                tw_statements *kept) {
    uint32_t variables = 0;
    for (int i = 0; i < body->count; i++) {
        tw_statement each = body->items[i];
        const tw_core_range *to = tw_receivers_of(&each);
        if (to) {
            variables |=
                to->x0->variables | to->y0->variables | to->x1->variables | to->y1->variables;
            TW_PUSH(arena, *kept, each);
        }
        if (!tw_is_block(&each))
            continue;
        bool loops = each.kind == TW_DO_FOR;
        each.block.body = (tw_statements){0};
        uint32_t inner =
            keep_multicasts(arena, &body->items[i].block.body, depth + loops, &each.block.body);
        if (!each.block.body.count)
            continue;
        if (loops && !(inner >> (TW_VAR_LOOP + depth) & 1))
            each.block.amount =
                tw_expr_make(arena, TW_EXPR_MIN, each.block.amount, tw_expr_number(arena, 1));
        variables |= inner | each.block.amount->variables;
        TW_PUSH(arena, *kept, each);
    }
    return variables;
}

tw_status tw_verify_multicasts(tw_verifier *v, tw_arena *scratch) {
    const tw_stage *whole = v->stage;
    tw_stage *stage = TW_CLONE(v->arena, whole, 1);
    stage->body = (tw_statements){0};
    keep_multicasts(scratch, &whole->body, 0, &stage->body);
    tw_flat_body flat = tw_flatten(scratch, &stage->body, ~0U, ~0U);
    survey s = {.v = v, .mesh = tw_mesh_of(v->chip)};
    s.owners = TW_NEW(scratch, int, tw_link_count(s.mesh));
    v->stage = stage; /* so that a fault finds its loops in the filtered body */
    for (int core = 0; core < tw_stage_cores(stage); core++) {
        tw_cursor_start(&s.sender, &flat, v->program, stage, core);
        s.latest = NULL;
        for (const tw_flat_statement *stop; (stop = tw_cursor_step(&s.sender));) {
            if ((v->space.budget -= 2 + tw_statement_operators(stop->statement)) < 0)
                return tw_fault_at_line(v, TW_UNSUPPORTED, stage->line,
                                        "its multicasts change too often to verify");
            if (!tw_is_block(stop->statement))
                TW_TRY(check_multicast(&s, stop->statement));
        }
    }
    v->stage = whole;
    return TW_OK;
}
