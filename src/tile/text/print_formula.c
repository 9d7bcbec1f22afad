/* A vector operation's formula. Loads and values used twice get a line; the rest are inline. */
#include "tile/text/printer.h"

#include "base/integer.h"
#include "tile/text/steps.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    tw_printer *printer;
    const tw_vector_op *op;
    int uses[TW_MAX_STEPS];
    int names[TW_MAX_STEPS]; /* from 1; 0 for a step that is inline */
} formula;

void tw_print_scalar(tw_printer *printer, tw_dtype dtype, tw_scalar value) {
    if (!tw_dtypes[dtype].is_float) {
        if (dtype == TW_U64)
            tw_print(printer->text, "%" PRIu64, (uint64_t)value.integer);
        else
            tw_print(printer->text, "%" PRId64, value.integer);
        return;
    }
    double real = dtype == TW_F64 ? value.real : (float)value.real;
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, real);
        if ((dtype == TW_F64 ? strtod(digits, NULL) : strtof(digits, NULL)) == real)
            break;
    }
    tw_print(printer->text, "%s", digits);
}

static bool is_cast(const tw_step *step) {
    return step->kind == TW_STEP_MAP && step->fn == TW_FN_CAST;
}

static void print_step(formula *f, const tw_step *step, int least_binding, tw_dtype number_type);

static void print_argument(formula *f, const tw_step *step, int argument, int least_binding) {
    const tw_step *steps = f->op->formula.steps;
    int value = step->args[argument], partner = tw_partner_argument(step, argument);
    bool takes_type = partner >= 0 && steps[step->args[partner]].kind != TW_STEP_CONSTANT;
    if (f->names[value])
        tw_print(f->printer->text, "v%d", f->names[value]);
    else
        print_step(f, &steps[value], least_binding,
                   takes_type ? steps[step->args[partner]].dtype : TW_DTYPE_COUNT);
}

static void print_call(formula *f, const tw_step *step) {
    tw_text *text = f->printer->text;
    if (step->kind == TW_STEP_MAP)
        tw_print(text, "%s", is_cast(step) ? tw_dtypes[step->dtype].name : tw_fns[step->fn].name);
    else
        tw_print(text, "%s_%s", step->kind == TW_STEP_SCAN ? "scan" : "reduce",
                 tw_reductions[step->reduction].name);
    for (int i = 0; i < tw_step_arity(step); i++) {
        tw_print(text, "%s", i ? ", " : "(");
        print_argument(f, step, i, 0);
    }
    tw_print(text, ")");
}

static void print_infix(formula *f, const tw_step *step, int least_binding) {
    tw_infix infix = tw_infixes[step->fn];
    tw_print(f->printer->text, "%s", infix.binding < least_binding ? "(" : "");
    print_argument(f, step, 0, infix.binding);
    tw_print(f->printer->text, " %s ", infix.symbol);
    print_argument(f, step, 1, infix.binding + 1);
    tw_print(f->printer->text, "%s", infix.binding < least_binding ? ")" : "");
}

/* `number_type` is the type that a bare number would take here. */
static void print_step(formula *f, const tw_step *step, int least_binding, tw_dtype number_type) {
    tw_dtype implied = number_type;
    if (step->kind == TW_STEP_CONSTANT) {
        tw_print_scalar(f->printer, step->dtype, step->value);
    } else if (step->kind == TW_STEP_LOAD) {
        const tw_region *region = &f->op->inputs[step->operand];
        implied = tw_loaded_dtype(f->printer->program->buffers.items[region->buffer].dtype);
        tw_print_region(f->printer, region);
    } else {
        implied = is_cast(step) ? step->dtype : tw_implied_dtype(f->op->formula.steps, step);
        if (step->kind == TW_STEP_MAP && tw_infixes[step->fn].symbol && implied == step->dtype)
            print_infix(f, step, least_binding);
        else
            print_call(f, step);
    }
    if (implied != step->dtype)
        tw_print(f->printer->text, " as %s", tw_dtypes[step->dtype].name);
}

void tw_print_vector(tw_printer *printer, const tw_vector_op *op) {
    formula f = {.printer = printer, .op = op};
    const tw_step *steps = op->formula.steps;
    for (int i = 0; i < op->formula.count; i++)
        for (int k = 0; k < tw_step_arity(&steps[i]); k++)
            f.uses[steps[i].args[k]]++;
    if (op->row_rank)
        tw_print(printer->text, "rows %d ", op->row_rank);
    tw_print(printer->text, "{");
    printer->indent++;
    for (int i = 0, named = 0; i < op->formula.count; i++) {
        if (steps[i].kind == TW_STEP_STORE) {
            tw_print_new_line(printer);
            tw_print_region(printer, &op->outputs[steps[i].operand]);
            tw_print(printer->text, " = ");
            print_argument(&f, &steps[i], 0, 0);
        } else if (steps[i].kind == TW_STEP_LOAD || f.uses[i] != 1) {
            tw_print_new_line(printer);
            tw_print(printer->text, "v%d = ", f.names[i] = ++named);
            print_step(&f, &steps[i], 0, TW_F32);
        }
    }
    printer->indent--;
    tw_print_new_line(printer);
    tw_print(printer->text, "}");
}
