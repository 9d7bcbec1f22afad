#include "driver/steps/sizes.h"

#include "driver/steps.h"

static tw_named_tensors by_name(tw_arena *arena, const tw_graph *graph, const tw_tensor *inputs) {
    tw_named_tensors named = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        TW_PUSH(arena, named, (tw_named_tensor){graph->inputs.items[i].name, .tensor = inputs[i]});
    return named;
}

tw_status tw_complete_inputs(const tw_request *request, const tw_graph *graph, const uint64_t *seed,
                             tw_named_tensors *given, tw_tensor **inputs, bool *is_stale,
                             tw_error *err) {
    TW_TRY(tw_bind_inputs(request->env.arena, graph, given, seed, inputs, err));
    *is_stale = graph->sizes.count > 0 && given->count < graph->inputs.count;
    if (*is_stale)
        *given = by_name(request->env.arena, graph, *inputs);
    return TW_OK;
}

static int first_changed_size(const tw_tape *tape) {
    const tw_data_sizes *sizes = &tw_tape_summarise(tape)->graph->sizes;
    for (int i = 0; i < sizes->count; i++)
        if (tw_tape_size(tape, i) != sizes->items[i].size)
            return i;
    return -1;
}

/* The sizes after the first that changed came from wrong shapes. They are nearly always right or
 * close, which saves a run for each; if they do not fit together, the host works them out. */
static tw_status compile_again(tw_request *request, const tw_tape *old, int changed,
                               const tw_tensor *inputs, tw_tape **tape, tw_error *err) {
    const tw_graph *before = tw_tape_summarise(old)->graph;
    tw_named_tensors given = by_name(request->env.arena, before, inputs);
    for (int i = 0; i < before->sizes.count; i++) {
        TW_PUSH(request->env.arena, request->measured, before->sizes.items[i]);
        TW_LAST(request->measured).size = tw_tape_size(old, i);
    }
    tw_graph *graph;
    if (tw_load_graph(request, &given, &graph, err) != TW_OK) {
        request->measured.count = changed + 1;
        TW_TRY(tw_load_graph(request, &given, &graph, err));
    }
    TW_TRY(tw_compile_tape(request, graph, tape, err));
    return tw_load_tape(request, *tape, err);
}

static tw_status check_size(const tw_tape *tape, int changed, int attempt, tw_error *err) {
    enum { SPARE_ATTEMPTS = 8 };
    const tw_data_sizes *sizes = &tw_tape_summarise(tape)->graph->sizes;
    const tw_data_size *size = &sizes->items[changed];
    if (tw_tape_size(tape, changed) > size->bound)
        return tw_fail(err, TW_BAD_INPUT,
                       "node '%s' (%s): its size is %" PRId64 ", past the stated bound of %" PRId64,
                       size->name, size->kind, tw_tape_size(tape, changed), size->bound);
    if (attempt > sizes->count + SPARE_ATTEMPTS)
        return tw_fail(err, TW_UNSUPPORTED,
                       "node '%s' (%s): its size changes with the rounding of each program that is "
                       "compiled for it; try --numerics f32",
                       size->name, size->kind);
    return TW_OK;
}

tw_status tw_run_at_true_sizes(const tw_request *request, tw_sized_tape *sized,
                               const tw_tensor *inputs, tw_tensor *outputs, tw_error *err) {
    for (int attempt = 0;; attempt++) {
        TW_TRY(tw_tape_run(sized->tape, inputs, outputs, err));
        int changed = first_changed_size(sized->tape);
        if (changed < 0)
            return TW_OK;
        TW_TRY(check_size(sized->tape, changed, attempt, err));
        tw_request again = *request;
        again.env.arena = tw_arena_create(request->env.arena);
        tw_tape *tape = NULL;
        if (compile_again(&again, sized->tape, changed, inputs, &tape, err) != TW_OK) {
            tw_arena_destroy(again.env.arena);
            return err->status;
        }
        tw_arena_destroy(sized->arena);
        *sized = (tw_sized_tape){tape, again.env.arena};
    }
}

void tw_report_sizes(const tw_graph *graph, tw_report *report) {
    static const struct {
        const char *name, *note;
    } sources[] = {
        [TW_SIZE_MEASURED] = {"inputs", "taken from the inputs"},
        [TW_SIZE_STATED] = {"stated bound", "taken at the bound of --dim"},
        [TW_SIZE_LARGEST] = {"largest", "taken at their largest; give --input, or --dim NODE=N"}};
    if (graph->sizes.count == 0)
        return;
    tw_result_table *table = tw_report_add_table(report, "sizes", "Sizes that depend on data");
    int counts[TW_LENGTH(sources)] = {0};
    for (int i = 0; i < graph->sizes.count; i++) {
        const tw_data_size *size = &graph->sizes.items[i];
        const tw_figure row[] = {tw_figure_text("name", "node", size->name),
                                 tw_figure_text("kind", "kind", size->kind),
                                 tw_figure_integer("size", "size", "", size->size),
                                 tw_figure_text("source", "from", sources[size->source].name)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
        counts[size->source]++;
    }
    for (int i = 0; i < TW_LENGTH(sources); i++)
        if (counts[i])
            TW_PUSH(report->arena, report->result.notes,
                    tw_format(report->arena, "sizes that depend on data (%d) are %s", counts[i],
                              sources[i].note));
}
