#include "models/language/checkpoint.h"

#include "base/list.h"

#include <stdlib.h>
#include <string.h>

/* A checkpoint may be of the bare model, of one with a head, or of one with a vision tower too. */
static const tw_safetensor *find_in_any_model(tw_arena *arena, const tw_safetensors *weights,
                                              const char *name) {
    static const char *const prefixes[] = {
        "model.",          "transformer.",         "", "language_model.model.",
        "language_model.", "model.language_model."};
    const tw_safetensor *found = NULL;
    for (int i = 0; !found && i < TW_LENGTH(prefixes); i++)
        found = tw_safetensors_find(weights, tw_format(arena, "%s%s", prefixes[i], name));
    return found;
}

/* transformers 5 calls Mixtral's mixture what it calls the others'. */
static const tw_safetensor *find_stored(tw_arena *arena, const tw_safetensors *weights,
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

/* Fused experts are gate_up_proj, [experts, 2 * inner, width], and down_proj, [experts, width,
 * inner]. One expert's matrix is a run of their rows. */
static const tw_safetensor *find_fused_expert(tw_arena *arena, const tw_safetensors *weights,
                                              const char *name) {
    static const char mark[] = ".experts.";
    const char *group = strstr(name, mark);
    if (!group)
        return NULL;
    char *matrix;
    int64_t expert = strtol(group + strlen(mark), &matrix, 10);
    bool is_down = strstr(matrix, ".down_proj.") || strstr(matrix, ".w2.");
    bool is_up = strstr(matrix, ".up_proj.") || strstr(matrix, ".w3.");
    const tw_safetensor *all = find_stored(arena, weights,
                                           tw_format(arena, "%.*s%s%s", (int)(group - name), name,
                                                     mark, is_down ? "down_proj" : "gate_up_proj"));
    int64_t halves = is_down ? 1 : 2;
    const tw_type *type = all ? &all->tensor.type : NULL;
    if (!all || type->rank != 3 || expert >= type->dims[0] || type->dims[1] % halves)
        return all; /* for the caller to refuse */
    tw_safetensor *one = TW_NEW(arena, tw_safetensor, 1);
    one->tensor.type = (tw_type){type->dtype, 2, {type->dims[1] / halves, type->dims[2]}};
    one->tensor.data =
        (char *)all->tensor.data + (expert * halves + is_up) * tw_type_bytes(&one->tensor.type);
    return one;
}

const tw_safetensor *tw_lm_find_weight(tw_arena *arena, const tw_safetensors *weights,
                                       const char *name) {
    const tw_safetensor *found = find_stored(arena, weights, name);
    return found ? found : find_fused_expert(arena, weights, name);
}

bool tw_lm_stored_dtype(tw_arena *arena, const tw_safetensors *weights, const tw_lm_family *family,
                        tw_dtype *dtype) {
    const tw_safetensor *found = find_stored(arena, weights, tw_lm_embedding_name(family));
    found = found ? found : find_stored(arena, weights, TW_LM_HEAD_NAME);
    if (!found || found->foreign_type)
        return false;
    tw_dtype stored = found->tensor.type.dtype;
    bool computes = stored == TW_F32 || stored == TW_F16 || stored == TW_BF16;
    *dtype = computes ? stored : *dtype;
    return computes;
}

bool tw_lm_stores_own_head(tw_arena *arena, const tw_safetensors *weights,
                           const tw_lm_family *family) {
    const tw_safetensor *head = find_stored(arena, weights, TW_LM_HEAD_NAME);
    const tw_safetensor *table = find_stored(arena, weights, tw_lm_embedding_name(family));
    if (!head || !table || table->foreign_type)
        return false;
    return head->foreign_type || !tw_same_type(&head->tensor.type, &table->tensor.type) ||
           memcmp(head->tensor.data, table->tensor.data,
                  (size_t)tw_type_bytes(&head->tensor.type)) != 0;
}
