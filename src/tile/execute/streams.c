/* Interleaving a stage's streams. A verified program gives one result in any order that its rings
 * and counters allow, so each stream simply runs until it must wait. */
#include "tile/execute/machine.h"

#include "base/integer.h"

#include <string.h>

static void enqueue(tw_machine *machine, int core) {
    if (!machine->cores[core].is_queued)
        machine->queue[machine->queued++] = core;
    machine->cores[core].is_queued = true;
}

/* Stale elements would raise the scale that they share with new ones. */
static void clear_if_packed(const tw_storage *storage, uint8_t *slot) {
    if (tw_is_packed(storage->format))
        memset(slot, 0, storage->slot_bytes);
}

static tw_ring_counts *counts_of(const tw_machine *machine, int core,
                                 const tw_statement *statement) {
    const tw_buffer *ring = &machine->program->buffers.items[statement->buffer];
    return &tw_home_of(machine, ring, statement->stream)
                ->cores[core]
                .rings[machine->storage[statement->buffer].ring];
}

static bool must_wait(const tw_machine *machine, int number, const tw_statement *statement) {
    const tw_machine_core *core = &machine->cores[number];
    if (statement->kind == TW_DO_WAIT)
        return core->counters[statement->sync.counter] <
               tw_expr_value(statement->sync.amount, core->cursors[statement->stream].values);
    if (statement->kind != TW_DO_ACQUIRE)
        return false;
    const tw_buffer *buffer = &machine->program->buffers.items[statement->buffer];
    const tw_ring_counts *ring = counts_of(machine, number, statement);
    return ring->filled - ring->emptied ==
           (statement->stream == buffer->producer ? buffer->slots : 0);
}

static void use_ring(tw_machine *machine, int core, const tw_statement *statement) {
    const tw_storage *storage = &machine->storage[statement->buffer];
    const tw_buffer *buffer = &machine->program->buffers.items[statement->buffer];
    tw_ring_counts *ring = counts_of(machine, core, statement);
    bool produces = statement->stream == buffer->producer;
    if (buffer->across.size && statement->kind == TW_DO_RELEASE) {
        int64_t other = produces ? tw_next_chip(buffer->across, machine->chip)
                                 : tw_previous_chip(buffer->across, machine->chip);
        enqueue(machine + (other - machine->chip), core);
    }
    if (statement->kind == TW_DO_RELEASE)
        ++*(produces ? &ring->filled : &ring->emptied);
    else if (produces)
        clear_if_packed(storage, tw_held_slot(machine, statement->buffer, core, statement->stream));
}

static void send_signal(tw_machine *machine, const tw_stage *stage, const int64_t *values,
                        const tw_statement *statement) {
    tw_core_box cores = tw_receivers_at(statement->sync.receivers, values);
    int64_t amount = tw_expr_value(statement->sync.amount, values);
    for (int64_t y = cores.y0; y <= cores.y1; y++) {
        for (int64_t x = cores.x0; x <= cores.x1; x++) {
            int core = (int)(y * stage->grid_x + x);
            int64_t *counter = &machine->cores[core].counters[statement->sync.counter];
            *counter = tw_add_sat(*counter, amount);
            enqueue(machine, core);
        }
    }
}

static tw_status run_stream(tw_machine *machine, const tw_stage *stage, int core, tw_stream stream,
                            tw_error *err) {
    tw_machine_core *state = &machine->cores[core];
    tw_cursor *cursor = &state->cursors[stream];
    const tw_statement **next = &state->blocked_at[stream];
    for (; *next && !must_wait(machine, core, *next); *next = tw_cursor_next(cursor)) {
        tw_statement_kind kind = (*next)->kind;
        if (kind == TW_DO_ACQUIRE || kind == TW_DO_RELEASE)
            use_ring(machine, core, *next);
        else if (kind == TW_DO_SIGNAL)
            send_signal(machine, stage, cursor->values, *next);
        else if (kind != TW_DO_FENCE && kind != TW_DO_WAIT &&
                 tw_machine_perform(machine, stage, core, *next, err) != TW_OK)
            return tw_add_place(machine->program, stage, (*next)->line, err);
        if (kind == TW_DO_RELEASE)
            enqueue(machine, core);
    }
    return TW_OK;
}

static void start_core(tw_machine *machine, const tw_stage *stage, const tw_stage_walk *plan,
                       int core) {
    tw_machine_core *state = &machine->cores[core];
    memset(state->rings, 0, plan->rings * sizeof *state->rings);
    memset(state->counters, 0, stage->counters.count * sizeof *state->counters);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        tw_cursor_start(&state->cursors[stream], &plan->bodies[stream], machine->program, stage,
                        core);
        state->blocked_at[stream] = tw_cursor_next(&state->cursors[stream]);
    }
    state->is_queued = false;
    enqueue(machine, core);
}

static void clear_newborn_buffers(tw_machine *machine, const tw_stage_walk *plan) {
    for (int i = 0; i < plan->first_written.count; i++) {
        const tw_storage *storage = &machine->storage[plan->first_written.items[i]];
        for (int core = 0; core < (storage->core_bytes ? machine->core_count : 1); core++)
            clear_if_packed(storage, storage->bytes + core * storage->core_bytes);
    }
}

static void round_scaled_buffers(tw_machine *machine, const tw_stage_walk *plan) {
    for (int i = 0; i < plan->scaled.count; i++) {
        const tw_storage *storage = &machine->storage[plan->scaled.items[i]];
        for (int core = 0; core < (storage->core_bytes ? machine->core_count : 1); core++)
            tw_storage_round(storage, core);
    }
}

void tw_machine_start_stage(tw_machine *machine, int index) {
    const tw_stage *stage = &machine->program->stages.items[index];
    int cores = tw_stage_cores(stage);
    clear_newborn_buffers(machine, &machine->plans[index]);
    machine->queued = 0;
    for (int core = cores - 1; core >= 0; core--)
        start_core(machine, stage, &machine->plans[index], core);
}

tw_status tw_machine_advance(tw_machine *machine, int index, tw_error *err) {
    const tw_stage *stage = &machine->program->stages.items[index];
    while (machine->queued) { /* latest first, which keeps one scratchpad in the host's cache */
        int core = machine->queue[--machine->queued];
        machine->cores[core].is_queued = false;
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            TW_TRY(run_stream(machine, stage, core, stream, err));
    }
    return TW_OK;
}

tw_status tw_machine_end_stage(tw_machine *machine, int index, tw_error *err) {
    for (int core = 0; core < tw_stage_cores(&machine->program->stages.items[index]); core++)
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            if (machine->cores[core].blocked_at[stream])
                return tw_fail(err, TW_INTERNAL, "the %s stream of core %d never finishes",
                               tw_stream_names[stream], core);
    round_scaled_buffers(machine, &machine->plans[index]);
    return TW_OK;
}
