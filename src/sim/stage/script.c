#include "sim/stage/script.h"

#include "sim/stage/sparsity.h"

#define OPERATORS_PER_STEP 8

static void note_expr(tw_arena *arena, tw_cue *cue, tw_expr expr) {
    if (expr->variables)
        TW_PUSH(arena, cue->varying, expr);
    cue->reads |= expr->variables;
}

static void note_extents(tw_arena *arena, tw_cue *cue, const tw_region *region) {
    for (int i = 0; i < region->rank; i++)
        note_expr(arena, cue, region->spans[i].extent);
}

static void note_receivers(tw_arena *arena, tw_cue *cue, const tw_core_range *range) {
    if (!range)
        return;
    tw_expr corners[] = {range->x0, range->y0, range->x1, range->y1};
    for (int i = 0; i < TW_LENGTH(corners); i++)
        note_expr(arena, cue, corners[i]);
}

/* Which cores hold a region of a sharded buffer depends on where it starts. */
static void note_shards(const tw_script *script, tw_cue *cue, const tw_region *region) {
    if (script->program->buffers.items[region->buffer].layout.shard_rows)
        note_expr(script->arena, cue, region->offset);
}

static int ring_gate(tw_script *script, const tw_statement *statement) {
    const int *buffer = &statement->buffer;
    int ring = (int)tw_table_get(&script->ring_numbers, buffer, sizeof *buffer);
    if (ring < 0) {
        ring = script->rings.count;
        tw_table_put(script->arena, &script->ring_numbers, buffer, sizeof *buffer, ring);
        TW_PUSH(script->arena, script->rings, *buffer);
    }
    bool produces = script->program->buffers.items[statement->buffer].producer == statement->stream;
    bool full_slots = produces == (statement->kind == TW_DO_RELEASE);
    return script->counters + 2 * ring + full_slots;
}

/* Other offsets never matter to time, and neither does whether a matmul accumulates. */
static void describe(tw_script *script, const tw_statement *statement, tw_cue *cue) {
    tw_arena *arena = script->arena;
    switch (statement->kind) {
    case TW_DO_FOR:
    case TW_DO_IF:
        note_expr(arena, cue, statement->block.amount);
        break;
    case TW_DO_COPY:
        note_extents(arena, cue, &statement->copy->from);
        if (statement->copy->before)
            note_extents(arena, cue, &statement->copy->to);
        note_receivers(arena, cue, statement->copy->receivers);
        note_shards(script, cue, &statement->copy->from);
        note_shards(script, cue, &statement->copy->to);
        cue->tally = script->copies++ % TW_COPY_TALLIES;
        break;
    case TW_DO_MATMUL:
        note_extents(arena, cue, &statement->matmul->a);
        break;
    case TW_DO_VECTOR:
        note_extents(arena, cue, &statement->vector->outputs[0]);
        break;
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        cue->gate = ring_gate(script, statement);
        break;
    case TW_DO_SIGNAL:
    case TW_DO_WAIT:
        cue->gate = statement->sync.counter;
        note_expr(arena, cue, statement->sync.amount);
        note_receivers(arena, cue, statement->sync.receivers);
        script->couples_cores |= statement->sync.receivers != NULL;
        break;
    case TW_DO_FENCE:
        break;
    }
}

static tw_cue *describe_route(tw_script *script, const tw_flat_body *route) {
    tw_cue *cues = TW_NEW(script->arena, tw_cue, route->count);
    for (int i = route->count - 1; i >= 0; i--) {
        const tw_flat_statement *stop = &route->items[i];
        cues[i].sparsity = (tw_ratio){1, 1};
        cues[i].steps = 1;
        if (stop->ends_loop)
            continue;
        describe(script, stop->statement, &cues[i]);
        for (int k = 0; k < cues[i].varying.count; k++)
            cues[i].steps +=
                (int)(tw_expr_operators(cues[i].varying.items[k]) / OPERATORS_PER_STEP);
        script->depth = (int)tw_max(script->depth, stop->depth);
        for (int inner = i + 1; tw_is_block(stop->statement) && inner < stop->jump; inner++)
            cues[i].reads |= cues[inner].reads;
    }
    return cues;
}

tw_script tw_script_of(tw_arena *arena, const tw_program *program, const tw_stage *stage,
                       const tw_chip *chip) {
    tw_script script = {.arena = arena,
                        .program = program,
                        .stage = stage,
                        .chip = chip,
                        .router = tw_mesh_of(chip) ? tw_router_create(arena, chip) : NULL,
                        .cores = tw_stage_cores(stage),
                        .counters = stage->counters.count};
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        script.routes[stream] = tw_flatten_stream(arena, stage, stream);
        script.cues[stream] = describe_route(&script, &script.routes[stream]);
    }
    script.gates = script.counters + 2 * script.rings.count;
    tw_mark_sparse_weights(&script);
    return script;
}
