/* What the parts of the printer share. */
#ifndef TW_TILE_TEXT_PRINTER_H
#define TW_TILE_TEXT_PRINTER_H

#include "base/text.h"
#include "tile/program.h"

typedef struct {
    tw_text *text;
    const tw_program *program;
    const tw_stage *stage;
    const char *variables[TW_VAR_COUNT];
    int loops, indent;
    bool *declared; /* of each buffer */
} tw_printer;

void tw_print_new_line(tw_printer *printer);
void tw_print_quoted(tw_printer *printer, const char *name);
/* Quoted only if it must be. */
void tw_print_name(tw_printer *printer, const char *name);
void tw_print_expr(tw_printer *printer, tw_expr expr);
void tw_print_condition(tw_printer *printer, tw_expr expr);
void tw_print_region(tw_printer *printer, const tw_region *region);

void tw_print_scalar(tw_printer *printer, tw_dtype dtype, tw_scalar value);
void tw_print_vector(tw_printer *printer, const tw_vector_op *op);

#endif
