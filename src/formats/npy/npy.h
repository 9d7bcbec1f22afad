/* NumPy's .npy files. */
#ifndef TW_FORMATS_NPY_NPY_H
#define TW_FORMATS_NPY_NPY_H

#include "base/file.h"
#include "tensor/tensor.h"

/* The tensor is row-major and in the host's byte order, whatever the file's. It points into the
 * mapped file, read-only, unless it had to be reordered. */
tw_status tw_npy_read(tw_arena *arena, const char *path, tw_tensor *tensor, tw_error *err);

/* The same for a file already in memory, such as a member of an archive. Errors name no file. */
tw_status tw_npy_parse(tw_arena *arena, tw_bytes file, tw_tensor *tensor, tw_error *err);

/* Adds a file to `outputs`. NumPy has no bf16 or fp8, so these are written as f32. */
tw_status tw_npy_write(tw_arena *arena, tw_outputs *outputs, const char *path,
                       const tw_tensor *tensor, tw_error *err);

#endif
