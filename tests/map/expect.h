/* What must hold of every mapped program. A failure names the seed. */
#ifndef TW_TESTS_MAP_EXPECT_H
#define TW_TESTS_MAP_EXPECT_H

#include "base/random.h"
#include "chip/chip.h"
#include "tile/program.h"

#define PICK(random, ...)                              \
    ((const char *[]){__VA_ARGS__})[tw_random_between( \
        random, 0, TW_LENGTH(((const char *[]){__VA_ARGS__})) - 1)]

/* TW_SEEDS=FIRST,COUNT runs other seeds than the usual `count` from 0. */
uint64_t first_seed(uint64_t *count);

void expect_ok(tw_status status, uint64_t seed);
/* It computes what the plain evaluator does. */
void expect_values(const tw_graph *graph, const tw_program *program, const tw_chip *chip,
                   uint64_t seed);
/* It is no faster than the roofline, and timing's shortcuts change nothing. */
void expect_physical(const tw_program *program, const tw_chip *chip, uint64_t seed);

#endif
