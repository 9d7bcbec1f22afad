#include "snn/n1/listing.h"

#include "base/lexer.h"
#include "snn/n1/microcode.h"

#include <string.h>

enum { LONGEST_LINE = 256 };

__attribute__((always_inline)) static inline char *put_fields(char *at, tw_n1_opcode opcode,
                                                              const uint8_t *command) {
    const tw_n1_command *known = &tw_n1_commands[opcode];
    at = mempcpy(at, known->name, strlen(known->name));
    return tw_bits_print(at, &known->layout, tw_n1_payload(opcode, command));
}

/* Most of a stream is of two kinds, and a constant opcode folds its row of the table. */
static char *put_command(char *at, const uint8_t *command) {
    return command[0] == TW_N1_POOL       ? put_fields(at, TW_N1_POOL, command)
           : command[0] == TW_N1_STIMULUS ? put_fields(at, TW_N1_STIMULUS, command)
                                          : put_fields(at, command[0], command);
}

void tw_n1_print_command(tw_text *text, const uint8_t *command) {
    char line[LONGEST_LINE];
    tw_append(text, line, (size_t)(put_command(line, command) - line));
}

static void print_comment(tw_text *text, const uint8_t *command) {
    if (command[0] == TW_N1_LEARN) {
        tw_append(text, " ; ", 3);
        tw_n1_print_microcode(text, (uint32_t)tw_n1_payload(TW_N1_LEARN, command));
    }
    if (command[0] != TW_N1_NEURON)
        return;
    int64_t fields[TW_N1_MOST_FIELDS];
    tw_bits_decode(&tw_n1_commands[TW_N1_NEURON].layout, tw_n1_payload(TW_N1_NEURON, command),
                   fields);
    const uint8_t *id = memchr(tw_n1_parameter_ids, (int)fields[2], TW_NEURON_PARAMETERS);
    if (id)
        tw_print(text, " ; %s", tw_neuron_fields[id - tw_n1_parameter_ids].name);
}

tw_status tw_n1_list(tw_text *text, tw_bytes stream, size_t *offset, size_t enough, tw_error *err) {
    while (*offset < stream.size && text->length < enough) {
        const uint8_t *command = stream.data + *offset;
        if (tw_n1_check_command(command, stream.size - *offset, err) != TW_OK)
            return tw_context(err, "byte %zu", *offset);
        tw_n1_print_command(text, command);
        print_comment(text, command);
        tw_append(text, "\n", 1);
        *offset += (size_t)tw_n1_commands[command[0]].size + 1;
    }
    return TW_OK;
}

static tw_status parse_field(const tw_asm_line *line, tw_span token, const tw_bit_layout *layout,
                             int64_t *values, bool *given, tw_error *err) {
    tw_span name, value;
    tw_numeral number;
    if (!tw_span_split(token, '=', &name, &value) || !tw_span_number(value, &number))
        return tw_asm_fail(line, token, err, "expected FIELD=NUMBER, found '%.*s'", TW_SPAN(token));
    for (int i = 0; i < layout->count; i++) {
        if (!tw_span_is(name, layout->fields[i].name))
            continue;
        if (given[i])
            return tw_asm_fail(line, name, err, "'%.*s' is given twice", TW_SPAN(name));
        if (tw_field_check(&layout->fields[i], number.value, err) != TW_OK)
            return tw_asm_fail(line, value, err, "%s", err->message);
        values[i] = number.value;
        given[i] = true;
        return TW_OK;
    }
    return tw_asm_fail(line, name, err, "this command has no field '%.*s'", TW_SPAN(name));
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
    int64_t values[TW_N1_MOST_FIELDS] = {0};
    bool given[TW_N1_MOST_FIELDS] = {0};
    while (tw_asm_next_token(&rest, &token))
        TW_TRY(parse_field(line, token, layout, values, given, err));
    for (int i = 0; i < layout->count; i++)
        if (!given[i])
            return tw_asm_fail(line, name, err, "the field '%s' is missing",
                               layout->fields[i].name);
    tw_n1_encode(stream, (tw_n1_opcode)opcode, values);
    return TW_OK;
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
