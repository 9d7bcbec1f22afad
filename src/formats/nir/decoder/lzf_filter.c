#include "formats/nir/decoder/lzf_filter.h"

#include <hdf5.h>
#include <liblzf/lzf.h>

/* h5py's settings are two versions, then the bytes of a chunk. */
enum { CHUNK_BYTES = 2 };

/* Replaces HDF5's buffer, and returns the bytes in the new one, or 0 for a failure. */
static size_t expand(unsigned flags, size_t setting_count, const unsigned settings[], size_t size,
                     size_t *capacity, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || setting_count <= CHUNK_BYTES || size == 0)
        return 0;
    unsigned wanted = settings[CHUNK_BYTES];
    void *chunk = H5allocate_memory(wanted, false);
    if (!chunk || lzf_decompress(*buffer, (unsigned)size, chunk, wanted) != wanted) {
        H5free_memory(chunk);
        return 0;
    }
    H5free_memory(*buffer);
    *buffer = chunk;
    return *capacity = wanted;
}

void tw_h5_register_lzf(void) {
    H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, TW_H5_LZF, .decoder_present = 1, .name = "lzf",
                                .filter = expand});
}
