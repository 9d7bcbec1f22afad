#include "base/integer.h"
#include "chip/mesh.h"
#include "driver/steps.h"
#include "graph/evaluate.h"
#include "sim/simulate.h"
#include "targets/tensix/metalium/project.h"

#include <math.h>
#include <string.h>

static tw_status write_values(const tw_request *request, const char *path, const tw_tensor *tensor,
                              tw_error *err) {
    int64_t count = tw_elements(&tensor->type);
    tw_dtype dtype = tensor->type.dtype;
    if (dtype == TW_F32)
        return tw_write_out(&request->env, path, tensor->data, (size_t)count * sizeof(float), err);
    float *values = TW_NEW(request->env.arena, float, count);
    for (int64_t i = 0; i < count; i++) {
        double value = tw_scalar_value(dtype, tw_load_scalar(dtype, tensor->data, i));
        if (!tw_dtypes[dtype].is_float && fabs(value) > TW_MOST_EXACT)
            return tw_fail(err, TW_UNSUPPORTED,
                           "%s: TT-Metalium output does not cover integers beyond 2^24, and %s "
                           "would hold %.0f",
                           request->model, path, value);
        values[i] = (float)value;
    }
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
static tw_status write_data(const tw_request *request, const tw_launch *launch,
                            const tw_program *program, tw_error *err) {
    tw_arena *arena = request->env.arena;
    int64_t seed = tw_max(request->common.seed, 0);
    tw_named_tensors given;
    TW_TRY(tw_read_inputs(request, &given, err));
    tw_tensor *inputs, *outputs = TW_NEW(arena, tw_tensor, program->outputs.count);
    TW_TRY(tw_bind_inputs(arena, launch->graph, &given, &(uint64_t){(uint64_t)seed}, &inputs, err));
    for (int i = 0; i < program->outputs.count; i++)
        outputs[i] = tw_tensor_create(arena, &program->outputs.items[i].type);
    tw_cpu *cpu = tw_cpu_create(arena, request->env.pool);
    tw_machine *machine;
    TW_TRY(tw_machine_create(arena, cpu, program, request->chip, &(tw_machine_options){0}, &machine,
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
    for (int i = 0; i < summary->launches.count; i++)
        if (summary->launches.items[i].runs > 1)
            return tw_fail(err, TW_UNSUPPORTED,
                           "%s: layer '%s': TT-Metalium output does not cover loops",
                           request->model, summary->launches.items[i].graph->name);
    if (summary->launches.count != 1)
        return tw_fail(err, TW_UNSUPPORTED, "%s: it has nothing for %s to compute", request->model,
                       request->chip->name);
    return TW_OK;
}

/* Retiling adds work, so the emitted program has a time of its own. */
static tw_status add_times(const tw_request *request, const tw_launch *launch,
                           const tw_program *emitted, tw_report *report, tw_error *err) {
    tw_result mapped, own;
    const tw_timing_options options = {0};
    TW_TRY(tw_simulate(request->env.arena, launch->program, launch->chip, &options, &mapped, err));
    TW_TRY(tw_simulate(request->env.arena, emitted, launch->chip, &options, &own, err));
    tw_report_add(report, tw_figure_integer("cycles", "time", "cycles", own.total.cycles));
    tw_report_add(
        report, tw_figure_integer("mapped_cycles", "as sim has it", "cycles", mapped.total.cycles));
    if (own.total.cycles > mapped.total.cycles)
        TW_PUSH(report->arena, report->result.notes,
                "The kernels need more than the mapper's program has, as for operands that are not "
                "whole tiles. sim of the "
                "model leaves that out; sim of the project's program.tile has it, by layer.");
    return TW_OK;
}

/* The mapper may fill L1, and the kernels need some of it besides. Then the model is mapped again,
 * for less of it each time. The first failure is the one that is told. */
static tw_status plan_project(const tw_request *request, const tw_tape_summary *summary,
                              const tw_launch **launch, tw_metalium_project *project,
                              tw_error *err) {
    enum { EIGHTHS = 8, LEAST_EIGHTHS = 2 };
    tw_arena *arena = request->env.arena;
    const tw_chip *chip = summary->launches.items->chip;
    *launch = summary->launches.items;
    if (tw_metalium_project_of(arena, (*launch)->program, chip, project, err) == TW_OK)
        return TW_OK;
    for (int eighths = EIGHTHS - 1; project->lacks_l1 && eighths >= LEAST_EIGHTHS; eighths--) {
        tw_chip *smaller = TW_CLONE(arena, chip, 1);
        smaller->scratchpad.size =
            chip->scratchpad.size / (EIGHTHS * TW_TILE * TW_TILE) * eighths * TW_TILE * TW_TILE;
        tw_request again = *request;
        again.chip = smaller;
        again.common.written_mapping = NULL;
        tw_tape *tape;
        tw_error later;
        if (tw_compile_tape(&again, summary->graph, &tape, &later) != TW_OK ||
            check_whole(request, tw_tape_summarise(tape), &later) != TW_OK)
            break;
        *launch = tw_tape_summarise(tape)->launches.items;
        if (tw_metalium_project_of(arena, (*launch)->program, chip, project, &later) == TW_OK)
            return TW_OK;
    }
    return tw_context(err, "%s", request->model);
}

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    TW_TRY(check_whole(request, summary, err));
    const tw_launch *launch;
    tw_metalium_project project;
    TW_TRY(plan_project(request, summary, &launch, &project, err));
    tw_report_add(report, tw_figure_integer("stages", "stages", "", launch->program->stages.count));
    tw_report_add(report, tw_figure_integer("kernels", "kernels", "", project.kernels));
    TW_TRY(add_times(request, summary->launches.items, project.program, report, err));
    for (int i = 0; i < project.files.count; i++) {
        const tw_project_file *file = &project.files.items[i];
        TW_TRY(tw_write_out(&request->env, file->path, file->text, strlen(file->text), err));
    }
    TW_TRY(write_data(request, launch, project.program, err));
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
