#include "explore/what_if.h"

#include "chip/keys.h"

#include "report/summary.h"

#include <stdlib.h>
#include <string.h>

static const char *const resources[] = {"clock",
                                        "cores",
                                        "matrix.count",
                                        "matrix.rows",
                                        "matrix.cols",
                                        "vector.lanes",
                                        "scratchpad.size",
                                        "scratchpad.bandwidth",
                                        "weights.size",
                                        "weights.bandwidth",
                                        "accumulators.size",
                                        "accumulators.bandwidth",
                                        "registers.size",
                                        "shared.size",
                                        "shared.bandwidth",
                                        "dram.bandwidth",
                                        "dma.bandwidth",
                                        "noc.bandwidth",
                                        "link.bandwidth"};

static bool is_used(const char *key, const tw_tally *total, const tw_chip *chip) {
    if (strcmp(key, "noc.bandwidth") == 0 || strcmp(key, "link.bandwidth") == 0)
        return total->link_bytes > 0;
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        if (strncmp(key, tw_memory_names[memory], strlen(tw_memory_names[memory])) == 0)
            return tw_memory_bytes(chip, memory) > 0;
    return true;
}

/* Twice the key's value, or NULL if the chip has none of the resource. */
static const char *doubled(tw_arena *arena, const tw_chip *chip, const tw_chip_key *key) {
    const void *field = (const char *)chip + key->offset;
    bool is_whole = key->kind == TW_KEY_INTEGER || key->kind == TW_KEY_SIZE;
    double value = is_whole ? (double)*(const int64_t *)field : *(const double *)field;
    if (value <= 0)
        return NULL;
    tw_chip changed = *chip;
    tw_key_set_number(key, 2 * value, &changed);
    tw_text setting = {.arena = arena};

    tw_key_print(&setting, key, &changed);
    return setting.bytes;
}

static tw_changes doubled_keys(tw_arena *arena, const tw_chip *chip, const tw_tally *total) {
    tw_changes changes = {0};
    tw_chip_keys keys = tw_keys_of(arena, chip->family);
    for (int r = 0; r < TW_LENGTH(resources); r++)
        for (int k = 0; k < keys.count; k++) {
            const tw_chip_key *key = keys.items[k];
            if (strcmp(key->name, resources[r]) != 0 || key->in_details ||
                !is_used(key->name, total, chip))
                continue;
            const char *value = doubled(arena, chip, key);
            if (value)
                TW_PUSH(arena, changes, (tw_change){TW_CHANGE_CHIP_KEY, key->name, value});
        }
    return changes;
}

typedef struct {
    const tw_trial *trial;
    double speedup;
} gain;

static int by_speedup(const void *left, const void *right) {
    const gain *a = left, *b = right;
    if (a->speedup != b->speedup)
        return a->speedup > b->speedup ? -1 : 1;
    return (a->trial > b->trial) - (a->trial < b->trial);
}

static void add_row(tw_report *report, tw_result_table *table, const gain *found) {
    const tw_trial *trial = found->trial;
    const tw_result *result = trial->report ? &trial->report->result : &report->result;
    const tw_change *change = trial->changes.items;
    const char *setting = tw_format(report->arena, "%s=%s", change->name, change->value);
    tw_figure row[] = {tw_figure_text("setting", "with --set", setting),
                       tw_figure_real("speedup", "speed-up", "", found->speedup),
                       tw_figure_integer("cycles", "cycles", "", result->total.cycles),
                       tw_figure_real("seconds", "time", "s", tw_result_seconds(result)),
                       tw_figure_real("energy_joules", "energy", "J", result->total.energy_joules),
                       tw_figure_text("reason", "impossible because",
                                      trial->report ? NULL : trial->failure.message)};
    for (int i = 1; i < TW_LENGTH(row) - 1 && !trial->report; i++)
        row[i] = tw_figure_text(row[i].key, row[i].label, NULL);
    tw_report_add_row(report, table, row, TW_LENGTH(row));
}

tw_status tw_try_doubling(const tw_env *env, const tw_model_timer *timer, const tw_chip *chip,
                          const tw_graph *graph, const tw_tally *used, const tw_trial **tried,
                          int *count, tw_error *err) {
    tw_changes changes = doubled_keys(env->arena, chip, used);
    tw_trial *trials = TW_NEW(env->arena, tw_trial, changes.count);
    for (int i = 0; i < changes.count; i++) {
        trials[i].graph = graph;
        TW_PUSH(env->arena, trials[i].changes, changes.items[i]);
    }
    *tried = trials;
    *count = changes.count;
    return tw_run_trials(env, timer, trials, changes.count, err);
}

tw_status tw_add_what_if(const tw_env *env, const tw_model_timer *timer, const tw_chip *chip,
                         const tw_graph *graph, tw_report *report, tw_error *err) {
    const tw_trial *trials;
    int count;
    TW_TRY(tw_try_doubling(env, timer, chip, graph, &report->result.total, &trials, &count, err));
    gain *gains = TW_NEW(env->arena, gain, count);
    for (int i = 0; i < count; i++) {
        double seconds = trials[i].report ? tw_result_seconds(&trials[i].report->result) : 0;
        gains[i] =
            (gain){&trials[i], seconds > 0 ? tw_result_seconds(&report->result) / seconds : 0};
    }
    qsort(gains, (size_t)count, sizeof *gains, by_speedup);
    tw_result_table *table = tw_report_add_table(report, "what_if", "Each resource doubled");
    for (int i = 0; i < count; i++)
        add_row(report, table, &gains[i]);
    return TW_OK;
}
