#include "map/emit/cursor.h"

#include "base/integer.h"
#include "map/search/split.h"

#include <string.h>

tw_expr tw_past_first(const tw_emit_cursor *at, unsigned axes) {
    tw_expr sum = tw_literal(at, 0);
    for (int axis = 0; axis < at->work->loop_rank; axis++)
        if (axes >> axis & 1)
            sum = tw_expr_make(at->arena, TW_EXPR_ADD, sum, at->done[axis]);
    return sum;
}

tw_expr tw_blocks_before(const tw_emit_cursor *at, int level) {
    tw_expr before = tw_literal(at, 0);
    for (int i = 0; i < level; i++)
        before = tw_expr_make(
            at->arena, TW_EXPR_ADD,
            tw_with_number(at, before, TW_EXPR_MUL, at->loops.trips[at->loops.loops[i]]),
            tw_expr_variable(at->arena, TW_VAR_LOOP + i));
    return before;
}

void tw_emit_step(const tw_emit_cursor *at, tw_statements *body, tw_statement_kind kind,
                  tw_stream stream, int buffer) {
    TW_PUSH(at->arena, *body, (tw_statement){.kind = kind, .stream = stream, .buffer = buffer});
}

tw_statements *tw_emit_if(const tw_emit_cursor *at, tw_statements *body, tw_expr condition) {
    TW_PUSH(at->arena, *body, (tw_statement){.kind = TW_DO_IF, .block.amount = condition});
    return &TW_LAST(*body).block.body;
}

tw_statements *tw_unless_empty(const tw_emit_cursor *at, tw_statements *body, unsigned axes) {
    tw_expr least = NULL;
    for (int axis = 0; axis < at->work->loop_rank; axis++)
        if (axes >> axis & 1 && at->left[axis])
            least = least ? tw_expr_make(at->arena, TW_EXPR_MIN, least, at->left[axis])
                          : at->left[axis];
    return least ? tw_emit_if(at, body, least) : body;
}

const tw_core_range *tw_holders_of(const tw_emit_cursor *at, const tw_work_operand *operand) {
    if (!operand->replicated || operand->use != TW_USE_OUTPUT)
        return NULL;
    tw_expr zero = tw_literal(at, 0), last = tw_literal(at, tw_max(operand->holders - 1, 0));
    return TW_CLONE(at->arena, (&(tw_core_range){zero, zero, last, zero}), 1);
}

tw_stream tw_producer_of(const tw_emit_cursor *at, const tw_work_operand *operand) {
    if (operand->use == TW_USE_OUTPUT)
        return at->work->kind == TW_NEST_CONTRACTION && !at->accumulator_ring.exists
                   ? TW_STREAM_MATRIX
                   : TW_STREAM_VECTOR;
    /* The two factors' multicasts cross, so they take different networks. */
    if (operand->use == TW_USE_A && at->schedule->split != TW_SPLIT_SHARED_READS &&
        tw_multicast_size(at->work, at->schedule, operand) > 1)
        return TW_STREAM_STORE;
    /* The stream that stored partial sums reads them back, so it needs no signal. */
    return operand->use == TW_USE_PARTIAL ? TW_STREAM_STORE : TW_STREAM_LOAD;
}

tw_stream tw_consumer_of(const tw_emit_cursor *at, const tw_work_operand *operand) {
    if (operand->use <= TW_USE_B)
        return TW_STREAM_MATRIX;
    return operand->use == TW_USE_OUTPUT || at->work->kind == TW_NEST_INDEXED ? TW_STREAM_STORE
                                                                              : TW_STREAM_VECTOR;
}

int tw_declare_slots(tw_ring_space *space, const char *name, const tw_ring *ring,
                     tw_stream producer, tw_stream consumer) {
    tw_program *program = space->program;
    tw_buffer buffer = {.name = tw_format(program->arena, "%s_%d", name, program->stages.count),
                        .role = TW_BUFFER_TEMPORARY,
                        .memory = tw_ring_memory(ring),
                        .address = space->addresses[tw_ring_memory(ring)],
                        .dtype = ring->dtype,
                        .elements = ring->elements * ring->slots,
                        .slots = 1,
                        .node = TW_NONE};
    if (producer != consumer) {
        buffer.role = TW_BUFFER_RING;
        buffer.elements = ring->elements;
        buffer.slots = ring->slots;
        buffer.producer = producer;
        buffer.consumer = consumer;
    }
    space->addresses[buffer.memory] += tw_ring_bytes(ring);
    TW_PUSH(program->arena, program->buffers, buffer);
    return program->buffers.count - 1;
}

static int declare_ring(tw_ring_space *space, const char *name, const tw_ring *ring,
                        tw_stream producer, tw_stream consumer) {
    if (space->works)
        name = tw_format(space->program->arena, "then%d_%s", space->works, name);
    return tw_declare_slots(space, name, ring, producer, consumer);
}

static tw_loop_site site_in_place(const tw_map_work *work, const tw_work_operand *operand) {
    tw_loop_site site = {operand->buffer,
                         operand->access.offset,
                         .absolute = ~0U,
                         .holds_tile = operand->chained,
                         .has_margin = operand->chained,
                         .part_stride = operand->part_stride};
    memcpy(site.strides, operand->access.strides, sizeof site.strides);
    for (int dim = work->loop_rank; dim < work->rank; dim++)
        site.offset -= work->axes[dim].window.before * site.strides[dim];
    return site;
}

static tw_loop_site site_in_ring(const tw_emit_cursor *at, tw_ring_space *space, int index) {
    static const char *const names[] = {"a", "b", "x", "partial", "y"};
    const tw_map_work *work = at->work;
    const tw_work_operand *operand = &work->operands[index];
    const char *name = names[operand->use];
    if (operand->use > TW_USE_B)
        name = tw_format(at->arena, "%s%d", name, index);
    tw_loop_site site = {.buffer = declare_ring(space, name, &at->rings[index],
                                                tw_producer_of(at, operand),
                                                tw_consumer_of(at, operand))};
    tw_slot_strides(work, at->schedule, operand, site.strides);
    for (int dim = work->loop_rank; dim < work->rank; dim++)
        site.offset += tw_reach_behind(at, dim) * site.strides[dim];
    return site;
}

/* Side n is innermost, as it leaves the array. */
static tw_loop_site site_of_accumulator(const tw_emit_cursor *at, tw_ring_space *space) {
    const tw_map_work *work = at->work;
    if (!at->accumulator_ring.exists)
        return at->sites[tw_work_output(work) - work->operands];
    tw_loop_site site = {.absolute = tw_work_axes(work, TW_AXIS_ROW), .holds_tile = true};
    site.buffer =
        declare_ring(space, "sums", &at->accumulator_ring, TW_STREAM_MATRIX, TW_STREAM_VECTOR);
    int64_t stride = 1;
    for (int side = TW_SIDE_N; side >= TW_SIDE_M; side--)
        for (int i = 0; i < work->sides[side].count; i++) {
            int axis = work->sides[side].axes[i];
            site.strides[axis] = stride;

            stride *= tw_padded_size(at->schedule, axis,
                                     site.absolute >> axis & 1 ? at->schedule->span[axis]
                                                               : at->schedule->block[axis]);
        }
    return site;
}

tw_core_share tw_next_share(const tw_emit_cursor *at, int variable, int64_t all, int64_t *below,
                            int64_t extent, int64_t span) {
    int64_t parts = tw_ceil_div(extent, span);
    tw_core_share share = {tw_literal(at, 0), tw_literal(at, 0), tw_literal(at, span)};
    if (parts == 1)
        return share;
    share.place =
        tw_with_number(at, tw_expr_variable(at->arena, variable), TW_EXPR_DIV, *below / parts);
    if (*below < all)
        share.place = tw_with_number(at, share.place, TW_EXPR_MOD, parts);
    *below /= parts;
    share.start = tw_with_number(at, share.place, TW_EXPR_MUL, span);
    if (extent % span)
        share.extent = tw_block_extent(at, tw_literal(at, extent), share.start, span);
    return share;
}

void tw_set_share(tw_emit_cursor *at, int axis, tw_expr start, tw_expr extent) {
    at->start[axis] = at->share_start[axis] = start;
    at->extent[axis] = at->share_extent[axis] = extent;
    at->done[axis] = tw_literal(at, 0);
    at->left[axis] = NULL;
}

tw_expr tw_block_extent(const tw_emit_cursor *at, tw_expr all, tw_expr done, int64_t block) {
    if (block == 1 || (all->kind == TW_EXPR_NUMBER && all->value % block == 0))
        return tw_literal(at, block);
    return tw_with_number(at, tw_combine(at, all, TW_EXPR_SUB, done), TW_EXPR_MIN, block);
}

/* Neighbours differ along the `inner` axes. */
static void share_axes(tw_emit_cursor *at, int variable, unsigned axes, unsigned inner) {
    const tw_map_work *work = at->work;
    int64_t all = tw_parts_along(work, at->schedule, axes), below = all;
    for (int turn = 0; turn < 2 * work->loop_rank; turn++) {
        int axis = turn % work->loop_rank;
        if (!((axes & (turn < work->loop_rank ? ~inner : inner)) >> axis & 1))
            continue;
        tw_core_share share = tw_next_share(at, variable, all, &below, work->axes[axis].extent,
                                            at->schedule->span[axis]);
        tw_set_share(at, axis, share.start, share.extent);
        if (work->sum_span && axis == work->sum_axis)
            at->part = share.place;
    }
}

/* A group gives its works their shares itself. */
static void share_among_cores(tw_emit_cursor *at) {
    at->part = tw_literal(at, 0);
    for (int i = 0; i < at->work->loop_rank; i++) {
        tw_set_share(at, i, tw_literal(at, 0), tw_literal(at, at->schedule->span[i]));
        at->margin[i] = tw_literal(at, 0);
    }
    if (tw_is_2d(at->schedule->split)) {
        share_axes(at, TW_VAR_X, tw_side_axes(at->work, TW_SIDE_N), 0);
        share_axes(at, TW_VAR_Y, tw_side_axes(at->work, TW_SIDE_M), 0);
    } else if (at->schedule->split == TW_SPLIT_SHARED_READS) {
        unsigned along_x =
            tw_reads_in_one_row(at->work, at->schedule) ? ~0U : tw_reader_axes(at->work, TW_USE_A);
        share_axes(at, TW_VAR_X, along_x, tw_reader_axes(at->work, TW_USE_B));
        share_axes(at, TW_VAR_Y, ~along_x, tw_reader_axes(at->work, TW_USE_B));
    } else if (!at->schedule->shared) {
        share_axes(at, TW_VAR_CORE, ~0U, 0);
    }
}

static void declare_multicast(tw_emit_cursor *at, tw_ring_space *space, int index) {
    const tw_work_operand *operand = &at->work->operands[index];
    at->counters[index] = space->counters.count;
    TW_PUSH(at->arena, space->counters, index ? "b_ready" : "a_ready");
    TW_PUSH(at->arena, space->counters, index ? "b_valid" : "a_valid");
    if (tw_is_relayed(at->work, at->schedule, operand))
        at->relay =
            declare_ring(space, "a_fetched", &at->rings[index], TW_STREAM_LOAD, TW_STREAM_STORE);
}

static void declare_panel(tw_emit_cursor *at, tw_program *program, int index) {
    const tw_panel *panel = &at->panels[index];
    at->panel_buffers[index] = program->buffers.count;
    TW_PUSH(at->arena, program->buffers,
            (tw_buffer){
                .name = tw_format(at->arena, "%c_panel_%d", "ab"[index], program -> stages.count),
                .role = TW_BUFFER_TEMPORARY,
                .memory = TW_SHARED,
                .address = panel->address,
                .dtype = at->rings[index].dtype,
                .elements = at->rings[index].elements * panel->blocks * at->loops.cores,
                .slots = 1,
                .node = TW_NONE});
}

void tw_emit_begin(tw_emit_cursor *at, tw_ring_space *space, const tw_map_work *work,
                   const tw_schedule *schedule) {
    *at = (tw_emit_cursor){space->program->arena, work, schedule,
                           .loops = tw_loops_of(work, schedule), .relay = -1};
    at->accumulator_ring = tw_accumulator_ring(work, schedule, &at->loops);
    for (int i = 0; i < work->operand_count; i++) {
        const tw_work_operand *operand = &work->operands[i];
        at->rings[i] = tw_operand_ring(work, schedule, &at->loops, operand);
        at->sites[i] =
            at->rings[i].exists ? site_in_ring(at, space, i) : site_in_place(work, operand);
        tw_loop_strides(work, operand, at->sites[i].strides);
        if (tw_multicast_size(work, schedule, operand) > 1)
            declare_multicast(at, space, i);
    }
    tw_find_panels(work, schedule, &at->loops, at->panels);
    for (int i = TW_USE_A; i <= TW_USE_B; i++)
        if (at->panels[i].blocks)
            declare_panel(at, space->program, i);
    share_among_cores(at);
    at->accumulator = site_of_accumulator(at, space);
    space->works++;
}
