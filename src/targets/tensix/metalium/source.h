/* Printing a kernel class as C++. The calls that are not Metalium's are in project/kernels. */
#ifndef TW_TARGETS_TENSIX_METALIUM_SOURCE_H
#define TW_TARGETS_TENSIX_METALIUM_SOURCE_H

#include "targets/tensix/metalium/plan.h"

typedef struct {
    tw_stage_plan *plan;
    const tw_kernel_class *class;
    tw_text head, body; /* declarations at the start of the kernel, and its statements */
    int indent, depth;
    const char *loops[TW_MAX_DEPTH];
    tw_table declared;
    bool writes, increments; /* what a movement kernel asks of its NoC */
    unsigned extras;         /* a bit for each of those before the statistics that it uses */
} tw_kernel_source;

/* The inside of its function, which is equal for layers that are alike, and then its file. */
tw_status tw_print_kernel(tw_stage_plan *plan, const tw_kernel_class *class, const char **body);
const char *tw_kernel_file(const tw_stage_plan *plan, const tw_kernel_class *class,
                           const char *body);

/* The arguments that differ among the members, and so are passed at run time. They follow the
 * core's x and y, and the address of each of the class's tensors. */
tw_ints tw_passed_arguments(tw_arena *arena, const tw_kernel_class *class);

/* A line of the body. One that ends with an opening brace, or starts with a closing one, sets the
 * indent. */
void tw_kernel_line(tw_kernel_source *source, const char *format, ...) TW_PRINTF(2);
/* Adds "TYPE NAME{VALUE};" to the head unless it is there, and returns the name. */
const char *tw_kernel_declare(tw_kernel_source *source, const char *type, const char *name,
                              const char *value);

/* These give C++ expressions, and declare what those use. */
const char *tw_kernel_expr(tw_kernel_source *source, tw_expr expr);
const char *tw_kernel_ring(tw_kernel_source *source, int buffer);
const char *tw_kernel_extra(tw_kernel_source *source, int extra);
/* NULL unless the ring is read back. */
const char *tw_kernel_mirror(tw_kernel_source *source, int buffer);
/* "{OFFSET, ROW_STRIDE, COLUMN_STRIDE}" */
const char *tw_kernel_block(tw_kernel_source *source, const tw_region_block *block);

/* "Operand<RING, ROW_STRIDE, COLUMN_STRIDE>" */
const char *tw_kernel_operand_type(tw_kernel_source *source, const char *ring,
                                   const tw_region_block *block);

void tw_print_movement(tw_kernel_source *source, const tw_statement *statement);
void tw_end_movement(tw_kernel_source *source);
tw_status tw_print_formula_tiles(tw_kernel_source *source, const tw_statement *statement);

/* A C++ string literal for any bytes. */
const char *tw_cpp_string(tw_arena *arena, const char *text);

#endif
