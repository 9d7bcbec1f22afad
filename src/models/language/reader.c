#include "models/language/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The first that has a value, or else the first that is listed, which is then null. */
static tw_json find_listed(const tw_lm_reader *r, const char *names) {
    char *rest = tw_format(r->arena, "%s", names);
    tw_json found = tw_json_get(r->root, strsep(&rest, " "));
    while (rest && (!found.value || json_is_null(found.value))) {
        tw_json other = tw_json_get(r->root, strsep(&rest, " "));
        if (other.value && (!found.value || !json_is_null(other.value)))
            found = other;
    }
    return found;
}

tw_json tw_lm_find(const tw_lm_reader *r, const char *names) {
    tw_json found = find_listed(r, names);
    found.value = json_is_null(found.value) ? NULL : found.value;
    return found;
}

bool tw_lm_lists(const tw_lm_reader *r, const char *names) {
    return find_listed(r, names).value != NULL;
}

void tw_lm_reject_at(tw_lm_reader *r, const tw_json *key, const char *cause) {
    if (r->status == TW_OK)
        r->status = tw_json_fail(key, r->err, "%s", cause);
}

void tw_lm_reject(tw_lm_reader *r, const char *names, const char *format, ...) {
    char cause[sizeof r->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    tw_json key = tw_lm_find(r, names);
    tw_lm_reject_at(r, &key, cause);
}

int64_t tw_lm_whole_at(tw_lm_reader *r, tw_json key, int64_t least, int64_t most,
                       int64_t fallback) {
    int64_t value = fallback;
    if (r->status == TW_OK)
        r->status = tw_json_integer(&key, least, most, &value, r->err);
    return r->status == TW_OK ? value : fallback;
}

int64_t tw_lm_whole(tw_lm_reader *r, const char *names, int64_t least, int64_t most,
                    int64_t fallback) {
    return tw_lm_whole_at(r, tw_lm_find(r, names), least, most, fallback);
}

int64_t tw_lm_size(tw_lm_reader *r, const char *names, int64_t most, int64_t fallback) {
    int64_t size = tw_lm_whole(r, names, 1, most, fallback);
    if (!size)
        tw_lm_reject(r, names, "is missing");
    return size ? size : 1;
}

bool tw_lm_flag(tw_lm_reader *r, const char *names, bool fallback) {
    tw_json key = tw_lm_find(r, names);
    if (r->status == TW_OK)
        r->status = tw_json_flag(&key, &fallback, r->err);
    return fallback;
}

double tw_lm_real(tw_lm_reader *r, const char *names, double fallback) {
    tw_json key = tw_lm_find(r, names);
    double value = fallback;
    if (r->status == TW_OK)
        r->status = tw_json_real(&key, 1e-30, 1e30, &value, r->err);
    return r->status == TW_OK ? value : fallback;
}

int tw_lm_choice(tw_lm_reader *r, tw_json key, const char *const *words, int count) {
    int choice = 0;
    if (r->status == TW_OK)
        r->status = tw_json_choice(&key, words, count, &choice, r->err);
    return r->status == TW_OK ? choice : 0;
}
