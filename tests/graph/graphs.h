/* Graphs for tests: parsed from text or drawn at random, and run by the evaluator. */
#ifndef TW_TESTS_GRAPH_GRAPHS_H
#define TW_TESTS_GRAPH_GRAPHS_H

#include "base/random.h"
#include "graph/build.h"
#include "support/test.h"

tw_builder test_builder(void);

/* Reads what tw_print_graph writes, but for control flow. Types that follow from the operands, and
 * lines that start with '#', are ignored. */
tw_graph *test_parse_graph(const char *text);
const char *test_graph_text(const tw_graph *graph);

/* A few f64 primitives of every kind but control, in any order, with one output. */
tw_graph *test_random_graph(uint64_t seed);

tw_tensor test_tensor(tw_type type, const double *values);
double test_element(const tw_tensor *tensor, int64_t index);
tw_tensor *test_random_inputs(const tw_graph *graph, uint64_t seed);
tw_tensor *test_evaluate(const tw_graph *graph, const tw_tensor *inputs);
int test_count_ops(const tw_graph *graph, tw_op op); /* those that depend on an input */

/* Within `tolerance` of the largest wanted magnitude, or of 1. */
bool test_is_close(const tw_tensor *got, const tw_tensor *wanted, double tolerance);

#endif
