/* Lending memory for a while. Bytes that come back are lent again, which spares work on many large,
 * short-lived values the cost of fresh pages. */
#ifndef TW_BASE_LENDER_H
#define TW_BASE_LENDER_H

#include "base/arena.h"

typedef struct tw_lender tw_lender;

tw_lender *tw_lender_create(tw_arena *arena);

/* Bytes of any content, until `borrower` dies. That is the lender's arena or a descendant of it. */
void *tw_borrow(tw_lender *lender, tw_arena *borrower, int64_t bytes);

#endif
