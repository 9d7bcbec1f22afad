#include "serve/memory.h"

#include "base/integer.h"

#include <stdlib.h>

static int by_address(const void *left, const void *right) {
    int64_t a = ((const tw_buffer *)left)->address, b = ((const tw_buffer *)right)->address;
    return (a > b) - (a < b);
}

int64_t tw_dram_bytes(tw_arena *scratch, const tw_program *program, unsigned roles) {
    tw_buffer *buffers = TW_CLONE(scratch, program->buffers.items, program->buffers.count);
    qsort(buffers, (size_t)program->buffers.count, sizeof *buffers, by_address);
    int64_t covered = 0, reached = 0;
    for (const tw_buffer *buffer = buffers; buffer < buffers + program->buffers.count; buffer++) {
        if (buffer->memory != TW_DRAM || !(roles >> buffer->role & 1))
            continue;
        int64_t end = tw_max(reached, buffer->address + tw_buffer_bytes(buffer));
        covered += end - tw_max(reached, buffer->address);
        reached = end;
    }
    return covered;
}
