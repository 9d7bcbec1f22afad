/* Graphs and runs that the tape's tests share. */
#ifndef TW_TESTS_TAPE_FIXTURES_H
#define TW_TESTS_TAPE_FIXTURES_H

#include "graph/graphs.h"
#include "host/tape.h"

tw_id tape_matrix(tw_builder *b, const char *name, int64_t rows, int64_t columns);

/* Square matrices through views, products, reductions and sorts, with fan-out and dead branches. */
const tw_graph *tape_random_graph(tw_random *random);
tw_tensor *tape_random_inputs(tw_random *random, const tw_graph *graph);

/* Compiled and loaded, with its arena poisoned before each run and no rounding on a chip. */
tw_tape *tape_ready(const tw_graph *graph, const tw_tape_options *options);
/* Copies of the outputs. */
tw_tensor *tape_outputs(tw_tape *tape, const tw_tensor *inputs);

void assert_tensors_close(const tw_tensor *got, const tw_tensor *wanted, double tolerance);
/* Against the evaluator, which has no fusion and no plan. */
void assert_tape_is_right(tw_tape *tape, const tw_tensor *inputs);

#endif
