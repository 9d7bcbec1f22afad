/* Tile programs from text, on a roomy chip. */
#ifndef TW_TESTS_TILE_PROGRAMS_H
#define TW_TESTS_TILE_PROGRAMS_H

#include "chip/chip.h"
#include "support/test.h"
#include "tile/program.h"

extern const tw_chip tile_test_chip;

/* c[10,7] = relu(a[10,9] * b[9,7]) in double-buffered blocks of 4, on two cores. */
extern const char tile_test_gemm[];

/* Core 0 sends each of the four blocks of `in` to all three cores, which store them. */
extern const char tile_test_multicast[];

tw_program *tile_test_parse(const char *text);

/* The text with the first `old`, which must be there, replaced. */
const char *tile_test_edit(const char *text, const char *old, const char *replacement);

#endif
