#include "base/list.h"

#include <limits.h>
#include <string.h>

void *tw_list_grow(tw_arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    int64_t wanted = count < 2 ? 4 : 2 * (int64_t)count;
    void *grown = tw_alloc(arena, wanted <= INT_MAX ? wanted : INT64_MAX, size);
    *capacity = (int)wanted;
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}
