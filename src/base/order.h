/* Rising orders for qsort and bsearch. */
#ifndef TW_BASE_ORDER_H
#define TW_BASE_ORDER_H

#include <stdint.h>

static inline int tw_compare_int64s(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static inline int tw_compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

#endif
