/* What the parts of the parser share. */
#ifndef TW_TILE_TEXT_PARSER_H
#define TW_TILE_TEXT_PARSER_H

#include "base/table.h"
#include "tile/program.h"
#include "tile/text/lexer.h"

/* Names match exactly if they can, and otherwise in any letter case. */
typedef struct {
    tw_table exact, folded;
} tw_names;

typedef struct {
    tw_arena *arena;
    tw_lexer *lexer;
    tw_program *program;
    tw_names buffers, layers, counters;
    const char *variables[TW_VAR_COUNT]; /* NULL for those out of scope */
    int loops, nesting;
    int terms; /* in the expression so far */
} tw_parser;

void tw_names_add(tw_arena *arena, tw_names *names, const char *name, int index);
/* -1 if there is none. */
int tw_names_find(tw_arena *arena, const tw_names *names, const char *name);

/* Around each recursion. False, after a fault, if the text nests too deeply. */
bool tw_parse_descend(tw_parser *parser);
void tw_parse_ascend(tw_parser *parser);

void tw_parse_variable_name(tw_parser *parser, int variable);
tw_expr tw_parse_expr(tw_parser *parser);
/* As an expression that is above 0 where the condition holds. */
tw_expr tw_parse_condition(tw_parser *parser);
tw_dtype tw_parse_dtype(tw_parser *parser);
int tw_parse_buffer_name(tw_parser *parser);
tw_region tw_parse_region(tw_parser *parser);
tw_dtype tw_parsed_dtype(const tw_parser *parser, const tw_region *region);

tw_scalar tw_parse_scalar(tw_parser *parser, tw_dtype dtype);
const tw_vector_op *tw_parse_vector(tw_parser *parser);

void tw_parse_buffer(tw_parser *parser);
tw_statements tw_parse_body(tw_parser *parser);

#endif
