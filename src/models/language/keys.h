/* The keys of a config.json. One that its family does not read is refused by name, unless it is
 * known to leave the arithmetic as it is. */
#ifndef TW_MODELS_LANGUAGE_KEYS_H
#define TW_MODELS_LANGUAGE_KEYS_H

#include "base/json.h"

#define TW_LM_OTHER_WAY                                                                         \
    "Any model can be timed from PyTorch: export it with torch.onnx.export, and give the ONNX " \
    "file"

/* A key whose value is null is missing. */
tw_json tw_lm_key(const tw_json *object, const char *key);
/* `other` if only that is there. */
tw_json tw_lm_either(const tw_json *object, const char *key, const char *other);

/* A copy of `object` with only the keys that a family lists, and its defaults. One that is listed
 * and has no value is null. */
tw_status tw_lm_listed_keys(tw_arena *arena, const tw_json *object, const char *list,
                            tw_json *listed, tw_error *err);

/* Fails with TW_UNSUPPORTED, and says how else the model can be timed. */
tw_status tw_lm_refuse(const tw_json *key, const char *cause, tw_error *err);

/* Refuses, with its cause, a feature that is known and not modelled. */
tw_status tw_lm_refuse_features(const tw_json *object, tw_error *err);

/* Call it once all is read from an object that has `reads`: a decoder, or one inside it. */
tw_status tw_lm_refuse_unread(const tw_json *object, bool is_decoder, tw_error *err);

#endif
