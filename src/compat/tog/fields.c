#include "compat/tog/fields.h"

#include "base/integer.h"

#include <string.h>

const tw_onnx_attribute *tw_tog_field(const tw_onnx_attributes *fields, const char *name) {
    const size_t prefix = sizeof TW_TOG_PREFIX - 1;
    for (int i = 0; i < fields->count; i++) {
        const char *full = fields->items[i].name;
        if (strncmp(full, TW_TOG_PREFIX, prefix) == 0 && strcmp(full + prefix, name) == 0)
            return &fields->items[i];
    }
    return NULL;
}

static bool is_list(tw_onnx_attribute_kind kind) {
    return kind == TW_ONNX_INTS || kind == TW_ONNX_STRINGS;
}

/* A writer cannot tell the kind of an empty list, so either passes for the other. */
static const tw_onnx_attribute *require(const tw_onnx_attributes *fields, const char *name,
                                        tw_onnx_attribute_kind kind, tw_error *err) {
    static const char *const kinds[] = {[TW_ONNX_INT] = "an integer",
                                        [TW_ONNX_STRING] = "text",
                                        [TW_ONNX_INTS] = "a list of integers",
                                        [TW_ONNX_STRINGS] = "a list of texts"};
    const tw_onnx_attribute *field = tw_tog_field(fields, name);
    if (field && (field->kind == kind || (is_list(kind) && is_list(field->kind) &&
                                          !field->integers.count && !field->texts.count)))
        return field;
    tw_fail(err, TW_BAD_INPUT, TW_TOG_PREFIX "%s %s %s", name,
            field ? "must be" : "is missing; it is", kinds[kind]);
    return NULL;
}

static tw_status check_range(const char *name, int64_t value, int64_t least, int64_t most,
                             tw_error *err) {
    if (value >= least && value <= most)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, TW_TOG_PREFIX "%s is %" PRId64 ", and must be at %s %" PRId64,
                   name, value, value < least ? "least" : "most", value < least ? least : most);
}

tw_status tw_tog_integer(const tw_onnx_attributes *fields, const char *name, int64_t least,
                         int64_t most, int64_t *value, tw_error *err) {
    const tw_onnx_attribute *field = require(fields, name, TW_ONNX_INT, err);
    if (!field)
        return TW_BAD_INPUT;
    *value = field->integer;
    return check_range(name, *value, least, most, err);
}

tw_status tw_tog_optional(const tw_onnx_attributes *fields, const char *name, int64_t least,
                          int64_t most, int64_t *value, tw_error *err) {
    return tw_tog_field(fields, name) ? tw_tog_integer(fields, name, least, most, value, err)
                                      : TW_OK;
}

tw_status tw_tog_integers(const tw_onnx_attributes *fields, const char *name, int64_t least,
                          int64_t most, tw_int64s *values, tw_error *err) {
    const tw_onnx_attribute *field = require(fields, name, TW_ONNX_INTS, err);
    if (!field)
        return TW_BAD_INPUT;
    *values = field->integers;
    for (int i = 0; i < values->count; i++)
        TW_TRY(check_range(name, values->items[i], least, most, err));
    return TW_OK;
}

tw_status tw_tog_text(const tw_onnx_attributes *fields, const char *name, const char **value,
                      tw_error *err) {
    const tw_onnx_attribute *field = require(fields, name, TW_ONNX_STRING, err);
    if (!field)
        return TW_BAD_INPUT;
    *value = field->text;
    return TW_OK;
}

tw_status tw_tog_texts(const tw_onnx_attributes *fields, const char *name, tw_strings *values,
                       tw_error *err) {
    const tw_onnx_attribute *field = require(fields, name, TW_ONNX_STRINGS, err);
    if (!field)
        return TW_BAD_INPUT;
    *values = field->texts;
    return TW_OK;
}
