/* Timing one pass: the program of the chips that share a block, and the pipeline. */
#include "serve/language/system.h"

#include "base/integer.h"
#include "serve/memory.h"
#include "sim/merge.h"

#include <string.h>

static tw_status simulate_chip(tw_lm_system *system, int64_t batch, tw_lm_sample *sample,
                               tw_error *err) {
    const tw_env *env = system->env;
    tw_timing_options timing = system->settings->timing;
    timing.timeline &= system->samples.count == 0;
    tw_lm_pass pass = {.batch = batch,
                       .tokens = sample->tokens,
                       .context = sample->context,
                       .position = sample->context - sample->tokens,
                       .dtype = system->config->dtype,
                       .for_timing = true,
                       .each_kind_once = !timing.exact};
    tw_tape *tape;
    TW_TRY(tw_compile_pass(env->arena, system->config, &pass, system->options, &tape, err));
    if (tw_tape_time(env->arena, tape, &timing, &sample->result, err) != TW_OK)
        return tw_context(err, "%s", system->settings->model);
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    for (int i = 0; i < summary->launches.count; i++)
        sample->working_bytes = tw_max(sample->working_bytes,
                                       tw_dram_bytes(env->arena, summary->launches.items[i].program,
                                                     1U << TW_BUFFER_TEMPORARY));
    return TW_OK;
}

/* How many blocks a layer stands for, or 0 if it is not in a block. */
static int64_t blocks_like(const tw_lm_config *config, const char *layer) {
    for (const tw_lm_kind *kind = config->kinds.items;
         kind < config->kinds.items + config->kinds.count; kind++)
        if (strncmp(layer, kind->name, strlen(kind->name)) == 0)
            return kind->count;
    return 0;
}

tw_lm_part tw_lm_part_of(const tw_layer_result *layer) {
    if (strcmp(layer->name, "lm_head") == 0)
        return TW_LM_BY_LOGITS;
    return tw_lm_works_by_sequence(layer->kind) ? TW_LM_BY_SEQUENCE : TW_LM_BY_ROWS;
}

static void add_layer(tw_arena *arena, tw_lm_sample *sample, tw_layer_result layer) {
    sample->cycles = tw_add_sat(sample->cycles, layer.tally.cycles);
    int64_t *part = &sample->part_cycles[tw_lm_part_of(&layer)];
    *part = tw_add_sat(*part, layer.tally.cycles);
    TW_PUSH(arena, sample->layers, layer);
}

/* All collectives of a kind are one row. */
static const char *row_name(const tw_layer_result *layer) {
    if (strcmp(layer->kind, "AllReduce") == 0)
        return "all_reduce";
    return strcmp(layer->kind, "AllGather") == 0 ? "all_gather" : layer->name;
}

static tw_status add_pipeline_sends(const tw_lm_system *system, tw_lm_sample *sample, int64_t batch,
                                    int64_t batches, tw_error *err) {
    double sends = (double)(system->stages - 1);
    tw_tally one;
    TW_TRY(tw_lm_time_send(system, batch * sample->tokens, &one, err));
    add_layer(system->env->arena, sample,
              (tw_layer_result){"pipeline.send", "Send",
                                .tally = tw_tally_scaled(&one, sends, sends * (double)batches)});
    return TW_OK;
}

/* Each stage holds one micro-batch. In a prompt, each further micro-batch adds the slowest stage's
 * time. In decoding, a step takes at least that time for every micro-batch. */
static void add_pipeline_wait(const tw_lm_system *system, tw_lm_sample *sample, int64_t batches,
                              int64_t ends) {
    int64_t blocks = system->config->blocks;
    int64_t slowest = (sample->cycles - ends) / blocks * tw_ceil_div(blocks, system->stages) + ends;
    tw_tally tally = {.cycles = sample->tokens > 1 ? (batches - 1) * slowest
                                                   : tw_max(batches * slowest - sample->cycles, 0)};
    tally.cycles_by_cause[TW_CAUSE_WAIT] = tally.cycles;
    if (batches > 1)
        add_layer(system->env->arena, sample,
                  (tw_layer_result){"pipeline.wait", "Wait", .tally = tally});
}

tw_status tw_lm_sample_at(tw_lm_system *system, int64_t batch, int64_t tokens, int64_t context,
                          tw_lm_sample **found, tw_error *err) {
    for (int i = 0; i < system->samples.count; i++) {
        *found = system->samples.items[i];
        if ((*found)->batch == batch && (*found)->tokens == tokens && (*found)->context == context)
            return TW_OK;
    }
    tw_arena *arena = system->env->arena;
    tw_lm_sample *sample = *found = TW_NEW(arena, tw_lm_sample, 1);
    *sample = (tw_lm_sample){.batch = batch, .tokens = tokens, .context = context};
    int64_t micro_batch = tw_ceil_div(batch, tw_min(batch, system->stages));
    int64_t batches = tw_ceil_div(batch, micro_batch);
    TW_TRY(simulate_chip(system, micro_batch, sample, err));
    TW_PUSH(arena, system->samples, sample);

    bool exact = system->settings->timing.exact;
    int64_t ends = 0;
    for (int i = 0; i < sample->result.layers.count; i++) {
        tw_layer_result layer = sample->result.layers.items[i];
        int64_t blocks = blocks_like(system->config, layer.name);
        double times = exact || !blocks ? 1 : (double)blocks;
        ends += blocks ? 0 : layer.tally.cycles;
        layer.tally =
            tw_tally_scaled(&layer.tally, times, times * (double)batch / (double)micro_batch);
        layer.name = row_name(&layer);
        add_layer(arena, sample, layer);
    }
    if (system->stages > 1)
        TW_TRY(add_pipeline_sends(system, sample, micro_batch, batches, err));
    add_pipeline_wait(system, sample, batches, ends);
    return TW_OK;
}
