/* Building a work step by step, partly from the formulas of others. */
#ifndef TW_MAP_GROUP_DRAFT_H
#define TW_MAP_GROUP_DRAFT_H

#include "map/group/work.h"

typedef struct {
    tw_map_work work; /* its axes may change until it is finished */
    tw_work_operand factors[2], inputs[TW_MOST_OPERANDS], outputs[TW_MOST_OPERANDS];
    int input_count, output_count;
    tw_step steps[TW_MAX_STEPS];
    int step_count;
    bool is_too_large;
} tw_work_draft;

/* Has the axes of `like`. A product keeps its factors, and its sums are step 0. */
void tw_draft_product(tw_work_draft *draft, const tw_map_work *like);
/* Has only the first `rank` axes of `like`. */
void tw_draft_formula(tw_work_draft *draft, const tw_map_work *like, int rank);

/* These return the new step. */
int tw_draft_step(tw_work_draft *draft, tw_step step);
int tw_draft_load(tw_work_draft *draft, const tw_work_operand *operand, tw_dtype as);
int tw_draft_number(tw_work_draft *draft, double value);
int tw_draft_map(tw_work_draft *draft, tw_fn fn, int x, int y); /* of x's type; y may be unused */
int tw_draft_reduce(tw_work_draft *draft, tw_reduction reduction, int x);
void tw_draft_store(tw_work_draft *draft, const tw_work_operand *operand, int value);

/* Another work's formula, and which of its steps the draft has already. */
typedef struct {
    const tw_map_work *work;
    const int *axes;          /* by its axis, the draft's or -1; NULL if they are the same */
    int copies[TW_MAX_STEPS]; /* plus one; setting one puts that step in the place of the source's
                               */
} tw_draft_source;

/* Copies a step, and first those that it needs. */
int tw_draft_copy(tw_work_draft *draft, tw_draft_source *source, int step);
void tw_draft_copy_stores(tw_work_draft *draft, tw_draft_source *source);

/* Gives false if it has too many steps or operands. */
bool tw_draft_end(tw_arena *arena, tw_work_draft *draft, tw_map_work *work);

/* What a load or a store names. NULL for a product's sums. */
const tw_work_operand *tw_step_operand(const tw_map_work *work, const tw_step *step);

#endif
