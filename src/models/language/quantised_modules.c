/* Which modules a quantisation's names and patterns mean. */
#include "models/language/quantisation.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_PATTERNS = 2048, LONGEST_PATTERN = 512 };

static const char *without_wrappers(const char *name) {
    static const char *const wrappers[] = {"model.", "language_model.", "model.", "backbone.",
                                           "transformer."};
    for (int i = 0; i < TW_LENGTH(wrappers); i++)
        if (strncmp(name, wrappers[i], strlen(wrappers[i])) == 0)
            name += strlen(wrappers[i]);
    return name;
}

static void free_regex(void *regex) {
    regfree(regex);
}

/* Python's as POSIX's, anchored at the start. NULL for counted repeats and references, whose cost
 * has no bound, and for what POSIX lacks. */
static regex_t *compile(tw_arena *arena, const char *text) {
    tw_text posix = {.arena = arena};
    for (const char *at = text; *at; at++) {
        if (strncmp(at, "\\d", 2) == 0 || strncmp(at, "(?:", 3) == 0) {
            tw_print(&posix, "%s", *at == '(' ? "(" : "[0-9]");
            at += *at == '(' ? 2 : 1;
        } else if (*at == '{' || (*at == '\\' && at[1] != '.') || strncmp(at, "(?", 2) == 0) {
            return NULL;
        } else {
            tw_print(&posix, "%c", *at);
        }
    }
    regex_t *regex = TW_NEW(arena, regex_t, 1);
    if (!*text || regcomp(regex, tw_format(arena, "^(%s)", posix.bytes), REG_EXTENDED | REG_NOSUB))
        return NULL;
    tw_arena_defer(arena, free_regex, regex);
    return regex;
}

tw_status tw_lm_add_module(tw_arena *arena, tw_lm_quantisation *quantisation, const tw_json *entry,
                           const char *text, tw_dtype format, tw_error *err) {
    bool is_regex = strncmp(text, "re:", 3) == 0;
    text = without_wrappers(text);
    if (!is_regex && !strchr(text, '*')) {
        if (tw_table_get_name(&quantisation->by_name, text) < 0)
            tw_table_put_name(arena, &quantisation->by_name, text, format);
        return TW_OK;
    }
    if (quantisation->patterns.count == MOST_PATTERNS || strlen(text) > LONGEST_PATTERN)
        return tw_json_fail(entry, err, "is past the limit of %d patterns of %d characters",
                            MOST_PATTERNS, LONGEST_PATTERN);
    tw_lm_pattern pattern = {is_regex ? NULL : text, is_regex ? compile(arena, text + 3) : NULL,
                             format};
    if (is_regex && !pattern.regex)
        return tw_json_fail(entry, err,
                            "is not a regular expression of the simple kind that is read");
    TW_PUSH(arena, quantisation->patterns, pattern);
    return TW_OK;
}

/* Runs of the name's parts, from the longest. */
static int64_t find_by_name(tw_arena *scratch, const tw_table *by_name, const char *module) {
    for (const char *first = module; first;
         first = strchr(first, '.') ? strchr(first, '.') + 1 : NULL) {
        char *run = tw_format(scratch, "%s", first);
        for (char *end = run + strlen(run); end; end = strrchr(run, '.')) {
            *end = '\0';
            if (tw_table_get_name(by_name, run) >= 0)
                return tw_table_get_name(by_name, run);
        }
    }
    return -1;
}

tw_dtype tw_lm_format_of(tw_arena *scratch, const tw_lm_quantisation *quantisation,
                         const char *module) {
    static const char *const wrappers[] = {
        "",         "model.", "model.language_model.", "language_model.model.", "language_model.",
        "backbone."};
    if (!quantisation->method)
        return TW_LM_WIDE;
    int64_t named = find_by_name(scratch, &quantisation->by_name, module);
    if (named >= 0)
        return (tw_dtype)named;
    const char *full_names[TW_LENGTH(wrappers)];
    for (int i = 0; i < TW_LENGTH(wrappers); i++)
        full_names[i] = tw_format(scratch, "%s%s", wrappers[i], module);
    char *holder = tw_format(scratch, "%s", module);
    for (int p = 0; p < quantisation->patterns.count; p++) {
        const tw_lm_pattern *pattern = &quantisation->patterns.items[p];
        for (int i = 0; pattern->regex && i < TW_LENGTH(wrappers); i++)
            if (regexec(pattern->regex, full_names[i], 0, NULL, 0) == 0)
                return pattern->format;
        /* A glob may mean the module, or one that holds it. */
        for (char *end = holder; pattern->glob && *end;) {
            end = strchrnul(end + 1, '.');
            char after = *end;
            *end = '\0';
            bool matches = fnmatch(pattern->glob, holder, 0) == 0;
            *end = after;
            if (matches)
                return pattern->format;
        }
    }
    return quantisation->usual;
}
