#include "report/summary.h"

#include "report/units.h"

#include <stdlib.h>

const char *const tw_cause_names[TW_CAUSE_COUNT] = {
    [TW_CAUSE_MATRIX] = "matrix", [TW_CAUSE_VECTOR] = "vector", [TW_CAUSE_DRAM] = "dram",
    [TW_CAUSE_LINK] = "link",     [TW_CAUSE_FILL] = "fill",     [TW_CAUSE_WAIT] = "wait"};

static const char *const cause_keys[TW_CAUSE_COUNT] = {
    [TW_CAUSE_MATRIX] = "cycles_by_cause.matrix", [TW_CAUSE_VECTOR] = "cycles_by_cause.vector",
    [TW_CAUSE_DRAM] = "cycles_by_cause.dram",     [TW_CAUSE_LINK] = "cycles_by_cause.link",
    [TW_CAUSE_FILL] = "cycles_by_cause.fill",     [TW_CAUSE_WAIT] = "cycles_by_cause.wait"};

enum { LAYER_COLUMNS = 24 }; /* room for a row, so that a long table wastes none */

static double percent(double part, double whole) {
    return whole > 0 ? 100 * part / whole : 0;
}

static double matrix_use(const tw_result *result, const tw_tally *tally) {
    return percent((double)tally->macs, result->peak_macs * (double)tally->cycles);
}

static double dram_use(const tw_result *result, const tw_tally *tally) {
    return percent((double)tally->dram_read_bytes + (double)tally->dram_write_bytes,
                   result->peak_bytes * (double)tally->cycles);
}

static const char *limit_of(const tw_tally *tally) {
    int largest = 0;
    for (int cause = 1; cause < TW_CAUSE_COUNT; cause++)
        if (tally->cycles_by_cause[cause] > tally->cycles_by_cause[largest])
            largest = cause;
    return tally->cycles > 0 ? tw_cause_names[largest] : "none";
}

static void push_all(tw_arena *arena, tw_figures *list, const tw_figure *figures, int count) {
    for (int i = 0; i < count; i++)
        TW_PUSH(arena, *list, figures[i]);
}

static void push_tally(tw_arena *arena, tw_figures *list, const tw_result *result,
                       const tw_tally *tally, const char *limit) {
    const tw_figure figures[] = {
        tw_figure_integer("bound_cycles", NULL, "cycles", tally->bound_cycles),
        tw_figure_integer("macs", NULL, "", tally->macs),
        tw_figure_integer("vector_operations", NULL, "", tally->vector_operations),
        tw_figure_real("matrix_utilisation_percent", "utilisation", "%", matrix_use(result, tally)),
        tw_figure_real("dram_utilisation_percent", NULL, "%", dram_use(result, tally)),
        tw_figure_integer("dram_read_bytes", "DRAM read", "B", tally->dram_read_bytes),
        tw_figure_integer("dram_write_bytes", "DRAM write", "B", tally->dram_write_bytes),
        tw_figure_integer("shared_bytes", NULL, "B", tally->shared_bytes),
        tw_figure_integer("scratchpad_bytes", NULL, "B", tally->scratchpad_bytes),
        tw_figure_integer("link_bytes", NULL, "B", tally->link_bytes),
        tw_figure_real("energy_joules", "energy", "J", tally->energy_joules),
        tw_figure_text("limited_by", "limited by", limit)};
    push_all(arena, list, figures, TW_LENGTH(figures));
    for (int cause = 0; cause < TW_CAUSE_COUNT; cause++)
        TW_PUSH(
            arena, *list,
            tw_figure_integer(cause_keys[cause], NULL, "cycles", tally->cycles_by_cause[cause]));
}

tw_figures tw_result_totals(tw_arena *arena, const tw_result *result) {
    tw_figures totals = {0};
    if (tw_is_timed(result)) {
        const tw_tally *total = &result->total;
        const tw_figure figures[] = {
            tw_figure_integer("cycles", "cycles", "", total->cycles),
            tw_figure_real("seconds", "time", "s", tw_result_seconds(result)),
            tw_figure_real("clock_hertz", NULL, "Hz", result->clock),
            tw_figure_integer("compute_cycles", NULL, "cycles", result->compute_cycles)};
        push_all(arena, &totals, figures, TW_LENGTH(figures));
        push_tally(arena, &totals, result, total, limit_of(total));
    }
    push_all(arena, &totals, result->figures.items, result->figures.count);
    return totals;
}

static const char *causes_line(tw_arena *arena, const tw_tally *total) {
    tw_text line = {.arena = arena};
    for (int cause = 0; cause < TW_CAUSE_COUNT; cause++)
        if (percent((double)total->cycles_by_cause[cause], (double)total->cycles) >= 0.05)
            tw_print(&line, "%s%s %.1f%%", line.length ? ", " : "", tw_cause_names[cause],
                     percent((double)total->cycles_by_cause[cause], (double)total->cycles));
    return line.bytes;
}

static void push_line(tw_arena *arena, tw_figures *lines, const char *label, const char *text) {
    if (text)
        TW_PUSH(arena, *lines, tw_figure_text(label, label, text));
}

static void push_timed_lines(tw_arena *arena, tw_figures *lines, const tw_result *result) {
    const tw_tally *total = &result->total;
    double seconds = tw_result_seconds(result);
    push_line(arena, lines, "time",
              tw_format(arena, "%s: %s cycles at %s", tw_scaled_text(arena, seconds, "s"),
                        tw_count_text(arena, total->cycles),
                        tw_scaled_text(arena, result->clock, "Hz")));
    if (total->bound_cycles > 0)
        push_line(arena, lines, "roofline",
                  tw_format(arena, "%s cycles; this schedule takes %.2f times that",
                            tw_count_text(arena, total->bound_cycles),
                            (double)total->cycles / (double)total->bound_cycles));
    push_line(arena, lines, "causes", causes_line(arena, total));
    if (total->macs > 0)
        push_line(arena, lines, "matrix",
                  tw_format(arena, "%s, %.1f%% of the peak",
                            tw_scaled_text(arena, (double)total->macs, "MAC"),
                            matrix_use(result, total)));
    if (total->dram_read_bytes > 0 || total->dram_write_bytes > 0)
        push_line(arena, lines, "DRAM",
                  tw_format(arena, "%s read and %s written, %.1f%% of the peak",
                            tw_bytes_text(arena, total->dram_read_bytes),
                            tw_bytes_text(arena, total->dram_write_bytes),
                            dram_use(result, total)));
    if (total->energy_joules > 0)
        push_line(arena, lines, "energy", tw_scaled_text(arena, total->energy_joules, "J"));
}

tw_figures tw_result_lines(tw_arena *arena, const tw_result *result) {
    tw_figures lines = {0};
    if (tw_is_timed(result))
        push_timed_lines(arena, &lines, result);
    for (int i = 0; i < result->figures.count; i++) {
        const tw_figure *figure = &result->figures.items[i];
        if (figure->label)
            push_line(arena, &lines, figure->label, tw_figure_for_people(arena, figure));
    }
    return lines;
}

tw_figures tw_layer_row(tw_arena *arena, const tw_result *result, const tw_layer_result *layer) {
    const tw_tally *tally = &layer->tally;
    const tw_figure figures[] = {
        tw_figure_text("name", "layer", layer->name),
        tw_figure_text("kind", "kind", layer->kind),
        tw_figure_integer("cycles", "cycles", "", tally->cycles),
        tw_figure_real("share_percent", "share", "%",
                       percent((double)tally->cycles, (double)result->total.cycles)),
        tw_figure_integer("cores", NULL, "", layer->cores),
        tw_figure_integer("scratchpad_in_use_bytes", NULL, "B", layer->scratchpad_in_use)};
    tw_figures row = {TW_NEW(arena, tw_figure, LAYER_COLUMNS), 0, LAYER_COLUMNS};
    push_all(arena, &row, figures, TW_LENGTH(figures));
    push_tally(arena, &row, result, tally, layer->on_host ? "host" : limit_of(tally));
    return row;
}

tw_result_table tw_layer_table(tw_arena *arena, const tw_result *result, bool for_people) {
    tw_result_table table = {.key = "layers", .title = "Layers"};
    for (int i = 0; i < result->layers.count; i++) {
        const tw_layer_result *layer = &result->layers.items[i];
        const tw_tally *tally = &layer->tally;
        bool costs = tally->cycles || tally->macs || tally->dram_read_bytes ||
                     tally->dram_write_bytes || layer->on_host;
        if (costs || !for_people)
            TW_PUSH(arena, table.rows, tw_layer_row(arena, result, layer));
    }
    if (for_people && table.rows.count > 0) {
        tw_layer_result total = {.name = "total", .kind = "", .tally = result->total};
        TW_PUSH(arena, table.rows, tw_layer_row(arena, result, &total));
    }
    return table;
}

static int by_falling_cycles(const void *left, const void *right) {
    const tw_layer_result *a = *(const tw_layer_result *const *)left,
                          *b = *(const tw_layer_result *const *)right;
    if (a->tally.cycles != b->tally.cycles)
        return a->tally.cycles > b->tally.cycles ? -1 : 1;
    return (a > b) - (a < b);
}

tw_ints tw_layers_by_cost(tw_arena *arena, const tw_result *result) {
    const tw_layer_result **layers =
        TW_NEW(arena, const tw_layer_result *, result->layers.count + 1);
    for (int i = 0; i < result->layers.count; i++)
        layers[i] = &result->layers.items[i];
    qsort((void *)layers, (size_t)result->layers.count, sizeof *layers, by_falling_cycles);
    tw_ints order = {0};
    for (int i = 0; i < result->layers.count && layers[i]->tally.cycles; i++)
        TW_PUSH(arena, order, (int)(layers[i] - result->layers.items));
    return order;
}

tw_strings tw_host_layer_names(tw_arena *arena, const tw_report *report) {
    tw_strings names = {0};
    for (int i = 0; i < report->result.layers.count; i++)
        if (report->result.layers.items[i].on_host)
            TW_PUSH(arena, names, report->result.layers.items[i].name);
    for (int i = 0; i < report->host_layers.count; i++)
        TW_PUSH(arena, names, report->host_layers.items[i]);
    return names;
}
