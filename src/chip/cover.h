/* Covering a set of cores with rectangles. */
#ifndef TW_CHIP_COVER_H
#define TW_CHIP_COVER_H

#include "base/list.h"

#include <stdbool.h>

/* Both corners are included. */
typedef struct {
    int x0, y0, x1, y1;
} tw_rectangle;

typedef TW_LIST(tw_rectangle) tw_rectangles;

/* The fewest disjoint rectangles that hold exactly the cores for which `cores[y * width + x]` is
 * set, in the order of their first cores. */
tw_rectangles tw_cover(tw_arena *arena, const bool *cores, int width, int height);

#endif
