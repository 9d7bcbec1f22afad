/* The tables and figures of a network, its placement and its activity. */
#include "snn/actions/steps.h"
#include "snn/n1/estimate.h"

static tw_figure count_of(const char *key, const char *label, int64_t value) {
    return tw_figure_integer(key, label, "", value);
}

/* The report outlives the network. */
static tw_figure name_of(const tw_report *report, const char *key, const char *label,
                         const tw_population *population) {
    return tw_figure_text(key, label, tw_format(report->arena, "%s", population->name));
}

static void report_size(const tw_network *network, tw_report *report) {
    tw_report_add(report, count_of("neurons", "neurons", network->neuron_count));
    tw_report_add(report, count_of("synapses", "synapses", network->synapse_count));
}

void tw_describe_network(const tw_network *network, tw_report *report) {
    static const char *const modes[] = {"off", "stdp", "three_factor"};
    const tw_population *populations = network->populations.items;
    tw_result_table *table = tw_report_add_table(report, "populations", "Populations");
    for (int p = 0; p < network->populations.count; p++) {
        const tw_figure row[] = {name_of(report, "name", "population", &populations[p]),
                                 count_of("neurons", "neurons", populations[p].size)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
    table = tw_report_add_table(report, "connections", "Connections");
    for (int i = 0; i < network->projections.count; i++) {
        const tw_projection *projection = &network->projections.items[i];
        const tw_figure row[] = {
            name_of(report, "source", "source", &populations[projection->source]),
            name_of(report, "target", "target", &populations[projection->target]),
            count_of("synapses", "synapses", projection->synapses.count),
            count_of("delay", "delay", projection->delay),
            count_of("compartment", "compartment", projection->compartment)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
    report_size(network, report);
    tw_report_add(report, count_of("steps", "steps", network->steps));
    tw_report_add(report, tw_figure_text("learning", "learning", modes[network->learning.mode]));
}

void tw_report_placement(const tw_n1_program *program, tw_report *report) {
    report_size(program->network, report);
    tw_report_add(
        report,
        tw_figure_text("placement", "placement",
                       program->placement == TW_N1_PLACE_REFERENCE ? "reference" : "partition"));
    tw_report_add(report, count_of("cores_used", "cores used", program->core_count));
    tw_report_add(report, count_of("relays", "helpers",
                                   program->cell_count - program->network->neuron_count));
    const tw_network *network = program->network;
    if (network->learning.mode != TW_LEARN_OFF || tw_network_has_noise(network))
        TW_PUSH(
            report->arena, report->result.notes,
            "noise and learning use the chip's own random numbers, so spikes and weights differ "
            "from the host's");
}

void tw_report_compile_time(const tw_n1_program *program, double seconds, tw_report *report) {
    tw_report_add(report, tw_figure_real("compile_seconds", "compiled in", "s",
                                         seconds - program->trial_seconds));
    tw_report_add(report, tw_figure_real("trial_seconds", "tried in", "s", program->trial_seconds));
}

void tw_report_first_loss(const tw_n1_program *program, tw_report *report) {
    if (program->first_loss)
        TW_PUSH(report->arena, report->result.notes,
                tw_format(report->arena, "not exact: %s", program->first_loss));
}

void tw_report_losses(const tw_n1_program *program, const tw_n1_machine *machine,
                      tw_report *report) {
    tw_arena *arena = report->arena;
    for (int i = 0; i < machine->remarks.count; i++)
        TW_PUSH(arena, report->result.notes, tw_format(arena, "%s", machine->remarks.items[i]));
    if (!machine->losses.any)
        return;
    TW_PUSH(arena, report->result.notes,
            tw_format(arena, "not exact: %s", tw_n1_describe_loss(arena, machine, program)));
    tw_result_table *table = tw_report_add_table(report, "losses", "Losses");
    for (int kind = 0; kind < TW_N1_LOSS_KINDS; kind++) {
        int64_t count = tw_n1_count_losses(machine, (tw_n1_loss_kind)kind);
        const tw_figure row[] = {
            tw_figure_text("kind", "kind", tw_n1_loss_key((tw_n1_loss_kind)kind)),
            count_of("count", "count", count)};
        if (count > 0)
            tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
}

static void add_use(const tw_n1_program *program, int core, tw_arena *arena, tw_figures *row) {
    const tw_n1_core_plan *plan = &program->cores[core];
    double pool = (double)tw_n1_details_of(program->chip)->core.pool;
    const tw_figure cells[] = {
        count_of("neurons", "neurons", plan->load.neurons - plan->load.helpers),
        count_of("relays", "helpers", plan->load.helpers),
        count_of("pool_entries", "pool", plan->load.pool),
        tw_figure_real("pool_percent", "full", "%", 100 * plan->load.pool / pool),
        count_of("local_routes", "local routes", plan->load.routes - plan->global_routes),
        count_of("global_routes", "global routes", plan->global_routes)};
    for (int i = 0; i < TW_LENGTH(cells); i++)
        TW_PUSH(arena, *row, cells[i]);
}

static void add_activity(const tw_n1_machine *machine, int core, tw_arena *arena, tw_figures *row) {
    tw_n1_counts total = machine->cores[core] ? machine->cores[core]->total : (tw_n1_counts){0};
    for (int from = 0; from < machine->cores_named; from++)
        total.synapses += machine->routed[from][core];
    TW_PUSH(arena, *row, count_of("spikes", "spikes", total.spikes));
    TW_PUSH(arena, *row, count_of("synaptic_events", "synaptic events", total.synapses));
}

void tw_report_cores(const tw_n1_program *program, const tw_n1_machine *machine,
                     tw_report *report) {
    tw_result_table *table = tw_report_add_table(report, "cores", "Cores");
    for (int core = 0; core < (program ? program->core_count : machine->cores_named); core++) {
        tw_figures row = {0};
        TW_PUSH(report->arena, row, count_of("core", "core", core));
        if (program)
            add_use(program, core, report->arena, &row);
        if (machine)
            add_activity(machine, core, report->arena, &row);
        tw_report_add_row(report, table, row.items, row.count);
    }
}

static void report_routes(const tw_n1_machine *machine, tw_report *report) {
    enum { MOST_SHOWN = 32 };
    int64_t within = 0, between = 0;
    tw_result_table *table = tw_report_add_table(report, "routes", "Route traffic");
    bool is_shown = machine->cores_named * (machine->cores_named - 1) <= MOST_SHOWN;
    for (int from = 0; from < machine->cores_named; from++)
        for (int to = 0; to < machine->cores_named; to++) {
            int64_t events = machine->routed[from][to];
            *(from / TW_N1_CLUSTER_CORES == to / TW_N1_CLUSTER_CORES ? &within : &between) +=
                events;
            const tw_figure row[] = {count_of("from_core", is_shown ? "from core" : NULL, from),
                                     count_of("to_core", is_shown ? "to core" : NULL, to),
                                     count_of("events", is_shown ? "events" : NULL, events)};
            if (events > 0)
                tw_report_add_row(report, table, row, TW_LENGTH(row));
        }
    tw_report_add(report,
                  count_of("route_events.within_clusters", "routed within clusters", within));
    tw_report_add(report,
                  count_of("route_events.between_clusters", "routed between clusters", between));
}

void tw_report_machine(const tw_n1_program *program, const tw_n1_machine *machine,
                       tw_report *report) {
    tw_n1_estimate(machine, &report->result);
    tw_report_cores(program, machine, report);
    report_routes(machine, report);
    tw_report_losses(program, machine, report);
}
