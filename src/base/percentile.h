/* Percentiles of a sample. */
#ifndef TW_BASE_PERCENTILE_H
#define TW_BASE_PERCENTILE_H

#include <stdint.h>

/* The least value that `percent` of them do not exceed (the nearest rank). Sorts the values, of
 * which there must be at least one. */
double tw_percentile(double *values, int64_t count, double percent);

#endif
