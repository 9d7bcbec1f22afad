#include "base/arena.h"

#include "base/poison.h"
#include "base/reads.h"

#include <locale.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 128 << 10, HUGE_BLOCK = 4 << 20, CACHE_LINE = 64 };

typedef struct block {
    struct block *next;
} block;

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *);
    void *resource;
} deferred;

struct tw_arena {
    block *blocks;
    char *next_free;
    size_t room, block_size;
    deferred *cleanups;
    tw_reads *reads;
    tw_quota *quota;
    int64_t charged;                         /* to the quota */
    tw_arena *first_child, *sibling, **link; /* `link` is the pointer that points here */
};

static _Thread_local jmp_buf *innermost_guard;

static _Noreturn void exhausted(void) {
    if (!innermost_guard)
        abort(); /* only reachable by calling internals with no guard */
    longjmp(*innermost_guard, 1);
}

static tw_status catch_exhaustion(tw_status (*work)(void *, tw_error *), void *context,
                                  tw_error *err) {
    jmp_buf guard, *outer = innermost_guard;
    if (setjmp(guard)) {
        innermost_guard = outer;
        return tw_fail(err, TW_SYSTEM, "out of memory");
    }
    innermost_guard = &guard;
    tw_status status = work(context, err);
    innermost_guard = outer;
    return status;
}

tw_status tw_guard(tw_status (*work)(void *, tw_error *), void *context, tw_error *err) {
    /* The caller's locale may have a decimal comma. For "C", newlocale allocates nothing. */
    locale_t callers = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    tw_status status = catch_exhaustion(work, context, err);
    uselocale(callers);
    return status;
}

tw_arena *tw_arena_create(tw_arena *parent) {
    tw_arena *arena = calloc(1, sizeof *arena);
    if (!parent)
        return arena;
    if (!arena)
        exhausted();
    arena->reads = parent->reads;
    arena->quota = parent->quota;
    arena->sibling = parent->first_child;
    if (arena->sibling)
        arena->sibling->link = &arena->sibling;
    arena->link = &parent->first_child;
    parent->first_child = arena;
    return arena;
}

tw_reads *tw_reads_of(const tw_arena *arena) {
    return arena->reads;
}

void tw_set_reads(tw_arena *arena, tw_reads *reads) {
    arena->reads = reads;
}

void tw_arena_destroy(tw_arena *arena) {
    if (!arena)
        return;
    while (arena->first_child)
        tw_arena_destroy(arena->first_child);
    for (deferred *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->resource);
    for (block *next; arena->blocks; arena->blocks = next) {
        next = arena->blocks->next;
        free(arena->blocks);
    }
    if (arena->quota)
        arena->quota->bytes_left += arena->charged;
    if (arena->link)
        *arena->link = arena->sibling;
    if (arena->sibling)
        arena->sibling->link = arena->link;
    free(arena);
}

void tw_arena_limit(tw_arena *arena, tw_quota *quota) {
    arena->quota = quota;
}

static bool charge(tw_arena *arena, int64_t bytes) {
    if (bytes > arena->quota->bytes_left) {
        arena->quota->is_exceeded = true;
        return false;
    }
    arena->quota->bytes_left -= bytes;
    arena->charged += bytes;
    return true;
}

static char *add_block(tw_arena *arena, size_t bytes) {
    if (arena->quota && !charge(arena, (int64_t)bytes))
        return NULL;
    block *added = calloc(1, sizeof *added + CACHE_LINE + bytes);
    if (!added)
        return NULL;
    added->next = arena->blocks;
    arena->blocks = added;
    char *start = (char *)(added + 1);
    if (bytes >= HUGE_BLOCK) {
        /* Only a hint: huge pages make first touch several times cheaper. */
        size_t to_page = -(uintptr_t)start % 4096;
        madvise(start + to_page, bytes - to_page, MADV_HUGEPAGE);
    }
    size_t skip = -(uintptr_t)start % CACHE_LINE;
    ASAN_POISON_MEMORY_REGION(start, skip);
    ASAN_POISON_MEMORY_REGION(start + skip + bytes, CACHE_LINE - skip);
    return start + skip;
}

static void *try_alloc(tw_arena *arena, size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
    /* One block for each allocation lets AddressSanitizer see overruns. */
    return add_block(arena, bytes);
#else
    if (bytes >= LARGEST_BLOCK / 4)
        return add_block(arena, bytes);
    size_t skip = -(uintptr_t)arena->next_free % (bytes >= 256 ? CACHE_LINE : 16);
    if (skip + bytes >= arena->room) {
        size_t size = arena->block_size ? arena->block_size : FIRST_BLOCK;
        arena->block_size = size < LARGEST_BLOCK ? 2 * size : size;
        size = size > bytes ? size : 2 * bytes;
        char *start = add_block(arena, size);
        if (!start)
            return NULL;
        arena->next_free = start;
        arena->room = size;
        skip = 0;
    }
    char *result = arena->next_free + skip;
    arena->next_free = result + bytes;
    arena->room -= skip + bytes;
    return result;
#endif
}

void *tw_alloc(tw_arena *arena, int64_t count, size_t size) {
    int64_t bytes;
    if (count < 0 || __builtin_mul_overflow(count, size, &bytes))
        exhausted();
    void *result = try_alloc(arena, (size_t)bytes);
    if (!result)
        exhausted();
    return result;
}

void *tw_clone(tw_arena *arena, const void *items, int64_t count, size_t size) {
    void *copy = tw_alloc(arena, count, size);
    return count ? memcpy(copy, items, (size_t)count * size) : copy;
}

void tw_arena_defer(tw_arena *arena, void (*release)(void *), void *resource) {
    deferred *cleanup = try_alloc(arena, sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        exhausted();
    }
    *cleanup = (deferred){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}
