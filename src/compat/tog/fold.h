/* Finding the loops that need not be expanded trip by trip. */
#ifndef TW_COMPAT_TOG_FOLD_H
#define TW_COMPAT_TOG_FOLD_H

#include "compat/tog/kernel.h"

/* A loop folds if it holds no loops but inner ones, and each trip has keys of its own: then every
 * trip drops the same loads, and is the same chain of tiles. */
void tw_tog_choose_folds(tw_tog_kernel *kernel);

#endif
