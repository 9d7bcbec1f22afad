/* The inside of a tape. A block is the instructions of one graph: the model, or the body of an IF
 * or a LOOP. An instruction's position in its block is its time. */
#ifndef TW_HOST_BLOCK_H
#define TW_HOST_BLOCK_H

#include "host/nest.h"
#include "host/split.h"

#define TW_TAPE_ALIGNMENT 64

typedef enum {
    TW_TAPE_NEST,
    TW_TAPE_NODE, /* one node that no nest can express */
    TW_TAPE_IF,
    TW_TAPE_LOOP,
    TW_TAPE_SEND, /* this and the next two are only queued */
    TW_TAPE_LAUNCH,
    TW_TAPE_RECEIVE,
    TW_TAPE_FLUSH, /* waits for the queue */
    TW_TAPE_OPCODE_COUNT
} tw_opcode;

typedef struct tw_block tw_block;

/* A node's value, as the block's graph and as the instruction's part number it. */
typedef struct {
    tw_id node, in_part;
} tw_slot;

typedef TW_LIST(tw_slot) tw_slots;

typedef struct {
    tw_opcode opcode;
    const tw_part *part;
    tw_id anchor; /* in the part: the node that names a nest, or the NODE, IF or LOOP itself */
    /* A nest's reads leave out constants. The others' are their operands or ports, in order. */
    tw_slots reads, writes;
    int done;  /* when it is certain to be complete: a queued instruction's flush */
    int layer; /* a transfer's is the host's layer, or -1 for the model's inputs and outputs */
    const tw_nest *nests;
    int nest_count;
    int launch;
    tw_block *bodies[2];
    /* Alive only while an IF or a LOOP runs: its bodies' arena, then a loop's carried values. */
    int64_t scratch_bytes, scratch_offset;

    /* Set by loading. */
    tw_host_nest *prepared;
    void *machine;
    tw_tensor *operands, *results; /* as `reads` and `writes` */
    void **carried[2];             /* a loop's values, on even and on odd trips */
} tw_instruction;

typedef struct {
    int writers;     /* instructions; inputs, constants and fused nodes have none */
    int first, last; /* its live interval */
    bool kept;       /* readable after the run */
    int persists;    /* in a loop's body: the input that shares its place from trip to trip, or 0 */
    tw_id overwrites; /* the dead value whose place it takes, or TW_NONE */
    int64_t offset;   /* in the block's arena */
    void *address;    /* set by loading; an input's, by each run */
} tw_value_place;

struct tw_block {
    const tw_graph *graph;
    int64_t runs; /* in one run of the model; only the trips of a chip's loops count */
    TW_LIST(tw_instruction) instructions;
    tw_value_place *places; /* by node */
    int64_t arena_bytes, peak_alive_bytes;
    void **addresses; /* what a nest sees, by its part's numbers */
};

struct tw_tape {
    tw_arena *arena;
    tw_target target;
    tw_tape_summary summary;
    tw_block *block;

    /* Set by loading. */
    tw_cpu *cpu;
    tw_load_options loaded_with;
    uint8_t *memory;
    void *workspace; /* shared by all nests */
    bool is_loaded, has_run;
    int64_t trips; /* of loops, in the current run */
};

/* Marks the values of a loop's body that can persist, before it is placed. */
void tw_block_persist(tw_arena *arena, tw_block *body);

/* Finds the live intervals and gives each value and each scratch area its offset. */
void tw_block_place(tw_arena *arena, tw_block *block, bool reuses);

/* Bytes that each copy of a carried value takes up outside the body's arena. */
int64_t tw_carried_bytes(const tw_block *body, int index);

/* The time that the chip's host takes over an instruction that is not queued. Adds a note to
 * `assumed` for each loop whose trips it had to guess. */
double tw_host_seconds(tw_arena *arena, const tw_instruction *instruction, const tw_chip *chip,
                       tw_strings *assumed);

/* Gives a launch its program, the mapper's or else `substitute`, and verifies it. */
tw_status tw_launch_compile(tw_arena *arena, const tw_target *target, const tw_map_options *options,
                            tw_program *substitute, tw_launch *launch, tw_error *err);

#endif
