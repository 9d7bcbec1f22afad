#include "models/language/family.h"

#include "base/list.h"

#include <strings.h>

#define QWEN \
    .slides_on_request = true, .window = 4096, .positions = 32768, .theta = 1e4, .epsilon = 1e-6
#define GEMMA .is_gemma = true, .head_size = 256, .epsilon = 1e-6
#define LATER_GEMMA                                                                     \
    GEMMA, .post_norms = true, .kv_heads = 4, .sliding = TW_LM_ALL_BUT_EVERY_NTH_SLIDE, \
           .window = 4096

static const tw_lm_family families[] = {
    {"llama", .positions = 2048, .theta = 1e4, .epsilon = 1e-6},
    {"mistral", .positions = 131072, .kv_heads = 8, .sliding = TW_LM_ALL_SLIDE, .window = 4096,
     .theta = 1e4, .epsilon = 1e-6},
    {"mixtral", .positions = 131072, .kv_heads = 8, .has_experts = true, .is_mixtral = true,
     .sliding = TW_LM_ALL_SLIDE, .theta = 1e6, .epsilon = 1e-5},
    {"qwen2", QWEN, .kv_heads = 32, .qkv_bias = true, .sliding = TW_LM_LATE_ONES_SLIDE},
    {"qwen2_moe", QWEN, .kv_heads = 16, .qkv_bias = true, .has_experts = true,
     .has_shared_expert = true, .sliding = TW_LM_EARLY_EVEN_ONES_SLIDE},
    {"qwen3", QWEN, .kv_heads = 32, .head_size = 128, .qk_norms = true,
     .sliding = TW_LM_LATE_ONES_SLIDE},
    {"qwen3_moe", QWEN, .kv_heads = 4, .qk_norms = true, .has_experts = true,
     .sliding = TW_LM_ALL_SLIDE},
    {"gemma", GEMMA, .positions = 8192, .kv_heads = 16, .theta = 1e4},
    {"gemma2", LATER_GEMMA, .positions = 8192, .sliding_period = 2, .theta = 1e4,
     .attention_cap = 50, .logit_cap = 30},
    {"gemma3_text", LATER_GEMMA, .positions = 131072, .heads = 8, .vocabulary = 262208,
     .qk_norms = true, .sliding_period = 6, .theta = 1e6, .local_theta = 1e4},
    {"gpt2", .is_gpt2 = true, .positions = 1024, .epsilon = 1e-5},
};

/* Models that put a vision tower before a decoder, and leave its work on text as it is. */
static const struct {
    const char *name, *decoder;
} wrappers[] = {{"gemma3", "gemma3_text"}, {"mistral3", "mistral"}};

const char *tw_lm_wrapped_type(const tw_json *root) {
    const char *name = json_string_value(tw_lm_key(root, "model_type").value);
    for (int i = 0; name && i < TW_LENGTH(wrappers); i++)
        if (strcasecmp(wrappers[i].name, name) == 0)
            return wrappers[i].decoder;
    return NULL;
}

tw_status tw_lm_read_family(tw_arena *arena, const tw_json *root, const char *usual,
                            const tw_lm_family **family, tw_error *err) {
    tw_json key = tw_lm_key(root, "model_type");
    const char *name = usual ? usual : "";
    TW_TRY(tw_json_string(&key, &name, err));
    tw_text known = {.arena = arena};
    for (int i = 0; i < TW_LENGTH(families); i++) {
        if (strcasecmp(families[i].name, name) == 0) {
            *family = &families[i];
            return TW_OK;
        }
        tw_print(&known, "%s%s", i ? ", " : "", families[i].name);
    }
    for (int i = 0; !usual && i < TW_LENGTH(wrappers); i++)
        tw_print(&known, ", %s", wrappers[i].name);
    if (!key.value)
        return tw_json_fail(&key, err, "is missing; these are supported: %s", known.bytes);
    return tw_json_fail(&key, err, "'%.80s' is not supported; these are: %s", name, known.bytes);
}
