#include "base/percentile.h"

#include "base/integer.h"
#include "base/order.h"

#include <math.h>
#include <stdlib.h>

double tw_percentile(double *values, int64_t count, double percent) {
    qsort(values, (size_t)count, sizeof *values, tw_compare_doubles);
    return values[tw_max((int64_t)ceil(percent * (double)count / 100), 1) - 1];
}
