/* The tables that the host program runs, and the same launches as JSON. */
#ifndef TW_TARGETS_TENSIX_METALIUM_TABLES_H
#define TW_TARGETS_TENSIX_METALIUM_TABLES_H

#include "targets/tensix/metalium/plan.h"

/* Each takes a plan for every stage of the program. */
void tw_print_model_tables(tw_text *text, const tw_program *program, const tw_chip *chip,
                           const tw_stage_plan *plans);
void tw_print_launches(tw_text *text, const tw_program *program, const tw_stage_plan *plans);

#endif
