/* A result file that may be too large to hold, and is written in chunks. No other file may be
 * started until its last chunk is flushed. */
#ifndef TW_SNN_ACTIONS_CHUNKED_H
#define TW_SNN_ACTIONS_CHUNKED_H

#include "base/env.h"

typedef struct {
    tw_outputs *files; /* NULL without a folder for results, and then the text is dropped */
    tw_text text;
} tw_chunked_file;

enum { TW_CHUNK_BYTES = 1 << 16 };

tw_status tw_open_chunked(const tw_env *env, const char *name, const char *heading,
                          tw_chunked_file *file, tw_error *err);
/* Ends a line with numbers, between commas. */
void tw_put_numbers(tw_chunked_file *file, const int64_t *numbers, int count);
/* Writes the text out once it fills a chunk. */
tw_status tw_flush_if_full(tw_chunked_file *file, tw_error *err);
tw_status tw_flush_chunk(tw_chunked_file *file, tw_error *err);

#endif
