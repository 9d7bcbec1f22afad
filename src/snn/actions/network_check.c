/* `check` of a network: the host follows the chip step by step. Where chance plays a part, the host
 * is given the chip's outcomes, and then runs again alone for figures to set beside the chip's. */
#include "snn/actions/spike_count.h"
#include "snn/actions/steps.h"
#include "snn/n1/evaluate.h"

#include <string.h>

typedef struct {
    const tw_n1_program *program;
    const tw_n1_machine *machine;
    tw_n1_host *host;
    uint8_t *payloads;
    tw_spike_count count;
    tw_report *report;
} follower;

static int weight_on_chip(const void *context, int synapse) {
    const follower *f = context;
    const tw_n1_address *at = &f->program->synapses[synapse];
    return f->machine->cores[at->core]->pool[at->address].weight;
}

static void take_payloads(const follower *f) {
    const tw_n1_program *program = f->program;
    memset(f->payloads, 0, (size_t)program->cell_count);
    for (int c = 0; c < program->core_count; c++) {
        const tw_n1_core *core = f->machine->cores[c];
        for (int i = 0; core && i < core->fired_count; i++)
            f->payloads[program->cores[c].cells[core->fired[i].neuron]] = core->fired[i].payload;
    }
}

static void compare(const follower *f, const tw_step_outcome *chip, const tw_step_outcome *host) {
    int i = 0;
    while (i < chip->spike_count && i < host->spike_count && chip->spikes[i] == host->spikes[i])
        i++;
    int on_chip = i < chip->spike_count ? chip->spikes[i] : INT32_MAX;
    int on_host = i < host->spike_count ? host->spikes[i] : INT32_MAX;
    if (on_chip == on_host)
        return;
    tw_arena *arena = f->report->arena;
    f->report->failure =
        tw_format(arena, "the chip's spikes differ first in step %d, where %s fires only on the %s",
                  chip->step,
                  tw_neuron_name(arena, f->program->network, on_chip < on_host ? on_chip : on_host),
                  on_chip < on_host ? "chip" : "host");
}

static tw_status follow(void *context, const tw_step_outcome *outcome, tw_error *err) {
    follower *f = context;
    if (!f->report->failure) {
        take_payloads(f);
        tw_step_outcome meant =
            tw_n1_step_host(f->host, &(tw_n1_witness){f->payloads, weight_on_chip, f});
        compare(f, outcome, &meant);
    }
    return tw_count_spikes(&f->count, outcome, err);
}

static tw_status count_spikes(void *context, const tw_step_outcome *outcome, tw_error *err) {
    return tw_count_spikes(context, outcome, err);
}

static tw_figure name_of(tw_report *report, const char *key, const tw_population *population) {
    return tw_figure_text(key, key, tw_format(report->arena, "%s", population->name));
}

static void report_weights(const follower *f, const int16_t *on_host) {
    const tw_network *network = f->program->network;
    tw_result_table *table = tw_report_add_table(f->report, "connections", "Mean weights");
    for (int p = 0, id = 0; p < network->projections.count; p++) {
        const tw_projection *projection = &network->projections.items[p];
        double first = 0, host = 0, chip = 0, count = projection->synapses.count;
        for (int i = 0; i < projection->synapses.count; i++, id++) {
            first += projection->synapses.items[i].weight / count;
            host += on_host[id] / count;
            chip += weight_on_chip(f, id) / count;
        }
        const tw_figure row[] = {
            name_of(f->report, "source", &network->populations.items[projection->source]),
            name_of(f->report, "target", &network->populations.items[projection->target]),
            tw_figure_real("first_weight", "at first", "", first),
            tw_figure_real("host_weight", "on the host", "", host),
            tw_figure_real("chip_weight", "on the chip", "", chip)};
        tw_report_add_row(f->report, table, row, TW_LENGTH(row));
    }
}

static tw_status report_chance(const tw_env *env, const follower *f, tw_error *err) {
    const tw_network *network = f->program->network;
    tw_spike_count alone = tw_start_spike_count(env, network);
    int16_t *weights = TW_NEW(env->arena, int16_t, network->synapse_count);
    TW_TRY(tw_n1_evaluate(env->arena, network, &(tw_step_observer){count_spikes, &alone}, weights,
                          err));
    tw_result_table *table = tw_report_add_table(f->report, "populations", "Spikes");
    for (int p = 0; p < network->populations.count; p++) {
        const tw_figure row[] = {
            name_of(f->report, "name", &network->populations.items[p]),
            tw_figure_integer("host_spikes", "on the host", "", alone.spikes[p]),
            tw_figure_integer("chip_spikes", "on the chip", "", f->count.spikes[p])};
        tw_report_add_row(f->report, table, row, TW_LENGTH(row));
    }
    if (network->learning.mode != TW_LEARN_OFF)
        report_weights(f, weights);
    TW_PUSH(f->report->arena, f->report->result.notes,
            "the verdict takes the chip's weights as they are, and any noise within its range; the "
            "tables are not judged");
    return TW_OK;
}

tw_status tw_check_network(const tw_env *env, const tw_n1_program *program, tw_report *report,
                           tw_error *err) {
    const tw_network *network = program->network;
    tw_arena *scratch = tw_arena_create(env->arena);
    tw_n1_machine *machine = tw_n1_create_machine(scratch, program->chip, env->pool);
    follower f = {program,
                  machine,
                  tw_n1_start_host(scratch, network),
                  TW_NEW(scratch, uint8_t, program->cell_count),
                  tw_start_spike_count(env, network),
                  report};
    TW_TRY(tw_n1_upload(machine, program, err));
    TW_TRY(tw_n1_drive(machine, program, network, &(tw_step_observer){follow, &f}, err));
    tw_report_losses(program, machine, report);
    if (network->learning.mode != TW_LEARN_OFF || tw_network_has_noise(network))
        TW_TRY(report_chance(env, &f, err));
    tw_arena_destroy(scratch);
    return TW_OK;
}
