#include "formats/safetensors/safetensors.h"

#include "base/file.h"
#include "base/integer.h"
#include "base/json.h"
#include "base/order.h"
#include "graph/ops.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH_BYTES = 8, LONGEST_HEADER = 16 << 20 };

static const char single_name[] = "model.safetensors",
                  index_name[] = "model.safetensors.index.json";

static bool read_dtype(const char *name, tw_dtype *dtype) {
    static const char *const names[TW_DTYPE_COUNT] = {
        [TW_F32] = "F32",   [TW_F64] = "F64",     [TW_F16] = "F16",         [TW_BF16] = "BF16",
        [TW_BOOL] = "BOOL", [TW_I8] = "I8",       [TW_U8] = "U8",           [TW_I16] = "I16",
        [TW_U16] = "U16",   [TW_I32] = "I32",     [TW_U32] = "U32",         [TW_I64] = "I64",
        [TW_U64] = "U64",   [TW_FP8] = "F8_E4M3", [TW_FP8_E5M2] = "F8_E5M2"};
    for (int i = 0; i < TW_DTYPE_COUNT; i++) {
        if (names[i] && strcmp(names[i], name) == 0) {
            *dtype = (tw_dtype)i;
            return true;
        }
    }
    return false;
}

typedef struct {
    int64_t begin, end;
} range;

static tw_status read_range(const tw_json *entry, tw_bytes data, range *place, tw_error *err) {
    tw_json offsets = tw_json_get(entry, "data_offsets");
    if (tw_json_count(&offsets) != 2)
        return tw_json_fail(entry, err, "needs two data_offsets");
    tw_json begin = tw_json_at(&offsets, 0), end = tw_json_at(&offsets, 1);
    TW_TRY(tw_json_integer(&begin, 0, INT64_MAX, &place->begin, err));
    TW_TRY(tw_json_integer(&end, place->begin, INT64_MAX, &place->end, err));
    if (place->end > (int64_t)data.size)
        return tw_json_fail(entry, err, "ends past the end of the file, which is cut off");
    return TW_OK;
}

static tw_status read_shape(const tw_json *entry, tw_type *type, tw_error *err) {
    tw_json shape = tw_json_get(entry, "shape");
    type->rank = tw_json_count(&shape);
    if (!json_is_array(shape.value))
        return tw_json_fail(entry, err, "needs a shape");
    for (int i = 0; i < type->rank && i < TW_MAX_RANK; i++) {
        tw_json size = tw_json_at(&shape, i);
        TW_TRY(tw_json_integer(&size, 0, TW_MAX_ELEMENTS, &type->dims[i], err));
    }
    return tw_check_type(type, err) == TW_OK ? TW_OK : tw_json_context(&shape, err);
}

static tw_status read_entry(const tw_json *entry, tw_bytes data, tw_safetensor *weight,
                            range *place, tw_error *err) {
    TW_TRY(read_range(entry, data, place, err));
    tw_json dtype = tw_json_get(entry, "dtype");
    const char *name = json_string_value(dtype.value);
    if (!name)
        return tw_json_fail(entry, err, "needs a dtype");
    tw_type *type = &weight->tensor.type;
    if (!read_dtype(name, &type->dtype)) {
        weight->foreign_type = name;
        return TW_OK;
    }
    TW_TRY(read_shape(entry, type, err));
    if (place->end - place->begin != tw_type_bytes(type))
        return tw_json_fail(entry, err, "has %" PRId64 " bytes, and its shape needs %" PRId64,
                            place->end - place->begin, tw_type_bytes(type));
    weight->tensor.data = (void *)(data.data + place->begin);
    return TW_OK;
}

static int by_place(const void *left, const void *right) {
    const range *a = left, *b = right;
    return a->begin != b->begin ? tw_compare_int64s(&a->begin, &b->begin)
                                : tw_compare_int64s(&a->end, &b->end);
}

/* The format allows no gap and no overlap, so either means damage. */
static tw_status check_cover(const tw_json *root, range *places, int count, int64_t size,
                             tw_error *err) {
    qsort(places, (size_t)count, sizeof *places, by_place);
    int64_t covered = 0;
    for (int i = 0; i <= count; covered = places[i++].end)
        if ((i < count ? places[i].begin : size) != covered)
            return tw_json_fail(root, err,
                                "is damaged: its tensors overlap or leave a gap at offset %" PRId64,
                                covered);
    return TW_OK;
}

static tw_status read_header(tw_arena *arena, const char *path, tw_json *root, tw_bytes *data,
                             tw_error *err) {
    tw_bytes file;
    TW_TRY(tw_map_file(arena, path, &file, err));
    size_t length =
        file.size < LENGTH_BYTES ? 0 : (size_t)tw_load_scalar(TW_U64, file.data, 0).integer;
    if (!length || length > file.size - LENGTH_BYTES || file.data[LENGTH_BYTES] != '{')
        return tw_fail(err, TW_BAD_INPUT, "%s: is cut off, or is not a safetensors file", path);
    if (length > LONGEST_HEADER)
        return tw_fail(err, TW_UNSUPPORTED, "%s: its header is past the limit of %s", path,
                       tw_bytes_text(arena, LONGEST_HEADER));
    *data = (tw_bytes){file.data + LENGTH_BYTES + length, file.size - LENGTH_BYTES - length};
    return tw_json_parse(
        arena, path, tw_string(arena, (const char *)file.data + LENGTH_BYTES, length), root, err);
}

static tw_status read_file(tw_arena *arena, const char *path, tw_safetensors *weights,
                           tw_error *err) {
    tw_json root = {0};
    tw_bytes data = {0};
    TW_TRY(read_header(arena, path, &root, &data, err));
    json_object_del(root.value, "__metadata__");
    range *places = TW_NEW(arena, range, (int64_t)json_object_size(root.value) + 1);
    int count = 0;
    const char *name;
    json_t *value;
    json_object_foreach(root.value, name, value) {
        tw_json entry = tw_json_get(&root, name);
        tw_safetensor weight = {0};
        TW_TRY(read_entry(&entry, data, &weight, &places[count++], err));
        tw_table_put_name(arena, &weights->by_name, name, weights->entries.count);
        TW_PUSH(arena, weights->entries, weight);
    }
    return check_cover(&root, places, count, (int64_t)data.size, err);
}

static tw_status read_shards(tw_arena *arena, const char *folder, tw_safetensors *weights,
                             tw_error *err) {
    tw_json root;
    TW_TRY(tw_json_read(arena, weights->path, LONGEST_HEADER, &root, err));
    tw_json map = tw_json_get(&root, "weight_map");
    if (!json_is_object(map.value))
        return tw_json_fail(&map, err, "must say which file holds each weight");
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

const tw_safetensor *tw_safetensors_find(const tw_safetensors *weights, const char *name) {
    int64_t index = tw_table_get_name(&weights->by_name, name);
    return index < 0 ? NULL : &weights->entries.items[index];
}
