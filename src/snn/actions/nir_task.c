#include "snn/actions/nir_task.h"

#include "base/integer.h"
#include "base/random.h"

#include "snn/nir/series.h"

#include <string.h>

enum { DEFAULT_STEPS = 100 };
static const double SEEDED_RATE = 0.1;

typedef struct {
    const tw_env *env;
    tw_nir_task *task;
    tw_tensor *inputs;
    bool is_batched;
} binding;

static const tw_nir_node *port_of(const binding *b, int index) {
    return &b->task->graph->nodes.items[b->task->graph->inputs.items[index]];
}

static tw_status find_port(const binding *b, const char *name, int *index, tw_error *err) {
    int count = b->task->graph->inputs.count;
    tw_text names = {.arena = b->env->arena};
    for (*index = 0; *index < count; ++*index) {
        if (name ? strcmp(port_of(b, *index)->name, name) == 0 : count == 1)
            return b->inputs[*index].data ? tw_fail(err, TW_BAD_INPUT, "input '%s' is given twice",
                                                    port_of(b, *index)->name)
                                          : TW_OK;
        tw_print(&names, " '%s'", port_of(b, *index)->name);
    }
    return tw_fail(err, TW_BAD_INPUT, "say which input this is, as NAME=FILE; the graph has%s",
                   count ? names.bytes : " none");
}

static tw_status agree(int *known, int64_t found, const char *what, tw_error *err) {
    if (found < 1 || found > TW_NIR_MOST_VALUES)
        return tw_fail(err, TW_BAD_INPUT, "it has %" PRId64 " %s", found, what);
    if (*known && *known != found)
        return tw_fail(err, TW_BAD_INPUT, "it has %" PRId64 " %s, but the run has %d", found, what,
                       *known);
    *known = (int)found;
    return TW_OK;
}

static tw_status bind(const binding *b, int index, const tw_tensor *tensor, tw_error *err) {
    const tw_type *type = &tensor->type;
    const tw_nir_node *port = port_of(b, index);
    int64_t samples = b->is_batched ? type->dims[0] : 1, steps = type->dims[b->is_batched];
    if (type->rank <= b->is_batched ||
        tw_mul_sat(tw_mul_sat(samples, steps), port->size) != tw_elements(type))
        return tw_fail(
            err, TW_BAD_INPUT,
            "input '%s' must be [%ssteps, ...] with %d elements in a step, but this is %s%s",
            port->name, b->is_batched ? "samples, " : "", port->size,
            tw_type_text(b->env->arena, type),
            !b->is_batched && type->rank > 2 ? "; for several samples, add --batched" : "");
    TW_TRY(agree(&b->task->samples, samples, "samples", err));
    TW_TRY(agree(&b->task->steps, steps, "steps", err));
    for (int64_t i = 0, count = tw_elements(type); tw_dtypes[type->dtype].is_float && i < count;
         i++)
        if (!isfinite(tw_load_scalar(type->dtype, tensor->data, i).real))
            return tw_fail(err, TW_BAD_INPUT, "element %" PRId64 " is not a finite number", i);
    b->inputs[index] = *tensor;
    return TW_OK;
}

static tw_status bind_file(const binding *b, const char *text, tw_error *err) {
    tw_arena *arena = b->env->arena;
    tw_named_tensor input = tw_name_input(arena, text);
    int index;
    if (find_port(b, input.name, &index, err) != TW_OK)
        return tw_context(err, "%s", input.path);
    if (tw_ends_with(input.path, ".csv") || tw_ends_with(input.path, ".tsv"))
        TW_TRY(tw_nir_read_series(arena, input.path, port_of(b, index)->size, b->task->steps,
                                  &input.tensor, err));
    else
        TW_TRY(tw_read_input_file(arena, &input, err));
    return bind(b, index, &input.tensor, err) == TW_OK ? TW_OK : tw_context(err, "%s", input.path);
}

static tw_status check_length(const tw_nir_task *task, int steps, tw_error *err) {
    int64_t elements = tw_nir_elements(task->graph);
    if (elements * steps <= TW_NIR_MOST_VALUES)
        return TW_OK;
    return tw_fail(err, TW_UNSUPPORTED,
                   "%s: %d steps of %" PRId64 " elements are past the limit of %" PRId64
                   " values for a sample",
                   task->graph->path, steps, elements, TW_NIR_MOST_VALUES);
}

static tw_status seed_missing(const binding *b, int64_t seed, tw_report *report, tw_error *err) {
    const tw_env *env = b->env;

    tw_random random = {(uint64_t)seed};
    for (int k = 0; k < b->task->graph->inputs.count; k++) {
        const tw_nir_node *port = port_of(b, k);
        if (b->inputs[k].data)
            continue;
        if (seed < 0)
            return tw_fail(err, TW_BAD_INPUT, "%s: input '%s' is missing: give --input or --seed",
                           b->task->graph->path, port->name);
        b->inputs[k] = tw_tensor_create(
            env->arena, &(tw_type){TW_U8, 3, {b->task->samples, b->task->steps, port->size}});
        for (int64_t i = 0, count = tw_elements(&b->inputs[k].type); i < count; i++)
            ((uint8_t *)b->inputs[k].data)[i] = tw_random_unit(&random) < SEEDED_RATE;
        TW_PUSH(report->arena, report->result.notes,
                tw_format(report->arena, "input '%s' is made up: random spikes, %g per step",
                          port->name, SEEDED_RATE));
    }
    return TW_OK;
}

tw_status tw_read_nir_task(const tw_env *env, const tw_snn_settings *settings, tw_nir_task *task,
                           tw_report *report, tw_error *err) {
    tw_nir_graph *graph = TW_NEW(env->arena, tw_nir_graph, 1);
    TW_TRY(tw_nir_read(env->arena, settings->model, graph, err));
    binding b = {env, task, TW_NEW(env->arena, tw_tensor, graph->inputs.count),
                 settings->is_batched};
    *task = (tw_nir_task){graph, .inputs = b.inputs};
    if (settings->dt == 0)
        return tw_fail(
            err, TW_BAD_USAGE,
            "%s: a NIR file has no step of its own: give --dt, in the unit of its time constants",
            settings->model);
    task->dt = settings->dt;
    TW_TRY(tw_nir_check_step(graph, task->dt, err));
    task->steps = (int)settings->steps;
    TW_TRY(check_length(task, task->steps, err));

    tw_strings files = settings->inputs.files;
    for (int i = 0; i < files.count; i++)
        TW_TRY(bind_file(&b, files.items[i], err));
    for (int i = 0, index; i < settings->inputs.arrays.count; i++) {
        TW_TRY(find_port(&b, settings->inputs.arrays.items[i].name, &index, err));
        TW_TRY(bind(&b, index, &settings->inputs.arrays.items[i].tensor, err));
    }
    task->samples = task->samples ? task->samples : 1;
    task->steps = task->steps ? task->steps : DEFAULT_STEPS;
    TW_TRY(check_length(task, task->steps, err));
    return seed_missing(&b, settings->seed, report, err);
}
