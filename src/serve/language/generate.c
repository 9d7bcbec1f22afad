/* Greedy generation through the compiled programs: one for the prompt, and one for every step. */
#include "serve/language/model.h"

#include "base/integer.h"
#include "base/number.h"
#include "report/host_layers.h"

#include <math.h>
#include <string.h>

static tw_status parse_tokens(tw_arena *arena, const char *text, tw_tensor *prompt, tw_error *err) {
    TW_LIST(int64_t) tokens = {0};
    char *rest = tw_format(arena, "%s", text);
    for (const char *word; (word = strsep(&rest, ", []"));) {
        int64_t token = 0;
        if (*word && !tw_parse_whole(word, &token))
            return tw_fail(err, TW_BAD_USAGE, "--tokens: '%s' is not a token's number", word);
        if (*word)
            TW_PUSH(arena, tokens, token);
    }
    *prompt = (tw_tensor){{TW_I64, 1, {tokens.count}}, tokens.items};
    return TW_OK;
}

/* As int64 [batch, length]. */
static tw_status read_prompt(const tw_env *env, const tw_lm_settings *settings,
                             const tw_lm_config *config, tw_tensor *prompt, tw_error *err) {
    tw_named_tensors given;
    TW_TRY(tw_load_inputs(env->arena, &settings->inputs, &given, err));
    const char *listed = settings->tokens;
    if (given.count + (listed != NULL) != 1)
        return tw_fail(err, TW_BAD_USAGE,
                       "%s: give the prompt once, as --tokens 1,2,3 or as --input FILE.npy",
                       settings->model);
    tw_tensor source = listed ? (tw_tensor){0} : given.items->tensor;
    const char *origin = listed ? "--tokens" : given.items->path ? given.items->path : "the prompt";
    if (listed)
        TW_TRY(parse_tokens(env->arena, listed, &source, err));
    const tw_type *type = &source.type;
    if (type->rank < 1 || type->rank > 2 || tw_dtypes[type->dtype].is_float || !tw_elements(type))
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: a prompt is integers [length] or [batch, length], not %s", origin,
                       tw_type_text(env->arena, type));
    int64_t length = type->dims[type->rank - 1];
    *prompt =
        tw_tensor_create(env->arena, &(tw_type){TW_I64, 2, {tw_elements(type) / length, length}});
    for (int64_t i = 0; i < tw_elements(type); i++) {
        int64_t token = tw_load_scalar(type->dtype, source.data, i).integer;
        if (token < 0 || token >= config->vocabulary)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: token %" PRId64 " is outside the vocabulary of %" PRId64, origin,
                           token, config->vocabulary);
        ((int64_t *)prompt->data)[i] = token;
    }
    return TW_OK;
}

typedef struct {
    const tw_env *env;
    const tw_lm_config *config;
    const tw_lm_settings *settings;
    tw_cpu *cpu;
    int input_count;
    tw_tensor *inputs, *outputs;
    tw_tensor tokens, logits; /* all that were chosen, and the latest */
    int64_t position;
} generator;

static tw_status ready(tw_arena *arena, generator *job, const tw_lm_pass *pass, tw_tape **tape,
                       tw_error *err) {
    TW_TRY(tw_compile_pass(arena, job->config, pass, job->settings->tape, tape, err));
    if (tw_check_weight_rules(&job->settings->tape.map.weights, tw_tape_summarise(*tape)->graph,
                              err) != TW_OK)
        return tw_context(err, "%s", job->settings->model);
    tw_load_options loading = {.exact_numerics = job->settings->exact_numerics, .any_sizes = true};
    if (tw_tape_load(*tape, job->cpu, &loading, err) != TW_OK)
        return tw_context(err, "%s", job->settings->model);
    return TW_OK;
}

static void create_tensors(generator *job, const tw_graph *graph, int64_t generate) {
    tw_arena *arena = job->env->arena;
    job->input_count = graph->inputs.count;
    job->inputs = TW_NEW(arena, tw_tensor, graph->inputs.count);
    job->outputs = TW_NEW(arena, tw_tensor, graph->outputs.count);
    for (int i = 0; i < graph->inputs.count; i++)
        job->inputs[i] =
            tw_tensor_create(arena, &tw_node_at(graph, graph->inputs.items[i].node)->type);
    job->logits = tw_tensor_create(arena, &tw_node_at(graph, graph->outputs.items->node)->type);
    job->tokens =
        tw_tensor_create(arena, &(tw_type){TW_I64, 2, {job->logits.type.dims[0], generate}});
}

static tw_status run_pass(generator *job, tw_tape *tape, tw_error *err) {
    *(int64_t *)job->inputs[TW_LM_POSITION].data = job->position;
    if (tw_tape_run(tape, job->inputs, job->outputs, err) != TW_OK)
        return tw_context(err, "%s", job->settings->model);
    return TW_OK;
}

/* After a pass: chooses tokens, and leaves them and the caches in the inputs. */
static tw_status advance(generator *job, int64_t step, tw_error *err) {
    tw_tensor *tokens = &job->inputs[TW_LM_TOKENS];
    memcpy(job->logits.data, job->outputs[0].data, (size_t)tw_type_bytes(&job->logits.type));
    for (int i = TW_LM_FIRST_CACHE; i < job->input_count; i++)
        memcpy(job->inputs[i].data, job->outputs[i - TW_LM_FIRST_CACHE + 1].data,
               (size_t)tw_type_bytes(&job->inputs[i].type));
    job->position += tokens->type.dims[1];
    tokens->type.dims[1] = 1;
    for (int64_t sequence = 0; sequence < tokens->type.dims[0]; sequence++) {
        const float *logits = (const float *)job->logits.data + sequence * job->config->vocabulary;
        int64_t best = 0;
        for (int64_t token = 0; token < job->config->vocabulary; token++) {
            if (isnan(logits[token]))
                return tw_fail(err, TW_BAD_INPUT, "%s: the logits of token %" PRId64 " are NaN",
                               job->settings->model, step);
            best = logits[token] > logits[best] ? token : best;
        }
        ((int64_t *)tokens->data)[sequence] = best;
        ((int64_t *)job->tokens.data)[sequence * job->tokens.type.dims[1] + step] = best;
    }
    return tw_tell_progress(job->env, step + 1, job->tokens.type.dims[1], "tokens", err);
}

static void describe(const generator *job, double seconds, tw_report *report) {
    tw_arena *arena = job->env->arena;
    tw_text first = {.arena = arena};
    for (int64_t i = 0; i < job->tokens.type.dims[1]; i++)
        tw_print(&first, "%s%" PRId64, i ? "," : "", ((const int64_t *)job->tokens.data)[i]);
    tw_report_add(report, tw_figure_text("tokens", "tokens", first.bytes));
    tw_report_add(report, tw_figure_real("run_seconds", "all passes", "s", seconds));
    for (int i = 0; i < job->config->notes.count; i++)
        TW_PUSH(report->arena, report->result.notes, job->config->notes.items[i]);
    TW_PUSH(arena, report->outputs, (tw_named_tensor){"tokens", .tensor = job->tokens});
    TW_PUSH(arena, report->outputs, (tw_named_tensor){"logits", .tensor = job->logits});
}

static tw_status generate(generator *job, tw_lm_pass pass, const tw_tensor *prompt, int64_t count,
                          tw_report *report, tw_error *err) {
    /* Each program has its own copy of the weights, so the first is freed before the second is
     * loaded. */
    tw_arena *arena = NULL;
    tw_tape *tape;
    double seconds;
    do {
        tw_arena_destroy(arena);
        arena = tw_arena_create(job->env->arena);
        TW_TRY(ready(arena, job, &pass, &tape, err));
        if (!job->inputs)
            create_tensors(job, tw_tape_summarise(tape)->graph, count);
        job->inputs[TW_LM_TOKENS] = *prompt;
        seconds = -tw_seconds_now();
        TW_TRY(run_pass(job, tape, err));
    } while (tw_lm_widen_experts(tape, &pass));
    TW_TRY(advance(job, 0, err));
    seconds += tw_seconds_now();
    tw_list_host_layers(tape, report);

    tw_arena_destroy(arena);

    pass.tokens = 1;
    pass.position = -1;
    pass.expert_tokens = pass.batch; /* enough for any routing */
    arena = tw_arena_create(job->env->arena);
    if (count > 1)
        TW_TRY(ready(arena, job, &pass, &tape, err));
    seconds -= tw_seconds_now();
    for (int64_t step = 1; step < count; step++) {
        TW_TRY(run_pass(job, tape, err));
        TW_TRY(advance(job, step, err));
    }
    describe(job, seconds + tw_seconds_now(), report);
    tw_arena_destroy(arena);
    return TW_OK;
}

tw_status tw_generate_tokens(const tw_env *env, const tw_lm_settings *settings, tw_report *report,
                             tw_error *err) {
    tw_language_model model;
    tw_tensor prompt = {0};
    tw_safetensors weights;
    TW_TRY(tw_read_language_model(env->arena, settings, &model, err));
    TW_TRY(read_prompt(env, settings, &model.config, &prompt, err));
    int64_t context = prompt.type.dims[1] + model.generate - 1;
    TW_TRY(tw_lm_check_length(&model.config, context, err));
    TW_TRY(tw_safetensors_open(env->arena, tw_folder_of(env->arena, model.config.path), &weights,
                               err));

    generator job = {env, &model.config, settings, .cpu = tw_cpu_create(env->arena, env->pool)};
    bool rounds = settings->tape.chip && !settings->exact_numerics;
    tw_lm_pass pass = {.batch = prompt.type.dims[0],
                       .tokens = prompt.type.dims[1],
                       .context = context,
                       .dtype = rounds ? model.config.dtype : TW_F32,
                       .weights = &weights};
    return generate(&job, pass, &prompt, model.generate, report, err);
}
