/* Seeded operands, and every SIMD level, for the kernels' property tests. */
#ifndef TW_TESTS_KERNELS_SAMPLES_H
#define TW_TESTS_KERNELS_SAMPLES_H

#include "base/random.h"
#include "kernels/cpu.h"

extern const tw_simd sample_wide_level;

typedef struct {
    int count;
    tw_cpu *alone[TW_SIMD_LEVELS + 1], *threaded[TW_SIMD_LEVELS + 1];
} sample_levels;

sample_levels sample_all_levels(tw_arena *arena);

/* An operand and all the memory that it spans. */
typedef struct {
    tw_operand operand;
    char *memory;
    int64_t elements;
} sample;

#define SAMPLE_PICK(random, ...)                   \
    ((const int[]){__VA_ARGS__}[tw_random_between( \
        random, 0, sizeof((int[]){__VA_ARGS__}) / sizeof(int) - 1)])

tw_dtype sample_dtype(tw_random *random);

/* Strides over the axes in `axes`, a bit each: often row-major, else permuted, spaced, reversed or
 * unaligned. Floats are quarters in [-4, 4], so that sums are exact; integers take any value. */
sample sample_operand(tw_arena *arena, tw_random *random, const tw_box *box, unsigned axes,
                      tw_dtype dtype);
sample sample_clone(tw_arena *arena, const sample *original);

/* Compares all the memory, to `tolerance` times (1 + size). NaNs equal one another. */
void sample_expect(const sample *got, const sample *wanted, double tolerance, const tw_cpu *cpu,
                   int seed);

#endif
