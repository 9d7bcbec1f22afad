/* An oracle for the verifier: it unrolls a small one-stage program and tries every interleaving. */
#ifndef TW_TESTS_TILE_INTERLEAVINGS_H
#define TW_TESTS_TILE_INTERLEAVINGS_H

#include "tile/program.h"

/* The first fault that any interleaving meets, or NULL. Takes up to 2 cores in a row, buffers of up
 * to 64 elements, and copies and vector operations whose regions have equal shapes. */
const char *fault_in_any_interleaving(tw_arena *arena, const tw_program *program);

#endif
