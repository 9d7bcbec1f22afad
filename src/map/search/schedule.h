/* A schedule, and the loops and rings that follow from it. The estimate and the emitter both read
 * these, so they cannot disagree on what is held when. */
#ifndef TW_MAP_SEARCH_SCHEDULE_H
#define TW_MAP_SEARCH_SCHEDULE_H

#include "map/group/group.h"
#include "sim/memory.h"

#include <math.h>

#define TW_RING_ALIGNMENT 8
#define TW_MOST_LOOPS (2 * TW_MAX_AXES) /* an axis may have a shared loop and one of its own */

/* How cores come by a product's factors. All but the first and the last are a mesh's. */
typedef enum {
    TW_SPLIT_REUSE, /* each reads its own */
    TW_SPLIT_A,     /* they share n, and the first sends a to all */
    TW_SPLIT_B,     /* they share m, and the first sends b to all */
    TW_SPLIT_2D,    /* x goes with n and y with m; a is sent along rows, and b down columns */
    TW_SPLIT_2D_RELAY,
    TW_SPLIT_SHARED_READS, /* the first of those that need the same block reads it for all */
    TW_SPLIT_COUNT
} tw_split;

/* The loops of a group, which lie outside each work's own. */
typedef struct {
    int64_t cores;
    int64_t along[TW_MAX_AXES]; /* a core's trips, by shared loop */
    /* By loop: the tiles in a row that take one bound of a mask, so that their trips are alike. */
    int64_t alike[TW_MAX_AXES];
    int products;    /* among the works; each has an equal part of the array's own buffers */
    unsigned loops;  /* those that are written as loops */
    double fullness; /* the share of all tiles that ragged ends and a mask leave */
} tw_shared_trips;

typedef struct {
    const tw_shared_trips *shared; /* NULL for a work that is alone */
    int64_t span[TW_MAX_AXES];     /* a core's share of each loop axis; in a group, a tile's */
    int64_t block[TW_MAX_AXES];    /* what one operation covers */
    tw_side order[TW_SIDE_COUNT];  /* outermost first; k is last unless partial sums spill */
    tw_split split;
    unsigned tiled;       /* the work's, or none if whole tiles do not fit */
    int packs_into_shard; /* the sums are cast as they go to a resident result, which saves a ring
                           */
    int input_slots, output_slots;
} tw_schedule;

typedef struct {
    int64_t cores;
    int64_t trips[TW_MAX_AXES];           /* by axis, within a span */
    int loop_count, loops[TW_MOST_LOOPS]; /* the axes with several trips, outermost first */
    int shared_loops;                     /* how many of them are the group's */
    int tile_loops;                    /* how many are outside an output tile; the others fill it */
    int64_t visits[TW_MOST_LOOPS + 1]; /* how often the inside of that many loops is reached */
} tw_loops;

typedef struct {
    bool exists; /* otherwise operations use the value where it lives */
    int level;   /* how many loops are outside it */
    int slots;
    tw_dtype dtype;
    int64_t elements;
    tw_memory own_buffer; /* unless it is in the scratchpad; read it with tw_ring_memory */
} tw_ring;

static inline tw_memory tw_ring_memory(const tw_ring *ring) {
    return tw_is_in_core(ring->own_buffer) ? ring->own_buffer : TW_SCRATCHPAD;
}

tw_loops tw_loops_of(const tw_map_work *work, const tw_schedule *schedule);

/* A size along an axis, with the padding that it has in a slot. */
int64_t tw_padded_size(const tw_schedule *schedule, int axis, int64_t size);

/* A full block of an operand as it lies at home, with an entry for each dimension. */
void tw_block_axes(const tw_map_work *work, const tw_schedule *schedule,
                   const tw_work_operand *operand, tw_access_axis *axes);

/* The mean size of the blocks along some axes, as a share of a full one. */
double tw_fullness(const tw_schedule *schedule, const tw_loops *loops, unsigned axes);

tw_ring tw_operand_ring(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                        const tw_work_operand *operand);
/* It does not exist where the array writes straight to the output or to the output's ring. */
tw_ring tw_accumulator_ring(const tw_map_work *work, const tw_schedule *schedule,
                            const tw_loops *loops);
int64_t tw_ring_bytes(const tw_ring *ring);

/* Strides by axis: of the dimensions in a ring's slot, and then of the loops that walk those
 * dimensions. */
void tw_slot_strides(const tw_map_work *work, const tw_schedule *schedule,
                     const tw_work_operand *operand, int64_t *strides);
void tw_loop_strides(const tw_map_work *work, const tw_work_operand *operand, int64_t *strides);

typedef struct {
    double cycles;
    double matrix, vector, memory, loading; /* how long each is busy */
    double ramps;           /* the first loads and the last store, which nothing overlaps */
    double latency;         /* from the last operation of a tile until its result can be read */
    bool wants_slots;       /* more of them would be faster */
    bool uses_slow_network; /* to read the DRAM of a mesh */
    int64_t bytes;          /* of scratchpad; the search fills it in */
} tw_estimate;

/* Of the scratchpad. */
int64_t tw_schedule_bytes(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_loops *loops);
/* Whether the rings that lie in the weights and the accumulators fit them. */
bool tw_fits_buffers(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops);

/* Good enough to rank schedules; the simulator then decides among the best. */
tw_estimate tw_estimate_of(const tw_map_work *work, const tw_schedule *schedule,
                           const tw_loops *loops);

/* What the units take for one block, whatever the loops' order and the slots. Each is worked out
 * when it is first needed; until then it is not busy. */
typedef struct {
    tw_cost matrix, formula;
} tw_block_costs;

tw_estimate tw_estimate_with(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_loops *loops, tw_block_costs *costs);

/* The same on a mesh, given the time for which its one compute engine is busy. */
tw_estimate tw_mesh_estimate(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_loops *loops, double compute);

/* Whether a product's last summed axis is the array's k. Where taps do not join it, a convolution
 * of one channel has none, and takes a pass for each tap like any other. */
bool tw_has_depth(const tw_map_work *work);

/* A product's full block, and one run of the formula. */
tw_matmul_shape tw_block_shape(const tw_map_work *work, const tw_schedule *schedule);
tw_cost tw_formula_cost(const tw_map_work *work, const tw_schedule *schedule);

static inline double tw_busiest(const tw_estimate *estimate) {
    return fmax(fmax(estimate->matrix, estimate->vector), estimate->memory);
}

/* Of two schedules that take about as long, the one that moves less, or by the faster way, is
 * better. */
static inline double tw_merit(double cycles, const tw_estimate *estimate) {
    return cycles * (estimate->uses_slow_network ? 1.01 : 1) + estimate->memory / 100;
}

/* The size at which the chip's units are full along an axis. */
int64_t tw_granule(const tw_map_work *work, int axis);

#endif
