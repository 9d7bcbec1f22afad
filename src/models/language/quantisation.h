/* The formats in which a quantised checkpoint stores its matrices and its cache. */
#ifndef TW_MODELS_LANGUAGE_QUANTISATION_H
#define TW_MODELS_LANGUAGE_QUANTISATION_H

#include "base/json.h"
#include "base/list.h"
#include "tensor/dtype.h"

#include <regex.h>

#define TW_LM_WIDE TW_F32 /* as a format: the model's own type */

typedef struct {
    const char *glob; /* or NULL, and then: */
    regex_t *regex;
    tw_dtype format;
} tw_lm_pattern;

typedef struct {
    const char *method; /* NULL if the checkpoint is not quantised */
    tw_dtype usual, cache;
    tw_table by_name; /* formats of modules, by any run of the parts of their names */
    TW_LIST(tw_lm_pattern) patterns;
} tw_lm_quantisation;

/* From the quantization_config of `root` or `decoder`, or else a hf_quant_config.json beside them.
 */
tw_status tw_lm_read_quantisation(tw_arena *arena, const tw_json *root, const tw_json *decoder,
                                  tw_lm_quantisation *quantisation, tw_error *err);

/* quantised_modules.c. `entry` is a name, a glob, or "re:" and a regular expression. An earlier
 * entry wins over a later one of its sort, and a name over a pattern. */
tw_status tw_lm_add_module(tw_arena *arena, tw_lm_quantisation *quantisation, const tw_json *entry,
                           const char *text, tw_dtype format, tw_error *err);
/* `module` is named as in the bare model: "layers.3.mlp.up_proj". */
tw_dtype tw_lm_format_of(tw_arena *scratch, const tw_lm_quantisation *quantisation,
                         const char *module);

#endif
