/* Addresses for the circular buffers. A ring keeps the program's if its tiles fit there, and the
 * rest go between the rings and the shards that hold values. */
#include "plan/occupancy.h"
#include "targets/tensix/metalium/plan.h"

/* Of Blackhole's DRAM reads, which is the strictest. Every format's tile is a multiple of it. */
enum { ALIGNMENT = 64 };

static void reserve(tw_occupancy *l1, int64_t address, int64_t bytes) {
    tw_occupancy_reserve(l1, 0, 0, address, tw_round_up(address + bytes, ALIGNMENT) - address);
}

static void reserve_shards(const tw_stage_plan *plan, tw_occupancy *l1) {
    for (int i = 0; i < plan->mapped_buffers; i++) {
        const tw_buffer *each = tw_planned_buffer(plan, i);
        tw_range used = plan->lives[i].used;
        bool is_loaded = each->role != TW_BUFFER_TEMPORARY && each->role != TW_BUFFER_OUTPUT;
        if (each->layout.shard_rows && (is_loaded || used.low <= plan->number) &&
            (each->role == TW_BUFFER_CONSTANT || plan->number <= used.high))
            reserve(l1, each->address, tw_buffer_bytes(each));
    }
}

static int64_t declared_bytes(const tw_stage_plan *plan, const tw_circular_buffer *buffer) {
    return buffer->buffer < 0 ? 0 : tw_buffer_bytes(tw_planned_buffer(plan, buffer->buffer));
}

static int64_t bytes_of(const tw_stage_plan *plan, const tw_circular_buffer *buffer) {
    return tw_max(buffer->pages * buffer->slots * tw_tile_bytes(buffer->dtype),
                  declared_bytes(plan, buffer));
}

static bool stays(const tw_stage_plan *plan, const tw_circular_buffer *buffer) {
    return buffer->buffer >= 0 && buffer->buffer < plan->mapped_buffers &&
           tw_planned_buffer(plan, buffer->buffer)->address % ALIGNMENT == 0 &&
           bytes_of(plan, buffer) == declared_bytes(plan, buffer);
}

/* Returns where the last one ends. */
static int64_t place(tw_stage_plan *plan, bool may_stay) {
    tw_arena *scratch = tw_arena_create(plan->arena);
    tw_occupancy *l1 = tw_occupancy_create(scratch, 1);
    reserve_shards(plan, l1);
    int64_t end = 0;
    for (int moves = 0; moves < 2; moves++)
        for (int i = 0; i < plan->buffers.count; i++) {
            tw_circular_buffer *each = &plan->buffers.items[i];
            if ((may_stay && stays(plan, each)) == moves)
                continue;
            int64_t bytes = bytes_of(plan, each);
            each->address = moves ? tw_occupancy_take(l1, 0, 0, tw_round_up(bytes, ALIGNMENT))
                                  : tw_planned_buffer(plan, each->buffer)->address;
            if (!moves)
                reserve(l1, each->address, bytes);
            end = tw_max(end, each->address + bytes);
        }
    tw_arena_destroy(scratch);
    return end;
}

tw_status tw_place_circular_buffers(tw_stage_plan *plan) {
    if (plan->buffers.count > TW_MAX_CIRCULAR_BUFFERS)
        return tw_fail(
            plan->err, TW_DOES_NOT_FIT,
            "its kernels need %d circular buffers, and a core has %d; try --fusion vendor",
            plan->buffers.count, TW_MAX_CIRCULAR_BUFFERS);
    int64_t size = plan->chip->scratchpad.size, end = place(plan, true);
    if (end > size)
        end = place(plan, false);
    plan->lacks_l1 = end > size;
    if (plan->lacks_l1)
        return tw_fail(plan->err, TW_DOES_NOT_FIT,
                       "in whole tiles, its circular buffers need %" PRId64
                       " bytes of L1, and a core has %" PRId64
                       "; pin smaller blocks with --mapping",
                       end, size);
    for (int i = 0; i < plan->buffers.count; i++)
        if (plan->buffers.items[i].buffer >= 0)
            plan->program->buffers.items[plan->buffers.items[i].buffer].address =
                plan->buffers.items[i].address;
    return TW_OK;
}
