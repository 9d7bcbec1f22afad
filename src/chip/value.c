/* A key's value to and from text, with units. */
#include "chip/keys.h"

#include "base/integer.h"
#include "base/yaml.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    tw_key_kind kind;
    const char *name;
    double scale;
    bool times_clock;
    bool printed; /* these rise in scale within a kind */
} unit;

#define PRINTED(kind, name, scale) \
    { TW_KEY_##kind, name, scale, false, true }
#define ALSO(kind, name, scale) \
    { TW_KEY_##kind, name, scale, false, false }
#define CLOCKED(kind, name, scale) \
    { TW_KEY_##kind, name, scale, true, false }

/* Micro is spelt with its own sign, and with the Greek letter. */
/* clang-format off */
static const unit units[] = {
    PRINTED(INTEGER, "", 1), PRINTED(NUMBER, "", 1), ALSO(NUMBER, "%", 0.01),
    PRINTED(SIZE, "B", 1), PRINTED(SIZE, "KiB", 0x1p10), PRINTED(SIZE, "MiB", 0x1p20),
    PRINTED(SIZE, "GiB", 0x1p30), PRINTED(SIZE, "TiB", 0x1p40), ALSO(SIZE, "", 1),
    ALSO(SIZE, "bytes", 1), ALSO(SIZE, "kB", 1e3), ALSO(SIZE, "MB", 1e6), ALSO(SIZE, "GB", 1e9),
    ALSO(SIZE, "TB", 1e12),
    PRINTED(DELAY, "cycles", 1), ALSO(DELAY, "", 1), ALSO(DELAY, "cycle", 1),
    CLOCKED(DELAY, "ns", 1e-9), CLOCKED(DELAY, "us", 1e-6), CLOCKED(DELAY, "µs", 1e-6),
    CLOCKED(DELAY, "μs", 1e-6), CLOCKED(DELAY, "ms", 1e-3),
    PRINTED(FREQUENCY, "Hz", 1), PRINTED(FREQUENCY, "kHz", 1e3), PRINTED(FREQUENCY, "MHz", 1e6),
    PRINTED(FREQUENCY, "GHz", 1e9),
    PRINTED(BANDWIDTH, "B/s", 1), PRINTED(BANDWIDTH, "kB/s", 1e3), PRINTED(BANDWIDTH, "MB/s", 1e6),
    PRINTED(BANDWIDTH, "GB/s", 1e9), PRINTED(BANDWIDTH, "TB/s", 1e12),
    ALSO(BANDWIDTH, "KiB/s", 0x1p10), ALSO(BANDWIDTH, "MiB/s", 0x1p20), ALSO(BANDWIDTH, "GiB/s", 0x1p30),
    ALSO(BANDWIDTH, "TiB/s", 0x1p40), CLOCKED(BANDWIDTH, "B/cycle", 1),
    CLOCKED(BANDWIDTH, "bytes/cycle", 1),
    PRINTED(ENERGY, "pJ", 1e-12), PRINTED(ENERGY, "nJ", 1e-9), ALSO(ENERGY, "fJ", 1e-15),
    ALSO(ENERGY, "J", 1),
    PRINTED(POWER, "mW", 1e-3), PRINTED(POWER, "W", 1), ALSO(POWER, "kW", 1e3),
    PRINTED(POWER_DENSITY, "W/mm2", 1), ALSO(POWER_DENSITY, "W/mm²", 1),
    ALSO(POWER_DENSITY, "mW/mm2", 1e-3), ALSO(POWER_DENSITY, "mW/mm²", 1e-3),
    PRINTED(AREA, "um2", 1e-6), PRINTED(AREA, "mm2", 1), ALSO(AREA, "µm²", 1e-6),
    ALSO(AREA, "μm²", 1e-6), ALSO(AREA, "mm²", 1),
    PRINTED(NANOMETRES, "nm", 1), ALSO(NANOMETRES, "", 1),
};
/* clang-format on */

static void *field(const tw_chip_key *key, const tw_chip *chip) {
    return (key->in_details ? (char *)chip->details : (char *)chip) + key->offset;
}

static bool is_whole(tw_key_kind kind) {
    return kind == TW_KEY_INTEGER || kind == TW_KEY_SIZE || kind == TW_KEY_DELAY;
}

void tw_key_set_number(const tw_chip_key *key, double value, tw_chip *chip) {
    if (is_whole(key->kind))
        *(int64_t *)field(key, chip) = llround(value);
    else if (key->kind == TW_KEY_SET || key->kind == TW_KEY_CHOICE)
        *(unsigned *)field(key, chip) = (unsigned)value;
    else
        *(double *)field(key, chip) = value;
}

static void print_quantity(tw_text *text, tw_key_kind kind, double value, int digits) {
    const unit *best = NULL;
    for (const unit *u = units; u < units + TW_LENGTH(units); u++)
        if (u->kind == kind && u->printed &&
            (!best || (value >= u->scale && (!is_whole(kind) || fmod(value, u->scale) == 0))))
            best = u;
    tw_print(text, "%.*g%s%s", is_whole(kind) ? 17 : digits, value / best->scale,
             *best->name ? " " : "", best->name);
}

static tw_status refuse_unit(tw_arena *arena, tw_key_kind kind, const char *text, tw_error *err) {
    tw_text names = {.arena = arena};
    for (const unit *u = units; u < units + TW_LENGTH(units); u++)
        if (u->kind == kind && *u->name && kind != TW_KEY_NUMBER)
            tw_print(&names, "%s%s", names.length ? ", " : " with a unit: ", u->name);
    return tw_fail(err, TW_BAD_INPUT, "'%s' is not a number%s", text, tw_text_string(&names));
}

static tw_status refuse_range(tw_arena *arena, const tw_chip_key *key, const char *text,
                              tw_error *err) {
    tw_text range = {.arena = arena};
    print_quantity(&range, key->kind, key->least, 6);
    tw_print(&range, " to ");
    print_quantity(&range, key->kind, key->most, 6);
    return tw_fail(err, TW_BAD_INPUT, "'%s' is outside the range %s", text, range.bytes);
}

static tw_status parse_quantity(tw_arena *arena, const tw_chip_key *key, const char *text,
                                tw_chip *chip, tw_error *err) {
    char *name;
    double value = strtod(text, &name);
    bool has_number = name != text;
    name += strspn(name, " \t");
    const unit *u = units, *end = units + TW_LENGTH(units);
    while (u < end && (u->kind != key->kind || strcasecmp(u->name, name) != 0))
        u++;
    if (!has_number || u == end)
        return refuse_unit(arena, key->kind, text, err);
    if (isupper((unsigned char)*name) && strchr(name, 'b') && strchr(u->name, 'B'))
        return tw_fail(err, TW_BAD_INPUT, "'%s' may mean bits; give bytes, as %s", text, u->name);
    if (strncmp(name, "MW", 2) == 0)
        return tw_fail(err, TW_BAD_INPUT, "'%s' may mean megawatts; give %s", text, u->name);
    value *= u->scale * (u->times_clock ? chip->clock : 1);
    if (!(value >= key->least && value <= key->most))
        return refuse_range(arena, key, text, err);
    if (is_whole(key->kind) && u->scale == 1 && value != floor(value))
        return tw_fail(err, TW_BAD_INPUT, "'%s' is not a whole number", text);
    tw_key_set_number(key, value, chip);
    return TW_OK;
}

const char *tw_word_list(tw_arena *arena, const char *const *words, int count) {
    tw_text text = {.arena = arena};
    for (int i = 0; i < count; i++)
        tw_print(&text, "%s%s", i ? ", " : "", words[i]);
    return tw_text_string(&text);
}

static tw_status parse_choice(tw_arena *arena, const char *const *choices, const char *text,
                              int *choice, tw_error *err) {
    int count = 0;
    for (; choices[count]; count++)
        if (strcasecmp(text, choices[count]) == 0) {
            *choice = count;
            return TW_OK;
        }
    return tw_fail(err, TW_BAD_INPUT, "'%s' is not one of %s", text,
                   tw_word_list(arena, choices, count));
}

static tw_status parse_set(tw_arena *arena, const char *const *choices, const char *text,
                           unsigned *set, tw_error *err) {
    static const char separators[] = " \t,;[]";
    *set = 0;
    do {
        text += strspn(text, separators);
        size_t length = strcspn(text, separators);
        int choice = 0;
        TW_TRY(parse_choice(arena, choices, tw_string(arena, text, length), &choice, err));
        *set |= 1U << choice;
        text += length;
    } while (text[strspn(text, separators)]);
    return TW_OK;
}

static const char *set_text(tw_arena *arena, const char *const *choices, unsigned set) {
    tw_text text = {.arena = arena};
    for (; set; set &= set - 1)
        tw_print(&text, "%s%s", text.length ? ", " : "", choices[__builtin_ctz(set)]);
    return tw_text_string(&text);
}

static tw_status parse_flag(tw_arena *arena, const char *text, bool *flag, tw_error *err) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int word = 0;
    TW_TRY(parse_choice(arena, words, text, &word, err));
    *flag = word % 2;
    return TW_OK;
}

static tw_status parse_ratio(const char *text, tw_ratio *ratio, tw_error *err) {
    char *end;
    ratio->kept = strtoll(text, &end, 10);
    ratio->of = *end == ':' ? strtoll(end + 1, &end, 10) : 0;
    if (*end || ratio->kept < 1 || ratio->kept > ratio->of || ratio->of > 1024)
        return tw_fail(err, TW_BAD_INPUT, "'%s' is not N:M with 1 <= N <= M <= 1024", text);
    return TW_OK;
}

tw_status tw_key_parse(tw_arena *arena, const tw_chip_key *key, const char *text, tw_chip *chip,
                       tw_error *err) {
    switch (key->kind) {
    case TW_KEY_TEXT:
        *(const char **)field(key, chip) = tw_string(arena, text, strlen(text));
        return TW_OK;
    case TW_KEY_FLAG:
        return parse_flag(arena, text, field(key, chip), err);
    case TW_KEY_CHOICE:
        return parse_choice(arena, key->choices, text, field(key, chip), err);
    case TW_KEY_SET:
        return parse_set(arena, key->choices, text, field(key, chip), err);
    case TW_KEY_DTYPE:
        if (tw_dtype_from_name(text, field(key, chip)))
            return TW_OK;
        return tw_fail(err, TW_BAD_INPUT, "'%s' is not a type such as int8, bf16 or f32", text);
    case TW_KEY_RATIO:
        return parse_ratio(text, field(key, chip), err);
    default:
        return parse_quantity(arena, key, text, chip, err);
    }
}

void tw_key_print(tw_text *text, const tw_chip_key *key, const tw_chip *chip) {
    const void *value = field(key, chip);
    const tw_ratio *ratio = key->kind == TW_KEY_RATIO ? value : NULL;
    if (key->kind == TW_KEY_TEXT)
        tw_yaml_quote(text, *(const char *const *)value);
    else if (key->kind == TW_KEY_FLAG)
        tw_print(text, "%s", *(const bool *)value ? "true" : "false");
    else if (key->kind == TW_KEY_CHOICE)
        tw_print(text, "%s", key->choices[*(const int *)value]);
    else if (key->kind == TW_KEY_SET)
        tw_print(text, "[%s]", set_text(text->arena, key->choices, *(const unsigned *)value));
    else if (key->kind == TW_KEY_DTYPE)
        tw_print(text, "%s", tw_dtypes[*(const tw_dtype *)value].name);
    else if (ratio)
        tw_print(text, "\"%" PRId64 ":%" PRId64 "\"", ratio->kept, ratio->of);
    else
        print_quantity(text, key->kind,
                       is_whole(key->kind) ? (double)*(const int64_t *)value
                                           : *(const double *)value,
                       tw_chip_states(chip, key->name) ? 15 : 4);
}

static const char *unit_of_field(tw_key_kind kind) {
    for (const unit *u = units; u < units + TW_LENGTH(units); u++)
        if (u->kind == kind && u->scale == 1 && !u->times_clock)
            return u->name;
    return "";
}

tw_datum tw_key_datum(tw_arena *arena, const tw_chip_key *key, const tw_chip *chip) {
    const void *value = field(key, chip);
    tw_datum datum = {key->name, unit_of_field(key->kind), TW_DATUM_TEXT, .number = NAN};
    if (key->kind == TW_KEY_TEXT) {
        datum.text = *(const char *const *)value;
    } else if (key->kind == TW_KEY_CHOICE) {
        datum.text = key->choices[*(const int *)value];
    } else if (key->kind == TW_KEY_SET) {
        datum.text = set_text(arena, key->choices, *(const unsigned *)value);
    } else if (key->kind == TW_KEY_DTYPE) {
        datum.text = tw_dtypes[*(const tw_dtype *)value].name;
    } else if (key->kind == TW_KEY_RATIO) {
        const tw_ratio *ratio = value;
        datum.text = tw_format(arena, "%" PRId64 ":%" PRId64, ratio->kept, ratio->of);
    } else if (key->kind == TW_KEY_FLAG || is_whole(key->kind)) {
        datum.kind = is_whole(key->kind) ? TW_DATUM_INTEGER : TW_DATUM_FLAG;
        datum.integer = is_whole(key->kind) ? *(const int64_t *)value : *(const bool *)value;
        datum.number = (double)datum.integer;
    } else {
        datum.kind = TW_DATUM_REAL;
        datum.number = *(const double *)value;
    }
    return datum;
}
