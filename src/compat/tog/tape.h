/* A tape's launches as TOG kernels. */
#ifndef TW_COMPAT_TOG_TAPE_H
#define TW_COMPAT_TOG_TAPE_H

#include "compat/tog/lower.h"
#include "host/tape.h"

/* Its layers on the host are left out, with a warning. `model` is its name in messages. */
tw_status tw_tog_lower_tape(tw_arena *arena, const char *model, const tw_tape *tape,
                            const tw_tog_lowering *how, tw_tog_steps *steps, tw_error *err);

#endif
