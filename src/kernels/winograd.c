#include "kernels/winograd.h"

#include "base/integer.h"
#include "kernels/copy.h"
#include "kernels/product.h"
#include "tensor/byte.h"

#include <math.h>
#include <string.h>

enum {
    TILE = 4, /* of floats; bytes have half */
    PATCH = 6,
    POINTS = PATCH * PATCH,
    MOST_CHANNELS = 1024,
    MOST_UNSIGNED_CHANNELS = (1 << 29) / (9 * 255 * 255), /* so that four times a sum fits int32 */
    LEAST_TILES = 12,      /* with fewer, reading four times the weights takes the longer */
    BATCH_BYTES = 1 << 20, /* of transformed inputs and outputs at a time, unless */
    BATCH_TILES = 48       /* that would be fewer tiles than this */
};

static const float zeros[MOST_CHANNELS];

/* A band is a row of tiles. A batch of bands is transformed, multiplied and transformed back. */
typedef struct {
    tw_product product;
    int y, x, tap_y, tap_x, channel; /* axes */
    const tw_winograd_kernels *kernels;
    int tile, patch, points;
    int64_t height, width, channels, outputs;
    int64_t depth; /* the words that a point's channels take */
    int64_t bands_per_image, band_tiles, bands, batches;
    int64_t input_pitch, output_pitch, weight_pitch; /* words from one point to the next */
    tw_subrange batch;
    float *inputs, *sums, *weights; /* or other words */
} convolution;

static int tap_along(const tw_product *product, int position) {
    const tw_axis_set *terms = &product->terms;
    const int64_t *strides = product->left->strides;
    for (int i = 0; i < terms->rank; i++)
        if (terms->extents[i] == 3 && strides[terms->axes[i]] == strides[position])
            return terms->axes[i];
    return -1;
}

/* Bytes gain nothing where four are multiplied at once. */
static bool choose_kernels(const tw_simd *simd, const tw_contraction *job, convolution *conv) {
    const tw_arithmetic *arithmetic = &conv->product.arithmetic;
    bool has_floats =
        job->a.dtype == TW_F32 && job->b.dtype == TW_F32 && arithmetic->rounded == TW_F32;
    conv->kernels = has_floats              ? &simd->winograd_floats
                    : job->a.dtype == TW_I8 ? &simd->winograd_int8
                                            : &simd->winograd_uint8;
    conv->tile = has_floats ? TILE : TILE / 2;
    conv->patch = conv->tile + 2;
    conv->points = conv->patch * conv->patch;
    return has_floats ||
           (tw_is_byte(job->a.dtype) && tw_is_byte(job->b.dtype) && arithmetic->per_unit == 2);
}

static bool find_axes(const tw_simd *simd, const tw_contraction *job, convolution *conv) {
    const tw_product *product = &conv->product;
    const tw_axis_set *rows = &product->rows, *terms = &product->terms;
    tw_product_of(simd, job, false, &conv->product);
    if (!choose_kernels(simd, job, conv) || product->batch.rank || rows->rank < 2 ||
        product->columns.rank != 1 || terms->rank != 3)
        return false;
    conv->y = rows->axes[rows->rank - 2];
    conv->x = rows->axes[rows->rank - 1];
    conv->tap_y = tap_along(product, conv->y);
    conv->tap_x = tap_along(product, conv->x);
    conv->channel = terms->axes[2];
    return conv->tap_y >= 0 && conv->tap_x >= 0 && conv->tap_y != conv->tap_x &&
           job->a.strides[conv->channel] == 1 &&
           terms->extents[2] % ((int64_t)16 * product->arithmetic.per_unit) == 0;
}

static bool describe(const tw_simd *simd, const tw_contraction *job, convolution *conv) {
    if (!find_axes(simd, job, conv) || tw_box_volume(&job->box, 0, job->box.rank) == 0)
        return false;
    conv->height = job->box.extents[conv->y];
    conv->width = job->box.extents[conv->x];
    conv->channels = job->box.extents[conv->channel];
    conv->depth = conv->channels / conv->product.arithmetic.per_unit;
    conv->outputs = conv->product.columns.count;
    conv->bands_per_image = tw_ceil_div(conv->height, conv->tile);
    conv->band_tiles = tw_ceil_div(conv->width, conv->tile);
    conv->bands = conv->product.rows.count / conv->height / conv->width * conv->bands_per_image;
    int64_t tiles = conv->bands * conv->band_tiles;
    int64_t tile_bytes = conv->points * (conv->depth + conv->outputs) * (int64_t)sizeof(float);
    conv->batches = tw_max(1, tiles / tw_max(BATCH_TILES, BATCH_BYTES / tile_bytes));
    conv->batches = tw_min(conv->batches, conv->bands);
    int64_t most = tw_ceil_div(conv->bands, conv->batches) * conv->band_tiles;
    /* An odd number of cache lines apart, so that the points do not evict one another. */
    conv->input_pitch = most * conv->depth | 16;
    conv->output_pitch = most * conv->outputs | 16;
    conv->weight_pitch = conv->depth * tw_round_up(conv->outputs, conv->product.arithmetic.panel);
    return conv->outputs % 16 == 0 &&
           conv->channels <= (job->b.dtype == TW_U8 ? MOST_UNSIGNED_CHANNELS : MOST_CHANNELS) &&
           tiles >= LEAST_TILES &&
           tiles * conv->points * (conv->tile == TILE ? 4 : 3) <= 18 * conv->product.rows.count &&
           (conv->tile * conv->width + 1) * conv->outputs * (int64_t)sizeof(float) <=
               TW_CONTRACTION_SCRATCH;
}

bool tw_winograd_suits(const tw_cpu *cpu, const tw_contraction *job, tw_winograd_needs *needs) {
    convolution conv;
    if (!describe(cpu->simd, job, &conv))
        return false;
    needs->weights = conv.points * conv.weight_pitch * (int64_t)sizeof(float);
    needs->workspace =
        conv.points * (conv.input_pitch + conv.output_pitch) * (int64_t)sizeof(float);
    return true;
}

/* Gives the layout of tw_contract_pack: [point][panel][word of channels][column]. */
static void transform_panels(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const convolution *conv = context;
    const tw_operand *b = conv->product.right;
    const tw_arithmetic *arithmetic = &conv->product.arithmetic;
    int64_t panel = arithmetic->panel, length = conv->depth * panel, each = arithmetic->per_unit;
    int64_t step = b->strides[conv->product.columns.axes[0]], pitch = length + 16;
    float *gathered = (float *)thread->contraction_scratch;
    tw_operand taps = {
        gathered, arithmetic->factor, {3 * pitch * each, pitch * each, panel * each, each, 1}};
    for (int64_t i = first; i < end; i++) {
        tw_box box = {5, {3, 3, conv->depth, panel, each}};
        if (conv->outputs < (i + 1) * panel) {
            tw_fill(thread, &box, &taps, (tw_scalar){0});
            box.extents[3] = conv->outputs - i * panel;
        }
        tw_copy(thread, &box, &taps,
                &(tw_operand){tw_element_at(b->data, b->dtype, i * panel * step),
                              b->dtype,
                              {b->strides[conv->tap_y], b->strides[conv->tap_x],
                               b->strides[conv->channel] * each, step, b->strides[conv->channel]}});
        void *from[9], *to[POINTS];
        for (int tap = 0; tap < 9; tap++)
            from[tap] = gathered + tap * pitch;
        for (int point = 0; point < conv->points; point++)
            to[point] = conv->weights + point * conv->weight_pitch + i * length;
        conv->kernels->weights(length, to, from);
    }
}

void tw_winograd_weights(tw_cpu *cpu, const tw_contraction *job, void *weights) {
    convolution conv;
    describe(cpu->simd, job, &conv);
    conv.weights = weights;
    tw_share_range(cpu, tw_ceil_div(conv.outputs, conv.product.arithmetic.panel),
                   conv.points * conv.weight_pitch, transform_panels, &conv);
}

/* A band's output positions, counted over the product's rows. */
static tw_subrange positions_of(const convolution *conv, int64_t band) {
    int64_t image = band / conv->bands_per_image, y = band % conv->bands_per_image * conv->tile;
    return (tw_subrange){(image * conv->height + y) * conv->width,
                         tw_min(conv->tile, conv->height - y) * conv->width};
}

static void transform_inputs(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    (void)thread;
    const convolution *conv = context;
    const tw_operand *a = conv->product.left;
    for (int64_t band = first; band < end; band++) {
        tw_subrange positions = positions_of(conv, conv->batch.first + band);
        int64_t start = tw_axis_set_offset(&conv->product.rows, a, positions.first);
        int64_t height = positions.count / conv->width + 2;
        for (int64_t x = 0; x < conv->width; x += conv->tile) {
            void *from[POINTS], *to[POINTS];
            float *tile = conv->inputs + (band * conv->band_tiles + x / conv->tile) * conv->depth;
            for (int i = 0, point = 0; i < conv->patch; i++) {
                for (int j = 0; j < conv->patch; j++, point++) {
                    int64_t at = start + i * a->strides[conv->y] + (x + j) * a->strides[conv->x];
                    bool inside = i < height && x + j < conv->width + 2;
                    from[point] = inside ? tw_element_at(a->data, a->dtype, at) : (void *)zeros;
                    to[point] = tile + point * conv->input_pitch;
                }
            }
            conv->kernels->input(conv->depth, to, from);
        }
    }
}

/* Undoes the transform of three taps, from its points 0, 1, 2 and 5. */
static void recover_line(float *taps, int64_t step, const float *points, int64_t pitch) {
    taps[0] = 4 * points[0];
    taps[step] = 3 * (points[2 * pitch] - points[pitch]);
    taps[2 * step] = points[5 * pitch];
}

static void recover_taps(const convolution *conv, int64_t channel, int64_t output, float *taps) {
    int64_t panel = conv->product.arithmetic.panel;
    const float *points =
        conv->weights + (output / panel * conv->channels + channel) * panel + output % panel;
    float halfway[3 * PATCH];
    for (int j = 0; j < PATCH; j++)
        recover_line(halfway + j, PATCH, points + j * conv->weight_pitch,
                     PATCH * conv->weight_pitch);
    for (int64_t i = 0; i < 3; i++)
        recover_line(taps + 3 * i, 1, halfway + i * PATCH, 1);
}

/* The transforms spread an infinity or a NaN over a tile, so such a tile is summed again directly.
 * One in any input channel shows in every output channel. */
static void mend_tile(const convolution *conv, tw_subrange positions, int64_t x, float *sums) {
    const tw_operand *a = conv->product.left;
    int64_t height = positions.count / conv->width, width = tw_min(TILE, conv->width - x);
    bool is_finite = true;
    for (int64_t i = 0; i < height; i++)
        for (int64_t j = x; j < x + width; j++)
            is_finite &= isfinite(sums[(i * conv->width + j) * conv->outputs]) != 0;
    if (is_finite)
        return;
    for (int64_t i = 0; i < height; i++)
        memset(sums + (i * conv->width + x) * conv->outputs, 0,
               (size_t)(width * conv->outputs) * sizeof *sums);
    int64_t start = tw_axis_set_offset(&conv->product.rows, a, positions.first + x);
    for (int64_t channel = 0; channel < conv->channels; channel++) {
        float patch[PATCH][PATCH] = {{0}}, taps[9];
        for (int64_t i = 0; i < height + 2; i++)
            for (int64_t j = 0; j < width + 2; j++) {
                int64_t at = start + i * a->strides[conv->y] + j * a->strides[conv->x] + channel;
                memcpy(&patch[i][j], tw_element_at(a->data, TW_F32, at), sizeof(float));
            }
        for (int64_t output = 0; output < conv->outputs; output++) {
            recover_taps(conv, channel, output, taps);
            for (int64_t i = 0; i < height; i++)
                for (int64_t j = 0; j < width; j++)
                    for (int tap = 0; tap < 9; tap++)
                        sums[(i * conv->width + x + j) * conv->outputs + output] +=
                            patch[i + tap / 3][j + tap % 3] * taps[tap];
        }
    }
}

static void transform_outputs(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const convolution *conv = context;
    float *sums = (float *)thread->contraction_scratch;
    for (int64_t band = first; band < end; band++) {
        tw_subrange positions = positions_of(conv, conv->batch.first + band);
        for (int64_t x = 0; x < conv->width; x += conv->tile) {
            void *from[POINTS], *to[TILE * TILE];
            float *tile = conv->sums + (band * conv->band_tiles + x / conv->tile) * conv->outputs;
            for (int point = 0; point < conv->points; point++)
                from[point] = tile + point * conv->output_pitch;
            /* Columns past the edge go to a spare position after the band. */
            for (int i = 0; i < conv->tile; i++)
                for (int j = 0; j < conv->tile; j++)
                    to[i * conv->tile + j] =
                        sums + conv->outputs * (x + j < conv->width ? i * conv->width + x + j
                                                                    : conv->tile * conv->width);
            conv->kernels->output(conv->outputs, to, from);
            if (conv->product.arithmetic.sum == TW_F32)
                mend_tile(conv, positions, x, sums);
        }
        tw_product_block block = {0, positions, {0, conv->outputs}};
        tw_finish_block(thread, &conv->product, &block,
                        &(tw_plane){sums, conv->product.arithmetic.sum, conv->outputs, 1});
    }
}

void tw_winograd_run(tw_cpu *cpu, const tw_contraction *job, const void *weights, void *workspace) {
    convolution conv;
    describe(cpu->simd, job, &conv);
    conv.weights = (float *)weights;
    conv.inputs = workspace;
    conv.sums = conv.inputs + conv.points * conv.input_pitch;
    const tw_arithmetic *arithmetic = &conv.product.arithmetic;
    for (int64_t i = 0; i < conv.batches; i++) {
        conv.batch = tw_even_part(conv.bands, 1, conv.batches, i);
        int64_t tiles = conv.batch.count * conv.band_tiles;
        tw_share_range(cpu, conv.batch.count, conv.points * tiles * conv.channels, transform_inputs,
                       &conv);
        tw_contract(cpu,
                    &(tw_contraction){
                        .box = {4, {conv.points, tiles, conv.outputs, conv.channels}},
                        .summed = 1,
                        .a = {conv.inputs,
                              arithmetic->factor,
                              {conv.input_pitch * arithmetic->per_unit, conv.channels, 0, 1}},
                        .b = {NULL, arithmetic->factor, {conv.weight_pitch, 0, 1, conv.outputs}},
                        .c = {conv.sums, arithmetic->sum, {conv.output_pitch, conv.outputs, 1}},
                        .packed_b = weights});
        tw_share_range(cpu, conv.batch.count, conv.points * tiles * conv.outputs, transform_outputs,
                       &conv);
    }
}
