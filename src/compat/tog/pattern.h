/* Where a matrix's non-zeros lie, from STONNE's files of numbers. */
#ifndef TW_COMPAT_TOG_PATTERN_H
#define TW_COMPAT_TOG_PATTERN_H

#include "base/list.h"

#include <stdbool.h>

/* By rows. With no `starts`, every element is a non-zero. */
typedef struct {
    int64_t rows, cols;
    const int *starts; /* of each row in `columns`, and then the end */
    const int *columns;
} tw_pattern;

/* These fill in a pattern that has its rows and columns. */
tw_status tw_read_bitmap(tw_arena *arena, const char *path, tw_pattern *pattern, tw_error *err);
tw_status tw_read_compressed(tw_arena *arena, const char *starts_path, const char *columns_path,
                             tw_pattern *pattern, tw_error *err);

tw_pattern tw_pattern_transposed(tw_arena *arena, const tw_pattern *pattern);

static inline int64_t tw_row_length(const tw_pattern *pattern, int64_t row) {
    return pattern->starts ? pattern->starts[row + 1] - pattern->starts[row] : pattern->cols;
}

/* The column of a row's non-zero. */
static inline int64_t tw_column_at(const tw_pattern *pattern, int64_t row, int64_t place) {
    return pattern->starts ? pattern->columns[pattern->starts[row] + place] : place;
}

static inline int64_t tw_non_zeros(const tw_pattern *pattern) {
    return pattern->starts ? pattern->starts[pattern->rows] : pattern->rows * pattern->cols;
}

#endif
