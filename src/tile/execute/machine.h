/* What the parts of the executor share. */
#ifndef TW_TILE_EXECUTE_MACHINE_H
#define TW_TILE_EXECUTE_MACHINE_H

#include "chip/mesh.h"
#include "kernels/contract.h"
#include "tile/execute.h"
#include "tile/walk.h"

/* Where a buffer's bytes are. */
typedef struct {
    uint8_t *bytes; /* on core 0 */
    int64_t slot_bytes;
    int64_t core_bytes; /* from one core's copy to the next: 0 outside the scratchpad */
    tw_dtype dtype;  /* as it is held: a packed format widens, and exact numerics widens others */
    tw_dtype format; /* to which what is written is rounded */
    tw_block_lines lines;
    int first_writer, last_writer; /* stages, or -1 */
    int ring;                      /* its number among its stage's rings */
    bool is_fetched;               /* a copy of a constant, whose scales come with it */
} tw_storage;

/* Slots that have been released, over the stage so far. */
typedef struct {
    int64_t filled, emptied;
} tw_ring_counts;

typedef struct {
    tw_cursor cursors[TW_STREAM_COUNT];
    const tw_statement *blocked_at[TW_STREAM_COUNT];
    tw_ring_counts *rings;
    int64_t *counters;
    bool is_queued;
} tw_machine_core;

typedef struct {
    tw_flat_body bodies[TW_STREAM_COUNT];
    int rings;
    tw_ints first_written,
        last_written; /* buffers that this stage is the first, and the last, to write */
    tw_ints scaled;   /* those with one scale for all, which are rounded once it has written them */
} tw_stage_walk;

/* One chip. Those of a program lie side by side. */
struct tw_machine {
    int chip, chip_count;
    void *piece; /* room for a chip's piece of any port */
    tw_cpu *cpu;
    const tw_program *program;
    tw_machine_options options;
    tw_dtype accumulator;
    const tw_mesh *mesh; /* or NULL */
    float *pieces[2];    /* on a mesh, room for the bits of each factor that a phase multiplies */
    tw_storage *storage;
    tw_stage_walk *plans;
    int core_count;
    tw_machine_core *cores;
    int *queue, queued; /* cores that may be able to go on */
};

/* Elements of a buffer. */
typedef struct {
    tw_operand operand; /* `data` is element 0 of the slot */
    int64_t offset;
    const tw_storage *storage;
} tw_view;

static inline tw_operand tw_view_operand(const tw_view *view) {
    return tw_operand_at(&view->operand, view->offset);
}

/* Fills in the machine's storage, given the writers of each buffer. */
void tw_machine_lay_out(tw_arena *arena, tw_machine *machine);

/* Each rounds to a packed format: the blocks that a view touches, or a whole buffer. */
void tw_view_round(const tw_view *view, const tw_box *box);
void tw_storage_round(const tw_storage *storage, int core);
void tw_view_copy(tw_machine *machine, const tw_box *box, const tw_view *to, const tw_view *from);

/* The chip that has a ring's slots and counts, for that stream. */
static inline const tw_machine *tw_home_of(const tw_machine *machine, const tw_buffer *ring,
                                           tw_stream stream) {
    bool is_remote = ring->across.size && stream == ring->producer;
    return is_remote ? machine + (tw_next_chip(ring->across, machine->chip) - machine->chip)
                     : machine;
}

/* The slot that a stream of a core holds; any other buffer has only one. */
uint8_t *tw_held_slot(const tw_machine *machine, int buffer, int core, tw_stream stream);

/* The job, with the bits that the chip's multipliers and accumulators keep. */
void tw_machine_multiply(tw_machine *machine, const tw_contraction *job);

/* A copy, a matmul or a vector operation. */
tw_status tw_machine_perform(tw_machine *machine, const tw_stage *stage, int core,
                             const tw_statement *statement, tw_error *err);

/* Given its program and options: sets up the memories, and loads the constants. */
tw_status tw_machine_set_up(tw_arena *arena, tw_machine *machine, const tw_chip *chip,
                            tw_error *err);
void tw_machine_write(tw_machine *machine, int buffer, const tw_tensor *tensor);
void tw_machine_read(tw_machine *machine, int buffer, const tw_tensor *tensor);
void tw_machine_observe(tw_machine *machine, int index);

void tw_machine_start_stage(tw_machine *machine, int index);
/* Until no core is queued. */
tw_status tw_machine_advance(tw_machine *machine, int index, tw_error *err);
tw_status tw_machine_end_stage(tw_machine *machine, int index, tw_error *err);

#endif
