/* Host memory for the chip's memories. Buffers that overlap on the chip overlap here, and the gaps
 * between them take no room. */
#include "tile/execute/machine.h"

#include "base/integer.h"
#include "tile/packed.h"

#include <stdlib.h>

#define ALIGNMENT 64

static bool is_models_own_type(const tw_program *program, const tw_buffer *buffer) {
    const tw_graph *graph = program->graph;
    return graph && buffer->node >= 0 && buffer->node < graph->nodes.count &&
           tw_node_at(graph, buffer->node)->type.dtype == buffer->dtype;
}

static tw_dtype held_dtype(const tw_machine *machine, const tw_buffer *buffer) {
    const tw_dtype_info *info = &tw_dtypes[buffer->dtype];
    bool widens = machine->options.exact_numerics && info->is_float && info->size < 4 &&
                  !is_models_own_type(machine->program, buffer);
    return widens ? TW_F32 : buffer->dtype;
}

typedef struct {
    int64_t start, end;
    tw_storage *storage;
} extent;

static int by_start(const void *a, const void *b) {
    int64_t left = ((const extent *)a)->start, right = ((const extent *)b)->start;
    return (left > right) - (left < right);
}

/* Widened buffers, and shards held as one buffer, stay apart if every address grows as much as any
 * buffer does. */
static int64_t address_scale(const tw_machine *machine, tw_memory memory) {
    int64_t scale = 1;
    for (int i = 0; i < machine->program->buffers.count; i++) {
        const tw_buffer *buffer = &machine->program->buffers.items[i];
        int64_t shards = buffer->layout.shard_rows ? tw_shard_count(buffer) : 1;
        if (buffer->memory == memory)
            scale = tw_max(scale,
                           shards * tw_ceil_div(tw_dtypes[machine->storage[i].dtype].bytes_per_16,
                                                tw_dtypes[buffer->dtype].bytes_per_16));
    }
    return scale;
}

/* Moves the sorted extents down over the gaps, and returns the bytes that they then span. */
static int64_t close_gaps(extent *extents, int count) {
    int64_t top = 0, shift = 0;
    for (int i = 0; i < count; i++) {
        if (extents[i].start - shift >= top)
            shift = extents[i].start - tw_round_up(top, ALIGNMENT);
        extents[i].start -= shift;
        top = tw_max(top, extents[i].end - shift);
    }
    return tw_round_up(top, ALIGNMENT);
}

static void lay_out_memory(tw_arena *arena, tw_machine *machine, tw_memory memory) {
    const tw_program *program = machine->program;
    extent *extents = TW_NEW(arena, extent, program->buffers.count);
    int64_t scale = address_scale(machine, memory);
    int count = 0;
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *buffer = &program->buffers.items[i];
        tw_storage *storage = &machine->storage[i];
        int64_t start = buffer->address * scale;
        if (buffer->memory == memory)
            extents[count++] =
                (extent){start, start + storage->slot_bytes * buffer->slots, storage};
    }
    qsort(extents, count, sizeof *extents, by_start);
    int64_t size = close_gaps(extents, count);
    bool per_core = memory == TW_SCRATCHPAD;
    uint8_t *bytes = tw_alloc(arena, tw_mul_sat(size, per_core ? machine->core_count : 1), 1);
    for (int i = 0; i < count; i++) {
        extents[i].storage->bytes = bytes + extents[i].start;
        extents[i].storage->core_bytes = per_core ? size : 0;
    }
}

typedef struct {
    const tw_machine *machine;
    int64_t elements[TW_MAX_USES];
    int64_t largest_factor;
} staging_needs;

static void need_staging(staging_needs *needs, int use, int buffer) {
    if (tw_is_packed(needs->machine->storage[buffer].dtype))
        needs->elements[use] =
            tw_max(needs->elements[use], needs->machine->program->buffers.items[buffer].elements);
}

static void note_staging(void *context, const tw_statement *statement) {
    staging_needs *needs = context;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        need_staging(needs, i, uses[i].region->buffer);
        if (statement->kind == TW_DO_MATMUL && !uses[i].writes)
            needs->largest_factor =
                tw_max(needs->largest_factor,
                       needs->machine->program->buffers.items[uses[i].region->buffer].elements);
    }
}

static void allocate_staging(tw_arena *arena, tw_machine *machine) {
    const tw_program *program = machine->program;
    staging_needs needs = {.machine = machine};
    for (int i = 0; i < program->buffers.count; i++) { /* any may be either end of a copy */
        need_staging(&needs, 0, i);
        need_staging(&needs, 1, i);
    }
    for (int i = 0; i < program->stages.count; i++)
        tw_visit(&program->stages.items[i].body, note_staging, &needs);
    for (int i = 0; i < TW_MAX_USES; i++)
        machine->staging[i] = TW_NEW(arena, float, needs.elements[i]);
    for (int i = 0; i < TW_LENGTH(machine->pieces) && machine->mesh; i++)
        machine->pieces[i] = TW_NEW(arena, float, needs.largest_factor);
}

void tw_machine_lay_out(tw_arena *arena, tw_machine *machine) {
    for (int i = 0; i < machine->program->buffers.count; i++) {
        const tw_buffer *buffer = &machine->program->buffers.items[i];
        tw_storage *storage = &machine->storage[i];
        storage->dtype = held_dtype(machine, buffer);
        int64_t elements = buffer->elements, columns = buffer->layout.columns;
        if (tw_is_packed(storage->dtype) && columns % TW_PACKED_BLOCK) {
            storage->columns = columns;
            elements = tw_ceil_div(elements, columns) * tw_round_up(columns, TW_PACKED_BLOCK);
        }
        storage->slot_bytes = tw_dtype_bytes(storage->dtype, elements);
    }
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        lay_out_memory(arena, machine, memory);
    allocate_staging(arena, machine);
}

uint8_t *tw_held_slot(const tw_machine *machine, int index, int core, tw_stream stream) {
    const tw_buffer *buffer = &machine->program->buffers.items[index];
    const tw_storage *storage = &machine->storage[index];
    int64_t slot = 0;
    if (buffer->role == TW_BUFFER_RING) {
        const tw_ring_counts *ring = &machine->cores[core].rings[storage->ring];
        slot = (stream == buffer->producer ? ring->filled : ring->emptied) % buffer->slots;
    }
    return storage->bytes + core * storage->core_bytes + slot * storage->slot_bytes;
}
