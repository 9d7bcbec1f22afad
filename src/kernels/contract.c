/* A product is cut into blocks of rows and columns, which threads share. Within a block, a span of
 * the left rows stays in the second-level cache while each panel of the right passes over
 * it. Operands that the panel kernel can read where they lie are not packed. */
#include "kernels/contract.h"

#include "base/integer.h"
#include "kernels/product.h"

enum {
    PITCH_PADDING = 16,  /* keeps the rows of a scratch block out of one another's cache sets */
    FEW_ROWS = 12,       /* too few to repay packing the right operand */
    STREAMED_TERMS = 32, /* rows of such an operand that are read side by side */
    MANY_COLUMNS = 96,   /* enough to repay transposing the left operand */
    LEAST_SHARED_MACS = 1 << 19,
    PANELS_BYTES = 7 << 18,
    SMALL_BYTE_TERMS = 1024 /* so that a panel takes half of the first-level cache */
};

typedef struct {
    int64_t packed_block; /* whose columns `panels` holds for every term, or -1 */
    int64_t left_rows[TW_BLOCK_ROWS], sum_rows[TW_BLOCK_ROWS], to_rows[TW_BLOCK_ROWS];
    int64_t addend_rows[TW_BLOCK_ROWS], runs[TW_BLOCK_TERMS];
    tw_large_word large[TW_BLOCK_ROWS * SMALL_BYTE_TERMS / 4];
    _Alignas(64) int64_t sums[TW_BLOCK_ROWS * (TW_BLOCK_COLUMNS + PITCH_PADDING)];
    _Alignas(64) char rows[TW_BLOCK_ROWS * sizeof(float) * (TW_BLOCK_TERMS + 2 * PITCH_PADDING)];
    _Alignas(64) char panels[PANELS_BYTES];
} scratch;
_Static_assert(TW_BLOCK_ROWS % TW_SMALL_TILE_ROWS == 0, "a block has room for whole tiles");
_Static_assert(sizeof(scratch) <= TW_CONTRACTION_SCRATCH, "the scratch memory is too small");
_Static_assert(sizeof(float) * TW_BLOCK_COLUMNS * (TW_BLOCK_TERMS + 16) <= PANELS_BYTES,
               "a span's panels must fit");

typedef enum { PACKED_AHEAD, PACKED_PER_BLOCK, PACKED_PER_SPAN, IN_PLACE } right_source;

typedef struct {
    tw_product product;
    bool packs_left;
    right_source right;
    tw_run run;    /* of terms, in the left operand as the kernel reads it */
    int64_t terms; /* the most in a span */
    int64_t row_blocks, column_blocks;
} schedule;

static bool is_usable(const tw_product *product, const tw_operand *operand) {
    return operand->dtype == TW_F32 && product->arithmetic.rounded == TW_F32;
}

/* Rows of int16 that are words of pairs as they lie, as those of Winograd's transform are. */
static bool holds_pairs(const tw_product *product, tw_run run) {
    const tw_operand *left = product->left;
    bool holds = left->dtype == TW_I16 && product->arithmetic.factor == TW_I16 && run.step == 1 &&
                 run.length == product->terms.count && run.length % 2 == 0;
    for (int i = 0; i < product->rows.rank; i++)
        holds &= left->strides[product->rows.axes[i]] % 2 == 0;
    return holds;
}

static void choose_sources(schedule *plan) {
    const tw_product *product = &plan->product;
    int64_t terms = product->terms.count;
    plan->run = tw_axis_set_run(&product->terms, product->left);
    plan->packs_left = !(is_usable(product, product->left) || holds_pairs(product, plan->run)) ||
                       terms == 0 ||
                       (plan->run.step != 1 && product->columns.count >= MANY_COLUMNS);
    if (plan->packs_left)
        plan->run = (tw_run){terms, 1};
    plan->terms =
        TW_BLOCK_TERMS * (int64_t)sizeof(float) / tw_dtypes[product->arithmetic.factor].size;
    if (product->arithmetic.takes_large_words)
        plan->terms = SMALL_BYTE_TERMS;
    if (product->job->packed_b) {
        plan->right = PACKED_AHEAD;
    } else if (product->rows.count <= FEW_ROWS && is_usable(product, product->right) &&
               tw_holds_vectors(product, product->right, TW_F32) &&
               tw_axis_set_run(&product->terms, product->right).length == terms) {
        plan->right = IN_PLACE;
        plan->terms = product->columns.count > 64 ? STREAMED_TERMS : plan->terms;
    } else {
        /* Narrow blocks spare packing the right again, but the left is read once for each. */
        int64_t least = tw_min(product->columns.count, plan->packs_left ? 64 : 32);
        int64_t bytes = tw_panel_bytes(&product->arithmetic, terms) *
                        tw_ceil_div(least, product->arithmetic.panel);
        bool reused = product->rows.count > TW_BLOCK_ROWS && terms > 0;
        plan->right = reused && bytes <= PANELS_BYTES ? PACKED_PER_BLOCK : PACKED_PER_SPAN;
    }
}

/* Blocks are as large as the caches allow, then split until the threads can share them evenly. */
static void choose_blocks(schedule *plan, int64_t threads) {
    const tw_product *product = &plan->product;
    int64_t rows = product->rows.count, columns = product->columns.count;
    int64_t panel = product->arithmetic.panel, widest = TW_BLOCK_COLUMNS;
    if (plan->right == PACKED_PER_BLOCK)
        widest =
            tw_min(widest, PANELS_BYTES /
                               tw_panel_bytes(&product->arithmetic, product->terms.count) * panel);
    plan->row_blocks = tw_ceil_div(rows, TW_BLOCK_ROWS);
    plan->column_blocks = tw_ceil_div(columns, widest);
    for (;;) {
        int64_t blocks = product->batch.count * plan->row_blocks * plan->column_blocks;
        if (threads == 1 || blocks >= 8 * threads ||
            (blocks % threads == 0 && blocks >= 2 * threads))
            return;
        bool can_split_rows = rows >= 4 * TW_TILE_ROWS * (plan->row_blocks + 1);
        bool can_split_columns = columns >= panel * (plan->column_blocks + 1);
        bool wide = 2 * columns / plan->column_blocks >= rows / plan->row_blocks;
        if (can_split_columns && (wide || !can_split_rows))
            plan->column_blocks++;
        else if (can_split_rows)
            plan->row_blocks++;
        else
            return;
    }
}

/* Whole runs, or an even part of one. */
static tw_subrange next_terms(const schedule *plan, int64_t first) {
    int64_t length = plan->run.length, left = plan->product.terms.count - first;
    if (left <= plan->terms && left <= length)
        return (tw_subrange){first, left};
    if (length <= plan->terms) {
        int64_t runs = left / length, spans = tw_ceil_div(runs, plan->terms / length);
        return (tw_subrange){first, tw_ceil_div(runs, spans) * length};
    }
    left = length - first % length;
    int64_t even = tw_ceil_div(left, tw_ceil_div(left, plan->terms));
    return (tw_subrange){first, tw_min(left, tw_round_up(even, 16))};
}

static void *batch_start(const tw_product *product, const tw_operand *operand, int64_t batch) {
    return tw_element_at(operand->data, operand->dtype,
                         tw_axis_set_offset(&product->batch, operand, batch));
}

static void *panel_start(const tw_product *product, const tw_operand *operand, int64_t batch,
                         int64_t column) {
    if (!operand)
        return NULL;
    return tw_element_at(batch_start(product, operand, batch), operand->dtype,
                         tw_axis_set_offset(&product->columns, operand, column));
}

static void space_rows(int64_t *rows, int64_t count, int64_t pitch) {
    for (int64_t r = 0; r < count; r++)
        rows[r] = r * pitch;
}

static void prepare_left(const schedule *plan, scratch *own, const tw_product_block *block,
                         tw_subrange terms, tw_panel_product *call) {
    const tw_product *product = &plan->product;
    call->runs = own->runs;
    call->a_step = plan->run.step;
    if (plan->packs_left) {
        call->run_count = 1;
        call->run_length = tw_ceil_div(terms.count, product->arithmetic.per_unit);
        int64_t pitch = tw_round_up(call->run_length, 16) | PITCH_PADDING;
        own->runs[0] = 0;
        space_rows(own->left_rows, block->rows.count, pitch);
        tw_pack_rows(product, block, terms, own->rows, pitch);
        call->a = (tw_rows){own->rows, own->left_rows};
        return;
    }
    int halves = product->arithmetic.per_unit == 2; /* the kernel counts words */
    call->run_length = tw_min(plan->run.length, terms.count);
    call->run_count = terms.count / call->run_length;
    for (int64_t i = 0; i < call->run_count; i++)
        own->runs[i] = tw_axis_set_offset(&product->terms, product->left,
                                          terms.first + i * call->run_length) >>
                       halves;
    call->run_length >>= halves;
    call->a = (tw_rows){batch_start(product, product->left, block->batch), own->left_rows};
}

typedef struct {
    const char *first;
    int64_t apart; /* in bytes */
} panel_series;

static panel_series prepare_right(const schedule *plan, scratch *own, const tw_product_block *block,
                                  tw_subrange terms) {
    const tw_product *product = &plan->product;
    const tw_arithmetic *arithmetic = &product->arithmetic;
    int64_t whole = tw_panel_bytes(arithmetic, product->terms.count);
    int64_t skipped = tw_panel_bytes(arithmetic, terms.first);
    if (plan->right == PACKED_AHEAD) {
        int64_t before = block->batch * tw_ceil_div(product->columns.count, arithmetic->panel) +
                         block->columns.first / arithmetic->panel;
        return (panel_series){(const char *)product->job->packed_b + before * whole + skipped,
                              whole};
    }
    if (plan->right != PACKED_PER_SPAN)
        return (panel_series){own->panels + (plan->right == IN_PLACE ? 0 : skipped), whole};
    int64_t apart = tw_panel_bytes(arithmetic, terms.count) + 64;
    tw_pack_panels(product, block, terms, own->panels, apart);
    return (panel_series){own->panels, apart};
}

static void multiply_span(const schedule *plan, scratch *own, const tw_product_block *block,
                          tw_subrange terms) {
    const tw_product *product = &plan->product;
    const tw_arithmetic *arithmetic = &product->arithmetic;
    const tw_direct_output *direct = &product->direct;
    bool first = terms.first == 0, last = terms.first + terms.count == product->terms.count;
    tw_panel_product call = {.rows = block->rows.count, .b_step = arithmetic->panel};
    prepare_left(plan, own, block, terms, &call);
    const tw_small_byte_kernels *small = &product->simd->small_bytes;
    int64_t large = arithmetic->takes_large_words ? small->take(&call, own->large) : 0;
    panel_series panels = prepare_right(plan, own, block, terms);
    if (plan->right == IN_PLACE)
        call.b_step = tw_axis_set_run(&product->terms, product->right).step;
    call.b = panels.first;
    for (int64_t c = 0; c < block->columns.count; c += arithmetic->panel) {
        int64_t column = block->columns.first + c;
        const char *next = (const char *)call.b + panels.apart;
        call.columns = tw_min(arithmetic->panel, block->columns.count - c);
        call.upcoming = c + call.columns < block->columns.count ? next
                        : last ? next - tw_panel_bytes(arithmetic, terms.first)
                               : panels.first + tw_panel_bytes(arithmetic, terms.count);
        if (plan->right == IN_PLACE) {
            call.b = tw_element_at(panel_start(product, product->right, block->batch, column),
                                   TW_F32, terms.first * call.b_step);
            call.upcoming = NULL;
        }
        call.from = call.to =
            (tw_rows){(char *)own->sums + c * arithmetic->unit_bytes, own->sum_rows};
        if (first)
            call.from =
                (tw_rows){panel_start(product, direct->from, block->batch, column), own->to_rows};
        if (last && direct->to) {
            call.to =
                (tw_rows){panel_start(product, direct->to, block->batch, column), own->to_rows};
            call.offset = panel_start(product, direct->offset, block->batch, column);
            call.scale = panel_start(product, direct->scale, block->batch, column);
            call.bias = panel_start(product, direct->bias, block->batch, column);
            call.addend = (tw_rows){panel_start(product, direct->addend, block->batch, column),
                                    own->addend_rows};
            call.bounds = direct->bounded ? direct->bounds : NULL;
        }
        arithmetic->multiply(&call);
        if (large)
            small->add(&call, own->large, large);
        call.b = next;
    }
}

static void multiply_block(const schedule *plan, tw_cpu *thread, const tw_product_block *block) {
    const tw_product *product = &plan->product;
    const tw_direct_output *direct = &product->direct;
    scratch *own = (scratch *)thread->contraction_scratch;
    int64_t pitch = tw_round_up(block->columns.count, TW_MOST_PANEL_COLUMNS) + PITCH_PADDING;
    space_rows(own->sum_rows, block->rows.count, pitch);
    if (!plan->packs_left)
        tw_axis_set_offsets(&product->rows, product->left, block->rows, own->left_rows);
    for (int64_t r = 0;
         !plan->packs_left && product->arithmetic.per_unit == 2 && r < block->rows.count; r++)
        own->left_rows[r] /= 2;
    if (direct->to)
        tw_axis_set_offsets(&product->rows, direct->to, block->rows, own->to_rows);
    if (direct->addend)
        tw_axis_set_offsets(&product->rows, direct->addend, block->rows, own->addend_rows);
    int64_t done = 0;
    do {
        tw_subrange terms = next_terms(plan, done);
        multiply_span(plan, own, block, terms);
        done += terms.count;
    } while (done < product->terms.count);
    if (!direct->to)
        tw_finish_block(thread, product, block,
                        &(tw_plane){own->sums, product->arithmetic.sum, pitch, 1});
}

static void multiply_blocks(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const schedule *plan = context;
    const tw_product *product = &plan->product;
    scratch *own = (scratch *)thread->contraction_scratch;
    int64_t tile_rows = product->arithmetic.takes_large_words ? TW_SMALL_TILE_ROWS : TW_TILE_ROWS;
    for (int64_t i = first; i < end; i++) {
        int64_t strip = i / plan->row_blocks, terms = product->terms.count;
        tw_product_block block = {
            strip / plan->column_blocks,
            tw_even_part(product->rows.count, tile_rows, plan->row_blocks, i % plan->row_blocks),
            tw_even_part(product->columns.count, product->arithmetic.panel, plan->column_blocks,
                         strip % plan->column_blocks)};
        if (plan->right == PACKED_PER_BLOCK && own->packed_block != strip) {
            tw_pack_panels(product, &block, (tw_subrange){0, terms}, own->panels,
                           tw_panel_bytes(&product->arithmetic, terms));
            own->packed_block = strip;
        }
        multiply_block(plan, thread, &block);
    }
}

void tw_contract(tw_cpu *cpu, const tw_contraction *job) {
    if (tw_box_volume(&job->box, 0, job->box.rank - job->summed) == 0)
        return;
    schedule plan;
    tw_product_of(cpu->simd, job, !job->packed_b, &plan.product);
    plan.product.direct = tw_direct_output_of(&plan.product);
    int64_t macs = tw_box_volume(&job->box, 0, job->box.rank);
    if (macs * (plan.product.rows.count <= FEW_ROWS ? 4 : 1) < LEAST_SHARED_MACS)
        cpu = cpu->threads;
    int threads = tw_pool_threads(cpu->pool);
    choose_sources(&plan);
    choose_blocks(&plan, threads);
    for (int i = 0; i < threads; i++)
        ((scratch *)cpu->threads[i].contraction_scratch)->packed_block = -1;
    tw_share_range(cpu, plan.product.batch.count * plan.row_blocks * plan.column_blocks, macs,
                   multiply_blocks, &plan);
}
