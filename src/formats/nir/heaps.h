/* HDF5 1.10 trusts the sizes in the global heaps that hold a file's strings, and loops for ever or
 * reads past a heap whose sizes are damaged. So they are checked first. */
#ifndef TW_FORMATS_NIR_HEAPS_H
#define TW_FORMATS_NIR_HEAPS_H

#include "base/file.h"

/* `length_bytes` is the width of a size in this file. */
tw_status tw_h5_check_heaps(tw_bytes file, size_t length_bytes, tw_error *err);

#endif
