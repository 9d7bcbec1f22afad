#include "tile/text/lexer.h"

#include "base/integer.h"
#include "base/lexer.h"
#include "base/list.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define NO_BREAK_SPACE "\xc2\xa0" /* as text from a web page has */
#define MAX_TOKEN_BYTES (1 << 20)

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool tw_is_word(const char *name) {
    return tw_span_is_identifier(tw_span_of(name));
}

void tw_lex_fail(tw_lexer *lexer, const char *format, ...) {
    if (lexer->status != TW_OK)
        return;
    va_list args;
    va_start(args, format);
    tw_vfail(lexer->err, TW_BAD_INPUT, format, args);
    va_end(args);
    lexer->status = tw_context(lexer->err, "%s:%d", lexer->path, lexer->previous.line);
    lexer->token = (tw_token){.kind = TW_TOKEN_END, .start = "", .line = lexer->previous.line};
}

static const char *skip_blanks(const char *at, int *line) {
    for (;; at++) {
        if (*at == '#')
            at += strcspn(at, "\r\n");
        if (at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
            at++;
        else if (!*at || !strchr(" \t\r\n\f\v", *at))
            return at;
        *line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
}

static size_t number_length(const char *at) {
    size_t length = strspn(at, DIGITS);
    if (at[length] == '.' && at[length + 1] != '.')
        length += 1 + strspn(at + length + 1, DIGITS);
    if ((at[length] == 'e' || at[length] == 'E') &&
        (at[length + 1] == '-' || at[length + 1] == '+'))
        length += 2;
    return length + strspn(at + length, WORD_BYTES);
}

/* 0 if the quotes do not close on their line. */
static size_t string_length(const char *at) {
    for (size_t i = 1; at[i] && at[i] != '\n' && at[i] != '\r'; i++) {
        if (at[i] == '"')
            return i + 1;
        i += at[i] == '\\' && (at[i + 1] == '"' || at[i + 1] == '\\');
    }
    return 0;
}

static size_t symbol_length(const char *at) {
    static const char *const pairs[] = {"->", "..", "+=", "<=", ">=", "==", "!="};
    for (int i = 0; i < TW_LENGTH(pairs); i++)
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1])
            return 2;
    return strchr("{}[]();:,=<>+-*/%@", *at) != NULL;
}

/* A length of 0 means the end of the text, or a malformed token. */
static tw_token token_after(tw_token last) {
    tw_token token = {.line = last.line};
    const char *at = token.start = skip_blanks(last.start + last.length, &token.line);
    size_t length = 0;
    if (!*at) {
        token.kind = TW_TOKEN_END;
    } else if (is_digit(*at)) {
        token.kind = TW_TOKEN_NUMBER;
        length = number_length(at);
    } else if (*at == '"') {
        token.kind = TW_TOKEN_STRING;
        length = string_length(at);
    } else if ((length = strspn(at, WORD_BYTES))) {
        token.kind = TW_TOKEN_WORD;
    } else {
        token.kind = TW_TOKEN_SYMBOL;
        length = symbol_length(at);
    }
    token.length = (int)tw_min((int64_t)length, MAX_TOKEN_BYTES);
    return token;
}

void tw_lex_advance(tw_lexer *lexer) {
    lexer->previous = lexer->token;
    tw_token token = lexer->token = token_after(lexer->token);
    if (token.kind == TW_TOKEN_END || (token.length && token.length < MAX_TOKEN_BYTES))
        return;
    lexer->previous = token;
    unsigned char byte = *token.start;
    if (token.length)
        tw_lex_fail(lexer, "a name or number must be shorter than 1 MiB");
    else if (token.kind == TW_TOKEN_STRING)
        tw_lex_fail(lexer, "the quotes do not close on this line");
    else if (byte > ' ' && byte < 127)
        tw_lex_fail(lexer, "unexpected '%c'", byte);
    else
        tw_lex_fail(lexer,
                    "unexpected byte 0x%02x: only comments and quotes may hold non-ASCII text",
                    byte);
}

void tw_lex_start(tw_lexer *lexer, const char *text) {
    lexer->token = (tw_token){.start = text, .line = 1};
    tw_lex_advance(lexer);
}

void tw_lex_expected(tw_lexer *lexer, const char *what) {
    tw_token found = lexer->token;
    if (found.kind == TW_TOKEN_END)
        tw_lex_fail(lexer, "expected %s, but the file ends", what);
    else if (found.line > lexer->previous.line)
        tw_lex_fail(lexer, "expected %s at the end of the line", what);
    else
        tw_lex_fail(lexer, "expected %s, not '%.*s'", what, (int)tw_min(found.length, 60),
                    found.start);
}

static bool spells(tw_token token, const char *text) {
    return !strncasecmp(token.start, text, token.length) && !text[token.length];
}

bool tw_lex_at(const tw_lexer *lexer, const char *text) {
    return spells(lexer->token, text);
}

bool tw_lex_next_is(const tw_lexer *lexer, const char *text) {
    return spells(token_after(lexer->token), text);
}

bool tw_lex_take(tw_lexer *lexer, const char *text) {
    if (!tw_lex_at(lexer, text))
        return false;
    tw_lex_advance(lexer);
    return true;
}

void tw_lex_expect(tw_lexer *lexer, const char *text) {
    if (!tw_lex_take(lexer, text))
        tw_lex_expected(lexer, tw_format(lexer->arena, "'%s'", text));
}

int tw_lex_choice(tw_lexer *lexer, const char *what, const char *const *choices, int count) {
    for (int i = 0; i < count; i++)
        if (tw_lex_take(lexer, choices[i]))
            return i;
    tw_text wanted = {.arena = lexer->arena};
    tw_print(&wanted, "%s (", what);
    for (int i = 0; i < count; i++)
        tw_print(&wanted, "%s%s", choices[i], i + 1 < count ? ", " : ")");
    if (lexer->token.kind != TW_TOKEN_END)
        lexer->previous = lexer->token;
    tw_lex_expected(lexer, wanted.bytes);
    return 0;
}

static const char *unquote(tw_lexer *lexer, tw_token token) {
    char *name = TW_NEW(lexer->arena, char, token.length), *to = name;
    for (const char *at = token.start + 1; at < token.start + token.length - 1; at++) {
        if (*at != '\\') {
            *to++ = *at;
        } else if (at[1] == '"' || at[1] == '\\') {
            *to++ = *++at;
        } else if (at[1] == 'x' && strspn(at + 2, DIGITS "abcdefABCDEF") >= 2 &&
                   strncmp(at + 2, "00", 2) != 0) {
            *to++ = (char)strtol((char[]){at[2], at[3], 0}, NULL, 16);
            at += 3;
        } else {
            tw_lex_fail(lexer,
                        "a backslash in quotes must start \\\\, \\\" or \\xHH, other than \\x00");
        }
    }
    return name;
}

const char *tw_lex_name(tw_lexer *lexer, const char *what) {
    tw_token token = lexer->token;
    if (token.kind != TW_TOKEN_WORD && token.kind != TW_TOKEN_STRING) {
        tw_lex_expected(lexer, what);
        return "";
    }
    tw_lex_advance(lexer);
    return token.kind == TW_TOKEN_WORD ? tw_string(lexer->arena, token.start, token.length)
                                       : unquote(lexer, token);
}

int64_t tw_lex_integer(tw_lexer *lexer, const char *what, int64_t least, int64_t most) {
    bool negative = tw_lex_take(lexer, "-");
    tw_token token = lexer->token;
    tw_numeral number;
    if (token.kind != TW_TOKEN_NUMBER ||
        !tw_span_number((tw_span){token.start, token.length}, &number)) {
        tw_lex_expected(lexer, tw_format(lexer->arena, "%s, a whole number", what));
        return least;
    }
    tw_lex_advance(lexer);
    int64_t value = negative ? -number.value : number.value;
    if (number.bits == (uint64_t)number.value && value >= least && value <= most)
        return value;
    tw_lex_fail(lexer, "%s must be from %" PRId64 " to %" PRId64, what, least, most);
    return least;
}
