#include "formats/nir/heaps.h"

#include <string.h>

/* A heap and each object in it start with 8 bytes and a size, padded to a multiple of 8. An
 * object's first 2 bytes are its number. Number 0 is free space, whose size includes its header. */
enum { SIZE_AT = 8, HEADER = 16, ALIGNMENT = 8 };

static uint64_t little_endian(const uint8_t *bytes, size_t count) {
    uint64_t value = 0;
    while (count-- > 0)
        value = value << 8 | bytes[count];
    return value;
}

static bool is_sound(const uint8_t *heap, size_t room, size_t length_bytes) {
    uint64_t end = room < HEADER ? UINT64_MAX : little_endian(heap + SIZE_AT, length_bytes);
    if (end > room)
        return false;
    for (uint64_t at = HEADER, size; at + HEADER <= end; at += size) {
        size = little_endian(heap + at + SIZE_AT, length_bytes);
        if (size < end && little_endian(heap + at, 2) != 0)
            size = HEADER + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (size < HEADER || size > end - at)
            return false;
    }
    return true;
}

tw_status tw_h5_check_heaps(tw_bytes file, size_t length_bytes, tw_error *err) {
    static const uint8_t mark[SIZE_AT] = {'G', 'C', 'O', 'L', 1};
    if (length_bytes > HEADER - SIZE_AT)
        return tw_fail(err, TW_UNSUPPORTED, "sizes of %zu bytes are not supported", length_bytes);
    const uint8_t *end = file.data + file.size;
    for (const uint8_t *at = file.data; (at = memmem(at, (size_t)(end - at), mark, sizeof mark));
         at += sizeof mark)
        if (!is_sound(at, (size_t)(end - at), length_bytes))
            return tw_fail(err, TW_BAD_INPUT, "the table of strings at byte %td is damaged",
                           at - file.data);
    return TW_OK;
}
