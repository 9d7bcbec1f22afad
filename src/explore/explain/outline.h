/* A stage of a tile program in a few lines. */
#ifndef TW_EXPLORE_EXPLAIN_OUTLINE_H
#define TW_EXPLORE_EXPLAIN_OUTLINE_H

#include "sim/result.h"
#include "tile/program.h"

/* Its loops and operations, each at its largest size. */
void tw_print_outline(tw_text *text, const tw_program *program, const tw_stage *stage);

/* Each buffer that outlives the stages, with its memory. `tally` gives the bytes that they move. */
void tw_print_operands(tw_text *text, const tw_program *program, const tw_ints *stages,
                       const tw_tally *tally);

#endif
