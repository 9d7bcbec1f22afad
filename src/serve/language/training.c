/* What a language model's training step reports besides its time. */
#include "serve/language/language.h"

#include "models/language/network.h"
#include "serve/memory.h"

void tw_lm_describe_training(const tw_tape *tape, tw_report *report) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    int64_t all = 0, working = 0;
    for (int i = 0; i < summary->launches.count; i++) {
        const tw_program *program = summary->launches.items[i].program;
        all = tw_max(all, tw_dram_bytes(report->arena, program, ~0U));
        working = tw_max(working, tw_dram_bytes(report->arena, program, 1U << TW_BUFFER_TEMPORARY));
    }
    const tw_graph *graph = summary->graph;
    int64_t tokens = tw_elements(&tw_node_at(graph, graph->inputs.items[TW_LM_TOKENS].node)->type);
    double seconds = (double)report->result.total.cycles / report->result.clock;
    const tw_figure figures[] = {
        tw_figure_real("tokens_per_second", "tokens a second", "", (double)tokens / seconds),
        tw_figure_integer("chips", "chips", "", tw_max(report->result.chips, 1)),
        tw_figure_integer("memory_bytes", "DRAM of a chip", "B", all),
        tw_figure_integer("working_bytes", "  activations and gradients", "B", working)};
    for (int i = 0; i < TW_LENGTH(figures); i++)
        tw_report_add(report, figures[i]);
}
