#include "formats/safetensors/safetensors.h"

#include "base/file.h"
#include "base/integer.h"
#include "base/json.h"

#include <string.h>
#include <unistd.h>

enum { LENGTH_BYTES = 8, LONGEST_HEADER = 100 << 20 }; /* as the format has them */

static const char single_name[] = "model.safetensors",
                  index_name[] = "model.safetensors.index.json";

static bool read_dtype(const char *name, tw_dtype *dtype) {
    static const char *const names[TW_DTYPE_COUNT] = {
        [TW_F32] = "F32",   [TW_F64] = "F64",    [TW_F16] = "F16", [TW_BF16] = "BF16",
        [TW_BOOL] = "BOOL", [TW_I8] = "I8",      [TW_U8] = "U8",   [TW_I16] = "I16",
        [TW_U16] = "U16",   [TW_I32] = "I32",    [TW_U32] = "U32", [TW_I64] = "I64",
        [TW_U64] = "U64",   [TW_FP8] = "F8_E4M3"};
    for (*dtype = 0; *dtype < TW_DTYPE_COUNT; (*dtype)++)
        if (names[*dtype] && strcmp(names[*dtype], name) == 0)
            return true;
    return false;
}

static tw_status read_tensor(const tw_json *entry, tw_bytes data, tw_tensor *tensor,
                             tw_error *err) {
    tw_json shape = tw_json_get(entry, "shape"), offsets = tw_json_get(entry, "data_offsets");
    tensor->type.rank = tw_json_count(&shape);
    if (!json_is_array(shape.value) || tensor->type.rank > TW_MAX_RANK ||
        tw_json_count(&offsets) != 2)
        return tw_json_fail(entry, err, "needs a shape of at most %d sizes, and two offsets",
                            TW_MAX_RANK);
    for (int i = 0; i < tensor->type.rank; i++) {
        tw_json size = tw_json_at(&shape, i);
        TW_TRY(tw_json_integer(&size, 0, TW_MAX_ELEMENTS, &tensor->type.dims[i], err));
    }
    int64_t bounds[2];
    for (int i = 0; i < 2; i++) {
        tw_json offset = tw_json_at(&offsets, i);
        TW_TRY(tw_json_integer(&offset, 0, INT64_MAX, &bounds[i], err));
    }
    if (bounds[1] > (int64_t)data.size)
        return tw_json_fail(entry, err, "ends past the end of the file, which is cut off");
    if (bounds[1] - bounds[0] != tw_type_bytes(&tensor->type))
        return tw_json_fail(entry, err, "has %" PRId64 " bytes, and its shape needs %" PRId64,
                            bounds[1] - bounds[0], tw_type_bytes(&tensor->type));
    tensor->data = (void *)(data.data + bounds[0]);
    return TW_OK;
}

static tw_status read_file(tw_arena *arena, const char *path, tw_safetensors *weights,
                           tw_error *err) {
    tw_bytes file;
    TW_TRY(tw_map_file(arena, path, &file, err));
    uint64_t length = file.size < LENGTH_BYTES
                          ? UINT64_MAX
                          : (uint64_t)tw_load_scalar(TW_U64, file.data, 0).integer;
    if (length > LONGEST_HEADER || length > file.size - LENGTH_BYTES)
        return tw_fail(err, TW_BAD_INPUT, "%s: is cut off, or is not a safetensors file", path);
    tw_json root;
    TW_TRY(tw_json_parse(
        arena, path, tw_string(arena, (const char *)file.data + LENGTH_BYTES, length), &root, err));
    tw_bytes data = {file.data + LENGTH_BYTES + length, file.size - LENGTH_BYTES - length};
    const char *name;
    json_t *value;
    json_object_foreach(root.value, name, value) {
        tw_json entry = tw_json_get(&root, name);
        const char *dtype = json_string_value(json_object_get(value, "dtype"));
        tw_tensor tensor = {0};
        if (!dtype || !read_dtype(dtype, &tensor.type.dtype))
            continue;
        TW_TRY(read_tensor(&entry, data, &tensor, err));
        tw_table_put_name(arena, &weights->by_name, name, weights->tensors.count);
        TW_PUSH(arena, weights->tensors, tensor);
    }
    return TW_OK;
}

static tw_status read_shards(tw_arena *arena, const char *folder, tw_safetensors *weights,
                             tw_error *err) {
    tw_json root;
    TW_TRY(tw_json_read(arena, weights->path, LONGEST_HEADER, &root, err));
    tw_json map = tw_json_get(&root, "weight_map");
    tw_table opened = {0};
    const char *name;
    json_t *value;
    json_object_foreach(map.value, name, value) {
        const char *shard = json_string_value(value);
        tw_json entry = tw_json_get(&map, name);
        if (!shard || strchr(shard, '/'))
            return tw_json_fail(&entry, err, "must name a file in the model's folder");
        if (tw_table_get_name(&opened, shard) < 0)
            TW_TRY(read_file(arena, tw_format(arena, "%s/%s", folder, shard), weights, err));
        tw_table_put_name(arena, &opened, shard, 0);
    }
    return TW_OK;
}

static bool has_file(tw_arena *arena, const char *folder, const char *name) {
    return access(tw_format(arena, "%s/%s", folder, name), F_OK) == 0;
}

bool tw_has_safetensors(tw_arena *arena, const char *folder) {
    return has_file(arena, folder, single_name) || has_file(arena, folder, index_name);
}

tw_status tw_safetensors_open(tw_arena *arena, const char *folder, tw_safetensors *weights,
                              tw_error *err) {
    bool sharded = !has_file(arena, folder, single_name) && has_file(arena, folder, index_name);
    *weights = (tw_safetensors){
        .path = tw_format(arena, "%s/%s", folder, sharded ? index_name : single_name)};
    return sharded ? read_shards(arena, folder, weights, err)
                   : read_file(arena, weights->path, weights, err);
}

const tw_tensor *tw_safetensors_find(const tw_safetensors *weights, const char *name) {
    int64_t index = tw_table_get_name(&weights->by_name, name);
    return index < 0 ? NULL : &weights->tensors.items[index];
}
