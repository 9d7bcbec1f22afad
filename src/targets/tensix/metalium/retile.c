/* The compute engine takes only whole tiles, and the mapper's operations may take any region: a
 * window, a block inside a border, heads of 20 columns. Such an operand gets a ring of its own, and
 * a movement engine copies between the two. The result is a tile program again, so this work is
 * verified, executed and timed like all other. */
#include "targets/tensix/metalium/tile_layout.h"

/* A body that is being written. Copies that its loops do not change are moved out to it. */
typedef struct scope {
    struct scope *outer;
    const tw_statement *block; /* NULL for the stage */
    int depth;                 /* loops around its statements */
    tw_statements body;
    tw_statements releases; /* of the copies moved here, for the end of the current statement */
} scope;

typedef struct {
    tw_stage_plan *plan;
    tw_arena *arena;
    tw_frames frames;
} retiler;

static tw_expr number(const retiler *r, int64_t value) {
    return tw_expr_number(r->arena, value);
}

static tw_expr advanced(const retiler *r, tw_expr from, tw_expr steps, int64_t stride) {
    return tw_expr_make(r->arena, TW_EXPR_ADD, from,
                        tw_expr_make(r->arena, TW_EXPR_MUL, steps, number(r, stride)));
}

static void add_step(const retiler *r, tw_statements *body, tw_statement_kind kind,
                     tw_stream stream, int buffer) {
    TW_PUSH(r->arena, *body, (tw_statement){.kind = kind, .stream = stream, .buffer = buffer});
}

static void add_copy(const retiler *r, tw_statements *body, tw_stream stream, tw_copy_op copy) {
    TW_PUSH(
        r->arena, *body,
        (tw_statement){.kind = TW_DO_COPY, .stream = stream, .copy = TW_CLONE(r->arena, &copy, 1)});
}

/* A copy of nothing, padded to the whole slot. */
static void add_fill(const retiler *r, tw_statements *body, tw_stream stream, int buffer,
                     tw_scalar value) {
    tw_expr zero = number(r, 0);
    const tw_region_span all = {number(r, tw_planned_buffer(r->plan, buffer)->elements), 1},
                         none = {zero, 1};
    add_copy(r, body, stream,
             (tw_copy_op){.to = {buffer, zero, 1, TW_CLONE(r->arena, &all, 1)},
                          .from = {buffer, zero, 1, TW_CLONE(r->arena, &none, 1)},
                          .before = TW_CLONE(r->arena, &zero, 1),
                          .padding = value});
    add_step(r, body, TW_DO_FENCE, stream, 0);
}

/* A fill where there is any padding, and a plain copy. */
static tw_status add_padded_copy(const retiler *r, tw_statements *body,
                                 const tw_statement *statement) {
    tw_copy_op copy = *statement->copy;
    const tw_buffer *slot = tw_planned_buffer(r->plan, copy.to.buffer);
    if (slot->role != TW_BUFFER_RING || copy.receivers ||
        !tw_same_expr(copy.to.offset, number(r, 0)))
        return tw_not_covered(r->plan->err, "a padded copy to a part of '%s'", slot->name);
    tw_region_span *spans = TW_CLONE(r->arena, copy.to.spans, copy.to.rank);
    tw_statement guard = {.kind = TW_DO_IF, .block.amount = number(r, 0)};
    for (int axis = 0; axis < copy.to.rank; axis++) {
        tw_expr present = copy.from.spans[axis].extent;
        if (!tw_same_expr(present, spans[axis].extent))
            guard.block.amount =
                tw_expr_make(r->arena, TW_EXPR_ADD, guard.block.amount,
                             tw_expr_make(r->arena, TW_EXPR_SUB, spans[axis].extent, present));
        copy.to.offset = advanced(r, copy.to.offset, copy.before[axis], spans[axis].stride);
        spans[axis].extent = present;
    }
    add_fill(r, &guard.block.body, statement->stream, copy.to.buffer, copy.padding);
    TW_PUSH(r->arena, *body, guard);
    copy.to.spans = spans;
    copy.before = NULL;
    copy.padding = (tw_scalar){0};
    add_copy(r, body, statement->stream, copy);
    return TW_OK;
}

/* The engine that takes the compute engine's place at one end of a ring is not the one at the
 * other end. */
static tw_stream mover_of(const tw_stage_plan *plan, int buffer, unsigned remedy) {
    const tw_buffer *own = tw_planned_buffer(plan, buffer);
    if (own->role != TW_BUFFER_RING)
        return TW_STREAM_STORE;
    if (remedy == TW_RETILE_WRITES)
        return own->consumer == TW_STREAM_STORE ? TW_STREAM_LOAD : TW_STREAM_STORE;
    bool store_fills =
        own->producer == TW_STREAM_STORE || tw_has_remedy(plan, buffer, TW_RETILE_WRITES);
    return store_fills ? TW_STREAM_LOAD : TW_STREAM_STORE;
}

static void add_hand_over(const retiler *r, tw_statements *body, tw_statement statement) {
    bool produces = tw_planned_buffer(r->plan, statement.buffer)->producer == statement.stream;
    unsigned remedy = produces ? TW_RETILE_WRITES : TW_RETILE_READS;
    if (tw_has_remedy(r->plan, statement.buffer, remedy))
        statement.stream = mover_of(r->plan, statement.buffer, remedy);
    TW_PUSH(r->arena, *body, statement);
    if (produces && statement.kind == TW_DO_ACQUIRE &&
        tw_has_remedy(r->plan, statement.buffer, TW_CLEAR))
        add_fill(r, body, statement.stream, statement.buffer, (tw_scalar){0});
}

static int declare_tiles(const retiler *r, const scope *at, int origin, const tw_tile_layout *laid,
                         tw_stream producer, tw_stream consumer) {
    tw_program *program = r->plan->program;
    const tw_buffer *own = tw_planned_buffer(r->plan, origin);
    tw_buffer tiles = {.name = tw_format(r->arena, "tiles%d_%s", r->plan->retiled.count, own->name),
                       .role = TW_BUFFER_RING,
                       .memory = TW_SCRATCHPAD,
                       .dtype = own->dtype,
                       .elements = laid->elements,
                       .slots = at->depth ? 2 : 1,
                       .producer = producer,
                       .consumer = consumer,
                       .node = TW_NONE};
    TW_PUSH(r->arena, r->plan->retiled, (tw_retiled){origin, laid->is_spread ? laid->columns : 0});
    TW_PUSH(r->arena, program->buffers, tiles);
    return program->buffers.count - 1;
}

/* Between an operand and its tiles, without the axes along which those repeat. */
static tw_copy_op copy_for(const retiler *r, const tw_region *operand, const tw_region *tiles,
                           const tw_tile_layout *laid, bool writes) {
    tw_region_span *own = TW_NEW(r->arena, tw_region_span, operand->rank + 2),
                   *tiled = TW_NEW(r->arena, tw_region_span, operand->rank + 2);
    int rank = 0;
    for (int axis = 0; axis < operand->rank; axis++) {
        own[rank] = operand->spans[axis];
        tiled[rank] = tiles->spans[axis];
        bool moves = own[rank].stride || tiled[rank].stride;
        if (!moves) /* an empty operation has written nothing */
            own[rank].extent = tiled[rank].extent =
                writes ? tw_expr_make(r->arena, TW_EXPR_MIN, own[rank].extent, number(r, 1))
                       : number(r, 1);
        rank += !tw_is_one(own[rank].extent) || (!rank && axis == operand->rank - 1);
    }
    for (int k = 0; k < 2; k++)
        if (laid->repeats[k]) {
            own[rank] = (tw_region_span){number(r, TW_TILE), 0};
            tiled[rank++] = (tw_region_span){number(r, TW_TILE), laid->repeats[k]};
        }
    const tw_region ends[] = {{operand->buffer, operand->offset, rank, own},
                              {tiles->buffer, tiles->offset, rank, tiled}};
    return (tw_copy_op){.to = ends[!writes], .from = ends[writes]};
}

typedef struct {
    int buffer;
    bool changes;
} watch;

static void note_change(void *context, const tw_statement *statement) {
    watch *w = context;
    tw_use uses[TW_MAX_USES];
    w->changes |= statement->kind == TW_DO_ACQUIRE && statement->buffer == w->buffer;
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
        w->changes |= uses[i].writes && uses[i].region->buffer == w->buffer;
}

/* Outside all the loops that would only repeat the copy. */
static scope *scope_for(scope *at, const tw_region *source) {
    uint32_t variables = source->offset->variables;
    for (int axis = 0; axis < source->rank; axis++)
        variables |= source->spans[axis].extent->variables;
    scope *found = at;
    for (; at->block && !(variables >> (TW_VAR_LOOP + at->outer->depth)); at = at->outer) {
        watch w = {source->buffer, false};
        tw_visit(&at->block->block.body, note_change, &w);
        if (w.changes)
            break;
        if (at->block->kind == TW_DO_FOR)
            found = at->outer;
    }
    return found;
}

/* Makes `region` the operand's tiles. */
static void retile_use(const retiler *r, scope *at, const tw_statement *statement,
                       const tw_tile_frame *frame, int index, tw_use use, tw_region *region,
                       tw_statements *after) {
    const tw_tile_layout laid = tw_lay_out_tiles(r->plan, frame, statement, index, use.region);
    tw_region_span *spans = TW_CLONE(r->arena, use.region->spans, use.region->rank);
    for (int axis = 0; axis < use.region->rank; axis++)
        spans[axis].stride = laid.strides[axis];
    *region = (tw_region){0, number(r, 0), use.region->rank, spans};
    int origin = use.region->buffer;
    tw_stream mover = mover_of(r->plan, origin, tw_remedy_for(r->plan, statement, use)),
              own = statement->stream;
    tw_copy_op copy = copy_for(r, use.region, region, &laid, use.writes);
    scope *home = use.writes ? at : scope_for(at, &copy.from);
    int tiles =
        declare_tiles(r, home, origin, &laid, use.writes ? own : mover, use.writes ? mover : own);
    region->buffer = *(use.writes ? &copy.from.buffer : &copy.to.buffer) = tiles;

    tw_statements *moves = use.writes ? after : &home->body;
    add_step(r, moves, TW_DO_ACQUIRE, mover, tiles);
    if (!use.writes && tw_has_remedy(r->plan, origin, TW_CLEAR_TILES))
        add_fill(r, moves, mover, tiles, (tw_scalar){0});
    add_copy(r, moves, mover, copy);
    add_step(r, moves, TW_DO_FENCE, mover, 0);
    add_step(r, moves, TW_DO_RELEASE, mover, tiles);
    add_step(r, &home->body, TW_DO_ACQUIRE, own, tiles);
    add_step(r, &home->releases, TW_DO_RELEASE, own, tiles);
}

static void append(const retiler *r, tw_statements *body, tw_statements *more) {
    for (int i = 0; i < more->count; i++)
        TW_PUSH(r->arena, *body, more->items[i]);
    more->count = 0;
}

/* A copy of the operation, with other regions in the order of its uses. */
static tw_statement with_regions(const retiler *r, tw_statement statement, const tw_region *regions,
                                 tw_expr accumulate) {
    if (statement.kind == TW_DO_MATMUL) {
        tw_matmul_op *op = TW_CLONE(r->arena, statement.matmul, 1);
        op->a = regions[0];
        op->b = regions[1];
        op->c = regions[2];
        op->accumulate = accumulate ? accumulate : op->accumulate;
        statement.matmul = op;
    } else {
        tw_vector_op *op = TW_CLONE(r->arena, statement.vector, 1);
        op->inputs = regions;
        op->outputs = regions + op->formula.inputs;
        statement.vector = op;
    }
    return statement;
}

static tw_status add_operation(const retiler *r, scope *at, const tw_statement *statement,
                               tw_tile_frame frame);

static tw_status add_parts(const retiler *r, scope *at, const tw_statement *statement,
                           tw_tile_frame frame, tw_operation_cut along) {
    if (at->depth + 1 >= TW_MAX_DEPTH)
        return tw_not_covered(r->plan->err, "more than %d loops", TW_MAX_DEPTH);
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    tw_expr all = uses[0].region->spans[along.axis].extent, step = number(r, along.step),
            index = tw_expr_variable(r->arena, TW_VAR_LOOP + at->depth), accumulate = NULL;
    tw_expr left =
        tw_expr_make(r->arena, TW_EXPR_SUB, all, tw_expr_make(r->arena, TW_EXPR_MUL, index, step));
    bool is_even = along.step == 1 || (all->kind == TW_EXPR_NUMBER && all->value % along.step == 0);
    tw_region *regions = TW_NEW(r->arena, tw_region, count);
    for (int i = 0; i < count; i++) {
        regions[i] = *uses[i].region;
        if (along.axis >= regions[i].rank)
            continue;
        tw_region_span *spans = TW_CLONE(r->arena, regions[i].spans, regions[i].rank);
        spans[along.axis].extent = is_even ? step : tw_expr_make(r->arena, TW_EXPR_MIN, left, step);
        regions[i].spans = spans;
        regions[i].offset =
            advanced(r, regions[i].offset, index, along.step * spans[along.axis].stride);
    }
    if (frame.reduced >> along.axis & 1)
        accumulate = tw_expr_make(r->arena, TW_EXPR_MAX, statement->matmul->accumulate, index);
    tw_statement part = with_regions(r, *statement, regions, accumulate);
    tw_expr end = tw_expr_make(r->arena, TW_EXPR_ADD, all, number(r, along.step - 1));
    tw_statement loop = {.kind = TW_DO_FOR,
                         .block = {tw_format(r->arena, "part%d", at->depth),
                                   tw_expr_make(r->arena, TW_EXPR_DIV, end, step)}};
    TW_PUSH(r->arena, loop.block.body, part);
    scope inner = {at, &loop, .depth = at->depth + 1};
    frame.most[along.axis] = along.step;
    TW_TRY(add_operation(r, &inner, &part, frame));
    append(r, &inner.body, &inner.releases);
    loop.block.body = inner.body;
    TW_PUSH(r->arena, at->body, loop);
    return TW_OK;
}

static tw_status add_operation(const retiler *r, scope *at, const tw_statement *statement,
                               tw_tile_frame frame) {
    tw_operation_cut along = tw_needed_cut(r->plan, statement, frame);
    if (along.step)
        return add_parts(r, at, statement, frame, along);
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    if (statement->kind == TW_DO_MATMUL && tw_remedy_for(r->plan, statement, uses[2]) &&
        !tw_same_expr(statement->matmul->accumulate, number(r, 0)))
        return tw_not_covered(r->plan->err, "sums that build up in parts of the tiles of '%s'",
                              tw_planned_buffer(r->plan, uses[2].region->buffer)->name);
    tw_region *regions = TW_NEW(r->arena, tw_region, count);
    tw_statements after = {0};
    for (int i = 0; i < count; i++) {
        regions[i] = *uses[i].region;
        if (tw_remedy_for(r->plan, statement, uses[i]))
            retile_use(r, at, statement, &frame, i, uses[i], &regions[i], &after);
    }
    TW_PUSH(r->arena, at->body, with_regions(r, *statement, regions, NULL));
    append(r, &at->body, &at->releases);
    append(r, &at->body, &after);
    return TW_OK;
}

static tw_status add_body(const retiler *r, scope *at, const tw_statements *body) {
    for (int i = 0; i < body->count; i++) {
        tw_statement each = body->items[i];
        if (tw_is_block(&each)) {
            scope inner = {at, &body->items[i], .depth = at->depth + (each.kind == TW_DO_FOR)};
            TW_TRY(add_body(r, &inner, &each.block.body));
            each.block.body = inner.body;
            TW_PUSH(r->arena, at->body, each);
        } else if (each.kind == TW_DO_MATMUL || each.kind == TW_DO_VECTOR) {
            TW_TRY(add_operation(r, at, &each, *tw_frame_of(&r->frames, &each)));
        } else if (each.kind == TW_DO_ACQUIRE || each.kind == TW_DO_RELEASE) {
            add_hand_over(r, &at->body, each);
        } else if (each.kind == TW_DO_COPY && each.copy->before) {
            TW_TRY(add_padded_copy(r, &at->body, &each));
        } else if (each.kind == TW_DO_COPY) { /* its own, as the survey will time it */
            add_copy(r, &at->body, each.stream, *each.copy);
        } else {
            TW_PUSH(r->arena, at->body, each);
        }
        append(r, &at->body, &at->releases);
    }
    return TW_OK;
}

tw_status tw_retile_stage(tw_stage_plan *plan) {
    retiler r = {plan, .arena = plan->arena};
    do {
        plan->is_stale = false;
        TW_TRY(tw_choose_frames(plan, &r.frames));
    } while (plan->is_stale);
    scope stage = {0};
    TW_TRY(add_body(&r, &stage, &plan->stage.body));
    plan->stage.body = stage.body;
    for (int i = 0; i < plan->retiled.count; i++) {
        int origin = plan->retiled.items[i].origin;
        tw_buffer *ring = &plan->program->buffers.items[origin];
        if (ring->role == TW_BUFFER_RING && tw_has_remedy(plan, origin, TW_RETILE_WRITES))
            ring->producer = mover_of(plan, origin, TW_RETILE_WRITES);
        if (ring->role == TW_BUFFER_RING && tw_has_remedy(plan, origin, TW_RETILE_READS))
            ring->consumer = mover_of(plan, origin, TW_RETILE_READS);
    }
    return TW_OK;
}
