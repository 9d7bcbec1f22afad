#include "kernels/samples.h"

#include "base/integer.h"
#include "support/test.h"

#include <string.h>

sample_levels sample_all_levels(tw_arena *arena) {
    const tw_simd *simd[TW_SIMD_LEVELS + 1];
    sample_levels levels = {.count = tw_simd_levels(simd)};
    simd[levels.count++] = &sample_wide_level;
    tw_pool *pool = tw_pool_create(arena, 3);
    for (int i = 0; i < levels.count; i++) {
        levels.alone[i] = tw_cpu_create_at(arena, NULL, simd[i]);
        levels.threaded[i] = tw_cpu_create_at(arena, pool, simd[i]);
    }
    return levels;
}

tw_dtype sample_dtype(tw_random *random) {
    return tw_random_between(random, 0, 2) ? (tw_dtype)tw_random_between(random, 0, TW_FP8)
                                           : TW_F32;
}

static void fill(tw_random *random, const sample *x) {
    tw_dtype dtype = x->operand.dtype;
    for (int64_t i = 0; i < x->elements; i++) {
        tw_scalar value = {.integer = (int64_t)tw_random_bits(random)};
        if (tw_dtypes[dtype].is_float)
            value.real = (double)tw_random_between(random, -16, 16) / 4;
        else if (dtype == TW_BOOL || value.integer % 4 == 0)
            value.integer = tw_random_between(random, 0, dtype == TW_BOOL ? 1 : 5);
        tw_store_scalar(dtype, x->memory, i, value);
    }
}

sample sample_operand(tw_arena *arena, tw_random *random, const tw_box *box, unsigned axes,
                      tw_dtype dtype) {
    bool irregular = tw_random_between(random, 0, 2) == 0;
    int order[TW_MAX_AXES] = {0};
    for (int i = 0; i < box->rank; i++) {
        int64_t at = irregular ? tw_random_between(random, 0, i) : i;
        order[i] = order[at];
        order[at] = i;
    }
    sample x = {.operand.dtype = dtype, .elements = 1};
    int64_t start = 0;
    for (int i = box->rank - 1; i >= 0; i--) {
        if (!(axes >> order[i] & 1))
            continue;
        int64_t extent = tw_max(1, box->extents[order[i]]);
        int64_t stride = x.elements + (irregular ? SAMPLE_PICK(random, 0, 0, 0, 1) : 0);
        bool reversed = irregular && tw_random_between(random, 0, 7) == 0;
        x.operand.strides[order[i]] = reversed ? -stride : stride;
        start += reversed ? (extent - 1) * stride : 0;
        x.elements += (extent - 1) * stride;
    }
    x.memory =
        (char *)tw_alloc(arena, tw_dtype_bytes(dtype, x.elements) + irregular, 1) + irregular;
    x.operand.data = tw_element_at(x.memory, dtype, start);
    fill(random, &x);
    return x;
}

sample sample_clone(tw_arena *arena, const sample *original) {
    sample x = *original;
    x.memory = tw_clone(arena, original->memory, x.elements, tw_dtypes[x.operand.dtype].size);
    x.operand.data = x.memory + ((char *)original->operand.data - original->memory);
    return x;
}

void sample_expect(const sample *got, const sample *wanted, double tolerance, const tw_cpu *cpu,
                   int seed) {
    tw_dtype dtype = got->operand.dtype;
    if (memcmp(got->memory, wanted->memory, tw_dtype_bytes(dtype, got->elements)) == 0)
        return;
    for (int64_t i = 0; i < got->elements; i++) {
        tw_scalar a = tw_load_scalar(dtype, got->memory, i),
                  b = tw_load_scalar(dtype, wanted->memory, i);
        bool close =
            tw_dtypes[dtype].is_float &&
            (a.real == b.real || (isnan(a.real) && isnan(b.real)) ||
             (isfinite(b.real) && fabs(a.real - b.real) <= tolerance * (1 + fabs(b.real))));
        if (a.integer != b.integer && !close)
            fail_msg("seed %d at level %s: %s element %" PRId64 " is %.9g, not %.9g", seed,
                     cpu->simd->name, tw_dtypes[dtype].name, i, tw_scalar_value(dtype, a),
                     tw_scalar_value(dtype, b));
    }
}
