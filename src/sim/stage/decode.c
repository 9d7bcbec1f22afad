#include "sim/stage/decode.h"

#include "sim/stage/operands.h"
#include "sim/stage/sparsity.h"

#define OPERATORS_PER_STEP 8

static void note_expr(tw_arena *arena, tw_decoded_statement *info, tw_expr expr) {
    TW_PUSH(arena, info->varying, expr);
    info->reads |= expr->variables;
}

static void note_size(tw_arena *arena, tw_decoded_statement *info, tw_expr expr) {
    if (expr->variables)
        note_expr(arena, info, expr);
    info->sizes = info->varying.count;
}

static void note_extents(tw_arena *arena, tw_decoded_statement *info, const tw_region *region) {
    for (int i = 0; i < region->rank; i++)
        note_size(arena, info, region->spans[i].extent);
}

static void note_receivers(tw_arena *arena, tw_decoded_statement *info, const tw_core_range *range,
                           void (*note)(tw_arena *, tw_decoded_statement *, tw_expr)) {
    if (!range)
        return;
    tw_expr corners[] = {range->x0, range->y0, range->x1, range->y1};
    for (int i = 0; i < TW_LENGTH(corners); i++)
        note(arena, info, corners[i]);
}

/* Without a mesh it does not matter where they are. */
static void note_receiver_count(tw_arena *arena, tw_decoded_statement *info,
                                const tw_core_range *range) {
    note_size(arena, info, tw_expr_make(arena, TW_EXPR_SUB, range->x1, range->x0));
    note_size(arena, info, tw_expr_make(arena, TW_EXPR_SUB, range->y1, range->y0));
}

/* Which cores hold a region of a sharded buffer depends on where it starts. */
static void note_place(tw_decoded_stage *decoded, tw_decoded_statement *info,
                       const tw_region *region) {
    const tw_buffer_layout *layout = &decoded->program->buffers.items[region->buffer].layout;
    if (layout->shard_rows)
        note_expr(decoded->arena, info, region->offset);
    info->moves |= layout->shard_rows && region->offset->variables >> TW_VAR_LOOP;
    decoded->uses_single_banks |= layout->in_one_bank;
}

static int ring_semaphore(tw_decoded_stage *decoded, const tw_statement *statement) {
    const int *buffer = &statement->buffer;
    int ring = (int)tw_table_get(&decoded->ring_numbers, buffer, sizeof *buffer);
    if (ring < 0) {
        ring = decoded->rings.count;
        tw_table_put(decoded->arena, &decoded->ring_numbers, buffer, sizeof *buffer, ring);
        TW_PUSH(decoded->arena, decoded->rings, *buffer);
    }
    bool produces =
        decoded->program->buffers.items[statement->buffer].producer == statement->stream;
    bool full_slots = produces == (statement->kind == TW_DO_RELEASE);
    return decoded->counters + 2 * ring + full_slots;
}

static void note_link(tw_decoded_stage *decoded, tw_decoded_statement *info, int buffer) {
    tw_chip_group across = decoded->program->buffers.items[buffer].across;
    if (across.size)
        info->link =
            tw_load_of_ring(decoded->arena, decoded->chip, tw_chips_of(decoded->program), across);
}

/* Other offsets never matter to time, and a matmul that may accumulate is charged as if it did. */
static void describe(tw_decoded_stage *decoded, const tw_statement *statement,
                     tw_decoded_statement *info) {
    tw_arena *arena = decoded->arena;
    switch (statement->kind) {
    case TW_DO_FOR:
    case TW_DO_IF:
        note_expr(arena, info, statement->block.amount);
        break;
    case TW_DO_COPY:
        note_extents(arena, info, &statement->copy->from);
        if (statement->copy->before)
            note_extents(arena, info, &statement->copy->to);
        if (decoded->mesh)
            note_receivers(arena, info, statement->copy->receivers, note_size);
        else if (statement->copy->receivers)
            note_receiver_count(arena, info, statement->copy->receivers);
        note_place(decoded, info, &statement->copy->from);
        note_place(decoded, info, &statement->copy->to);
        if (decoded->program->buffers.items[statement->copy->to.buffer].producer ==
            statement->stream)
            note_link(decoded, info, statement->copy->to.buffer);
        if (statement->copy->indices)
            note_place(decoded, info, statement->copy->indices);
        info->operation = decoded->operations++;
        info->tally = decoded->copies++ % TW_COPY_TALLIES;
        break;
    case TW_DO_MATMUL:
        note_extents(arena, info, &statement->matmul->a);
        info->operation = decoded->operations++;
        break;
    case TW_DO_VECTOR:
        note_extents(arena, info, &statement->vector->outputs[0]);
        info->operation = decoded->operations++;
        break;
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        info->semaphore = ring_semaphore(decoded, statement);
        if (statement->kind == TW_DO_RELEASE)
            note_link(decoded, info, statement->buffer);
        break;
    case TW_DO_SIGNAL:
    case TW_DO_WAIT:
        info->semaphore = statement->sync.counter;
        note_expr(arena, info, statement->sync.amount);
        note_receivers(arena, info, statement->sync.receivers, note_expr);
        info->signal = decoded->remote_signals.count;
        if (statement->sync.receivers)
            TW_PUSH(arena, decoded->remote_signals, statement->sync.receivers);
        decoded->couples_cores = decoded->remote_signals.count > 0;
        break;
    case TW_DO_FENCE:
        break;
    }
}

static tw_decoded_statement *describe_body(tw_decoded_stage *decoded, const tw_flat_body *body) {
    tw_decoded_statement *infos = TW_NEW(decoded->arena, tw_decoded_statement, body->count);
    for (int i = body->count - 1; i >= 0; i--) {
        const tw_flat_statement *entry = &body->items[i];
        infos[i].sparsity = (tw_ratio){1, 1};
        infos[i].steps = 1;
        infos[i].statement = entry->statement;
        if (entry->ends_loop)
            continue;
        describe(decoded, entry->statement, &infos[i]);

        decoded->depth = (int)tw_max(decoded->depth, entry->depth);
        for (int inner = i + 1; tw_is_block(entry->statement) && inner < entry->jump; inner++)
            infos[i].reads |= infos[inner].reads;
    }
    return infos;
}

static void compile_subexprs(tw_decoded_stage *decoded, tw_stream stream) {
    const tw_flat_body *body = &decoded->bodies[stream];
    tw_decoded_statement *infos = decoded->infos[stream];
    tw_subexpr_builder builder = {decoded->arena, .scopes = {&decoded->per_core[stream]}};
    for (int i = 0; i < body->count; i++) {
        const tw_flat_statement *entry = &body->items[i];
        tw_decoded_statement *info = &infos[i];
        info->subexprs = TW_NEW(decoded->arena, int, info->varying.count);
        for (int k = 0; k < info->varying.count; k++)
            info->subexprs[k] = tw_add_subexpr(&builder, info->varying.items[k]);
        if (entry->ends_loop)
            info->steps += infos[entry->jump].per_trip.count / OPERATORS_PER_STEP;
        else if (entry->statement->kind == TW_DO_FOR)
            builder.scopes[entry->depth + 1] = &info->per_trip;
    }
    decoded->subexpr_counts[stream] = builder.depths.count;
}

tw_decoded_stage tw_decode_stage(tw_arena *arena, const tw_program *program, const tw_stage *stage,
                                 const tw_chip *chip, tw_router *router) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    tw_decoded_stage decoded = {.arena = arena,
                                .program = program,
                                .stage = stage,
                                .chip = chip,
                                .mesh = mesh,
                                .router = mesh && !router ? tw_router_create(arena, chip) : router,
                                .cores = tw_stage_cores(stage),
                                .counters = stage->counters.count};
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        decoded.bodies[stream] = tw_flatten_stream(arena, stage, stream);
        decoded.infos[stream] = describe_body(&decoded, &decoded.bodies[stream]);
        compile_subexprs(&decoded, stream);
    }
    decoded.semaphores = decoded.counters + 2 * decoded.rings.count;
    tw_mark_sparse_weights(&decoded);
    tw_trace_operands(&decoded);
    return decoded;
}
