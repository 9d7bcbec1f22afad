/* A Tensix core runs the matrix and vector streams as one, and its semaphores have 32 bits. Counts
 * only rise, so any one run of the circular buffers and semaphores shows whether all runs end. */
#include "tile/engine.h"
#include "tile/verify/verifier.h"

#define WAITING_KINDS \
    (1U << TW_DO_ACQUIRE | 1U << TW_DO_RELEASE | 1U << TW_DO_SIGNAL | 1U << TW_DO_WAIT)

typedef struct {
    tw_cursor cursors[TW_ENGINE_COUNT];
    const tw_statement *next[TW_ENGINE_COUNT]; /* NULL between operations */
    int64_t semaphores[TW_MAX_SEMAPHORES];
    int *full_slots; /* for each of the stage's buffers */
} core_state;

typedef struct {
    tw_verifier *v;
    core_state *cores;
    int64_t operations; /* that are done */
} run;

static tw_status add_signal(run *r, const tw_statement *statement, const int64_t *values) {
    tw_core_box box = tw_receivers_at(statement->sync.receivers, values);
    int64_t amount = tw_expr_value(statement->sync.amount, values);
    r->v->space.budget -= tw_cores_in(box);
    for (int64_t y = box.y0; y <= box.y1; y++)
        for (int64_t x = box.x0; x <= box.x1; x++) {
            int64_t *count =
                &r->cores[y * r->v->stage->grid_x + x].semaphores[statement->sync.counter];
            *count = tw_add_sat(*count, amount);
            if (*count > UINT32_MAX)
                return tw_fault(r->v, statement, values,
                                "the count reaches %" PRId64 ", and a semaphore holds %" PRIu32,
                                *count, UINT32_MAX);
        }
    return TW_OK;
}

/* Does the operation unless it must wait. */
static bool passes(const run *r, core_state *core, const tw_statement *statement,
                   const int64_t *values) {
    if (statement->kind == TW_DO_WAIT)
        return core->semaphores[statement->sync.counter] >=
               tw_expr_value(statement->sync.amount, values);
    const tw_buffer *ring = tw_buffer_at(r->v, statement->buffer);
    int *full = &core->full_slots[r->v->facts[statement->buffer].now.number];
    bool produces = statement->stream == ring->producer;
    if (statement->kind == TW_DO_ACQUIRE)
        return produces ? *full < ring->slots : *full > 0;
    *full += produces ? 1 : -1;
    return true;
}

static tw_status advance(run *r, core_state *core, int engine) {
    tw_cursor *cursor = &core->cursors[engine];
    for (const tw_statement **at = &core->next[engine];;) {
        if (--r->v->space.budget < 0)
            return tw_fault_at_line(r->v, TW_UNSUPPORTED, r->v->stage->line,
                                    "its engines hand over too many blocks to verify");
        if (*at && (*at)->kind == TW_DO_SIGNAL)
            TW_TRY(add_signal(r, *at, cursor->values));
        else if (*at && !passes(r, core, *at, cursor->values))
            return TW_OK;
        r->operations += *at != NULL;
        const tw_flat_statement *stop = tw_cursor_step(cursor);
        *at = stop && !tw_is_block(stop->statement) ? stop->statement : NULL;
        if (!stop)
            return TW_OK;
        r->v->space.budget -= tw_statement_operators(stop->statement);
    }
}

/* The streams apart were proved to end, so a hang involves a compute engine. */
static tw_status check_ends(const run *r) {
    for (int i = 0; i < tw_stage_cores(r->v->stage); i++) {
        const core_state *core = &r->cores[i];
        if (core->next[TW_ENGINE_COMPUTE])
            return tw_fault(r->v, core->next[TW_ENGINE_COMPUTE],
                            core->cursors[TW_ENGINE_COMPUTE].values,
                            "it waits for ever, as one engine does the matrix and vector "
                            "operations in the order of the text");
    }
    return TW_OK;
}

/* Following every trip is spared where the order was proved with the compute streams in the order
 * of the text, and no count can come near its limit. */
static bool is_plainly_safe(const tw_verifier *v, tw_arena *scratch) {
    if (v->computes_out_of_turn)
        return false;
    tw_flat_body signals = tw_flatten(scratch, &v->stage->body, ~0U, 1U << TW_DO_SIGNAL);
    tw_range ranges[TW_VAR_COUNT];
    tw_start_ranges(v->program, v->stage, TW_ALL_CORES, ranges);
    int64_t times[TW_MAX_DEPTH + 1] = {tw_stage_cores(v->stage)}, total = 0;
    for (int i = 0; i < signals.count; i++) {
        const tw_flat_statement *stop = &signals.items[i];
        const tw_statement *each = stop->statement;
        if (stop->ends_loop || each->kind == TW_DO_IF)
            continue;
        bool loops = each->kind == TW_DO_FOR;
        int64_t most =
            tw_max(tw_expr_range(loops ? each->block.amount : each->sync.amount, ranges).high, 1);
        if (loops) {
            ranges[TW_VAR_LOOP + stop->depth] = (tw_range){0, most - 1};
            times[stop->depth + 1] = tw_mul_sat(times[stop->depth], most);
        } else {
            total = tw_add_sat(total, tw_mul_sat(times[stop->depth], most));
        }
    }
    return total <= UINT32_MAX;
}

static tw_status follow_engines(tw_verifier *v, tw_arena *scratch) {
    int cores = tw_stage_cores(v->stage);
    run r = {.v = v, .cores = TW_NEW(scratch, core_state, cores)};
    tw_flat_body routes[TW_ENGINE_COUNT];
    for (int engine = 0; engine < TW_ENGINE_COUNT; engine++)
        routes[engine] =
            tw_flatten(scratch, &v->stage->body, tw_core_engines[engine].streams, WAITING_KINDS);
    for (int i = 0; i < cores; i++) {
        core_state *core = &r.cores[i];
        core->full_slots = TW_NEW(scratch, int, v->used.count);
        for (int engine = 0; engine < TW_ENGINE_COUNT; engine++)
            tw_cursor_start(&core->cursors[engine], &routes[engine], v->program, v->stage, i);
    }
    for (int64_t before = -1; before < r.operations;) {
        before = r.operations;
        for (int i = 0; i < cores * TW_ENGINE_COUNT; i++)
            TW_TRY(advance(&r, &r.cores[i / TW_ENGINE_COUNT], i % TW_ENGINE_COUNT));
    }
    return check_ends(&r);
}

tw_status tw_verify_mesh_progress(tw_verifier *v) {
    if (!tw_mesh_of(v->chip))
        return TW_OK;
    tw_arena *scratch = tw_arena_create(v->arena);
    tw_status status = is_plainly_safe(v, scratch) ? TW_OK : follow_engines(v, scratch);
    tw_arena_destroy(scratch);
    return status;
}
