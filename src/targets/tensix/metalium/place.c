/* Addresses for the circular buffers. A ring keeps the program's if its tiles fit there, and the
 * rest go between the rings and the shards that hold values. */
#include "targets/tensix/metalium/plan.h"
#include "tile/lives.h"

/* Of Blackhole's DRAM reads, which is the strictest. Every format's tile is a multiple of it. */
enum { ALIGNMENT = 64 };

tw_occupancy *tw_occupy_with_shards(tw_arena *arena, const tw_program *program) {
    int stages = (int)tw_max(program->stages.count, 1);
    tw_occupancy *l1 = tw_occupancy_create(arena, stages);
    tw_buffer_life *lives = tw_buffer_lives(arena, program);
    for (int i = 0; i < program->outputs.count; i++)
        lives[program->outputs.items[i].buffer].used.high = stages - 1;
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *each = &program->buffers.items[i];
        bool is_loaded = each->role != TW_BUFFER_TEMPORARY && each->role != TW_BUFFER_OUTPUT;
        int first = is_loaded ? 0 : (int)lives[i].used.low, last = (int)lives[i].used.high;
        if (!each->layout.shard_rows || first < 0 || last < 0)
            continue;
        int64_t end = tw_round_up(each->address + tw_buffer_bytes(each), ALIGNMENT);
        tw_occupancy_reserve(l1, first, last, each->address, end - each->address);
    }
    return l1;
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
    const tw_mesh *mesh = tw_mesh_of(plan->chip);
    if (mesh->reserved % tw_dram_read_alignment(mesh))
        return tw_fail(plan->err, TW_BAD_INPUT,
                       "scratchpad.reserved is %" PRId64 ", and must be a multiple of %" PRId64
                       " for its circular buffers to be aligned",
                       mesh->reserved, tw_dram_read_alignment(mesh));
    int stage = plan->number;
    for (int i = 0; i < plan->buffers.count; i++) {
        tw_circular_buffer *each = &plan->buffers.items[i];
        if (!stays(plan, each))
            continue;
        each->address = tw_planned_buffer(plan, each->buffer)->address;
        tw_occupancy_reserve(plan->l1, stage, stage, each->address, bytes_of(each));
    }
    int64_t end = 0;
    for (int i = 0; i < plan->buffers.count; i++) {
        tw_circular_buffer *each = &plan->buffers.items[i];
        if (!stays(plan, each))
            each->address = tw_occupancy_take(plan->l1, stage, stage, bytes_of(each));
        end = tw_max(end, each->address + bytes_of(each));
    }
    if (end > plan->chip->scratchpad.size)
        return tw_fail(plan->err, TW_DOES_NOT_FIT,
                       "in whole tiles, its circular buffers need %" PRId64
                       " bytes of L1, and a core has %" PRId64
                       "; pin smaller blocks with --mapping",
                       end, plan->chip->scratchpad.size);
    return TW_OK;
}
