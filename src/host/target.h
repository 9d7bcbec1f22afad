/* What the tape asks of a chip. A target with its own instruction set fills in the hooks that it
 * needs, and any that it leaves NULL is the tile program's own. */
#ifndef TW_HOST_TARGET_H
#define TW_HOST_TARGET_H

#include "map/map.h"
#include "shard/shard.h"
#include "sim/simulate.h"
#include "tile/execute.h"

/* One program of the chip. */
typedef struct {
    const tw_chip *chip;
    const tw_graph *graph; /* its part of the model: the model itself if the chip runs it all */
    int64_t runs;          /* in one run of the model: more than 1 in the body of a loop */
    tw_program *program;
    const tw_trials *trials; /* NULL, or what the mapper has timed on this chip */
    void *lowered;           /* the target's own form of the program, if it has one */
    /* On several chips the program has a graph of its own. This says what each of its nodes holds
     * of the launch's; on one chip it is NULL. */
    const tw_held_piece *pieces;
} tw_launch;

/* The node of the launch's graph that a buffer holds, whole or a chip's piece of it; or TW_NONE. */
static inline tw_id tw_node_held_by(const tw_launch *launch, const tw_buffer *buffer) {
    if (launch->pieces && buffer->node != TW_NONE)
        return launch->pieces[buffer->node].node;
    /* Later nodes are constants that the mapper has derived. */
    return buffer->node < launch->graph->nodes.count ? buffer->node : TW_NONE;
}

typedef struct {
    /* NULL if the chip can compute the node, and otherwise the reason why not. */
    const char *(*refusal)(const tw_graph *graph, tw_id id, const tw_chip *chip);
    /* Sets the launch's program, whose ports are its graph's. */
    tw_status (*map)(tw_arena *arena, tw_launch *launch, const tw_map_options *options,
                     tw_error *err);
    /* Also sees a program that the user substituted, so it may set `lowered`. */
    tw_status (*verify)(tw_arena *arena, tw_launch *launch, tw_error *err);
    /* These two go together, as tw_machine_create and tw_machine_run do. */
    tw_status (*load)(tw_arena *arena, tw_cpu *cpu, const tw_launch *launch,
                      const tw_machine_options *options, void **machine, tw_error *err);
    tw_status (*execute)(void *machine, const tw_tensor *inputs, const tw_tensor *outputs,
                         tw_error *err);
    tw_status (*time)(tw_arena *arena, const tw_launch *launch, const tw_timing_options *options,
                      tw_result *result, tw_error *err);
} tw_target;

/* `target`, which may be NULL, with every hook filled in. */
tw_target tw_target_complete(const tw_target *target);

#endif
