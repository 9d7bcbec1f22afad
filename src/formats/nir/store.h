/* The little of HDF5 that NIR uses: groups, arrays of numbers and strings.
 *
 * HDF5 trusts what a file says about itself, so a damaged one can crash or hang it. It therefore
 * runs in a child process, decoder/, whose answer is checked like any other input. */
#ifndef TW_FORMATS_NIR_STORE_H
#define TW_FORMATS_NIR_STORE_H

#include "base/file.h"
#include "base/list.h"
#include "formats/nir/records.h"
#include "tensor/tensor.h"

typedef struct {
    tw_type type;
    int count;
    double *values; /* NULL if the array is absent */
} tw_nir_array;

typedef struct tw_h5_item {
    const char *name;
    tw_h5_record record;
    const char *bytes;
    TW_LIST(struct tw_h5_item) members; /* the nodes of a graph are in alphabetical order */
} tw_h5_item;

/* The items that NIR gives a meaning, which live as long as the arena. */
tw_status tw_h5_read_file(tw_arena *arena, const char *path, tw_h5_item *root, tw_error *err);

/* Its second half, for the records after the root's name. If they are cut off or malformed, returns
 * false and sets `place` to the path of the item at fault. */
bool tw_h5_parse(tw_arena *arena, tw_bytes records, tw_h5_item *root, const char **place);

/* NULL if there is none. */
const tw_h5_item *tw_h5_find(const tw_h5_item *group, const char *name);

tw_status tw_h5_expect_group(const tw_h5_item *item, tw_error *err);
tw_status tw_h5_open_group(const tw_h5_item *parent, const char *name, const tw_h5_item **group,
                           tw_error *err);

/* Copies the values, which must be finite and may be none. */
tw_status tw_h5_read_numbers(tw_arena *arena, const tw_h5_item *group, const char *name,
                             tw_nir_array *array, tw_error *err);
tw_status tw_h5_read_strings(tw_arena *arena, const tw_h5_item *group, const char *name,
                             tw_strings *strings, tw_error *err);

#endif
