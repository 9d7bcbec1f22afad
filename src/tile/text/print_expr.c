/* Names, integer expressions, conditions and regions. */
#include "tile/text/printer.h"

#include "base/integer.h"
#include "tile/text/lexer.h"

void tw_print_new_line(tw_printer *printer) {
    tw_print(printer->text, "\n%*s", 2 * printer->indent, "");
}

void tw_print_quoted(tw_printer *printer, const char *name) {
    tw_print(printer->text, "\"");
    for (const char *at = name ? name : ""; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 127)
            tw_print(printer->text, "\\x%02x", *at);
        else if (*at == '"' || *at == '\\')
            tw_print(printer->text, "\\%c", *at);
        else
            tw_append(printer->text, at, 1);
    }
    tw_print(printer->text, "\"");
}

void tw_print_name(tw_printer *printer, const char *name) {
    if (tw_is_word(name))
        tw_print(printer->text, "%s", name);
    else
        tw_print_quoted(printer, name);
}

static const struct {
    const char *symbol;
    int binding; /* 0 for one that is written as a function */
} operators[] = {[TW_EXPR_ADD] = {"+", 1},  [TW_EXPR_SUB] = {"-", 1}, [TW_EXPR_MUL] = {"*", 2},
                 [TW_EXPR_DIV] = {"/", 2},  [TW_EXPR_MOD] = {"%", 2}, [TW_EXPR_MIN] = {"min", 0},
                 [TW_EXPR_MAX] = {"max", 0}};

static bool adds_number(tw_expr expr) {
    return expr->kind == TW_EXPR_ADD && expr->right->kind == TW_EXPR_NUMBER;
}

static void print_within(tw_printer *printer, tw_expr expr, int least_binding) {
    tw_text *text = printer->text;
    int binding = operators[expr->kind].binding;
    if (expr->kind == TW_EXPR_NUMBER) {
        tw_print(text, "%" PRId64, expr->value);
    } else if (expr->kind == TW_EXPR_VARIABLE) {
        const char *name = printer->variables[expr->value];
        tw_print_name(printer, name ? name : "out of scope");
    } else if (!binding) {
        tw_print(text, "%s(", operators[expr->kind].symbol);
        print_within(printer, expr->left, 0);
        tw_print(text, ", ");
        print_within(printer, expr->right, 0);
        tw_print(text, ")");
    } else {
        tw_print(text, "%s", binding < least_binding ? "(" : "");
        print_within(printer, expr->left, binding);
        if (adds_number(expr) && expr->right->value < 0) {
            tw_print(text, " - %" PRId64, -expr->right->value);
        } else {
            tw_print(text, " %s ", operators[expr->kind].symbol);
            print_within(printer, expr->right, binding + 1);
        }
        tw_print(text, "%s", binding < least_binding ? ")" : "");
    }
}

void tw_print_expr(tw_printer *printer, tw_expr expr) {
    print_within(printer, expr, 0);
}

static void print_comparison(tw_printer *printer, tw_expr left, const char *symbol, tw_expr right) {
    tw_print_expr(printer, left);
    tw_print(printer->text, " %s ", symbol);
    tw_print_expr(printer, right);
}

static void print_conjunction(tw_printer *printer, tw_expr expr) {
    if (expr->kind == TW_EXPR_MIN) {
        print_conjunction(printer, expr->left);
        tw_print(printer->text, " and ");
        print_conjunction(printer, expr->right);
    } else if (expr->kind == TW_EXPR_SUB && expr->left->kind == TW_EXPR_NUMBER) {
        print_comparison(printer, expr->right, "<", expr->left);
    } else if (expr->kind == TW_EXPR_SUB) {
        print_comparison(printer, expr->left, ">", expr->right);
    } else if (adds_number(expr)) {
        tw_print_expr(printer, expr->left);
        tw_print(printer->text, " > %" PRId64, -expr->right->value);
    } else {
        tw_print_expr(printer, expr);
        tw_print(printer->text, " > 0");
    }
}

void tw_print_condition(tw_printer *printer, tw_expr expr) {
    if (expr->kind != TW_EXPR_MAX) {
        print_conjunction(printer, expr);
        return;
    }
    tw_print_condition(printer, expr->left);
    tw_print(printer->text, " or ");
    tw_print_condition(printer, expr->right);
}

void tw_print_region(tw_printer *printer, const tw_region *region) {
    tw_print_name(printer, printer->program->buffers.items[region->buffer].name);
    tw_print(printer->text, "[");
    tw_print_expr(printer, region->offset);
    for (int axis = 0; axis < region->rank; axis++) {
        tw_print(printer->text, "%s ", axis ? "," : ";");
        print_within(printer, region->spans[axis].extent, 3);
        tw_print(printer->text, ":%" PRId64, region->spans[axis].stride);
    }
    tw_print(printer->text, "]");
}
