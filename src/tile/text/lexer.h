/* The tile language's tokens, which unlike assembly's need neither lines nor separators. The first
 * fault sticks and ends the input, so a parser goes on with
 * placeholder values and looks at the status once. */
#ifndef TW_TILE_TEXT_LEXER_H
#define TW_TILE_TEXT_LEXER_H

#include "base/text.h"

#define TW_TILE_VERSION 1

typedef struct {
    enum { TW_TOKEN_END, TW_TOKEN_WORD, TW_TOKEN_NUMBER, TW_TOKEN_STRING, TW_TOKEN_SYMBOL } kind;
    const char *start;
    int length, line;
} tw_token;

typedef struct {
    tw_arena *arena;
    const char *path;
    tw_token token, previous;
    tw_status status;
    tw_error *err;
} tw_lexer;

void tw_lex_start(tw_lexer *lexer, const char *text);
void tw_lex_advance(tw_lexer *lexer);

/* Fails at the line of the token last taken. */
void tw_lex_fail(tw_lexer *lexer, const char *format, ...) TW_PRINTF(2);
void tw_lex_expected(tw_lexer *lexer, const char *what);

/* These take a keyword, in any letter case, or a symbol. */
bool tw_lex_at(const tw_lexer *lexer, const char *text);
bool tw_lex_next_is(const tw_lexer *lexer, const char *text);
bool tw_lex_take(tw_lexer *lexer, const char *text);
void tw_lex_expect(tw_lexer *lexer, const char *text);
int tw_lex_choice(tw_lexer *lexer, const char *what, const char *const *choices, int count);

/* A word, or quoted text. */
const char *tw_lex_name(tw_lexer *lexer, const char *what);
int64_t tw_lex_integer(tw_lexer *lexer, const char *what, int64_t least, int64_t most);

/* Whether a name can be written without quotes. */
bool tw_is_word(const char *name);

#endif
