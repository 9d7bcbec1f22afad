#include "explore/sweep/budget.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

static const char *const rates[] = {"highest_rate", "tokens_per_second", "chip_tokens_per_second",
                                    "matrix_utilisation_percent"};

static tw_status read_limit(tw_arena *arena, const char *text, tw_limit *limit, tw_error *err) {
    const char *key = text + strspn(text, " \t"), *sign = strpbrk(key, "<>");
    *limit = (tw_limit){text, tw_string(arena, key, strcspn(key, "<> \t")),
                        .is_least = sign && *sign == '>', .is_strict = sign && sign[1] != '='};
    const char *number = sign ? sign + 2 - limit->is_strict : "";
    if (!*limit->key || !tw_parse_real(number + strspn(number, " \t"), &limit->bound))
        return tw_fail(err, TW_BAD_USAGE,
                       "--limit '%s': write a total, a sign and a number with no unit, as in "
                       "'area_mm2<=2'",
                       text);
    return TW_OK;
}

tw_status tw_read_budget(tw_arena *arena, const tw_sweep_settings *settings, tw_budget *budget,
                         tw_error *err) {
    *budget = (tw_budget){.goal = settings->goal};
    for (int i = 0; i < settings->limits.count; i++) {
        tw_limit limit;
        TW_TRY(read_limit(arena, settings->limits.items[i], &limit, err));
        TW_PUSH(arena, budget->limits, limit);
    }
    return TW_OK;
}

static double total_of(const tw_outcome *outcome, const char *key) {
    const tw_figure *figure = tw_find_figure(&outcome->totals, key);
    return figure && figure->kind != TW_FIGURE_TEXT ? tw_figure_value(figure) : NAN;
}

static double measure(const tw_outcome *outcome, const char *key) {
    if (strcmp(key, "edp") == 0)
        return total_of(outcome, "energy_joules") * total_of(outcome, "seconds");
    return total_of(outcome, key);
}

tw_status tw_check_budget(tw_arena *arena, const tw_budget *budget, const tw_outcome *possible,
                          tw_error *err) {
    tw_strings keys = {0};
    for (int i = 0; i < possible->totals.count; i++)
        if (possible->totals.items[i].kind != TW_FIGURE_TEXT)
            TW_PUSH(arena, keys, possible->totals.items[i].key);
    for (int i = 0; i <= budget->limits.count; i++) {
        bool is_limit = i < budget->limits.count;
        const char *key = is_limit ? budget->limits.items[i].key : budget->goal;
        if (key && isnan(measure(possible, key)))
            return tw_fail(
                err, TW_BAD_USAGE, "--%s: the points have no total '%s'; the nearest is '%s'",
                is_limit ? "limit" : "best", key, tw_nearest(key, keys.items, keys.count));
    }
    return TW_OK;
}

const tw_limit *tw_broken_limit(const tw_budget *budget, const tw_outcome *outcome) {
    for (int i = 0; i < budget->limits.count; i++) {
        const tw_limit *limit = &budget->limits.items[i];
        double room = (limit->bound - measure(outcome, limit->key)) * (limit->is_least ? -1 : 1);
        if (!(limit->is_strict ? room > 0 : room >= 0))
            return limit;
    }
    return NULL;
}

double tw_cost_of_point(const tw_budget *budget, const tw_outcome *outcome) {
    double cost = measure(outcome, budget->goal ? budget->goal : "seconds");
    for (int i = 0; budget->goal && i < TW_LENGTH(rates); i++)
        cost = strcmp(budget->goal, rates[i]) == 0 ? -cost : cost;
    return isnan(cost) ? INFINITY : cost;
}
