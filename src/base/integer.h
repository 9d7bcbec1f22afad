/* Integer arithmetic for sizes and counts. */
#ifndef TW_BASE_INTEGER_H
#define TW_BASE_INTEGER_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>

/* N:M, as of sparse weights. */
typedef struct {
    int64_t kept, of;
} tw_ratio;

static inline int64_t tw_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t tw_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* The divisor must be positive in these three. */
static inline int64_t tw_floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t tw_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b > 0);
}

static inline int64_t tw_round_up(int64_t a, int64_t multiple) {
    return tw_ceil_div(a, multiple) * multiple;
}

/* These two saturate at +-INT64_MAX, so that one limit check can follow a chain of them. */
static inline int64_t tw_add_sat(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
        return a < 0 ? -INT64_MAX : INT64_MAX;
    return sum;
}

static inline int64_t tw_mul_sat(int64_t a, int64_t b) {
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product) || product == INT64_MIN)
        return (a < 0) != (b < 0) ? -INT64_MAX : INT64_MAX;
    return product;
}

#endif
