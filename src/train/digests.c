#include "train/digests.h"

#include "formats/onnx/external.h"

#include <string.h>
#include <zlib.h>

static unsigned long crc_of_model(tw_arena *arena, const tw_onnx_model *model) {
    unsigned long crc = crc32_z(0, model->encoded.data, model->encoded.size);
    for (int i = 0; i < model->external_files.count; i++) {
        tw_arena *mapping = tw_arena_create(arena);
        const char *path;
        tw_bytes file;
        tw_error ignored; /* loading the weights reports it, if they are needed */
        if (tw_onnx_external_path(mapping, model->path, model->external_files.items[i], &path,
                                  &ignored) == TW_OK &&
            tw_map_file(mapping, path, &file, &ignored) == TW_OK)
            crc = crc32_z(crc, file.data, file.size);
        tw_arena_destroy(mapping);
    }
    return crc;
}

static void print_tensor(tw_text *text, const tw_tensor *tensor) {
    tw_print(text, " %s with checksum %08lx\n", tw_dtypes[tensor->type.dtype].name,
             crc32_z(0, tensor->data, (size_t)tw_type_bytes(&tensor->type)));
}

const char *tw_training_digests(tw_arena *arena, const tw_onnx_model *model, const tw_graph *cut,
                                const tw_dataset *examples) {
    tw_text text = {.arena = arena};
    tw_print(&text, "model with checksum %08lx\n", crc_of_model(arena, model));
    tw_print(&text, "output %s\n", cut->outputs.items[0].name);
    /* In the graph's order, which that of the options does not change. */
    for (int port = 0; port < cut->inputs.count; port++)
        for (int i = 0; i < examples->inputs.count; i++) {
            const tw_named_tensor *input = &examples->inputs.items[i];
            if (strcmp(input->name, cut->inputs.items[port].name) != 0)
                continue;
            tw_print(&text, "input %s", input->name);
            print_tensor(&text, &input->tensor);
        }
    tw_print(&text, "labels");
    print_tensor(&text, &examples->labels.tensor);
    return tw_text_string(&text);
}
