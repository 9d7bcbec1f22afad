#include "kernels/cpu.h"

#include "base/integer.h"

#include <stdlib.h>
#include <strings.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { LEAST_SHARED_COST = 1 << 15, RANGES_PER_THREAD = 8 };

int tw_simd_levels(const tw_simd *levels[TW_SIMD_LEVELS]) {
    int count = 0;
#ifdef __x86_64__
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    unsigned features, other;
    if (has_avx512 && __builtin_cpu_supports("avx512vnni"))
        levels[count++] = &tw_simd_avx512_vnni;
    if (has_avx512)
        levels[count++] = &tw_simd_avx512;
    if (has_avx2 && __get_cpuid_count(7, 1, &features, &other, &other, &other) &&
        features & bit_AVXVNNI)
        levels[count++] = &tw_simd_avx2_vnni;
    if (has_avx2)
        levels[count++] = &tw_simd_avx2;
#endif
    levels[count++] = &tw_simd_portable;
    return count;
}

tw_cpu *tw_cpu_create_at(tw_arena *arena, tw_pool *pool, const tw_simd *simd) {
    int count = tw_pool_threads(pool);
    tw_cpu *threads = TW_NEW(arena, tw_cpu, count + 1);
    for (int i = 0; i < count; i++) {
        threads[i] = (tw_cpu){.simd = simd,
                              .formula_scratch = tw_alloc(arena, TW_FORMULA_SCRATCH, 1),
                              .contraction_scratch = tw_alloc(arena, TW_CONTRACTION_SCRATCH, 1),
                              .threads = &threads[i]};
    }
    threads[count] = threads[0];
    threads[count].pool = pool;
    return &threads[count];
}

tw_cpu *tw_cpu_create(tw_arena *arena, tw_pool *pool) {
    const tw_simd *levels[TW_SIMD_LEVELS];
    const char *wanted = getenv("TILEWRIGHT_SIMD");
    int chosen = tw_simd_levels(levels) - 1;
    while (chosen > 0 && !(wanted && strcasecmp(wanted, levels[chosen]->name) == 0))
        chosen--;
    return tw_cpu_create_at(arena, pool, levels[chosen]);
}

typedef struct {
    tw_cpu *cpu;
    int64_t count, ranges;
    tw_range_work *work;
    const void *context;
} shared_range;

static void run_range(void *context, int64_t index, int thread) {
    const shared_range *shared = context;
    shared->work(shared->context, &shared->cpu->threads[thread],
                 shared->count * index / shared->ranges,
                 shared->count * (index + 1) / shared->ranges);
}

void tw_share_range(tw_cpu *cpu, int64_t count, int64_t cost, tw_range_work *work,
                    const void *context) {
    int64_t threads = tw_pool_threads(cpu->pool);
    int64_t ranges = tw_min(count, tw_min(threads * RANGES_PER_THREAD, cost / LEAST_SHARED_COST));
    if (threads > 1 && ranges > 1)
        tw_parallel(cpu->pool, ranges, run_range,
                    &(shared_range){cpu, count, ranges, work, context});
    else if (count > 0)
        work(context, cpu->threads, 0, count);
}
