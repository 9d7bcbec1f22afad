/* Following every operation of every core, to learn which are of whole tiles and how many tiles
 * each slot needs. */
#include "targets/tensix/metalium/plan.h"

/* Where a block lies in its plane: first along the tiling's rows, then along its columns. */
typedef struct {
    int64_t start[2], end[2], last_page;
    bool is_tiled; /* it starts on a tile and runs along the rows and columns */
} footprint;

typedef struct {
    uint32_t ends[2][2]; /* by reading or writing, and by axis: a bit for each place in a tile */
    bool moves_elements;
} ring_habits;

typedef struct {
    tw_stage_plan *plan;
    tw_cursor at;
    ring_habits rings[TW_MAX_CIRCULAR_BUFFERS];
    bool overflows;
} survey;

static int64_t page_of(tw_tiling tiling, int64_t element) {
    int64_t across = tw_ceil_div(tiling.columns, TW_TILE), first = 0;
    if (tiling.plane) {
        first =
            element / tiling.plane * across * tw_ceil_div(tiling.plane, tiling.columns * TW_TILE);
        element %= tiling.plane;
    }
    return first + element / tiling.columns / TW_TILE * across + element % tiling.columns / TW_TILE;
}

static footprint footprint_of(const survey *s, const tw_region_block *block, tw_tiling tiling) {
    const int64_t offset = tw_expr_value(block->offset, s->at.values),
                  steps[] = {tiling.columns, 1};
    const int64_t within = tiling.plane ? offset % tiling.plane : offset;
    footprint f = {.start = {within / tiling.columns, within % tiling.columns}, .is_tiled = true};
    int64_t last = offset;
    for (int axis = 0; axis < 2; axis++) {
        tw_region_span span = axis == tiling.is_transposed ? block->rows : block->columns;
        int64_t extent = span.stride ? tw_expr_value(span.extent, s->at.values) : 1;
        f.end[axis] = f.start[axis] + extent;
        f.is_tiled &= f.start[axis] % TW_TILE == 0 && (extent == 1 || span.stride == steps[axis]);
        last += (extent - 1) * tw_max(span.stride, 0);
    }
    f.is_tiled &=
        f.end[1] <= tiling.columns && (!tiling.plane || within + last - offset < tiling.plane);
    f.last_page = page_of(tiling, last);
    if (!f.is_tiled) /* it may have passed the end of a row, and so a later page */
        f.last_page = tw_round_up(f.last_page + 1, tw_ceil_div(tiling.columns, TW_TILE)) - 1;
    return f;
}

/* Notes a use of a ring, and returns whether it is by tiles. */
static bool use_ring(survey *s, const tw_region_block *block) {
    tw_circular_buffer *ring = tw_circular_buffer_of(s->plan, block->buffer);
    footprint f = footprint_of(s, block, ring->tiling);
    ring->pages = tw_max(ring->pages, f.last_page + 1);
    for (int axis = 0; axis < 2; axis++)
        s->rings[ring - s->plan->buffers.items].ends[block->writes][axis] |=
            1U << f.end[axis] % TW_TILE & ~1U;
    return f.is_tiled;
}

/* A block may end inside a tile only at the tensor's edge, where the rest is padding. */
static bool is_whole_tiles(const survey *s, const tw_region_block *block) {
    const tw_buffer *tensor = tw_planned_buffer(s->plan, block->buffer);
    int64_t columns = tensor->layout.columns,
            edges[] = {tw_ceil_div(tensor->elements, columns), columns};
    footprint f = footprint_of(s, block, (tw_tiling){.columns = columns});
    bool is_clean = block->writes || !s->plan->has_dirty_padding[block->buffer];
    for (int axis = 0; axis < 2; axis++)
        f.is_tiled &= f.end[axis] % TW_TILE == 0 || (f.end[axis] == edges[axis] && is_clean);
    return f.is_tiled && (block->rows.stride || tw_is_one(block->rows.extent)) &&
           (block->columns.stride || tw_is_one(block->columns.extent));
}

static tw_status survey_tensor_copy(survey *s, tw_operation_facts *facts,
                                    const tw_region_block *slot, const tw_region_block *home) {
    const tw_circular_buffer *ring = tw_circular_buffer_of(s->plan, slot->buffer);
    const tw_buffer *tensor = tw_planned_buffer(s->plan, home->buffer);
    if (use_ring(s, slot) && !ring->is_folded && !ring->tiling.is_transposed &&
        ring->dtype == tensor->dtype && is_whole_tiles(s, home))
        return TW_OK;
    if (tw_is_packed(tensor->dtype))
        return tw_not_covered(s->plan->err, "a copy that splits the %s tiles of '%s'",
                              tw_dtypes[tensor->dtype].name, tensor->name);
    facts->moves_elements = s->rings[ring - s->plan->buffers.items].moves_elements =
        s->plan->moves_elements = true;
    /* The host clears DRAM, but shards take over bytes that were in use. */
    s->plan->has_dirty_padding[home->buffer] |= home->writes && tensor->memory != TW_DRAM;
    return TW_OK;
}

/* The NoC reads only into the core's own L1. */
static tw_status survey_fetch(const survey *s, const tw_region_block *from,
                              const tw_region_block *to) {
    const tw_buffer *tensor = tw_planned_buffer(s->plan, to->buffer);
    const tw_buffer_layout *layout = &tensor->layout;
    footprint f = footprint_of(s, to, (tw_tiling){.columns = layout->columns});
    int64_t x = s->at.values[TW_VAR_X], own = s->at.values[TW_VAR_Y] * layout->grid_x + x;
    int64_t across = tw_shards_across(tensor);
    if (x < layout->grid_x && is_whole_tiles(s, from) &&
        f.start[0] / layout->shard_rows * across + f.start[1] / layout->shard_columns == own &&
        (f.end[0] - 1) / layout->shard_rows * across + (f.end[1] - 1) / layout->shard_columns ==
            own)
        return TW_OK;
    return tw_not_covered(s->plan->err,
                          "a copy from DRAM to '%s' that is not of whole tiles of the core's shard",
                          tensor->name);
}

static bool use_segments(survey *s, tw_region_block block) {
    bool is_tiled = use_ring(s, &block);
    struct tw_expr_node offset = {TW_EXPR_NUMBER,
                                  .value = tw_expr_value(block.offset, s->at.values)};
    block.offset = &offset;
    for (int64_t i = 1; block.segments && i < tw_expr_value(block.segments->extent, s->at.values);
         i++) {
        offset.value += block.segments->stride;
        is_tiled &= use_ring(s, &block);
    }
    return is_tiled;
}

static tw_delivery delivery_of(const survey *s, const tw_copy_op *op) {
    tw_core_box box = tw_receivers_at(op->receivers, s->at.values);
    int64_t x = s->at.values[TW_VAR_X], y = s->at.values[TW_VAR_Y];
    if (box.x0 == box.x1 && box.y0 == box.y1)
        return TW_TO_ONE;
    bool has_self = box.x0 <= x && x <= box.x1 && box.y0 <= y && y <= box.y1;
    return has_self && op->to.buffer != op->from.buffer ? TW_TO_SELF_TOO : TW_TO_OTHERS;
}

static tw_status survey_operation(survey *s, const tw_statement *statement) {
    tw_region_block blocks[TW_MAX_USES];
    int count = tw_blocks_of(statement, blocks);
    if (!count)
        return TW_OK;
    const tw_region_block *result = &blocks[count - 1];
    int64_t extents[] = {tw_expr_value(result->rows.extent, s->at.values),
                         tw_expr_value(result->columns.extent, s->at.values)};
    if (extents[0] < 1 || extents[1] < 1)
        return TW_OK;
    tw_operation_facts *facts = tw_facts_of(s->plan, statement);
    for (int axis = 0; axis < 2; axis++)
        facts->is_ragged[axis] |= extents[axis] % TW_TILE != 0;
    bool copies = statement->kind == TW_DO_COPY;
    if (copies && !tw_circular_buffer_of(s->plan, blocks[0].buffer) &&
        !tw_circular_buffer_of(s->plan, result->buffer))
        return survey_fetch(s, &blocks[0], result);
    for (int i = 0; copies && i < count; i++)
        if (!tw_circular_buffer_of(s->plan, blocks[i].buffer))
            return survey_tensor_copy(s, facts, &blocks[1 - i], &blocks[i]);
    if (copies)
        facts->deliveries |= 1U << delivery_of(s, statement->copy);
    for (int i = 0; i < count; i++) {
        bool is_list = copies && tw_circular_buffer_of(s->plan, blocks[i].buffer)->is_folded &&
                       !tw_expr_value(blocks[i].offset, s->at.values);
        bool is_partly_carried = tw_circular_buffer_of(s->plan, blocks[i].buffer)->is_read_back &&
                                 tw_expr_value(blocks[i].offset, s->at.values);
        if ((!use_segments(s, blocks[i]) && !is_list) || is_partly_carried)
            return tw_not_covered(s->plan->err, "a %s on part of a tile or slot of ring '%s'",
                                  tw_statement_names[statement->kind],
                                  tw_planned_buffer(s->plan, blocks[i].buffer)->name);
    }
    return TW_OK;
}

static void check_width(void *context, tw_expr expr) {
    survey *s = context;
    int64_t value = tw_expr_value(expr, s->at.values);
    s->overflows |= value > INT32_MAX || value < -INT32_MAX;
    if (expr->kind != TW_EXPR_NUMBER && expr->kind != TW_EXPR_VARIABLE) {
        check_width(s, expr->left);
        check_width(s, expr->right);
    }
}

/* A tile is written and read whole, so writers and readers must end at the same places in it. */
static tw_status check_ends(const survey *s) {
    for (int i = 0; i < s->plan->buffers.count; i++) {
        const ring_habits *ring = &s->rings[i];
        const tw_circular_buffer *buffer = &s->plan->buffers.items[i];
        if (!ring->moves_elements && !buffer->is_folded &&
            (ring->ends[0][0] != ring->ends[1][0] || ring->ends[0][1] != ring->ends[1][1]))
            return tw_not_covered(
                s->plan->err, "ring '%s', whose writers and readers use different parts of a tile",
                tw_planned_buffer(s->plan, buffer->buffer)->name);
    }
    return TW_OK;
}

tw_status tw_survey_tiles(tw_stage_plan *plan) {
    survey s = {.plan = plan};
    tw_flat_body flat = tw_flatten(plan->arena, &plan->stage.body, ~0U, ~0U);
    for (int core = 0; core < tw_stage_cores(&plan->stage); core++) {
        tw_cursor_start(&s.at, &flat, plan->program, &plan->stage, core);
        for (const tw_flat_statement *stop; (stop = tw_cursor_step(&s.at));) {
            tw_visit_expressions(stop->statement, check_width, &s);
            if (s.overflows)
                return tw_not_covered(plan->err, "an index or count of 2^31 or more");
            TW_TRY(survey_operation(&s, stop->statement));
        }
    }
    return check_ends(&s);
}
