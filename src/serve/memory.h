/* The DRAM that a program takes. */
#ifndef TW_SERVE_MEMORY_H
#define TW_SERVE_MEMORY_H

#include "tile/program.h"

/* The bytes that its DRAM buffers cover, of the roles whose bits (1 << role) are set. */
int64_t tw_dram_bytes(tw_arena *scratch, const tw_program *program, unsigned roles);

#endif
