/* A verified tile program for a mesh chip as a CMake project for TT-Metalium 0.59.0. */
#ifndef TW_TARGETS_TENSIX_METALIUM_PROJECT_H
#define TW_TARGETS_TENSIX_METALIUM_PROJECT_H

#include "chip/chip.h"
#include "tile/program.h"

#define TW_MOST_EXACT (1 << 24) /* of the integers that the kernels hold, as f32 */

typedef struct {
    const char *path, *text; /* the path is within the project */
} tw_project_file;

typedef struct {
    TW_LIST(tw_project_file) files;
    int kernels;
    bool lacks_l1; /* after a failure: that is its cause */
    /* What the kernels were printed from: the given program, with the copies that make whole tiles
     * of its operands, and the time of those that go in pieces. */
    const tw_program *program;
} tw_metalium_project;

/* All but the data, or else the layer and the part of it that cannot be printed. */
tw_status tw_metalium_project_of(tw_arena *arena, const tw_program *mapped, const tw_chip *chip,
                                 tw_metalium_project *project, tw_error *err);

/* Where the host program looks for row-major f32 values. */
const char *tw_metalium_input_path(tw_arena *arena, int input);
const char *tw_metalium_expected_path(tw_arena *arena, int output);
const char *tw_metalium_constant_path(tw_arena *arena, int buffer);

#endif
