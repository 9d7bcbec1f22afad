#include "quantise/calibrate.h"

#include "base/integer.h"
#include "formats/onnx/import.h"
#include "formats/onnx/tensor.h"
#include "graph/bind.h"
#include "graph/optimise.h"
#include "host/tape.h"
#include "kernels/copy.h"

#include <math.h>
#include <string.h>

/* Every measured value of a batch is in memory at once. */
enum { OPEN_BATCH = 8, BINS = 4096 };

static const tw_onnx_value *find_declared(const tw_onnx_values *declared, const char *name) {
    for (int i = 0; i < declared->count; i++)
        if (name ? strcmp(declared->items[i].name, name) == 0 : declared->count == 1)
            return &declared->items[i];
    return NULL;
}

static bool is_batched(const tw_onnx_value *declared, const tw_type *given) {
    return declared && given->rank > 0 && (!declared->has_shape || declared->dims.count > 0);
}

/* Samples lie along the first axis. The model takes as many at once as it declares, if it does. */
static tw_status count_samples(const tw_onnx_values *declared, const tw_named_tensors *inputs,
                               tw_calibration *c, tw_error *err) {
    const tw_named_tensor *first = NULL;
    for (int i = 0; i < inputs->count; i++) {
        const tw_named_tensor *input = &inputs->items[i];
        const tw_onnx_value *value = find_declared(declared, input->name);
        if (!is_batched(value, &input->tensor.type))
            continue;
        first = first ? first : input;
        if (input->tensor.type.dims[0] != first->tensor.type.dims[0])
            return tw_fail(err, TW_BAD_INPUT, "%s has %" PRId64 " samples, but %s has %" PRId64,
                           tw_source_of(input), input->tensor.type.dims[0], tw_source_of(first),
                           first->tensor.type.dims[0]);
        if (value->dims.count > 0 && value->dims.items[0].size > 0)
            c->batch = value->dims.items[0].size;
    }
    c->samples = first ? first->tensor.type.dims[0] : 1;
    c->batch = c->batch ? c->batch : tw_min(tw_max(c->samples, 1), OPEN_BATCH);
    if (first && c->samples < c->batch)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s has %" PRId64 " samples, but the model needs at least %" PRId64,
                       tw_source_of(first), c->samples, c->batch);
    return TW_OK;
}

/* As for training, pixels may come as bytes, and NumPy's default is f64. */
static void convert_for_f32(tw_arena *arena, const tw_onnx_value *declared, tw_tensor *samples) {
    if (!declared || declared->element != tw_onnx_element_of(TW_F32) ||
        samples->type.dtype == TW_F32)
        return;
    tw_operand from = {samples->data, samples->type.dtype, {1}};
    samples->type.dtype = TW_F32;
    *samples = tw_tensor_create(arena, &samples->type);
    tw_copy(tw_cpu_create(arena, NULL), &(tw_box){1, {tw_elements(&samples->type)}},
            &(tw_operand){samples->data, TW_F32, {1}}, &from);
}

/* The graph holds the first batch's values of an input that decides a shape. */
static tw_status check_folded(const tw_onnx_values *declared, const tw_named_tensors *inputs,
                              const tw_strings *folded, tw_error *err) {
    for (int i = 0; i < inputs->count; i++) {
        const tw_named_tensor *input = &inputs->items[i];
        const tw_onnx_value *value = find_declared(declared, input->name);
        for (int f = 0; is_batched(value, &input->tensor.type) && f < folded->count; f++)
            if (strcmp(folded->items[f], value->name) == 0)
                return tw_fail(err, TW_UNSUPPORTED,
                               "%s: input '%s' decides a shape, so it cannot change from one batch "
                               "of samples to the next",
                               tw_source_of(input), value->name);
    }
    return TW_OK;
}

tw_status tw_calibration_read(tw_arena *arena, const tw_input_sources *samples,
                              const tw_onnx_model *model, tw_calibration *calibration,
                              tw_error *err) {

    tw_named_tensors inputs;
    TW_TRY(tw_load_inputs(arena, samples, &inputs, err));
    if (inputs.count == 0)
        return tw_fail(err, TW_BAD_USAGE, "quantize needs samples: give --input FILE");
    tw_onnx_values declared = tw_onnx_required_inputs(arena, model);
    *calibration = (tw_calibration){0};
    TW_TRY(count_samples(&declared, &inputs, calibration, err));
    for (int i = 0; i < inputs.count; i++)
        convert_for_f32(arena, find_declared(&declared, inputs.items[i].name),
                        &inputs.items[i].tensor);

    tw_named_tensors batch = inputs;
    batch.items = TW_CLONE(arena, inputs.items, inputs.count);
    tw_onnx_given *given = TW_NEW(arena, tw_onnx_given, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        tw_named_tensor *input = &batch.items[i];
        if (is_batched(find_declared(&declared, input->name), &input->tensor.type))
            input->tensor.type.dims[0] = calibration->batch;
        given[i] = (tw_onnx_given){input->name, input->tensor};
    }
    tw_onnx_imported imported;
    TW_TRY(tw_onnx_import(arena, model,
                          &(tw_onnx_bindings){.given = given, .given_count = inputs.count},
                          &imported, err));
    if (calibration->samples > calibration->batch)
        TW_TRY(check_folded(&declared, &inputs, &imported.folded, err));
    calibration->graph = imported.graph;
    tw_tensor *bound;
    TW_TRY(tw_bind_inputs(arena, imported.graph, &batch, NULL, &bound, err));
    for (int port = 0; port < imported.graph->inputs.count; port++) {
        const char *name = imported.graph->inputs.items[port].name;
        for (int i = 0; i < inputs.count; i++)
            if (!inputs.items[i].name || strcmp(inputs.items[i].name, name) == 0)
                TW_PUSH(arena, calibration->inputs, inputs.items[i]);
    }
    return TW_OK;
}

typedef struct {
    const tw_env *env;
    const tw_calibration *calibration;
    const tw_ports *values;
    tw_tape *tape;
    tw_tensor *inputs, *outputs;
    tw_value_range *ranges;
    int64_t (*histograms)[BINS]; /* over the ranges; NULL in the pass that finds those */
    int64_t done, total;         /* batches */
} measurement;

static float element_of(const tw_tensor *value, int64_t index) {
    float element;
    memcpy(&element, (const char *)value->data + index * (int64_t)sizeof element, sizeof element);
    return element;
}

static bool widen_range(tw_value_range *range, const tw_tensor *value) {
    tw_value_range wider = *range;
    bool is_finite = true;
    for (int64_t i = 0, count = tw_elements(&value->type); i < count; i++) {
        float element = element_of(value, i);
        wider.low = element < wider.low ? element : wider.low;
        wider.high = element > wider.high ? element : wider.high;
        is_finite &= isfinite(element) != 0;
    }
    *range = wider;
    return is_finite;
}

static double bin_width(tw_value_range range) {
    return ((double)range.high - range.low) / BINS;
}

static void add_to_histogram(int64_t *histogram, tw_value_range range, const tw_tensor *value) {
    double per_unit = range.high > range.low ? 1 / bin_width(range) : 0;
    for (int64_t i = 0, count = tw_elements(&value->type); i < count; i++)
        histogram[tw_min((int64_t)(((double)element_of(value, i) - range.low) * per_unit),
                         BINS - 1)]++;
}

static tw_value_range without_tails(const int64_t *histogram, tw_value_range range, double share) {
    int64_t total = 0, below = 0, above = 0;
    int first = 0, end = BINS;
    for (int i = 0; i < BINS; i++)
        total += histogram[i];
    while (first < BINS - 1 && (double)(below += histogram[first]) <= share * (double)total)
        first++;
    while (end > first + 1 && (double)(above += histogram[end - 1]) <= share * (double)total)
        end--;
    return (tw_value_range){(float)fmin(range.low + first * bin_width(range), 0),
                            (float)fmax(range.low + end * bin_width(range), 0)};
}

static tw_status measure_batch(measurement *m, int64_t first, tw_error *err) {
    const tw_calibration *c = m->calibration;
    for (int i = 0; i < c->inputs.count; i++) {
        const tw_tensor *all = &c->inputs.items[i].tensor;
        tw_tensor *batch = &m->inputs[i];
        *batch = (tw_tensor){tw_node_at(c->graph, c->graph->inputs.items[i].node)->type, all->data};
        if (!tw_same_shape(&batch->type, &all->type))
            batch->data = (char *)all->data + first * (tw_type_bytes(&all->type) / c->samples);
    }
    TW_TRY(tw_tape_run(m->tape, m->inputs, m->outputs, err));
    for (int i = 0; i < m->values->count; i++) {
        if (m->histograms)
            add_to_histogram(m->histograms[i], m->ranges[i], &m->outputs[i]);
        else if (!widen_range(&m->ranges[i], &m->outputs[i]))
            return tw_fail(err, TW_BAD_INPUT, "'%s' holds a NaN or an infinity",
                           m->values->items[i].name);
    }
    return TW_OK;
}

/* The last batch overlaps the one before it, if the samples do not divide evenly. */
static tw_status measure_all(measurement *m, tw_error *err) {
    const tw_calibration *c = m->calibration;
    for (int64_t next = 0; next < c->samples; next += c->batch) {
        int64_t first = tw_min(next, c->samples - c->batch);
        if (measure_batch(m, first, err) != TW_OK)
            return tw_context(err, "samples %" PRId64 " to %" PRId64, first, first + c->batch - 1);
        TW_TRY(tw_tell_progress(m->env, ++m->done, m->total, "calibrating", err));
    }
    return TW_OK;
}

tw_status tw_calibrate(const tw_env *env, const tw_calibration *calibration, const tw_ports *values,
                       double percentile, tw_value_range *ranges, tw_error *err) {
    tw_arena *scratch = tw_arena_create(env->arena);
    bool clips = percentile < 100;
    measurement m = {.env = env,
                     .calibration = calibration,
                     .values = values,
                     .inputs = TW_NEW(scratch, tw_tensor, calibration->inputs.count),
                     .outputs = TW_NEW(scratch, tw_tensor, values->count),
                     .ranges = ranges,
                     .total = tw_ceil_div(calibration->samples, calibration->batch) * (1 + clips)};
    tw_graph *probe = tw_graph_copy(scratch, calibration->graph);
    probe->outputs = *values;
    TW_TRY(tw_optimise(scratch, probe, &probe, err));
    TW_TRY(tw_tape_compile(scratch, probe, &(tw_tape_options){0}, &m.tape, err));
    TW_TRY(tw_tape_load(m.tape, tw_cpu_create(scratch, env->pool), &(tw_load_options){0}, err));
    memset(ranges, 0, (size_t)values->count * sizeof *ranges);
    TW_TRY(measure_all(&m, err));
    if (clips) {
        m.histograms = tw_alloc(scratch, values->count, sizeof *m.histograms);
        TW_TRY(measure_all(&m, err));
        for (int i = 0; i < values->count; i++)
            ranges[i] = without_tails(m.histograms[i], ranges[i], 1 - percentile / 100);
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}
