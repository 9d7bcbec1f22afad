/* The attributes of a TOG's node, named less their prefix "torchsim_". The caller adds the node to
 * an error. */
#ifndef TW_COMPAT_TOG_FIELDS_H
#define TW_COMPAT_TOG_FIELDS_H

#include "formats/onnx/proto.h"

#define TW_TOG_PREFIX "torchsim_"

/* NULL if there is none. */
const tw_onnx_attribute *tw_tog_field(const tw_onnx_attributes *fields, const char *name);

/* These fail if the attribute is missing, of another kind or out of range. */
tw_status tw_tog_integer(const tw_onnx_attributes *fields, const char *name, int64_t least,
                         int64_t most, int64_t *value, tw_error *err);
tw_status tw_tog_integers(const tw_onnx_attributes *fields, const char *name, int64_t least,
                          int64_t most, tw_int64s *values, tw_error *err);
tw_status tw_tog_text(const tw_onnx_attributes *fields, const char *name, const char **value,
                      tw_error *err);
tw_status tw_tog_texts(const tw_onnx_attributes *fields, const char *name, tw_strings *values,
                       tw_error *err);

/* Leaves the default in `*value` if the attribute is missing. */
tw_status tw_tog_optional(const tw_onnx_attributes *fields, const char *name, int64_t least,
                          int64_t most, int64_t *value, tw_error *err);

#endif
