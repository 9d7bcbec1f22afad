/* The nodes that are a matrix and an offset. Spikes are sparse, so the matrix is taken by column.
 */
#ifndef TW_SNN_NIR_LINEAR_H
#define TW_SNN_NIR_LINEAR_H

#include "formats/nir/graph.h"

typedef struct {
    int index;
    double weight;
} tw_nir_term;

/* What one input element adds to the outputs, each at most once; returns how many. A node with no
 * weights passes the element on. */
int tw_nir_column(const tw_nir_node *node, int input, tw_nir_term *terms);

/* `terms` is scratch, of the node's size. */
void tw_nir_apply(const tw_nir_node *node, const double *input, double *output, tw_nir_term *terms);

#endif
