/* Executing a verified program: bytes move between modelled memories at the program's addresses. */
#ifndef TW_TILE_EXECUTE_H
#define TW_TILE_EXECUTE_H

#include "chip/chip.h"
#include "tile/program.h"

typedef struct tw_machine tw_machine;

typedef struct {
    bool exact_numerics; /* the same schedule with none of the chip's rounding */
    /* If set, called after the last stage that writes each buffer that holds a node. The elements
     * have the type in the `buffer` that it is given, which is never a packed one. Chips come in
     * order. */
    void (*observe)(void *context, const tw_buffer *buffer, int chip, const void *elements);
    void *context;
    /* If set, gives each constant buffer its value, in place of the program's graph. The value
     * lives in `arena` or longer, and has as many elements as the buffer. */
    tw_status (*constant)(void *context, tw_arena *arena, const tw_buffer *buffer, tw_tensor *value,
                          tw_error *err);
} tw_machine_options;

/* Sets up the memories and loads the constants. */
tw_status tw_machine_create(tw_arena *arena, tw_cpu *cpu, const tw_program *program,
                            const tw_chip *chip, const tw_machine_options *options,
                            tw_machine **machine, tw_error *err);

/* Tensors are in the order of the program's ports, and the caller provides the outputs' memory.
 * Allocates nothing. */
tw_status tw_machine_run(tw_machine *machine, const tw_tensor *inputs, const tw_tensor *outputs,
                         tw_error *err);

#endif
