#include "host/constants.h"

tw_host_constants tw_host_constants_create(tw_arena *arena, tw_arena *scratch, tw_cpu *cpu) {
    return (tw_host_constants){.arena = arena, .evaluator = {.arena = scratch, .cpu = cpu}};
}

static void **address_of(tw_host_constants *constants, const int64_t *key, int length) {
    tw_arena *scratch = constants->evaluator.arena;
    size_t size = (size_t)length * sizeof *key;
    int64_t place = tw_table_get(&constants->places, key, size);
    if (place < 0) {
        place = constants->stored.count;
        tw_table_put(scratch, &constants->places, key, size, place);
        TW_PUSH(scratch, constants->stored, NULL);
    }
    return &constants->stored.items[place];
}

tw_status tw_host_constant(tw_host_constants *constants, const tw_graph *graph, tw_id node,
                           void **data, tw_error *err) {
    void **address = address_of(constants, (int64_t[]){(intptr_t)graph, node}, 2);
    if (!*address) {
        tw_tensor value;
        TW_TRY(tw_evaluate_constant(constants->arena, &constants->evaluator, graph, node, &value,
                                    err));
        *address = value.data;
    }
    *data = *address;
    return TW_OK;
}

void **tw_host_layout(tw_host_constants *constants, const tw_constant_layout *layout) {
    enum { HEAD = 7 };
    int64_t key[HEAD + 3 * TW_MAX_AXES] = {
        (intptr_t)layout->graph, layout->node,         layout->offset,     layout->summed,
        layout->sum_type,        layout->reader.dtype, layout->has_small_a};
    int length = HEAD;
    for (int i = 0; i < layout->box.rank; i++) {
        key[length++] = layout->box.extents[i];
        key[length++] = layout->source.strides[i];
        key[length++] = layout->reader.strides[i];
    }
    return address_of(constants, key, length);
}
