/* A hash table from byte strings to integers, on an arena. A zeroed table is empty. */
#ifndef TW_BASE_TABLE_H
#define TW_BASE_TABLE_H

#include "base/arena.h"

typedef struct {
    struct tw_table_entry *entries;
    int64_t count, capacity;
} tw_table;

uint64_t tw_hash(const void *bytes, size_t size);

/* The key's value, or -1. */
int64_t tw_table_get(const tw_table *table, const void *key, size_t size);
/* Copies the key, and replaces any value that it had. */
void tw_table_put(tw_arena *arena, tw_table *table, const void *key, size_t size, int64_t value);

int64_t tw_table_get_name(const tw_table *table, const char *name);
void tw_table_put_name(tw_arena *arena, tw_table *table, const char *name, int64_t value);

#endif
