#include "snn/actions/results.h"

#include "base/csv_cell.h"
#include "base/decimal.h"
#include "base/path.h"
#include "base/reads.h"

#include <string.h>

tw_status tw_start_spike_record(const tw_env *env, const tw_network *network,
                                tw_spike_record *record, tw_error *err) {
    record->count = tw_start_spike_count(env, network);
    record->labels = TW_NEW(env->arena, tw_text, network->populations.count);
    for (int p = 0; p < network->populations.count; p++) {
        tw_text *label = &record->labels[p];
        label->arena = env->arena;
        tw_append(label, ",", 1);
        tw_csv_put_text(label, network->populations.items[p].name);
        tw_append(label, ",", 1);
    }
    return tw_open_chunked(env, "spikes.csv", "step,population,neuron\n", &record->file, err);
}

/* Takes some spikes of one population, and returns the next. */
static const int32_t *put_spikes(tw_spike_record *record, int step, const int32_t *spike,
                                 const int32_t *end) {
    enum {
        BATCH = 4096,
        WORD = 16,
        LONGEST_LINE = 2 * (TW_LONGEST_NAME + TW_LONGEST_DECIMAL + WORD)
    };
    int p = tw_population_of(record->count.network, *spike);
    const tw_population *population = &record->count.network->populations.items[p];
    char start[LONGEST_LINE], batch[BATCH + LONGEST_LINE], *at = batch;
    const tw_text *label = &record->labels[p];
    ptrdiff_t length =
        (char *)mempcpy(tw_put_decimal(start, step), label->bytes, label->length) - start;
    for (; spike < end && *spike < population->first + population->size && at < batch + BATCH;
         spike++) {
        int32_t row[] = {step, p, *spike - population->first};
        if (!record->file.files) {
            at = mempcpy(at, row, sizeof row);
            continue;
        }
        for (int i = 0; i < length; i += WORD) /* a fixed size needs no call */
            memcpy(at + i, start + i, WORD);
        at = tw_put_decimal(at + length, row[2]);
        *at++ = '\n';
    }
    tw_append(&record->file.text, batch, (size_t)(at - batch));
    return spike;
}

tw_status tw_record_spikes(void *context, const tw_step_outcome *outcome, tw_error *err) {
    tw_spike_record *record = context;
    const int32_t *end = outcome->spikes + outcome->spike_count;
    for (const int32_t *spike = outcome->spikes; spike < end;)
        spike = put_spikes(record, outcome->step, spike, end);
    if (record->file.files)
        TW_TRY(tw_flush_if_full(&record->file, err));
    return tw_count_spikes(&record->count, outcome, err);
}

static tw_status finish(tw_chunked_file *file, const char *name, int columns, tw_report *report,
                        tw_error *err) {
    int64_t rows = (int64_t)(file->text.length / sizeof(int32_t)) / columns;
    tw_tensor tensor = {{TW_I32, 2, {rows, columns}}, (void *)tw_text_string(&file->text)};
    if (!file->files)
        TW_PUSH(report->arena, report->outputs, (tw_named_tensor){name, .tensor = tensor});
    return tw_flush_chunk(file, err);
}

#define WEIGHTS_HEADING "connection,source,target,weight\n"

/* Its heading tells an earlier run's file from a table of the user's. */
static void remove_stale_weights(const tw_env *env) {
    tw_arena *scratch = tw_arena_create(env->arena);
    tw_set_reads(scratch, NULL);
    const char *path = tw_path_in(scratch, env->folder, "weights.csv");
    tw_bytes file;
    size_t length = strlen(WEIGHTS_HEADING);
    if (tw_is_regular_file(path) && tw_map_file(scratch, path, &file, &(tw_error){0}) == TW_OK &&
        file.size >= length && memcmp(file.data, WEIGHTS_HEADING, length) == 0)
        tw_outputs_remove(env->files, env->folder, "weights.csv");
    tw_arena_destroy(scratch);
}

tw_status tw_finish_spike_record(tw_spike_record *record, const int16_t *weights, tw_report *report,
                                 tw_error *err) {
    tw_report_spike_count(&record->count, report);
    TW_TRY(finish(&record->file, "spikes", 3, report, err));
    if (!weights && record->count.env->folder)
        remove_stale_weights(record->count.env);
    if (!weights)
        return TW_OK;
    const tw_network *network = record->count.network;
    tw_chunked_file file;
    TW_TRY(tw_open_chunked(record->count.env, "weights.csv", WEIGHTS_HEADING, &file, err));
    for (int p = 0; p < network->projections.count; p++) {
        const tw_synapses *synapses = &network->projections.items[p].synapses;
        for (const tw_synapse *at = synapses->items; at < synapses->items + synapses->count;
             at++, weights++) {
            if (!file.files) {
                tw_append(&file.text, (int32_t[]){p, at->source, at->target, *weights},
                          4 * sizeof(int32_t));
                continue;
            }
            tw_put_numbers(&file, (int64_t[]){p, at->source, at->target, *weights}, 4);
            TW_TRY(tw_flush_if_full(&file, err));
        }
    }
    return finish(&file, "weights", 4, report, err);
}
