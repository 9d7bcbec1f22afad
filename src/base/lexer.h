/* Assembly text as lines, tokens and numbers. Spans point into the text, so each knows its column.
 */
#ifndef TW_BASE_LEXER_H
#define TW_BASE_LEXER_H

#include "base/bitfield.h"

typedef struct {
    const char *start;
    int length;
} tw_span;

/* The arguments of "%.*s". */
#define TW_SPAN(span) (span).length, (span).start

typedef struct {
    const char *path;
    int number;        /* from 1 */
    const char *start; /* column 1 */
    tw_span whole;     /* trimmed, with its comment */
    tw_span code;      /* trimmed, without it */
} tw_asm_line;

/* Start one as `tw_asm_lexer lexer = {path, text, "#;", 0};`. */
typedef struct {
    const char *path; /* for messages; if NULL, they name no place */
    const char *rest;
    const char *comment_marks;
    int lines_read;
} tw_asm_lexer;

/* The next line that holds code. Lines end in LF, CRLF or CR. */
bool tw_asm_next_line(tw_asm_lexer *lexer, tw_asm_line *line);

/* Takes the next token off `rest`. Commas and white space separate tokens. */
bool tw_asm_next_token(tw_span *rest, tw_span *token);

/* Fails with TW_BAD_INPUT and "FILE:LINE:COLUMN: ", for a span of that line. */
tw_status tw_asm_fail(const tw_asm_line *line, tw_span at, tw_error *err, const char *format, ...)
    TW_PRINTF(4);

tw_span tw_span_of(const char *text);
tw_span tw_span_trim(tw_span span);
/* Splits at the first `mark`, and trims neither part. Without one, sets nothing. */
bool tw_span_split(tw_span span, char mark, tw_span *before, tw_span *after);
/* Ignores letter case. */
bool tw_span_is(tw_span span, const char *word);
/* [A-Za-z_][A-Za-z0-9_]* */
bool tw_span_is_identifier(tw_span span);

typedef struct {
    int64_t value; /* saturated, so that a range check can follow */
    tw_word bits;  /* the low 128 bits, in two's complement */
    int base;
} tw_numeral;

/* An optional sign, then decimal digits or a 0x, 0o or 0b literal, of any size and letter case. */
bool tw_span_number(tw_span span, tw_numeral *number);
/* Digits alone, in a base up to 16. */
bool tw_span_digits(tw_span span, int base, tw_numeral *number);

#endif
