#include "compat/scalesim/traces.h"

#include "base/decimal.h"
#include "base/text.h"
#include "compat/scalesim/calc_reads.h"
#include "compat/scalesim/set_order.h"
#include "compat/scalesim/timeline.h"

#include <string.h>

#define MAX_ENTRIES (INT64_C(1) << 33)

enum { FLUSH_BYTES = 1 << 16 };

typedef struct {
    tw_arena *arena;
    const tw_ss_folding *folding;
    tw_ss_demand demand;
    int64_t *asked; /* at the latest step */
    bool as_reals;
    tw_text text;
    tw_outputs *outputs;
    tw_error *err;
    tw_status status;
} trace;

static void flush(trace *t) {
    if (t->status == TW_OK)
        t->status = tw_outputs_append(t->outputs, t->text.bytes, t->text.length, t->err);
    t->text.length = 0;
}

/* `before` is a separator, or 0. */
static void put_number(trace *t, char before, int64_t number) {
    char cell[TW_LONGEST_DECIMAL + sizeof ",.0"], *end = cell;
    if (before)
        *end++ = before;
    end = tw_put_decimal(end, number);
    if (t->as_reals)
        end = mempcpy(end, ".0", 2);
    tw_append(&t->text, cell, (size_t)(end - cell));
}

static void put_addresses(trace *t, const int64_t *addresses, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        put_number(t, ',', addresses[i] + (addresses[i] < 0 ? 0 : t->demand.buffer->offset));
}

static void put_padding(trace *t, int64_t value, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        put_number(t, ',', value);
}

static void end_row(trace *t) {
    tw_append(&t->text, "\n", 1);
    if (t->text.length >= FLUSH_BYTES)
        flush(t);
}

static void trace_sram(trace *t) {
    tw_ss_timeline *timeline = tw_ss_timeline_create(t->arena, t->folding);
    for (int64_t step = 0; step < t->folding->steps && t->status == TW_OK; step++) {
        tw_ss_timeline_serve(timeline, step);
        tw_ss_step_addresses(&t->demand, step, t->asked);
        put_number(t, 0, timeline->served[t->demand.operand]);
        put_addresses(t, t->asked, t->demand.ports);
        end_row(t);
    }
}

/* Output words leave in the order in which they came. */
typedef struct {
    trace *trace;
    int64_t next_step, pe;
} output_cursor;

static void put_written_line(void *context, int64_t cycle, int64_t words) {
    output_cursor *cursor = context;
    trace *t = cursor->trace;
    put_number(t, 0, cycle);
    for (int64_t left = words; left > 0; cursor->pe = (cursor->pe + 1) % t->demand.pes) {
        if (cursor->pe == 0)
            tw_ss_step_addresses(&t->demand, cursor->next_step++, t->asked);
        if (t->asked[cursor->pe] != TW_SS_BLANK) {
            put_addresses(t, &t->asked[cursor->pe], 1);
            left--;
        }
    }
    put_padding(t, TW_SS_BLANK, t->demand.buffer->width - words);
    end_row(t);
}

static void trace_writes(trace *t) {
    output_cursor cursor = {.trace = t};
    tw_ss_timeline *timeline = tw_ss_timeline_create(t->arena, t->folding);
    timeline->writes.on_line = put_written_line;
    timeline->writes.context = &cursor;
    for (int64_t step = 0; step < t->folding->steps && t->status == TW_OK; step++)
        tw_ss_timeline_serve(timeline, step);
    if (t->status == TW_OK)
        tw_ss_writes_finish(&timeline->writes, timeline->served[TW_SS_OFMAP]);
}

/* The first `count` cells of the fetch stream, blanks included. */
static int64_t *stream_start(trace *t, int64_t rows, int64_t count) {
    const tw_ss_demand *d = &t->demand;
    int64_t *cells = TW_NEW(t->arena, int64_t, count), filled = 0;
    for (int64_t slot = 0; filled < tw_min(count, rows * d->pes); slot++) {
        int64_t pe = slot % d->pes, row = slot / d->pes - d->skew * pe;
        int64_t across = row / d->length * d->pes + pe;
        if (row >= 0 && row < rows)
            cells[filled++] =
                across < d->breadth ? tw_ss_address(d, across, row % d->length) : TW_SS_BLANK;
    }
    while (filled < count)
        cells[filled++] = TW_SS_BLANK;
    return cells;
}

/* SCALE-Sim lists the same lines, those after the first fetch, for every later one. */
static void trace_user_reads(trace *t, const tw_ss_accesses *dram) {
    const tw_ss_demand *d = &t->demand;
    int64_t width = d->buffer->width, lines = tw_ss_first_fetch_lines(d);
    int64_t rows = tw_ceil_div(d->breadth, d->pes) * d->length;
    int64_t stream_lines = tw_ceil_div(rows * d->pes, width);
    const int64_t *cells = stream_start(t, rows, tw_min(stream_lines, 2 * lines + 1) * width);
    /* Where half the buffer ends inside a line, two fetches share that line's columns. */
    int64_t shared = lines * width > d->buffer->words / 2 ? d->buffer->words / 2 % width : 0;
    for (int64_t cycle = dram->start; cycle <= dram->stop && t->status == TW_OK; cycle++) {
        bool is_first = cycle < 0;
        int64_t n = is_first ? cycle + lines : cycle % (lines + 1) - 1;
        if (n < 0)
            continue;
        int64_t line = is_first ? n : (lines + !shared + n) % stream_lines;
        int64_t to = shared && n == lines - 1 ? shared : width;
        int64_t from = !is_first && n == 0 ? shared : 0;
        put_number(t, 0, cycle);
        put_padding(t, TW_SS_BLANK, from);
        put_addresses(t, cells + line * width + from, to - from);
        put_padding(t, TW_SS_BLANK, width - to);
        end_row(t);
    }
}

/* CALC mode spreads each batch over the cycles in which the batch before it was asked for. */
typedef struct {
    tw_ss_calc_buffer words;
    int64_t from, to; /* cycles, both included */
    bool is_first, is_measuring;
    int64_t widest;
} calc_batch;

static void put_batch(trace *t, calc_batch *batch) {
    int64_t unit = tw_ss_calc_unit(t->demand.buffer), offset = t->demand.buffer->offset;
    int64_t *addresses = batch->words.batch, count = batch->words.count;
    int64_t cycles = tw_max(batch->to - batch->from + 1, 1);
    int64_t width =
        batch->is_first ? t->demand.buffer->width : tw_ceil_div(tw_round_up(count, unit), cycles);
    batch->widest = tw_max(batch->widest, width);
    if (batch->is_measuring)
        return;
    for (int64_t i = 0; i < count; i++)
        addresses[i] += offset;
    for (int64_t i = 0; i < count; i += unit)
        tw_ss_put_in_set_order(t->arena, addresses + i, tw_min(unit, count - i));
    for (int64_t row = 0; row < cycles; row++) {
        put_number(t, 0, batch->to - cycles + 1 + row);
        for (int64_t i = row * width; i < (row + 1) * width; i++)
            put_number(t, ',', i < count ? addresses[i] : TW_SS_BLANK);
        put_padding(t, 1, batch->widest - width); /* SCALE-Sim pads narrow rows with ones */
        end_row(t);
    }
}

static void replay_batches(trace *t, calc_batch *batch) {
    tw_ss_timeline *timeline = tw_ss_timeline_create(t->arena, t->folding);
    for (int64_t step = 0; step < t->folding->steps && t->status == TW_OK; step++) {
        tw_ss_timeline_serve(timeline, step);
        tw_ss_step_addresses(&t->demand, step, t->asked);
        for (int64_t port = 0; port < t->demand.ports; port++)
            if (tw_ss_calc_buffer_read(&batch->words, t->asked[port])) {
                put_batch(t, batch);
                batch->from = batch->to + 1;
                batch->to = timeline->now + 1;
                batch->words.count = 0;
                batch->is_first = false;
            }
    }
    put_batch(t, batch);
}

/* Every row is as wide as the widest, which takes a first replay to find. */
static void trace_calc_reads(trace *t, const tw_ss_accesses *dram) {
    const tw_ss_buffer *buffer = t->demand.buffer;
    int64_t first =
        tw_min(tw_round_up(dram->words, tw_ss_calc_unit(buffer)), tw_ss_calc_batch(buffer));
    int64_t widest = 0;
    for (int pass = 0; pass < 2; pass++) {
        calc_batch batch = {.words = tw_ss_calc_buffer_create(t->arena, &t->demand),
                            .from = dram->start,
                            .to = dram->start + tw_ceil_div(first, buffer->width) - 1,
                            .is_first = true,
                            .is_measuring = pass == 0,
                            .widest = widest};
        replay_batches(t, &batch);
        widest = batch.widest;
    }
}

static void trace_dram(trace *t, const tw_ss_accesses *dram) {
    if (t->demand.operand == TW_SS_OFMAP)
        trace_writes(t);
    else if (t->folding->config->user_bandwidth)
        trace_user_reads(t, dram);
    else
        trace_calc_reads(t, dram);
}

static tw_status check_length(int64_t entries, tw_error *err) {
    if (entries <= MAX_ENTRIES)
        return TW_OK;
    return tw_fail(err, TW_UNSUPPORTED,
                   "a trace would have more than the limit of %" PRId64 " addresses; pass '-s N'",
                   MAX_ENTRIES);
}

tw_status tw_ss_check_traces(const tw_ss_folding *folding, tw_error *err) {
    return check_length(folding->steps * tw_max(folding->config->rows, folding->config->cols), err);
}

/* Each operand has its SRAM's trace, then its DRAM's. */
static const char *trace_path(tw_arena *arena, const char *folder, int index) {
    static const char *const names[] = {"IFMAP", "FILTER", "OFMAP"};
    return tw_format(arena, "%s/%s_%s_TRACE.csv", folder, names[index / 2],
                     index % 2 ? "DRAM" : "SRAM");
}

void tw_ss_remove_traces(tw_arena *arena, tw_outputs *outputs, const char *folder, int first) {
    for (bool found = true; found; first++) {
        const char *layer = tw_format(arena, "layer%d", first);
        found = false;
        for (int i = 0; i < 2 * TW_SS_OPERANDS; i++)
            found |= tw_outputs_remove(outputs, folder, trace_path(arena, layer, i));
    }
}

tw_status tw_ss_write_traces(tw_arena *arena, tw_outputs *outputs, const char *folder,
                             const tw_ss_folding *folding, const tw_ss_figures *figures,
                             tw_error *err) {

    for (int i = 0; i < TW_SS_OPERANDS; i++)
        TW_TRY(check_length(tw_max(figures->sram[i].words, figures->dram[i].words), err));
    for (int i = 0; i < 2 * TW_SS_OPERANDS; i++) {
        tw_ss_operand operand = (tw_ss_operand)(i / 2);
        bool is_dram = i % 2;
        tw_arena *scratch = tw_arena_create(arena);
        trace t = {.arena = scratch,
                   .folding = folding,
                   .demand = tw_ss_demand_of(folding, operand),
                   .as_reals = is_dram,
                   .text.arena = scratch,
                   .outputs = outputs,
                   .err = err};
        t.asked = TW_NEW(scratch, int64_t, t.demand.ports);
        const char *path = trace_path(scratch, folder, i);
        TW_TRY(tw_outputs_add(outputs, path, NULL, 0, err));
        if (is_dram)
            trace_dram(&t, &figures->dram[operand]);
        else
            trace_sram(&t);
        flush(&t);
        tw_arena_destroy(scratch);
        TW_TRY(t.status);
    }
    return TW_OK;
}
