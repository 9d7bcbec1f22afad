/* The tape: the host's program for a graph, which also launches the chip's programs.
 *
 * Compiling, listing and timing read no weights and allocate no tensors. Loading does both, and
 * after it a run allocates nothing. */
#ifndef TW_HOST_TAPE_H
#define TW_HOST_TAPE_H

#include "base/text.h"
#include "host/target.h"

typedef struct tw_tape tw_tape;

/* Zeroed options give the fastest tape for the host alone. */
typedef struct {
    const tw_chip *chip;     /* NULL for the host alone; must outlive the tape */
    const tw_target *target; /* may be NULL */
    tw_map_options map;      /* its fusion policy also holds on the host */
    /* Programs from text, which replace the mapper's, one for each launch. Their buffers' nodes
     * name the constants of the launch's graph. */
    tw_program *const *substitutes;
    int substitute_count;
    /* Nodes whose values stay readable after a run, besides the outputs. */
    const tw_id *watched;
    int watched_count;
    bool no_reuse; /* gives every value bytes of its own */
} tw_tape_options;

/* The graph is already optimised, and must outlive the tape. Every launch is verified. */
tw_status tw_tape_compile(tw_arena *arena, const tw_graph *graph, const tw_tape_options *options,
                          tw_tape **tape, tw_error *err);

/* Follows the chip's work. Launches are numbered as in the summary, and nodes as in their graphs.
 */
typedef struct {
    void (*start)(void *context, int launch, const tw_tensor *inputs);
    /* A value that the chip has stored, in the element type that it has there. */
    void (*store)(void *context, int launch, tw_id node, const tw_tensor *value);
    tw_status (*finish)(void *context, int launch, const tw_tensor *outputs, tw_error *err);
    void *context;
} tw_launch_observer;

typedef struct {
    bool exact_numerics; /* the chip's schedule with none of its rounding */
    bool poisons;        /* fills the arena with NaNs before each run, to expose stale reads */
    bool any_sizes; /* the caller sees to sizes that differ from the graph's: see tw_tape_size */
    const tw_launch_observer *observer; /* may be NULL; must outlive the tape */
} tw_load_options;

/* Reads and packs the weights and allocates the arena, in the tape's own arena. Call it once,
 * before the first run. `cpu` must outlive the tape. */
tw_status tw_tape_load(tw_tape *tape, tw_cpu *cpu, const tw_load_options *options, tw_error *err);

/* Tensors are in the graph's order, and the inputs' types are checked. `outputs` receives tensors
 * that stay valid until the next run; one may point at an input. Inputs are never written, and may
 * not point at the previous run's outputs. */
tw_status tw_tape_run(tw_tape *tape, const tw_tensor *inputs, tw_tensor *outputs, tw_error *err);

/* The latest run's value of an output or a watched node. Any other node is an error. */
tw_status tw_tape_read(const tw_tape *tape, tw_id node, tw_tensor *value, tw_error *err);

/* What the latest run made the graph's size `index`. Unless the tape is loaded for any sizes, a run
 * in which one differs from the graph's fails. */
int64_t tw_tape_size(const tw_tape *tape, int index);

/* Each launch, each transfer on the host link, and the host's work. Layers on the host are listed
 * as such; the notes say why they are there. */
tw_status tw_tape_time(tw_arena *arena, const tw_tape *tape, const tw_timing_options *options,
                       tw_result *result, tw_error *err);

/* The same programs, verified on another chip of their family. The copy can be timed but not
 * loaded, and depends on the tape, which is left as it is. */
tw_status tw_tape_move_to(tw_arena *arena, const tw_tape *tape, const tw_chip *chip,
                          const tw_tape **moved, tw_error *err);

typedef struct {
    int layer;          /* in the graph's layers */
    const char *reason; /* why the chip cannot run it */
} tw_host_layer;

typedef TW_LIST(tw_host_layer) tw_host_layers;

typedef struct {
    const tw_graph *graph;
    const tw_chip *chip;
    TW_LIST(tw_launch) launches; /* in order */
    tw_host_layers host_layers;  /* empty without a chip */
    int64_t arena_bytes;         /* of the host */
    int64_t peak_alive_bytes;    /* the least that any arena could be */
} tw_tape_summary;

const tw_tape_summary *tw_tape_summarise(const tw_tape *tape);

/* The numbered instructions, the totals, and each node's place. */
void tw_tape_print(tw_text *text, const tw_tape *tape);
/* A row for each node, separated by ';'. */
void tw_tape_print_state(tw_text *text, const tw_tape *tape);

#endif
