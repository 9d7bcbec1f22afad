#include "base/lender.h"

enum { LEAST_LENT_BYTES = 16 << 10, SIZES = 64 };

typedef struct loan {
    struct loan *next, **shelf;
    void *bytes;
} loan;

struct tw_lender {
    tw_arena *arena;
    loan *shelves[SIZES]; /* what has come back, by the power of two that it holds */
};

tw_lender *tw_lender_create(tw_arena *arena) {
    return TW_CLONE(arena, &(tw_lender){.arena = arena}, 1);
}

static void give_back(void *resource) {
    loan *lent = resource;
    lent->next = *lent->shelf;
    *lent->shelf = lent;
}

void *tw_borrow(tw_lender *lender, tw_arena *borrower, int64_t bytes) {
    if (bytes < LEAST_LENT_BYTES || bytes > INT64_MAX / 2)
        return tw_alloc(borrower, bytes, 1);
    int power = SIZES - __builtin_clzll((uint64_t)bytes - 1);
    loan **shelf = &lender->shelves[power], *lent = *shelf;
    if (lent) {
        *shelf = lent->next;
    } else {
        lent = TW_NEW(lender->arena, loan, 1);
        *lent = (loan){NULL, shelf, tw_alloc(lender->arena, (int64_t)1 << power, 1)};
    }
    tw_arena_defer(borrower, give_back, lent);
    return lent->bytes;
}
