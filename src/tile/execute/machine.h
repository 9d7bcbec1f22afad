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
    tw_dtype dtype;     /* as it is held, which exact numerics may widen */
    int64_t columns;    /* of a tiled block-float buffer, whose every row starts a block; or 0 */
    int first_writer, last_writer; /* stages, or -1 */
    int ring;                      /* its number among its stage's rings */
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
} tw_stage_walk;

struct tw_machine {
    tw_cpu *cpu;
    const tw_program *program;
    tw_machine_options options;
    tw_dtype accumulator;
    const tw_mesh *mesh; /* or NULL */
    float *pieces[2];    /* on a mesh, room for the bits of each factor that a phase multiplies */
    tw_storage *storage;
    tw_stage_walk *plans;
    void *staging[TW_MAX_USES]; /* unpacked elements, for each region of an operation */
    int core_count;
    tw_machine_core *cores;
    int *queue, queued; /* cores that may be able to go on */
};

/* Elements of a buffer, or of the host's memory. */
typedef struct {
    tw_operand operand; /* `data` is element 0 of the slot, and the type may be packed */
    int64_t offset;
    int64_t columns; /* as in tw_storage */
} tw_view;

/* Fills in the machine's storage and staging, given the writers of each buffer. */
void tw_machine_lay_out(tw_arena *arena, tw_machine *machine);

/* An operand that kernels can take. A packed view is unpacked into `staging`, if it `reads`, and
 * closing packs it again. */
tw_operand tw_view_open(const tw_view *view, const tw_box *box, void *staging, bool reads);
void tw_view_close(const tw_view *view, const tw_box *box, const tw_operand *opened);
void tw_view_copy(tw_machine *machine, const tw_box *box, const tw_view *to, const tw_view *from);

/* The slot that a stream of a core holds; any other buffer has only one. */
uint8_t *tw_held_slot(const tw_machine *machine, int buffer, int core, tw_stream stream);

/* The job, with the bits that the chip's multipliers and accumulators keep. */
void tw_machine_multiply(tw_machine *machine, const tw_contraction *job);

/* A copy, a matmul or a vector operation. */
tw_status tw_machine_perform(tw_machine *machine, const tw_stage *stage, int core,
                             const tw_statement *statement, tw_error *err);

tw_status tw_machine_run_stage(tw_machine *machine, int stage, tw_error *err);

#endif
