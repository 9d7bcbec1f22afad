#include "formats/onnx/wire.h"

#include <pb_decode.h>
#include <pb_encode.h>
#include <string.h>

static bool decode_number(pb_istream_t *stream, tw_wire_kind kind, uint64_t *bits) {
    uint32_t narrow = 0;
    switch (kind) {
    case TW_WIRE_VARINT:
    case TW_WIRE_BYTES:
        return pb_decode_varint(stream, bits);
    case TW_WIRE_64BIT:
        return pb_decode_fixed64(stream, bits);
    case TW_WIRE_32BIT:
        if (!pb_decode_fixed32(stream, &narrow))
            return false;
        *bits = narrow;
        return true;
    }
    return false;
}

static void leave(tw_bytes *rest, size_t size) {
    *rest = (tw_bytes){rest->data + (rest->size - size), size};
}

bool tw_wire_next(tw_bytes *rest, tw_wire_field *field) {
    pb_istream_t stream = pb_istream_from_buffer(rest->data, rest->size);
    pb_wire_type_t kind;
    bool ended;
    if (!pb_decode_tag(&stream, &kind, &field->number, &ended) || field->number == 0)
        return false;
    field->kind = (tw_wire_kind)kind;
    if (!decode_number(&stream, field->kind, &field->bits))
        return false;
    uint64_t length = field->kind == TW_WIRE_BYTES ? field->bits : 0;
    if (length > stream.bytes_left)
        return false;
    size_t header = rest->size - stream.bytes_left;
    field->payload = (tw_bytes){rest->data + header, length};
    field->encoded = (tw_bytes){rest->data, header + length};
    leave(rest, stream.bytes_left - length);
    return true;
}

bool tw_wire_next_number(tw_bytes *rest, tw_wire_kind kind, uint64_t *bits) {
    pb_istream_t stream = pb_istream_from_buffer(rest->data, rest->size);
    if (!decode_number(&stream, kind, bits))
        return false;
    leave(rest, stream.bytes_left);
    return true;
}

static bool append(pb_ostream_t *stream, const pb_byte_t *bytes, size_t size) {
    tw_append(stream->state, bytes, size);
    return true;
}

static pb_ostream_t begin_field(tw_text *out, pb_wire_type_t kind, int number) {
    pb_ostream_t stream = {.callback = append, .state = out, .max_size = SIZE_MAX};
    pb_encode_tag(&stream, kind, (uint32_t)number);
    return stream;
}

void tw_wire_put_integer(tw_text *out, int number, int64_t value) {
    pb_ostream_t stream = begin_field(out, PB_WT_VARINT, number);
    pb_encode_varint(&stream, (uint64_t)value);
}

void tw_wire_put_float(tw_text *out, int number, float value) {
    pb_ostream_t stream = begin_field(out, PB_WT_32BIT, number);
    pb_encode_fixed32(&stream, &value);
}

void tw_wire_put_header(tw_text *out, int number, size_t size) {
    pb_ostream_t stream = begin_field(out, PB_WT_STRING, number);
    pb_encode_varint(&stream, size);
}

void tw_wire_put_string(tw_text *out, int number, const char *text) {
    if (!text)
        return;
    tw_wire_put_header(out, number, strlen(text));
    tw_append(out, text, strlen(text));
}

void tw_wire_put_message(tw_text *out, int number, const tw_text *message) {
    tw_wire_put_header(out, number, message->length);
    tw_append(out, tw_text_string(message), message->length);
}
