/* A formula's steps, each over one block of values. */
#ifndef TW_KERNELS_STEPS_H
#define TW_KERNELS_STEPS_H

#include "kernels/formula.h"
#include "kernels/simd.h"

/* Values are planes of their register type with a step of 1, or of 0 if they are the same all along
 * a row of the block; likewise a pitch of 0 if every row is the same. */
static inline tw_dtype tw_register_type(tw_dtype dtype) {
    if (!tw_fits_word(dtype))
        return dtype;
    return tw_dtypes[dtype].is_float ? TW_F32 : TW_I32;
}

/* A dense value at `data` that varies down the block, along it, both or neither. */
static inline tw_plane tw_value_at(void *data, tw_dtype dtype, tw_plane_size area, bool down,
                                   bool along) {
    return (tw_plane){data, tw_register_type(dtype), !down ? 0 : along ? area.columns : 1, along};
}

/* The part of the block in which a plane has distinct elements. */
static inline tw_plane_size tw_distinct_area(tw_plane_size area, const tw_plane *plane) {
    return (tw_plane_size){plane->pitch ? area.rows : 1, plane->step ? area.columns : 1};
}

/* `operand` is the type of the step's last argument. */
void tw_map_block(const tw_simd *simd, const tw_step *step, tw_dtype operand, tw_plane_size area,
                  const tw_plane *to, const tw_plane *args);

/* A reduction or scan under way. Its planes have no stride along the axes that it reduces. */
typedef struct {
    tw_reduction reduction;
    tw_dtype dtype; /* of `total` */
    tw_plane total, index;
} tw_running;

void tw_running_start(const tw_simd *simd, const tw_running *running, tw_plane_size area);
void tw_reduce_block(const tw_simd *simd, const tw_running *running, tw_plane_size area,
                     const tw_plane *values);

/* For these two the block's columns run along the row, from the position `place` on. */
void tw_locate_block(const tw_running *running, tw_plane_size area, int64_t place,
                     const tw_plane *values);
void tw_scan_block(const tw_running *running, tw_plane_size area, const tw_plane *to,
                   const tw_plane *values);

#endif
