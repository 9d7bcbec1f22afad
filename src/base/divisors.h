/* Common divisors and multiples of positive numbers. */
#ifndef TW_BASE_DIVISORS_H
#define TW_BASE_DIVISORS_H

#include "base/integer.h"

static inline int64_t tw_greatest_divisor(int64_t a, int64_t b) {
    return b ? tw_greatest_divisor(b, a % b) : a;
}

/* Saturates. */
static inline int64_t tw_least_multiple(int64_t a, int64_t b) {
    return tw_mul_sat(a / tw_greatest_divisor(a, b), b);
}

#endif
