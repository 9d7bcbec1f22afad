#include "snn/actions/spike_count.h"

#include "snn/axons.h"

#include <math.h>

tw_status tw_tell_steps(const tw_env *env, int64_t done, int64_t total, tw_error *err) {
    enum { STEPS_PER_REMARK = 256 };
    bool is_due = done % STEPS_PER_REMARK == 1 || done == total;
    return is_due ? tw_tell_progress(env, done, total, NULL, err) : TW_OK;
}

tw_spike_count tw_start_spike_count(const tw_env *env, const tw_network *network) {
    tw_arena *arena = env->arena;
    return (tw_spike_count){env, network, tw_count_fan_out(arena, network),
                            TW_NEW(arena, int64_t, network->populations.count),
                            TW_NEW(arena, int64_t, network->populations.count)};
}

tw_status tw_count_spikes(tw_spike_count *count, const tw_step_outcome *outcome, tw_error *err) {
    const tw_network *network = count->network;
    bool is_delivered = outcome->step + 1 < network->steps;
    for (int i = 0; i < outcome->spike_count;) {
        int p = tw_population_of(network, outcome->spikes[i]), first = i;
        int end = network->populations.items[p].first + network->populations.items[p].size;
        int64_t events = 0;
        for (; i < outcome->spike_count && outcome->spikes[i] < end; i++)
            events += count->fan_out[outcome->spikes[i]];
        count->spikes[p] += i - first;
        count->events[p] += is_delivered ? events : 0;
    }
    return tw_tell_steps(count->env, outcome->step + 1, network->steps, err);
}

void tw_report_spike_count(const tw_spike_count *count, tw_report *report) {
    const tw_network *network = count->network;
    tw_result_table *table = tw_report_add_table(report, "populations", "Populations");
    int64_t spikes = 0, events = 0;
    for (int p = 0; p < network->populations.count; p++) {
        const tw_population *population = &network->populations.items[p];
        double chances = fmax(1, (double)population->size * network->steps);
        const tw_figure row[] = {
            tw_figure_text("name", "population", tw_format(report->arena, "%s", population->name)),
            tw_figure_integer("neurons", "neurons", "", population->size),
            tw_figure_integer("spikes", "spikes", "", count->spikes[p]),
            tw_figure_real("firing_percent", "firing", "%",
                           100 * (double)count->spikes[p] / chances),
            tw_figure_integer("synaptic_events", "synaptic events sent", "", count->events[p])};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
        spikes += count->spikes[p];
        events += count->events[p];
    }
    tw_report_add(report, tw_figure_integer("steps", "steps", "", network->steps));
    tw_report_add(report, tw_figure_integer("spikes", "spikes", "", spikes));
    tw_report_add(report, tw_figure_integer("synaptic_events", "synaptic events", "", events));
}
