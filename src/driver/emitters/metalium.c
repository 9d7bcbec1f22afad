#include "base/integer.h"
#include "chip/mesh.h"
#include "driver/steps.h"
#include "graph/evaluate.h"
#include "targets/tensix/metalium/project.h"

#include <string.h>

static tw_status write_values(const tw_request *request, const char *path, const tw_tensor *tensor,
                              tw_error *err) {
    int64_t count = tw_elements(&tensor->type);
    tw_dtype dtype = tensor->type.dtype;
    if (dtype == TW_F32)
        return tw_write_out(&request->env, path, tensor->data, (size_t)count * sizeof(float), err);
    float *values = TW_NEW(request->env.arena, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)tw_scalar_value(dtype, tw_load_scalar(dtype, tensor->data, i));
    return tw_write_out(&request->env, path, values, (size_t)count * sizeof *values, err);
}

static tw_status write_constants(const tw_request *request, tw_cpu *cpu, const tw_program *program,
                                 tw_error *err) {
    tw_evaluator evaluator = {.arena = request->env.arena, .cpu = cpu};
    for (int i = 0; i < program->buffers.count; i++) {
        if (program->buffers.items[i].role != TW_BUFFER_CONSTANT)
            continue;
        tw_arena *scratch = tw_arena_create(request->env.arena);
        tw_tensor value;
        TW_TRY(tw_evaluate_constant(scratch, &evaluator, program->graph,
                                    program->buffers.items[i].node, &value, err));
        TW_TRY(
            write_values(request, tw_metalium_constant_path(request->env.arena, i), &value, err));
        tw_arena_destroy(scratch);
    }
    return TW_OK;
}

/* The expected outputs are the tile program's own, with the chip's rounding. */
static tw_status write_data(const tw_request *request, const tw_launch *launch, tw_error *err) {
    tw_arena *arena = request->env.arena;
    const tw_program *program = launch->program;
    int64_t seed = tw_max(request->common.seed, 0);
    tw_named_tensors given;
    TW_TRY(tw_read_inputs(request, &given, err));
    tw_tensor *inputs, *outputs = TW_NEW(arena, tw_tensor, program->outputs.count);
    TW_TRY(tw_bind_inputs(arena, launch->graph, &given, &(uint64_t){(uint64_t)seed}, &inputs, err));
    for (int i = 0; i < program->outputs.count; i++)
        outputs[i] = tw_tensor_create(arena, &program->outputs.items[i].type);
    tw_cpu *cpu = tw_cpu_create(arena, request->env.pool);
    tw_machine *machine;
    TW_TRY(tw_machine_create(arena, cpu, program, launch->chip, &(tw_machine_options){0}, &machine,
                             err));
    TW_TRY(tw_machine_run(machine, inputs, outputs, err));
    for (int i = 0; i < program->inputs.count; i++)
        TW_TRY(write_values(request, tw_metalium_input_path(arena, i), &inputs[i], err));
    for (int i = 0; i < program->outputs.count; i++)
        TW_TRY(write_values(request, tw_metalium_expected_path(arena, i), &outputs[i], err));
    return write_constants(request, cpu, program, err);
}

static tw_status check_whole(const tw_request *request, const tw_tape_summary *summary,
                             tw_error *err) {
    if (!tw_mesh_of(request->chip))
        return tw_fail(err, TW_BAD_USAGE,
                       "--emit metalium needs a Tensix chip, such as wormhole-n150, and %s is none",
                       request->chip->name);
    if (summary->host_layers.count) {
        const tw_host_layer *first = &summary->host_layers.items[0];
        return tw_fail(
            err, TW_UNSUPPORTED,
            "%s: layer '%s': TT-Metalium output does not cover layers that run on the host: %s",
            request->model, summary->graph->layers.items[first->layer].name, first->reason);
    }
    if (summary->launches.count != 1)
        return tw_fail(err, TW_UNSUPPORTED, "%s: it has nothing for %s to compute", request->model,
                       request->chip->name);
    return TW_OK;
}

static void note_element_copies(const tw_program *program, const tw_ints *stages,
                                tw_report *report) {
    enum { MOST_NAMED = 5 };
    if (!stages->count)
        return;
    tw_text note = {.arena = report->arena};
    tw_print(&note, "Some copies are not of whole tiles, so the kernels make them element by "
                    "element, far slower than sim predicts: in");
    for (int i = 0; i < tw_min(stages->count, MOST_NAMED); i++)
        tw_print(&note, "%s '%s'", i ? "," : "",
                 program->layers.items[program->stages.items[stages->items[i]].layer].name);
    if (stages->count > MOST_NAMED)
        tw_print(&note, " and %d more stages", stages->count - MOST_NAMED);
    tw_print(&note, ".");
    TW_PUSH(report->arena, report->result.notes, note.bytes);
}

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    TW_TRY(check_whole(request, summary, err));
    const tw_launch *launch = &summary->launches.items[0];
    tw_metalium_project project;
    if (tw_metalium_project_of(request->env.arena, launch->program, launch->chip, &project, err) !=
        TW_OK)
        return tw_context(err, "%s", request->model);
    for (int i = 0; i < project.files.count; i++) {
        const tw_project_file *file = &project.files.items[i];
        TW_TRY(tw_write_out(&request->env, file->path, file->text, strlen(file->text), err));
    }
    TW_TRY(write_data(request, launch, err));
    tw_report_add(report, tw_figure_integer("stages", "stages", "", launch->program->stages.count));
    tw_report_add(report, tw_figure_integer("kernels", "kernels", "", project.kernels));
    note_element_copies(launch->program, &project.element_stages, report);
    TW_PUSH(report->arena, report->result.notes,
            "No project that tilewright emits has been run on a card.");
    return TW_OK;
}

static const tw_option_row options[] = {
    {TW_COMMON("input"), .actions = "compile"}, {TW_COMMON("seed"), .actions = "compile"}, {0}};

const tw_emitter tw_emitter_metalium = {.name = "metalium",
                                        .needs_chip = true,
                                        .is_for_one_chip = true,
                                        .options.rows = options,
                                        .emit = emit};
