/* A tile program as TOG kernels: one for each stage and each run of cores that do like work. */
#ifndef TW_COMPAT_TOG_LOWER_H
#define TW_COMPAT_TOG_LOWER_H

#include "compat/tog/launches.h"
#include "tile/program.h"

typedef struct {
    const tw_chip *chip;         /* that the program is for */
    const tw_tog_config *config; /* of the machine that runs the kernels */
    const int *cores;            /* the machine's, for each of the chip's; NULL if the same */
    const char *prefix;          /* of the kernels' names */
    tw_strings *warnings;
    int64_t shared_offset; /* keeps its shared memory apart from other programs' */
} tw_tog_lowering;

/* Appends to `steps`. The program is verified. */
tw_status tw_tog_lower(tw_arena *arena, const tw_program *program, const tw_tog_lowering *how,
                       tw_tog_steps *steps, tw_error *err);

#endif
