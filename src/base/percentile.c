#include "base/percentile.h"

#include "base/integer.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double tw_percentile(double *values, int64_t count, double percent) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[tw_max((int64_t)ceil(percent * (double)count / 100), 1) - 1];
}
