/* The ordinary way from a model to a tape. */
#include "driver/steps.h"
#include "graph/extract.h"
#include "graph/gradient.h"
#include "graph/optimise.h"
#include "graph/passes/passes.h"
#include "graph/prune.h"
#include "graph/widths.h"
#include "tile/text.h"
#include "train/step.h"

#include <string.h>

tw_status tw_refuse_action(const tw_request *request, tw_error *err) {
    return tw_fail(err, TW_UNSUPPORTED, "%s: %s does not take %s", request->model, request->action,
                   request->kind->name);
}

tw_status tw_refuse_without(const tw_request *request, const char *option, tw_error *err) {
    return tw_fail(err, TW_BAD_USAGE, "%s needs --%s", request->action, option);
}

tw_input_sources tw_input_sources_of(const tw_request *request) {
    return (tw_input_sources){request->common.inputs, request->given};
}

tw_status tw_read_inputs(const tw_request *request, tw_named_tensors *inputs, tw_error *err) {
    tw_input_sources sources = tw_input_sources_of(request);
    return tw_load_inputs(request->env.arena, &sources, inputs, err);
}

static tw_status reshape_graph(const tw_request *request, tw_graph **graph, tw_error *err) {
    const tw_common_settings *common = &request->common;
    if (common->from.count > 0 || common->outputs.count > 0)
        TW_TRY(tw_extract(request->env.arena, *graph, &common->from, &common->outputs, graph, err));
    if (common->gradients.count > 0)
        TW_TRY(tw_differentiate(request->env.arena, *graph, &common->gradients, graph, err));
    if (!common->trains)
        return common->optimiser < 0 ? TW_OK
                                     : tw_fail(err, TW_BAD_USAGE, "--optimiser needs --train");
    tw_optimiser optimiser = tw_optimiser_defaults(
        common->optimiser < 0 ? TW_OPTIMISER_SGD : (tw_optimiser_kind)common->optimiser);
    return tw_training_step(request->env.arena, *graph, &optimiser, graph, err);
}

tw_status tw_load_plain_graph(const tw_request *request, const tw_named_tensors *inputs,
                              tw_graph **graph, tw_error *err) {
    if (!request->kind->graph)
        return tw_refuse_action(request, err);
    /* With --from the given values are not the model's inputs, and only ONNX's importer cuts. */
    bool binds = !request->common.from.count || request->kind == &tw_kind_onnx;
    TW_TRY(request->kind->graph(request, binds ? inputs : &(tw_named_tensors){0}, graph, err));
    if (reshape_graph(request, graph, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    return TW_OK;
}

static tw_status optimise(const tw_request *request, tw_graph **graph, tw_error *err) {
    bool has_gradients = request->common.gradients.count > 0 || request->common.trains;
    if (has_gradients && request->common.chip)
        TW_TRY(tw_run_passes(request->env.arena, *graph, (tw_rule *[]){tw_pass_scatters}, 1, graph,
                             err));
    TW_TRY(tw_optimise(request->env.arena, *graph, graph, err));
    if (request->common.dtype >= 0 && request->common.dtype != TW_F32)
        tw_keep_masks_finite(*graph);
    return TW_OK;
}

tw_status tw_load_graph(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                        tw_error *err) {
    TW_TRY(tw_load_plain_graph(request, inputs, graph, err));
    tw_ratio sparsity = request->chip ? request->chip->matrix.sparsity : (tw_ratio){0};
    if (optimise(request, graph, err) != TW_OK ||
        (sparsity.kept < sparsity.of &&
         tw_prune_weights(request->env.arena, *graph, sparsity, graph, err) != TW_OK))
        return tw_context(err, "%s", request->model);
    return TW_OK;
}

static tw_status choose_target(const tw_chip *chip, const tw_target **target, tw_error *err) {
    for (const tw_backend *const *backend = tw_backends; *backend; backend++) {
        if (!(*backend)->claims(chip))
            continue;
        if ((*backend)->refusal)
            return tw_fail(err, TW_UNSUPPORTED, "%s: %s", chip->name, (*backend)->refusal);
        *target = (*backend)->target;
    }
    return TW_OK;
}

tw_status tw_read_tape_options(const tw_request *request, tw_tape_options *options, tw_error *err) {
    const tw_common_settings *common = &request->common;
    const char *for_chip = common->dtype >= 0                        ? "dtype"
                           : common->objective                       ? "objective"
                           : common->weights.count > 0               ? "weights"
                           : common->chips                           ? "chips"
                           : common->mapping                         ? "mapping"
                           : common->written_mapping                 ? "write-mapping"
                           : common->programs.count > 0              ? "program"
                           : common->numerics != TW_NUMERICS_DEFAULT ? "numerics"
                                                                     : NULL;
    if (for_chip && !request->chip)
        return tw_fail(err, TW_BAD_USAGE, "--%s needs --chip", for_chip);

    *options = (tw_tape_options){.chip = request->chip,
                                 .map = {.fusion = common->fusion, .env = &request->env}};
    options->map.weights = common->weights;
    if (common->dtype >= 0) {
        options->map.overrides_dtype = true;
        options->map.dtype = (tw_dtype)common->dtype;
    }
    options->map.objective = (tw_objective)common->objective;
    options->map.chips = tw_max(common->chips, 1);
    options->map.tensor_parts = common->tensor_parts;
    if (common->tensor_parts && options->map.chips % common->tensor_parts)
        return tw_fail(err, TW_BAD_USAGE,
                       "--tensor-parts %" PRId64 " does not divide --chips %" PRId64,
                       common->tensor_parts, options->map.chips);
    if (request->kind->storage)
        TW_TRY(request->kind->storage(request, &options->map, err));
    if (common->mapping)
        TW_TRY(tw_mapping_read(request->env.arena, common->mapping, &options->map.mapping, err));
    if (request->chip)
        TW_TRY(choose_target(request->chip, &options->target, err));
    if (common->chips > 1 && options->target && options->target->map)
        return tw_fail(err, TW_UNSUPPORTED, "%s has no links, so its programs are for one chip",
                       request->chip->name);
    return TW_OK;
}

tw_status tw_read_program(tw_arena *arena, const char *path, tw_program **program, tw_error *err) {
    char *text;
    TW_TRY(tw_read_text(arena, path, (size_t)256 << 20, &text, err));
    return tw_program_parse(arena, path, text, program, err);
}

static tw_status read_substitutes(const tw_request *request, tw_tape_options *options,
                                  tw_error *err) {
    tw_strings paths = request->common.programs;
    if (paths.count > 0 && (options->map.mapping || options->map.chosen_mapping))
        return tw_fail(err, TW_BAD_USAGE, "--program replaces the mapper, so it has no mapping");
    tw_program **programs = TW_NEW(request->env.arena, tw_program *, paths.count);
    for (int i = 0; i < paths.count; i++)
        TW_TRY(tw_read_program(request->env.arena, paths.items[i], &programs[i], err));
    options->substitutes = paths.count > 0 ? programs : NULL;
    options->substitute_count = paths.count;
    return TW_OK;
}

tw_status tw_compile_tape(const tw_request *request, const tw_graph *graph, tw_tape **tape,
                          tw_error *err) {
    tw_tape_options options;
    TW_TRY(tw_read_tape_options(request, &options, err));
    const char *mapping_path = request->common.written_mapping;
    if (mapping_path)
        options.map.chosen_mapping = TW_NEW(request->env.arena, const char *, 1);
    TW_TRY(read_substitutes(request, &options, err));
    if (tw_check_weight_rules(&options.map.weights, graph, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    if (tw_tape_compile(request->env.arena, graph, &options, tape, err) != TW_OK)
        return options.substitutes ? err->status : tw_context(err, "%s", request->model);
    if (!mapping_path)
        return TW_OK;
    const char *mapping = *options.map.chosen_mapping;
    if (!mapping)
        return tw_fail(err, TW_BAD_INPUT, "%s: nothing was mapped, so there is no mapping to write",
                       request->model);
    return tw_write_path(&request->env, mapping_path, mapping, strlen(mapping), err);
}

tw_status tw_load_tape(const tw_request *request, tw_tape *tape, tw_error *err) {
    tw_load_options options = {.exact_numerics = request->common.numerics == TW_NUMERICS_F32,
                               .any_sizes = true};
    if (tw_tape_load(tape, tw_cpu_create(request->env.arena, request->env.pool), &options, err) !=
        TW_OK)
        return tw_context(err, "%s", request->model);
    return TW_OK;
}
