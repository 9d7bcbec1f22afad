#include "map/emit/cursor.h"

#include "base/integer.h"
#include "map/search/split.h"

#include <string.h>

tw_expr tw_past_first(const tw_emit_cursor *at, unsigned axes) {
    tw_expr sum = tw_literal(at, 0);
    for (int axis = 0; axis < at->work->loop_rank; axis++)
        if (axes >> axis & 1)
            sum = tw_expr_make(at->arena, TW_EXPR_ADD, sum, at->start[axis]);
    return sum;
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

tw_stream tw_producer_of(const tw_emit_cursor *at, const tw_work_operand *operand) {
    if (operand->use == TW_USE_OUTPUT)
        return at->work->kind == TW_NEST_CONTRACTION && !at->accumulator_ring.exists
                   ? TW_STREAM_MATRIX
                   : TW_STREAM_VECTOR;
    /* The two factors' multicasts cross, so they take different networks. */
    if (operand->use == TW_USE_A && tw_multicast_size(at->work, at->schedule, operand) > 1)
        return TW_STREAM_STORE;
    /* The stream that stored partial sums reads them back, so it needs no signal. */
    return operand->use == TW_USE_PARTIAL ? TW_STREAM_STORE : TW_STREAM_LOAD;
}

tw_stream tw_consumer_of(const tw_emit_cursor *at, const tw_work_operand *operand) {
    if (operand->use <= TW_USE_B || operand->chained)
        return TW_STREAM_MATRIX;
    return operand->use == TW_USE_OUTPUT || at->work->kind == TW_NEST_INDEXED ? TW_STREAM_STORE
                                                                              : TW_STREAM_VECTOR;
}

static int declare_ring(tw_ring_space *space, const char *name, const tw_ring *ring,
                        tw_stream producer, tw_stream consumer) {
    tw_program *program = space->program;
    tw_buffer buffer = {.name = tw_format(program->arena, "%s%s_%d", space->works ? "then_" : "",
                                          name, program->stages.count),
                        .role = TW_BUFFER_RING,
                        .memory = TW_SCRATCHPAD,
                        .address = space->address,
                        .dtype = ring->dtype,
                        .elements = ring->elements,
                        .slots = ring->slots,
                        .producer = producer,
                        .consumer = consumer,
                        .node = TW_NONE};
    space->address += tw_ring_bytes(ring);
    TW_PUSH(program->arena, program->buffers, buffer);
    return program->buffers.count - 1;
}

static tw_loop_site site_in_place(const tw_map_work *work, const tw_work_operand *operand) {
    tw_loop_site site = {operand->buffer, operand->access.offset, .absolute = ~0U};
    memcpy(site.strides, operand->access.strides, sizeof site.strides);
    for (int dim = work->loop_rank; dim < work->rank; dim++)
        site.offset -= work->axes[dim].window.before * site.strides[dim];
    return site;
}

static tw_loop_site site_in_ring(const tw_emit_cursor *at, tw_ring_space *space, int index) {
    static const char *const names[] = {"a", "b", "x", "partial", "y"};
    const tw_map_work *work = at->work;
    const tw_work_operand *operand = &work->operands[index];
    tw_loop_site site = {.buffer = space->chained};
    tw_slot_strides(work, at->schedule, operand, site.strides);
    if (!operand->chained || operand->use == TW_USE_OUTPUT) {
        const char *name = names[operand->use];
        if (operand->use > TW_USE_B)
            name = tw_format(at->arena, "%s%d", name, index);
        site.buffer = declare_ring(space, name, &at->rings[index], tw_producer_of(at, operand),
                                   tw_consumer_of(at, operand));
    }
    if (operand->chained) {
        space->chained = site.buffer;
        site.absolute = ~0U;
        for (int i = 0; i < work->shared_count; i++)
            site.absolute &= ~(1U << work->shared[i]);
    }
    return site;
}

/* Side n is innermost, as it leaves the array. */
static tw_loop_site site_of_accumulator(const tw_emit_cursor *at, tw_ring_space *space) {
    const tw_map_work *work = at->work;
    if (!at->accumulator_ring.exists)
        return at->sites[tw_work_output(work) - work->operands];
    tw_loop_site site = {.absolute = tw_work_axes(work, TW_AXIS_ROW)};
    site.buffer =
        declare_ring(space, "sums", &at->accumulator_ring, TW_STREAM_MATRIX, TW_STREAM_VECTOR);
    int64_t stride = 1;
    for (int side = TW_SIDE_N; side >= TW_SIDE_M; side--)
        for (int i = 0; i < work->sides[side].count; i++) {
            int axis = work->sides[side].axes[i];
            site.strides[axis] = stride;
            stride *= tw_padded_size(at->schedule, axis,
                                     site.absolute >> axis & 1 ? work->axes[axis].extent
                                                               : at->schedule->block[axis]);
        }
    return site;
}

/* A core's number or coordinate, read in mixed radix, gives its share of each of these axes. */
static void share_axes(tw_emit_cursor *at, int variable, unsigned axes) {
    const tw_map_work *work = at->work;
    int64_t all = tw_parts_along(work, at->schedule, axes), below = all;
    for (int i = 0; i < (work->shared_count ? work->shared_count : work->loop_rank); i++) {
        int axis = work->shared_count ? work->shared[i] : i;
        int64_t extent = work->axes[axis].extent, span = at->schedule->span[axis];
        int64_t parts = tw_ceil_div(extent, span);
        if (parts == 1 || !(axes >> axis & 1))
            continue;
        tw_expr part = tw_expr_variable(at->arena, variable);
        part = tw_with_number(at, part, TW_EXPR_DIV, below / parts);
        if (below < all)
            part = tw_with_number(at, part, TW_EXPR_MOD, parts);
        below /= parts;
        at->core_start[axis] = tw_with_number(at, part, TW_EXPR_MUL, span);
        tw_expr left =
            tw_expr_make(at->arena, TW_EXPR_SUB, tw_literal(at, extent), at->core_start[axis]);
        if (extent % span)
            at->core_extent[axis] = tw_with_number(at, left, TW_EXPR_MIN, span);
    }
}

static void share_among_cores(tw_emit_cursor *at) {
    for (int i = 0; i < at->work->loop_rank; i++) {
        at->core_start[i] = tw_literal(at, 0);
        at->core_extent[i] = tw_literal(at, at->schedule->span[i]);
    }
    if (tw_is_2d(at->schedule->split)) {
        share_axes(at, TW_VAR_X, tw_side_axes(at->work, TW_SIDE_N));
        share_axes(at, TW_VAR_Y, tw_side_axes(at->work, TW_SIDE_M));
    } else {
        share_axes(at, TW_VAR_CORE, ~0U);
    }
    memcpy(at->start, at->core_start, sizeof at->start);
    memcpy(at->extent, at->core_extent, sizeof at->extent);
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
    at->accumulator = site_of_accumulator(at, space);
    share_among_cores(at);
    space->works++;
}
