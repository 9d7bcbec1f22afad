/* SCALE-Sim's configuration, a form feed, and its topology: as a chip and a graph of ours, and as
 * SCALE-Sim's reports and traces if the layers are small. */
#include "compat/scalesim/demand.h"
#include "compat/scalesim/physical.h"
#include "compat/scalesim/run.h"
#include "fuzz/fuzz.h"

#include <string.h>

enum { MOST_WORK = 1 << 20, MOST_TRACED_WORK = 1 << 13, MOST_TRACED_WIDTH = 64 };

/* Of the SRAM ports and of the input's bitmap, in words. */
static tw_status measure_work(tw_arena *arena, const tw_ss_config *config,
                              const tw_ss_topology *topology, int64_t *work, tw_error *err) {
    *work = 0;
    for (int i = 0; i < topology->layers.count && *work <= MOST_WORK; i++) {
        tw_ss_shape shape = topology->layers.items[i].shape;
        if (!config->sparse)
            shape.kept = shape.block = 1;
        tw_ss_folding folding;
        TW_TRY(tw_ss_fold(arena, config, &shape, &folding, err));
        int64_t ports = config->rows * tw_max(1, config->row_wise_block) + config->cols;
        int64_t words =
            tw_add_sat(folding.steps * ports, tw_mul_sat(folding.window, shape.filters));
        words = tw_add_sat(words, shape.height * shape.width * shape.channels);
        *work = tw_add_sat(
            *work, tw_mul_sat(words, topology->layers.items[i].depthwise ? shape.channels : 1));
    }
    return TW_OK;
}

static bool has_short_traces(const tw_ss_config *config, int64_t work) {
    for (int i = 0; i < TW_SS_OPERANDS; i++)
        if (config->buffers[i].width > MOST_TRACED_WIDTH || config->buffers[i].words > 4096)
            return false;
    return work <= MOST_TRACED_WORK;
}

static tw_status write_parts(tw_arena *arena, const tw_fuzz_input *input, tw_ss_job *job,
                             tw_error *err) {
    const uint8_t *start = input->bytes.data, *end = start + input->bytes.size;
    const uint8_t *feed = memchr(start, '\f', input->bytes.size);
    if (!feed)
        return tw_fail(err, TW_BAD_INPUT, "there is no form feed");
    job->config = tw_format(arena, "%s/scale.cfg", input->folder);
    job->topology = tw_format(arena, "%s/topology.csv", input->folder);
    TW_TRY(tw_write_file(arena, job->config, start, (size_t)(feed - start), err));
    return tw_write_file(arena, job->topology, feed + 1, (size_t)(end - feed - 1), err);
}

static tw_status read_files(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    tw_ss_job job = {.folder = tw_format(arena, "%s/results", input->folder),
                     .outputs = tw_outputs_create(arena)};
    tw_strings notes = {0};
    tw_ss_config config;
    tw_ss_topology topology;
    TW_TRY(write_parts(arena, input, &job, err));
    TW_TRY(tw_ss_read_config(arena, job.config, TW_SS_FOR_CHIP, &config, &notes, err));
    TW_TRY(tw_ss_read_topology(arena, job.topology, TW_SS_EITHER, &topology, &notes, err));
    int64_t work;
    TW_TRY(measure_work(arena, &config, &topology, &work, err));
    job.kind = topology.kind;
    job.traces = has_short_traces(&config, work);
    if (work <= MOST_WORK)
        TW_TRY(tw_ss_run(arena, NULL, &job, &(tw_text){.arena = arena}, &notes, err));
    tw_chip chip;
    tw_graph *graph;
    TW_TRY(tw_chip_parse(arena, job.config, tw_ss_chip_text(arena, &config, &notes), NULL, 0, &chip,
                         err));
    return tw_ss_topology_graph(arena, &topology, TW_I8, chip.matrix.sparsity, &graph, &notes, err);
}

const tw_fuzz_target tw_fuzz_scalesim = {"input", read_files};
