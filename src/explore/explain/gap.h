/* The way from a layer's roofline to its cycles, as parts that add up. */
#ifndef TW_EXPLORE_EXPLAIN_GAP_H
#define TW_EXPLORE_EXPLAIN_GAP_H

#include "report/report.h"

enum { TW_GAP_PARTS = 8 };

/* `least_bytes` are those of the model's inputs, weights and outputs that the layer must move. */
void tw_split_gap(const tw_result *result, const tw_tally *tally, int64_t least_bytes,
                  tw_figure parts[TW_GAP_PARTS]);

#endif
