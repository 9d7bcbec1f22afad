#include "explore/sweep/suite.h"

#include <math.h>

static const char *const summed[] = {"cycles", "seconds",         "energy_joules",
                                     "macs",   "dram_read_bytes", "dram_write_bytes"};
enum { SECONDS = 1, JOULES };

static double value_of(const tw_outcome *outcome, const char *key) {
    const tw_figure *figure = tw_find_figure(&outcome->totals, key);
    return figure ? tw_figure_value(figure) : 0;
}

static tw_outcome weigh(tw_arena *arena, const tw_sweep_space *space, const tw_outcome *models) {
    double sums[TW_LENGTH(summed)] = {0}, area = 0;
    for (int model = 0; model < space->models.count; model++) {
        const tw_sweep_model *facts = &space->models.items[model];
        if (models[model].reason)
            return (tw_outcome){.reason = models[model].reason};
        for (int i = 0; i < TW_LENGTH(summed); i++)
            sums[i] += facts->weight * value_of(&models[model], summed[i]);
        area = fmax(area, value_of(&models[model], "area_mm2"));
    }
    tw_figures totals = {0};
    for (int i = 0; i < TW_LENGTH(summed); i++)
        TW_PUSH(arena, totals,
                i == SECONDS || i == JOULES
                    ? tw_figure_real(summed[i], NULL, "", sums[i])
                    : tw_figure_integer(summed[i], NULL, "", llround(fmin(sums[i], 0x1p62))));
    double watts = sums[SECONDS] > 0 ? sums[JOULES] / sums[SECONDS] : 0;
    TW_PUSH(arena, totals, tw_figure_real("power_watts", NULL, "", watts));
    TW_PUSH(arena, totals, tw_figure_real("area_mm2", NULL, "", area));
    for (int model = 0; model < space->models.count; model++)
        TW_PUSH(arena, totals,
                tw_figure_real(tw_format(arena, "model_seconds.%d", model), NULL, "",
                               value_of(&models[model], "seconds")));
    return (tw_outcome){.totals = totals};
}

const tw_outcome *tw_weigh_suite(tw_arena *arena, const tw_sweep_space *space,
                                 const tw_outcome *outcomes) {
    if (space->models.count == 1)
        return outcomes;
    tw_outcome *weighed = TW_NEW(arena, tw_outcome, space->count);
    for (int point = 0; point < space->count; point++)
        weighed[point] = weigh(arena, space, outcomes + (ptrdiff_t)point * space->models.count);
    return weighed;
}
