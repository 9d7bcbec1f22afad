/* The keys of a config.json. One that is never read is refused by name, unless it is known to leave
 * the arithmetic as it is. */
#ifndef TW_MODELS_LANGUAGE_KEYS_H
#define TW_MODELS_LANGUAGE_KEYS_H

#include "base/json.h"

/* A key whose value is null is missing. */
tw_json tw_lm_key(const tw_json *object, const char *key);
/* `other` if only that is there. */
tw_json tw_lm_either(const tw_json *object, const char *key, const char *other);

/* Removes the keys that transformers reads only for other families. */
void tw_lm_remove_foreign_keys(tw_arena *arena, const tw_json *object, const char *family);

/* Refuses, with its cause, a feature that is known and not modelled. */
tw_status tw_lm_refuse_features(const tw_json *object, tw_error *err);

/* Call it once all is read from an object that has `reads`. */
tw_status tw_lm_refuse_unread(const tw_json *object, tw_error *err);

#endif
