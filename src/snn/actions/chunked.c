#include "snn/actions/chunked.h"

#include "base/decimal.h"

#include <string.h>

tw_status tw_open_chunked(const tw_env *env, const char *name, const char *heading,
                          tw_chunked_file *file, tw_error *err) {
    *file = (tw_chunked_file){env->folder ? env->files : NULL, {.arena = env->arena}};
    return tw_write_out(env, name, heading, strlen(heading), err);
}

void tw_put_numbers(tw_chunked_file *file, const int64_t *numbers, int count) {
    for (int i = 0; i < count; i++) {
        char cell[TW_LONGEST_DECIMAL + 1], *end = tw_put_decimal(cell, numbers[i]);
        *end++ = i + 1 < count ? ',' : '\n';
        tw_append(&file->text, cell, (size_t)(end - cell));
    }
}

tw_status tw_flush_if_full(tw_chunked_file *file, tw_error *err) {
    return file->text.length < TW_CHUNK_BYTES ? TW_OK : tw_flush_chunk(file, err);
}

tw_status tw_flush_chunk(tw_chunked_file *file, tw_error *err) {
    size_t length = file->text.length;
    file->text.length = 0;
    return file->files ? tw_outputs_append(file->files, file->text.bytes, length, err) : TW_OK;
}
