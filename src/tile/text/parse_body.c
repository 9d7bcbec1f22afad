/* The statements of a stage. */
#include "tile/text/parser.h"

static void parse_point(tw_parser *parser, tw_expr *x, tw_expr *y) {
    tw_lex_expect(parser->lexer, "(");
    *x = tw_parse_expr(parser);
    tw_lex_expect(parser->lexer, ",");
    *y = tw_parse_expr(parser);
    tw_lex_expect(parser->lexer, ")");
}

static const tw_core_range *parse_receivers(tw_parser *parser) {
    if (!tw_lex_take(parser->lexer, "to"))
        return NULL;
    tw_core_range *range = TW_NEW(parser->arena, tw_core_range, 1);
    parse_point(parser, &range->x0, &range->y0);
    range->x1 = range->x0;
    range->y1 = range->y0;
    if (tw_lex_take(parser->lexer, ".."))
        parse_point(parser, &range->x1, &range->y1);
    return range;
}

static void parse_padding(tw_parser *parser, tw_copy_op *op) {
    tw_expr *before = TW_NEW(parser->arena, tw_expr, op->to.rank);
    tw_lex_expect(parser->lexer, "(");
    for (int axis = 0; axis < op->to.rank; axis++) {
        if (axis)
            tw_lex_expect(parser->lexer, ",");
        before[axis] = tw_parse_expr(parser);
    }
    tw_lex_expect(parser->lexer, ")");
    op->before = before;
    if (tw_lex_take(parser->lexer, "padding"))
        op->padding = tw_parse_scalar(parser, tw_parsed_dtype(parser, &op->to));
}

static void parse_indices(tw_parser *parser, tw_copy_op *op) {
    tw_lexer *lexer = parser->lexer;
    tw_region indices = tw_parse_region(parser);
    op->indices = TW_CLONE(parser->arena, &indices, 1);
    tw_lex_expect(lexer, "axis");
    op->indexed.axis = (int)tw_lex_integer(lexer, "the axis", 0, TW_MAX_AXES - 1);
    tw_lex_expect(lexer, "stride");
    op->indexed.stride = tw_lex_integer(lexer, "the stride", -TW_MAX_ELEMENTS, TW_MAX_ELEMENTS);
    tw_lex_expect(lexer, "limit");
    op->indexed.limit = tw_lex_integer(lexer, "the limit", 0, TW_MAX_ELEMENTS);
}

static const tw_copy_op *parse_copy(tw_parser *parser) {
    tw_copy_op *op = TW_NEW(parser->arena, tw_copy_op, 1);
    op->to = tw_parse_region(parser);
    tw_lex_expect(parser->lexer, "=");
    op->from = tw_parse_region(parser);
    if (tw_lex_take(parser->lexer, "before"))
        parse_padding(parser, op);
    op->indexed.scatters = tw_lex_take(parser->lexer, "scatter");
    if (op->indexed.scatters || tw_lex_take(parser->lexer, "gather"))
        parse_indices(parser, op);
    op->receivers = parse_receivers(parser);
    if (tw_lex_take(parser->lexer, "busy"))
        op->busy = tw_lex_integer(parser->lexer, "the cycles for 1,024 elements", 0, INT32_MAX);
    return op;
}

static const tw_matmul_op *parse_matmul(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_matmul_op *op = TW_NEW(parser->arena, tw_matmul_op, 1);
    op->c = tw_parse_region(parser);
    bool adds = tw_lex_take(lexer, "+=");
    if (!adds)
        tw_lex_expect(lexer, "=");
    op->a = tw_parse_region(parser);
    tw_lex_expect(lexer, "*");
    op->b = tw_parse_region(parser);
    op->summed = op->a.rank - op->c.rank;
    op->precision = tw_element_dtype(tw_lex_take(lexer, "as") ? tw_parse_dtype(parser)
                                                              : tw_parsed_dtype(parser, &op->a));
    op->is_joined = tw_lex_take(lexer, "joined");
    if (tw_lex_take(lexer, "subblock")) {
        op->subblock_m = (int)tw_lex_integer(lexer, "the sub-block's height in tiles", 1, 1024);
        op->subblock_n = (int)tw_lex_integer(lexer, "the sub-block's width in tiles", 1, 1024);
    }
    op->accumulate = tw_expr_number(parser->arena, adds);
    if (!adds && tw_lex_take(lexer, "accumulate")) {
        tw_lex_take(lexer, "if");
        op->accumulate = tw_parse_condition(parser);
    }
    return op;
}

static int parse_counter(tw_parser *parser) {
    const char *name = tw_lex_name(parser->lexer, "a counter");
    int counter = tw_names_find(parser->arena, &parser->counters, name);
    if (counter < 0)
        tw_lex_fail(parser->lexer, "'%s' is not among the stage's counters", name);
    return counter;
}

static void parse_operation(tw_parser *parser, tw_statement *statement) {
    tw_lexer *lexer = parser->lexer;
    statement->stream =
        tw_lex_choice(lexer, "for, if, buffer, '}' or a stream", tw_stream_names, TW_STREAM_COUNT);
    tw_lex_expect(lexer, ":");
    statement->kind =
        TW_DO_COPY + tw_lex_choice(lexer, "an operation", tw_statement_names + TW_DO_COPY,
                                   TW_LENGTH(tw_statement_names) - TW_DO_COPY);
    switch (statement->kind) {
    case TW_DO_COPY:
        statement->copy = parse_copy(parser);
        break;
    case TW_DO_MATMUL:
        statement->matmul = parse_matmul(parser);
        break;
    case TW_DO_VECTOR:
        statement->vector = tw_parse_vector(parser);
        break;
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        statement->buffer = tw_parse_buffer_name(parser);
        break;
    case TW_DO_SIGNAL:
        statement->sync.counter = parse_counter(parser);
        statement->sync.amount =
            tw_lex_take(lexer, "by") ? tw_parse_expr(parser) : tw_expr_number(parser->arena, 1);
        statement->sync.receivers = parse_receivers(parser);
        break;
    case TW_DO_WAIT:
        statement->sync.counter = parse_counter(parser);
        tw_lex_expect(lexer, ">=");
        statement->sync.amount = tw_parse_expr(parser);
        break;
    default:
        break;
    }
}

static void parse_loop(tw_parser *parser, tw_statement *loop) {
    if (parser->loops == TW_MAX_DEPTH) {
        tw_lex_fail(parser->lexer, "loops nest more than %d deep", TW_MAX_DEPTH);
        return;
    }
    int variable = TW_VAR_LOOP + parser->loops++;
    tw_parse_variable_name(parser, variable);
    loop->kind = TW_DO_FOR;
    loop->block.name = parser->variables[variable];
    parser->variables[variable] = NULL;
    tw_lex_expect(parser->lexer, "in");
    loop->block.amount = tw_parse_expr(parser);
    parser->variables[variable] = loop->block.name;
    loop->block.body = tw_parse_body(parser);
    parser->variables[variable] = NULL;
    parser->loops--;
}

static tw_statement parse_statement(tw_parser *parser) {
    tw_statement statement = {.line = parser->lexer->token.line};
    if (tw_lex_take(parser->lexer, "for")) {
        parse_loop(parser, &statement);
    } else if (tw_lex_take(parser->lexer, "if")) {
        statement.kind = TW_DO_IF;
        statement.block.amount = tw_parse_condition(parser);
        statement.block.body = tw_parse_body(parser);
    } else {
        parse_operation(parser, &statement);
    }
    return statement;
}

tw_statements tw_parse_body(tw_parser *parser) {
    tw_statements body = {0};
    tw_parse_descend(parser);
    tw_lex_expect(parser->lexer, "{");
    while (parser->lexer->status == TW_OK && !tw_lex_take(parser->lexer, "}")) {
        if (tw_lex_take(parser->lexer, "buffer"))
            tw_parse_buffer(parser);
        else
            TW_PUSH(parser->arena, body, parse_statement(parser));
    }
    tw_parse_ascend(parser);
    return body;
}
