#include "compat/scalesim/set_order.h"

enum { FIRST_SIZE = 8, NEIGHBOURS = 9, LARGE = 50000 };

/* Open addressing, in which a number is its own hash. Cells hold it plus one. */
typedef struct {
    int64_t *cells;
    uint64_t size;
} set;

static void insert(const set *s, int64_t number) {
    uint64_t unused_bits = (uint64_t)number, at = unused_bits % s->size;
    for (;;) {
        uint64_t last = at + NEIGHBOURS < s->size ? at + NEIGHBOURS : at;
        for (uint64_t i = at; i <= last; i++)
            if (!s->cells[i]) {
                s->cells[i] = number + 1;
                return;
            }
        unused_bits >>= 5;
        at = (at * 5 + 1 + unused_bits) % s->size;
    }
}

static set grown(tw_arena *arena, const set *old, uint64_t count) {
    set larger = {.size = FIRST_SIZE};
    while (larger.size <= count * (count > LARGE ? 2 : 4))
        larger.size *= 2;
    larger.cells = TW_NEW(arena, int64_t, larger.size);
    for (uint64_t i = 0; i < old->size; i++)
        if (old->cells[i])
            insert(&larger, old->cells[i] - 1);
    return larger;
}

void tw_ss_put_in_set_order(tw_arena *arena, int64_t *addresses, int64_t count) {
    tw_arena *scratch = tw_arena_create(arena);
    set s = {TW_NEW(scratch, int64_t, FIRST_SIZE), FIRST_SIZE};
    for (uint64_t held = 1; held <= (uint64_t)count; held++) {
        insert(&s, addresses[held - 1]);
        if (held * 5 >= (s.size - 1) * 3)
            s = grown(scratch, &s, held);
    }
    for (uint64_t i = 0; i < s.size; i++)
        if (s.cells[i])
            *addresses++ = s.cells[i] - 1;
    tw_arena_destroy(scratch);
}
