/* A command stream as text: `STIMULUS core=0 neuron=3 current=1200`. A line with ranges or lists,
 * as in `neuron=0..2 current=7/8/9`, is a command for each of their values. */
#ifndef TW_SNN_N1_LISTING_H
#define TW_SNN_N1_LISTING_H

#include "snn/n1/commands.h"

/* As a file, in either form. */
enum { TW_N1_LARGEST_STREAM = 1 << 30 };

/* Of a checked command, without a line end. */
void tw_n1_print_command(tw_text *text, const uint8_t *command);

/* Prints from `*offset`, which it advances, until the text has `enough` bytes or the stream ends.
 * Errors begin with the byte offset. */
tw_status tw_n1_list(tw_text *text, tw_bytes stream, size_t *offset, size_t enough, tw_error *err);

/* Reads a stream: as a listing if the name ends in .n1, and otherwise as bytes. */
tw_status tw_n1_read_stream(tw_arena *arena, const char *path, tw_bytes *stream, tw_error *err);

#endif
