#include "driver/option.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

tw_status tw_parse_flag_option(tw_arena *arena, const tw_option_row *row, const char *text,
                               void *field, tw_error *err) {
    (void)arena, (void)row, (void)err;
    *(bool *)field = strcmp(text, "true") == 0;
    return TW_OK;
}

tw_status tw_parse_text_option(tw_arena *arena, const tw_option_row *row, const char *text,
                               void *field, tw_error *err) {
    (void)arena, (void)row, (void)err;
    *(const char **)field = text;
    return TW_OK;
}

tw_status tw_parse_list_option(tw_arena *arena, const tw_option_row *row, const char *text,
                               void *field, tw_error *err) {
    (void)row, (void)err;
    tw_strings *list = field;
    TW_PUSH(arena, *list, text);
    return TW_OK;
}

tw_status tw_parse_integer_of(const char *name, const char *text, int64_t low, int64_t high,
                              int64_t *value, tw_error *err) {
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || errno || number < low || number > high)
        return tw_fail(err, TW_BAD_USAGE,
                       "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                       low, high, text);
    *value = number;
    return TW_OK;
}

tw_status tw_parse_integer_option(tw_arena *arena, const tw_option_row *row, const char *text,
                                  void *field, tw_error *err) {
    (void)arena;
    return tw_parse_integer_of(row->about.name, text, row->low, row->high, field, err);
}

tw_status tw_parse_real_option(tw_arena *arena, const tw_option_row *row, const char *text,
                               void *field, tw_error *err) {
    (void)arena;
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= row->real_low && number <= row->real_high))
        return tw_fail(err, TW_BAD_USAGE, "--%s takes a number from %g to %g, not '%s'",
                       row->about.name, row->real_low, row->real_high, text);
    *(double *)field = number;
    return TW_OK;
}

tw_status tw_parse_choice_of(tw_arena *arena, const char *name, const char *text,
                             const char *const *choices, int *index, tw_error *err) {
    tw_text all = {.arena = arena};
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return TW_OK;
        }
        tw_print(&all, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return tw_fail(err, TW_BAD_USAGE, "--%s takes %s, not '%s'", name, tw_text_string(&all), text);
}

tw_status tw_parse_choice_option(tw_arena *arena, const tw_option_row *row, const char *text,
                                 void *field, tw_error *err) {
    return tw_parse_choice_of(arena, row->about.name, text, row->choices, field, err);
}
