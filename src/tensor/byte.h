/* The types of quantised values. */
#ifndef TW_TENSOR_BYTE_H
#define TW_TENSOR_BYTE_H

#include "tensor/dtype.h"

static inline bool tw_is_byte(tw_dtype dtype) {
    return dtype == TW_I8 || dtype == TW_U8;
}

#endif
