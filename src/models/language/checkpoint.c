#include "models/language/checkpoint.h"

#include "base/list.h"

#include <string.h>

/* A checkpoint may be of the bare model, of one with a head, or of one with a vision tower too. */
static const tw_safetensor *find_in_any_model(tw_arena *arena, const tw_safetensors *weights,
                                              const char *name) {
    static const char *const prefixes[] = {
        "model.",          "transformer.",         "backbone.", "", "language_model.model.",
        "language_model.", "model.language_model."};
    const tw_safetensor *found = NULL;
    for (int i = 0; !found && i < TW_LENGTH(prefixes); i++)
        found = tw_safetensors_find(weights, tw_format(arena, "%s%s", prefixes[i], name));
    return found;
}

/* transformers 5 calls Mixtral's mixture what it calls the others'. */
const tw_safetensor *tw_lm_find_weight(tw_arena *arena, const tw_safetensors *weights,
                                       const char *name) {
    static const char older[] = "block_sparse_moe";
    const tw_safetensor *found = find_in_any_model(arena, weights, name);
    const char *part = strstr(name, older);
    if (found || !part)
        return found;
    return find_in_any_model(
        arena, weights,
        tw_format(arena, "%.*smlp%s", (int)(part - name), name, part + strlen(older)));
}

bool tw_lm_stored_dtype(tw_arena *arena, const tw_safetensors *weights, const tw_lm_family *family,
                        tw_dtype *dtype) {
    const tw_safetensor *found =
        tw_lm_find_weight(arena, weights, tw_lm_name_in(family, TW_LM_NAME_EMBEDDING));
    found = found ? found : tw_lm_find_weight(arena, weights, TW_LM_HEAD_NAME);
    if (!found || found->foreign_type)
        return false;
    tw_dtype stored = found->tensor.type.dtype;
    bool computes = stored == TW_F32 || stored == TW_F16 || stored == TW_BF16;
    *dtype = computes ? stored : *dtype;
    return computes;
}

bool tw_lm_stores_own_head(tw_arena *arena, const tw_safetensors *weights,
                           const tw_lm_family *family) {
    const tw_safetensor *head = tw_lm_find_weight(arena, weights, TW_LM_HEAD_NAME);
    const tw_safetensor *table =
        tw_lm_find_weight(arena, weights, tw_lm_name_in(family, TW_LM_NAME_EMBEDDING));
    if (!head || !table || table->foreign_type)
        return false;
    return head->foreign_type || !tw_same_type(&head->tensor.type, &table->tensor.type) ||
           memcmp(head->tensor.data, table->tensor.data,
                  (size_t)tw_type_bytes(&head->tensor.type)) != 0;
}
