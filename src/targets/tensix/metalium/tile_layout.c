#include "targets/tensix/metalium/tile_layout.h"

tw_tile_layout tw_lay_out_tiles(const tw_stage_plan *plan, const tw_tile_frame *frame,
                                const tw_statement *statement, int use, const tw_region *region) {
    tw_tile_layout tiles = {.elements = 1,
                            .is_spread = tw_needs_spreading(plan, frame, statement, region)};
    unsigned moving = 0;
    for (int axis = 0; axis < region->rank; axis++)
        moving |= (unsigned)(region->spans[axis].stride && frame->most[axis] > 1) << axis;
    int64_t size = 1;
    for (int k = 1; k >= 0; k--) {
        const tw_frame_side *side = tw_sides_of(frame, statement, use).sides[k];
        bool moves = moving & tw_side_axis_set(side);
        for (int i = 0; moves && i < side->count; i++)
            tiles.strides[side->axes[i]] = side->pitches[i] * tiles.elements;
        tiles.repeats[k] = tiles.is_spread && !moves ? tiles.elements : 0;
        tiles.elements *= moves ? tw_round_up(tw_side_lines(frame, side), TW_TILE) : TW_TILE;
        tiles.columns = k ? tiles.elements : tiles.columns;
        size = moves || tiles.is_spread ? tiles.elements : size;
        moving &= ~tw_side_axis_set(side);
    }
    for (int axis = region->rank - 1; axis >= 0; axis--)
        if (moving >> axis & 1) {
            tiles.strides[axis] = size;
            size *= frame->most[axis];
            tiles.elements *= frame->most[axis];
        }
    return tiles;
}

unsigned tw_remedy_for(const tw_stage_plan *plan, const tw_statement *statement, tw_use use) {
    unsigned remedy = tw_retiling_of(plan, statement, use);
    return tw_has_remedy(plan, use.region->buffer, remedy) ? remedy : 0;
}

/* The outermost axis that can be halved in whole tiles. */
static tw_operation_cut side_cut(const tw_tile_frame *frame, const tw_frame_side *side) {
    for (int i = side->count - 1; i >= 0; i--) {
        int64_t most = frame->most[side->axes[i]], granule = TW_TILE;
        while (granule > 1 && granule / 2 * side->pitches[i] % TW_TILE == 0)
            granule /= 2;
        int64_t step = tw_round_up(tw_ceil_div(most, 2), granule);
        if (step < most)
            return (tw_operation_cut){side->axes[i], step};
        if (most > 1 || granule > 1)
            break;
    }
    return (tw_operation_cut){0};
}

/* Halves the operation along an axis that makes this operand smaller. */
static tw_operation_cut halving(const tw_tile_frame *frame, const tw_region *region,
                                unsigned fixed) {
    unsigned outer = ~fixed;
    for (int i = 0; i < TW_FRAME_SIDES; i++)
        outer &= ~tw_side_axis_set(&frame->sides[i]);
    for (int axis = 0; axis < region->rank; axis++)
        if (outer >> axis & 1 && region->spans[axis].stride && frame->most[axis] > 1)
            return (tw_operation_cut){axis, tw_ceil_div(frame->most[axis], 2)};
    for (int i = 0; i < TW_FRAME_SIDES; i++) {
        tw_operation_cut found = side_cut(frame, &frame->sides[i]);
        if (found.step && !(fixed >> found.axis & 1) && tw_stride_along(region, found.axis))
            return found;
    }
    return (tw_operation_cut){0};
}

tw_operation_cut tw_needed_cut(const tw_stage_plan *plan, const tw_statement *statement,
                               tw_tile_frame frame) {
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    bool may_cut_sum = statement->kind == TW_DO_MATMUL && !tw_remedy_for(plan, statement, uses[2]);
    tw_operation_cut first = {0};
    for (int i = 0; i < count && !first.step; i++) {
        tw_dtype dtype = tw_held_dtype(tw_planned_buffer(plan, uses[i].region->buffer)->dtype);
        while (tw_remedy_for(plan, statement, uses[i]) &&
               tw_dtype_bytes(
                   dtype, tw_lay_out_tiles(plan, &frame, statement, i, uses[i].region).elements) >
                   plan->most_retiled) {
            tw_operation_cut next =
                halving(&frame, uses[i].region, may_cut_sum ? 0 : frame.reduced);
            if (!next.step || (first.step && next.axis != first.axis))
                break;
            first = next;
            frame.most[next.axis] = next.step;
        }
    }
    return first;
}
