/* A copy's region with as few axes as it needs, for a TOG's load or store. */
#ifndef TW_COMPAT_TOG_BOX_H
#define TW_COMPAT_TOG_BOX_H

#include "compat/tog/graph.h"
#include "sim/memory.h"

#define TW_TOG_BOX_AXES 16 /* as many as a region may have */

typedef struct {
    tw_tog_kind kind;
    int buffer, rank;
    int64_t offset, element_size;
    tw_access_axis axes[TW_TOG_BOX_AXES]; /* outermost first, with strides above 0 */
} tw_tog_box;

/* Sets all but the kind. Returns false if the region is empty or in a scratchpad. */
bool tw_tog_box_of(const tw_program *program, const tw_copy_op *copy, const tw_region *region,
                   const int64_t *values, tw_tog_box *box);

#endif
