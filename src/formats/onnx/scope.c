#include "formats/onnx/scope.h"

#include "base/text.h"

#include <math.h>

tw_status tw_frame_expand(tw_frame *frame, int64_t count, size_t size) {
    tw_importer *importer = frame->importer;
    importer->expansion = tw_add_sat(importer->expansion, tw_mul_sat(count, (int64_t)size));
    if (importer->expansion > importer->most_expansion)
        tw_build_fail(&frame->builder, TW_UNSUPPORTED,
                      "what the model unrolls, inlines and tabulates is past the limit of %s",
                      tw_bytes_text(importer->scratch, importer->most_expansion));
    return frame->builder.status;
}

tw_id tw_sequence_create(tw_importer *importer, tw_ids items) {
    TW_PUSH(importer->scratch, importer->sequences, items);
    return TW_NONE - importer->sequences.count;
}

void tw_scope_open(tw_scope *scope) {
    for (int i = 0; i < scope->source->initializers.count; i++)
        tw_table_put_name(scope->frame->importer->scratch, &scope->initializers,
                          scope->source->initializers.items[i].name, i);
}

void tw_scope_define(tw_scope *scope, const char *name, tw_id value) {
    tw_table_put_name(scope->frame->importer->scratch, &scope->values, name, value);
}

/* E2M1 as E4M3, which holds all its values. */
static tw_id widen_floats(tw_builder *b, tw_id codes) {
    static const uint8_t table[] = {0x00, 0x30, 0x38, 0x3c, 0x40, 0x44, 0x48, 0x4c,
                                    0x80, 0xb0, 0xb8, 0xbc, 0xc0, 0xc4, 0xc8, 0xcc};
    tw_data data = {.kind = TW_DATA_BYTES, .bytes = table};
    return tw_gather(b, tw_constant(b, &(tw_type){TW_FP8, 1, {sizeof table}}, &data), codes, 0);
}

/* E8M0, the scale of the MX formats, as f32. */
static tw_id widen_exponents(tw_builder *b, tw_id codes) {
    float *table = TW_NEW(b->graph->arena, float, UINT8_MAX + 1);
    for (int code = 0; code < UINT8_MAX; code++)
        table[code] = ldexpf(1, code - 127);
    table[UINT8_MAX] = NAN;
    tw_data data = {.kind = TW_DATA_BYTES, .bytes = table};
    return tw_gather(b, tw_constant(b, &(tw_type){TW_F32, 1, {UINT8_MAX + 1}}, &data), codes, 0);
}

/* The low half of each byte comes first. A signed one is extended as (n ^ 8) - 8. */
static tw_id widen_nibbles(tw_builder *b, tw_id bytes, const tw_type *type) {
    int64_t count = tw_type_of(b, bytes).dims[0];
    tw_id column = tw_reshape(b, bytes, 2, (int64_t[]){count, 1});
    tw_id halves[] = {tw_binary_number(b, TW_FN_AND, column, 15),
                      tw_binary_number(b, TW_FN_SHIFT_RIGHT, column, 4)};
    tw_id row = tw_reshape(b, tw_concat(b, 2, halves, 1), 1, (int64_t[]){2 * count});
    row = tw_slice_axis(b, row, 0, 0, tw_elements(type));
    row = tw_dtypes[type->dtype].is_float ? widen_floats(b, row) : tw_cast(b, row, type->dtype);
    if (type->dtype == TW_I8)
        row = tw_binary_number(b, TW_FN_SUB, tw_binary_number(b, TW_FN_XOR, row, 8), 8);
    return tw_reshape(b, row, type->rank, type->dims);
}

/* A tensor in a body is met on every trip, and locating it may mean decoding it. */
static tw_status locate_once(tw_importer *importer, const tw_onnx_tensor *tensor,
                             tw_onnx_stored *stored, tw_error *err) {
    uintptr_t key = (uintptr_t)tensor;
    int64_t place = tw_table_get(&importer->stored_places, &key, sizeof key);
    if (place >= 0) {
        *stored = importer->stored.items[place];
        return TW_OK;
    }
    TW_TRY(
        tw_onnx_locate(importer->result->graph->arena, tensor, importer->model->path, stored, err));
    tw_table_put(importer->scratch, &importer->stored_places, &key, sizeof key,
                 importer->stored.count);
    TW_PUSH(importer->scratch, importer->stored, *stored);
    return TW_OK;
}

tw_id tw_frame_constant(tw_frame *frame, const tw_onnx_tensor *tensor) {
    tw_builder *b = &frame->builder;
    tw_onnx_stored stored;
    tw_error err;
    if (locate_once(frame->importer, tensor, &stored, &err) != TW_OK)
        return tw_build_fail(b, err.status, "tensor '%s': %s", tensor->name, err.message);
    tw_id id = tw_constant(b, &stored.layout, &stored.data);
    if (!tw_onnx_is_widened(tensor->element))
        return id;
    if (!tw_onnx_is_nibble(tensor->element))
        return widen_exponents(b, id);
    id = widen_nibbles(b, id, &stored.type);
    tw_table_put(frame->importer->scratch, &frame->nibbles, &id, sizeof id, 1);
    return id;
}

tw_id tw_frame_capture(tw_frame *frame, tw_id outer_value) {
    tw_importer *importer = frame->importer;
    if (tw_is_sequence(outer_value)) {
        tw_ids outer = *tw_sequence_items(importer, outer_value), inner = {0};
        if (tw_frame_expand(frame, outer.count, sizeof(tw_node)) != TW_OK)
            return TW_NONE;
        for (int i = 0; i < outer.count; i++)
            TW_PUSH(importer->scratch, inner, tw_frame_capture(frame, outer.items[i]));
        return tw_sequence_create(importer, inner);
    }
    tw_id input = (tw_id)tw_table_get(&frame->capture_places, &outer_value, sizeof outer_value);
    if (input != TW_NONE)
        return input;
    tw_type type = tw_type_of(&frame->outer->builder, outer_value);
    input =
        tw_input(&frame->builder,
                 tw_format(frame->builder.graph->arena, "outer %d", frame->captured.count), &type);
    TW_PUSH(importer->scratch, frame->captured, outer_value);
    tw_table_put(importer->scratch, &frame->capture_places, &outer_value, sizeof outer_value,
                 input);
    if (tw_frame_holds_nibbles(frame->outer, outer_value))
        tw_table_put(importer->scratch, &frame->nibbles, &input, sizeof input, 1);
    return input;
}

static tw_id find_own(tw_scope *scope, const char *name) {
    tw_id value = (tw_id)tw_table_get_name(&scope->values, name);
    int64_t place = value == TW_NONE ? tw_table_get_name(&scope->initializers, name) : -1;
    if (place < 0)
        return value;
    const tw_onnx_tensor *tensor = &scope->source->initializers.items[place];
    value = tw_frame_constant(scope->frame, tensor);
    if (!scope->prefix)
        tw_name_value(&scope->frame->builder, value, tensor->name);
    tw_scope_define(scope, name, value);
    return value;
}

tw_id tw_scope_find(tw_scope *scope, const char *name) {
    tw_builder *b = &scope->frame->builder;
    tw_id value = find_own(scope, name);
    if (value != TW_NONE || b->status != TW_OK)
        return value;
    if (!scope->outer)
        return tw_build_fail(b, TW_BAD_INPUT,
                             "'%s' is not an input, an initializer or the result of a node that "
                             "can run first",
                             name);
    value = tw_scope_find(scope->outer, name);
    if (value == TW_NONE)
        b->status = scope->outer->frame->builder.status; /* All frames share one message. */
    if (value == TW_NONE || value == TW_LEFT_OUT || scope->outer->frame == scope->frame)
        return value;
    return tw_frame_capture(scope->frame, value);
}
