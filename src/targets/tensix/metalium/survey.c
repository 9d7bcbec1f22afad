/* Following every operation of every core, to learn which are of whole tiles and how many tiles
 * each slot needs. */
#include "targets/tensix/metalium/pieces.h"

/* Where a block lies in its plane: first along the tiling's rows, then along its columns. */
typedef struct {
    int64_t start[2], end[2], last_page;
    bool is_tiled; /* it starts on a tile and runs along the rows and columns */
} footprint;

typedef struct {
    uint32_t ends[2][2]; /* by reading or writing, and by axis: a bit for each place in a tile */
    bool in_pieces[2];   /* likewise */
    bool ends_sum;       /* a product's sum ends inside one of its tiles */
    int source;          /* 1 + the circular buffer that is sent to it, or 0 */
    tw_ints edges;       /* the tensors whose padding it overwrites */
} habits;

typedef struct {
    tw_stage_plan *plan;
    tw_cursor at;
    habits *buffers; /* by circular buffer */
    bool overflows;
} survey;

static int64_t value_of(const survey *s, tw_expr expr) {
    return tw_expr_value(expr, s->at.values);
}

static habits *habits_of(const survey *s, int buffer) {
    return &s->buffers[tw_circular_buffer_of(s->plan, buffer) - s->plan->buffers.items];
}

static int64_t page_of(tw_tiling tiling, int64_t element) {
    if (tiling.is_flat)
        return element / (TW_TILE * TW_TILE);
    int64_t across = tw_ceil_div(tiling.columns, TW_TILE), first = 0;
    if (tiling.plane) {
        first =
            element / tiling.plane * across * tw_ceil_div(tiling.plane, tiling.columns * TW_TILE);
        element %= tiling.plane;
    }
    return first + element / tiling.columns / TW_TILE * across + element % tiling.columns / TW_TILE;
}

static footprint footprint_of(const survey *s, const tw_region_block *block, tw_tiling tiling) {
    const int64_t offset = value_of(s, block->offset), steps[] = {tiling.columns, 1};
    const int64_t within = tiling.plane ? offset % tiling.plane : offset;
    footprint f = {.start = {within / tiling.columns, within % tiling.columns},
                   .is_tiled = !tiling.is_flat};
    int64_t last = offset;
    for (int axis = 0; axis < 2; axis++) {
        tw_region_span span = axis == tiling.is_transposed ? block->rows : block->columns;
        int64_t extent = span.stride ? value_of(s, span.extent) : 1;
        f.end[axis] = f.start[axis] + extent;
        f.is_tiled &= f.start[axis] % TW_TILE == 0 && (extent == 1 || span.stride == steps[axis]);
        last += (extent - 1) * tw_max(span.stride, 0);
    }
    f.is_tiled &=
        f.end[1] <= tiling.columns && (!tiling.plane || within + last - offset < tiling.plane);
    f.last_page = page_of(tiling, last);
    if (!f.is_tiled &&
        !tiling.is_flat) /* it may have passed the end of a row, and so a later page */
        f.last_page = tw_round_up(f.last_page + 1, tw_ceil_div(tiling.columns, TW_TILE)) - 1;
    return f;
}

/* Notes a use of a slot, and returns whether it is by tiles. */
static bool use_slot(survey *s, const tw_region_block *block, bool may_flip) {
    tw_circular_buffer *buffer = tw_circular_buffer_of(s->plan, block->buffer);
    tw_tiling tiling = buffer->tiling;
    tiling.is_transposed |= may_flip && tw_is_flipped(block, tiling);
    footprint f = footprint_of(s, block, tiling);
    buffer->pages = tw_max(buffer->pages, f.last_page + 1);
    for (int axis = 0; axis < 2; axis++)
        habits_of(s, block->buffer)->ends[block->writes][axis] |= 1U << f.end[axis] % TW_TILE & ~1U;
    return f.is_tiled;
}

/* A block may end inside a tile only at the tensor's edge, where the rest is padding. */
static bool is_whole_tiles(const survey *s, const tw_region_block *block, bool may_be_ragged) {
    const tw_buffer *tensor = tw_planned_buffer(s->plan, block->buffer);
    int64_t columns = tw_tensor_columns(tensor),
            edges[] = {tw_ceil_div(tensor->elements, columns), columns};
    footprint f = footprint_of(s, block, (tw_tiling){.columns = columns});
    for (int axis = 0; axis < 2; axis++)
        f.is_tiled &= f.end[axis] % TW_TILE == 0 || (f.end[axis] == edges[axis] && may_be_ragged);
    return f.is_tiled && (block->rows.stride || tw_is_one(block->rows.extent)) &&
           (block->columns.stride || tw_is_one(block->columns.extent));
}

static void note_edge(survey *s, int slot, int tensor) {
    tw_ints *edges = &habits_of(s, slot)->edges;
    for (int i = 0; i < edges->count; i++)
        if (edges->items[i] == tensor)
            return;
    TW_PUSH(s->plan->arena, *edges, tensor);
}

/* Between a slot and a tensor. */
static bool moves_tiles(survey *s, const tw_region_block *slot, const tw_region_block *home) {
    const tw_circular_buffer *buffer = tw_circular_buffer_of(s->plan, slot->buffer);
    if (home->writes && !is_whole_tiles(s, home, false))
        note_edge(s, slot->buffer, home->buffer);
    bool is_clean = !buffer->is_filled && !s->plan->has_dirty_padding[home->buffer];
    return !buffer->is_folded && !buffer->tiling.is_transposed &&
           buffer->dtype == tw_held_dtype(tw_planned_buffer(s->plan, home->buffer)->dtype) &&
           is_whole_tiles(s, home, home->writes || is_clean);
}

/* The NoC reads only into the core's own L1. */
static tw_status survey_fetch(const survey *s, const tw_region_block *from,
                              const tw_region_block *to) {
    const tw_buffer *tensor = tw_planned_buffer(s->plan, to->buffer);
    const tw_buffer_layout *layout = &tensor->layout;
    footprint f = footprint_of(s, to, (tw_tiling){.columns = layout->columns});
    int64_t x = s->at.values[TW_VAR_X], own = s->at.values[TW_VAR_Y] * layout->grid_x + x;
    int64_t across = tw_shards_across(tensor);
    if (x < layout->grid_x && is_whole_tiles(s, from, true) &&
        f.start[0] / layout->shard_rows * across + f.start[1] / layout->shard_columns == own &&
        (f.end[0] - 1) / layout->shard_rows * across + (f.end[1] - 1) / layout->shard_columns ==
            own)
        return TW_OK;
    return tw_not_covered(s->plan->err,
                          "a copy from DRAM to '%s' that is not of whole tiles of the core's shard",
                          tensor->name);
}

static void survey_send(survey *s, const tw_copy_op *op, tw_operation_facts *facts,
                        const tw_region_block *to) {
    tw_core_box box = tw_receivers_at(op->receivers, s->at.values);
    int64_t x = s->at.values[TW_VAR_X], y = s->at.values[TW_VAR_Y];
    bool has_self = box.x0 <= x && x <= box.x1 && box.y0 <= y && y <= box.y1,
         is_relayed = op->to.buffer != op->from.buffer;
    facts->deliveries |= 1U << (tw_cores_in(box) == 1    ? TW_TO_ONE
                                : has_self && is_relayed ? TW_TO_SELF_TOO
                                                         : TW_TO_OTHERS);
    tw_circular_buffer *ends[] = {tw_circular_buffer_of(s->plan, op->from.buffer),
                                  tw_circular_buffer_of(s->plan, op->to.buffer)};
    int64_t last = value_of(s, to->offset) + value_of(s, to->columns.extent) - 1;
    for (int i = 0; i < TW_LENGTH(ends); i++)
        ends[i]->pages = tw_max(ends[i]->pages, page_of(ends[i]->tiling, last) + 1);
    if (is_relayed)
        habits_of(s, op->to.buffer)->source = 1 + (int)(ends[0] - s->plan->buffers.items);
}

static tw_status survey_copy(survey *s, const tw_copy_op *op, tw_operation_facts *facts,
                             const tw_region_block blocks[2]) {
    tw_piece_end ends[2];
    bool is_tiled = !op->indices;
    int slots = 0, slot = 0;
    for (int i = 0; i < 2; i++) {
        const tw_buffer *own = tw_planned_buffer(s->plan, blocks[i].buffer);
        const tw_circular_buffer *buffer = tw_circular_buffer_of(s->plan, blocks[i].buffer);
        ends[i] =
            (tw_piece_end){own,
                           buffer ? buffer->tiling : (tw_tiling){.columns = tw_tensor_columns(own)},
                           value_of(s, blocks[i].offset),
                           {blocks[i].rows.stride, blocks[i].columns.stride}};
        if (buffer) {
            is_tiled &= use_slot(s, &blocks[slot = i], false);
            slots++;
        }
    }
    int64_t rows = value_of(s, blocks[0].rows.extent),
            columns = value_of(s, blocks[0].columns.extent);
    facts->elements += (double)rows * (double)columns;
    if (!slots)
        return survey_fetch(s, &blocks[0], &blocks[1]);
    facts->cycles += tw_piece_cycles(s->plan->chip, ends, rows, columns, op->indices);
    if (slots == 1 && is_tiled && moves_tiles(s, &blocks[slot], &blocks[1 - slot]))
        return TW_OK;
    facts->in_pieces = true;
    for (int i = 0; i < 2; i++) {
        if (tw_is_packed(ends[i].buffer->dtype))
            return tw_not_covered(s->plan->err, "a copy that splits the %s tiles of '%s'",
                                  tw_dtypes[ends[i].buffer->dtype].name, ends[i].buffer->name);
        if (ends[i].buffer->memory == TW_SCRATCHPAD)
            habits_of(s, blocks[i].buffer)->in_pieces[i] = true;
    }
    /* The host clears DRAM, but shards take over bytes that were in use. */
    if (ends[1].buffer->layout.shard_rows)
        s->plan->has_dirty_padding[blocks[1].buffer] = true;
    return TW_OK;
}

static bool use_segments(survey *s, tw_region_block block, bool may_flip) {
    if (!block.segment_axes)
        return use_slot(s, &block, may_flip);
    tw_region_span along = block.segments[--block.segment_axes];
    struct tw_expr_node offset = {TW_EXPR_NUMBER, .value = value_of(s, block.offset)};
    block.offset = &offset;
    bool is_tiled = true;
    for (int64_t i = along.stride ? value_of(s, along.extent) : 1; i > 0; i--) {
        is_tiled &= use_segments(s, block, may_flip);
        offset.value += along.stride;
    }
    return is_tiled;
}

static tw_status survey_operation(survey *s, const tw_statement *statement) {
    tw_region_block blocks[TW_MAX_USES];
    int count = tw_is_fill(statement) ? 0 : tw_blocks_of(statement, blocks);
    if (!count)
        return TW_OK;
    const tw_region_block *result = &blocks[count - 1];
    int64_t extents[] = {value_of(s, result->rows.extent), value_of(s, result->columns.extent)};
    if (extents[0] < 1 || extents[1] < 1)
        return TW_OK;
    tw_operation_facts *facts = tw_facts_of(s->plan, statement);
    for (int axis = 0; axis < 2; axis++)
        facts->is_ragged[axis] |= extents[axis] % TW_TILE != 0;
    if (statement->kind == TW_DO_COPY && !statement->copy->receivers)
        return survey_copy(s, statement->copy, facts, blocks);
    if (statement->kind == TW_DO_COPY) {
        survey_send(s, statement->copy, facts, result);
        return TW_OK;
    }
    tw_use uses[TW_MAX_USES];
    tw_uses(statement, uses);
    for (int i = 0; i < count; i++) {
        if (statement->kind == TW_DO_MATMUL && !blocks[i].writes)
            habits_of(s, blocks[i].buffer)->ends_sum |=
                value_of(s, blocks[0].columns.extent) % TW_TILE != 0;
        if (use_segments(s, blocks[i], statement->kind == TW_DO_VECTOR))
            continue;
        bool are_sums =
            statement->kind == TW_DO_MATMUL && blocks[i].writes &&
            (s->plan->is_stale || !tw_has_remedy(s->plan, blocks[i].buffer, TW_KEEP_PLANES));
        TW_TRY(tw_need_remedy(s->plan, blocks[i].buffer,
                              are_sums ? TW_KEEP_PLANES
                                       : tw_retiling_of(s->plan, statement, uses[i])));
    }
    return TW_OK;
}

static void check_width(void *context, tw_expr expr) {
    survey *s = context;
    int64_t value = value_of(s, expr);
    s->overflows |= value > INT32_MAX || value < -INT32_MAX;
    if (expr->kind != TW_EXPR_NUMBER && expr->kind != TW_EXPR_VARIABLE) {
        check_width(s, expr->left);
        check_width(s, expr->right);
    }
}

/* Products and copies take a tile whole, so what lies past their ends in it must be zeros. A
 * formula masks its own. `has_litter` is set where only a product's sum can be kept clean. */
static tw_status check_padding(const survey *s, int index, bool *has_litter) {
    const habits *own = &s->buffers[index];
    int origin = own->source ? own->source - 1 : index;
    const habits *filled = &s->buffers[origin];
    const tw_circular_buffer *buffer = &s->plan->buffers.items[index];
    const tw_buffer *ring = tw_planned_buffer(s->plan, buffer->buffer);
    bool is_factor = ring->consumer == TW_STREAM_MATRIX;
    if (ring->role != TW_BUFFER_RING || buffer->is_folded || (!is_factor && !own->edges.count))
        return TW_OK;
    *has_litter |= filled->in_pieces[1];
    if (filled->in_pieces[1])
        return own->ends_sum
                   ? tw_need_remedy(s->plan, s->plan->buffers.items[origin].buffer, TW_CLEAR)
                   : TW_OK;
    if (own->in_pieces[0] ||
        (own->ends[0][0] == filled->ends[1][0] && own->ends[0][1] == filled->ends[1][1]))
        return TW_OK;
    *has_litter = true;
    return own->ends_sum ? tw_need_remedy(s->plan, buffer->buffer, TW_RETILE_READS) : TW_OK;
}

static tw_status check_paddings(const survey *s) {
    bool has_litter = false;
    for (int i = 0; i < s->plan->buffers.count; i++)
        TW_TRY(check_padding(s, i, &has_litter));
    for (int i = 0; has_litter && i < s->plan->buffers.count; i++) {
        const habits *own = &s->buffers[i];
        const tw_buffer *ring = tw_planned_buffer(s->plan, s->plan->buffers.items[i].buffer);
        bool is_masked = ring->producer == TW_STREAM_VECTOR && own->ends[0][0] == own->ends[1][0] &&
                         own->ends[0][1] == own->ends[1][1];
        for (int k = 0; !is_masked && k < own->edges.count; k++)
            s->plan->has_dirty_padding[own->edges.items[k]] = true;
    }
    return TW_OK;
}

tw_status tw_survey_tiles(tw_stage_plan *plan) {
    survey s = {.plan = plan, .buffers = TW_NEW(plan->arena, habits, plan->buffers.count)};
    tw_flat_body flat = tw_flatten(plan->arena, &plan->stage.body, ~0U, ~0U);
    for (int core = 0; core < tw_stage_cores(&plan->stage) && !plan->is_stale; core++) {
        tw_cursor_start(&s.at, &flat, plan->program, &plan->stage, core);
        for (const tw_flat_statement *stop; (stop = tw_cursor_step(&s.at));) {
            tw_visit_expressions(stop->statement, check_width, &s);
            if (s.overflows)
                return tw_not_covered(plan->err, "an index or count of 2^31 or more");
            TW_TRY(survey_operation(&s, stop->statement));
        }
    }
    return plan->is_stale ? TW_OK : check_paddings(&s);
}
