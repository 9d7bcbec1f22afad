#include "explore/compare.h"

#include "base/table.h"
#include "explore/headline.h"
#include "report/summary.h"

/* Every chip runs the same job, so the first one's figures say which there are. */
static void add_headlines(tw_arena *arena, const tw_result *first, const tw_figures *totals,
                          tw_figures *row) {
    for (const tw_headline *at = tw_headlines; at < tw_headlines + TW_LENGTH(tw_headlines); at++) {
        if (!tw_find_figure(&first->figures, at->key))
            continue;
        const tw_figure *found = tw_find_figure(totals, at->key);
        TW_PUSH(arena, *row, found ? *found : tw_figure_text(at->key, NULL, NULL));
        TW_LAST(*row).label = at->label;
    }
}

static void add_chips(const tw_trial *trials, const char **names, int count, const tw_result *first,
                      tw_report *report) {
    static const struct {
        const char *key, *label;
    } columns[] = {{"seconds", "time"},
                   {"cycles", "cycles"},
                   {"bound_cycles", NULL},
                   {"macs", NULL},
                   {"matrix_utilisation_percent", "utilisation"},
                   {"dram_read_bytes", "DRAM read"},
                   {"dram_write_bytes", "DRAM write"},
                   {"energy_joules", "energy"},
                   {"area_mm2", "area"},
                   {"limited_by", "limited by"}};
    tw_arena *arena = report->arena;
    tw_result_table *table = tw_report_add_table(report, "chips", "Chips");
    for (int i = 0; i < count; i++) {
        const tw_result *result = trials[i].report ? &trials[i].report->result : NULL;
        tw_figures row = {0}, totals = result ? tw_result_totals(arena, result) : row;
        TW_PUSH(arena, row, tw_figure_text("chip", "chip", names[i]));
        TW_PUSH(arena, row,
                result ? tw_figure_real("speedup", "speed-up", "",
                                        tw_result_seconds(first) / tw_result_seconds(result))
                       : tw_figure_text("speedup", "speed-up", NULL));
        add_headlines(arena, first, &totals, &row);
        for (int c = 0; c < TW_LENGTH(columns); c++) {
            const tw_figure *found = tw_find_figure(&totals, columns[c].key);
            TW_PUSH(arena, row, found ? *found : tw_figure_text(columns[c].key, NULL, NULL));
            TW_LAST(row).label = columns[c].label;
        }
        TW_PUSH(arena, row,
                tw_figure_text("reason", "impossible because",
                               result ? NULL : trials[i].failure.message));
        TW_PUSH(arena, table->rows, row);
    }
}

static tw_figures layer_row(tw_arena *arena, const char *name, const tw_trial *trials,
                            const char **chips, int count) {
    tw_figures row = {0};
    TW_PUSH(arena, row, tw_figure_text("name", "layer", name));
    for (int c = 0; c < count; c++) {
        const char *key = tw_format(arena, "seconds.%d", c);
        TW_PUSH(arena, row,
                trials[c].report ? tw_figure_real(key, chips[c], "s", 0)
                                 : tw_figure_text(key, chips[c], NULL));
    }
    return row;
}

/* Chips fuse differently, so layers are matched by name. */
static void add_layers(const tw_trial *trials, const char **chips, int count, tw_report *report) {
    tw_arena *arena = report->arena;
    tw_result_table *table = tw_report_add_table(report, "layers", "Time by layer");
    tw_table rows = {0};
    for (int c = 0; c < count; c++) {
        const tw_result *result = trials[c].report ? &trials[c].report->result : NULL;
        for (int i = 0; result && i < result->layers.count; i++) {
            const tw_layer_result *layer = &result->layers.items[i];
            if (layer->tally.cycles == 0)
                continue;
            if (tw_table_get_name(&rows, layer->name) < 0) {
                tw_table_put_name(arena, &rows, layer->name, table->rows.count);
                TW_PUSH(arena, table->rows, layer_row(arena, layer->name, trials, chips, count));
            }
            table->rows.items[tw_table_get_name(&rows, layer->name)].items[c + 1].real +=
                (double)layer->tally.cycles / result->clock;
        }
    }
}

/* Each note once, after the chips that it holds for. */
static void add_notes(tw_report *report) {
    tw_arena *arena = report->arena;
    tw_strings *notes = &report->result.notes, chips = {0};
    tw_table index = {0};
    for (int r = 0; r < report->results.count; r++) {
        const tw_result *result = &report->results.items[r];
        for (int i = 0; i < result->notes.count; i++) {
            int64_t at = tw_table_get_name(&index, result->notes.items[i]);
            if (at >= 0) {
                chips.items[at] = tw_format(arena, "%s, %s", chips.items[at], result->chip);
                continue;
            }
            tw_table_put_name(arena, &index, result->notes.items[i], notes->count);
            TW_PUSH(arena, *notes, result->notes.items[i]);
            TW_PUSH(arena, chips, result->chip);
        }
    }
    for (int i = 0; i < notes->count; i++)
        notes->items[i] = tw_format(arena, "%s: %s", chips.items[i], notes->items[i]);
}

tw_status tw_compare_chips(const tw_env *env, const tw_model_timer *timer,
                           const tw_compare_settings *settings, const tw_graph *graph,
                           tw_report *report, tw_error *err) {
    tw_strings chips = settings->chips;
    tw_trial *trials = TW_NEW(env->arena, tw_trial, chips.count);

    for (int i = 0; i < chips.count; i++) {

        trials[i].graph = graph;
        TW_PUSH(env->arena, trials[i].changes,
                (tw_change){TW_CHANGE_OPTION, "chip", chips.items[i]});
    }
    TW_TRY(tw_run_trials(env, timer, trials, chips.count, err));

    for (int i = 0; i < chips.count; i++) {
        if (!trials[i].report)
            continue;
        trials[i].report->result.chip = chips.items[i];
        TW_PUSH(env->arena, report->results, trials[i].report->result);
    }
    if (report->results.count == 0) {
        *err = trials[0].failure;
        return err->status;
    }

    add_notes(report);
    add_chips(trials, chips.items, chips.count, &report->results.items[0], report);
    if (settings->by_layer)
        add_layers(trials, chips.items, chips.count, report);
    return TW_OK;
}
