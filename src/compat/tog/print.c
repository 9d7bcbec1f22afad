/* A graph as a loop nest. */
#include "compat/tog/fields.h"
#include "compat/tog/graph.h"

#include "base/integer.h"

static void print_sum(tw_text *text, const tw_tog_graph *graph, const tw_tog_terms *terms) {
    for (int i = 0; i < terms->count; i++) {
        const tw_tog_term *term = &terms->items[i];
        tw_print(text, "%s", i ? " + " : "");
        if (term->loop == TW_TOG_NO_LOOP)
            tw_print(text, "%" PRId64, term->constant);
        else
            tw_print(text, "%s", graph->nodes.items[term->loop].loop.variable);
        if (term->divider != 1)
            tw_print(text, " / %" PRId64, term->divider);
        if (term->stride != 1)
            tw_print(text, " * %" PRId64, term->stride);
    }
    tw_print(text, "%s", terms->count ? "" : "0");
}

static void print_key(tw_text *text, const tw_tog_graph *graph, const tw_tog_access *access) {
    tw_print(text, ", key (");
    for (int i = 0; i < access->accumulations.count; i++)
        tw_print(text, "%s; ", graph->nodes.items[access->accumulations.items[i]].loop.variable);
    print_sum(text, graph, &access->tag);
    tw_print(text, ")");
}

static void print_transfer(tw_text *text, const tw_tog_graph *graph, const tw_tog_node *node) {
    const tw_tog_access *access = &node->access;
    tw_print(text, "%s%s%s %s[", access->is_async ? "async " : "",
             access->is_indirect ? "indirect " : "", node->kind == TW_TOG_LOAD ? "load" : "store",
             graph->tensors.items[access->tensor]);
    print_sum(text, graph, &access->offset);
    const char *separator = "; ";
    for (int axis = 0; axis < TW_TOG_RANK; axis++) {
        if (access->sizes[axis] == 1 && axis < TW_TOG_RANK - 1)
            continue;
        tw_print(text, "%s%" PRId64 ":%" PRId64, separator, access->sizes[axis],
                 access->strides[axis]);
        separator = ", ";
    }
    tw_print(text, "] of %" PRId64 " B", access->element_size);
}

static void print_operation(tw_text *text, const tw_tog_graph *graph, const tw_tog_node *node) {
    static const char *const computes[] = {"vector", "matmul", "preload"};
    switch (node->kind) {
    case TW_TOG_LOOP:
        tw_print(text, "for %s in %" PRId64 " .. %" PRId64 " step %" PRId64 " (%s) {",
                 node->loop.variable, node->loop.start, node->loop.end, node->loop.stride,
                 tw_tog_loop_names[node->loop.type]);
        break;
    case TW_TOG_LOAD:
    case TW_TOG_STORE:
        print_transfer(text, graph, node);
        break;
    case TW_TOG_WAIT:
        tw_print(text, "wait %s", graph->tensors.items[node->access.tensor]);
        break;
    case TW_TOG_COMPUTE:
        tw_print(text, "%s %" PRId64 " cycles, %" PRId64 " overlapping",
                 computes[node->compute.type], node->compute.cycles, node->compute.overlap);
        break;
    case TW_TOG_STONNE:
        tw_print(text, "stonne %s", tw_tog_field(node->stonne, "stonne_operation")->text);
        break;
    case TW_TOG_TRACE_COMPUTE:
        tw_print(text, "trace compute %" PRId64 " cycles", node->compute.cycles);
        break;
    default:
        tw_print(text, "trace %s %d addresses", node->kind == TW_TOG_TRACE_LOAD ? "load" : "store",
                 node->addresses.count);
    }
    if (tw_tog_has_key(node))
        print_key(text, graph, &node->access);
}

void tw_tog_print(tw_text *text, const tw_tog_graph *graph) {
    for (int i = 0; i < graph->nodes.count; i++) {
        const tw_tog_node *node = &graph->nodes.items[i];
        tw_print(text, "%*s", 2 * node->depth, "");
        if (node->kind == TW_TOG_LOOP_END) {
            tw_print(text, "}\n");
            continue;
        }
        print_operation(text, graph, node);
        tw_print(text, "  # %s", node->name);
        const char *separator = " after ";
        for (int j = 0; j < node->inputs.count && node->kind != TW_TOG_LOOP; j++) {
            const tw_tog_node *input = &graph->nodes.items[node->inputs.items[j]];
            if (input->kind > TW_TOG_LOOP_END) {
                tw_print(text, "%s%s", separator, input->name);
                separator = ", ";
            }
        }
        tw_print(text, "\n");
    }
}
