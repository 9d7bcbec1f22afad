#include "compat/scalesim/demand.h"

#include "compat/scalesim/row_wise.h"

#define MAX_ROW_WISE_FILTERS (INT64_C(1) << 24)
#define MAX_FOLDS (INT64_C(1) << 32)
#define MAX_ACCESSES (INT64_C(1) << 42)
/* Row-wise sparsity is replayed word by word: this is some minutes. */
#define MAX_ROW_WISE_ACCESSES (INT64_C(1) << 35)
#define MAX_INPUT (INT64_C(1) << 34)

/* Each dataflow's axes: over the array's rows, over its columns, and streamed. */
static const tw_ss_axis axes_of[][3] = {
    [TW_DATAFLOW_OS] = {TW_SS_PIXELS, TW_SS_FILTERS, TW_SS_DEPTH},
    [TW_DATAFLOW_WS] = {TW_SS_DEPTH, TW_SS_FILTERS, TW_SS_PIXELS},
    [TW_DATAFLOW_IS] = {TW_SS_DEPTH, TW_SS_PIXELS, TW_SS_FILTERS},
};

static const tw_ss_axis axis_lacked_by[] = {
    [TW_SS_IFMAP] = TW_SS_FILTERS, [TW_SS_FILTER] = TW_SS_PIXELS, [TW_SS_OFMAP] = TW_SS_DEPTH};

static tw_status refuse_size(const char *what, int64_t limit, tw_error *err) {
    return tw_fail(err, TW_UNSUPPORTED, "the layer has more than the limit of %" PRId64 " %s",
                   limit, what);
}

static tw_status thin_rows(tw_arena *arena, tw_ss_folding *f, tw_error *err) {
    int64_t block = f->config->row_wise_block;
    if (f->shape.filters > MAX_ROW_WISE_FILTERS)
        return refuse_size("filters with OptimizedMapping", MAX_ROW_WISE_FILTERS, err);
    f->shape.kept = f->shape.block; /* the topology's n is not used */
    f->extent[TW_SS_DEPTH] = tw_round_up(f->window, 2 * block) / 2;
    f->kept_by_filter =
        tw_ss_draw_kept(arena, (uint32_t)f->config->seed, f->shape.filters, block / 2);
    return TW_OK;
}

tw_status tw_ss_fold(tw_arena *arena, const tw_ss_config *config, const tw_ss_shape *shape,
                     tw_ss_folding *f, tw_error *err) {
    if (tw_mul_sat(shape->height * shape->width, shape->channels) > MAX_INPUT)
        return refuse_size("input words", MAX_INPUT, err);
    const tw_ss_axis *axes = axes_of[config->dataflow];
    *f = (tw_ss_folding){
        .config = config,
        .shape = *shape,
        .out_height = tw_ceil_div(shape->height - shape->filter_height, shape->stride) + 1,
        .out_width = tw_ceil_div(shape->width - shape->filter_width, shape->stride) + 1,
        .window = shape->filter_height * shape->filter_width * shape->channels,
        .row_axis = axes[0],
        .col_axis = axes[1],
        .streamed_axis = axes[2],
    };
    f->extent[TW_SS_PIXELS] = f->out_height * f->out_width;
    f->extent[TW_SS_DEPTH] =
        f->window / shape->block * shape->kept + tw_min(f->window % shape->block, shape->kept);
    f->extent[TW_SS_FILTERS] = shape->filters;
    if (config->row_wise_block)
        TW_TRY(thin_rows(arena, f, err));
    f->row_folds = tw_ceil_div(f->extent[f->row_axis], config->rows);
    f->col_folds = tw_ceil_div(f->extent[f->col_axis], config->cols);
    f->folds = tw_mul_sat(f->row_folds, f->col_folds);
    int64_t loading = config->dataflow == TW_DATAFLOW_OS ? 0 : config->rows;
    f->fold_steps = loading + f->extent[f->streamed_axis] + config->rows + config->cols - 2;
    f->steps = tw_mul_sat(f->folds, f->fold_steps);
    if (f->folds > MAX_FOLDS)
        return refuse_size("folds on this array", MAX_FOLDS, err);
    if (tw_mul_sat(f->steps, tw_max(config->rows, config->cols)) > MAX_ACCESSES)
        return refuse_size("SRAM accesses on this array", MAX_ACCESSES, err);
    int64_t ports = tw_max(config->rows * config->row_wise_block, config->cols);
    if (config->row_wise_block && tw_mul_sat(f->steps, ports) > MAX_ROW_WISE_ACCESSES)
        return refuse_size("SRAM accesses with OptimizedMapping", MAX_ROW_WISE_ACCESSES, err);
    return TW_OK;
}

static bool is_irregular(int64_t input, int64_t filter, int64_t stride) {
    return input > filter && (stride < filter || (input - filter) % stride != 0);
}

tw_ss_demand tw_ss_demand_of(const tw_ss_folding *f, tw_ss_operand operand) {
    const tw_ss_shape *shape = &f->shape;
    int64_t rows = f->config->rows;
    bool stationary = axis_lacked_by[operand] == f->streamed_axis;
    bool by_rows = axis_lacked_by[operand] == f->col_axis;
    tw_ss_demand demand = {
        .folding = f,
        .operand = operand,
        .buffer = &f->config->buffers[operand],
        .across = by_rows ? f->row_axis : f->col_axis,
        .along = stationary ? f->row_axis : f->streamed_axis,
        .pes = by_rows ? rows : f->config->cols,
        .skew = !stationary || operand == TW_SS_OFMAP,
        .irregular = operand == TW_SS_IFMAP &&
                     (is_irregular(shape->height, shape->filter_height, shape->stride) ||
                      is_irregular(shape->width, shape->filter_width, shape->stride)),
    };
    demand.breadth = f->extent[demand.across];
    demand.length = f->extent[demand.along];
    demand.scattered = f->kept_by_filter && operand != TW_SS_OFMAP;
    demand.ports = demand.pes;
    if (demand.scattered && operand == TW_SS_IFMAP) {
        demand.breadth = f->window;
        demand.ports *= f->config->row_wise_block;
    }
    if (f->config->dataflow == TW_DATAFLOW_OS)
        demand.delay = stationary ? f->extent[TW_SS_DEPTH] - 1 : 0;
    else if (!stationary)
        demand.delay = by_rows ? rows : 2 * rows - 1;
    return demand;
}

static tw_ss_patch patch_at(const tw_ss_demand *demand, int64_t col_fold, int64_t row_fold) {
    const tw_ss_folding *f = demand->folding;
    tw_ss_patch patch = {
        .first_step = (col_fold * f->row_folds + row_fold) * f->fold_steps + demand->delay,
        .skew = demand->skew,
        .first_pe = (demand->across == f->row_axis ? row_fold : col_fold) * demand->pes,
        .direction = 1,
        .count = demand->length,
    };
    patch.pes = tw_min(demand->pes, f->extent[demand->across] - patch.first_pe);
    if (demand->along == f->row_axis) { /* shifted through the array, far row first */
        int64_t rows = f->config->rows;
        patch.count = tw_min(rows, demand->length - row_fold * rows);
        patch.first = row_fold * rows + patch.count - 1;
        patch.direction = -1;
        patch.first_step += rows - patch.count;
    }
    return patch;
}

tw_ss_patch tw_ss_patch_of(const tw_ss_demand *demand, int64_t fold) {
    return patch_at(demand, fold / demand->folding->row_folds, fold % demand->folding->row_folds);
}

int64_t tw_ss_patch_words(const tw_ss_patch *patch, int64_t step) {
    int64_t elapsed = tw_max(step - patch->first_step, 0);
    if (!patch->skew)
        return tw_min(elapsed, patch->count) * patch->pes;
    int64_t finished = tw_min(tw_max(elapsed - patch->count + 1, 0), patch->pes);
    int64_t active = tw_max(tw_min(elapsed, patch->pes) - finished, 0);
    return finished * patch->count + active * (elapsed - finished) - active * (active - 1) / 2;
}

static int64_t fold_words(const tw_ss_demand *demand, int64_t col_fold, int64_t row_fold) {
    tw_ss_patch patch = patch_at(demand, col_fold, row_fold);
    return patch.pes * patch.count;
}

/* Only the last fold in each direction is smaller than the others. */
static int64_t column_words(const tw_ss_demand *demand, int64_t col_fold) {
    int64_t last = demand->folding->row_folds - 1;
    return last * fold_words(demand, col_fold, 0) + fold_words(demand, col_fold, last);
}

int64_t tw_ss_words_before(const tw_ss_demand *demand, int64_t step) {
    const tw_ss_folding *f = demand->folding;
    int64_t fold = tw_min(step / f->fold_steps, f->folds - 1);
    int64_t col_fold = fold / f->row_folds, row_fold = fold % f->row_folds;
    tw_ss_patch patch = patch_at(demand, col_fold, row_fold);
    return col_fold * column_words(demand, 0) + row_fold * fold_words(demand, col_fold, 0) +
           tw_ss_patch_words(&patch, step);
}

int64_t tw_ss_step_of_word(const tw_ss_demand *demand, int64_t word) {
    const tw_ss_folding *f = demand->folding;
    int64_t per_column = column_words(demand, 0), col_fold = word / per_column;
    word %= per_column;
    if (col_fold >= f->col_folds || word >= column_words(demand, col_fold))
        return TW_SS_NEVER;
    int64_t per_fold = fold_words(demand, col_fold, 0);
    tw_ss_patch patch = patch_at(demand, col_fold, word / per_fold);
    word %= per_fold;
    /* Skew delays a word by less than one step per PE. */
    int64_t low = patch.first_step + word / patch.pes;
    for (int64_t high = low + patch.skew * patch.pes; low < high;) {
        int64_t middle = (low + high) / 2;
        if (tw_ss_patch_words(&patch, middle + 1) > word)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t tw_ss_address(const tw_ss_demand *demand, int64_t across, int64_t along) {
    const tw_ss_folding *f = demand->folding;
    const tw_ss_shape *shape = &f->shape;
    int64_t at[3] = {0};
    at[demand->across] = across;
    at[demand->along] = along;
    if (demand->operand == TW_SS_OFMAP)
        return at[TW_SS_PIXELS] * shape->filters + at[TW_SS_FILTERS];
    int64_t tap = tw_ss_tap(shape, at[TW_SS_DEPTH]);
    if (demand->operand == TW_SS_FILTER && demand->scattered) {
        int64_t rows = f->config->row_wise_block / 2, place = tap % rows;
        tap = tap / rows * f->config->row_wise_block + place;
        if (place >= f->kept_by_filter[at[TW_SS_FILTERS]] || tap >= f->window)
            return TW_SS_BLANK;
    }
    if (demand->operand == TW_SS_FILTER)
        return at[TW_SS_FILTERS] * f->window + tap;
    int64_t place = tap / shape->channels;
    int64_t y = at[TW_SS_PIXELS] / f->out_width * shape->stride + place / shape->filter_width;
    int64_t x = at[TW_SS_PIXELS] % f->out_width * shape->stride + place % shape->filter_width;
    if (y >= shape->height || x >= shape->width)
        return TW_SS_BLANK;
    return (y * shape->width + x) * shape->channels + tap % shape->channels;
}

bool tw_ss_cell_at(const tw_ss_demand *demand, const tw_ss_patch *patch, int64_t step, int64_t port,
                   tw_ss_cell *cell) {
    int64_t pe = port;
    cell->across = patch->first_pe + port;
    if (demand->ports > demand->pes) {
        int64_t block = demand->folding->config->row_wise_block;
        pe = port / block;
        cell->across = 2 * patch->first_pe + pe / (block / 2) * block + port % block;
    }
    int64_t n = step - patch->first_step - patch->skew * pe;
    cell->along = patch->first + patch->direction * n;
    return cell->across < demand->breadth && n >= 0 && n < patch->count;
}

bool tw_ss_step_addresses(const tw_ss_demand *demand, int64_t step, int64_t *addresses) {
    tw_ss_patch patch = tw_ss_patch_of(demand, step / demand->folding->fold_steps);
    bool any = false;
    for (int64_t port = 0; port < demand->ports; port++) {
        tw_ss_cell cell;
        addresses[port] = tw_ss_cell_at(demand, &patch, step, port, &cell)
                              ? tw_ss_address(demand, cell.across, cell.along)
                              : TW_SS_BLANK;
        any |= addresses[port] != TW_SS_BLANK;
    }
    return any;
}
