/* Shapes, and dense row-major tensors. */
#ifndef TW_TENSOR_TENSOR_H
#define TW_TENSOR_TENSOR_H

#include "base/arena.h"
#include "tensor/dtype.h"

#define TW_MAX_ELEMENTS ((int64_t)1 << 48)

/* Dimensions past the rank are zero. A dimension may be empty. */
typedef struct {
    tw_dtype dtype;
    int rank;
    int64_t dims[TW_MAX_RANK];
} tw_type;

typedef struct {
    tw_type type;
    void *data; /* unaligned and read-only where it points into a mapped file */
} tw_tensor;

/* Both saturate. */
int64_t tw_elements(const tw_type *type);
int64_t tw_type_bytes(const tw_type *type);

bool tw_same_shape(const tw_type *a, const tw_type *b);
bool tw_same_type(const tw_type *a, const tw_type *b);
void tw_row_major_strides(const tw_type *type, int64_t *strides);

/* "f32[1,3,224,224]" */
const char *tw_type_text(tw_arena *arena, const tw_type *type);

/* Zeroed. */
tw_tensor tw_tensor_create(tw_arena *arena, const tw_type *type);

#endif
