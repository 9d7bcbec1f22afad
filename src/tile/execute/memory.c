/* Host memory for the chip's memories. Buffers that overlap on the chip overlap here, and the gaps
 * between them take no room. */
#include "tile/execute/machine.h"

#include "base/integer.h"

#include <math.h>
#include <stdlib.h>

#define ALIGNMENT 64

static bool is_models_own_type(const tw_program *program, const tw_buffer *buffer) {
    const tw_graph *graph = program->graph;
    return graph && buffer->node >= 0 && buffer->node < graph->nodes.count &&
           tw_node_at(graph, buffer->node)->type.dtype == buffer->dtype;
}

static tw_dtype rounding_format(const tw_machine *machine, const tw_buffer *buffer) {
    bool widens = machine->options.exact_numerics && tw_dtypes[buffer->dtype].is_float &&
                  buffer->dtype != TW_F64 && !is_models_own_type(machine->program, buffer);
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
            scale = tw_max(
                scale, shards * (int64_t)ceil(tw_dtypes[machine->storage[i].dtype].bytes_per_16 /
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
    bool per_core = tw_is_in_core(memory);
    uint8_t *bytes = tw_alloc(arena, tw_mul_sat(size, per_core ? machine->core_count : 1), 1);
    for (int i = 0; i < count; i++) {
        extents[i].storage->bytes = bytes + extents[i].start;
        extents[i].storage->core_bytes = per_core ? size : 0;
    }
}

typedef struct {
    const tw_program *program;
    int64_t elements;
} largest_factor;

static void note_factors(void *context, const tw_statement *statement) {
    largest_factor *largest = context;
    const tw_buffer *buffers = largest->program->buffers.items;
    if (statement->kind == TW_DO_MATMUL)
        largest->elements =
            tw_max(largest->elements, tw_max(buffers[statement->matmul->a.buffer].elements,
                                             buffers[statement->matmul->b.buffer].elements));
}

static void allocate_pieces(tw_arena *arena, tw_machine *machine) {
    largest_factor largest = {machine->program, 0};
    for (int i = 0; i < machine->program->stages.count; i++)
        tw_visit(&machine->program->stages.items[i].body, note_factors, &largest);
    for (int i = 0; i < TW_LENGTH(machine->pieces); i++)
        machine->pieces[i] = TW_NEW(arena, float, largest.elements);
}

void tw_machine_lay_out(tw_arena *arena, tw_machine *machine) {
    for (int i = 0; i < machine->program->buffers.count; i++) {
        const tw_buffer *buffer = &machine->program->buffers.items[i];
        tw_storage *storage = &machine->storage[i];
        storage->dtype = storage->format = rounding_format(machine, buffer);
        if (tw_is_packed(storage->format))
            storage->dtype = storage->format == TW_I4 ? TW_I8 : TW_F32;
        storage->lines = buffer->lines;
        if (!buffer->lines.length && buffer->layout.columns && tw_dtypes[buffer->dtype].block)
            storage->lines = (tw_block_lines){1, buffer->layout.columns};
        storage->slot_bytes = tw_dtype_bytes(storage->dtype, buffer->elements);
    }
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        lay_out_memory(arena, machine, memory);
    if (machine->mesh)
        allocate_pieces(arena, machine);
}

uint8_t *tw_held_slot(const tw_machine *machine, int index, int core, tw_stream stream) {
    const tw_buffer *buffer = &machine->program->buffers.items[index];
    machine = tw_home_of(machine, buffer, stream);
    const tw_storage *storage = &machine->storage[index];
    int64_t slot = 0;
    if (buffer->role == TW_BUFFER_RING) {
        const tw_ring_counts *ring = &machine->cores[core].rings[storage->ring];
        slot = (stream == buffer->producer ? ring->filled : ring->emptied) % buffer->slots;
    }
    return storage->bytes + core * storage->core_bytes + slot * storage->slot_bytes;
}
