/* Names, integer expressions, conditions and regions. */
#include "tile/text/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_NESTING 256
#define MAX_TERMS 4096

static const char *fold(tw_arena *arena, const char *name) {
    char *folded = tw_string(arena, name, strlen(name));
    for (char *at = folded; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return folded;
}

void tw_names_add(tw_arena *arena, tw_names *names, const char *name, int index) {
    tw_table_put_name(arena, &names->exact, name, index);
    tw_table_put_name(arena, &names->folded, fold(arena, name), index);
}

int tw_names_find(tw_arena *arena, const tw_names *names, const char *name) {
    int64_t index = tw_table_get_name(&names->exact, name);
    return (int)(index >= 0 ? index : tw_table_get_name(&names->folded, fold(arena, name)));
}

bool tw_parse_descend(tw_parser *parser) {
    if (++parser->nesting > MAX_NESTING)
        tw_lex_fail(parser->lexer, "brackets and blocks nest more than %d deep", MAX_NESTING);
    return parser->lexer->status == TW_OK;
}

void tw_parse_ascend(tw_parser *parser) {
    parser->nesting--;
}

static int find_variable(const tw_parser *parser, const char *name) {
    for (int i = 0; i < TW_VAR_COUNT; i++)
        if (parser->variables[i] && !strcasecmp(parser->variables[i], name))
            return i;
    return -1;
}

void tw_parse_variable_name(tw_parser *parser, int variable) {
    const char *name = tw_lex_name(parser->lexer, "a name");
    int taken = find_variable(parser, name);
    if (taken >= 0)
        tw_lex_fail(parser->lexer, "'%s' already names %s", name,
                    taken < TW_VAR_PARAMETER ? "a coordinate of the core"
                    : taken < TW_VAR_LOOP    ? "a parameter"
                                             : "an enclosing loop");
    parser->variables[variable] = name;
}

static tw_expr combine(tw_parser *parser, tw_expr_kind kind, tw_expr left, tw_expr right) {
    if (++parser->terms > MAX_TERMS)
        tw_lex_fail(parser->lexer, "an expression has more than %d operators", MAX_TERMS);
    if ((kind == TW_EXPR_DIV || kind == TW_EXPR_MOD) &&
        (right->kind != TW_EXPR_NUMBER || right->value <= 0)) {
        tw_lex_fail(parser->lexer, "a divisor must be a positive number");
        return left;
    }
    tw_expr expr = tw_expr_make(parser->arena, kind, left, right);
    if (expr->kind == TW_EXPR_NUMBER && llabs(expr->value) >= TW_EXPR_BOUND)
        tw_lex_fail(parser->lexer, "an expression reaches 2^60");
    return expr;
}

static tw_expr parse_sum(tw_parser *parser);

static tw_expr parse_extreme(tw_parser *parser, tw_expr_kind kind) {
    tw_lex_advance(parser->lexer);
    tw_lex_expect(parser->lexer, "(");
    tw_expr expr = parse_sum(parser);
    while (tw_lex_take(parser->lexer, ","))
        expr = combine(parser, kind, expr, parse_sum(parser));
    tw_lex_expect(parser->lexer, ")");
    return expr;
}

static tw_expr parse_variable(tw_parser *parser) {
    const char *name = tw_lex_name(parser->lexer, "a number or a name");
    int variable = find_variable(parser, name);
    if (variable >= 0)
        return tw_expr_variable(parser->arena, variable);
    tw_lex_fail(parser->lexer, "'%s' is no enclosing loop or parameter, nor core, x or y", name);
    return tw_expr_number(parser->arena, 0);
}

static tw_expr parse_factor(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_expr expr = tw_expr_number(parser->arena, 0);
    if (!tw_parse_descend(parser))
        return expr;
    if (lexer->token.kind == TW_TOKEN_NUMBER) {
        expr =
            tw_expr_number(parser->arena, tw_lex_integer(lexer, "a number", 0, TW_EXPR_BOUND - 1));
    } else if (tw_lex_take(lexer, "-")) {
        expr = combine(parser, TW_EXPR_SUB, expr, parse_factor(parser));
    } else if (tw_lex_take(lexer, "(")) {
        expr = parse_sum(parser);
        tw_lex_expect(lexer, ")");
    } else if ((tw_lex_at(lexer, "min") || tw_lex_at(lexer, "max")) && tw_lex_next_is(lexer, "(")) {
        expr = parse_extreme(parser, tw_lex_at(lexer, "min") ? TW_EXPR_MIN : TW_EXPR_MAX);
    } else {
        expr = parse_variable(parser);
    }
    tw_parse_ascend(parser);
    return expr;
}

static tw_expr parse_product(tw_parser *parser) {
    tw_expr expr = parse_factor(parser);
    for (;;) {
        if (tw_lex_take(parser->lexer, "*"))
            expr = combine(parser, TW_EXPR_MUL, expr, parse_factor(parser));
        else if (tw_lex_take(parser->lexer, "/"))
            expr = combine(parser, TW_EXPR_DIV, expr, parse_factor(parser));
        else if (tw_lex_take(parser->lexer, "%"))
            expr = combine(parser, TW_EXPR_MOD, expr, parse_factor(parser));
        else
            return expr;
    }
}

static tw_expr parse_sum(tw_parser *parser) {
    tw_expr expr = parse_product(parser);
    for (;;) {
        if (tw_lex_take(parser->lexer, "+"))
            expr = combine(parser, TW_EXPR_ADD, expr, parse_product(parser));
        else if (tw_lex_take(parser->lexer, "-"))
            expr = combine(parser, TW_EXPR_SUB, expr, parse_product(parser));
        else
            return expr;
    }
}

tw_expr tw_parse_expr(tw_parser *parser) {
    parser->terms = 0;
    return parse_sum(parser);
}

static tw_expr exceeds(tw_parser *parser, tw_expr more, tw_expr less, bool or_equals) {
    return combine(parser, TW_EXPR_ADD, combine(parser, TW_EXPR_SUB, more, less),
                   tw_expr_number(parser->arena, or_equals));
}

static tw_expr parse_comparison(tw_parser *parser) {
    static const struct {
        const char *symbol;
        bool greater, less, or_equals;
    } comparisons[] = {{">", true, false, false}, {">=", true, false, true},
                       {"<", false, true, false}, {"<=", false, true, true},
                       {"==", true, true, true},  {"!=", true, true, false}};
    tw_expr left = parse_sum(parser);
    for (int i = 0; i < TW_LENGTH(comparisons); i++) {
        if (!tw_lex_take(parser->lexer, comparisons[i].symbol))
            continue;
        tw_expr right = parse_sum(parser);
        bool or_equals = comparisons[i].or_equals;
        if (!comparisons[i].less)
            return exceeds(parser, left, right, or_equals);
        tw_expr less = exceeds(parser, right, left, or_equals);
        if (!comparisons[i].greater)
            return less;
        return combine(parser, or_equals ? TW_EXPR_MIN : TW_EXPR_MAX,
                       exceeds(parser, left, right, or_equals), less);
    }
    return left;
}

static tw_expr parse_conjunction(tw_parser *parser) {
    tw_expr expr = parse_comparison(parser);
    while (tw_lex_take(parser->lexer, "and"))
        expr = combine(parser, TW_EXPR_MIN, expr, parse_comparison(parser));
    return expr;
}

tw_expr tw_parse_condition(tw_parser *parser) {
    parser->terms = 0;
    tw_expr expr = parse_conjunction(parser);
    while (tw_lex_take(parser->lexer, "or"))
        expr = combine(parser, TW_EXPR_MAX, expr, parse_conjunction(parser));
    return expr;
}

tw_dtype tw_parse_dtype(tw_parser *parser) {
    const char *name = tw_lex_name(parser->lexer, "an element type");
    tw_dtype dtype = TW_F32;
    if (!tw_format_from_name(name, &dtype))
        tw_lex_fail(parser->lexer, "'%s' is no element type, as f32, bf16 and int8 are", name);
    return dtype;
}

int tw_parse_buffer_name(tw_parser *parser) {
    const char *name = tw_lex_name(parser->lexer, "a buffer");
    int buffer = tw_names_find(parser->arena, &parser->buffers, name);
    if (buffer < 0)
        tw_lex_fail(parser->lexer, "no buffer '%s' is declared above", name);
    return buffer;
}

tw_region tw_parse_region(tw_parser *parser) {
    tw_lexer *lexer = parser->lexer;
    tw_region region = {.buffer = tw_parse_buffer_name(parser)};
    tw_region_span spans[TW_MAX_AXES];
    tw_lex_expect(lexer, "[");
    region.offset = tw_parse_expr(parser);
    while (tw_lex_take(lexer, region.rank ? "," : ";")) {
        if (region.rank == TW_MAX_AXES) {
            tw_lex_fail(lexer, "a region has more than %d axes", TW_MAX_AXES);
            break;
        }
        tw_region_span *span = &spans[region.rank++];
        span->extent = tw_parse_expr(parser);
        tw_lex_expect(lexer, ":");
        span->stride = tw_lex_integer(lexer, "a stride", -TW_MAX_ELEMENTS, TW_MAX_ELEMENTS);
    }
    tw_lex_expect(lexer, "]");
    region.spans = TW_CLONE(parser->arena, spans, region.rank);
    return region;
}

tw_dtype tw_parsed_dtype(const tw_parser *parser, const tw_region *region) {
    return region->buffer < 0 ? TW_F32 : parser->program->buffers.items[region->buffer].dtype;
}
