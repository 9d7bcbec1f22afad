/* Tensors and dimensions as the user names them. */
#ifndef TW_TENSOR_NAMED_H
#define TW_TENSOR_NAMED_H

#include "base/list.h"
#include "tensor/tensor.h"

typedef struct {
    const char *name; /* may be NULL */
    tw_tensor tensor;
    const char *path; /* of the file that it came from, or NULL */
} tw_named_tensor;

typedef TW_LIST(tw_named_tensor) tw_named_tensors;

/* What an error calls it. */
static inline const char *tw_source_of(const tw_named_tensor *input) {
    return input->path ? input->path : input->name ? input->name : "the input";
}

typedef struct {
    const char *name;
    int64_t size;
} tw_bound_dim;

typedef TW_LIST(tw_bound_dim) tw_bound_dims;

#endif
