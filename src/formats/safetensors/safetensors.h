/* Weights in the safetensors format, left in their mapped files. */
#ifndef TW_FORMATS_SAFETENSORS_SAFETENSORS_H
#define TW_FORMATS_SAFETENSORS_SAFETENSORS_H

#include "base/list.h"
#include "base/table.h"
#include "tensor/tensor.h"

typedef struct {
    const char *path;
    tw_table by_name;
    TW_LIST(tw_tensor) tensors; /* those of a type that we lack are left out */
} tw_safetensors;

/* Whether the folder has model.safetensors, or model.safetensors.index.json and its shards. */
bool tw_has_safetensors(tw_arena *arena, const char *folder);
tw_status tw_safetensors_open(tw_arena *arena, const char *folder, tw_safetensors *weights,
                              tw_error *err);

/* NULL if there is none of that name. */
const tw_tensor *tw_safetensors_find(const tw_safetensors *weights, const char *name);

#endif
