/* Where relays or twins carry the synapses, a core pays one helper for each source that it hears,
 * wherever that source is. So neurons belong together if they share sources, which a cut through
 * the fewest synapses does not see. */
#ifndef TW_SNN_N1_GROW_H
#define TW_SNN_N1_GROW_H

#include "snn/n1/problem.h"

/* Whether most synapses are of that kind, and no two neurons must share a core. */
bool tw_n1_suits_growing(const tw_n1_problem *problem);

/* Fills one part after another, always with the neuron that brings the fewest new sources. Returns
 * the parts, of which the last of `most_parts` takes all that is left. */
int tw_n1_grow_parts(tw_arena *arena, const tw_n1_problem *problem, int most_parts, int *part);

#endif
