/* A model's inputs, from .npy and .pb files or from memory. */
#ifndef TW_FORMATS_INPUTS_H
#define TW_FORMATS_INPUTS_H

#include "tensor/named.h"

typedef struct {
    tw_strings files; /* each is FILE or NAME=FILE */
    tw_named_tensors arrays;
} tw_input_sources;

/* Splits FILE or NAME=FILE into a name and a path. */
tw_named_tensor tw_name_input(tw_arena *arena, const char *text);
/* Reads the tensor at that path. */
tw_status tw_read_input_file(tw_arena *arena, tw_named_tensor *input, tw_error *err);

/* The files' tensors, then the arrays. */
tw_status tw_load_inputs(tw_arena *arena, const tw_input_sources *sources, tw_named_tensors *inputs,
                         tw_error *err);

#endif
