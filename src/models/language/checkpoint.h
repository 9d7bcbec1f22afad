/* Where a checkpoint keeps each of a decoder's weights. */
#ifndef TW_MODELS_LANGUAGE_CHECKPOINT_H
#define TW_MODELS_LANGUAGE_CHECKPOINT_H

#include "formats/safetensors/safetensors.h"
#include "models/language/family.h"

#define TW_LM_HEAD_NAME "lm_head.weight"

/* `name` is as in the bare model. NULL if there is no such weight. */
const tw_safetensor *tw_lm_find_weight(tw_arena *arena, const tw_safetensors *weights,
                                       const char *name);

/* The type of the embedding, if it is stored and a model can compute in it. */
bool tw_lm_stored_dtype(tw_arena *arena, const tw_safetensors *weights, const tw_lm_family *family,
                        tw_dtype *dtype);

/* Whether there are both a head and an embedding, which differ. */
bool tw_lm_stores_own_head(tw_arena *arena, const tw_safetensors *weights,
                           const tw_lm_family *family);

#endif
