#include "base/table.h"

#include "base/random.h"

#include <string.h>

typedef struct tw_table_entry {
    const void *key;
    size_t size;
    uint64_t hash;
    int64_t value;
} entry;

uint64_t tw_hash(const void *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8) /* a fixed size needs no call */
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = tw_mix(hash ^ word);
    }
    return hash;
}

static entry *place_of(const tw_table *table, const void *key, size_t size, uint64_t hash) {
    for (uint64_t probe = hash;; probe++) {
        entry *place = &table->entries[probe & (uint64_t)(table->capacity - 1)];
        if (!place->key || (place->hash == hash && place->size == size &&
                            (size == 0 || memcmp(place->key, key, size) == 0)))
            return place;
    }
}

int64_t tw_table_get(const tw_table *table, const void *key, size_t size) {
    if (!table->count)
        return -1;
    const entry *place = place_of(table, key, size, tw_hash(key, size));
    return place->key ? place->value : -1;
}

static void grow(tw_arena *arena, tw_table *table) {
    tw_table grown = {.count = table->count,
                      .capacity = table->capacity ? 2 * table->capacity : 16};
    grown.entries = TW_NEW(arena, entry, grown.capacity);
    for (int64_t i = 0; i < table->capacity; i++) {
        const entry *old = &table->entries[i];
        if (old->key)
            *place_of(&grown, old->key, old->size, old->hash) = *old;
    }
    *table = grown;
}

void tw_table_put(tw_arena *arena, tw_table *table, const void *key, size_t size, int64_t value) {
    if (2 * table->count >= table->capacity)
        grow(arena, table);
    uint64_t hash = tw_hash(key, size);
    entry *place = place_of(table, key, size, hash);
    if (!place->key) {
        *place = (entry){.key = tw_clone(arena, key, (int64_t)size, 1), .size = size, .hash = hash};
        table->count++;
    }
    place->value = value;
}

int64_t tw_table_get_name(const tw_table *table, const char *name) {
    return tw_table_get(table, name, strlen(name));
}

void tw_table_put_name(tw_arena *arena, tw_table *table, const char *name, int64_t value) {
    tw_table_put(arena, table, name, strlen(name), value);
}
