/* What the decoder writes: the items of a file, as records. An item is a NAME and then its content.
 * A GROUP's items follow it, up to an END. The first item is the file's root. */
#ifndef TW_FORMATS_NIR_RECORDS_H
#define TW_FORMATS_NIR_RECORDS_H

#include <stdint.h>
#include <tilewright/dtype.h>

enum {
    TW_NIR_MOST_NODES = 4096,
    TW_NIR_MOST_EDGES = 1 << 16,
    TW_NIR_MOST_NUMBERS = 1 << 26,
    TW_NIR_LONGEST_NAME = 1000,
    TW_NIR_DEEPEST_NESTING = 32
};

typedef enum {
    TW_H5_NAME,    /* a string, with its NUL */
    TW_H5_GROUP,   /* no bytes */
    TW_H5_END,     /* no bytes */
    TW_H5_NUMBERS, /* doubles */
    TW_H5_STRINGS, /* each with its NUL */
    TW_H5_FAULT    /* why the item cannot be read, which matters only if it is needed */
} tw_h5_kind;

/* Followed by `size` bytes. */
typedef struct {
    int32_t kind;
    int32_t status; /* of a FAULT */
    int64_t size;
    int64_t rank, dims[TW_MAX_RANK]; /* of NUMBERS */
} tw_h5_record;

#endif
