/* Some compilers convolve only tensors whose channels are last and fill the array. They copy a
 * narrower image into that layout first, and a narrower result out of it afterwards. */
#include "map/group/draft.h"
#include "map/mapper.h"

/* An operand as it is, and as the padded tensor that takes its place, over the axes of the copy. */
typedef struct {
    tw_work_draft copy; /* its last axis is the channels */
    tw_work_operand plain, padded;
    tw_dtype dtype;
} relayout;

/* Those of its dimensions that the weights have too. */
static unsigned channel_axes(const tw_map_work *work, const tw_work_operand *operand) {
    unsigned dims = 0;
    for (int i = 0; i < operand->dim_count; i++)
        dims |= 1U << operand->dims[i];
    return dims & work->operands[TW_USE_B].loops;
}

/* Turns the operand to a new, padded value. Gives false if it has channels enough. */
static bool pad(tw_mapper *mapper, const tw_map_work *work, tw_work_operand *operand, relayout *r) {
    int64_t width = mapper->rules.channels, elements = width;
    unsigned channels = channel_axes(work, operand);
    if (channels & (channels - 1) || tw_axes_volume(work->axes, work->rank, channels) >= width)
        return false;
    int last = operand->dim_count - (channels != 0), place = last;
    tw_draft_formula(&r->copy, work, 0);
    tw_axis *axes = r->copy.work.axes;
    r->copy.work.rank = r->copy.work.loop_rank = last + 1;
    r->dtype = tw_node_at(mapper->graph, operand->access.node)->type.dtype;
    r->plain = *operand;
    r->plain.access = (tw_access){operand->access.node, .offset = operand->access.offset};
    r->padded = (tw_work_operand){0};
    axes[last] = (tw_axis){TW_AXIS_KEPT, .extent = 1};
    for (int i = operand->dim_count - 1; i >= 0; i--) {
        int axis = operand->dims[i], own = channels >> axis & 1 ? last : --place;
        axes[own] = (tw_axis){TW_AXIS_KEPT, .extent = work->axes[axis].extent};
        r->plain.access.strides[own] = operand->access.strides[axis];
        operand->access.strides[axis] = r->padded.access.strides[own] = own == last ? 1 : elements;
        elements = tw_mul_sat(elements, own == last ? 1 : axes[own].extent);
    }
    r->padded.access.strides[last] = 1;
    operand->access.offset = 0;
    operand->value = r->padded.value =
        tw_add_value(mapper->arena, &mapper->values, operand->dtype, elements);
    tw_value *value = &mapper->values.items[operand->value];
    tw_tile_value(mapper, value, &(tw_type){.rank = 2, .dims = {elements / width, width}});
    tw_describe_operand(operand, value);
    tw_describe_operand(&r->padded, value);
    return true;
}

/* The copy reads the channels through a window, which gives zeros past their end. */
static void fill_with_zeros(relayout *r, int64_t width) {
    tw_map_work *work = &r->copy.work;
    int window = work->rank++, position = window - 1;
    int64_t channels = work->axes[position].extent, *strides = r->plain.access.strides;
    work->axes[window] = (tw_axis){
        TW_AXIS_WINDOW, channels, position, .tap = -1,
        .window = {.taps = 1, .stride = 1, .dilation = 1, .after = width - channels, .spread = 1}};
    work->axes[position].extent = width;
    r->plain.access.windows = 1U << window;
    strides[window] = tw_max(strides[position], 1);
    strides[position] = 0;
}

static void add_copy(tw_mapper *mapper, relayout *r, const tw_work_operand *from,
                     const tw_work_operand *to, tw_map_works *works) {
    tw_map_work copy;
    tw_draft_store(&r->copy, to, tw_draft_load(&r->copy, from, r->dtype));
    tw_draft_end(mapper->arena, &r->copy, &copy);
    TW_PUSH(mapper->arena, *works, copy);
}

void tw_add_padded(tw_mapper *mapper, tw_map_work work, tw_map_works *works) {
    relayout r;
    tw_work_operand *output = &work.operands[work.operand_count - 1];
    if (pad(mapper, &work, work.operands, &r)) {
        fill_with_zeros(&r, mapper->rules.channels);
        add_copy(mapper, &r, &r.plain, &r.padded, works);
    }
    bool pads_result = !tw_work_axes(&work, TW_AXIS_ROW) && pad(mapper, &work, output, &r);
    tw_work_analyse(&work);
    TW_PUSH(mapper->arena, *works, work);
    if (pads_result)
        add_copy(mapper, &r, &r.padded, &r.plain, works);
}
