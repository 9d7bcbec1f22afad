#include "base/lexer.h"

#include "base/integer.h"

#include <ctype.h>
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static tw_span skip(tw_span span, int count) {
    return (tw_span){span.start + count, span.length - count};
}

tw_span tw_span_of(const char *text) {
    return (tw_span){text, (int)strlen(text)};
}

tw_span tw_span_trim(tw_span span) {
    while (span.length > 0 && is_blank(span.start[0]))
        span = skip(span, 1);
    while (span.length > 0 && is_blank(span.start[span.length - 1]))
        span.length--;
    return span;
}

bool tw_span_split(tw_span span, char mark, tw_span *before, tw_span *after) {
    const char *at = span.length ? memchr(span.start, mark, (size_t)span.length) : NULL;
    if (!at)
        return false;
    *before = (tw_span){span.start, (int)(at - span.start)};
    *after = skip(span, (int)(at - span.start) + 1);
    return true;
}

bool tw_span_is(tw_span span, const char *word) {
    return strlen(word) == (size_t)span.length &&
           (!*word || strncasecmp(span.start, word, (size_t)span.length) == 0);
}

bool tw_span_is_identifier(tw_span span) {
    for (int i = 0; i < span.length; i++) {
        unsigned char c = (unsigned char)span.start[i];
        if (c > 127 || !(c == '_' || isalpha(c) || (i > 0 && isdigit(c))))
            return false;
    }
    return span.length > 0;
}

bool tw_asm_next_line(tw_asm_lexer *lexer, tw_asm_line *line) {
    while (*lexer->rest) {
        const char *start = lexer->rest;
        int length = (int)strcspn(start, "\r\n"), code = length;
        for (const char *mark = lexer->comment_marks; *mark; mark++) {
            const char *comment = memchr(start, *mark, (size_t)code);
            code = comment ? (int)(comment - start) : code;
        }
        const char *end = start + length;
        lexer->rest = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *line = (tw_asm_line){lexer->path, ++lexer->lines_read, start,
                              tw_span_trim((tw_span){start, length}),
                              tw_span_trim((tw_span){start, code})};
        if (line->code.length > 0)
            return true;
    }
    return false;
}

static bool separates(char c) {
    return c <= ',' && (c == ',' || is_blank(c));
}

/* How many of eight bytes come before the first that is a comma or below, and so may separate. */
static int plain_bytes(const char *text) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    bytes = le64toh(bytes);
    uint64_t low = (bytes - ones * (',' + 1)) & ~bytes & ones * 0x80;
    return low ? __builtin_ctzll(low) / 8 : 8;
}

bool tw_asm_next_token(tw_span *rest, tw_span *token) {
    const char *text = rest->start;
    int first = 0, length = rest->length;
    while (first < length && separates(text[first]))
        first++;
    int end = first;
    for (int plain = 8; plain == 8 && end + 8 <= length; end += plain)
        plain = plain_bytes(text + end);
    while (end < length && !separates(text[end]))
        end++;
    *token = (tw_span){text + first, end - first};
    *rest = skip(*rest, end);
    return end > first;
}

tw_status tw_asm_fail(const tw_asm_line *line, tw_span at, tw_error *err, const char *format, ...) {
    char cause[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!line->path)
        return tw_fail(err, TW_BAD_INPUT, "%s", cause);
    return tw_fail(err, TW_BAD_INPUT, "%s:%d:%d: %s", line->path, line->number,
                   (int)(at.start - line->start) + 1, cause);
}

/* 16 for any other character. */
static unsigned digit_of(char c) {
    unsigned decimal = (unsigned)(c - '0'), letter = (unsigned)((c | 0x20) - 'a');
    return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 16;
}

bool tw_span_digits(tw_span span, int base, tw_numeral *number) {
    enum { NEVER_OVERFLOW = 15 }; /* digits */
    int64_t value = 0;
    tw_word bits = 0;
    for (int i = 0; i < span.length; i++) {
        unsigned digit = digit_of(span.start[i]);
        if (digit >= (unsigned)base)
            return false;
        if (i < NEVER_OVERFLOW) {
            value = value * base + digit;
            bits = (uint64_t)value;
        } else {
            value = tw_add_sat(tw_mul_sat(value, base), digit);
            bits = bits * (unsigned)base + digit;
        }
    }
    *number = (tw_numeral){value, bits, base};
    return span.length > 0;
}

bool tw_span_number(tw_span span, tw_numeral *number) {
    bool negative = span.length > 0 && span.start[0] == '-';
    if (negative || (span.length > 0 && span.start[0] == '+'))
        span = skip(span, 1);
    int mark = span.length > 2 && span.start[0] == '0' ? span.start[1] | 0x20 : 0;
    int base = mark == 'x' ? 16 : mark == 'o' ? 8 : mark == 'b' ? 2 : 10;
    if (!tw_span_digits(skip(span, base == 10 ? 0 : 2), base, number))
        return false;
    if (negative)
        *number = (tw_numeral){-number->value, -number->bits, base};
    return true;
}
