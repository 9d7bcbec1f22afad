/* The ways in which checkpoints describe their quantisation. */
#include "models/language/quantisation.h"

#include "base/file.h"
#include "base/path.h"
#include "models/language/keys.h"

#include <string.h>

enum { LARGEST_FILE = 16 << 20 };

#define ADVICE "; to time the model without it, remove the key and give --weights"

typedef struct {
    tw_arena *arena;
    tw_lm_quantisation *found;
    tw_error *err;
} reader;

static tw_status add_modules(const reader *r, const tw_json *object, const char *key,
                             tw_dtype format) {
    tw_json list = tw_lm_key(object, key);
    TW_TRY(tw_json_expect_list(&list, r->err));
    for (int i = 0; i < tw_json_count(&list); i++) {
        tw_json entry = tw_json_at(&list, i);
        const char *text = "";
        TW_TRY(tw_json_string(&entry, &text, r->err));
        if (strcmp(text, "Linear") == 0)
            r->found->usual = format;
        else
            TW_TRY(tw_lm_add_module(r->arena, r->found, &entry, text, format, r->err));
    }
    return TW_OK;
}

static tw_status read_integer(const reader *r, const tw_json *object, const char *key,
                              const char *other, int64_t *value) {
    tw_json found = tw_lm_either(object, key, other);
    return tw_json_integer(&found, -1, INT32_MAX, value, r->err);
}

/* A group of 0 or less is a whole channel. */
static tw_status integer_format(const reader *r, const tw_json *object, int64_t bits, int64_t group,
                                bool has_zero, tw_dtype *format) {
    *format = tw_grouped_format(TW_ELEMENT_INTEGER, (int)bits, group > 0 ? group : 0, TW_SCALE_F16,
                                has_zero);
    if (*format == TW_LM_WIDE)
        return tw_json_fail(object, r->err,
                            "%lld-bit integers in groups of %lld are not modelled" ADVICE,
                            (long long)bits, (long long)group);
    return TW_OK;
}

/* A scale for a channel, or for a block of 128 by 128, takes too few bytes to count. */
static tw_status read_fp8(const reader *r, const tw_json *settings) {
    static const char *const formats[] = {"e4m3", "float8_e4m3fn"};
    tw_json format = tw_lm_key(settings, "fmt");
    r->found->usual = TW_FP8;
    return tw_json_choice(&format, formats, TW_LENGTH(formats), &(int){0}, r->err);
}

static tw_status read_mxfp4(const reader *r, const tw_json *settings) {
    return tw_lm_add_module(r->arena, r->found, settings, "experts", TW_MXFP4, r->err);
}

/* AWQ and GPTQ, which stores zero points even if it is symmetric. */
static tw_status read_groups(const reader *r, const tw_json *settings) {
    int64_t bits = 4, group = 128;
    tw_json zero = tw_lm_key(settings, "zero_point");
    TW_TRY(read_integer(r, settings, "bits", "w_bit", &bits));
    TW_TRY(read_integer(r, settings, "group_size", "q_group_size", &group));
    return integer_format(r, settings, bits, group, !json_is_false(zero.value), &r->found->usual);
}

static tw_status read_bitsandbytes(const reader *r, const tw_json *settings) {
    enum { GROUP = 64 };
    const char *type = json_string_value(tw_lm_key(settings, "bnb_4bit_quant_type").value);
    if (!json_is_true(tw_lm_key(settings, "load_in_4bit").value))
        return integer_format(r, settings, 8, 0, false, &r->found->usual);
    r->found->usual =
        tw_grouped_format(type && strcmp(type, "nf4") == 0 ? TW_ELEMENT_NF4 : TW_ELEMENT_E2M1, 4,
                          GROUP, TW_SCALE_F32, false);
    return TW_OK;
}

/* Of compressed-tensors. */
static tw_status read_scheme(const reader *r, const tw_json *scheme, tw_dtype *format) {
    static const char *const types[] = {"int", "float"};
    int64_t bits = 8, group = 0;
    int is_float = 0;
    tw_json type = tw_lm_key(scheme, "type");
    *format = TW_LM_WIDE;
    if (!scheme->value)
        return TW_OK;
    TW_TRY(tw_json_choice(&type, types, TW_LENGTH(types), &is_float, r->err));
    TW_TRY(read_integer(r, scheme, "num_bits", "bits", &bits));
    TW_TRY(read_integer(r, scheme, "group_size", "group_size", &group));
    if (!is_float)
        return integer_format(r, scheme, bits, group,
                              json_is_false(tw_lm_key(scheme, "symmetric").value), format);
    if (bits == 8)
        *format = group == 32 ? TW_MXFP8
                  : group > 0 ? tw_grouped_format(TW_ELEMENT_E4M3, 8, group, TW_SCALE_F16, false)
                              : TW_FP8;
    if (bits == 4 && (group == 16 || group == 32))
        *format = group == 16 ? TW_NVFP4 : TW_MXFP4;
    return *format != TW_LM_WIDE
               ? TW_OK
               : tw_json_fail(scheme, r->err, "these floats are not modelled" ADVICE);
}

static tw_status read_compressed(const reader *r, const tw_json *settings) {
    tw_json groups = tw_lm_key(settings, "config_groups"),
            cache = tw_lm_key(settings, "kv_cache_scheme");
    const char *name;
    json_t *value;
    json_object_foreach(groups.value, name, value) {
        tw_json group = tw_lm_key(&groups, name), weights = tw_lm_key(&group, "weights");
        tw_dtype format;
        TW_TRY(read_scheme(r, &weights, &format));
        TW_TRY(add_modules(r, &group, "targets", format));
    }
    return read_scheme(r, &cache, &r->found->cache);
}

static tw_status read_algorithm(const reader *r, const tw_json *object, const char *key,
                                tw_dtype *format) {
    static const char *const names[] = {"none",
                                        "MIXED_PRECISION",
                                        "FP8",
                                        "FP8_PER_CHANNEL_PER_TOKEN",
                                        "FP8_PB_WO",
                                        "FP8_BLOCK_SCALES",
                                        "MXFP8",
                                        "NVFP4",
                                        "NVFP4_AWQ",
                                        "W4A16_NVFP4",
                                        "W4A8_NVFP4_FP8",
                                        "MXFP4",
                                        "W4A8_MXFP4_FP8",
                                        "W4A16_MXFP4",
                                        "INT8",
                                        "W8A16",
                                        "W8A8_SQ_PER_CHANNEL",
                                        "W4A16_AWQ",
                                        "W4A8_AWQ"};
    tw_json algorithm = tw_lm_key(object, key);
    int choice = 0;
    int64_t group = 128;
    TW_TRY(tw_json_choice(&algorithm, names, TW_LENGTH(names), &choice, r->err));
    TW_TRY(read_integer(r, object, "group_size", "group_size", &group));
    const char *name = names[choice];
    *format = strstr(name, "NVFP4")   ? TW_NVFP4
              : strstr(name, "MXFP4") ? TW_MXFP4
              : strstr(name, "MXFP8") ? TW_MXFP8
              : strstr(name, "FP8")   ? TW_FP8
                                      : TW_LM_WIDE;
    if (*format != TW_LM_WIDE || choice < 2)
        return TW_OK;
    bool is_int4 = strstr(name, "W4");
    return integer_format(r, object, is_int4 ? 4 : 8, is_int4 ? group : 0,
                          json_is_true(tw_lm_key(object, "has_zero_point").value), format);
}

/* NVIDIA's Model Optimizer. */
static tw_status read_modelopt(const reader *r, const tw_json *settings) {
    tw_json layers = tw_lm_key(settings, "quantized_layers"),
            cache = tw_lm_key(settings, "kv_cache_scheme");
    const char *name;
    json_t *value;
    json_object_foreach(layers.value, name, value) {
        tw_json layer = tw_json_get(&layers, name);
        tw_dtype format;
        TW_TRY(read_algorithm(r, &layer, "quant_algo", &format));
        TW_TRY(tw_lm_add_module(r->arena, r->found, &layer, name, format, r->err));
    }
    TW_TRY(read_algorithm(r, settings, "quant_algo", &r->found->usual));
    return json_is_object(cache.value)
               ? read_scheme(r, &cache, &r->found->cache)
               : read_algorithm(r, settings,
                                cache.value ? "kv_cache_scheme" : "kv_cache_quant_algo",
                                &r->found->cache);
}

static const struct {
    const char *name;
    tw_status (*read)(const reader *r, const tw_json *settings);
    bool narrows_head; /* unless it is excluded */
} methods[] = {{"modelopt", read_modelopt, true}, {"compressed-tensors", read_compressed, true},
               {"fp8", read_fp8, false},          {"fbgemm_fp8", read_fp8, false},
               {"mxfp4", read_mxfp4, false},      {"awq", read_groups, false},
               {"gptq", read_groups, false},      {"bitsandbytes", read_bitsandbytes, false}};

/* The other keys tell how the numbers were chosen or packed, and change no size. */
static tw_status refuse_features(const reader *r, const tw_json *settings) {
    static const char *const keys[] = {"dynamic", "modules_in_block_to_quantize", "sparsity_config",
                                       "transform_config", "extra_config"};
    for (int i = 0; i < TW_LENGTH(keys); i++) {
        tw_json key = tw_lm_key(settings, keys[i]);
        const char *format = json_string_value(json_object_get(key.value, "format"));
        if ((json_object_size(key.value) || json_array_size(key.value)) &&
            !(format && strcmp(format, "dense") == 0))
            return tw_json_fail(&key, r->err, "is not modelled" ADVICE);
    }
    return TW_OK;
}

static tw_status read_settings(const reader *r, const tw_json *settings) {
    static const char *const exclusions[] = {"modules_to_not_convert", "ignore", "ignored_layers",
                                             "exclude_modules", "llm_int8_skip_modules"};
    const char *names[TW_LENGTH(methods)];
    for (int i = 0; i < TW_LENGTH(methods); i++)
        names[i] = methods[i].name;
    tw_json method = tw_lm_key(settings, "quant_method");
    int choice = 0;
    if (!method.value && !tw_lm_either(settings, "quant_algo", "kv_cache_quant_algo").value)
        return tw_json_fail(settings, r->err, "has no quant_method" ADVICE);
    TW_TRY(tw_json_choice(&method, names, TW_LENGTH(names), &choice, r->err));
    TW_TRY(refuse_features(r, settings));
    r->found->method = names[choice];
    for (int i = 0; i < TW_LENGTH(exclusions); i++)
        TW_TRY(add_modules(r, settings, exclusions[i], TW_LM_WIDE));
    if (!methods[choice].narrows_head && !json_is_true(tw_lm_key(settings, "lm_head").value))
        TW_TRY(tw_lm_add_module(r->arena, r->found, settings, "lm_head", TW_LM_WIDE, r->err));
    return methods[choice].read(r, settings);
}

tw_status tw_lm_read_quantisation(tw_arena *arena, const tw_json *root, const tw_json *decoder,
                                  tw_lm_quantisation *quantisation, tw_error *err) {
    reader r = {arena, quantisation, err};
    tw_json own = tw_lm_key(decoder, "quantization_config"),
            outer = tw_lm_key(root, "quantization_config");
    *quantisation = (tw_lm_quantisation){.usual = TW_LM_WIDE, .cache = TW_LM_WIDE};
    if (own.value || outer.value)
        return read_settings(&r, own.value ? &own : &outer);
    const char *path = tw_path_in(arena, tw_folder_of(arena, root->key), "hf_quant_config.json");
    if (!tw_is_regular_file(path))
        return TW_OK;
    tw_json file;
    TW_TRY(tw_json_read(arena, path, LARGEST_FILE, &file, err));
    tw_json inner = tw_lm_key(&file, "quantization");
    return read_settings(&r, inner.value ? &inner : &file);
}
