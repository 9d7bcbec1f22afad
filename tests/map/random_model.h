/* Seeded graphs that mix every primitive a chip can run, in the orders that fusion finds hardest.
 */
#ifndef TW_TESTS_MAP_RANDOM_MODEL_H
#define TW_TESTS_MAP_RANDOM_MODEL_H

#include "graph/graph.h"

tw_graph *random_chip_model(uint64_t seed);

/* A tensor for each of the graph's inputs. */
tw_tensor *random_chip_inputs(const tw_graph *graph, uint64_t seed);

#endif
