/* Where a tile program rounds, read from the types of its buffers and products. */
#ifndef TW_HOST_CHECK_ROUNDING_H
#define TW_HOST_CHECK_ROUNDING_H

#include "host/target.h"

/* Of the stages that lead from stored values to the next one. Each type and each step, as
 * tw_rounding_step gives it, is the coarsest of its kind. */
typedef struct {
    int stage;                /* the last of them, or -1 */
    tw_dtype precision;       /* that the arrays round their factors to */
    bool is_mixed;            /* some products have a finer one */
    bool has_vector_products; /* as a depthwise convolution may be, which is then not rounded */
    tw_dtype link;            /* in which a factor passes from an earlier work of the stage */
    double sum_step;          /* of what the arrays write */
    double passed_step;       /* of what the vector unit reads */
    double hidden_step; /* of what they leave in memory for each other, such as partial sums */
} tw_stage_rounding;

typedef struct {
    tw_dtype stored; /* the node's own type, unless a buffer has it in another */
    bool has_buffer;
    bool is_piece;                    /* it is read from the buffer of a value that holds it */
    bool has_pieces;                  /* several stages write it */
    tw_block_lines lines;             /* of a packed format */
    const tw_stage_rounding *made_by; /* never NULL */
} tw_value_rounding;

typedef struct {
    tw_value_rounding *values; /* by node of the launch's graph */
    tw_table reads;
} tw_rounding;

/* With `exact_numerics` only the model's own types round. */
tw_rounding tw_survey_rounding(tw_arena *arena, const tw_launch *launch, bool exact_numerics);

void tw_add_rounding(tw_stage_rounding *sum, const tw_stage_rounding *other);

/* Whether it is certain that the one value is made from the other as it lies in memory. */
bool tw_is_read_for(const tw_rounding *rounding, tw_id made, tw_id read);

#endif
