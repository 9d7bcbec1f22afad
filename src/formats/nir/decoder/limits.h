/* The decoder's limits on its own time and memory, which grow with the work that it finds. */
#ifndef TW_FORMATS_NIR_DECODER_LIMITS_H
#define TW_FORMATS_NIR_DECODER_LIMITS_H

#include <stdint.h>

void tw_limit_decoder(int64_t file_bytes);

/* Before each item, with the bytes that its values will take. */
void tw_allow_for_item(int64_t bytes);

#endif
