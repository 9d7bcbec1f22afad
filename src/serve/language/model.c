#include "serve/language/model.h"

#include "base/integer.h"
#include "base/path.h"
#include "graph/bind.h"
#include "graph/optimise.h"

#include <string.h>

enum { LARGEST_CONFIG = 4 << 20, DEFAULT_LENGTH = 128 };

const char *tw_lm_config_path(tw_arena *arena, const char *model) {
    const char *inside = tw_path_in(arena, model, "config.json");
    return tw_is_regular_file(inside) ? inside : model;
}

static tw_status apply_dims(const tw_lm_settings *settings, const tw_json *root,
                            int64_t *expert_tokens, tw_error *err) {
    tw_bound_dims dims = settings->dims;
    json_t *decoder =
        tw_lm_find_wrapper(root) ? json_object_get(root->value, "text_config") : root->value;
    for (const tw_bound_dim *dim = dims.items; dim < dims.items + dims.count; dim++)
        if (strcmp(dim->name, TW_LM_EXPERT_TOKENS) == 0)
            *expert_tokens = dim->size;
        else if (json_integer_set(json_object_get(decoder, dim->name), dim->size) != 0)
            return tw_fail(err, TW_BAD_INPUT, "%s: has no whole number '%s' for --dim to replace",
                           settings->model, dim->name);
    return TW_OK;
}

tw_status tw_read_language_model(tw_arena *arena, const tw_lm_settings *settings,
                                 tw_language_model *model, tw_error *err) {
    tw_json root;
    TW_TRY(
        tw_json_read(arena, tw_lm_config_path(arena, settings->model), LARGEST_CONFIG, &root, err));
    int64_t expert_tokens = 0;
    TW_TRY(apply_dims(settings, &root, &expert_tokens, err));
    *model =
        (tw_language_model){.prompt = settings->prompt ? settings->prompt : DEFAULT_LENGTH,
                            .generate = settings->generate ? settings->generate : DEFAULT_LENGTH,
                            .batch = tw_max(settings->batch, 1)};
    TW_TRY(tw_lm_read_config(arena, &root, &model->config, err));
    if (expert_tokens && !model->config.mixture.experts)
        return tw_fail(err, TW_BAD_INPUT, "%s: has no experts for --dim " TW_LM_EXPERT_TOKENS,
                       settings->model);
    model->config.mixture.tokens = expert_tokens;
    return tw_lm_part_kinds(arena, &model->config, err);
}

tw_status tw_lm_check_length(const tw_lm_config *config, int64_t length, tw_error *err) {
    int64_t longest =
        config->family->learns_positions ? tw_min(config->positions, TW_LM_LONGEST) : TW_LM_LONGEST;
    if (length <= longest)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   "a sequence of %" PRId64 " tokens is longer than the %" PRId64
                   " positions that %s allows",
                   length, longest, config->path);
}

/* Later blocks were routed wrongly, and another program rounds otherwise, so it leaves a margin. */
bool tw_lm_widen_experts(const tw_tape *tape, tw_lm_pass *pass) {
    const tw_data_sizes *sizes = &tw_tape_summarise(tape)->graph->sizes;
    if (!sizes->count || tw_tape_size(tape, 0) == sizes->items->size)
        return false;
    pass->expert_tokens = tw_tape_size(tape, 0) + tw_tape_size(tape, 0) / 8;
    return true;
}

/* Runs the pass on the host, in an arena that the caller frees. */
static tw_status try_experts(tw_arena *arena, const tw_env *env, const tw_graph *built,
                             const tw_named_tensors *given, tw_lm_pass *pass, bool *has_widened,
                             tw_error *err) {
    tw_graph *graph;
    tw_tensor *inputs;
    tw_tape *tape;
    TW_TRY(tw_optimise(arena, built, &graph, err));
    TW_TRY(tw_bind_inputs(arena, graph, given, NULL, &inputs, err));
    TW_TRY(tw_tape_compile(arena, graph, &(tw_tape_options){0}, &tape, err));
    TW_TRY(tw_tape_load(tape, tw_cpu_create(arena, env->pool),
                        &(tw_load_options){.any_sizes = true}, err));
    TW_TRY(tw_tape_run(tape, inputs, TW_NEW(arena, tw_tensor, graph->outputs.count), err));
    *has_widened = tw_lm_widen_experts(tape, pass);
    return TW_OK;
}

tw_status tw_lm_prompt_graph(const tw_env *env, const tw_lm_settings *settings,
                             const tw_named_tensors *inputs, bool for_values, tw_graph **graph,
                             tw_error *err) {
    tw_arena *arena = env->arena;
    tw_language_model model;
    TW_TRY(tw_read_language_model(arena, settings, &model, err));
    TW_TRY(tw_lm_check_length(&model.config, model.prompt, err));
    const char *folder = tw_folder_of(arena, model.config.path);
    tw_safetensors *weights = NULL;
    if (for_values && tw_has_safetensors(arena, folder)) {
        weights = TW_NEW(arena, tw_safetensors, 1);
        TW_TRY(tw_safetensors_open(arena, folder, weights, err));
    }
    tw_lm_pass pass = {.batch = model.batch,
                       .tokens = model.prompt,
                       .context = model.prompt,
                       .fixes_position = for_values || settings->trains,
                       .for_training = settings->trains,
                       .dtype = for_values ? TW_F32 : model.config.dtype,
                       .weights = weights,
                       .tensor_parts = settings->tape.map.chips};
    for (bool has_widened = true; has_widened;) {
        TW_TRY(tw_lm_graph(arena, &model.config, &pass, graph, err));
        if (!(*graph)->sizes.count || inputs->count < (*graph)->inputs.count)
            break;
        tw_arena *scratch = tw_arena_create(arena);
        TW_TRY(try_experts(scratch, env, *graph, inputs, &pass, &has_widened, err));
        tw_arena_destroy(scratch);
    }
    return TW_OK;
}

tw_status tw_compile_pass(tw_arena *arena, const tw_lm_config *config, const tw_lm_pass *pass,
                          tw_tape_options options, tw_tape **tape, tw_error *err) {
    tw_graph *built, *graph;
    tw_lm_pass building = *pass;
    building.tensor_parts = options.map.tensor_parts ? options.map.tensor_parts : options.map.chips;
    options.map.keeps_state = true;
    options.map.weight_formats = building.weight_formats = TW_NEW(arena, tw_table, 1);

    if (tw_lm_graph(arena, config, &building, &built, err) != TW_OK)
        return pass->weights ? err->status : tw_context(err, "%s", config->path);
    if (tw_optimise(arena, built, &graph, err) != TW_OK ||
        tw_tape_compile(arena, graph, &options, tape, err) != TW_OK)
        return tw_context(err, "%s", config->path);
    return TW_OK;
}
