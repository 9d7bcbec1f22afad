#include "explore/explain/explain.h"

#include "explore/explain/gap.h"
#include "explore/explain/outline.h"
#include "report/summary.h"
#include "report/units.h"
#include "sim/merge.h"

#include <fnmatch.h>
#include <string.h>

enum { COSTLIEST = 3, MOST_STAGES = 4, MOST_ADVICE = 3 };
static const double WORTH_ADVISING = 1.01;

/* All that has one layer's name. Its stages are those of the first launch that has any. */
typedef struct {
    tw_id product, last; /* of its nodes, plus one */
    const tw_program *program;
    tw_ints stages;
    const tw_program_layer *host; /* the layer whose stages run it: itself, or one that it joins */
    int64_t least_bytes;
} layer_facts;

typedef struct {
    tw_arena *arena;
    const tw_explained *subject;
    tw_result by_name; /* one row for each name */
    tw_merger merger;
    layer_facts *facts;
} explainer;

static layer_facts *facts_of(const explainer *e, const char *name) {
    int64_t row = tw_table_get_name(&e->merger.layers, name);
    return row < 0 ? NULL : &e->facts[row];
}

static void note_stage(explainer *e, const tw_program *program, int stage, const char *name) {
    layer_facts *facts = facts_of(e, name);
    if (!facts || (facts->program && facts->program != program))
        return;
    facts->program = program;
    facts->host = &program->layers.items[program->stages.items[stage].layer];
    TW_PUSH(e->arena, facts->stages, stage);
}

static void gather_facts(explainer *e) {
    const tw_tape_summary *summary = tw_tape_summarise(e->subject->tape);
    for (tw_id id = 0; id < summary->graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(summary->graph, id);
        layer_facts *facts = facts_of(e, summary->graph->layers.items[node->layer].name);
        if (!facts || node->is_constant || tw_is_view(node->op))
            continue;
        facts->last = id + 1;
        facts->product =
            !facts->product && tw_node_macs(summary->graph, id) ? id + 1 : facts->product;
    }
    for (int launch = 0; launch < summary->launches.count; launch++) {
        const tw_program *program = summary->launches.items[launch].program;
        for (int i = 0; i < program->layers.count; i++) {
            layer_facts *facts = facts_of(e, program->layers.items[i].name);
            if (facts)
                facts->least_bytes += program->layers.items[i].least_bytes * tw_chips_of(program);
        }
        for (int i = 0; i < program->stages.count; i++) {
            const tw_program_layer *layer = &program->layers.items[program->stages.items[i].layer];
            note_stage(e, program, i, layer->name);
            for (int j = 0; j < layer->joined.count; j++)
                note_stage(e, program, i, layer->joined.items[j].name);
        }
    }
}

static void print_shape(tw_text *text, const tw_graph *graph, const layer_facts *facts) {
    if (!facts->last)
        return;
    const tw_node *node = tw_node_at(graph, (facts->product ? facts->product : facts->last) - 1);
    tw_print(text, "  shape: ");
    for (int i = 0; facts->product && i < 2; i++)
        tw_print(text, "%s %s ", tw_type_text(text->arena, &tw_node_at(graph, node->args[i])->type),
                 i ? "gives" : "by");
    tw_print(text, "%s\n", tw_type_text(text->arena, &node->type));
}

static void print_schedule(tw_text *text, const layer_facts *facts, const tw_tally *tally) {
    if (!facts->program)
        return;
    if (facts->host->joined.count)
        tw_print(text, "  group: %s", facts->host->name);
    for (int i = 0; i < facts->host->joined.count; i++)
        tw_print(text, ", %s%s", facts->host->joined.items[i].name,
                 i + 1 < facts->host->joined.count ? ""
                                                   : ", which share its cycles by their MACs\n");
    for (int i = 0; i < tw_min(facts->stages.count, MOST_STAGES); i++) {
        const tw_stage *stage = &facts->program->stages.items[facts->stages.items[i]];
        tw_print(text, "  stage %d, on %d core%s:\n", facts->stages.items[i], tw_stage_cores(stage),
                 tw_stage_cores(stage) > 1 ? "s" : "");
        tw_print_outline(text, facts->program, stage);
    }
    if (facts->stages.count > MOST_STAGES)
        tw_print(text, "  and %d more stages\n", facts->stages.count - MOST_STAGES);
    tw_print(text, "  operands:\n");
    tw_print_operands(text, facts->program, &facts->stages, tally);
}

static double seconds_of(const tw_result *result, const char *name) {
    double cycles = 0;
    for (int i = 0; i < result->layers.count; i++)
        if (strcmp(result->layers.items[i].name, name) == 0)
            cycles += (double)result->layers.items[i].tally.cycles;
    return cycles / result->clock;
}

/* A change that only moves the layer's time into its neighbours is no help. */
static void print_advice(tw_text *text, const tw_explained *subject, const char *name) {
    double *gains = TW_NEW(text->arena, double, subject->trial_count);
    double whole = tw_result_seconds(subject->result), own = seconds_of(subject->result, name);
    for (int i = 0; i < subject->trial_count; i++) {
        const tw_report *report = subject->trials[i].report;
        double then = report ? seconds_of(&report->result, name) : 0;
        gains[i] = then > 0 && tw_result_seconds(&report->result) < whole ? own / then : 0;
    }
    tw_print(text, "  what would help most, as simulated:\n");
    for (int count = 0; count < MOST_ADVICE; count++) {
        int best = 0;
        for (int i = 0; i < subject->trial_count; i++)
            best = gains[i] > gains[best] ? i : best;
        if (gains[best] < WORTH_ADVISING) {
            tw_print(text, "%s", count ? "" : "    no resource, doubled alone, gains 1%\n");
            return;
        }
        const tw_trial *trial = &subject->trials[best];
        tw_print(text, "    --set '%s=%s': the layer %.2f times as fast, the model %.2f\n",
                 trial->changes.items->name, trial->changes.items->value, gains[best],
                 whole / tw_result_seconds(&trial->report->result));
        gains[best] = 0;
    }
}

static void add_explanation(const explainer *e, int row, tw_result_table *table) {
    const tw_layer_result *layer = &e->by_name.layers.items[row];
    const tw_result *result = e->subject->result;
    const layer_facts *facts = &e->facts[row];
    tw_text text = {.arena = e->arena};
    tw_print(&text, "%s (%s): %s cycles, %.1f%% of the model\n", layer->name, layer->kind,
             tw_count_text(e->arena, layer->tally.cycles),
             100 * (double)layer->tally.cycles / (double)result->total.cycles);
    print_shape(&text, tw_tape_summarise(e->subject->tape)->graph, facts);
    if (layer->on_host)
        tw_print(&text, "  it runs on the host\n");
    print_schedule(&text, facts, &layer->tally);
    tw_figure cells[3 + TW_GAP_PARTS], *parts = cells + 3;
    tw_split_gap(result, &layer->tally, facts->least_bytes, parts);
    tw_print(&text, "  cycles:\n");
    for (int i = 0; i < TW_GAP_PARTS; i++) {
        if (parts[i].integer || i == 0)
            tw_print(&text, "    %c %14s  %s\n", i ? '+' : ' ',
                     tw_count_text(e->arena, parts[i].integer), parts[i].label);
        parts[i].label = NULL;
    }
    if (e->subject->trial_count)
        print_advice(&text, e->subject, layer->name);
    cells[0] = tw_figure_text("name", NULL, layer->name);
    cells[1] = tw_figure_text("text", NULL, text.bytes);
    cells[2] = tw_figure_integer("cycles", NULL, "cycles", layer->tally.cycles);
    tw_add_row(e->arena, table, cells, TW_LENGTH(cells));
}

static tw_status refuse_pattern(const explainer *e, tw_error *err) {
    tw_strings names = {0};
    for (int i = 0; i < e->by_name.layers.count; i++)
        if (e->by_name.layers.items[i].tally.cycles)
            TW_PUSH(e->arena, names, e->by_name.layers.items[i].name);
    return tw_fail(err, TW_BAD_INPUT,
                   "no layer that takes time matches '%s'; the nearest is '%s'. One that is fused "
                   "into another has no time of its own",
                   e->subject->layers, tw_nearest(e->subject->layers, names.items, names.count));
}

tw_status tw_explain(tw_arena *arena, const tw_explained *subject, tw_result_table *table,
                     tw_error *err) {
    explainer e = {arena, subject, .by_name.arena = arena};
    e.merger.result = &e.by_name;
    for (int i = 0; i < subject->result->layers.count; i++)
        tw_merge_layer(&e.merger, &subject->result->layers.items[i]);
    e.facts = TW_NEW(arena, layer_facts, e.by_name.layers.count);
    gather_facts(&e);
    *table = (tw_result_table){.key = "explanations"};
    const char *pattern = subject->layers;
    bool is_name = pattern && facts_of(&e, pattern);
    tw_ints rows = tw_layers_by_cost(arena, &e.by_name);
    for (int i = 0; i < rows.count && (pattern || i < COSTLIEST); i++) {
        const char *name = e.by_name.layers.items[rows.items[i]].name;
        if (!pattern || (is_name ? strcmp(pattern, name) : fnmatch(pattern, name, 0)) == 0)
            add_explanation(&e, rows.items[i], table);
    }
    return table->rows.count || !rows.count ? TW_OK : refuse_pattern(&e, err);
}
