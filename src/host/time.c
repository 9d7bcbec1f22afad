/* One result for a whole tape: its launches, transfers and host work, one after another. */
#include "host/block.h"

#include "base/integer.h"

#include "sim/cost.h"
#include "sim/energy.h"
#include "sim/merge.h"

#include <math.h>

typedef struct {
    const tw_tape *tape;
    const tw_timing_options *options;
    tw_result *result;
    tw_merger merger;
    bool *is_on_host; /* by layer of the graph */
    int64_t host_cycles;
    tw_result_table launches;
} timer;

static int host_layer(timer *t, int layer) {
    const tw_layer *source = &t->tape->summary.graph->layers.items[layer];
    return tw_merge_layer(&t->merger,
                          &(tw_layer_result){source->name, source->kind, .on_host = true});
}

static void charge(timer *t, int layer, const tw_tally *tally, const char *track,
                   const char *label) {
    tw_result *result = t->result;
    if (t->options->timeline)
        TW_PUSH(result->arena, result->timeline,
                (tw_activity){tw_merge_track(&t->merger, track), layer, result->total.cycles,
                              tally->cycles, 1, label});
    tw_tally_add(&result->layers.items[layer].tally, tally);
    tw_tally_add(&result->total, tally);
}

/* The chip waits meanwhile. */
static void time_host_work(timer *t, const tw_instruction *instruction) {
    const tw_chip *chip = t->tape->summary.chip;
    tw_strings assumed = {0};
    double seconds = tw_host_seconds(t->result->arena, instruction, chip, &assumed);
    for (int i = 0; i < assumed.count; i++)
        tw_merge_note(&t->merger, assumed.items[i]);
    tw_tally tally = {.cycles = (int64_t)fmin(ceil(seconds * chip->clock), 0x1p62)};
    tally.cycles_by_cause[TW_CAUSE_WAIT] = tally.cycles;
    t->host_cycles = tw_add_sat(t->host_cycles, tally.cycles);
    charge(t, host_layer(t, instruction->layer), &tally, "host", "compute");
}

static void time_transfer(timer *t, const tw_instruction *transfer) {
    const tw_chip *chip = t->tape->summary.chip;
    int64_t bytes =
        tw_type_bytes(&tw_node_at(t->tape->summary.graph, transfer->reads.items[0].node)->type);
    double moving = ceil((double)bytes / chip->host.bandwidth * chip->clock);
    tw_tally tally = {.link_bytes = bytes};
    tally.cycles_by_cause[TW_CAUSE_LINK] = (int64_t)fmin(moving, 0x1p62);
    tally.cycles_by_cause[TW_CAUSE_WAIT] = chip->host.latency;
    tally.cycles = tw_add_sat(tally.cycles_by_cause[TW_CAUSE_LINK], chip->host.latency);
    bool sends = transfer->opcode == TW_TAPE_SEND;
    tw_count_traffic(&tally, tw_home_memory(chip), TW_OPERAND_OTHER, sends, bytes);
    charge(t, host_layer(t, transfer->layer), &tally, "host link", sends ? "send" : "receive");
}

static void add_launch_row(timer *t, int launch, const tw_result *part) {
    tw_figure cells[] = {
        {.key = "launch", .label = "launch", .unit = "", .integer = launch},
        {.key = "start", .label = "start", .unit = "cycles", .integer = t->result->total.cycles},
        {.key = "cycles", .label = "time", .unit = "cycles", .integer = part->total.cycles},
        {.key = "runs",
         .label = "runs",
         .unit = "",
         .integer = t->tape->summary.launches.items[launch].runs}};
    tw_add_row(t->result->arena, &t->launches, cells, TW_LENGTH(cells));
}

/* The trips of a loop are alike. The timeline shows the first. */
static void repeat(tw_result *part, int64_t runs) {
    for (int i = 0; i < part->layers.count; i++)
        part->layers.items[i].tally =
            tw_tally_scaled(&part->layers.items[i].tally, (double)runs, (double)runs);
    part->compute_cycles =
        tw_add_sat(part->compute_cycles, tw_mul_sat(part->total.cycles, runs - 1));
    part->total = tw_tally_scaled(&part->total, (double)runs, (double)runs);
}

static tw_status time_launch(timer *t, int launch, tw_error *err) {
    tw_result *result = t->result, part = {0};
    const tw_tape_summary *summary = &t->tape->summary;
    TW_TRY(t->tape->target.time(result->arena, &summary->launches.items[launch], t->options, &part,
                                err));
    if (summary->launches.items[launch].runs > 1)
        repeat(&part, summary->launches.items[launch].runs);
    for (int i = 0; i < part.layers.count; i++)
        if (part.layers.items[i].tally.cycles > 0 || part.layers.items[i].tally.macs > 0)
            tw_merge_layer(&t->merger, &part.layers.items[i]);
    tw_merge_timeline(&t->merger, &part, result->total.cycles);
    add_launch_row(t, launch, &part);
    for (int i = 0; i < part.notes.count; i++)
        tw_merge_note(&t->merger, part.notes.items[i]);
    result->peak_macs = fmax(result->peak_macs, part.peak_macs);
    result->peak_bytes = part.peak_bytes;
    result->chips = part.chips;
    result->compute_cycles = tw_add_sat(result->total.cycles, part.compute_cycles);
    tw_tally_add(&result->total, &part.total);
    return TW_OK;
}

/* Only the model's own block has host layers and transfers that are charged. */
static tw_status time_block(timer *t, const tw_block *block, tw_error *err) {
    for (int i = 0; i < block->instructions.count; i++) {
        const tw_instruction *instruction = &block->instructions.items[i];
        if (instruction->opcode == TW_TAPE_LAUNCH)
            TW_TRY(time_launch(t, instruction->launch, err));
        else if (instruction->opcode == TW_TAPE_LOOP &&
                 instruction->part->venue == TW_IN_CHIP_LOOPS)
            TW_TRY(time_block(t, instruction->bodies[0], err));
        else if (block != t->tape->block)
            continue;
        else if (instruction->opcode < TW_TAPE_SEND && t->is_on_host[instruction->layer])
            time_host_work(t, instruction);
        else if (instruction->opcode >= TW_TAPE_SEND && instruction->layer >= 0)
            time_transfer(t, instruction);
    }
    return TW_OK;
}

static void add_host_figures(const timer *t) {
    tw_result *result = t->result;
    const tw_figure figures[] = {
        {"host_seconds", "host's own work", "s", TW_FIGURE_REAL,
         .real = (double)t->host_cycles / result->clock},
        {"host_percent", "host's share of the time", "%", TW_FIGURE_REAL,
         .real = 100 * (double)t->host_cycles / (double)tw_max(result->total.cycles, 1)}};
    for (int i = 0; i < TW_LENGTH(figures); i++)
        TW_PUSH(result->arena, result->figures, figures[i]);
}

static void explain_host_layers(timer *t) {
    const tw_tape_summary *summary = &t->tape->summary;
    tw_arena *arena = t->result->arena;
    for (int i = 0; i < summary->host_layers.count; i++) {
        const tw_host_layer *host = &summary->host_layers.items[i];
        const tw_layer *layer = &summary->graph->layers.items[host->layer];
        host_layer(t, host->layer);
        TW_PUSH(arena, t->result->notes,
                tw_format(arena, "'%s' (%s) runs on the host: %s", layer->name, layer->kind,
                          host->reason));
    }
    if (summary->host_layers.count)
        add_host_figures(t);
    else if (summary->launches.count == 0)
        TW_PUSH(arena, t->result->notes,
                "the model computes nothing, so the chip is never launched");
}

tw_status tw_tape_time(tw_arena *arena, const tw_tape *tape, const tw_timing_options *options,
                       tw_result *result, tw_error *err) {
    const tw_tape_summary *summary = &tape->summary;
    const tw_chip *chip = summary->chip;
    if (!chip)
        return tw_fail(err, TW_BAD_INPUT, "the tape was compiled for no chip, so it has no cycles");
    if (summary->launches.count == 1 && summary->launches.items->runs == 1 &&
        summary->host_layers.count == 0)
        return tape->target.time(arena, &summary->launches.items[0], options, result, err);

    double chip_peak = tw_macs_per_cycle(chip, chip->matrix.input) * (double)chip->cores;
    *result = (tw_result){.arena = arena,
                          .model = summary->graph->name,
                          .chip = chip->name,
                          .clock = chip->clock,
                          .peak_macs =
                              summary->launches.count > 0 ? 0 : chip_peak, /* launches raise it */
                          .peak_bytes = tw_home_row(chip)->bandwidth / chip->clock};
    timer t = {.tape = tape,
               .options = options,
               .result = result,
               .merger.result = result,
               .is_on_host = TW_NEW(arena, bool, summary->graph->layers.count),
               .launches = {.key = "launches", .title = "Launches"}};
    for (int i = 0; i < summary->host_layers.count; i++)
        t.is_on_host[summary->host_layers.items[i].layer] = true;
    TW_TRY(time_block(&t, tape->block, err));
    if (tw_max(result->total.cycles, result->total.macs) >= INT64_C(1) << 62)
        return tw_fail(
            err, TW_UNSUPPORTED,
            "its loops would take 2^62 cycles or MACs, or more, which is too many to count");
    if (t.launches.rows.count > 1 || (summary->launches.count && summary->launches.items->runs > 1))
        TW_PUSH(arena, result->tables, t.launches);
    explain_host_layers(&t);
    tw_add_energy(result, chip);
    return TW_OK;
}
