#include "serve/language/language.h"
#include "driver/steps.h"
#include "driver/steps/sizes.h"
#include "snn/files/network_file.h"

#include <string.h>

/* Any of a decoder's keys will do, so that a missing model_type is named as the fault. */
static bool has_decoder_keys(tw_arena *arena, const char *path) {
    static const char *const keys[] = {
        "\"model_type\"",  "\"architectures\"",     "\"vocab_size\"",
        "\"hidden_size\"", "\"num_hidden_layers\"", "\"num_attention_heads\"",
        "\"n_embd\"",      "\"n_layer\"",           "\"n_layers\"",
        "\"d_model\""};
    tw_bytes file;
    if (tw_map_file(arena, path, &file, &(tw_error){0}) != TW_OK) /* reading the model reports it */
        return false;
    for (int i = 0; i < TW_LENGTH(keys); i++)
        if (memmem(file.data, file.size, keys[i], strlen(keys[i])))
            return true;
    return false;
}

static tw_claim claims(const tw_request *request) {
    tw_arena *arena = request->env.arena;
    if (!tw_ends_with(request->model, ".json"))
        return tw_lm_config_path(arena, request->model) != request->model ? TW_MINE_BY_NAME
                                                                          : TW_NOT_MINE;
    /* A network file is large, and says so at once. */
    if (!tw_looks_like_network_file(arena, request->model) &&
        has_decoder_keys(arena, request->model))
        return TW_MINE_BY_CONTENT;
    return tw_ends_with(request->model, "config.json") ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_lm_settings settings_of(const tw_request *request) {
    tw_lm_settings settings = *(const tw_lm_settings *)request->kind_settings;
    settings.model = request->model;
    settings.dims = request->common.dims;
    settings.tape.chip = request->chip;
    settings.tape.map.chips = request->common.chips;
    settings.trains = request->common.trains;
    settings.timing = tw_read_timing_options(request);
    settings.inputs = tw_input_sources_of(request);
    settings.exact_numerics = request->common.numerics == TW_NUMERICS_F32;
    return settings;
}

/* A cache that is state has a format of its own, and chips cut it as they do for a step. */
static tw_status storage(const tw_request *request, tw_map_options *options, tw_error *err) {
    const char *cache = ((const tw_lm_settings *)request->kind_settings)->cache;
    options->overrides_state = cache;
    options->keeps_state = cache || (options->chips > 1 && !request->common.trains);
    if (cache && !request->chip)
        return tw_fail(err, TW_BAD_USAGE, "--cache needs --chip");
    if (!cache || tw_storage_from_name(cache, &options->state_dtype))
        return TW_OK;
    return tw_fail(err, TW_BAD_USAGE,
                   "--cache: '%.40s' is not a number format; some are bf16, fp8, int8, int4, "
                   "mxfp4, nvfp4 and bfp8",
                   cache);
}

static tw_status build(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                       tw_error *err) {
    tw_lm_settings settings = settings_of(request);
    return tw_lm_prompt_graph(&request->env, &settings, inputs,
                              strcmp(request->action, "check") == 0, graph, err);
}

/* It is one program with all blocks, so it takes the ordinary way. */
static tw_status simulate_training(const tw_request *request, const tw_lm_settings *settings,
                                   tw_report *report, tw_error *err) {
    if (settings->generate || settings->pipeline || settings->cache || settings->chunk ||
        settings->prefix || settings->requests || settings->rate > 0 || settings->request_count ||
        settings->first_token_limit > 0 || settings->token_limit > 0 || settings->prompt_chips)
        return tw_fail(err, TW_BAD_USAGE,
                       "--train takes --batch sequences of --prompt tokens, and no options for "
                       "generating, serving or a pipeline");
    tw_graph *graph;
    tw_tape *tape;
    TW_TRY(tw_load_graph(request, &(tw_named_tensors){0}, &graph, err));
    TW_TRY(tw_compile_tape(request, graph, &tape, err));
    if (tw_tape_time(request->env.arena, tape, &settings->timing, &report->result, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    tw_report_sizes(graph, report);
    tw_lm_describe_training(tape, report);
    return TW_OK;
}

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    tw_lm_settings settings = settings_of(request);
    if (settings.trains)
        return simulate_training(request, &settings, report, err);
    if (request->common.optimiser >= 0)
        return tw_fail(err, TW_BAD_USAGE, "--optimiser needs --train");
    TW_TRY(tw_read_tape_options(request, &settings.tape, err));
    return tw_time_language_model(&request->env, &settings, report, err);
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    tw_lm_settings settings = settings_of(request);
    TW_TRY(tw_read_tape_options(request, &settings.tape, err));
    return tw_generate_tokens(&request->env, &settings, report, err);
}

#define TIMING "sim sweep compare"

enum { LARGEST_BATCH = 1 << 16, MOST_REQUESTS = 1 << 22 };

static const tw_lm_settings defaults = {0};

static const tw_option_row options[] = {
    {TW_OPTION("prompt", "N", "the prompt's length (default: 128)"),
     TW_AS_INTEGER(tw_lm_settings, prompt, 1, TW_LM_LONGEST),
     .actions = TIMING " check compile inspect"},
    {TW_OPTION("generate", "N", "the tokens to generate (default: 128)"),
     TW_AS_INTEGER(tw_lm_settings, generate, 1, TW_LM_LONGEST), .actions = TIMING " run"},
    {TW_OPTION("batch", "N", "the sequences at once (default: 1; when serving, at most 64)"),
     TW_AS_INTEGER(tw_lm_settings, batch, 1, LARGEST_BATCH),
     .actions = TIMING " check compile inspect"},
    {TW_OPTION("pipeline", "N", "in N stages (default: as few as the heads allow)"),
     TW_AS_INTEGER(tw_lm_settings, pipeline, 1, TW_LM_MOST_CHIPS), .actions = TIMING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("cache", "TYPE", "store the KV cache as bf16, fp8, int8, int4, ..."),
     TW_AS_TEXT(tw_lm_settings, cache), .actions = TIMING " run check compile"},
    {TW_OPTION("requests", "FILE.csv", "serve these: arrival time, prompt length, output length"),
     TW_AS_TEXT(tw_lm_settings, requests), .actions = TIMING, .file = TW_READS},
    {TW_OPTION("rate", "R", "serve seeded Poisson arrivals, R a second"),
     TW_AS_REAL(tw_lm_settings, rate, 1e-6, 1e12), .actions = TIMING},
    {TW_OPTION("request-count", "N", "draw N requests (default: 1000)"),
     TW_AS_INTEGER(tw_lm_settings, request_count, 1, MOST_REQUESTS), .actions = TIMING},
    {TW_OPTION("first-token-limit", "S",
               "find the highest rate with a p99 first token within S seconds"),
     TW_AS_REAL(tw_lm_settings, first_token_limit, 1e-9, 1e8), .actions = TIMING},
    {TW_OPTION("token-limit", "S", "and with each further token within S seconds"),
     TW_AS_REAL(tw_lm_settings, token_limit, 1e-9, 1e8), .actions = TIMING},
    {TW_OPTION("chunk", "N",
               "the most prompt tokens in a pass (default: what fits; when serving, 2048)"),
     TW_AS_INTEGER(tw_lm_settings, chunk, 1, TW_LM_LONGEST), .actions = TIMING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("prefix", "N", "put N shared tokens, already in the cache, before every prompt"),
     TW_AS_INTEGER(tw_lm_settings, prefix, 0, TW_LM_LONGEST), .actions = TIMING},
    {TW_OPTION("prompt-chips", "N", "serve prompts on N further chips, which send on the cache"),
     TW_AS_INTEGER(tw_lm_settings, prompt_chips, 0, TW_LM_MOST_CHIPS), .actions = TIMING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("seed", "N", "of the Poisson arrivals (default: 0)"),
     TW_AS_INTEGER(tw_lm_settings, seed, 0, INT64_MAX), .actions = TIMING},
    {TW_OPTION("tokens", "A,B,C", "the prompt, if it is not an --input"),
     TW_AS_TEXT(tw_lm_settings, tokens), .actions = "run"},
    {TW_COMMON("dim")},
    {TW_COMMON("input"), .actions = "run"},
    {TW_COMMON("numerics"), .actions = "run"},
    {TW_COMMON("exact"), .actions = TIMING},
    {TW_COMMON("train"), .actions = TIMING},
    {TW_COMMON("optimiser"), .actions = TIMING},
    {TW_COMMON("dtype"), .actions = TIMING " run"},
    {TW_COMMON("chips"), .actions = TIMING " run"},
    {TW_COMMON("tensor-parts"), .actions = TIMING " run"},
    {TW_COMMON("objective"), .actions = TIMING " run"},
    {TW_COMMON("weights"), .actions = TIMING " run"},
    {TW_COMMON("fusion"), .actions = TIMING " run"},
    {TW_COMMON("mapping"), .actions = TIMING " run"},
    {0}};

const tw_kind tw_kind_language = {.name = "a language model",
                                  .spelling = "config.json, or its folder",
                                  .options = TW_OPTION_TABLE(options, defaults),
                                  .claims = claims,
                                  .graph = build,
                                  .storage = storage,
                                  .sim = simulate,
                                  .run = run};
