#include "tensor/tensor.h"

#include "base/integer.h"
#include "base/text.h"

#include <string.h>

int64_t tw_elements(const tw_type *type) {
    int64_t count = 1;
    for (int i = 0; i < type->rank; i++)
        count = tw_mul_sat(count, type->dims[i]);
    return count;
}

int64_t tw_type_bytes(const tw_type *type) {
    return tw_dtype_bytes(type->dtype, tw_elements(type));
}

bool tw_same_shape(const tw_type *a, const tw_type *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

bool tw_same_type(const tw_type *a, const tw_type *b) {
    return a->dtype == b->dtype && tw_same_shape(a, b);
}

void tw_row_major_strides(const tw_type *type, int64_t *strides) {
    int64_t stride = 1;
    for (int i = type->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride = tw_mul_sat(stride, type->dims[i]);
    }
}

const char *tw_type_text(tw_arena *arena, const tw_type *type) {
    tw_text text = {.arena = arena};
    tw_print(&text, "%s[", tw_dtypes[type->dtype].name);
    for (int i = 0; i < type->rank; i++)
        tw_print(&text, "%s%" PRId64, i ? "," : "", type->dims[i]);
    tw_print(&text, "]");
    return tw_text_string(&text);
}

tw_tensor tw_tensor_create(tw_arena *arena, const tw_type *type) {
    return (tw_tensor){*type, tw_alloc(arena, tw_type_bytes(type), 1)};
}
