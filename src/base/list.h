/* Growable arrays on an arena. A zeroed list is empty. Growing moves the items. */
#ifndef TW_BASE_LIST_H
#define TW_BASE_LIST_H

#include "base/arena.h"

#define TW_LIST(type)        \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

/* Appends a value, which must not itself read or change the list. */
#define TW_PUSH(arena, list, ...)                                                                 \
    ((list).items =                                                                               \
         tw_list_grow(arena, (list).items, (list).count, &(list).capacity, sizeof *(list).items), \
     (list).items[(list).count++] = (__VA_ARGS__))

#define TW_LAST(list) ((list).items[(list).count - 1])
#define TW_LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

typedef TW_LIST(int) tw_ints;
typedef TW_LIST(const char *) tw_strings;

/* Returns the items with room for one more. */
void *tw_list_grow(tw_arena *arena, void *items, int count, int *capacity, size_t size);

#endif
