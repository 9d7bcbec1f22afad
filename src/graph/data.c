#include "graph/data.h"

#include "base/file.h"
#include "base/integer.h"
#include "base/random.h"

/* The sum of four uniform numbers: close to normal, bounded at 3.5 deviations, and many times
 * quicker to draw. */
static double bell(tw_random *random) {
    uint64_t bits = tw_random_bits(random);
    int sum = (int)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
    return (sum - 2 * 0xffff) * (sqrt(3) / 0x10000);
}

static void draw(const tw_data *data, const tw_tensor *value) {
    tw_random random = {tw_mix(data->seed)};
    tw_dtype dtype = value->type.dtype;
    for (int64_t i = 0, count = tw_elements(&value->type); i < count; i++) {
        double number = data->mean + data->deviation * bell(&random);
        if (dtype == TW_F32)
            ((float *)value->data)[i] = (float)number;
        else
            tw_store_scalar(
                dtype, value->data, i,
                tw_scalar_of(dtype, tw_dtypes[dtype].is_float ? number : nearbyint(number)));
    }
}

/* A small value is copied, since a process can have only so many mappings. */
static tw_status read_range(tw_arena *arena, const tw_data *data, tw_tensor *value, tw_error *err) {
    enum { LEAST_MAPPED_BYTES = 1 << 20 };
    tw_arena *mapping = tw_arena_create(arena);
    tw_bytes file;
    TW_TRY(tw_map_file(mapping, data->path, &file, err));
    int64_t end = tw_add_sat(data->offset, tw_type_bytes(&value->type));
    if (data->offset < 0 || (uint64_t)end > file.size)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: the file has %zu bytes, but the values lie from %" PRId64
                       " to %" PRId64,
                       data->path, file.size, data->offset, end);
    value->data = (void *)(file.data + data->offset);
    if (end - data->offset < LEAST_MAPPED_BYTES) {
        value->data = tw_clone(arena, value->data, end - data->offset, 1);
        tw_arena_destroy(mapping);
    }
    return TW_OK;
}

tw_status tw_load_constant(tw_arena *arena, const tw_node *node, tw_tensor *value, tw_error *err) {
    *value = (tw_tensor){node->type, (void *)node->data->bytes};
    if (node->data->kind == TW_DATA_ABSENT)
        return tw_fail(err, TW_BAD_INPUT,
                       "tensor '%s' has a shape and no values, so the model can only be timed",
                       node->name ? node->name : "");
    if (node->data->kind == TW_DATA_SEEDED) {
        *value = tw_tensor_create(arena, &node->type);
        draw(node->data, value);
    } else if (node->data->kind == TW_DATA_FILE &&
               read_range(arena, node->data, value, err) != TW_OK) {
        return tw_context(err, "external data of '%s'", node->name ? node->name : "a constant");
    }
    return TW_OK;
}
