#include "formats/inputs.h"

#include "base/text.h"
#include "formats/npy/npy.h"
#include "formats/onnx/tensor.h"

#include <string.h>
#include <unistd.h>

tw_named_tensor tw_name_input(tw_arena *arena, const char *text) {
    /* A path may hold '=' too, so one that exists is taken whole. */
    const char *equals = access(text, F_OK) == 0 ? NULL : strchr(text, '=');
    return (tw_named_tensor){equals ? tw_string(arena, text, (size_t)(equals - text)) : NULL,
                             .path = equals ? equals + 1 : text};
}

tw_status tw_read_input_file(tw_arena *arena, tw_named_tensor *input, tw_error *err) {
    if (tw_ends_with(input->path, ".pb"))
        return tw_onnx_read_tensor(arena, input->path, &input->tensor, err);
    return tw_npy_read(arena, input->path, &input->tensor, err);
}

tw_status tw_load_inputs(tw_arena *arena, const tw_input_sources *sources, tw_named_tensors *inputs,
                         tw_error *err) {
    *inputs = (tw_named_tensors){0};
    for (int i = 0; i < sources->files.count; i++) {
        tw_named_tensor input = tw_name_input(arena, sources->files.items[i]);
        TW_TRY(tw_read_input_file(arena, &input, err));
        TW_PUSH(arena, *inputs, input);
    }
    for (int i = 0; i < sources->arrays.count; i++)
        TW_PUSH(arena, *inputs, sources->arrays.items[i]);
    return TW_OK;
}
