/* What the files that read a decoder's configuration share. The first fault sticks, and from then
 * on every call gives its fallback, or 1 for a size that has none. */
#ifndef TW_MODELS_LANGUAGE_READER_H
#define TW_MODELS_LANGUAGE_READER_H

#include "models/language/config.h"
#include "models/language/keys.h"

enum {
    TW_LM_MOST_BLOCKS = 1024,
    TW_LM_MOST_HEADS = 4096,
    TW_LM_LARGEST_HEAD = 4096,
    TW_LM_WIDEST = 1 << 20
};

typedef struct {
    tw_arena *arena;
    const tw_json *root; /* the keys that the family lists, with its defaults */
    const tw_json *file; /* as they were given */
    const tw_lm_config *config;
    tw_error *err;
    tw_status status;
} tw_lm_reader;

/* reader.c. `names` are the spellings of one key, between spaces; the first with a value counts. */
tw_json tw_lm_find(const tw_lm_reader *r, const char *names);
bool tw_lm_lists(const tw_lm_reader *r, const char *names); /* whether the family reads it at all */
void tw_lm_reject(tw_lm_reader *r, const char *names, const char *format, ...) TW_PRINTF(3);
void tw_lm_reject_at(tw_lm_reader *r, const tw_json *key, const char *cause);

int64_t tw_lm_whole_at(tw_lm_reader *r, tw_json key, int64_t least, int64_t most, int64_t fallback);
int64_t tw_lm_whole(tw_lm_reader *r, const char *names, int64_t least, int64_t most,
                    int64_t fallback);
/* At least 1. With a fallback of 0, the key is required. */
int64_t tw_lm_size(tw_lm_reader *r, const char *names, int64_t most, int64_t fallback);
bool tw_lm_flag(tw_lm_reader *r, const char *names, bool fallback);
double tw_lm_real(tw_lm_reader *r, const char *names, double fallback);              /* positive */
int tw_lm_choice(tw_lm_reader *r, tw_json key, const char *const *words, int count); /* or 0 */

/* read_blocks.c: how many there are, and of what kinds. */
void tw_lm_read_blocks(tw_lm_reader *r, tw_lm_config *config);
/* read_mixers.c: attention and recurrences. */
void tw_lm_read_mixers(tw_lm_reader *r, tw_lm_config *config);
/* rotation.c: for sliding blocks or the others, whose heads offer `size` numbers to rotate. */
void tw_lm_read_rotation(tw_lm_reader *r, bool slides, int64_t size, tw_lm_rotation *rotation);

#endif
