#include "base/lexer.h"

#include "base/integer.h"

#include <ctype.h>
#include <stdarg.h>

tw_span tw_span_of(const char *text) {
    return (tw_span){text, (int)strlen(text)};
}

tw_span tw_span_trim(tw_span span) {
    while (span.length > 0 && tw_is_blank(span.start[0]))
        span = tw_span_after(span, 1);
    while (span.length > 0 && tw_is_blank(span.start[span.length - 1]))
        span.length--;
    return span;
}

bool tw_span_split(tw_span span, char mark, tw_span *before, tw_span *after) {
    const char *at = span.length ? memchr(span.start, mark, (size_t)span.length) : NULL;
    if (!at)
        return false;
    *before = (tw_span){span.start, (int)(at - span.start)};
    *after = tw_span_after(span, (int)(at - span.start) + 1);
    return true;
}

bool tw_span_is_identifier(tw_span span) {
    for (int i = 0; i < span.length; i++) {
        unsigned char c = (unsigned char)span.start[i];
        if (c > 127 || !(c == '_' || isalpha(c) || (i > 0 && isdigit(c))))
            return false;
    }
    return span.length > 0;
}

int64_t tw_count_lines(const char *text) {
    int64_t count = 0;
    const char *last = text;
    for (const char *at = text; (at = strchr(at, '\n')); last = ++at)
        count++;
    for (const char *at = text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n') {
            count++;
            last = at >= last ? at + 1 : last;
        }
    return count + (*last != 0);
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
        tw_span whole = tw_span_trim((tw_span){start, length});
        *line = (tw_asm_line){lexer->path, ++lexer->lines_read, start, whole,
                              code == length ? whole : tw_span_trim((tw_span){start, code})};
        if (line->code.length > 0)
            return true;
    }
    return false;
}

tw_status tw_asm_fail(const tw_asm_line *line, tw_span at, tw_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(err, TW_BAD_INPUT, format, arguments);
    va_end(arguments);
    if (!line->path)
        return TW_BAD_INPUT;
    return tw_context(err, "%s:%d:%d", line->path, line->number, (int)(at.start - line->start) + 1);
}

bool tw_span_digits(tw_span span, int base, tw_numeral *number) {
    *number = (tw_numeral){.base = base};
    for (int i = 0; i < span.length; i++) {
        unsigned digit = tw_digit_value(span.start[i]);
        if (digit >= (unsigned)base)
            return false;
        number->value = tw_add_sat(tw_mul_sat(number->value, base), digit);
        number->bits = number->bits * (unsigned)base + digit;
    }
    return span.length > 0;
}
