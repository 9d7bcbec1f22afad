#include "compat/scalesim/figures.h"

#include "compat/scalesim/calc_reads.h"
#include "compat/scalesim/timeline.h"

#define MAX_CYCLES (INT64_C(1) << 60)

/* A step whose cycle is wanted. */
typedef struct {
    int64_t step;
    const int64_t *cycle;
    int64_t *result;
} mark;

typedef TW_LIST(mark) marks;

/* The first or, with a direction of -1, the last. */
static int64_t outer_step_with_words(tw_arena *arena, const tw_ss_demand *demand, int direction) {
    int64_t *addresses = TW_NEW(arena, int64_t, demand->ports);
    int64_t step = direction > 0 ? tw_ss_step_of_word(demand, 0) : demand->folding->steps - 1;
    while (!tw_ss_step_addresses(demand, step, addresses))
        step = direction > 0 || demand->scattered
                   ? step + direction
                   : tw_ss_step_of_word(demand, tw_ss_words_before(demand, step) - 1);
    return step;
}

static tw_status run_timeline(tw_ss_timeline *t, const marks *wanted, int64_t steps,
                              tw_error *err) {
    for (int64_t step = -1; step < steps - 1;) {
        int64_t next = tw_max(tw_ss_timeline_due(t), step + 1);
        for (int i = 0; i < wanted->count; i++)
            if (wanted->items[i].step > step)
                next = tw_min(next, wanted->items[i].step);
        step = next;
        tw_ss_timeline_serve(t, step);
        for (int i = 0; i < wanted->count; i++)
            if (wanted->items[i].step == step)
                *wanted->items[i].result = *wanted->items[i].cycle;
        if (tw_max(t->stalls, tw_max(t->fetches[0].dram.words, t->fetches[1].dram.words)) >
            MAX_CYCLES)
            return tw_fail(err, TW_UNSUPPORTED, "the layer's stalls or DRAM reads pass 2^60");
    }
    return TW_OK;
}

static tw_ss_accesses calc_accesses(const tw_ss_buffer *buffer, tw_ss_calc_reads count,
                                    int64_t first_served, int64_t emptied_at) {
    if (count.last_emptied == TW_SS_NEVER) {
        int64_t fetched = tw_round_up(count.reads, tw_ss_calc_unit(buffer));
        return (tw_ss_accesses){-tw_ceil_div(fetched, buffer->width), -1, count.reads};
    }
    return (tw_ss_accesses){first_served - 1 - tw_ceil_div(tw_ss_calc_batch(buffer), buffer->width),
                            emptied_at + 1, count.reads};
}

static tw_status time_accesses(tw_arena *arena, const tw_ss_folding *f, tw_ss_figures *out,
                               tw_error *err) {
    tw_ss_timeline *t = tw_ss_timeline_create(arena, f);
    bool calc = !f->config->user_bandwidth;
    tw_ss_calc_reads counts[TW_SS_OFMAP] = {0};
    int64_t emptied_at[TW_SS_OFMAP] = {0};
    marks wanted = {0};
    TW_PUSH(arena, wanted, (mark){f->steps - 1, &t->served[TW_SS_OFMAP], &out->cycles});
    for (int i = 0; i < TW_SS_OPERANDS; i++) {
        const tw_ss_demand *demand = &t->demands[i];
        tw_ss_accesses *sram = &out->sram[i];
        sram->words = tw_ss_words_before(demand, f->steps);
        TW_PUSH(arena, wanted,
                (mark){outer_step_with_words(arena, demand, 1), &t->served[i], &sram->start});
        TW_PUSH(arena, wanted,
                (mark){outer_step_with_words(arena, demand, -1), &t->served[i], &sram->stop});
        if (calc && i != TW_SS_OFMAP) {
            counts[i] = tw_ss_count_calc_reads(arena, demand);
            TW_PUSH(arena, wanted, (mark){counts[i].last_emptied, &t->now, &emptied_at[i]});
        }
    }
    TW_TRY(run_timeline(t, &wanted, f->steps, err));
    tw_ss_writes_finish(&t->writes, out->cycles);

    out->stalls = t->stalls;
    out->dram[TW_SS_OFMAP] = t->writes.dram;
    for (int i = 0; i < TW_SS_OFMAP; i++)
        out->dram[i] =
            calc ? calc_accesses(t->demands[i].buffer, counts[i], out->sram[i].start, emptied_at[i])
                 : t->fetches[i].dram;
    out->cycles_with_prefetch = out->dram[TW_SS_OFMAP].stop -
                                tw_min(out->dram[TW_SS_IFMAP].start, out->dram[TW_SS_FILTER].start);
    return TW_OK;
}

/* The weights that row-wise sparsity leaves in one fold. */
static int64_t count_weights(const tw_ss_demand *filter, int64_t row, int64_t rows, int64_t col,
                             int64_t cols) {
    int64_t weights = 0;
    for (int64_t across = col; across < col + cols; across++)
        for (int64_t along = row; along < row + rows; along++)
            weights += tw_ss_address(filter, across, along) != TW_SS_BLANK;
    return weights;
}

/* Added fold by fold, since a closed form would round the last digits differently. */
static void sum_folds(const tw_ss_folding *f, tw_ss_figures *out) {
    const tw_ss_config *config = f->config;
    int64_t streamed = f->extent[f->streamed_axis];
    int64_t length = f->fold_steps + (config->dataflow == TW_DATAFLOW_OS ? 0 : config->cols - 1);
    double cells = (double)(config->rows * config->cols), mapped = 0, busy = 0, reads = 0;
    tw_ss_demand filter = tw_ss_demand_of(f, TW_SS_FILTER);
    double density = (double)f->shape.block / (double)f->shape.kept;
    for (int64_t col = 0; col < f->extent[f->col_axis]; col += config->cols) {
        int64_t cols = tw_min(config->cols, f->extent[f->col_axis] - col);
        for (int64_t row = 0; row < f->extent[f->row_axis]; row += config->rows) {
            int64_t rows = tw_min(config->rows, f->extent[f->row_axis] - row);
            double used = (double)(rows * cols);
            int64_t weights =
                filter.scattered ? count_weights(&filter, row, rows, col, cols) : rows * cols;
            mapped += (double)weights / cells;
            if (config->sparse_format != TW_SS_ELLPACK) /* which alone stores the empty cells */
                out->kept_filter_words -= rows * cols - weights;
            busy += used * (double)streamed / (cells * (double)length);
            reads += (double)(rows * streamed) * density;
        }
    }
    out->mapping_efficiency = mapped / (double)f->folds * 100;
    out->compute_utilisation = busy / (double)f->folds * 100;
    out->sparse_ifmap_reads = reads;
    double macs = (double)f->extent[TW_SS_PIXELS] * (double)f->shape.filters * (double)f->window;
    out->utilisation = out->cycles ? macs * 100 / ((double)out->cycles * cells) : 0;
}

static double count_metadata(const tw_ss_folding *f, int64_t kept_words) {
    if (f->config->sparse_format == TW_SS_CSR)
        return (double)(kept_words + f->window + 1);
    if (f->config->sparse_format == TW_SS_CSC)
        return (double)(kept_words + f->shape.filters + 1);
    int64_t index_bits = 0;
    while (INT64_C(1) << index_bits < f->shape.block)
        index_bits++;
    return (double)(kept_words * index_bits) / 32;
}

tw_status tw_ss_simulate_layer(tw_arena *scratch, const tw_ss_folding *f, tw_ss_figures *out,
                               tw_error *err) {
    *out = (tw_ss_figures){.dense_filter_words = tw_mul_sat(f->window, f->shape.filters),
                           .kept_filter_words = f->extent[TW_SS_DEPTH] * f->shape.filters};
    TW_TRY(time_accesses(scratch, f, out, err));
    if (f->config->dataflow == TW_DATAFLOW_OS) /* SCALE-Sim counts writes that never happen */
        out->sram[TW_SS_OFMAP].words += f->folds * (f->config->rows + f->config->cols);
    if (f->kept_by_filter) /* and here, reads by ports that are idle */
        out->sram[TW_SS_IFMAP].words = f->folds * (f->extent[TW_SS_PIXELS] + f->config->rows - 1) *
                                       f->config->rows * f->config->row_wise_block;
    sum_folds(f, out);
    out->metadata_words = count_metadata(f, out->kept_filter_words);
    return TW_OK;
}
