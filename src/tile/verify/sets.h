/* Strided sets of elements, and exact questions about them at a cost that follows their shapes and
 * not their sizes. */
#ifndef TW_TILE_VERIFY_SETS_H
#define TW_TILE_VERIFY_SETS_H

#include "base/list.h"

#include <stdbool.h>

#define TW_MAX_SET_AXES 64
#define TW_NO_ELEMENT INT64_MIN

typedef struct {
    int64_t count, stride;
} tw_set_axis;

/* start + the sum of index * stride, which is below `end`. Strides are positive and rise. */
typedef struct {
    int64_t start, end;
    int rank;
    const tw_set_axis *axes;
} tw_set;

typedef TW_LIST(tw_set) tw_sets;

typedef struct {
    int64_t start;
    int rank;
    bool repeats; /* two indices are known to give one element */
    tw_set_axis axes[TW_MAX_SET_AXES];
} tw_set_builder;

/* Once `budget` falls below 0, answers mean nothing. */
typedef struct {
    tw_arena *arena;
    int64_t budget;
    TW_LIST(struct tw_set_piece) pieces;
    tw_set recent[64]; /* so that equal axes are stored once */
} tw_set_space;

void tw_set_begin(tw_set_builder *builder, int64_t start);
/* The count is positive, and the stride may be anything. */
void tw_set_add_axis(tw_set_builder *builder, int64_t count, int64_t stride);
tw_set tw_set_finish(tw_set_space *space, const tw_set_builder *builder);
tw_set tw_set_interval(tw_set_space *space, int64_t start, int64_t end);

bool tw_set_is_interval(const tw_set *set);
bool tw_set_equal(const tw_set *a, const tw_set *b);
uint64_t tw_set_hash(const tw_set *set);

/* Each gives an element, or TW_NO_ELEMENT: one that is in both lists; one of `wanted` that is not
 * present; one that is in two of the sets, or twice in one. */
int64_t tw_sets_common(tw_set_space *space, const tw_set *a, int a_count, const tw_set *b,
                       int b_count);
int64_t tw_sets_missing(tw_set_space *space, const tw_set *wanted, int wanted_count,
                        const tw_set *present, int present_count);
int64_t tw_sets_repeated(tw_set_space *space, const tw_set *sets, int count);

#endif
