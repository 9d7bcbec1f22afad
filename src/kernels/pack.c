/* Copying a product's operands into the order and type in which the panel kernels read them. */
#include "kernels/product.h"

#include "base/integer.h"
#include "kernels/plane.h"

#include <string.h>

/* A slab of terms goes to every panel in turn, so that rows of the source are read through. */
enum { SLAB_TERMS = 32, TRANSPOSED_SLAB_TERMS = 256 };

enum { SHORT_RUN = 8, MOST_PICKED = 2 * TW_BLOCK_TERMS };

typedef struct {
    const tw_axis_set *group;
    tw_run run;
} source_side;

typedef struct {
    const tw_product *product;
    const tw_operand *operand;
    int64_t offset;
    source_side down, across;
} source_matrix;

static source_matrix source_of(const tw_product *product, const tw_operand *operand, int64_t batch,
                               const tw_axis_set *down, const tw_axis_set *across) {
    return (source_matrix){product,
                           operand,
                           tw_axis_set_offset(&product->batch, operand, batch),
                           {down, tw_axis_set_run(down, operand)},
                           {across, tw_axis_set_run(across, operand)}};
}

/* How many indices of the span, after the first `done`, lie in one run. */
static int64_t rest_of_run(const source_side *side, tw_subrange span, int64_t done) {
    if (side->run.length == side->group->count)
        return span.count - done;
    return tw_min(span.count - done, side->run.length - (span.first + done) % side->run.length);
}

static inline __attribute__((always_inline)) void
pick(char *to, const char *from, const int64_t *offsets, int64_t count, int64_t size) {
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + offsets[i] * size, size);
}

/* Runs of 4 to 8 bytes, each as two words that may overlap. */
static void pick_byte_runs(char *to, const char *from, const int64_t *offsets, int64_t count,
                           int64_t run) {
    for (int64_t i = 0; i < count; i += run) {
        memcpy(to + i, from + offsets[i], 4);
        memcpy(to + i + run - 4, from + offsets[i] + run - 4, 4);
    }
}

/* Runs shorter than a vector are picked an element at a time, and cast a row at a time. */
static void gather_short_runs(const source_matrix *source, tw_subrange rows, tw_subrange columns,
                              tw_plane to, tw_dtype via) {
    const tw_operand *operand = source->operand;
    int64_t offsets[MOST_PICKED], picked[MOST_PICKED];
    int size = tw_dtypes[operand->dtype].size;
    tw_run run = source->across.run;
    bool has_byte_runs = size == 1 && run.step == 1 && run.length >= 4 &&
                         columns.first % run.length == 0 && columns.count % run.length == 0;
    tw_axis_set_offsets(source->across.group, operand, columns, offsets);
    for (int64_t r = 0; r < rows.count; r++) {
        const char *row = tw_element_at(
            operand->data, operand->dtype,
            source->offset + tw_axis_set_offset(source->down.group, operand, rows.first + r));
        if (has_byte_runs)
            pick_byte_runs((char *)picked, row, offsets, columns.count, run.length);
        else if (size == 1)
            pick((char *)picked, row, offsets, columns.count, 1);
        else if (size == 2)
            pick((char *)picked, row, offsets, columns.count, 2);
        else
            pick((char *)picked, row, offsets, columns.count, 4);
        tw_copy_plane(source->product->simd, (tw_plane_size){1, columns.count},
                      tw_plane_at(&to, r, 0), via, (tw_plane){picked, operand->dtype, 0, 1});
    }
}

static void gather(const source_matrix *source, tw_subrange rows, tw_subrange columns,
                   tw_plane to) {
    const tw_operand *operand = source->operand;
    tw_dtype via = source->product->arithmetic.rounded;
    tw_plane from = {NULL, operand->dtype, source->down.run.step, source->across.run.step};
    if (to.dtype == TW_I32)
        via = TW_I32;
    if (source->across.run.length < SHORT_RUN && columns.count >= 4 * SHORT_RUN &&
        columns.count <= MOST_PICKED && tw_fits_word(operand->dtype)) {
        gather_short_runs(source, rows, columns, to, via);
        return;
    }
    tw_plane_size area;
    for (int64_t r = 0; r < rows.count; r += area.rows) {
        area.rows = rest_of_run(&source->down, rows, r);
        int64_t row =
            source->offset + tw_axis_set_offset(source->down.group, operand, rows.first + r);
        for (int64_t c = 0; c < columns.count; c += area.columns) {
            area.columns = rest_of_run(&source->across, columns, c);
            int64_t column = tw_axis_set_offset(source->across.group, operand, columns.first + c);
            from.data = tw_element_at(operand->data, operand->dtype, row + column);
            tw_copy_plane(source->product->simd, area, tw_plane_at(&to, r, c), via, from);
        }
    }
}

void tw_pack_rows(const tw_product *product, const tw_product_block *block, tw_subrange terms,
                  void *to, int64_t pitch) {
    const tw_arithmetic *arithmetic = &product->arithmetic;
    source_matrix source =
        source_of(product, product->left, block->batch, &product->rows, &product->terms);
    tw_plane rows = {to, arithmetic->factor, pitch * arithmetic->per_unit, 1};
    gather(&source, block->rows, terms, rows);
    int64_t spare = -terms.count & (arithmetic->per_unit - 1);
    for (int64_t r = 0; spare && r < block->rows.count; r++)
        memset(tw_plane_element(&rows, r, terms.count), 0, tw_dtype_bytes(rows.dtype, spare));
}

static void pack_slab(const source_matrix *source, tw_subrange terms, tw_subrange columns,
                      char *to) {
    const tw_arithmetic *arithmetic = &source->product->arithmetic;
    int64_t panel = arithmetic->panel;
    if (arithmetic->per_unit == 1) {
        if (columns.count < panel)
            memset(to, 0, tw_panel_bytes(arithmetic, terms.count));
        gather(source, terms, columns, (tw_plane){to, arithmetic->factor, panel, 1});
        return;
    }
    int32_t single[TRANSPOSED_SLAB_TERMS * TW_MOST_PANEL_COLUMNS];
    int64_t units = tw_ceil_div(terms.count, arithmetic->per_unit);
    if (columns.count < panel || terms.count % arithmetic->per_unit)
        memset(single, 0, arithmetic->per_unit * units * panel * sizeof *single);
    gather(source, terms, columns, (tw_plane){single, TW_I32, panel, 1});
    source->product->simd->join_rows(units, arithmetic->per_unit, to, single);
}

void tw_pack_panels(const tw_product *product, const tw_product_block *block, tw_subrange terms,
                    char *to, int64_t panel_bytes) {
    const tw_arithmetic *arithmetic = &product->arithmetic;
    source_matrix source =
        source_of(product, product->right, block->batch, &product->terms, &product->columns);
    int64_t slab = source.across.run.step == 1 ? SLAB_TERMS : TRANSPOSED_SLAB_TERMS;
    int64_t panel = arithmetic->panel, panels = tw_ceil_div(block->columns.count, panel);
    int64_t slabs = tw_ceil_div(terms.count, slab);
    for (int64_t i = 0; i < slabs * panels; i++) {
        int64_t k = (slab == SLAB_TERMS ? i / panels : i % slabs) * slab;
        int64_t p = slab == SLAB_TERMS ? i % panels : i / slabs;
        pack_slab(&source, (tw_subrange){terms.first + k, tw_min(slab, terms.count - k)},
                  (tw_subrange){block->columns.first + p * panel,
                                tw_min(panel, block->columns.count - p * panel)},
                  to + p * panel_bytes + tw_panel_bytes(arithmetic, k));
    }
}

typedef struct {
    tw_product product;
    int64_t column_blocks, panel_bytes, panels;
    char *packed;
} packing;

static void pack_blocks(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    (void)thread;
    const packing *all = context;
    const tw_product *product = &all->product;
    int64_t panel = product->arithmetic.panel;
    for (int64_t i = first; i < end; i++) {
        tw_product_block block = {.batch = i / all->column_blocks,
                                  .columns =
                                      tw_even_part(product->columns.count, panel,
                                                   all->column_blocks, i % all->column_blocks)};
        int64_t before = block.batch * all->panels + block.columns.first / panel;
        tw_pack_panels(product, &block, (tw_subrange){0, product->terms.count},
                       all->packed + before * all->panel_bytes, all->panel_bytes);
    }
}

bool tw_packing_pays(const tw_cpu *cpu, const tw_contraction *job) {
    tw_product product;
    tw_product_of(cpu->simd, job, false, &product);
    return 2 * product.columns.count > product.arithmetic.lanes &&
           tw_box_volume(&job->box, 0, job->box.rank) != 0;
}

void *tw_contract_pack(tw_arena *arena, tw_cpu *cpu, const tw_contraction *job) {
    if (!tw_packing_pays(cpu, job))
        return NULL;
    packing all;
    const tw_product *product = &all.product;
    tw_product_of(cpu->simd, job, false, &all.product);
    int64_t columns = product->columns.count, panel = product->arithmetic.panel;
    all.column_blocks = tw_ceil_div(columns, TW_BLOCK_COLUMNS);
    all.panels = tw_ceil_div(columns, panel);
    all.panel_bytes = tw_panel_bytes(&product->arithmetic, product->terms.count);
    int64_t bytes = tw_mul_sat(tw_mul_sat(product->batch.count, all.panels), all.panel_bytes);
    all.packed = tw_alloc(arena, bytes, 1);
    tw_share_range(cpu, product->batch.count * all.column_blocks, bytes, pack_blocks, &all);
    return all.packed;
}
