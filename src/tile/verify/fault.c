/* Saying where a fault is. */
#include "tile/verify/verifier.h"

#include <stdarg.h>

/* Lists the loops around `wanted`, outermost first, and returns how many; -1 if it is not here. */
static int find_loops(const tw_statements *body, const tw_statement *wanted, int depth,
                      const tw_statement **loops) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *each = &body->items[i];
        if (each == wanted)
            return depth;
        if (each->kind == TW_DO_FOR)
            loops[depth] = each;
        int inner = depth + (each->kind == TW_DO_FOR);
        int found = tw_is_block(each) ? find_loops(&each->block.body, wanted, inner, loops) : -1;
        if (found >= 0)
            return found;
    }
    return -1;
}

static void describe_iteration(tw_text *text, const tw_verifier *v, const tw_statement *statement,
                               const int64_t *values) {
    if (tw_stage_cores(v->stage) > 1)
        tw_print(text, " on core (%" PRId64 ", %" PRId64 ")",
                 values[TW_VAR_CORE] % v->stage->grid_x, values[TW_VAR_CORE] / v->stage->grid_x);
    const tw_statement *loops[TW_MAX_DEPTH];
    int parameters = v->program->parameters.count;
    int depth = find_loops(&v->stage->body, statement, 0, loops);
    for (int i = 0; i < parameters; i++)
        tw_print(text, "%s %s = %" PRId64, i ? "," : " at", v->program->parameters.items[i].name,
                 values[TW_VAR_PARAMETER + i]);
    for (int i = 0; i < depth; i++)
        tw_print(text, "%s %s = %" PRId64, i + parameters ? "," : " at", loops[i]->block.name,
                 values[TW_VAR_LOOP + i]);
}

const char *tw_describe(const tw_verifier *v, const tw_statement *statement,
                        const int64_t *values) {
    tw_text text = {.arena = v->arena};
    tw_statement_kind kind = statement->kind;
    if (!tw_is_block(statement))
        tw_print(&text, "%s: ", tw_stream_names[statement->stream]);
    tw_print(&text, "%s", tw_statement_names[kind]);
    if (values && (kind == TW_DO_ACQUIRE || kind == TW_DO_RELEASE))
        tw_print(&text, " %s", tw_buffer_at(v, statement->buffer)->name);
    if (values && (kind == TW_DO_SIGNAL || kind == TW_DO_WAIT))
        tw_print(&text, " %s", v->stage->counters.items[statement->sync.counter]);
    if (values)
        describe_iteration(&text, v, statement, values);
    return text.bytes;
}

const char *tw_describe_element(const tw_verifier *v, int index, int64_t element) {
    const tw_buffer *buffer = tw_buffer_at(v, index);
    int64_t step = tw_core_step(buffer), core = step ? element / step : 0;
    return tw_format(v->arena, "element %" PRId64 " of '%s'%s", element - core * step, buffer->name,
                     core ? tw_format(v->arena, " on core %" PRId64, core) : "");
}

tw_status tw_fault_at_line(const tw_verifier *v, tw_status status, int line, const char *format,
                           ...) {
    va_list args;
    va_start(args, format);
    tw_vfail(v->err, status, format, args);
    va_end(args);
    return tw_add_place(v->program, v->stage, line, v->err);
}

tw_status tw_fault(const tw_verifier *v, const tw_statement *statement, const int64_t *values,
                   const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_vfail(v->err, TW_BAD_INPUT, format, args);
    va_end(args);
    tw_context(v->err, "%s", tw_describe(v, statement, values));
    return tw_add_place(v->program, v->stage, statement->line, v->err);
}
