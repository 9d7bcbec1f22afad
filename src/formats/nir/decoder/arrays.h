/* Decoding one dataset. */
#ifndef TW_FORMATS_NIR_DECODER_ARRAYS_H
#define TW_FORMATS_NIR_DECODER_ARRAYS_H

#include "base/arena.h"
#include "formats/nir/records.h"

/* What the rest of the file may still hold. */
typedef struct {
    int64_t numbers, strings;
} tw_h5_allowance;

/* Takes HDF5's identifier of a dataset, and gives a record of NUMBERS or STRINGS with its bytes. */
tw_status tw_h5_decode_array(tw_arena *arena, int64_t dataset, const char *name,
                             tw_h5_allowance *allowance, tw_h5_record *record, void **bytes,
                             tw_error *err);

/* Closes one of HDF5's identifiers with the arena, and returns it. */
int64_t tw_h5_keep(tw_arena *arena, int64_t id);

#endif
