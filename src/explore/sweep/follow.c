#include "explore/sweep/follow.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* The longest varied key that the text begins with, or -1. */
static int find_axis(const tw_sweep_space *space, const char *text, size_t *length) {
    int found = -1;
    *length = 0;
    for (int i = 0; i < space->axes.count; i++) {
        size_t own = strlen(space->axes.items[i].key);
        if (own > *length && strncmp(text, space->axes.items[i].key, own) == 0 &&
            strchr("*/ \t", text[own])) {
            found = i;
            *length = own;
        }
    }
    return found;
}

static const char *unit_of(const char *value, double *number) {
    char *end;
    *number = strtod(value, &end);
    return end == value ? NULL : skip_spaces(end);
}

static bool only_copies(const tw_follower *follower) {
    return follower->factors.count == 1 && follower->factors.items->axis >= 0 && !*follower->unit;
}

/* The result has at most one unit, so that no key needs converting. */
static tw_status check_units(const tw_sweep_space *space, const tw_follower *follower,
                             tw_error *err) {
    int units = *follower->unit != 0;
    for (int i = 0; i < follower->factors.count && !only_copies(follower); i++) {
        const tw_sweep_factor *factor = &follower->factors.items[i];
        const tw_sweep_axis *axis = factor->axis < 0 ? NULL : &space->axes.items[factor->axis];
        bool has_unit = false;
        for (int k = 0; axis && k < axis->values.count; k++) {
            const char *unit = unit_of(axis->values.items[k], &(double){0});
            if (!unit)
                return tw_fail(err, TW_BAD_USAGE, "%s takes '%s', which is no number", axis->key,
                               axis->values.items[k]);
            has_unit |= *unit != 0;
        }
        units += has_unit * (1 + factor->divides);
    }
    return units <= 1
               ? TW_OK
               : tw_fail(err, TW_BAD_USAGE, "only one factor may have a unit, and no divisor");
}

tw_status tw_read_factors(tw_arena *arena, const char *text, const tw_sweep_space *space,
                          tw_follower *follower, tw_error *err) {
    for (bool divides = false;; divides = *text++ == '/') {
        size_t length;
        text = skip_spaces(text);
        tw_sweep_factor factor = {find_axis(space, text, &length), .divides = divides};
        char *end = (char *)text + length;
        if (factor.axis < 0 && (isdigit((unsigned char)*text) || *text == '.'))
            factor.number = strtod(text, &end);
        if (end == text)
            return tw_fail(err, TW_BAD_USAGE, "expected a number or a key of --vary at '%s'", text);
        TW_PUSH(arena, follower->factors, factor);
        text = skip_spaces(end);
        if (*text != '*' && *text != '/')
            break;
    }
    follower->unit = text;
    return strchr(text, '*')
               ? tw_fail(err, TW_BAD_USAGE, "the unit comes last, as in 25*cores GB/s")
               : check_units(space, follower, err);
}

const char *tw_followed_value(tw_arena *arena, const tw_sweep_space *space,
                              const tw_follower *follower, int point) {
    const char *unit = follower->unit;
    double product = 1;
    for (int i = 0; i < follower->factors.count; i++) {
        const tw_sweep_factor *factor = &follower->factors.items[i];
        double number = factor->number;
        if (factor->axis >= 0) {
            const char *value = tw_point_value(space, point, factor->axis);
            if (only_copies(follower))
                return value;
            const char *own = unit_of(value, &number);
            unit = *own ? own : unit;
        }
        product = factor->divides ? product / number : product * number;
    }
    return tw_format(arena, "%.15g%s%s", product, *unit ? " " : "", unit);
}
