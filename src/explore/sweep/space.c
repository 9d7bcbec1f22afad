#include "explore/sweep/space.h"

#include "base/integer.h"
#include "base/order.h"
#include "base/random.h"
#include "base/table.h"
#include "chip/keys.h"
#include "explore/sweep/follow.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 32, MOST_VALUES = 10000, LONGEST_KEY = 256, LONGEST_UNIT = 16 };

static char *trimmed(tw_arena *arena, const char *text, size_t length) {
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return tw_format(arena, "%.*s", (int)length, text);
}

/* FIRST..LAST, then +STEP or *FACTOR, then a unit: "1..16*2 MiB". */
static tw_status add_range(tw_arena *arena, const char *text, tw_strings *values, tw_error *err) {
    const char *dots = strstr(text, "..");
    char *first_end, *end;
    double first = strtod(tw_string(arena, text, (size_t)(dots - text)), &first_end);
    double last = strtod(dots + 2, &end), step = 1;
    bool multiplies = *end == '*', is_sound = !*first_end && end != dots + 2 && first <= last;
    if (multiplies || *end == '+')
        step = strtod(end + 1, &end);
    is_sound &= isfinite(last) && isfinite(step) && (multiplies ? step > 1 && first > 0 : step > 0);
    if (!is_sound || strpbrk(end, "*+.") || strlen(end) > LONGEST_UNIT)
        return tw_fail(err, TW_BAD_USAGE, "'%s' is no range like 1..8, 0..64+16 or 1..16*2 MiB",
                       text);
    /* Rounding must not lose the last value, as in 0.1..0.3+0.1. */
    double steps =
        1e-9 + (multiplies ? (log(last) - log(first)) / log(step) : (last - first) / step);
    for (int i = 0; i <= steps && values->count <= MOST_VALUES; i++) {
        double value = multiplies ? first * pow(step, i) : first + step * i;
        TW_PUSH(arena, *values, tw_format(arena, "%.15g%s", value, end));
    }
    return TW_OK;
}

/* "100,200 GB/s": a bare number takes the unit of the last value. */
static void share_unit(tw_arena *arena, tw_strings *values) {
    char *unit, *end;
    strtod(TW_LAST(*values), &unit);
    if (unit == TW_LAST(*values) || strlen(unit) > LONGEST_UNIT)
        return;
    for (int i = 0; i < values->count; i++) {
        strtod(values->items[i], &end);
        if (!*end)
            values->items[i] = tw_format(arena, "%s%s", values->items[i], unit);
    }
}

static tw_status read_values(tw_arena *arena, const char *text, tw_strings *values, tw_error *err) {
    for (const char *at = text;; at++) {
        size_t length = strcspn(at, ",");
        const char *value = trimmed(arena, at, length);
        if (!*value)
            return tw_fail(err, TW_BAD_USAGE, "a value is empty");
        if (isdigit((unsigned char)*value) && strstr(value, ".."))
            TW_TRY(add_range(arena, value, values, err));
        else
            TW_PUSH(arena, *values, value);
        if (values->count > MOST_VALUES)
            return tw_fail(err, TW_BAD_USAGE, "a key may have at most %d values", MOST_VALUES);
        at += length;
        if (!*at)
            break;
    }
    share_unit(arena, values);
    return TW_OK;
}

/* A misspelt key is one mistake, not a table of impossible points. */
static tw_status check_chip_key(tw_arena *arena, const tw_chip *chip, const char *key,
                                tw_error *err) {
    if (!chip)
        return TW_OK;
    tw_chip_keys keys = tw_keys_of(arena, chip->family);
    const char **names = TW_NEW(arena, const char *, keys.count);
    for (int i = 0; i < keys.count; i++) {
        names[i] = keys.items[i]->name;
        if (strcmp(names[i], key) == 0)
            return TW_OK;
    }
    return tw_fail(err, TW_BAD_INPUT,
                   "%s has no key '%s'; the nearest is '%s', and a dimension is written dim.NAME",
                   chip->name, key, tw_nearest(key, names, keys.count));
}

/* A key is a dimension, an option or else a key of the chip. */
static tw_status classify_axis(tw_arena *arena, const tw_sweep_settings *settings,
                               tw_sweep_axis *axis, tw_error *err) {
    if (strncmp(axis->key, "dim.", 4) == 0) {
        axis->change = (tw_change){TW_CHANGE_DIMENSION, .name = axis->key + 4};
        axis->changes_work = true;
        return TW_OK;
    }
    for (int i = 0; i < settings->options.count; i++) {
        if (strcmp(settings->options.items[i].name, axis->key) == 0) {
            axis->change = (tw_change){TW_CHANGE_OPTION, .name = axis->key};
            axis->changes_work = settings->options.items[i].changes_work;
            return TW_OK;
        }
    }
    axis->change = (tw_change){TW_CHANGE_CHIP_KEY, .name = axis->key};
    return check_chip_key(arena, settings->chip, axis->key, err);
}

static tw_status read_key(tw_arena *arena, const char *text, const tw_sweep_space *space,
                          tw_sweep_axis *axis, tw_error *err) {
    *axis = (tw_sweep_axis){.key = trimmed(arena, text, strcspn(text, "="))};
    if (!*axis->key || strlen(axis->key) > LONGEST_KEY)
        return tw_fail(err, TW_BAD_USAGE, "a key must have from 1 to %d bytes", LONGEST_KEY);
    for (int i = 0; i < space->axes.count + space->followers.count; i++) {
        const tw_sweep_axis *other = i < space->axes.count
                                         ? &space->axes.items[i]
                                         : &space->followers.items[i - space->axes.count].key;
        if (strcmp(other->key, axis->key) == 0)
            return tw_fail(err, TW_BAD_USAGE, "'%s' is varied twice", axis->key);
    }
    return TW_OK;
}

static tw_status add_axis(tw_arena *arena, const tw_sweep_settings *settings, const char *text,
                          tw_sweep_space *space, tw_error *err) {
    const char *equals = strchr(text, '=');
    if (!equals)
        return tw_fail(err, TW_BAD_USAGE, "write it as KEY=A,B,C");
    tw_sweep_axis axis;
    TW_TRY(read_key(arena, text, space, &axis, err));
    TW_TRY(read_values(arena, equals + 1, &axis.values, err));
    TW_TRY(classify_axis(arena, settings, &axis, err));
    TW_PUSH(arena, space->axes, axis);
    return TW_OK;
}

static tw_status add_follower(tw_arena *arena, const tw_sweep_settings *settings, const char *text,
                              tw_sweep_space *space, tw_error *err) {
    const char *equals = strchr(text, '=');
    if (!equals)
        return tw_fail(err, TW_BAD_USAGE, "write it as KEY=OTHER, or KEY=2*OTHER");
    tw_follower follower = {0};
    TW_TRY(read_key(arena, text, space, &follower.key, err));
    TW_TRY(classify_axis(arena, settings, &follower.key, err));
    TW_TRY(tw_read_factors(arena, trimmed(arena, equals + 1, strlen(equals + 1)), space, &follower,
                           err));
    for (int i = 0; i < follower.factors.count; i++)
        if (follower.factors.items[i].axis >= 0)
            space->axes.items[follower.factors.items[i].axis].changes_work |=
                follower.key.changes_work;
    TW_PUSH(arena, space->followers, follower);
    return TW_OK;
}

static tw_status add_model(tw_arena *arena, const char *text, tw_sweep_space *space,
                           tw_error *err) {
    char *end;
    double weight = strtod(text, &end);
    const char *star = end + strspn(end, " \t");
    bool is_weighted = end != text && *star == '*';
    if (is_weighted && !(weight > 0 && isfinite(weight)))
        return tw_fail(err, TW_BAD_USAGE, "--also %s: a weight must be above 0", text);
    TW_PUSH(arena, space->models,
            (tw_sweep_model){is_weighted ? trimmed(arena, star + 1, strlen(star + 1)) : text,
                             is_weighted ? weight : 1});
    return TW_OK;
}

/* Floyd's sampling, without repeats. Asked for the whole grid, it gives the whole grid. */
static int64_t *sample_cells(tw_arena *arena, int64_t grid, int count, uint64_t seed) {
    int64_t *cells = TW_NEW(arena, int64_t, count);
    tw_random random = {seed};
    tw_table taken = {0};
    for (int i = 0; i < count; i++) {
        int64_t top = grid - count + i;
        cells[i] = tw_random_between(&random, 0, top);
        if (tw_table_get(&taken, &cells[i], sizeof *cells) >= 0)
            cells[i] = top;
        tw_table_put(arena, &taken, &cells[i], sizeof *cells, 0);
    }
    qsort(cells, (size_t)count, sizeof *cells, tw_compare_int64s);
    return cells;
}

tw_status tw_read_sweep_space(tw_arena *arena, const tw_sweep_settings *settings,
                              tw_sweep_space *space, tw_error *err) {
    *space = (tw_sweep_space){0};
    tw_strings texts = settings->vary;
    if (texts.count == 0)
        return tw_fail(err, TW_BAD_USAGE, "sweep needs --vary");
    if (texts.count + settings->follow.count > MOST_AXES)
        return tw_fail(err, TW_BAD_USAGE, "a sweep may vary at most %d keys, not %d", MOST_AXES,
                       texts.count + settings->follow.count);
    int64_t grid = 1;
    for (int i = 0; i < texts.count; i++) {
        if (add_axis(arena, settings, texts.items[i], space, err) != TW_OK)
            return tw_context(err, "--vary %s", texts.items[i]);
        grid = tw_mul_sat(grid, TW_LAST(space->axes).values.count);
    }
    for (int i = 0; i < settings->follow.count; i++)
        if (add_follower(arena, settings, settings->follow.items[i], space, err) != TW_OK)
            return tw_context(err, "--follow %s", settings->follow.items[i]);
    TW_PUSH(arena, space->models, (tw_sweep_model){NULL, 1});
    for (int i = 0; i < settings->suite.count; i++)
        TW_TRY(add_model(arena, settings->suite.items[i], space, err));
    int most = TW_MAX_SWEEP_POINTS / space->models.count;
    int64_t wanted = settings->sample ? settings->sample : grid;
    if (settings->seed >= 0 && !settings->sample)
        return tw_fail(err, TW_BAD_USAGE, "--seed needs --sample");
    if (grid == INT64_MAX)
        return tw_fail(err, TW_BAD_INPUT, "the grid has more than 2^63 points");
    if (wanted > most)
        return tw_fail(err, TW_BAD_INPUT,
                       "the grid has %" PRId64 " points, and the limit is %d: use --sample N", grid,
                       most);
    space->count = (int)tw_min(wanted, grid);
    space->cells = sample_cells(arena, grid, space->count, (uint64_t)tw_max(settings->seed, 0));
    return TW_OK;
}

static int choice_at(const tw_sweep_space *space, int point, int axis) {
    int64_t cell = space->cells[point];
    for (int later = space->axes.count - 1; later > axis; later--)
        cell /= space->axes.items[later].values.count;
    return (int)(cell % space->axes.items[axis].values.count);
}

const char *tw_point_value(const tw_sweep_space *space, int point, int axis) {
    return space->axes.items[axis].values.items[choice_at(space, point, axis)];
}

tw_changes tw_point_changes(tw_arena *arena, const tw_sweep_space *space, int point) {
    tw_changes changes = {0};
    for (int i = 0; i < space->axes.count; i++) {
        const tw_sweep_axis *axis = &space->axes.items[i];
        TW_PUSH(arena, changes, axis->change);
        TW_LAST(changes).value = tw_point_value(space, point, i);
    }
    for (int i = 0; i < space->followers.count; i++) {
        const tw_follower *follower = &space->followers.items[i];
        TW_PUSH(arena, changes, follower->key.change);
        TW_LAST(changes).value = tw_followed_value(arena, space, follower, point);
    }
    return changes;
}

int64_t tw_point_workload(const tw_sweep_space *space, int point) {
    int64_t workload = 0;
    for (int i = 0; i < space->axes.count; i++)
        if (space->axes.items[i].changes_work)
            workload = workload * space->axes.items[i].values.count + choice_at(space, point, i);
    return workload;
}
