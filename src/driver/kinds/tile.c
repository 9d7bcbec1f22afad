/* A tile program as text. It holds no weights: `--program` runs one with its model's. */
#include "base/integer.h"
#include "base/number.h"
#include "driver/steps.h"

#include <string.h>
#include <strings.h>

typedef struct {
    tw_strings parameters;
} settings;

static tw_claim claims(const tw_request *request) {
    return tw_ends_with(request->model, ".tile") ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_status set_parameter(tw_program *program, const char *text, tw_error *err) {
    size_t length = strcspn(text, "=");
    for (int i = 0; i < program->parameters.count; i++) {
        tw_parameter *parameter = &program->parameters.items[i];
        if (strlen(parameter->name) != length || strncasecmp(parameter->name, text, length) != 0)
            continue;
        if (!tw_parse_whole(text + length + (text[length] == '='), &parameter->value) ||
            parameter->value < parameter->range.low || parameter->value > parameter->range.high)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: --parameter %s must be from %" PRId64 " to %" PRId64, program->path,
                           parameter->name, parameter->range.low, parameter->range.high);
        return TW_OK;
    }
    return tw_fail(err, TW_BAD_INPUT, "%s: no parameter '%.*s'", program->path, (int)length, text);
}

static tw_status read_verified(const tw_request *request, tw_launch *launch, tw_target *target,
                               tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    tw_tape_options options;
    TW_TRY(tw_read_tape_options(request, &options, err));
    *target = tw_target_complete(options.target);
    *launch = (tw_launch){.chip = request->chip};
    TW_TRY(tw_read_program(request->env.arena, request->model, &launch->program, err));
    tw_strings values = ((const settings *)request->kind_settings)->parameters;
    for (int i = 0; i < values.count; i++)
        TW_TRY(set_parameter(launch->program, values.items[i], err));
    return target->verify(request->env.arena, launch, err);
}

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    tw_launch launch;
    tw_target target;
    TW_TRY(read_verified(request, &launch, &target, err));
    tw_timing_options options = tw_read_timing_options(request);
    return target.time(request->env.arena, &launch, &options, &report->result, err);
}

static tw_status check(const tw_request *request, tw_report *report, tw_error *err) {
    tw_launch launch;
    tw_target target;
    TW_TRY(read_verified(request, &launch, &target, err));
    TW_PUSH(report->arena, report->result.notes,
            "the program was verified; to compare its values too, use: check MODEL --program FILE");
    return TW_OK;
}

static tw_status bind_inputs(const tw_request *request, const tw_program *program,
                             tw_tensor **inputs, tw_error *err) {
    int64_t seed = request->common.seed;
    tw_named_tensors given, ports = {0};
    TW_TRY(tw_read_inputs(request, &given, err));
    for (int i = 0; i < program->inputs.count; i++) {
        const tw_program_port *port = &program->inputs.items[i];
        TW_PUSH(request->env.arena, ports,
                (tw_named_tensor){port->name, .tensor.type = port->type});
    }
    return tw_bind_ports(request->env.arena, &ports, &given,
                         seed < 0 ? NULL : &(uint64_t){(uint64_t)seed}, inputs, err);
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    tw_arena *arena = request->env.arena;
    tw_launch launch;
    tw_target target;
    TW_TRY(read_verified(request, &launch, &target, err));
    const tw_program *program = launch.program;
    tw_tensor *inputs, *outputs = TW_NEW(arena, tw_tensor, program->outputs.count);
    TW_TRY(bind_inputs(request, program, &inputs, err));
    for (int i = 0; i < program->outputs.count; i++) {
        outputs[i] = tw_tensor_create(arena, &program->outputs.items[i].type);
        TW_PUSH(arena, report->outputs,
                (tw_named_tensor){program->outputs.items[i].name, .tensor = outputs[i]});
    }
    tw_machine_options options = {.exact_numerics = request->common.numerics == TW_NUMERICS_F32};
    void *machine;
    TW_TRY(target.load(arena, tw_cpu_create(arena, request->env.pool), &launch, &options, &machine,
                       err));
    double start = tw_seconds_now();
    TW_TRY(target.execute(machine, inputs, outputs, err));
    tw_report_add(report, tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    return TW_OK;
}

static tw_status inspect(const tw_request *request, tw_report *report, tw_error *err) {
    tw_program *program;
    TW_TRY(tw_read_program(request->env.arena, request->model, &program, err));
    tw_result_table *table = tw_report_add_table(report, "stages", "Stages");
    for (int i = 0; i < program->stages.count; i++) {
        const tw_stage *stage = &program->stages.items[i];
        const tw_program_layer *layer = &program->layers.items[stage->layer];
        const tw_figure row[] = {
            tw_figure_text("name", "layer", layer->name),
            tw_figure_text("kind", "kind", layer->kind),
            tw_figure_integer("cores", "cores", "", (int64_t)stage->grid_x * stage->grid_y)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
    tw_report_add(report, tw_figure_integer("buffers", "buffers", "", program->buffers.count));
    return TW_OK;
}

static const settings defaults;

static const tw_option_row options[] = {
    {TW_COMMON("exact"), .actions = "sim"},
    {TW_COMMON("input"), .actions = "run"},
    {TW_COMMON("seed"), .actions = "run"},
    {TW_COMMON("numerics"), .actions = "run"},
    {TW_OPTION("parameter", "NAME=N", "set a parameter of the program"),
     TW_AS_LIST(settings, parameters), .actions = "sim run"},
    {0}};

const tw_kind tw_kind_tile = {.name = "a tile program",
                              .spelling = "FILE.tile",
                              .options = TW_OPTION_TABLE(options, defaults),
                              .claims = claims,
                              .sim = simulate,
                              .run = run,
                              .check = check,
                              .inspect = inspect};
