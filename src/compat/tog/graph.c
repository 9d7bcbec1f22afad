#include "compat/tog/graph.h"

#include "base/integer.h"

#include <stdarg.h>

const char *const tw_tog_op_names[TW_TOG_KINDS] = {[TW_TOG_LOOP] = "loop_index_node",
                                                   [TW_TOG_LOOP_END] = "loop_end_node",
                                                   [TW_TOG_LOAD] = "load_node",
                                                   [TW_TOG_STORE] = "store_node",
                                                   [TW_TOG_WAIT] = "memory_wait_node",
                                                   [TW_TOG_COMPUTE] = "compute_node",
                                                   [TW_TOG_STONNE] = "stonne_node",
                                                   [TW_TOG_TRACE_LOAD] = "stonne_trace_load_node",
                                                   [TW_TOG_TRACE_STORE] = "stonne_trace_store_node",
                                                   [TW_TOG_TRACE_COMPUTE] =
                                                       "stonne_trace_compute_node"};

const char *const tw_tog_size_unit_names[TW_TOG_BYTES + 1] = {"", "bits", "bytes"};

const char *const tw_tog_loop_names[TW_TOG_PLAIN + 1] = {"outer_loop", "accumulation_loop",
                                                         "inner_loop", "plain_loop"};

tw_status tw_tog_context(const tw_tog_graph *graph, const tw_tog_node *node, tw_error *err) {
    return tw_context(err, "%s: node '%s'", graph->path, node->name);
}

tw_status tw_tog_fail(const tw_tog_graph *graph, const tw_tog_node *node, tw_error *err,
                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tw_vfail(err, TW_BAD_INPUT, format, arguments);
    va_end(arguments);
    return tw_tog_context(graph, node, err);
}

int64_t tw_tog_trips(const tw_tog_loop *loop) {
    return tw_max(0, tw_ceil_div(loop->end - loop->start, loop->stride));
}

int64_t tw_tog_elements(const tw_tog_access *access) {
    int64_t elements = 1;
    for (int axis = 0; axis < TW_TOG_RANK; axis++)
        elements = tw_mul_sat(elements, access->sizes[axis]);
    return elements;
}
