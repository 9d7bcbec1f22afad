#include "quantise/quantise.h"

#include "quantise/layers.h"
#include "quantise/qdq.h"

#include "graph/evaluate.h"

typedef struct {
    const tw_env *env;
    const tw_quantise_settings *settings;
    tw_calibration calibration;
    tw_quantised_layers chosen;
    tw_value_range *ranges; /* by activation */
    tw_qdq_value *written;  /* by operand */
    tw_qdq_writer writer;
    tw_dtype activation_type;
} quantisation;

static tw_status write_operands(quantisation *q, tw_error *err) {
    tw_arena *arena = q->env->arena;
    tw_cpu *cpu = tw_cpu_create(arena, q->env->pool);
    q->written = TW_NEW(arena, tw_qdq_value, q->chosen.operands.count);
    for (int i = 0; i < q->chosen.operands.count; i++) {
        const tw_quantised_operand *operand = &q->chosen.operands.items[i];
        if (operand->activation >= 0) {
            q->ranges[operand->activation] = q->ranges[operand->range_from];
            q->written[i] =
                tw_qdq_activation(&q->writer, operand->first_reader, operand->value.name,
                                  q->ranges[operand->activation], q->activation_type);
            continue;
        }
        tw_arena *scratch = tw_arena_create(arena);
        tw_tensor weights;
        TW_TRY(
            tw_materialise(scratch, cpu, q->calibration.graph, operand->value.node, &weights, err));
        TW_TRY(tw_qdq_weights(&q->writer, operand->first_reader, operand->value.name, &weights,
                              operand->axis, &q->written[i], err));
        tw_arena_destroy(scratch);
    }
    return TW_OK;
}

static tw_status quantise_layers(quantisation *q, tw_error *err) {
    const tw_env *env = q->env;
    TW_TRY(tw_choose_quantised_layers(env->arena, q->writer.model, q->calibration.graph,
                                      &q->settings->skipped, &q->chosen, err));
    q->ranges = TW_NEW(env->arena, tw_value_range, q->chosen.activations.count);
    TW_TRY(tw_calibrate(env, &q->calibration, &q->chosen.activations, q->settings->percentile,
                        q->ranges, err));
    TW_TRY(write_operands(q, err));
    for (int i = 0; i < q->chosen.layers.count; i++) {
        const tw_quantised_layer *layer = &q->chosen.layers.items[i];
        for (int input = 0; input < layer->operands.count; input++)
            tw_qdq_rewire(&q->writer, layer->node, input,
                          q->written[layer->operands.items[input]].name);
    }
    return TW_OK;
}

static void describe(const quantisation *q, tw_report *report) {
    tw_report_add(report, tw_figure_integer("samples", "samples", "", q->calibration.samples));
    tw_result_table *table = tw_report_add_table(report, "quantized", "Quantised layers");
    for (int i = 0; i < q->chosen.layers.count; i++) {
        const tw_quantised_layer *layer = &q->chosen.layers.items[i];
        const int *operands = layer->operands.items;
        bool weights_first = q->chosen.operands.items[operands[0]].activation < 0;
        int input = operands[weights_first],
            other = operands[weights_first ? 0 : layer->operands.count - 1];
        tw_value_range range = q->ranges[q->chosen.operands.items[input].activation];
        const tw_figure row[] = {
            tw_figure_text("name", "layer", layer->name),
            tw_figure_text("op", "op", q->writer.model->graph.nodes.items[layer->node].op),
            tw_figure_real("input_low", "input from", "", range.low),
            tw_figure_real("input_high", "to", "", range.high),
            tw_figure_real("input_scale", "scale", "", q->written[input].scale),
            tw_figure_integer("input_zero_point", "zero point", "", q->written[input].zero),
            q->chosen.operands.items[other].activation < 0
                ? tw_figure_real("weight_error", "weight error", "", q->written[other].error)
                : tw_figure_text("weight_error", "weight error", NULL)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
}

tw_status tw_quantise_model(const tw_env *env, const tw_quantise_settings *settings,
                            tw_report *report, tw_error *err) {
    quantisation q = {.env = env,
                      .settings = settings,
                      .activation_type =
                          settings->activations == TW_ACTIVATIONS_UINT8 ? TW_U8 : TW_I8};

    tw_onnx_model *model;
    TW_TRY(tw_onnx_read(env->arena, settings->model, &model, err));
    TW_TRY(tw_qdq_start(env->arena, model, &q.writer, err));
    TW_TRY(tw_calibration_read(env->arena, &settings->samples, model, &q.calibration, err));
    if (quantise_layers(&q, err) != TW_OK)
        return tw_context(err, "%s", settings->model);
    TW_TRY(tw_onnx_save(q.writer.edit, env->files, settings->out, err));
    TW_PUSH(env->arena, *env->written, settings->out);
    report->result.model = settings->model;
    describe(&q, report);
    return TW_OK;
}
