#include "kernels/plane.h"

#include "base/integer.h"
#include "kernels/wide.h"

#include <stdlib.h>
#include <string.h>

/* A patch of strided elements, gathered on the stack to be cast. */
enum { PATCH = 2048, PATCH_SIDE = 32 };

static inline __attribute__((always_inline)) void move_sized(tw_plane_size area, tw_plane to,
                                                             tw_plane from, int64_t size) {
    for (int64_t r = 0; r < area.rows; r++) {
        char *out = (char *)to.data + r * to.pitch * size;
        const char *in = (char *)from.data + r * from.pitch * size;
        int64_t c = 0;
        if (from.step == 0 && to.step == 1) {
            char pattern[32];
            for (int64_t at = 0; at < (int64_t)sizeof pattern; at += size)
                memcpy(pattern + at, in, size);
            for (int64_t each = sizeof pattern / size; c + each <= area.columns; c += each)
                memcpy(out + c * size, pattern, sizeof pattern);
        }
        _Pragma("GCC unroll 4") for (; c < area.columns; c++)
            memmove(out + c * to.step * size, in + c * from.step * size, size);
    }
}

static void move_rows(const tw_simd *simd, tw_plane_size area, tw_plane to, tw_plane from) {
    int64_t size = tw_dtypes[to.dtype].size;
    if (size == 4 && area.columns <= 256) {
        to.dtype = from.dtype = TW_F32;
        simd->convert(area, &to, TW_F32, &from);
        return;
    }
    for (int64_t r = 0; r < area.rows; r++)
        memmove(tw_plane_element(&to, r, 0), tw_plane_element(&from, r, 0), area.columns * size);
}

static void move(const tw_simd *simd, tw_plane_size area, tw_plane to, tw_plane from) {
    int size = tw_dtypes[to.dtype].size;
    if (to.step == 1 && from.step == 1)
        move_rows(simd, area, to, from);
    else if (size == 4 && to.step == 1 && from.step == 0)
        simd->copy(area, &to, &from);
    else if (size == 4 && to.step == 1 && from.pitch == 1 && area.rows >= 4)
        simd->transpose(area, &to, &from);
    else if (size == 4)
        move_sized(area, to, from, 4);
    else if (size == 1)
        move_sized(area, to, from, 1);
    else if (size == 2)
        move_sized(area, to, from, 2);
    else
        move_sized(area, to, from, 8);
}

static void cast_patch(const tw_simd *simd, tw_plane_size area, tw_plane to, tw_dtype via,
                       tw_plane from) {
    uint32_t gathered[PATCH], cast[PATCH];
    if (from.step != 1) {
        tw_plane dense = {gathered, from.dtype, area.columns, 1};
        move(simd, area, dense, from);
        from = dense;
    }
    tw_plane result = to.step == 1 ? to : (tw_plane){cast, to.dtype, area.columns, 1};
    simd->convert(area, &result, via, &from);
    if (to.step != 1)
        move(simd, area, to, result);
}

static void cast_words(const tw_simd *simd, tw_plane_size area, tw_plane to, tw_dtype via,
                       tw_plane from) {
    if (to.step == 1 && from.step == 1) {
        simd->convert(area, &to, via, &from);
        return;
    }
    int64_t rows = tw_min(area.rows, PATCH_SIDE), columns = PATCH / rows;
    for (int64_t r = 0; r < area.rows; r += rows) {
        for (int64_t c = 0; c < area.columns; c += columns) {
            tw_plane_size patch = {tw_min(rows, area.rows - r), tw_min(columns, area.columns - c)};
            cast_patch(simd, patch, tw_plane_at(&to, r, c), via, tw_plane_at(&from, r, c));
        }
    }
}

static void cast_elements(tw_plane_size area, tw_plane to, tw_dtype via, tw_plane from) {
    for (int64_t r = 0; r < area.rows; r++) {
        for (int64_t c = 0; c < area.columns; c++) {
            tw_scalar x = tw_load_scalar(from.dtype, from.data, r * from.pitch + c * from.step);
            if (via != from.dtype)
                x = tw_fn_apply(TW_FN_CAST, from.dtype, via, &x);
            if (via != to.dtype)
                x = tw_fn_apply(TW_FN_CAST, via, to.dtype, &x);
            tw_store_scalar(to.dtype, to.data, r * to.pitch + c * to.step, x);
        }
    }
}

static tw_plane transposed(tw_plane plane) {
    return (tw_plane){plane.data, plane.dtype, plane.step, plane.pitch};
}

void tw_copy_plane(const tw_simd *simd, tw_plane_size area, tw_plane to, tw_dtype via,
                   tw_plane from) {
    if (area.rows <= 0 || area.columns <= 0)
        return;
    bool narrow = area.columns < 4 && area.rows > area.columns;
    if (narrow || (area.rows >= 4 && llabs(to.pitch) < llabs(to.step))) {
        area = (tw_plane_size){area.columns, area.rows};
        to = transposed(to);
        from = transposed(from);
    }
    if (to.pitch == area.columns * to.step && from.pitch == area.columns * from.step)
        area = (tw_plane_size){1, area.rows * area.columns};
    if (to.dtype == via && from.dtype == via)
        move(simd, area, to, from);
    else if (tw_fits_word(to.dtype) && tw_fits_word(via) && tw_fits_word(from.dtype))
        cast_words(simd, area, to, via, from);
    else if (via == to.dtype && tw_wide_cast(via, from.dtype))
        tw_wide_cast(via, from.dtype)(area, &to, &from);
    else
        cast_elements(area, to, via, from);
}
