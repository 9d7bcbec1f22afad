/* Arenas own all memory, so an early return frees nothing.
 *
 * Allocation never returns NULL. When memory runs out it unwinds to the thread's innermost
 * tw_guard, which returns TW_SYSTEM; every entry of the public API runs under one. Unwinding leaks
 * nothing as long as temporary arenas have a parent and other resources use tw_arena_defer.
 * An arena, with its children, belongs to one thread at a time. */
#ifndef TW_BASE_ARENA_H
#define TW_BASE_ARENA_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct tw_arena tw_arena;

/* Destroying a parent destroys its children. Without a parent, returns NULL when out of memory.
 */
tw_arena *tw_arena_create(tw_arena *parent);
void tw_arena_destroy(tw_arena *arena);

typedef struct {
    int64_t bytes_left; /* a destroyed arena gives its bytes back */
    bool is_exceeded;
} tw_quota;

/* A new arena and its later children run out of memory once they pass the quota, which must outlive
 * them. They must all stay on one thread. */
void tw_arena_limit(tw_arena *arena, tw_quota *quota);

/* Calls `release(resource)` when the arena is destroyed, latest first. */
void tw_arena_defer(tw_arena *arena, void (*release)(void *), void *resource);

/* Zeroed. Allocations of 256 bytes or more are aligned to 64, the rest to 16. Large ones are
 * untouched pages, which cost nothing until they are written. */
void *tw_alloc(tw_arena *arena, int64_t count, size_t size) __attribute__((returns_nonnull));
void *tw_clone(tw_arena *arena, const void *items, int64_t count, size_t size);
#define TW_NEW(arena, type, count) ((type *)tw_alloc(arena, count, sizeof(type)))
#define TW_CLONE(arena, items, count) tw_clone(arena, items, count, sizeof *(items))

/* Also gives the thread the C locale, for as long as the work lasts. */
tw_status tw_guard(tw_status (*work)(void *context, tw_error *err), void *context, tw_error *err);

#endif
