#include "models/language/family.h"

#include "base/list.h"
#include "models/language/keys.h"

#include <strings.h>

#define SIZES                                                                               \
    "num_hidden_layers hidden_size num_attention_heads vocab_size max_position_embeddings " \
    "tie_word_embeddings "
#define ROTARY                                                                                 \
    SIZES "intermediate_size num_key_value_heads head_dim hidden_act rms_norm_eps rope_theta " \
          "rope_scaling rope_parameters partial_rotary_factor original_max_position_embeddings "
#define EXPERTS "num_local_experts num_experts num_experts_per_tok "
#define PRE_NORMS .norms = {"input_layernorm", NULL, "post_attention_layernorm"}
#define FUSED_MLP [TW_LM_NAME_GATE_UP] = "gate_up_proj"

#define MIXTRAL_NAMES                                                               \
    [TW_LM_NAME_EXPERTS] = "block_sparse_moe.experts",                              \
    [TW_LM_NAME_ROUTER] = "block_sparse_moe.gate", [TW_LM_NAME_EXPERT_GATE] = "w1", \
    [TW_LM_NAME_EXPERT_UP] = "w3", [TW_LM_NAME_EXPERT_DOWN] = "w2"

#define QWEN ROTARY "use_sliding_window=false sliding_window=4096 max_window_layers "
#define QWEN_EXPERTS \
    EXPERTS "moe_intermediate_size norm_topk_prob decoder_sparse_step mlp_only_layers "
#define QWEN_SHARED                                      \
    .names = {[TW_LM_NAME_SHARED] = "mlp.shared_expert", \
              [TW_LM_NAME_SHARED_GATE] = "mlp.shared_expert_gate"}
#define QWEN3_VL \
    PRE_NORMS, .positions = 128000, .qk_norms = TW_LM_NORM_EACH_HEAD, .rotates_in_space = true
#define QWEN3_5_KEYS                                                                      \
    ROTARY "head_dim=256 attention_bias partial_rotary_factor=0.25 layer_types "          \
           "full_attention_interval=4 linear_conv_kernel_dim=4 linear_key_head_dim=128 "  \
           "linear_value_head_dim=128 linear_num_key_heads=16 linear_num_value_heads=32 " \
           "attn_output_gate==true mamba_ssm_dtype==float32 "
#define QWEN3_5                                                                             \
    PRE_NORMS, .positions = 32768, .norms_add_one = true, .qk_norms = TW_LM_NORM_EACH_HEAD, \
               .gates_attention = true, .rotates_part = true, .rotates_in_space = true,     \
               .recurrence = TW_LM_DELTA_RULE

#define GEMMA_KEYS ROTARY "head_dim=256 attention_bias tie_word_embeddings=true "
#define LATER_GEMMA_KEYS                                                                \
    GEMMA_KEYS "-hidden_act hidden_activation=gelu_pytorch_tanh num_key_value_heads=4 " \
               "sliding_window=4096 layer_types final_logit_softcapping "
#define LATER_GEMMA                                                                       \
    .norms = {"input_layernorm", "post_attention_layernorm", "pre_feedforward_layernorm", \
              "post_feedforward_layernorm"},                                              \
    .scales_embedding = true, .sliding = TW_LM_ALL_BUT_EVERY_NTH_SLIDE

#define GLM_KEYS                                                                            \
    ROTARY "num_key_value_heads=2 head_dim=128 rms_norm_eps=1.5625e-7 attention_bias=true " \
           "partial_rotary_factor=0.5 rope_interleave==true "
#define GLM \
    .names = {FUSED_MLP}, .positions = 131072, .lacks_output_bias = true, .rotates_part = true

#define GROUPED_EXPERTS                                                                         \
    EXPERTS "n_routed_experts moe_intermediate_size n_shared_experts=1 n_group=1 topk_group=1 " \
            "norm_topk_prob=true routed_scaling_factor scoring_func==sigmoid "                  \
            "topk_method==noaux_tc moe_layer_freq==1 "
#define DEEPSEEK_KEYS                                                                           \
    ROTARY GROUPED_EXPERTS "-head_dim -qk_head_dim -num_key_value_heads attention_bias "        \
                           "kv_lora_rank=512 q_lora_rank=1536 qk_nope_head_dim=128 "            \
                           "qk_rope_head_dim=64 v_head_dim=128 rope_interleave=true n_group=8 " \
                           "topk_group=4 routed_scaling_factor=2.5 first_k_dense_replace=3 "
#define INDEXED_KEYS                                                                 \
    DEEPSEEK_KEYS "index_topk=2048 index_head_dim=128 index_n_heads=64 layer_types " \
                  "mlp_layer_types mlp_bias rope_interleave==true "
#define DEEPSEEK                          \
    PRE_NORMS, .routes_by_sigmoid = true, \
               .names = {[TW_LM_NAME_CORRECTION] = "mlp.gate.e_score_correction_bias"}

static const tw_lm_family families[] = {
    {"llama", ROTARY "attention_bias mlp_bias", PRE_NORMS, .positions = 2048},
    {"llama4_text",
     ROTARY EXPERTS
     "num_key_value_heads=8 head_dim=128 rms_norm_eps=1e-5 rope_theta=5e5 attention_bias "
     "rope_interleave==true intermediate_size_mlp=16384 n_shared_experts==1 moe_layers "
     "interleave_moe_layer_step use_qk_norm=true no_rope_layers no_rope_layer_interval=4 "
     "attention_chunk_size=8192 layer_types attn_temperature_tuning=true floor_scale=8192 "
     "attn_scale=0.1 -for_llm_compressor -cache_implementation",
     .names = {[TW_LM_NAME_MLP] = "feed_forward",
               [TW_LM_NAME_EXPERTS] = "feed_forward.experts",
               [TW_LM_NAME_ROUTER] = "feed_forward.router",
               [TW_LM_NAME_SHARED] = "feed_forward.shared_expert"},
     PRE_NORMS, .positions = 131072, .qk_norms = TW_LM_NORM_ROTATED, .routes_by_sigmoid = true,
     .gates_expert_input = true, .stores_experts_by_input = true},
    {"mistral", ROTARY "num_key_value_heads=8 sliding_window=4096 layer_types", PRE_NORMS,
     .positions = 131072, .sliding = TW_LM_ALL_SLIDE},
    {"mixtral",
     ROTARY EXPERTS
     "num_key_value_heads=8 sliding_window rope_theta=1e6 rms_norm_eps=1e-5 norm_topk_prob==true",
     .names = {MIXTRAL_NAMES}, PRE_NORMS, .positions = 131072, .sliding = TW_LM_ALL_SLIDE},
    {"qwen2", QWEN "num_key_value_heads=32 qkv_bias==true layer_types", PRE_NORMS,
     .positions = 32768, .sliding = TW_LM_LATE_ONES_SLIDE},
    {"qwen2_moe",
     QWEN QWEN_EXPERTS
     "num_key_value_heads=16 qkv_bias=true layer_types shared_expert_intermediate_size",
     QWEN_SHARED, PRE_NORMS, .positions = 32768, .sliding = TW_LM_EARLY_EVEN_ONES_SLIDE},
    {"qwen3", QWEN "num_key_value_heads=32 head_dim=128 attention_bias layer_types", PRE_NORMS,
     .positions = 32768, .sliding = TW_LM_LATE_ONES_SLIDE, .qk_norms = TW_LM_NORM_EACH_HEAD},
    {"qwen3_moe", QWEN QWEN_EXPERTS "num_key_value_heads=4 attention_bias", PRE_NORMS,
     .positions = 32768, .sliding = TW_LM_ALL_SLIDE, .qk_norms = TW_LM_NORM_EACH_HEAD},
    {"qwen3_vl_text", ROTARY "num_key_value_heads=32 head_dim=128 attention_bias rope_theta=5e5",
     QWEN3_VL},
    {"qwen3_vl_moe_text",
     ROTARY QWEN_EXPERTS "num_key_value_heads=16 attention_bias rope_theta=5e5 "
                         "norm_topk_prob==true tie_word_embeddings=true",
     QWEN3_VL},
    {"qwen3_5_text", QWEN3_5_KEYS "num_key_value_heads=4", QWEN3_5},
    {"qwen3_5_moe_text",
     QWEN3_5_KEYS EXPERTS "num_key_value_heads=2 moe_intermediate_size "
                          "shared_expert_intermediate_size norm_topk_prob==true",
     QWEN_SHARED, QWEN3_5},
    {"gemma", GEMMA_KEYS "num_key_value_heads=16 hidden_act=gelu", PRE_NORMS, .positions = 8192,
     .scales_embedding = true, .norms_add_one = true, .means_tanh_gelu = true},
    {"gemma2",
     LATER_GEMMA_KEYS "query_pre_attn_scalar=256 sliding_window_pattern==2 "
                      "attn_logit_softcapping=50 final_logit_softcapping=30",
     LATER_GEMMA, .positions = 8192, .norms_add_one = true},
    {"gemma3_text",
     LATER_GEMMA_KEYS "query_pre_attn_scalar=256 sliding_window_pattern=6 num_attention_heads=8 "
                      "vocab_size=262208 rope_theta=1e6 rope_local_base_freq",
     LATER_GEMMA, .positions = 131072, .norms_add_one = true, .qk_norms = TW_LM_NORM_EACH_HEAD,
     .rotates_by_kind = true},
    {"gemma4_text",
     LATER_GEMMA_KEYS
     "sliding_window=512 sliding_window_pattern==6 query_pre_attn_scalar==1 global_head_dim=512 "
     "num_global_key_value_heads per_layer_config attention_k_eq_v enable_moe_block=false "
     "num_experts top_k_experts moe_intermediate_size norm_topk_prob==true "
     "hidden_size_per_layer_input=256 -vocab_size_per_layer_input num_kv_shared_layers==0 "
     "-use_double_wide_mlp -rope_theta -rope_scaling "
     "rope_parameters={'sliding_attention':{},'full_attention':{'rope_type':'proportional','"
     "partial_rotary_factor':0.25,'rope_theta':1e6}}",
     .names = {[TW_LM_NAME_EXPERTS] = "experts", [TW_LM_NAME_ROUTER] = "router.proj"}, LATER_GEMMA,
     .positions = 131072, .ends_with_full_attention = true, .qk_norms = TW_LM_NORM_EACH_HEAD,
     .norms_values = true, .rotates_by_kind = true, .has_experts_beside_mlp = true},
    {"phi3",
     ROTARY "rms_norm_eps=1e-5 sliding_window original_max_position_embeddings=4096 "
            "lm_head_bias==false full_attn_mod==1 interpolate_factor==1",
     .names = {[TW_LM_NAME_QKV] = "qkv_proj", FUSED_MLP}, PRE_NORMS, .positions = 4096,
     .sliding = TW_LM_ALL_SLIDE, .rotates_part = true, .means_longrope = true},
    {"olmo2", ROTARY "rms_norm_eps=1e-5 attention_bias",
     .norms = {NULL, "post_attention_layernorm", NULL, "post_feedforward_layernorm"},
     .positions = 2048, .qk_norms = TW_LM_NORM_ALL_HEADS},
    {"granite",
     ROTARY "attention_bias mlp_bias embedding_multiplier residual_multiplier "
            "attention_multiplier=1 logits_scaling",
     PRE_NORMS, .positions = 2048},
    {"glm", GLM_KEYS, GLM, PRE_NORMS},
    {"glm4", GLM_KEYS, GLM,
     .norms = {"input_layernorm", "post_self_attn_layernorm", "post_attention_layernorm",
               "post_mlp_layernorm"}},
    {"glm4_moe",
     ROTARY GROUPED_EXPERTS "num_key_value_heads=8 rms_norm_eps=1e-5 attention_bias "
                            "partial_rotary_factor=0.5 use_qk_norm=false first_k_dense_replace=1",
     DEEPSEEK, .positions = 131072, .qk_norms = TW_LM_NORM_EACH_HEAD, .lacks_output_bias = true,
     .rotates_part = true},
    {"glm_moe_dsa",
     INDEXED_KEYS "q_lora_rank=2048 qk_nope_head_dim=192 v_head_dim=256 n_group=1 topk_group=1 "
                  "rms_norm_eps=1e-5 index_n_heads=32 indexer_rope_interleave==true indexer_types "
                  "index_topk_freq==1 -index_skip_topk_offset",
     DEEPSEEK, .positions = 202752},
    {"deepseek_v3", DEEPSEEK_KEYS, DEEPSEEK, .positions = 4096},
    {"kimi_k2", DEEPSEEK_KEYS, DEEPSEEK, .positions = 4096},
    {"deepseek_v32", INDEXED_KEYS, DEEPSEEK, .positions = 163840},
    {"minimax_m2",
     ROTARY EXPERTS "num_key_value_heads=8 head_dim=128 rope_theta=5e6 rotary_dim "
                    "norm_topk_prob==true use_qk_norm==true qk_norm_type==per_layer "
                    "use_routing_bias==true scoring_func==sigmoid shared_intermediate_size==0",
     .names = {MIXTRAL_NAMES, [TW_LM_NAME_CORRECTION] = "block_sparse_moe.e_score_correction_bias"},
     PRE_NORMS, .positions = 196608, .qk_norms = TW_LM_NORM_ALL_HEADS, .rotates_part = true,
     .routes_by_sigmoid = true},
    {"gpt_oss",
     ROTARY EXPERTS
     "num_key_value_heads=8 head_dim=64 rms_norm_eps=1e-5 rope_theta=15e4 attention_bias=true "
     "sliding_window=128 sliding_window_pattern==2 layer_types norm_topk_prob==true "
     "swiglu_alpha=1.702 swiglu_limit=7 -hidden_act -experts_per_token -initial_context_length "
     "rope_parameters={'rope_type':'yarn','factor':32,'truncate':false,'original_max_position_"
     "embeddings':4096}",
     .names = {[TW_LM_NAME_ROUTER] = "mlp.router"}, PRE_NORMS, .positions = 131072,
     .sliding = TW_LM_ALL_BUT_EVERY_NTH_SLIDE, .has_sinks = true, .has_expert_biases = true,
     .stores_experts_by_input = true, .interleaves_experts = true},
    {"nemotron_h",
     SIZES GROUPED_EXPERTS
     "intermediate_size num_key_value_heads=8 head_dim=128 layer_norm_epsilon=1e-5 "
     "mlp_hidden_act=relu2 mlp_bias hybrid_override_pattern layers_block_type mamba_num_heads=128 "
     "mamba_head_dim=64 ssm_state_size=128 n_groups=8 conv_kernel=4 use_conv_bias=true use_bias "
     "time_step_limit mamba_hidden_act==silu mamba_ssm_cache_dtype==float32 moe_latent_size "
     "moe_shared_expert_intermediate_size -n_shared_experts -chunk_size -expand -norm_eps "
     "-mamba_proj_bias -moe_shared_expert_overlap -rescale_prenorm_residual -residual_in_fp32 "
     "-time_step_floor -time_step_min -time_step_max -use_mamba_kernels",
     .names = {[TW_LM_NAME_EMBEDDING] = "embeddings.weight",
               [TW_LM_NAME_LAST_NORM] = "norm_f",
               [TW_LM_NAME_ATTENTION] = "mixer",
               [TW_LM_NAME_MLP] = "mixer",
               [TW_LM_NAME_EXPERTS] = "mixer.experts",
               [TW_LM_NAME_ROUTER] = "mixer.gate",
               [TW_LM_NAME_CORRECTION] = "mixer.gate.e_score_correction_bias",
               [TW_LM_NAME_SHARED] = "mixer.shared_experts"},
     .norms = {"norm", NULL, "norm"}, .has_plain_mlp = true, .recurrence = TW_LM_MAMBA2,
     .routes_by_sigmoid = true},
    {"gpt2",
     SIZES
     "n_layer n_embd n_head n_inner n_positions=1024 layer_norm_epsilon=1e-5 scale_attn_weights "
     "activation_function=gelu_new tie_word_embeddings=true attention_bias==true mlp_bias==true",
     .names = {[TW_LM_NAME_EMBEDDING] = "wte.weight",
               [TW_LM_NAME_BLOCKS] = "h",
               [TW_LM_NAME_LAST_NORM] = "ln_f",
               [TW_LM_NAME_ATTENTION] = "attn",
               [TW_LM_NAME_QKV] = "c_attn",
               [TW_LM_NAME_OUTPUT] = "c_proj",
               [TW_LM_NAME_UP] = "c_fc",
               [TW_LM_NAME_DOWN] = "c_proj"},
     .norms = {"ln_1", NULL, "ln_2"}, .learns_positions = true, .centres_norms = true,
     .stores_by_input = true, .has_plain_mlp = true},
};

static const tw_lm_wrapper wrappers[] = {{"gemma3", "gemma3_text", TW_LM_TIED},
                                         {"gemma4", "gemma4_text", TW_LM_TIED},
                                         {"mistral3", "mistral", TW_LM_TIED},
                                         {"kimi_k25", "deepseek_v3", TW_LM_TIED},
                                         {"llama4", "llama4_text", TW_LM_TIED_AS_DECODER},
                                         {"qwen3_vl", "qwen3_vl_text", TW_LM_UNTIED},
                                         {"qwen3_vl_moe", "qwen3_vl_moe_text", TW_LM_UNTIED},
                                         {"qwen3_5", "qwen3_5_text", TW_LM_UNTIED},
                                         {"qwen3_5_moe", "qwen3_5_moe_text", TW_LM_UNTIED}};

const char *tw_lm_name_in(const tw_lm_family *family, tw_lm_name name) {
    static const char *const usual[TW_LM_NAMES] = {[TW_LM_NAME_EMBEDDING] = "embed_tokens.weight",
                                                   [TW_LM_NAME_BLOCKS] = "layers",
                                                   [TW_LM_NAME_LAST_NORM] = "norm",
                                                   [TW_LM_NAME_ATTENTION] = "self_attn",
                                                   [TW_LM_NAME_OUTPUT] = "o_proj",
                                                   [TW_LM_NAME_MLP] = "mlp",
                                                   [TW_LM_NAME_GATE] = "gate_proj",
                                                   [TW_LM_NAME_UP] = "up_proj",
                                                   [TW_LM_NAME_DOWN] = "down_proj",
                                                   [TW_LM_NAME_EXPERTS] = "mlp.experts",
                                                   [TW_LM_NAME_EXPERT_GATE] = "gate_proj",
                                                   [TW_LM_NAME_EXPERT_UP] = "up_proj",
                                                   [TW_LM_NAME_EXPERT_DOWN] = "down_proj",
                                                   [TW_LM_NAME_ROUTER] = "mlp.gate",
                                                   [TW_LM_NAME_SHARED] = "mlp.shared_experts"};
    return family->names[name] ? family->names[name] : usual[name];
}

const tw_lm_wrapper *tw_lm_find_wrapper(const tw_json *root) {
    const char *name = json_string_value(tw_lm_key(root, "model_type").value);
    for (int i = 0; name && i < TW_LENGTH(wrappers); i++)
        if (strcasecmp(wrappers[i].name, name) == 0)
            return &wrappers[i];
    return NULL;
}

tw_status tw_lm_read_family(const tw_json *root, const char *usual, const tw_lm_family **family,
                            tw_error *err) {
    tw_json key = tw_lm_key(root, "model_type");
    const char *name = usual ? usual : "";
    TW_TRY(tw_json_string(&key, &name, err));
    for (*family = families; *family < families + TW_LENGTH(families); ++*family)
        if (strcasecmp((*family)->name, name) == 0)
            return TW_OK;
    static const char known[] = "these are supported: llama, mistral, qwen3, gemma3, deepseek_v3 "
                                "and the others in the manual's page on language models";
    if (!key.value)
        return tw_json_fail(&key, err, "is missing; %s", known);
    return tw_json_fail(&key, err, "'%.80s' is not supported; %s. " TW_LM_OTHER_WAY, name, known);
}
