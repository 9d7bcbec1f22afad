/* SCALE-Sim's CALC traces list each hundredth of a buffer in the order of a CPython set. */
#ifndef TW_COMPAT_SCALESIM_SET_ORDER_H
#define TW_COMPAT_SCALESIM_SET_ORDER_H

#include "base/arena.h"

/* Takes distinct addresses, none negative, in the order of their insertion. */
void tw_ss_put_in_set_order(tw_arena *arena, int64_t *addresses, int64_t count);

#endif
