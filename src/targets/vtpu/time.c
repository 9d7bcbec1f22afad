#include "targets/vtpu/time.h"

#include "base/integer.h"
#include "sim/energy.h"
#include "sim/simulate.h"
#include "targets/vtpu/pipeline.h"

#include <math.h>

typedef struct {
    int64_t until;
    int layer;
} horizon;

typedef struct {
    const tw_chip *chip;
    const tw_vtpu_timing *timing;
    tw_result *result;
    tw_vtpu_pipeline pipeline;
    horizon busy[TW_CAUSE_COUNT]; /* until when, and for which layer, each cause holds */
    int64_t charged;              /* the cycles that have a cause already */
    int64_t unit_cycles[TW_VTPU_UNITS], computed_until[TW_VTPU_CORES];
    unsigned *cores_used; /* by layer */
    int launches, barriers;
} timer;

/* A cycle goes to the first cause that holds in it, and otherwise to issue. */
static void charge(timer *t, int issuing_layer) {
    t->busy[TW_CAUSE_WAIT] = (horizon){t->pipeline.now, issuing_layer};
    for (tw_cause cause = 0; cause < TW_CAUSE_COUNT; cause++) {
        int64_t cycles = tw_min(t->busy[cause].until, t->pipeline.now) - t->charged;
        if (cycles <= 0)
            continue;
        tw_tally *tally = &t->result->layers.items[t->busy[cause].layer].tally;
        tally->cycles += cycles;
        tally->cycles_by_cause[cause] += cycles;
        t->charged += cycles;
    }
}

static tw_cause cause_of(const tw_vtpu_instruction *in) {
    if (tw_vtpu_unit_of(in) != TW_VTPU_DMA_UNIT)
        return in->opcode == TW_VTPU_MATMUL ? TW_CAUSE_MATRIX : TW_CAUSE_VECTOR;
    return in->dst_space == TW_VTPU_HBM || in->src_space == TW_VTPU_HBM ? TW_CAUSE_DRAM
                                                                        : TW_CAUSE_LINK;
}

static void count_work(tw_layer_result *layer, const tw_vtpu_instruction *in,
                       const tw_vtpu_footprint *footprint) {
    tw_tally *tally = &layer->tally;
    int64_t copies = tw_max(1, __builtin_popcount(footprint->cores));
    tally->array_operations += copies * in->m * in->n * in->k;
    if (tw_vtpu_formats[in->opcode].operations)
        tally->vector_operations += copies * in->length;
    for (int i = 0; i < footprint->count; i++) {
        const tw_vtpu_range *range = &footprint->ranges[i];
        tw_memory memory = range->space == TW_VTPU_CMEM  ? TW_SHARED
                           : range->space == TW_VTPU_HBM ? TW_DRAM
                                                         : TW_SCRATCHPAD;
        tw_count_traffic(tally, memory, TW_OPERAND_OTHER, i == 0, copies * range->bytes);
        if (tw_vtpu_is_vmem(range->space))
            layer->scratchpad_in_use =
                tw_max(layer->scratchpad_in_use, range->start + range->bytes);
    }
}

static void note_start(timer *t, const tw_vtpu_instruction *in, int unit, int layer) {
    tw_result *result = t->result;
    int64_t start = t->pipeline.started_at[unit], end = t->pipeline.free_at[unit];
    if (end > t->busy[cause_of(in)].until)
        t->busy[cause_of(in)] = (horizon){end, layer};
    t->unit_cycles[unit] += end - start;
    if (unit > 0) {
        int core = (unit - 1) / TW_VTPU_CORE_UNITS;
        t->computed_until[core] = tw_max(t->computed_until[core], end);
        t->cores_used[layer] |= 1U << core;
    }
    if (t->timing->timeline && end > start && result->timeline.count < TW_MOST_ACTIVITIES)
        TW_PUSH(result->arena, result->timeline,
                (tw_activity){unit, layer, start, end - start, 1,
                              tw_vtpu_formats[in->opcode].mnemonic});
}

/* The first launch is in program memory before the clock starts. */
static void start_launch(timer *t, int pc) {
    t->pipeline.now += t->chip->launch_cycles;
    if (t->launches++ > 0)
        t->pipeline.now += tw_vtpu_details_of(t->chip)->program.load_cycles *
                           (tw_vtpu_launch_end(t->timing->program, pc) - pc);
}

static tw_status time_word(timer *t, int pc, int layer, tw_error *err) {
    const tw_vtpu_program *program = t->timing->program;
    tw_vtpu_instruction in;
    tw_vtpu_footprint footprint;
    TW_TRY(tw_vtpu_fetch(t->chip, program, pc, &in, &footprint, err));
    if (pc == 0 || tw_vtpu_opcode_of(program->words[pc - 1]) == TW_VTPU_HALT)
        start_launch(t, pc);
    t->barriers += in.opcode == TW_VTPU_BARRIER;
    unsigned started = tw_vtpu_issue(&t->pipeline, &in, &footprint);
    charge(t, layer);
    for (; started; started &= started - 1)
        note_start(t, &in, __builtin_ctz(started), layer);
    count_work(&t->result->layers.items[layer], &in, &footprint);
    if (t->pipeline.now > INT64_MAX / 8)
        return tw_fail(err, TW_UNSUPPORTED, "the program would take more than 2^60 cycles");
    return TW_OK;
}

static void add_count(tw_result *result, const char *key, const char *label, int64_t count) {
    TW_PUSH(result->arena, result->figures,
            (tw_figure){key, label, "", TW_FIGURE_INTEGER, .integer = count});
}

static void add_units(const timer *t) {
    tw_result *result = t->result;
    tw_result_table table = {.key = "units", .title = "Units"};
    for (int unit = 0; unit < TW_VTPU_UNITS; unit++) {
        int core = (unit - 1) / TW_VTPU_CORE_UNITS, mxu = (unit - 1) % TW_VTPU_CORE_UNITS;
        const char *name = unit == 0            ? "DMA"
                           : mxu < TW_VTPU_MXUS ? tw_format(result->arena, "TC%d MXU %d", core, mxu)
                                                : tw_format(result->arena, "TC%d vector", core);
        if (t->timing->timeline)
            TW_PUSH(result->arena, result->tracks, name);
        const tw_figure cells[] = {
            {"name", "unit", "", TW_FIGURE_TEXT, .text = name},
            {"busy_cycles", "busy", "cycles", TW_FIGURE_INTEGER, .integer = t->unit_cycles[unit]}};
        if (t->unit_cycles[unit] > 0)
            tw_add_row(result->arena, &table, cells, TW_LENGTH(cells));
    }
    TW_PUSH(result->arena, result->tables, table);
}

static void add_totals(const timer *t) {
    tw_result *result = t->result;
    const tw_chip *chip = t->chip;
    /* A multiply-accumulate reads two elements. */
    result->peak_macs = (double)(chip->cores * chip->matrix.count) /
                        (double)(2 * tw_vtpu_details_of(chip)->cycles.access);
    for (int i = 0; i < result->layers.count; i++) {
        tw_tally *tally = &result->layers.items[i].tally;
        if (t->timing->counts_macs)
            tally->macs = tally->array_operations;
        double bytes = (double)(tally->dram_read_bytes + tally->dram_write_bytes);
        tally->bound_cycles =
            (int64_t)fmax((double)tally->macs / result->peak_macs, bytes / result->peak_bytes);
        result->layers.items[i].cores = __builtin_popcount(t->cores_used[i]);
        tw_tally_add(&result->total, tally);
    }
    result->compute_cycles = tw_mean_compute_cycles(t->computed_until, TW_VTPU_CORES);
}

tw_status tw_vtpu_time(const tw_chip *chip, const tw_vtpu_timing *timing, tw_result *result,
                       tw_error *err) {
    timer t = {chip, timing, result, .pipeline = {.chip = chip},
               .cores_used = TW_NEW(result->arena, unsigned, result->layers.count)};
    int pc = 0;
    for (int i = 0; i < timing->stretch_count; i++)
        for (; pc < timing->stretches[i].end; pc++)
            TW_TRY(time_word(&t, pc, timing->stretches[i].layer, err));
    add_totals(&t);
    add_count(result, "words", "words", pc);
    add_count(result, "barriers", "barriers", t.barriers);
    add_count(result, "programs", "programs launched", t.launches);
    add_units(&t);
    tw_add_energy(result, chip);
    TW_PUSH(result->arena, result->notes, "conflicts between VMEM's banks are not timed");
    tw_note_full_timeline(result);
    return TW_OK;
}

tw_status tw_vtpu_time_program(tw_arena *arena, const tw_chip *chip, const tw_vtpu_program *program,
                               int words, bool timeline, tw_result *result, tw_error *err) {
    *result = tw_empty_result(arena, chip);
    TW_PUSH(arena, result->layers, (tw_layer_result){.name = "program", .kind = "vTPU"});
    tw_vtpu_timing timing = {program, &(tw_vtpu_stretch){0, words}, 1, timeline, true};
    return tw_vtpu_time(chip, &timing, result, err);
}
