#include "report/host_layers.h"

void tw_list_host_layers(const tw_tape *tape, tw_report *report) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    report->lists_host_layers = true;
    for (int i = 0; i < summary->host_layers.count; i++) {
        const char *name = summary->graph->layers.items[summary->host_layers.items[i].layer].name;
        TW_PUSH(report->arena, report->host_layers, tw_format(report->arena, "%s", name));
    }
}
