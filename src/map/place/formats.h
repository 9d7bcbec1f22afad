/* The formats in which a chip stores and multiplies a model's values. */
#ifndef TW_MAP_PLACE_FORMATS_H
#define TW_MAP_PLACE_FORMATS_H

#include "map/group/work.h"

/* By node. */
const tw_dtype *tw_stored_formats(tw_arena *arena, const tw_graph *graph,
                                  const tw_map_options *options);

/* A product whose operands are both narrow takes the array's rate for them, if that is higher. */
void tw_choose_narrow_precision(tw_map_work *work);

/* Says, of each constant whose format has scales, how its blocks lie. */
void tw_lay_out_blocks(tw_program *program, const tw_chip *chip);

#endif
