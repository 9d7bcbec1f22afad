#include "targets/n1/listing.h"

#include "base/lexer.h"
#include "targets/n1/microcode.h"

#include <string.h>

enum { LONGEST_LISTING = 1 << 30 };

void tw_n1_print_command(tw_text *text, const uint8_t *command) {
    const tw_n1_command *known = &tw_n1_commands[command[0]];
    tw_word payload = tw_n1_payload(command[0], command);
    tw_append(text, known->name, strlen(known->name));
    tw_bits_print(text, &known->layout, payload);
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
    tw_asm_next_token(&rest, &name);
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
    uint8_t bytes[sizeof(tw_word) + 1] = {(uint8_t)opcode};
    tw_word_store(bytes + 1, tw_n1_commands[opcode].size, tw_bits_encode(layout, values));
    tw_append(stream, bytes, (size_t)tw_n1_commands[opcode].size + 1);
    return TW_OK;
}

tw_status tw_n1_read_stream(tw_arena *arena, const char *path, tw_bytes *stream, tw_error *err) {
    if (!tw_ends_with(path, ".n1"))
        return tw_map_file(arena, path, stream, err);
    tw_arena *scratch = tw_arena_create(arena);
    char *text;
    TW_TRY(tw_read_text(scratch, path, LONGEST_LISTING, &text, err));
    tw_asm_lexer lexer = {path, text, ";#", 0};
    tw_text bytes = {.arena = arena};
    for (tw_asm_line line; tw_asm_next_line(&lexer, &line);)
        TW_TRY(parse_command(&line, &bytes, err));
    tw_arena_destroy(scratch);
    *stream = (tw_bytes){(const uint8_t *)tw_text_string(&bytes), bytes.length};
    return TW_OK;
}
