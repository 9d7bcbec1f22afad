/* A stored value is a row-major array of 32-bit words: its home. Constants have none, as they are
 * packed for their readers. Nor have int8 values: the chip cannot make or move single bytes, so
 * these are only ever rearrangements of what the host has, and a table says which. */
#include "targets/vtpu/lower/lowering.h"

#include "base/integer.h"
#include "plan/plan.h"
#include "tensor/narrow.h"

#include <string.h>

/* Rings, and the links between a stage's formulas, are tables of where their elements lie. */
static bool is_stage_local(const tw_vtpu_code *code, int index) {
    const tw_buffer *buffer = &code->tiles->buffers.items[index];
    return buffer->role == TW_BUFFER_RING ||
           (buffer->role == TW_BUFFER_TEMPORARY && buffer->memory == TW_SCRATCHPAD &&
            code->lives[index].used.low == code->lives[index].used.high);
}

static bool has_home(const tw_vtpu_code *code, int index) {
    const tw_buffer *buffer = &code->tiles->buffers.items[index];
    return !is_stage_local(code, index) && buffer->role != TW_BUFFER_CONSTANT &&
           (buffer->dtype != TW_I8 || buffer->role == TW_BUFFER_OUTPUT);
}

static tw_lifetime lifetime_of(const tw_vtpu_code *code, int index) {
    const tw_buffer *buffer = &code->tiles->buffers.items[index];
    const tw_buffer_life *life = &code->lives[index];
    int64_t last = buffer->role == TW_BUFFER_OUTPUT ? code->tiles->stages.count : life->used.high;
    return (tw_lifetime){.bytes = tw_mul_sat(buffer->elements, 4),
                         .first = (int)tw_max(life->written.low, 0),
                         .last = (int)tw_max(last, 0)};
}

/* Places the chosen buffers that have no home yet, if they fit. Returns the bytes they take. */
static int64_t place_in(tw_vtpu_lowering *l, tw_arena *scratch, int space, int64_t size) {
    const tw_program *tiles = l->code->tiles;
    TW_LIST(tw_lifetime) chosen = {0};
    tw_ints buffers = {0};
    for (int i = 0; i < tiles->buffers.count; i++) {
        const tw_buffer *buffer = &tiles->buffers.items[i];
        bool stays_on_chip = buffer->role == TW_BUFFER_TEMPORARY && buffer->memory != TW_DRAM;
        if (has_home(l->code, i) && l->code->homes[i] == TW_VTPU_NOWHERE &&
            (space == TW_VTPU_HBM || stays_on_chip)) {
            TW_PUSH(scratch, chosen, lifetime_of(l->code, i));
            TW_PUSH(scratch, buffers, i);
        }
    }
    int64_t bytes = tw_plan(scratch, chosen.items, chosen.count, 4);
    for (int i = 0; i < chosen.count && bytes <= size; i++)
        l->code->homes[buffers.items[i]] = tw_vtpu_spot_at(space, chosen.items[i].offset);
    return bytes;
}

void tw_vtpu_place_buffers(tw_vtpu_lowering *l, tw_arena *scratch) {
    tw_vtpu_code *code = l->code;
    const tw_program *tiles = code->tiles;
    int count = tiles->buffers.count;
    code->homes = TW_NEW(l->arena, tw_vtpu_spot, count);
    code->lives = tw_buffer_lives(l->arena, tiles);
    l->contents = TW_NEW(scratch, tw_vtpu_contents, count);
    for (int i = 0; i < count; i++) {
        const tw_buffer *buffer = &tiles->buffers.items[i];
        bool is_written = code->lives[i].written.low >= 0;
        code->homes[i] = TW_VTPU_NOWHERE;
        l->contents[i].may_hold_negative_nan = buffer->role == TW_BUFFER_CONSTANT;
        if (is_stage_local(code, i) || (buffer->dtype == TW_I8 && is_written))
            l->contents[i].spots = TW_NEW(scratch, tw_vtpu_spot, buffer->elements * buffer->slots);
    }
    int64_t reach = tw_vtpu_is_base(l->chip) ? TW_VTPU_REACH : INT64_MAX;
    place_in(l, scratch, TW_VTPU_CMEM, tw_min(l->chip->shared.size, reach));
    code->hbm_bytes = place_in(l, scratch, TW_VTPU_HBM, l->chip->dram.size);
}

static void forget_links(void *context, const tw_statement *statement) {
    tw_vtpu_lowering *l = context;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        int index = uses[i].region->buffer;
        const tw_buffer *buffer = &l->code->tiles->buffers.items[index];
        if (uses[i].writes && buffer->role != TW_BUFFER_RING && is_stage_local(l->code, index))
            memset(l->contents[index].spots, 0, (size_t)buffer->elements * sizeof(tw_vtpu_spot));
    }
}

void tw_vtpu_begin_core(tw_vtpu_lowering *l, const tw_stage *stage) {
    l->holds = TW_NEW(l->stage_arena, int, l->granules);
    tw_visit(&stage->body, forget_links, l);
}

tw_vtpu_spot tw_vtpu_literal(tw_dtype dtype, tw_scalar value) {
    return tw_vtpu_spot_at(TW_VTPU_LITERAL, tw_dtypes[dtype].is_float
                                                ? tw_float_bits((float)value.real)
                                                : (uint32_t)value.integer);
}

static int64_t extent_of(const tw_vtpu_lowering *l, const tw_region *region, int axis) {
    return tw_max(tw_expr_value(region->spans[axis].extent, l->variables), 0);
}

tw_vtpu_numbers tw_vtpu_offsets(tw_vtpu_lowering *l, const tw_region *region, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < region->rank; axis++)
        count *= axes >> axis & 1 ? extent_of(l, region, axis) : 1;
    int64_t *offsets = TW_NEW(l->scratch, int64_t, count), inner = 1;
    for (int axis = region->rank - 1; axis >= 0 && count > 0; axis--) {
        int64_t end = inner * (axes >> axis & 1 ? extent_of(l, region, axis) : 1);
        for (int64_t i = inner; i < end; i++)
            offsets[i] = offsets[i - inner] + region->spans[axis].stride;
        inner = end;
    }
    return (tw_vtpu_numbers){offsets, count};
}

/* The table of the slot that the stream holds, or NULL. */
static tw_vtpu_spot *slot_of(const tw_vtpu_lowering *l, tw_stream stream, int index) {
    const tw_buffer *buffer = &l->code->tiles->buffers.items[index];
    const tw_vtpu_contents *contents = &l->contents[index];
    int64_t turn = stream == buffer->producer ? contents->produced : contents->consumed;
    return contents->spots ? contents->spots + turn % buffer->slots * buffer->elements : NULL;
}

void tw_vtpu_read_spots(tw_vtpu_lowering *l, tw_stream stream, const tw_region *region,
                        tw_vtpu_numbers offsets) {
    const tw_vtpu_spot *table = slot_of(l, stream, region->buffer);
    tw_vtpu_spot home = l->code->homes[region->buffer];
    int64_t first = tw_expr_value(region->offset, l->variables);
    for (int64_t *at = offsets.items; at < offsets.items + offsets.count; at++)
        *at = table ? table[first + *at]
              : home != TW_VTPU_NOWHERE
                  ? home + 4 * (first + *at)
                  : tw_vtpu_spot_at(TW_VTPU_FIRST_BUFFER + region->buffer, first + *at);
}

static void set_entry(tw_vtpu_lowering *l, tw_vtpu_spot *entry, tw_vtpu_spot spot) {
    if (l->status != TW_OK)
        return;
    if (tw_vtpu_is_local(l, *entry))
        l->holds[tw_vtpu_offset(*entry) / TW_VTPU_GRANULE]--;
    if (tw_vtpu_is_local(l, spot))
        l->holds[tw_vtpu_offset(spot) / TW_VTPU_GRANULE]++;
    *entry = spot;
}

void tw_vtpu_write_spots(tw_vtpu_lowering *l, tw_stream stream, const tw_region *region,
                         tw_vtpu_numbers offsets, const tw_vtpu_spot *spots) {
    tw_vtpu_spot *table = slot_of(l, stream, region->buffer), home = l->code->homes[region->buffer];
    int64_t first = tw_expr_value(region->offset, l->variables);
    for (int64_t i = 0; table && i < offsets.count; i++)
        set_entry(l, &table[first + offsets.items[i]], spots[i]);
    if (home == TW_VTPU_NOWHERE)
        return;
    tw_vtpu_spot *to = TW_NEW(l->scratch, tw_vtpu_spot, offsets.count);
    for (int64_t i = 0; i < offsets.count; i++)
        to[i] = home + 4 * (first + offsets.items[i]);
    tw_dtype dtype = l->code->tiles->buffers.items[region->buffer].dtype;
    tw_vtpu_move(l, spots, to, offsets.count, tw_vtpu_word_type(dtype));
}

void tw_vtpu_release_slot(tw_vtpu_lowering *l, const tw_statement *release) {
    const tw_buffer *ring = &l->code->tiles->buffers.items[release->buffer];
    if (release->stream == ring->producer) {
        l->contents[release->buffer].produced++;
        return;
    }
    tw_vtpu_spot *table = slot_of(l, release->stream, release->buffer);
    for (int64_t i = 0; i < ring->elements; i++)
        set_entry(l, &table[i], 0);
    l->contents[release->buffer].consumed++;
}

/* Where each element of a padded copy's source lands, counted row-major in its destination. */
static tw_vtpu_numbers landings_of(tw_vtpu_lowering *l, const tw_copy_op *copy) {
    tw_region inner = copy->from;
    tw_region_span *spans = TW_CLONE(l->scratch, inner.spans, inner.rank);
    int64_t stride = 1, first = 0;
    for (int axis = inner.rank - 1; axis >= 0; stride *= extent_of(l, &copy->to, axis--)) {
        spans[axis].stride = stride;
        first += stride * tw_expr_value(copy->before[axis], l->variables);
    }
    inner.spans = spans;
    tw_vtpu_numbers landings = tw_vtpu_offsets(l, &inner, ~0U);
    for (int64_t i = 0; i < landings.count; i++)
        landings.items[i] += first;
    return landings;
}

void tw_vtpu_lower_copy(tw_vtpu_lowering *l, const tw_statement *statement) {
    const tw_copy_op *copy = statement->copy;
    tw_vtpu_numbers to = tw_vtpu_offsets(l, &copy->to, ~0U);
    tw_vtpu_numbers from = tw_vtpu_offsets(l, &copy->from, ~0U);
    tw_vtpu_read_spots(l, statement->stream, &copy->from, from);
    tw_vtpu_spot *spots = from.items;
    if (copy->before) {
        tw_dtype dtype = l->code->tiles->buffers.items[copy->to.buffer].dtype;
        tw_vtpu_spot padding = tw_vtpu_literal(dtype, copy->padding);
        spots = TW_NEW(l->scratch, tw_vtpu_spot, to.count);
        for (int64_t i = 0; i < to.count; i++)
            spots[i] = padding;
        tw_vtpu_numbers landings = landings_of(l, copy);
        for (int64_t i = 0; i < from.count; i++)
            spots[landings.items[i]] = from.items[i];
    }
    l->contents[copy->to.buffer].may_hold_negative_nan |=
        l->contents[copy->from.buffer].may_hold_negative_nan ||
        (copy->before && isnan(copy->padding.real));
    tw_vtpu_write_spots(l, statement->stream, &copy->to, to, spots);
}
