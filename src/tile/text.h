/* The tile program as text, which parses back to the same program. */
#ifndef TW_TILE_TEXT_H
#define TW_TILE_TEXT_H

#include "base/text.h"
#include "tile/program.h"

void tw_program_print(tw_text *text, const tw_program *program);

/* `path` is only for messages. */
tw_status tw_program_parse(tw_arena *arena, const char *path, const char *text,
                           tw_program **program, tw_error *err);

#endif
