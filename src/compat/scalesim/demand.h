/* Which word each processing element (PE) on an edge of the array asks for at each step, in closed
 * form.
 *
 * A layer is the product O[pixels x filters] = A[pixels x depth] B[depth x filters]. Two of its
 * axes are cut into folds of the array's size, which run one after another, and the third streams.
 */
#ifndef TW_COMPAT_SCALESIM_DEMAND_H
#define TW_COMPAT_SCALESIM_DEMAND_H

#include "base/integer.h"
#include "compat/scalesim/config.h"
#include "compat/scalesim/topology.h"

/* A word past the edge of an operand, and a step after the last. */
#define TW_SS_BLANK INT64_C(-1)
#define TW_SS_NEVER INT64_MAX

typedef enum { TW_SS_PIXELS, TW_SS_DEPTH, TW_SS_FILTERS } tw_ss_axis;

typedef struct {
    const tw_ss_config *config;
    tw_ss_shape shape;
    int64_t out_height, out_width;
    int64_t window;    /* the depth before sparsity */
    int64_t extent[3]; /* by axis */
    tw_ss_axis row_axis, col_axis, streamed_axis;
    int64_t row_folds, col_folds, folds, fold_steps, steps;
    const int32_t *kept_by_filter; /* NULL without row-wise sparsity */
} tw_ss_folding;

/* One operand: a matrix with one axis across the PEs of an edge and the other along time. */
typedef struct {
    const tw_ss_folding *folding;
    tw_ss_operand operand;
    const tw_ss_buffer *buffer;
    tw_ss_axis across, along;
    int64_t pes, breadth, length; /* of the edge; of the matrix, across and along */
    int64_t delay;                /* steps from the start of a fold to the first word */
    int64_t skew;                 /* steps by which a PE follows its neighbour: 0 or 1 */
    /* An ifmap whose windows overlap or overhang: words repeat in the matrix or are blank. */
    bool irregular;
    /* Under row-wise sparsity, patches do not tell which words are read: ask step by step. */
    bool scattered;
    int64_t ports; /* addresses per step: the PEs, or for a scattered ifmap a block for each */
} tw_ss_demand;

/* One fold's part of a demand. At step `first_step + skew * pe + n`, for n below `count`, a PE
 * asks for the word at `first_pe + pe` across and `first + direction * n` along. */
typedef struct {
    int64_t first_step, skew, first_pe, pes, first, direction, count;
} tw_ss_patch;

/* Refuses a layer that is too large to simulate. */
tw_status tw_ss_fold(tw_arena *arena, const tw_ss_config *config, const tw_ss_shape *shape,
                     tw_ss_folding *folding, tw_error *err);
tw_ss_demand tw_ss_demand_of(const tw_ss_folding *folding, tw_ss_operand operand);
tw_ss_patch tw_ss_patch_of(const tw_ss_demand *demand, int64_t fold);

static inline int64_t tw_ss_patch_end(const tw_ss_patch *patch) {
    return patch->first_step + patch->count + patch->skew * (patch->pes - 1);
}

/* The words of a patch before a step. */
int64_t tw_ss_patch_words(const tw_ss_patch *patch, int64_t step);

/* These two count in the order of demand, with the words that overhang the input. */
int64_t tw_ss_words_before(const tw_ss_demand *demand, int64_t step);
int64_t tw_ss_step_of_word(const tw_ss_demand *demand, int64_t word);

/* The place in a filter of the weight at `depth`, counting the zeros that sparsity skips. */
static inline int64_t tw_ss_tap(const tw_ss_shape *shape, int64_t depth) {
    return shape->kept == shape->block ? depth
                                       : depth / shape->kept * shape->block + depth % shape->kept;
}

/* Without the operand's offset. */
int64_t tw_ss_address(const tw_ss_demand *demand, int64_t across, int64_t along);

typedef struct {
    int64_t across, along;
} tw_ss_cell;

/* Returns false if the port asks for nothing at this step of the patch's fold. */
bool tw_ss_cell_at(const tw_ss_demand *demand, const tw_ss_patch *patch, int64_t step, int64_t port,
                   tw_ss_cell *cell);
/* Fills an address for each port, and returns whether any is not blank. */
bool tw_ss_step_addresses(const tw_ss_demand *demand, int64_t step, int64_t *addresses);

#endif
