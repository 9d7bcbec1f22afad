#include "formats/onnx/tensor.h"

#include "base/integer.h"
#include "formats/onnx/external.h"
#include "formats/onnx/wire.h"
#include "graph/data.h"
#include "graph/ops.h"

typedef struct {
    const char *name;
    int field; /* that holds values which are not raw; 0 for a type that we lack */
    tw_dtype dtype;
    bool is_nibble;
} element_info;

enum { E8M0 = 24 };

/* In ONNX's order. */
static const element_info elements[] = {
    {.name = "undefined"},
    {"float", TW_TENSOR_FLOATS, TW_F32, false},
    {"uint8", TW_TENSOR_INT32S, TW_U8, false},
    {"int8", TW_TENSOR_INT32S, TW_I8, false},
    {"uint16", TW_TENSOR_INT32S, TW_U16, false},
    {"int16", TW_TENSOR_INT32S, TW_I16, false},
    {"int32", TW_TENSOR_INT32S, TW_I32, false},
    {"int64", TW_TENSOR_INT64S, TW_I64, false},
    {.name = "string"},
    {"bool", TW_TENSOR_INT32S, TW_BOOL, false},
    {"float16", TW_TENSOR_INT32S, TW_F16, false},
    {"double", TW_TENSOR_DOUBLES, TW_F64, false},
    {"uint32", TW_TENSOR_UINT64S, TW_U32, false},
    {"uint64", TW_TENSOR_UINT64S, TW_U64, false},
    {.name = "complex64"},
    {.name = "complex128"},
    {"bfloat16", TW_TENSOR_INT32S, TW_BF16, false},
    {"float8e4m3fn", TW_TENSOR_INT32S, TW_FP8, false},
    {.name = "float8e4m3fnuz"},
    {"float8e5m2", TW_TENSOR_INT32S, TW_FP8_E5M2, false},
    {.name = "float8e5m2fnuz"},
    {"uint4", TW_TENSOR_INT32S, TW_U8, true},
    {"int4", TW_TENSOR_INT32S, TW_I8, true},
    {"float4e2m1", TW_TENSOR_INT32S, TW_FP8, true},
    [E8M0] = {"float8e8m0", TW_TENSOR_INT32S, TW_U8, false},
    {.name = "uint2"},
    {.name = "int2"},
};

static const element_info *element_at(int64_t element) {
    static const element_info unknown = {.name = "unknown"};
    return element >= 0 && element < TW_LENGTH(elements) ? &elements[element] : &unknown;
}

const char *tw_onnx_element_name(int64_t element) {
    return element_at(element)->name;
}

bool tw_onnx_is_nibble(int64_t element) {
    return element_at(element)->is_nibble;
}

bool tw_onnx_is_widened(int64_t element) {
    return element_at(element)->is_nibble || element == E8M0;
}

tw_status tw_onnx_dtype(int64_t element, tw_dtype *dtype, tw_error *err) {
    const element_info *info = element_at(element);
    *dtype = info->dtype;
    if (!info->field || tw_onnx_is_widened(element))
        return tw_fail(err, TW_UNSUPPORTED, "the element type %s is not supported", info->name);
    return TW_OK;
}

int64_t tw_onnx_element_of(tw_dtype dtype) {
    for (int i = 0; i < TW_LENGTH(elements); i++)
        if (elements[i].field && elements[i].dtype == dtype)
            return i;
    return 0;
}

static tw_status read_type(const tw_onnx_tensor *tensor, tw_onnx_stored *stored, tw_error *err) {
    const element_info *info = element_at(tensor->element);
    tw_type *type = &stored->type;
    *type = (tw_type){.dtype = info->dtype, .rank = tensor->dims.count};
    if (!tw_onnx_is_widened(tensor->element))
        TW_TRY(tw_onnx_dtype(tensor->element, &type->dtype, err));
    for (int i = 0; i < tw_min(type->rank, TW_MAX_RANK); i++)
        type->dims[i] = tensor->dims.items[i];
    TW_TRY(tw_check_type(type, err));
    stored->layout =
        info->is_nibble ? (tw_type){TW_U8, 1, {tw_ceil_div(tw_elements(type), 2)}} : *type;
    return TW_OK;
}

static tw_status check_size(int64_t found, int64_t needed, tw_error *err) {
    if (found == needed)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "holds %" PRId64 " bytes, but its shape needs %" PRId64,
                   found, needed);
}

/* Packed floats are raw data already, and stay in place; other numbers are decoded. */
static tw_status typed_values(tw_arena *arena, const tw_onnx_tensor *tensor, const tw_type *stored,
                              tw_data *data, tw_error *err) {
    uint32_t number = (uint32_t)element_at(tensor->element)->field;
    tw_wire_kind kind = number == TW_TENSOR_FLOATS    ? TW_WIRE_32BIT
                        : number == TW_TENSOR_DOUBLES ? TW_WIRE_64BIT
                                                      : TW_WIRE_VARINT;
    size_t width = (size_t)tw_dtypes[stored->dtype].size;
    int64_t needed = tw_type_bytes(stored);
    tw_text values = {.arena = arena};
    tw_bytes rest = tensor->encoded;
    for (tw_wire_field f; tw_wire_next(&rest, &f);) {
        if (f.number != number)
            continue;
        if (kind != TW_WIRE_VARINT && needed && (int64_t)f.payload.size == needed) {
            data->bytes = f.payload.data;
            return TW_OK;
        }
        if (f.kind == kind)
            tw_append(&values, &f.bits, width);
        for (uint64_t bits; tw_wire_next_number(&f.payload, kind, &bits);)
            tw_append(&values, &bits, width);
    }
    if (values.length == 0 && needed > 0) {
        *data = (tw_data){.kind = TW_DATA_ABSENT, .seed = (uintptr_t)tensor};
        return TW_OK;
    }
    data->bytes = tw_text_string(&values);
    return check_size((int64_t)values.length, needed, err);
}

tw_status tw_onnx_locate(tw_arena *arena, const tw_onnx_tensor *tensor, const char *source,
                         tw_onnx_stored *stored, tw_error *err) {
    TW_TRY(read_type(tensor, stored, err));
    int64_t needed = tw_type_bytes(&stored->layout);
    if (tensor->location) {
        stored->data = (tw_data){.kind = TW_DATA_FILE, .offset = tensor->offset};
        TW_TRY(tw_onnx_external_path(arena, source, tensor->location, &stored->data.path, err));
        return tensor->length < 0 ? TW_OK : check_size(tensor->length, needed, err);
    }
    stored->data = (tw_data){.kind = TW_DATA_BYTES, .bytes = tensor->raw.data};
    if (tensor->raw.size)
        return check_size((int64_t)tensor->raw.size, needed, err);
    return typed_values(arena, tensor, &stored->layout, &stored->data, err);
}

tw_status tw_onnx_stored_bytes(tw_arena *arena, const tw_onnx_tensor *tensor, const char *source,
                               tw_type *type, tw_bytes *bytes, tw_error *err) {
    tw_onnx_stored stored;
    TW_TRY(tw_onnx_locate(arena, tensor, source, &stored, err));
    tw_node constant = {
        .op = TW_OP_CONSTANT, .type = stored.layout, .name = tensor->name, .data = &stored.data};
    tw_tensor value;
    TW_TRY(tw_load_constant(arena, &constant, &value, err));
    *type = stored.type;
    *bytes = (tw_bytes){value.data, (size_t)tw_type_bytes(&stored.layout)};
    return TW_OK;
}

tw_status tw_onnx_load(tw_arena *arena, const tw_onnx_tensor *tensor, const char *source,
                       tw_tensor *value, tw_error *err) {
    if (tw_onnx_is_widened(tensor->element))
        return tw_onnx_dtype(tensor->element, &value->type.dtype, err);
    tw_bytes bytes;
    TW_TRY(tw_onnx_stored_bytes(arena, tensor, source, &value->type, &bytes, err));
    value->data = (void *)bytes.data;
    return TW_OK;
}

tw_status tw_onnx_read_tensor(tw_arena *arena, const char *path, tw_tensor *tensor, tw_error *err) {
    tw_bytes file;
    tw_onnx_tensor parsed;
    TW_TRY(tw_map_file(arena, path, &file, err));
    if (tw_onnx_parse_tensor(arena, file, &parsed, err) != TW_OK ||
        tw_onnx_load(arena, &parsed, path, tensor, err) != TW_OK)
        return tw_context(err, "%s", path);
    return TW_OK;
}
