#include "compat/tog/memory_use.h"

#include "base/integer.h"
#include "base/table.h"

#include <stdlib.h>

typedef TW_LIST(tw_tog_range) ranges;

static int by_first(const void *left, const void *right) {
    int64_t a = ((const tw_tog_range *)left)->first, b = ((const tw_tog_range *)right)->first;
    return (a > b) - (a < b);
}

static int64_t bytes_covered(ranges list) {
    if (list.count > 1)
        qsort(list.items, (size_t)list.count, sizeof *list.items, by_first);
    int64_t covered = 0, reached = 0;
    for (int i = 0; i < list.count; i++) {
        int64_t end = tw_max(reached, list.items[i].last + 1);
        covered += end - tw_max(reached, list.items[i].first);
        reached = end;
    }
    return covered;
}

tw_tog_memory_use tw_tog_memory_use_of(tw_arena *arena, const tw_tog_steps *steps) {
    tw_arena *scratch = tw_arena_create(arena);
    ranges all = {0}, written = {0};
    tw_table seen = {0};
    for (int i = 0; i < steps->count; i++) {
        const tw_tog_kernel *kernel = steps->items[i].launch.kernel;
        uintptr_t key = (uintptr_t)kernel;
        if (tw_table_get(&seen, &key, sizeof key) >= 0)
            continue;
        tw_table_put(scratch, &seen, &key, sizeof key, i);
        for (int n = 0; n < kernel->graph.nodes.count; n++) {
            if (tw_tog_is_transfer(&kernel->graph.nodes.items[n]))
                TW_PUSH(scratch, all, kernel->sites[n].span);
            if (kernel->graph.nodes.items[n].kind == TW_TOG_STORE)
                TW_PUSH(scratch, written, kernel->sites[n].span);
        }
    }
    int64_t changed = bytes_covered(written), kept = bytes_covered(all) - changed;
    tw_arena_destroy(scratch);
    return (tw_tog_memory_use){kept, changed};
}
