/* The report of a whole run, from the samples that it was charged. */
#include "driver/language/system.h"

#include "base/integer.h"
#include "sim/energy.h"

#include <math.h>
#include <string.h>

static int64_t scaled(int64_t count, double factor) {
    return llround(fmin((double)count * factor, 0x1p62));
}

tw_tally tw_tally_scaled(const tw_tally *tally, double time, double counts) {
    tw_tally result = {.bound_cycles = scaled(tally->bound_cycles, time),
                       .macs = scaled(tally->macs, counts),
                       .array_operations = scaled(tally->array_operations, counts),
                       .vector_operations = scaled(tally->vector_operations, counts),
                       .dram_read_bytes = scaled(tally->dram_read_bytes, counts),
                       .dram_write_bytes = scaled(tally->dram_write_bytes, counts),
                       .shared_bytes = scaled(tally->shared_bytes, counts),
                       .scratchpad_bytes = scaled(tally->scratchpad_bytes, counts),
                       .link_bytes = scaled(tally->link_bytes, counts)};
    for (int cause = 0; cause < TW_CAUSE_COUNT; cause++) {
        result.cycles_by_cause[cause] = scaled(tally->cycles_by_cause[cause], time);
        result.cycles = tw_add_sat(result.cycles, result.cycles_by_cause[cause]);
    }
    return result;
}

/* Layers of one name are one row. Returns its number. */
static int add_to_layer(tw_result *result, const tw_layer_result *layer, double uses) {
    int row = 0;
    while (row < result->layers.count && strcmp(result->layers.items[row].name, layer->name) != 0)
        row++;
    if (row == result->layers.count)
        TW_PUSH(result->arena, result->layers,
                (tw_layer_result){layer->name, layer->kind, .on_host = layer->on_host});
    tw_layer_result *sum = &result->layers.items[row];
    tw_tally part = tw_tally_scaled(&layer->tally, uses, uses);
    tw_tally_add(&sum->tally, &part);
    tw_tally_add(&result->total, &part);
    sum->cores = (int)tw_max(sum->cores, layer->cores);
    sum->scratchpad_in_use = tw_max(sum->scratchpad_in_use, layer->scratchpad_in_use);
    return row;
}

static void add_note(tw_result *result, const char *note) {
    for (int i = 0; i < result->notes.count; i++)
        if (strcmp(result->notes.items[i], note) == 0)
            return;
    TW_PUSH(result->arena, result->notes, note);
}

static void add_notes(const tw_lm_system *system, tw_result *result) {
    const tw_lm_config *config = system->config;
    add_note(result, tw_format(result->arena,
                               "Passes were simulated at %d sizes, and interpolated between them. "
                               "Choosing a token from the logits is not timed.",
                               system->samples.count));
    if (config->experts)
        add_note(result, "Tokens go to experts by a seeded, uniform draw.");
    if (system->weights != system->activations || system->cache != system->activations)
        add_note(result, "Narrow weights and caches save bytes only: the arrays multiply in their "
                         "own type, and scale factors are not counted.");
    if (system->tensor_parts * system->stages > 1)
        add_note(result, tw_format(result->arena,
                                   "%" PRId64 " chips share each block, in a pipeline of %" PRId64
                                   ". Their transfers do not overlap their work, and counts and "
                                   "area are over all chips.",
                                   system->tensor_parts, system->stages));
    if (result->timeline.count)
        add_note(result,
                 "The timeline is of the first prompt on one chip, with each kind of block once.");
    for (int i = 0; i < system->samples.count; i++) {
        const tw_lm_sample *sample = system->samples.items[i];
        if (sample->context > config->positions)
            add_note(result, "The context is longer than the model's max_position_embeddings.");
        for (int j = 0; j < sample->result.notes.count; j++)
            add_note(result, sample->result.notes.items[j]);
    }
}

static void add_memory(const tw_lm_system *system, int64_t cache_bytes, tw_report *report) {
    int64_t weights = tw_lm_weight_bytes(system), working = tw_lm_working_bytes(system);
    const tw_figure figures[] = {
        tw_figure_integer("parameters", "parameters", "", tw_lm_parameters(system->config)),
        tw_figure_integer("chips", "chips", "", system->tensor_parts * system->stages),
        tw_figure_integer("tensor_parts", NULL, "", system->tensor_parts),
        tw_figure_integer("pipeline_stages", NULL, "", system->stages),
        tw_figure_integer("memory_bytes", "DRAM of a chip", "B", weights + cache_bytes + working),
        tw_figure_integer("weight_bytes", "  weights", "B", weights),
        tw_figure_integer("cache_bytes", "  KV cache", "B", cache_bytes),
        tw_figure_integer("working_bytes", "  activations", "B", working)};
    for (int i = 0; i < TW_LENGTH(figures); i++)
        tw_report_add(report, figures[i]);
}

static void adopt_timeline(const tw_result *first, tw_result *result) {
    result->tracks = first->tracks;
    for (int i = 0; i < first->timeline.count; i++) {
        tw_activity activity = first->timeline.items[i];
        activity.layer = add_to_layer(result, &first->layers.items[activity.layer], 0);
        TW_PUSH(result->arena, result->timeline, activity);
    }
}

/* So many chips as one, for their energy and area. */
static tw_chip side_by_side(tw_chip chip, double count) {
    chip.energy.fixed_power *= count;
    chip.area.mac *= count;
    chip.area.vector_alu *= count;
    chip.area.sram_byte *= count;
    chip.area.other *= count;
    return chip;
}

void tw_lm_total(const tw_lm_system *system, int64_t generated, int64_t cache_bytes,
                 tw_report *report) {
    tw_result *result = &report->result;
    const tw_result *first = &system->samples.items[0]->result;
    double chips = (double)(system->tensor_parts * system->stages);
    result->clock = first->clock;
    result->peak_macs = first->peak_macs * chips;
    result->peak_bytes = first->peak_bytes * chips;
    for (int i = 0; i < system->samples.count; i++) {
        const tw_lm_sample *sample = system->samples.items[i];
        for (int j = 0; j < sample->layers.count && sample->uses > 0; j++)
            add_to_layer(result, &sample->layers.items[j], sample->uses);
    }
    tw_layer_result idle = {"idle", "Wait", .tally.cycles_by_cause[TW_CAUSE_WAIT] = 1};
    if (system->idle_cycles >= 1)
        add_to_layer(result, &idle, system->idle_cycles);
    result->compute_cycles = result->total.cycles;
    adopt_timeline(first, result);

    tw_chip all = side_by_side(*system->request->chip, chips);
    tw_add_energy(result, &all);
    double seconds = (double)result->total.cycles / result->clock;
    tw_report_add(report, tw_figure_real("tokens_per_second", "tokens a second", "",
                                         (double)generated / seconds));
    tw_report_add(report, tw_figure_real("token_joules", "energy a token", "J",
                                         result->total.energy_joules / (double)generated));
    add_memory(system, cache_bytes, report);
    add_notes(system, result);
}
