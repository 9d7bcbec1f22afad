/* How formulas are spelt and typed, which the printer and the parser must agree on. */
#ifndef TW_TILE_TEXT_STEPS_H
#define TW_TILE_TEXT_STEPS_H

#include "kernels/formula.h"

enum { TW_BINDS_COMPARISON = 1, TW_BINDS_SUM, TW_BINDS_PRODUCT, TW_BINDS_TIGHTLY };

typedef struct {
    const char *symbol; /* NULL for a function that is written by name */
    int binding;
} tw_infix;

extern const tw_infix tw_infixes[TW_FN_COUNT];

/* The type that a load has unless it says otherwise. */
tw_dtype tw_loaded_dtype(tw_dtype stored);

/* The type that a step with arguments has unless it says otherwise. */
tw_dtype tw_implied_dtype(const tw_step *steps, const tw_step *step);

/* The argument that must have the same type as this one, or -1. */
int tw_partner_argument(const tw_step *step, int argument);

#endif
