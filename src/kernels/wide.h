/* Plain loops for the usual work on f64 and int64, which the vector kernels do not cover. */
#ifndef TW_KERNELS_WIDE_H
#define TW_KERNELS_WIDE_H

#include "kernels/simd.h"

/* Both give NULL where there is no loop. The planes may have any steps. */
tw_map_kernel *tw_wide_map(tw_fn fn, tw_dtype operand);
tw_map_kernel *tw_wide_cast(tw_dtype to, tw_dtype from);

#endif
