/* Buffers lie within their memories, and no two that are alive at once share a byte. */
#include "tile/verify/verifier.h"

#include <stdlib.h>
#include <string.h>

/* Keeps the elements of all cores' copies countable. */
#define MAX_SCRATCHPAD_ELEMENTS ((int64_t)1 << 42)

typedef struct {
    const tw_buffer *buffer;
    tw_memory memory; /* a shard's is the scratchpad */
    int64_t end;
    int first_stage, last_stage; /* stages, both included */
} allocation;

static tw_status check_capacity(tw_verifier *v, const allocation *each) {
    const tw_buffer *buffer = each->buffer;
    int64_t size = tw_memory_bytes(v->chip, each->memory);
    if (each->end <= size && tw_core_step(buffer) <= MAX_SCRATCHPAD_ELEMENTS)
        return TW_OK;
    return tw_fault_at_line(
        v, TW_DOES_NOT_FIT, buffer->line,
        "buffer '%s' ends at byte %" PRId64 ", but the %s memory of %s holds %s", buffer->name,
        each->end, tw_memory_names[each->memory], v->chip->name, tw_bytes_text(v->arena, size));
}

static allocation *list_allocations(const tw_verifier *v) {
    const tw_program *program = v->program;
    allocation *all = TW_NEW(v->arena, allocation, program->buffers.count);
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *buffer = tw_buffer_at(v, i);
        bool lasts = buffer->role == TW_BUFFER_CONSTANT || buffer->role == TW_BUFFER_STATE;
        bool is_unused = v->facts[i].first_stage < 0;
        all[i] = (allocation){buffer, buffer->layout.shard_rows ? TW_SCRATCHPAD : buffer->memory,
                              tw_add_sat(buffer->address, tw_buffer_bytes(buffer)),
                              is_unused ? program->stages.count + 1 : v->facts[i].first_stage,
                              lasts ? program->stages.count : v->facts[i].last_stage};
        if (lasts || buffer->role == TW_BUFFER_INPUT)
            all[i].first_stage = -1;
    }
    for (int i = 0; i < program->outputs.count; i++)
        all[program->outputs.items[i].buffer].last_stage = program->stages.count;
    return all;
}

static int by_memory_then_stage(const void *left, const void *right) {
    const allocation *a = left, *b = right;
    if (a->memory != b->memory)
        return (int)a->memory - (int)b->memory;
    if (a->first_stage != b->first_stage)
        return a->first_stage - b->first_stage;
    if (a->buffer->address != b->buffer->address)
        return a->buffer->address < b->buffer->address ? -1 : 1;
    return a->buffer < b->buffer ? -1 : 1;
}

/* `placed` are apart, and in order of address. The new one replaces those that it meets. */
static tw_status place(tw_verifier *v, const allocation **placed, int *count,
                       const allocation *added) {
    int first = 0;
    for (int past = *count; first < past;) {
        int middle = first + (past - first) / 2;
        if (placed[middle]->end <= added->buffer->address)
            first = middle + 1;
        else
            past = middle;
    }
    int last = first;
    for (; last < *count && placed[last]->buffer->address < added->end; last++)
        if (placed[last]->last_stage >= added->first_stage)
            return tw_fault_at_line(
                v, TW_BAD_INPUT, added->buffer->line,
                "buffer '%s' overlaps '%s' at %s address %" PRId64 " while both are in use",
                added->buffer->name, placed[last]->buffer->name, tw_memory_names[added->memory],
                tw_max(added->buffer->address, placed[last]->buffer->address));
    memmove((void *)(placed + first + 1), (void *)(placed + last),
            (*count - last) * sizeof *placed);
    placed[first] = added;
    *count += first + 1 - last;
    return TW_OK;
}

tw_status tw_verify_placement(tw_verifier *v) {
    int total = v->program->buffers.count, count = 0;
    allocation *all = list_allocations(v);
    const allocation **placed = TW_NEW(v->arena, const allocation *, total);
    qsort(all, total, sizeof *all, by_memory_then_stage);
    for (int i = 0; i < total; i++) {
        if (i && all[i].memory != all[i - 1].memory)
            count = 0;
        TW_TRY(check_capacity(v, &all[i]));
        if (all[i].first_stage <= all[i].last_stage && all[i].buffer->elements)
            TW_TRY(place(v, placed, &count, &all[i]));
    }
    return TW_OK;
}
