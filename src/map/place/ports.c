/* A compiler that leaves small tensors on chip between its programs finds a model's inputs there,
 * and leaves its outputs there. */
#include "chip/mesh.h"
#include "map/mapper.h"

#include <stdlib.h>

static int by_size(const void *left, const void *right) {
    const tw_value *a = *(tw_value *const *)left, *b = *(tw_value *const *)right;
    int64_t order = a->elements - b->elements;
    return order ? (order > 0) - (order < 0) : (a > b) - (a < b);
}

/* A product's second factor and a gather's table are weights, even if the model takes them in. */
static const bool *find_weights(tw_arena *arena, const tw_mapper *mapper) {
    bool *is_weight = TW_NEW(arena, bool, mapper->values.count);
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_group *group = &mapper->stages.items[i].group;
        for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
            if (work->kind == TW_NEST_CONTRACTION || work->kind == TW_NEST_INDEXED)
                is_weight[work->operands[work->kind == TW_NEST_CONTRACTION].value] = true;
    }
    return is_weight;
}

void tw_keep_ports(tw_mapper *mapper) {
    const tw_chip *chip = mapper->chip;
    int64_t room = tw_min(mapper->rules.resident_ports, tw_usable_scratchpad(chip) / 2);
    if (!room || (chip->cores > 1 && !tw_mesh_of(chip)))
        return;
    tw_arena *scratch = tw_arena_create(mapper->arena);
    const bool *is_weight = find_weights(scratch, mapper);
    tw_value **ports = TW_NEW(scratch, tw_value *, mapper->values.count);
    size_t count = 0;
    for (int i = 0; i < mapper->values.count; i++) {
        tw_value *value = &mapper->values.items[i];
        bool is_activation =
            value->role == TW_BUFFER_OUTPUT || (value->role == TW_BUFFER_INPUT && !is_weight[i]);
        if (is_activation && value->uses && !value->fixed_by)
            ports[count++] = value;
    }
    qsort(ports, count, sizeof *ports, by_size);
    for (size_t i = 0; i < count; i++) {
        ports[i]->memory = tw_resident_memory(chip);
        room -= tw_aligned_bytes(ports[i]);
        if (room < 0) {
            ports[i]->memory = TW_DRAM;
            break;
        }
    }
    tw_arena_destroy(scratch);
}
