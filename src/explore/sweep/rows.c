#include "explore/sweep/rows.h"

#include "base/number.h"
#include "base/table.h"
#include "explore/headline.h"
#include "explore/sweep/pareto.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const tw_headline shown[] = {{"cycles", "cycles", ""},
                                    {"seconds", "time", "s"},
                                    {"matrix_utilisation_percent", "utilisation", "%"},
                                    {"energy_joules", "energy", "J"},
                                    {"limited_by", "limited by", ""},
                                    {"area_mm2", "area", "mm2"}};

static const char *const costs[TW_COSTS] = {"seconds", "energy_joules", "area_mm2"};

/* Each workload has its own front, or the smallest batch would beat every design. */
static bool *find_front(tw_arena *arena, const tw_sweep_space *space, const tw_budget *budget,
                        const tw_outcome *outcomes) {
    tw_contender *all = TW_NEW(arena, tw_contender, space->count);
    int count = 0;
    for (int point = 0; point < space->count; point++) {
        if (outcomes[point].reason || tw_broken_limit(budget, &outcomes[point]))
            continue;
        all[count] = (tw_contender){point, tw_point_workload(space, point), {0}};
        for (int i = 0; i < TW_COSTS; i++) {
            const tw_figure *figure = tw_find_figure(&outcomes[point].totals, costs[i]);
            all[count].cost[i] = figure ? fmax(tw_figure_value(figure), 0) : 0; /* never NaN */
        }
        count++;
    }
    bool *on_front = TW_NEW(arena, bool, space->count);
    tw_mark_pareto_front(arena, all, count, on_front);
    return on_front;
}

static void show(tw_figures columns, const tw_headline *headlines, int count) {
    for (int c = 0; c < columns.count; c++)
        for (int i = 0; i < count; i++)
            if (strcmp(columns.items[c].key, headlines[i].key) == 0) {
                columns.items[c].label = headlines[i].label;
                columns.items[c].unit = headlines[i].unit;
            }
}

/* Every total that any point has, each as a missing value. */
static tw_figures columns_of(tw_arena *arena, const tw_sweep_space *space,
                             const tw_outcome *outcomes) {
    tw_figures columns = {0};
    tw_table seen = {0};
    tw_table_put_name(arena, &seen, "pareto", 0);
    for (int i = 0; i < space->axes.count; i++)
        tw_table_put_name(arena, &seen, space->axes.items[i].key, 0);
    for (int i = 0; i < space->followers.count; i++)
        tw_table_put_name(arena, &seen, space->followers.items[i].key.key, 0);
    for (int point = 0; point < space->count; point++)
        for (int i = 0; i < outcomes[point].totals.count; i++) {
            const char *key = outcomes[point].totals.items[i].key;
            if (tw_table_get_name(&seen, key) >= 0)
                continue;
            tw_table_put_name(arena, &seen, key, 0);
            TW_PUSH(arena, columns, tw_figure_text(key, NULL, NULL));
        }
    show(columns, shown, TW_LENGTH(shown));
    show(columns, tw_headlines, TW_LENGTH(tw_headlines));
    return columns;
}

/* A number keeps its text too, so that people see the digits that they wrote. */
static tw_figure varied_cell(const tw_sweep_axis *axis, const char *value) {
    if (strspn(value, "0123456789") == strlen(value) && strlen(value) < 19)
        return tw_figure_integer(axis->key, axis->key, "", strtoll(value, NULL, 10));
    tw_figure cell = tw_figure_text(axis->key, axis->key, value);
    if (tw_parse_real(value, &cell.real))
        cell.kind = TW_FIGURE_REAL;
    return cell;
}

static void add_varied_cells(tw_arena *arena, const tw_sweep_space *space, int point,
                             tw_figures *row) {
    tw_changes changes = tw_point_changes(arena, space, point);
    for (int i = 0; i < changes.count; i++) {
        int follower = i - space->axes.count;
        const tw_sweep_axis *axis =
            follower < 0 ? &space->axes.items[i] : &space->followers.items[follower].key;
        TW_PUSH(arena, *row, varied_cell(axis, changes.items[i].value));
    }
}

/* By workload, the best point within the limits. Ties go to the smaller chip, then to the earlier.
 */
static tw_table find_best(tw_arena *arena, const tw_sweep_space *space, const tw_budget *budget,
                          const tw_outcome *outcomes) {
    const tw_budget by_area = {.goal = "area_mm2"};
    tw_table best = {0};
    for (int point = 0; point < space->count; point++) {
        const tw_outcome *own = &outcomes[point];
        if (own->reason || tw_broken_limit(budget, own))
            continue;
        int64_t workload = tw_point_workload(space, point);
        int64_t rival = tw_table_get(&best, &workload, sizeof workload);
        double lead =
            rival < 0 ? 1
                      : tw_cost_of_point(budget, &outcomes[rival]) - tw_cost_of_point(budget, own);
        if (lead > 0 || (lead == 0 && tw_cost_of_point(&by_area, own) <
                                          tw_cost_of_point(&by_area, &outcomes[rival])))
            tw_table_put(arena, &best, &workload, sizeof workload, point);
    }
    return best;
}

void tw_add_sweep_rows(const tw_sweep_space *space, const tw_budget *budget,
                       const tw_outcome *outcomes, tw_report *report) {
    tw_arena *arena = report->arena;
    const bool *on_front = find_front(arena, space, budget, outcomes);
    const tw_table best = find_best(arena, space, budget, outcomes);
    tw_result_table winners = {
        .key = "best",
        .title = tw_format(arena, "Best in %s", budget->goal ? budget->goal : "time")};
    tw_figures columns = columns_of(arena, space, outcomes), row = {0};
    tw_result_table *table = tw_report_add_table(report, "points", NULL);
    int64_t impossible = 0, front = 0;
    for (int point = 0; point < space->count; point++) {
        const tw_outcome *outcome = &outcomes[point];
        row.count = 0;
        add_varied_cells(arena, space, point, &row);
        for (int c = 0; c < columns.count; c++) {
            const tw_figure *column = &columns.items[c];
            const tw_figure *found = tw_find_figure(&outcome->totals, column->key);
            TW_PUSH(arena, row, found ? *found : *column);
            TW_LAST(row).label = column->label;
            TW_LAST(row).unit = column->unit;
        }
        int64_t workload = tw_point_workload(space, point);
        if (tw_table_get(&best, &workload, sizeof workload) == point)
            tw_add_row(arena, &winners, row.items, row.count);
        const tw_limit *broken = outcome->reason ? NULL : tw_broken_limit(budget, outcome);
        if (budget->limits.count)
            TW_PUSH(arena, row, tw_figure_text("breaks", "breaks", broken ? broken->text : NULL));
        TW_PUSH(arena, row, tw_figure_text("pareto", "Pareto", on_front[point] ? "yes" : "no"));
        TW_PUSH(arena, row, tw_figure_text("reason", "impossible because", outcome->reason));
        tw_report_add_row(report, table, row.items, row.count);
        impossible += outcome->reason != NULL;
        front += on_front[point];
    }
    if (winners.rows.count)
        TW_PUSH(arena, report->result.tables, winners);
    else
        TW_PUSH(arena, report->result.notes, "no point is within the limits");
    tw_report_add(report, tw_figure_integer("point_count", "points", "", space->count));
    tw_report_add(report, tw_figure_integer("impossible_count", "impossible", "", impossible));
    tw_report_add(report, tw_figure_integer("pareto_count", "on the Pareto front", "", front));
}
