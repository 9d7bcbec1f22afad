/* What the kernels know of the machine. */
#ifndef TW_KERNELS_CPU_H
#define TW_KERNELS_CPU_H

#include "kernels/operand.h"
#include "kernels/simd.h"

enum { TW_FORMULA_SCRATCH = 7 << 18, TW_CONTRACTION_SCRATCH = 5 << 19 };

struct tw_cpu {
    tw_pool *pool;
    const tw_simd *simd;
    char *formula_scratch, *contraction_scratch;
    tw_cpu *threads; /* one for each thread of the pool, each with no pool, for use inside a task */
};

/* The levels that this processor runs, best first. */
int tw_simd_levels(const tw_simd *levels[TW_SIMD_LEVELS]);

tw_cpu *tw_cpu_create_at(tw_arena *arena, tw_pool *pool, const tw_simd *simd);

/* Calls `work` for ranges that cover [0, count), on threads if the total `cost`, in simple
 * operations on one element, repays waking them. */
typedef void tw_range_work(const void *context, tw_cpu *thread, int64_t first, int64_t end);
void tw_share_range(tw_cpu *cpu, int64_t count, int64_t cost, tw_range_work *work,
                    const void *context);

#endif
