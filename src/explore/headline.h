/* Figures that only some kinds of model have, and that lead a table of trials where they do. */
#ifndef TW_EXPLORE_HEADLINE_H
#define TW_EXPLORE_HEADLINE_H

typedef struct {
    const char *key, *label, *unit;
} tw_headline;

static const tw_headline tw_headlines[] = {
    {"highest_rate", "highest rate", ""},       {"tokens_per_second", "tokens a second", ""},
    {"chip_tokens_per_second", "a chip", ""},   {"first_token_seconds", "first token", "s"},
    {"token_seconds", "further token", "s"},    {"p99_first_token_seconds", "first, p99", "s"},
    {"p99_token_seconds", "further, p99", "s"}, {"token_joules", "energy a token", "J"}};

#endif
