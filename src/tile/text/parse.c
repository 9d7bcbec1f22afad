/* A program's declarations. */
#include "tile/text.h"

#include "base/integer.h"
#include "tile/text/parser.h"

#include <string.h>

#define MAX_TEXT_BYTES ((size_t)256 << 20)

static tw_stream parse_stream(tw_lexer *lexer) {
    return tw_lex_choice(lexer, "a stream", tw_stream_names, TW_STREAM_COUNT);
}

static tw_buffer_layout parse_layout(tw_lexer *lexer) {
    tw_buffer_layout layout = {0};
    if (tw_lex_take(lexer, "tiled"))
        layout.columns = tw_lex_integer(lexer, "the number of columns", 1, TW_MAX_ELEMENTS);
    if (tw_lex_take(lexer, "shards")) {
        layout.shard_rows = tw_lex_integer(lexer, "a shard's rows", 1, TW_MAX_ELEMENTS);
        layout.shard_columns = tw_lex_integer(lexer, "a shard's columns", 1, TW_MAX_ELEMENTS);
        tw_lex_expect(lexer, "across");
        layout.grid_x = (int)tw_lex_integer(lexer, "the cores in a row", 1, TW_MAX_STAGE_CORES);
    }
    layout.in_one_bank = tw_lex_take(lexer, "bank");
    if (layout.in_one_bank)
        layout.bank = (int)tw_lex_integer(lexer, "the bank", 0, INT32_MAX);
    return layout;
}

static tw_chip_group parse_chip_group(tw_lexer *lexer) {
    tw_chip_group group = {tw_lex_integer(lexer, "the number of chips", 2, TW_MAX_CHIPS), 1};
    if (tw_lex_take(lexer, "apart"))
        group.stride = tw_lex_integer(lexer, "their distance", 1, TW_MAX_CHIPS);
    return group;
}

void tw_parse_buffer(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_buffer buffer = {.memory = TW_SCRATCHPAD, .slots = 1, .node = TW_NONE};
    buffer.line = lexer->previous.line;
    buffer.name = tw_lex_name(lexer, "the buffer's name");
    if (tw_table_get_name(&parser->buffers.exact, buffer.name) >= 0)
        tw_lex_fail(lexer, "buffer '%s' is declared twice", buffer.name);
    buffer.role = tw_lex_choice(lexer, "a role", tw_role_names, TW_LENGTH(tw_role_names));
    if (buffer.role == TW_BUFFER_RING) {
        buffer.producer = parse_stream(lexer);
        tw_lex_expect(lexer, "->");
        buffer.consumer = parse_stream(lexer);
        if (tw_lex_take(lexer, "in"))
            buffer.memory = tw_lex_choice(lexer, "a memory", tw_memory_names, TW_MEMORY_COUNT);
    } else {
        buffer.memory = tw_lex_choice(lexer, "a memory", tw_memory_names, TW_MEMORY_COUNT);
    }
    tw_lex_expect(lexer, "@");
    buffer.address = tw_lex_integer(lexer, "the address", 0, INT64_MAX);
    buffer.dtype = tw_parse_dtype(parser);
    tw_lex_expect(lexer, "[");
    buffer.elements = tw_lex_integer(lexer, "the number of elements", 0, TW_MAX_ELEMENTS);
    tw_lex_expect(lexer, "]");
    buffer.layout = parse_layout(lexer);
    if (buffer.role == TW_BUFFER_CONSTANT && tw_lex_take(lexer, "along")) {
        buffer.lines.length = tw_lex_integer(lexer, "the length of a line", 1, TW_MAX_ELEMENTS);
        tw_lex_expect(lexer, ":");
        buffer.lines.stride = tw_lex_integer(lexer, "the stride", 1, TW_MAX_ELEMENTS);
    }
    if (tw_lex_take(lexer, "slots"))
        buffer.slots = (int)tw_lex_integer(lexer, "the number of slots", 1, TW_MAX_SLOTS);
    if (buffer.role == TW_BUFFER_RING && tw_lex_take(lexer, "among"))
        buffer.across = parse_chip_group(lexer);
    if (tw_lex_take(lexer, "node"))
        buffer.node = (tw_id)tw_lex_integer(lexer, "the node", 0, INT32_MAX);
    tw_names_add(parser->arena, &parser->buffers, buffer.name, parser->program->buffers.count);
    TW_PUSH(parser->arena, parser->program->buffers, buffer);
}

static tw_program_port parse_port(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_program_port port = {.name = tw_lex_name(lexer, "the tensor's name")};
    port.type.dtype = tw_parse_dtype(parser);
    tw_lex_expect(lexer, "[");
    while (lexer->status == TW_OK && !tw_lex_take(lexer, "]")) {
        if (port.type.rank)
            tw_lex_expect(lexer, ",");
        if (port.type.rank == TW_MAX_RANK)
            tw_lex_fail(lexer, "a tensor has more than %d dimensions", TW_MAX_RANK);
        else
            port.type.dims[port.type.rank++] =
                tw_lex_integer(lexer, "a dimension", 0, TW_MAX_ELEMENTS);
    }
    tw_lex_expect(lexer, "in");
    port.buffer = tw_parse_buffer_name(parser);
    while (port.cuts.count < TW_MAX_AXES && tw_lex_take(lexer, "cut")) {
        int axis = (int)tw_lex_integer(lexer, "the axis", 0, port.type.rank - 1);
        tw_lex_expect(lexer, "among");
        TW_PUSH(parser->arena, port.cuts, (tw_cut){axis, parse_chip_group(lexer)});
    }
    return port;
}

static void parse_input(tw_parser *parser) {
    TW_PUSH(parser->arena, parser->program->inputs, parse_port(parser));
}

static void parse_output(tw_parser *parser) {
    TW_PUSH(parser->arena, parser->program->outputs, parse_port(parser));
}

static void parse_name(tw_parser *parser) {
    parser->program->name = tw_lex_name(parser->lexer, "the program's name");
}

static void parse_note(tw_parser *parser) {
    TW_PUSH(parser->arena, parser->program->notes, tw_lex_name(parser->lexer, "quoted text"));
}

static void parse_parameter(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    int variable = TW_VAR_PARAMETER + parser->program->parameters.count;
    if (variable == TW_VAR_LOOP) {
        tw_lex_fail(lexer, "a program has more than %d parameters", TW_MAX_PARAMETERS);
        return;
    }
    tw_parse_variable_name(parser, variable);
    tw_parameter parameter = {.name = parser->variables[variable]};
    tw_range *range = &parameter.range;
    tw_lex_expect(lexer, "in");
    range->low = tw_lex_integer(lexer, "the least value", -TW_MAX_ELEMENTS, TW_MAX_ELEMENTS);
    tw_lex_expect(lexer, "..");
    range->high = tw_lex_integer(lexer, "the greatest value", range->low, TW_MAX_ELEMENTS);
    parameter.value = tw_lex_take(lexer, "=")
                          ? tw_lex_integer(lexer, "the value", range->low, range->high)
                          : range->low;
    TW_PUSH(parser->arena, parser->program->parameters, parameter);
}

static void parse_chips(tw_parser *parser) {
    tw_program *program = parser->program;
    int64_t chips = tw_lex_integer(parser->lexer, "the number of chips", 2, TW_MAX_CHIPS);
    if (program->chip_variable || program->parameters.count == TW_MAX_PARAMETERS)
        tw_lex_fail(parser->lexer, "the chips are declared once, and count as one of %d parameters",
                    TW_MAX_PARAMETERS);
    else
        parser->variables[tw_declare_chips(program, chips)] = "chip";
}

static int add_layer(tw_parser *parser, const char *name) {
    tw_program *program = parser->program;
    tw_names_add(parser->arena, &parser->layers, name, program->layers.count);
    TW_PUSH(parser->arena, program->layers, (tw_program_layer){.name = name, .kind = "stage"});
    return program->layers.count - 1;
}

static void parse_layer(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    add_layer(parser, tw_lex_name(lexer, "the layer's name"));
    tw_program_layer *layer = &TW_LAST(parser->program->layers);
    if (tw_lex_take(lexer, "kind"))
        layer->kind = tw_lex_name(lexer, "the layer's kind");
    if (tw_lex_take(lexer, "macs"))
        layer->macs = tw_lex_integer(lexer, "macs", 0, INT64_MAX);
    if (tw_lex_take(lexer, "least_bytes"))
        layer->least_bytes = tw_lex_integer(lexer, "least_bytes", 0, INT64_MAX);
    if (tw_lex_take(lexer, "sparsity")) {
        layer->sparsity.kept = tw_lex_integer(lexer, "N of N:M", 1, INT32_MAX);
        tw_lex_expect(lexer, ":");
        layer->sparsity.of = tw_lex_integer(lexer, "M of N:M", layer->sparsity.kept, INT32_MAX);
    }
    for (int64_t left = layer->macs; tw_lex_take(lexer, "with");) {
        tw_joined_layer joined = {.name = tw_lex_name(lexer, "the layer's name")};
        tw_lex_expect(lexer, "kind");
        joined.kind = tw_lex_name(lexer, "the layer's kind");
        tw_lex_expect(lexer, "macs");
        joined.macs = tw_lex_integer(lexer, "macs", 0, left);
        left -= joined.macs;
        TW_PUSH(parser->arena, layer->joined, joined);
    }
}

/* A stage's layer, by number or by name. An unknown name declares a layer. */
static int parse_stage_layer(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_program *program = parser->program;
    if (lexer->token.kind == TW_TOKEN_NUMBER)
        return (int)tw_lex_integer(lexer, "the layer's number", 0, program->layers.count - 1);
    if (tw_lex_at(lexer, "{") || tw_lex_at(lexer, "grid") || tw_lex_at(lexer, "counters"))
        return add_layer(parser, tw_format(parser->arena, "stage %d", program->stages.count));
    const char *name = tw_lex_name(lexer, "the name of the stage's layer");
    int layer = tw_names_find(parser->arena, &parser->layers, name);
    return layer < 0 ? add_layer(parser, name) : layer;
}

static void parse_counters(tw_parser *parser, tw_stage *stage) {
    do {
        const char *name = tw_lex_name(parser->lexer, "a counter's name");
        if (tw_table_get_name(&parser->counters.exact, name) >= 0)
            tw_lex_fail(parser->lexer, "counter '%s' is declared twice", name);
        tw_names_add(parser->arena, &parser->counters, name, stage->counters.count);
        TW_PUSH(parser->arena, stage->counters, name);
    } while (tw_lex_take(parser->lexer, ","));
}

static void parse_stage(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_stage stage = {.line = lexer->previous.line, .grid_x = 1, .grid_y = 1};
    stage.layer = parse_stage_layer(parser);
    if (tw_lex_take(lexer, "grid")) {
        stage.grid_x = (int)tw_lex_integer(lexer, "the grid's width", 1, TW_MAX_STAGE_CORES);
        stage.grid_y = (int)tw_lex_integer(lexer, "the grid's height", 1, TW_MAX_STAGE_CORES);
    }
    if (tw_lex_take(lexer, "gap"))
        stage.gap = tw_lex_integer(lexer, "the gap's cycles", 0, INT32_MAX);
    parser->counters = (tw_names){0};
    if (tw_lex_take(lexer, "counters"))
        parse_counters(parser, &stage);
    stage.body = tw_parse_body(parser);
    TW_PUSH(parser->arena, parser->program->stages, stage);
}

static void parse_declaration(tw_parser *parser) {
    static const char *const keywords[] = {"program", "note",  "parameter", "buffer", "input",
                                           "output",  "layer", "stage",     "chips"};
    static void (*const parsers[])(tw_parser *) = {parse_name,      parse_note,  parse_parameter,
                                                   tw_parse_buffer, parse_input, parse_output,
                                                   parse_layer,     parse_stage, parse_chips};
    parsers[tw_lex_choice(parser->lexer, "a declaration", keywords, TW_LENGTH(keywords))](parser);
}

tw_status tw_program_parse(tw_arena *arena, const char *path, const char *text,
                           tw_program **program, tw_error *err) {
    if (strnlen(text, MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES)
        return tw_fail(err, TW_BAD_INPUT, "%s: a tile program may have at most %s", path,
                       tw_bytes_text(arena, MAX_TEXT_BYTES));
    path = tw_string(arena, path, strlen(path));
    *program = TW_NEW(arena, tw_program, 1);
    **program = (tw_program){.arena = arena, .name = path, .path = path};
    tw_lexer lexer = {.arena = arena, .path = path, .err = err};
    tw_parser parser = {arena, &lexer, *program, .variables = {"core", "x", "y"}};
    tw_lex_start(&lexer, text);
    if (!tw_lex_take(&lexer, "tile")) {
        lexer.previous = lexer.token;
        tw_lex_fail(&lexer, "a tile program begins with 'tile %d'", TW_TILE_VERSION);
    }
    int64_t version = tw_lex_integer(&lexer, "the version", 1, INT64_MAX);
    if (version > TW_TILE_VERSION)
        tw_lex_fail(&lexer,
                    "this is version %" PRId64 " of the tile language, and only %d is known",
                    version, TW_TILE_VERSION);
    while (lexer.token.kind != TW_TOKEN_END)
        parse_declaration(&parser);
    return lexer.status;
}
