/* The report of a whole run, from its samples and how often each is used. */
#include "serve/language/system.h"

#include "sim/energy.h"
#include "sim/merge.h"

#include <math.h>

static void add_layer(tw_merger *merger, tw_layer_result layer, double time, double counts) {
    layer.tally = tw_tally_scaled(&layer.tally, time, counts);
    tw_merge_layer(merger, &layer);
    tw_tally_add(&merger->result->total, &layer.tally);
}

/* Systems work side by side, so each one's time counts by its share of the chips. */
static void add_layers(const tw_lm_system *system, const char *prefix, double chips,
                       tw_merger *merger) {
    for (int i = 0; i < system->samples.count; i++) {
        const tw_lm_sample *sample = system->samples.items[i];
        for (int j = 0; j < sample->layers.count; j++) {
            tw_layer_result layer = sample->layers.items[j];
            double uses = sample->uses[tw_lm_part_of(&layer)];
            if (prefix)
                layer.name = tw_format(merger->result->arena, "%s%s", prefix, layer.name);
            if (uses > 0)
                add_layer(merger, layer, uses * ((double)tw_lm_chips(system) / chips), uses);
        }
    }
}

static void add_notes(const tw_lm_system *system, tw_merger *merger) {
    const tw_result *result = merger->result;
    const tw_lm_config *config = system->config;
    tw_merge_note(merger,
                  tw_format(result->arena,
                            "Passes were simulated at %d sizes, and interpolated between them. "
                            "Choosing a token from the logits is not timed.",
                            system->samples.count));
    for (int i = 0; i < config->notes.count; i++)
        tw_merge_note(merger, config->notes.items[i]);
    if (config->mixture.experts)
        tw_merge_note(merger, config->mixture.tokens
                                  ? "Each expert has the room of --dim expert_tokens, unless a "
                                    "seeded, uniform routing leaves some idle."
                                  : "Tokens go to experts by a seeded, uniform draw, and each has "
                                    "room for the largest load (--dim expert_tokens).");
    if (config->quantisation.method && !system->options.map.weights.count)
        tw_merge_note(merger,
                      tw_format(result->arena,
                                "Weights are stored as the checkpoint's quantisation (%s) says.",
                                config->quantisation.method));
    if (system->options.map.weights.count || system->cache != system->activations ||
        config->quantisation.method)
        tw_merge_note(merger, "Narrow weights and caches save bytes only: activations keep their "
                              "type, and the arrays multiply in it.");
    if (system->stages > 1)
        tw_merge_note(
            merger,
            tw_format(result->arena,
                      "%" PRId64 " chips share each block, in a pipeline of %" PRId64
                      ". Its sends do not overlap work. Counts and area are over all chips.",
                      system->tensor_parts, system->stages));
    if (result->timeline.count)
        tw_merge_note(
            merger,
            "The timeline is of the first prompt on one chip, with each kind of block once.");
    for (int i = 0; i < system->samples.count; i++) {
        const tw_lm_sample *sample = system->samples.items[i];
        if (sample->context > config->positions)
            tw_merge_note(merger,
                          "The context is longer than the model's max_position_embeddings.");
        for (int j = 0; j < sample->result.notes.count; j++)
            tw_merge_note(merger, sample->result.notes.items[j]);
    }
}

static int64_t memory_of(const tw_lm_system *system) {
    return tw_lm_weight_bytes(system) + system->cache_bytes + tw_lm_working_bytes(system);
}

static void add_system(const tw_lm_run *run, tw_report *report) {
    const tw_lm_system *system = run->steps, *prompts = run->prompts;
    const tw_figure figures[] = {
        tw_figure_integer("parameters", "parameters", "", system->parameters),
        tw_figure_integer("chips", "chips", "", tw_lm_chips(system)),
        tw_figure_integer("tensor_parts", NULL, "", system->tensor_parts),
        tw_figure_integer("pipeline_stages", NULL, "", system->stages),
        tw_figure_integer("chunk_tokens", "prompt tokens a pass", "",
                          (prompts ? prompts : system)->chunk),
        tw_figure_integer("memory_bytes", "DRAM of a chip", "B", memory_of(system)),
        tw_figure_integer("weight_bytes", "  weights", "B", tw_lm_weight_bytes(system)),
        tw_figure_integer("cache_bytes", "  KV cache", "B", system->cache_bytes),
        tw_figure_integer("working_bytes", "  activations", "B", tw_lm_working_bytes(system))};
    for (int i = 0; i < TW_LENGTH(figures); i++)
        tw_report_add(report, figures[i]);
    if (!prompts)
        return;
    tw_report_add(report,
                  tw_figure_integer("prompt_chips", "chips for prompts", "", tw_lm_chips(prompts)));
    tw_report_add(
        report, tw_figure_integer("prompt_memory_bytes", "  DRAM of one", "B", memory_of(prompts)));
}

void tw_lm_total(const tw_lm_run *run, tw_report *report) {
    const tw_lm_system *system = run->steps, *prompts = run->prompts;
    tw_result *result = &report->result;
    const tw_result *first = &(prompts ? prompts : system)->samples.items[0]->result;
    tw_merger merger = {.result = result};
    double chips = (double)(tw_lm_chips(system) + (prompts ? tw_lm_chips(prompts) : 0));
    result->clock = first->clock;
    result->peak_macs = first->peak_macs / (double)tw_max(first->chips, 1) * chips;
    result->peak_bytes = first->peak_bytes / (double)tw_max(first->chips, 1) * chips;
    result->chips = (int64_t)chips;
    if (prompts) {
        add_layers(prompts, "prompts.", chips, &merger);
        add_layer(&merger,
                  (tw_layer_result){"cache.send", "Send", .tally.link_bytes = run->sent_bytes}, 1,
                  1);
        tw_merge_note(&merger, "Prompts and steps run side by side, so a layer's time is "
                               "weighted by its share of all the chips.");
    }
    add_layers(system, NULL, chips, &merger);
    double idle = round(run->cycles) - (double)result->total.cycles;
    if (idle >= 1)
        add_layer(&merger,
                  (tw_layer_result){"idle", "Wait", .tally.cycles_by_cause[TW_CAUSE_WAIT] = 1},
                  idle, idle);
    result->compute_cycles = result->total.cycles;
    tw_merge_timeline(&merger, first, 0);

    tw_add_energy(result, system->chip);
    double seconds = (double)result->total.cycles / result->clock;
    double rate = (double)run->generated / seconds;
    tw_report_add(report, tw_figure_real("tokens_per_second", "tokens a second", "", rate));
    tw_report_add(report, tw_figure_real("chip_tokens_per_second", chips > 1 ? "  a chip" : NULL,
                                         "", rate / chips));
    tw_report_add(report, tw_figure_real("token_joules", "energy a token", "J",
                                         result->total.energy_joules / (double)run->generated));
    add_system(run, report);
    add_notes(system, &merger);
}
