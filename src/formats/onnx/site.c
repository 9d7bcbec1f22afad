#include "formats/onnx/site.h"

#include "base/text.h"

#include <stdarg.h>
#include <string.h>
#include <strings.h>

void tw_refuse(tw_site *s, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_build_vfail(s->b, TW_UNSUPPORTED, format, args);
    va_end(args);
    longjmp(s->escape, 1);
}

void tw_reject(tw_site *s, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_build_vfail(s->b, TW_BAD_INPUT, format, args);
    va_end(args);
    longjmp(s->escape, 1);
}

void tw_site_check(tw_site *s, tw_status status) {
    if (status == TW_OK)
        return;
    s->b->status = status;
    longjmp(s->escape, 1);
}

void tw_site_output(tw_site *s, int index, tw_id value) {
    if (wants_output(s, index))
        s->out[index] = value;
}

tw_type tw_site_type(tw_site *s, tw_id value) {
    tw_site_check(s, s->b->status);
    tw_require(s, value >= 0, "%s",
               value == TW_NONE ? "an input that it needs is left out"
                                : "needs a tensor where it has a sequence");
    return tw_type_of(s->b, value);
}

tw_type tw_site_ranked(tw_site *s, tw_id value, int rank, const char *what) {
    tw_type type = tw_site_type(s, value);
    tw_require(s, type.rank == rank, "%s must have %d dimension%s, but is %s", what, rank,
               rank == 1 ? "" : "s", tw_type_text(s->scratch, &type));
    return type;
}

bool tw_has_attr(const tw_site *s, const char *name) {
    return tw_onnx_find_attribute(&s->attributes, name) != NULL;
}

const tw_onnx_attribute *tw_attr_required(tw_site *s, const char *name,
                                          tw_onnx_attribute_kind kind) {
    static const char *const kinds[] = {"",        "a float", "an integer", "a string", "a tensor",
                                        "a graph", "floats",  "integers",   "strings"};
    const tw_onnx_attribute *attribute = tw_onnx_find_attribute(&s->attributes, name);
    tw_require(s, attribute, "lacks the attribute '%s'", name);
    tw_require(s,
               attribute->kind == kind && (kind != TW_ONNX_TENSOR || attribute->tensor) &&
                   (kind != TW_ONNX_GRAPH || attribute->graph),
               "the attribute '%s' must be %s", name, kinds[kind]);
    s->attribute_is_read[attribute - s->attributes.items] = true;
    return attribute;
}

int64_t tw_attr_int(tw_site *s, const char *name, int64_t fallback) {
    return tw_has_attr(s, name) ? tw_attr_required(s, name, TW_ONNX_INT)->integer : fallback;
}

double tw_attr_real(tw_site *s, const char *name, double fallback) {
    return tw_has_attr(s, name) ? tw_attr_required(s, name, TW_ONNX_FLOAT)->real : fallback;
}

tw_int64s tw_attr_ints(tw_site *s, const char *name) {
    return tw_has_attr(s, name) ? tw_attr_required(s, name, TW_ONNX_INTS)->integers
                                : (tw_int64s){0};
}

static int64_t checked_size(tw_site *s, const char *name, int64_t size, int64_t least) {
    tw_require(s, size >= least && size <= TW_MAX_ATTRIBUTE_SIZE,
               "the attribute '%s' has %" PRId64 ", which is not from %" PRId64 " to %d", name,
               size, least, TW_MAX_ATTRIBUTE_SIZE);
    return size;
}

int64_t tw_attr_size(tw_site *s, const char *name) {
    return checked_size(s, name, tw_attr_required(s, name, TW_ONNX_INT)->integer, 1);
}

const int64_t *tw_attr_sizes(tw_site *s, const char *name, int count, int64_t least) {
    tw_int64s given = tw_attr_ints(s, name);
    tw_require(s, given.count == 0 || given.count == count,
               "the attribute '%s' has %d values, not %d", name, given.count, count);
    int64_t *sizes = TW_NEW(s->scratch, int64_t, count);
    for (int i = 0; i < count; i++)
        sizes[i] = given.count ? checked_size(s, name, given.items[i], least) : least;
    return sizes;
}

static int place_among(const char *word, const char *words) {
    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncasecmp(words, word, length) == 0)
            return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

int tw_site_choice(tw_site *s, const char *what, const char *word, const char *words) {
    int place = place_among(word, words);
    if (place < 0)
        tw_refuse(s, "%s '%s' is not supported; the choices are: %s", what, word, words);
    return place;
}

int tw_attr_choice(tw_site *s, const char *name, const char *words) {
    const char *word = tw_has_attr(s, name) ? tw_attr_required(s, name, TW_ONNX_STRING)->text : "";
    return *word ? tw_site_choice(s, name, word, words) : 0;
}

void tw_attr_ignore(tw_site *s, const char *names) {
    for (int i = 0; i < s->attributes.count; i++)
        s->attribute_is_read[i] |= place_among(s->attributes.items[i].name, names) >= 0;
}

void tw_attr_allow_value(tw_site *s, const char *name, int64_t value) {
    int64_t given = tw_attr_int(s, name, value);
    if (given != value)
        tw_refuse(s, "%s=%" PRId64 " is not supported", name, given);
}

tw_dtype tw_attr_dtype(tw_site *s, const char *name, tw_dtype fallback) {
    tw_site_check(s, s->b->status);
    int64_t element = tw_attr_int(s, name, 0);
    if (element)
        tw_site_check(s, tw_onnx_dtype(element, &fallback, s->b->err));
    return fallback;
}

tw_dtype tw_attr_precision(tw_site *s, const char *name, tw_id x) {
    return tw_attr_dtype(s, name, TW_F32) == TW_F64 || dtype_of(s, x) == TW_F64 ? TW_F64 : TW_F32;
}

int tw_site_axis(tw_site *s, int64_t axis, int rank) {
    tw_require(s, axis >= -rank && axis < rank, "there is no axis %" PRId64 " in %d dimensions",
               axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

int tw_attr_axis(tw_site *s, int64_t fallback, int rank) {
    return tw_site_axis(s, tw_attr_int(s, "axis", fallback), rank);
}

unsigned tw_site_axes(tw_site *s, tw_int64s axes, int rank) {
    unsigned bits = 0;
    for (int i = 0; i < axes.count; i++) {
        unsigned bit = 1U << tw_site_axis(s, axes.items[i], rank);
        tw_require(s, !(bits & bit), "axis %" PRId64 " is named twice", axes.items[i]);
        bits |= bit;
    }
    return bits;
}

void tw_site_reserve(tw_site *s, int64_t count, size_t size) {
    tw_site_check(s, tw_frame_expand(s->scope->frame, count, size));
}

bool tw_site_constant(tw_site *s, tw_id x, tw_tensor *value) {
    const char *obstacle;
    tw_site_type(s, x);
    bool is_known = tw_frame_fold(s->scope->frame, x, 0, value, &obstacle);
    tw_site_check(s, s->b->status);
    return is_known;
}

static double first_real(const tw_tensor *value) {
    return tw_scalar_value(value->type.dtype, tw_load_scalar(value->type.dtype, value->data, 0));
}

bool tw_site_constant_number(tw_site *s, tw_id x, double *number) {
    tw_type type = tw_site_type(s, x);
    tw_tensor value;
    if (tw_elements(&type) != 1 || !tw_site_constant(s, x, &value))
        return false;
    *number = first_real(&value);
    return true;
}

bool tw_site_final_number(tw_site *s, tw_id x, double *number) {
    tw_type type = tw_site_type(s, x);
    int64_t most_read = s->importer->bindings->values == TW_GIVEN_ARE_FINAL ? TW_SMALL_ELEMENTS : 0;
    tw_tensor value;
    const char *obstacle;
    bool is_known =
        tw_elements(&type) == 1 && tw_frame_fold(s->scope->frame, x, most_read, &value, &obstacle);
    tw_site_check(s, s->b->status);
    *number = is_known ? first_real(&value) : 0;
    return is_known;
}

tw_tensor tw_site_needed(tw_site *s, tw_id x, const char *what) {
    tw_type type = tw_site_type(s, x);
    tw_site_reserve(s, tw_elements(&type), 2 * sizeof(int64_t));
    tw_tensor value;
    const char *obstacle;
    if (tw_frame_fold(s->scope->frame, x, TW_MOST_FOLDED_ELEMENTS, &value, &obstacle))
        return value;
    int64_t count = tw_elements(&type);
    if (tw_dtypes[type.dtype].is_float || count > (int64_t)2 * TW_MAX_RANK)
        tw_refuse(s, "its %s must be known before the model runs, but depends on %s", what,
                  obstacle);
    value = tw_tensor_create(s->scratch, &type);
    tw_id row = tw_reshape(s->b, x, 1, &count);
    for (int64_t i = 0; i < count; i++) {
        int64_t size = tw_site_size(s, tw_slice_axis(s->b, row, 0, i, 1), TW_UNBOUNDED, what);
        tw_store_scalar(type.dtype, value.data, i, (tw_scalar){.integer = size});
    }
    return value;
}

static tw_tensor needed_one(tw_site *s, tw_id x, const char *what) {
    tw_type type = tw_site_type(s, x);
    tw_require(s, tw_elements(&type) == 1, "its %s must be one number, but is %s", what,
               tw_type_text(s->scratch, &type));
    return tw_site_needed(s, x, what);
}

static int64_t integer_at(const tw_tensor *value, int64_t index) {
    tw_scalar element = tw_load_scalar(value->type.dtype, value->data, index);
    return tw_fn_apply(TW_FN_CAST, value->type.dtype, TW_I64, &element).integer;
}

int64_t tw_site_needed_int(tw_site *s, tw_id x, const char *what) {
    tw_tensor value = needed_one(s, x, what);
    return integer_at(&value, 0);
}

double tw_site_needed_real(tw_site *s, tw_id x, const char *what) {
    tw_tensor value = needed_one(s, x, what);
    return first_real(&value);
}

bool tw_site_has_ints(const tw_site *s, int input, const char *name) {
    return has_input(s, input) || tw_has_attr(s, name);
}

tw_int64s tw_site_ints(tw_site *s, int input, const char *name) {
    if (!has_input(s, input))
        return tw_attr_ints(s, name);
    tw_tensor value = tw_site_needed(s, s->in[input], name);
    int count = (int)tw_elements(&value.type);
    tw_int64s list = {TW_NEW(s->scratch, int64_t, count), count, count};
    for (int i = 0; i < count; i++)
        list.items[i] = integer_at(&value, i);
    return list;
}
