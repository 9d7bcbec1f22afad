/* Addresses for the circular buffers. A ring keeps the program's if its tiles fit there, and the
 * rest go between the rings and the shards that hold values. */
#include "targets/tensix/metalium/plan.h"

enum { ALIGNMENT = 64 }; /* of Blackhole's DRAM reads, which is the strictest */

typedef TW_LIST(tw_range) byte_ranges; /* `high` is past the end */

typedef struct {
    int stage;
    bool *is_born, *is_needed; /* by the planned stage; in it or later */
    const tw_stage_plan *plan;
} lives;

static void note_uses(void *context, const tw_statement *statement) {
    lives *l = context;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        l->is_born[uses[i].region->buffer] |= l->stage <= l->plan->number;
        l->is_needed[uses[i].region->buffer] |= l->stage >= l->plan->number;
    }
}

static byte_ranges live_shards(const tw_stage_plan *plan, tw_arena *scratch) {
    const tw_program *program = plan->program;
    int count = program->buffers.count;
    lives l = {0, TW_NEW(scratch, bool, count), TW_NEW(scratch, bool, count), plan};
    for (; l.stage < program->stages.count; l.stage++)
        tw_visit(&program->stages.items[l.stage].body, note_uses, &l);
    for (int i = 0; i < program->outputs.count; i++)
        l.is_needed[program->outputs.items[i].buffer] = true;
    byte_ranges taken = {0};
    for (int i = 0; i < count; i++) {
        const tw_buffer *each = &program->buffers.items[i];
        bool is_loaded = each->role != TW_BUFFER_TEMPORARY && each->role != TW_BUFFER_OUTPUT;
        if (each->layout.shard_rows && (is_loaded || l.is_born[i]) && l.is_needed[i])
            TW_PUSH(scratch, taken,
                    (tw_range){each->address, each->address + tw_buffer_bytes(each)});
    }
    return taken;
}

static int64_t first_gap(const byte_ranges *taken, int64_t bytes) {
    int64_t address = 0;
    for (int i = 0; i < taken->count; i++)
        if (address < taken->items[i].high && taken->items[i].low < address + bytes) {
            address = tw_round_up(taken->items[i].high, ALIGNMENT);
            i = -1;
        }
    return address;
}

static int64_t bytes_of(const tw_circular_buffer *buffer) {
    return buffer->pages * buffer->slots * tw_tile_bytes(buffer->dtype);
}

static bool stays(const tw_stage_plan *plan, const tw_circular_buffer *buffer) {
    const tw_buffer *ring = buffer->buffer < 0 ? NULL : tw_planned_buffer(plan, buffer->buffer);
    return ring && ring->address % ALIGNMENT == 0 && bytes_of(buffer) <= tw_buffer_bytes(ring);
}

tw_status tw_place_circular_buffers(tw_stage_plan *plan) {
    if (plan->buffers.count > TW_MAX_CIRCULAR_BUFFERS)
        return tw_fail(plan->err, TW_DOES_NOT_FIT,
                       "its kernels need %d circular buffers, and a core has %d",
                       plan->buffers.count, TW_MAX_CIRCULAR_BUFFERS);
    tw_arena *scratch = tw_arena_create(plan->arena);
    byte_ranges taken = live_shards(plan, scratch);
    int64_t end = 0;
    for (int moves = 0; moves < 2; moves++)
        for (int i = 0; i < plan->buffers.count; i++) {
            tw_circular_buffer *each = &plan->buffers.items[i];
            if (stays(plan, each) == moves)
                continue;
            each->address = moves ? first_gap(&taken, bytes_of(each))
                                  : tw_planned_buffer(plan, each->buffer)->address;
            TW_PUSH(scratch, taken, (tw_range){each->address, each->address + bytes_of(each)});
            end = tw_max(end, TW_LAST(taken).high);
        }
    tw_arena_destroy(scratch);
    if (end > plan->chip->scratchpad.size)
        return tw_fail(plan->err, TW_DOES_NOT_FIT,
                       "in whole tiles, its circular buffers need %" PRId64
                       " bytes of L1, and a core has %" PRId64
                       "; pin smaller blocks with --mapping",
                       end, plan->chip->scratchpad.size);
    return TW_OK;
}
