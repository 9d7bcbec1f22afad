/* A verified tile program for a mesh chip as a CMake project for TT-Metalium 0.59.0. */
#ifndef TW_TARGETS_TENSIX_METALIUM_PROJECT_H
#define TW_TARGETS_TENSIX_METALIUM_PROJECT_H

#include "chip/chip.h"
#include "tile/program.h"

typedef struct {
    const char *path, *text; /* the path is within the project */
} tw_project_file;

typedef struct {
    TW_LIST(tw_project_file) files;
    int kernels;
    tw_ints element_stages; /* those with a copy that is not of whole tiles */
} tw_metalium_project;

/* All but the data, or else the layer and the part of it that cannot be printed. */
tw_status tw_metalium_project_of(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                                 tw_metalium_project *project, tw_error *err);

/* Where the host program looks for row-major f32 values. */
const char *tw_metalium_input_path(tw_arena *arena, int input);
const char *tw_metalium_expected_path(tw_arena *arena, int output);
const char *tw_metalium_constant_path(tw_arena *arena, int buffer);

#endif
