/* Some libraries slide a window only over rows of pixels that a program of its own has gathered. */
#include "map/group/draft.h"
#include "map/group/library.h"

/* A window that takes each pixel once, as it lies, needs no gathering. */
static bool slides(const tw_map_work *work, const tw_work_operand *operand) {
    for (int axis = 0; axis < work->rank; axis++) {
        const tw_window *window = &work->axes[axis].window;
        if (operand->access.windows >> axis & 1 && (window->taps > 1 || window->stride > 1))
            return true;
    }
    return false;
}

/* Pixels are rows and not tiles, so they cannot share exponents. */
static int add_gathered(tw_mapper *mapper, const tw_value *image) {
    tw_dtype dtype = tw_dtypes[image->dtype].scale == TW_SCALE_EXPONENT ? TW_BF16 : image->dtype;
    int value = tw_add_value(mapper->arena, &mapper->values, dtype, image->elements);
    mapper->values.items[value].shards = image->shards;
    return value;
}

static tw_work_operand whole(const tw_mapper *mapper, int value, int64_t columns) {
    tw_work_operand operand = {.value = value, .access.strides = {columns, 1}};
    tw_describe_operand(&operand, &mapper->values.items[value]);
    return operand;
}

/* Gives the copy's value. */
static int add_copy(tw_mapper *mapper, const tw_map_work *reader, int source, tw_map_works *works) {
    const tw_value image = mapper->values.items[source];
    int gathered = add_gathered(mapper, &image);
    int64_t columns = image.shards.columns;
    tw_work_operand from = whole(mapper, source, columns), to = whole(mapper, gathered, columns);
    tw_work_draft draft;
    tw_draft_formula(&draft, reader, 0);
    draft.work.rank = draft.work.loop_rank = 2;
    draft.work.axes[0] = (tw_axis){TW_AXIS_KEPT, .extent = image.elements / columns};
    draft.work.axes[1] = (tw_axis){TW_AXIS_KEPT, .extent = columns};
    tw_dtype dtype = tw_node_at(mapper->graph, source)->type.dtype;
    tw_draft_store(&draft, &to, tw_draft_load(&draft, &from, dtype));
    tw_map_work copy;
    tw_draft_end(mapper->arena, &draft, &copy);
    TW_PUSH(mapper->arena, *works, copy);
    return gathered;
}

void tw_add_halo(tw_mapper *mapper, const tw_nest *nest, tw_map_works *own, tw_map_works *works) {
    const tw_mesh *mesh = tw_imitated_mesh(mapper);
    tw_op op = tw_node_at(mapper->graph, nest->anchor)->op;
    if (!mesh || !mesh->vendor.halos || mapper->options->mapping ||
        (op != TW_OP_CONV && op != TW_OP_WINDOW))
        return;
    int source = -1, gathered = -1;
    for (tw_map_work *work = own->items; work < own->items + own->count; work++)
        for (tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++) {
            if (operand->use == TW_USE_B || operand->use == TW_USE_OUTPUT ||
                !slides(work, operand) || !operand->elements)
                continue;
            if (operand->value != source)
                gathered = add_copy(mapper, work, source = operand->value, works);
            operand->value = gathered;
            tw_describe_operand(operand, &mapper->values.items[gathered]);
        }
}
