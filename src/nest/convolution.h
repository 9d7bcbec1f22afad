/* Other ways to write a convolution's nest. All compute the same values. */
#ifndef TW_NEST_CONVOLUTION_H
#define TW_NEST_CONVOLUTION_H

#include "nest/nest.h"

/* Appends nests without spread windows that together do what `nest` does: itself, if it has none.
 * Positions that meet elements at the same taps are a phase, and a plain convolution. */
void tw_add_phases(tw_arena *arena, const tw_nest *nest, tw_nests *nests);

/* A patch is some neighbouring positions, computed as if they were more output channels. Its window
 * is the union of theirs, and `b` gets a window too, whose padding is the taps that a position
 * lacks. That multiplies zeros, but fills an array that the channels alone would leave idle. */
typedef struct {
    int count; /* the directions, outermost first */
    int64_t sizes[TW_MAX_SPATIAL];
} tw_patch;

/* How many positions there are in each direction. It has none unless the nest is a convolution. */
tw_patch tw_largest_patch(const tw_graph *graph, const tw_nest *nest);

/* The product that computes a patch at a time, be `nest` a product or a depthwise formula. Gives
 * false unless each size is 1, or else divides its positions, is whole periods of its phases and
 * has no dilation. */
bool tw_in_patches(tw_arena *arena, const tw_nest *nest, const tw_patch *patch, tw_nest *product);

#endif
