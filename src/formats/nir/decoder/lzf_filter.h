/* h5py's own compression, which HDF5 does not come with. */
#ifndef TW_FORMATS_NIR_DECODER_LZF_FILTER_H
#define TW_FORMATS_NIR_DECODER_LZF_FILTER_H

enum { TW_H5_LZF = 32000 };

/* Lets HDF5 read it. */
void tw_h5_register_lzf(void);

#endif
