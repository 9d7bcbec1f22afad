/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef TW_BASE_RANDOM_H
#define TW_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* start it at the seed */
} tw_random;

static inline uint64_t tw_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t tw_random_bits(tw_random *random) {
    return tw_mix(random->state += 0x9e3779b97f4a7c15U);
}

/* In [low, high], both included. */
static inline int64_t tw_random_between(tw_random *random, int64_t low, int64_t high) {
    return low + (int64_t)(tw_random_bits(random) % (uint64_t)(high - low + 1));
}

/* In [0, 1). */
static inline double tw_random_unit(tw_random *random) {
    return (double)(tw_random_bits(random) >> 11) * 0x1p-53;
}

static inline double tw_random_normal(tw_random *random) {
    double radius = sqrt(-2 * log(1 - tw_random_unit(random)));
    return radius * cos(2 * M_PI * tw_random_unit(random));
}

#endif
