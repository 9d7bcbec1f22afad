/* Hex files, binary files and listings. */
#include "base/file.h"
#include "base/lexer.h"
#include "targets/vtpu/text.h"

enum { WORD_BYTES = 16, WORD_DIGITS = 32, MOST_TEXT_BYTES = 1 << 30 };

static tw_status parse_word(const tw_asm_line *line, tw_word *word, tw_error *err) {
    tw_span text = line->code;
    char digits[WORD_DIGITS];
    int count = 0, first = text.length > 1 && tw_span_is((tw_span){text.start, 2}, "0x") ? 2 : 0;
    tw_numeral number;
    for (const char *c = text.start + first; c < text.start + text.length; c++) {
        tw_span digit = {c, 1};
        if (*c == '_')
            continue;
        if (!tw_span_digits(digit, 16, &number))
            return tw_asm_fail(line, digit, err, "not a hex digit; each line holds one word");
        if (count == WORD_DIGITS)
            return tw_asm_fail(line, digit, err, "a word has at most %d digits", WORD_DIGITS);
        digits[count++] = *c;
    }
    if (!tw_span_digits((tw_span){digits, count}, 16, &number))
        return tw_asm_fail(line, text, err, "the word has no digits");
    *word = number.bits;
    return TW_OK;
}

static tw_status parse_hex(tw_arena *arena, const char *path, const char *text,
                           tw_vtpu_program *program, tw_error *err) {
    TW_LIST(tw_word) words = {0};
    TW_LIST(tw_vtpu_line) lines = {0};
    tw_asm_lexer lexer = {path, text, "#/", 0};
    for (tw_asm_line line; tw_asm_next_line(&lexer, &line);) {
        if (words.count == TW_VTPU_MOST_WORDS)
            return tw_asm_fail(&line, line.code, err, "a program has at most %d words",
                               TW_VTPU_MOST_WORDS);
        tw_word word = 0;
        TW_TRY(parse_word(&line, &word, err));
        TW_PUSH(arena, words, word);
        TW_PUSH(arena, lines, (tw_vtpu_line){line.number, line.whole.length, line.whole.start});
    }
    *program = (tw_vtpu_program){words.items, words.count, path, lines.items};
    return TW_OK;
}

static tw_status read_binary(tw_arena *arena, const char *path, tw_vtpu_program *program,
                             tw_error *err) {
    tw_bytes file;
    TW_TRY(tw_map_file(arena, path, &file, err));
    if (file.size % WORD_BYTES || file.size / WORD_BYTES > TW_VTPU_MOST_WORDS)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: it has %zu bytes, but a program is at most %d words of %d bytes each",
                       path, file.size, TW_VTPU_MOST_WORDS, WORD_BYTES);
    int count = (int)(file.size / WORD_BYTES);
    tw_word *words = TW_NEW(arena, tw_word, count);
    for (int i = 0; i < count; i++)
        words[i] = tw_word_load(file.data + (size_t)i * WORD_BYTES, WORD_BYTES);
    *program = (tw_vtpu_program){words, count, path, NULL};
    return TW_OK;
}

tw_status tw_vtpu_read(tw_arena *arena, const char *path, const tw_vtpu_text_options *options,
                       tw_vtpu_program *program, tw_error *err) {
    if (tw_ends_with(path, ".bin"))
        return read_binary(arena, path, program, err);
    char *text;
    TW_TRY(tw_read_text(arena, path, MOST_TEXT_BYTES, &text, err));
    return tw_ends_with(path, ".hex") ? parse_hex(arena, path, text, program, err)
                                      : tw_vtpu_assemble(arena, path, text, options, program, err);
}

void tw_vtpu_print_hex(tw_text *text, const tw_vtpu_program *program) {
    for (int i = 0; i < program->count; i++) {
        tw_word_print_hex(text, program->words[i], WORD_DIGITS);
        tw_append(text, "\n", 1);
    }
}

void tw_vtpu_print_listing(tw_text *text, const tw_vtpu_program *program) {
    for (int i = 0; i < program->count; i++) {
        tw_print(text, "%04x  ", (unsigned)i);
        tw_word_print_hex(text, program->words[i], WORD_DIGITS);
        tw_print(text, "  %.*s\n", program->lines[i].length, program->lines[i].text);
    }
}

void tw_vtpu_print_binary(tw_text *text, const tw_vtpu_program *program) {
    for (int i = 0; i < program->count; i++) {
        uint8_t bytes[WORD_BYTES];
        tw_word_store(bytes, WORD_BYTES, program->words[i]);
        tw_append(text, bytes, WORD_BYTES);
    }
}
