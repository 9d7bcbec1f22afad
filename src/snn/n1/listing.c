#include "snn/n1/listing.h"

#include "base/integer.h"
#include "base/lexer.h"
#include "snn/n1/rule.h"

#include <string.h>

enum { LONGEST_LINE = 256 };

__attribute__((always_inline)) static inline char *put_fields(char *at, tw_n1_opcode opcode,
                                                              const uint8_t *command) {
    const tw_n1_command *known = &tw_n1_commands[opcode];
    at = mempcpy(at, known->name, strlen(known->name));
    return tw_bits_print(at, &known->layout, tw_n1_payload(opcode, command));
}

/* Most of a stream is of a few kinds, and a constant opcode folds its row of the table. */
static char *put_command(char *at, const uint8_t *command) {
    return command[0] == TW_N1_STIMULUS ? put_fields(at, TW_N1_STIMULUS, command)
           : command[0] == TW_N1_RUN    ? put_fields(at, TW_N1_RUN, command)
           : command[0] == TW_N1_ROUTE  ? put_fields(at, TW_N1_ROUTE, command)
                                        : put_fields(at, command[0], command);
}

void tw_n1_print_command(tw_text *text, const uint8_t *command) {
    char line[LONGEST_LINE];
    tw_append(text, line, (size_t)(put_command(line, command) - line));
}

/* The commands that share a line have one core, and their second fields count up. */
enum { COUNTED_FIELD = 1, MOST_LISTED = 32 };

/* Prints `command` and those that follow on from it, and returns how many. `listed` has a bit for
 * each field that may differ among them. */
__attribute__((always_inline)) static inline int print_series(tw_text *text, tw_n1_opcode opcode,
                                                              unsigned listed,
                                                              const uint8_t *command, size_t size) {
    const tw_n1_command *known = &tw_n1_commands[opcode];
    const tw_bitfield *fields = known->layout.fields;
    const size_t each = (size_t)known->size + 1;
    tw_word first = tw_n1_payload(opcode, command), free = 0;
    for (int i = 0; i < known->layout.count; i++)
        free |= listed >> i & 1 ? tw_bitfield_bits(&fields[i], -1) : 0;
    int64_t values[TW_N1_MOST_FIELDS];
    tw_bits_decode(&known->layout, first, values);
    int most = (int)tw_min(tw_min((int64_t)(size / each), listed ? MOST_LISTED : INT32_MAX),
                           UINT16_MAX + 1 - values[COUNTED_FIELD]);
    int count = 1;
    while (count < most && command[count * each] == opcode &&
           (tw_n1_payload(opcode, command + count * each) | free) ==
               ((first + tw_bitfield_bits(&fields[COUNTED_FIELD], count)) | free))
        count++;

    char line[LONGEST_LINE + 2 * MOST_LISTED * 8],
        *at = mempcpy(line, known->name, strlen(known->name));
#pragma GCC unroll 8
    for (int i = 0; i < known->layout.count; i++) {
        at = tw_bits_print(at, &(tw_bit_layout){&fields[i], 1}, first);
        if (i == COUNTED_FIELD && count > 1)
            at = tw_put_decimal(mempcpy(at, "..", 2), values[i] + count - 1);
        for (int k = 1; listed >> i & 1 && k < count; k++) {
            *at++ = '/';
            at = tw_put_decimal(
                at, tw_bitfield_get(&fields[i], tw_n1_payload(opcode, command + k * each)));
        }
    }
    tw_append(text, line, (size_t)(at - line));
    return count;
}

/* Returns the commands that the line holds. */
static int print_line(tw_text *text, const uint8_t *command, size_t size) {
    enum { TARGET_AND_WEIGHT = 1 << 3 | 1 << 5, ID_BYTE = 4 };
    int count = 1;
    if (command[0] == TW_N1_POOL)
        count = print_series(text, TW_N1_POOL, TARGET_AND_WEIGHT, command, size);
    else if (command[0] == TW_N1_DELAY)
        count = print_series(text, TW_N1_DELAY, 0, command, size);
    else if (command[0] == TW_N1_NEURON)
        count = print_series(text, TW_N1_NEURON, 0, command, size);
    else
        tw_n1_print_command(text, command);
    if (command[0] == TW_N1_NEURON)
        tw_print(text, " ; %s", tw_n1_parameters[command[ID_BYTE] % TW_N1_IDS].name);
    if (command[0] == TW_N1_LEARN) {
        tw_append(text, " ; ", 3);
        tw_n1_print_for_chip(text, (uint32_t)tw_n1_payload(TW_N1_LEARN, command));
    }
    tw_append(text, "\n", 1);
    return count;
}

tw_status tw_n1_list(tw_text *text, tw_bytes stream, size_t *offset, size_t enough, tw_error *err) {
    while (*offset < stream.size && text->length < enough) {
        const uint8_t *command = stream.data + *offset;
        if (tw_n1_check_command(command, stream.size - *offset, err) != TW_OK)
            return tw_context(err, "byte %zu", *offset);
        *offset += (size_t)print_line(text, command, stream.size - *offset) *
                   (size_t)(tw_n1_commands[command[0]].size + 1);
    }
    return TW_OK;
}

/* The values that a line gives a field: a number, a range or a list. */
typedef struct {
    int64_t count; /* 0 until it is given */
    int64_t next;
    tw_span rest; /* of a list */
} series;

static tw_status parse_value(const tw_asm_line *line, tw_span text, const tw_bitfield *field,
                             int64_t *value, tw_error *err) {
    tw_numeral number;
    if (!tw_span_number(text, &number))
        return tw_asm_fail(line, text, err, "expected a number, found '%.*s'", TW_SPAN(text));
    if (tw_field_check(field, number.value, err) != TW_OK)
        return tw_asm_fail(line, text, err, "%s", err->message);
    *value = number.value;
    return TW_OK;
}

static tw_status parse_series(const tw_asm_line *line, tw_span text, const tw_bitfield *field,
                              series *values, tw_error *err) {
    tw_span first = text, rest = {0};
    if (tw_span_split(text, '.', &first, &rest) && rest.length > 0 && *rest.start == '.') {
        int64_t last = 0;
        TW_TRY(parse_value(line, first, field, &values->next, err));
        TW_TRY(parse_value(line, tw_span_after(rest, 1), field, &last, err));
        values->count = last - values->next + 1;
        return values->count > 0 ? TW_OK : tw_asm_fail(line, text, err, "a range must count up");
    }
    first = text;
    values->count = 1;
    for (int i = 0; i < text.length; i++)
        values->count += text.start[i] == '/';
    tw_span_split(text, '/', &first, &values->rest);
    return parse_value(line, first, field, &values->next, err);
}

static tw_status advance(const tw_asm_line *line, const tw_bitfield *field, series *values,
                         tw_error *err) {
    if (!values->rest.start) {
        values->next += values->count > 1;
        return TW_OK;
    }
    tw_span item = values->rest;
    tw_span_split(values->rest, '/', &item, &values->rest);
    return parse_value(line, item, field, &values->next, err);
}

static tw_status parse_field(const tw_asm_line *line, tw_span token, const tw_bit_layout *layout,
                             series *fields, tw_error *err) {
    tw_span name, value;
    if (!tw_span_split(token, '=', &name, &value))
        return tw_asm_fail(line, token, err, "expected FIELD=NUMBER, found '%.*s'", TW_SPAN(token));
    for (int i = 0; i < layout->count; i++) {
        if (!tw_span_is(name, layout->fields[i].name))
            continue;
        if (fields[i].count > 0)
            return tw_asm_fail(line, name, err, "'%.*s' is given twice", TW_SPAN(name));
        return parse_series(line, value, &layout->fields[i], &fields[i], err);
    }
    return tw_asm_fail(line, name, err, "this command has no field '%.*s'", TW_SPAN(name));
}

static tw_status put_commands(const tw_asm_line *line, tw_text *stream, tw_n1_opcode opcode,
                              series *fields, int64_t count, tw_error *err) {
    const tw_n1_command *known = &tw_n1_commands[opcode];
    if (count * (known->size + 1) > TW_N1_LARGEST_STREAM - (int64_t)stream->length)
        return tw_asm_fail(line, line->code, err,
                           "its commands take the stream past the limit of %s",
                           tw_bytes_text(stream->arena, TW_N1_LARGEST_STREAM));
    for (int64_t k = 0; k < count; k++) {
        int64_t values[TW_N1_MOST_FIELDS] = {0};
        for (int i = 0; i < known->layout.count; i++) {
            if (k > 0)
                TW_TRY(advance(line, &known->layout.fields[i], &fields[i], err));
            values[i] = fields[i].next;
        }
        tw_n1_encode(stream, opcode, values);
    }
    return TW_OK;
}

static tw_status parse_command(const tw_asm_line *line, tw_text *stream, tw_error *err) {
    tw_span rest = line->code, name, token;
    if (!tw_asm_next_token(&rest, &name))
        return TW_OK; /* only commas */
    int opcode = 0;
    while (!tw_n1_commands[opcode].name || !tw_span_is(name, tw_n1_commands[opcode].name))
        if (++opcode == TW_N1_OPCODES)
            return tw_asm_fail(line, name, err, "unknown command '%.*s'", TW_SPAN(name));
    const tw_bit_layout *layout = &tw_n1_commands[opcode].layout;
    series fields[TW_N1_MOST_FIELDS] = {0};
    while (tw_asm_next_token(&rest, &token))
        TW_TRY(parse_field(line, token, layout, fields, err));
    int64_t count = 1;
    for (int i = 0; i < layout->count; i++) {
        if (fields[i].count == 0)
            return tw_asm_fail(line, name, err, "the field '%s' is missing",
                               layout->fields[i].name);
        if (fields[i].count > 1 && count > 1 && fields[i].count != count)
            return tw_asm_fail(line, name, err,
                               "'%s' has %" PRId64 " values, and another field has %" PRId64,
                               layout->fields[i].name, fields[i].count, count);
        count = tw_max(count, fields[i].count);
    }
    return put_commands(line, stream, (tw_n1_opcode)opcode, fields, count, err);
}

static tw_status read_listing(tw_arena *arena, const char *path, tw_bytes *stream, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    char *text;
    TW_TRY(tw_read_text(scratch, path, TW_N1_LARGEST_STREAM, &text, err));
    tw_asm_lexer lexer = {path, text, ";#", 0};
    tw_text bytes = {.arena = arena};
    for (tw_asm_line line; tw_asm_next_line(&lexer, &line);)
        TW_TRY(parse_command(&line, &bytes, err));
    tw_arena_destroy(scratch);
    *stream = tw_n1_bytes(&bytes);
    return TW_OK;
}

tw_status tw_n1_read_stream(tw_arena *arena, const char *path, tw_bytes *stream, tw_error *err) {
    TW_TRY(tw_check_file_size(path, TW_N1_LARGEST_STREAM, err));
    TW_TRY(tw_ends_with(path, ".n1") ? read_listing(arena, path, stream, err)
                                     : tw_map_file(arena, path, stream, err));
    return stream->size ? TW_OK : tw_fail(err, TW_BAD_INPUT, "%s: it has no commands", path);
}
