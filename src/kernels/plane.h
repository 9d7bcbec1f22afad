/* Copying two-dimensional blocks of any type and strides: the step that every kernel builds on. */
#ifndef TW_KERNELS_PLANE_H
#define TW_KERNELS_PLANE_H

#include "kernels/operand.h"
#include "kernels/simd.h"

static inline void *tw_plane_element(const tw_plane *plane, int64_t row, int64_t column) {
    return tw_element_at(plane->data, plane->dtype, row * plane->pitch + column * plane->step);
}

static inline tw_plane tw_plane_at(const tw_plane *plane, int64_t row, int64_t column) {
    return (tw_plane){tw_plane_element(plane, row, column), plane->dtype, plane->pitch,
                      plane->step};
}

/* Casts to `via`, and then to the type of `to`. The planes are apart, or are the same elements. */
void tw_copy_plane(const tw_simd *simd, tw_plane_size area, tw_plane to, tw_dtype via,
                   tw_plane from);

#endif
