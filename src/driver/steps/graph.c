/* The ordinary way from a model to a tape. */
#include "driver/steps.h"
#include "graph/extract.h"
#include "graph/gradient.h"
#include "graph/optimise.h"
#include "graph/passes/passes.h"
#include "tile/text.h"
#include "train/step.h"

#include <string.h>

tw_status tw_refuse_action(const tw_request *request, tw_error *err) {
    return tw_fail(err, TW_UNSUPPORTED, "%s: %s does not take %s", request->model, request->action,
                   request->kind->name);
}

static tw_status reshape_graph(const tw_request *request, tw_graph **graph, tw_error *err) {
    tw_strings outputs = tw_option_list(request, "output");
    tw_strings inputs = tw_option_list(request, "from");
    if (inputs.count > 0 || outputs.count > 0)
        TW_TRY(tw_extract(request->arena, *graph, &inputs, &outputs, graph, err));
    tw_strings gradients = tw_option_list(request, "grad");
    if (gradients.count > 0)
        TW_TRY(tw_differentiate(request->arena, *graph, &gradients, graph, err));
    if (!tw_option_flag(request, "train"))
        return tw_option_text(request, "optimiser") && strcmp(request->action, "train") != 0
                   ? tw_fail(err, TW_BAD_USAGE, "--optimiser needs --train")
                   : TW_OK;
    int kind = TW_OPTIMISER_SGD;
    TW_TRY(tw_option_choice(request, "optimiser", tw_optimiser_names, &kind, err));
    tw_optimiser optimiser = tw_optimiser_defaults(kind);
    return tw_training_step(request->arena, *graph, &optimiser, graph, err);
}

tw_status tw_load_plain_graph(const tw_request *request, const tw_named_tensors *inputs,
                              tw_graph **graph, tw_error *err) {
    if (!request->kind->graph)
        return tw_refuse_action(request, err);
    /* The given values are then not the model's inputs, and cannot bind its dimensions. */
    const tw_named_tensors none = {0};
    TW_TRY(request->kind->graph(request, tw_option_text(request, "from") ? &none : inputs, graph,
                                err));
    if (reshape_graph(request, graph, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    return TW_OK;
}

static tw_status optimise(const tw_request *request, tw_graph **graph, tw_error *err) {
    bool has_gradients = tw_option_text(request, "grad") || tw_option_flag(request, "train");
    if (has_gradients && tw_option_text(request, "chip"))
        TW_TRY(
            tw_run_passes(request->arena, *graph, (tw_rule *[]){tw_pass_scatters}, 1, graph, err));
    return tw_optimise(request->arena, *graph, graph, err);
}

tw_status tw_load_graph(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                        tw_error *err) {
    TW_TRY(tw_load_plain_graph(request, inputs, graph, err));
    if (optimise(request, graph, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    return TW_OK;
}

static tw_status read_dtype(const tw_request *request, tw_map_options *map, tw_error *err) {
    const char *name = tw_option_text(request, "dtype");
    map->overrides_dtype = name != NULL;
    if (!name || (tw_dtype_from_name(name, &map->dtype) && tw_dtypes[map->dtype].is_float))
        return TW_OK;
    tw_text names = {.arena = request->arena};
    for (int i = 0; i < TW_DTYPE_COUNT; i++)
        if (tw_dtypes[i].is_float)
            tw_print(&names, " %s", tw_dtypes[i].name);
    return tw_fail(err, TW_BAD_USAGE, "--dtype takes one of%s, not '%s'", names.bytes, name);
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
    static const char *const for_chips[] = {"dtype", "mapping", "write-mapping", "program",
                                            "numerics"};
    for (int i = 0; i < TW_LENGTH(for_chips) && !request->chip; i++)
        if (tw_option_text(request, for_chips[i]))
            return tw_fail(err, TW_BAD_USAGE, "--%s needs --chip", for_chips[i]);

    *options = (tw_tape_options){.chip = request->chip};
    static const char *const policies[] = {
        [TW_FUSION_MAX] = "max", [TW_FUSION_VENDOR] = "vendor", [TW_FUSION_NONE] = "none", NULL};
    int policy = TW_FUSION_MAX;
    TW_TRY(tw_option_choice(request, "fusion", policies, &policy, err));
    options->map.fusion = (tw_fusion)policy;
    TW_TRY(read_dtype(request, &options->map, err));
    const char *mapping = tw_option_text(request, "mapping");
    if (mapping)
        TW_TRY(tw_mapping_read(request->arena, mapping, &options->map.mapping, err));
    return request->chip ? choose_target(request->chip, &options->target, err) : TW_OK;
}

tw_status tw_read_program(tw_arena *arena, const char *path, tw_program **program, tw_error *err) {
    char *text;
    TW_TRY(tw_read_text(arena, path, (size_t)256 << 20, &text, err));
    return tw_program_parse(arena, path, text, program, err);
}

static tw_status read_substitutes(const tw_request *request, tw_tape_options *options,
                                  tw_error *err) {
    tw_strings paths = tw_option_list(request, "program");
    if (paths.count > 0 && (options->map.mapping || options->map.chosen_mapping))
        return tw_fail(err, TW_BAD_USAGE, "--program replaces the mapper, so it has no mapping");
    tw_program **programs = TW_NEW(request->arena, tw_program *, paths.count);
    for (int i = 0; i < paths.count; i++)
        TW_TRY(tw_read_program(request->arena, paths.items[i], &programs[i], err));
    options->substitutes = paths.count > 0 ? programs : NULL;
    options->substitute_count = paths.count;
    return TW_OK;
}

tw_status tw_compile_tape(const tw_request *request, const tw_graph *graph, tw_tape **tape,
                          tw_error *err) {
    tw_tape_options options;
    TW_TRY(tw_read_tape_options(request, &options, err));
    const char *mapping_path = tw_option_text(request, "write-mapping");
    if (mapping_path)
        options.map.chosen_mapping = TW_NEW(request->arena, const char *, 1);
    TW_TRY(read_substitutes(request, &options, err));
    if (tw_tape_compile(request->arena, graph, &options, tape, err) != TW_OK)
        return options.substitutes ? err->status : tw_context(err, "%s", request->model);
    if (!mapping_path)
        return TW_OK;
    const char *mapping = *options.map.chosen_mapping;
    if (!mapping)
        return tw_fail(err, TW_BAD_INPUT, "%s: nothing was mapped, so there is no mapping to write",
                       request->model);
    return tw_write_path(request, mapping_path, mapping, strlen(mapping), err);
}

void tw_list_host_layers(const tw_tape *tape, tw_report *report) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    report->lists_host_layers = true;
    for (int i = 0; i < summary->host_layers.count; i++)
        TW_PUSH(report->arena, report->host_layers,
                summary->graph->layers.items[summary->host_layers.items[i].layer].name);
}

tw_status tw_read_numerics(const tw_request *request, bool *exact, tw_error *err) {
    static const char *const choices[] = {"chip", "f32", NULL};
    int choice = 0;
    TW_TRY(tw_option_choice(request, "numerics", choices, &choice, err));
    *exact = choice == 1;
    return TW_OK;
}

tw_status tw_ready_tape(const tw_request *request, const tw_graph *graph, tw_tape **tape,
                        tw_error *err) {
    tw_load_options options = {0};
    TW_TRY(tw_read_numerics(request, &options.exact_numerics, err));
    TW_TRY(tw_compile_tape(request, graph, tape, err));
    if (tw_tape_load(*tape, tw_cpu_create(request->arena, request->pool), &options, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    return TW_OK;
}
