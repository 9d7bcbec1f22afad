/* What detectors add to a network: suppression, regions and deformed windows. */
#include "formats/onnx/ops/indexing.h"
#include "formats/onnx/ops/selection.h"
#include "formats/onnx/ops/windows.h"

static tw_id scalar_input(tw_site *s, int input, tw_dtype dtype) {
    return has_input(s, input) ? shaped(s, cast(s, s->in[input], dtype), (tw_type){0})
                               : tw_number(s->b, dtype, 0);
}

static tw_id low_then_high(tw_site *s, tw_id boxes) {
    tw_id first = cut(s, boxes, 2, 0, 2), second = cut(s, boxes, 2, 2, 2);
    if (!tw_attr_int(s, "center_point_box", 0))
        return join(s, combine(s, TW_FN_MIN, first, second), combine(s, TW_FN_MAX, first, second),
                    2);
    tw_id half = times(s, second, 0.5);
    return join(s, subtract(s, first, half), add(s, first, half), 2);
}

static tw_id suppress(tw_site *s) {
    tw_type type = tw_site_ranked(s, s->in[1], 3, "the scores");
    int64_t batch = type.dims[0], classes = type.dims[1], count = type.dims[2];
    tw_type given = tw_site_type(s, s->in[0]);
    tw_require(s, tw_same_shape(&given, &(tw_type){given.dtype, 3, {batch, count, 4}}),
               "boxes %s do not fit scores %s", tw_type_text(s->scratch, &given),
               tw_type_text(s->scratch, &type));
    tw_id most = scalar_input(s, 2, TW_I64), scores = cast(s, s->in[1], TW_F32);
    double known = (double)count;
    tw_site_constant_number(s, most, &known);
    int64_t room = (int64_t)fmax(fmin(known, (double)count), 0), lists = batch * classes;

    scores = RESHAPE(s, scores, lists, count);
    tw_id order = tw_sort(s->b, scores, 1, true);
    tw_id image = with_number(s, TW_FN_DIV, tw_count_along(s, lists, 0, 2), (double)classes);
    tw_id boxes = RESHAPE(s, low_then_high(s, cast(s, s->in[0], TW_F32)), batch * count, 4);
    boxes = tw_gather(s->b, boxes, add(s, order, times(s, image, (double)count)), 0);
    tw_id may_stay = has_input(s, 4) ? less(s, scalar_input(s, 4, TW_F32),
                                            tw_gather_elements(s, scores, order, 1))
                                     : filled(s, (tw_type){TW_BOOL, 2, {lists, count}}, 1);
    tw_id kept = tw_suppress(s->b, boxes, may_stay, scalar_input(s, 3, TW_F32), room);
    tw_id is_kept = combine(s, TW_FN_AND, less(s, like(s, kept, -1), kept),
                            less(s, tw_count_along(s, room, 1, 2), most));

    tw_id places = tw_places_set(s, is_kept);
    tw_id list = with_number(s, TW_FN_DIV, places, (double)room);
    tw_id chosen = tw_lay_along(s, tw_gather_elements(s, order, kept, 1), 0, 1);
    tw_id columns[] = {with_number(s, TW_FN_DIV, list, (double)classes),
                       with_number(s, TW_FN_REM, list, (double)classes),
                       tw_gather(s->b, chosen, places, 0)};
    return tw_stack(s, (tw_ids){columns, 3, 3}, 1);
}

/* The two pixels around each point along one axis, and their weights. */
typedef struct {
    int64_t size;
    tw_id pixels[2], weights[2];
} neighbours;

/* Pixels outside the image weigh nothing. */
static neighbours neighbours_of(tw_site *s, tw_id at, int64_t size) {
    tw_id base = apply(s, TW_FN_FLOOR, at), share = subtract(s, at, base);
    neighbours near = {size, .weights = {subtract(s, like(s, at, 1), share), share}};
    for (int i = 0; i < 2; i++) {
        tw_id pixel = plus(s, base, i);
        near.pixels[i] = clamp(s, cast(s, pixel, TW_I64), 0, (double)size - 1);
        tw_id is_inside = combine(s, TW_FN_EQUAL, pixel, clamp(s, pixel, 0, (double)size - 1));
        near.weights[i] = choose(s, is_inside, near.weights[i], like(s, at, 0));
    }
    return near;
}

/* Combines the weighted corners around each point. `pixels` is [images * positions, channels]. */
static tw_id interpolate(tw_site *s, tw_id pixels, tw_id image, const neighbours *along, int count,
                         tw_fn combination) {
    tw_id all = TW_NONE;
    for (int corner = 0; corner < 1 << count; corner++) {
        tw_id place = image, weight = like(s, pixels, 1);
        for (int i = 0; i < count; i++) {
            place =
                add(s, times(s, place, (double)along[i].size), along[i].pixels[corner >> i & 1]);
            weight = multiply(s, weight, along[i].weights[corner >> i & 1]);
        }
        tw_id term = multiply(s, tw_gather(s->b, pixels, place, 0), tw_insert_axis(s, weight, -1));
        all = corner ? combine(s, combination, all, term) : term;
    }
    return all;
}

/* A region's samples lie along the axes [region, bin y, bin x, sample y, sample x]. */
enum { REGION_RANK = 5 };

typedef struct {
    neighbours near;
    tw_id samples; /* in each bin, by region */
    tw_id is_sample;
} region_axis;

static region_axis sample_regions(tw_site *s, int axis, int64_t size) {
    int64_t bins = tw_attr_int(s, axis ? "output_width" : "output_height", 1);
    int64_t grid = tw_attr_int(s, "sampling_ratio", 0);
    tw_require(s, bins > 0 && grid >= 0, "needs a positive output size and sampling_ratio");
    const char *mode = "coordinate_transformation_mode";
    bool is_centred =
        s->opset >= 16 && tw_attr_choice(s, mode, "half_pixel output_half_pixel") == 0;
    tw_id corners = times(s, s->in[1], tw_attr_real(s, "spatial_scale", 1));
    corners = plus(s, corners, is_centred ? -0.5 : 0);
    tw_id start = tw_lay_along(s, tw_pick(s, corners, 1, 1 - axis), 0, REGION_RANK);
    tw_id extent =
        subtract(s, tw_lay_along(s, tw_pick(s, corners, 1, 3 - axis), 0, REGION_RANK), start);
    extent = is_centred ? extent : with_number(s, TW_FN_MAX, extent, 1);
    tw_id bin = with_number(s, TW_FN_DIV, extent, (double)bins);
    region_axis along = {.samples = like(s, bin, (double)grid)};
    if (grid == 0) {
        along.samples = with_number(s, TW_FN_MAX, apply(s, TW_FN_CEIL, bin), 0);
        tw_id most = tw_reduce(s->b, TW_REDUCE_MAX, along.samples, 1);
        grid = tw_site_size(s, with_number(s, TW_FN_MAX, most, 1), tw_ceil_div(size, bins),
                            "samples in a bin");
    }
    tw_dtype dtype = dtype_of(s, bin);
    tw_id sample = cast(s, tw_count_along(s, grid, 3 + axis, REGION_RANK), dtype);
    tw_id at = multiply(s, cast(s, tw_count_along(s, bins, 1 + axis, REGION_RANK), dtype), bin);
    at = add(s, add(s, start, at),
             divide(s, multiply(s, plus(s, sample, 0.5), bin),
                    with_number(s, TW_FN_MAX, along.samples, 1)));
    along.is_sample = less(s, sample, along.samples);
    along.near = neighbours_of(s, clamp(s, at, 0, (double)size - 1), size);
    tw_id is_near = combine(s, TW_FN_EQUAL, at, clamp(s, at, -1, (double)size));
    for (int i = 0; i < 2; i++)
        along.near.weights[i] = choose(s, is_near, along.near.weights[i], like(s, at, 0));
    return along;
}

static tw_id align_regions(tw_site *s) {
    tw_type type = tw_site_ranked(s, s->in[0], 4, "the input");
    tw_type regions = tw_site_ranked(s, s->in[1], 2, "the regions");
    tw_require(s, regions.dims[1] == 4 && count_of(s, s->in[2]) == regions.dims[0],
               "needs four corners and a batch index for each region");
    bool takes_max = tw_attr_choice(s, "mode", "avg max");
    region_axis y = sample_regions(s, 0, type.dims[2]), x = sample_regions(s, 1, type.dims[3]);
    tw_id pixels =
        RESHAPE(s, channels_last(s, s->in[0]), type.dims[0] * span_of(&type, 2, 4), type.dims[1]);
    tw_id image = tw_lay_along(s, cast(s, s->in[2], TW_I64), 0, REGION_RANK);
    tw_id values = interpolate(s, pixels, image, (neighbours[]){y.near, x.near}, 2,
                               takes_max ? TW_FN_MAX : TW_FN_ADD);
    tw_id is_sample = tw_insert_axis(s, combine(s, TW_FN_AND, y.is_sample, x.is_sample), -1);
    values = choose(s, is_sample, values, like(s, values, takes_max ? -INFINITY : 0));
    unsigned samples = axis_range(3, 5);
    values = tw_reduce(s->b, takes_max ? TW_REDUCE_MAX : TW_REDUCE_SUM, values, samples);
    tw_id count = tw_insert_axis(s, multiply(s, y.samples, x.samples), -1);
    values = takes_max ? choose(s, less(s, like(s, count, 0), count), values, like(s, values, 0))
                       : divide(s, values, with_number(s, TW_FN_MAX, count, 1));
    return channels_second(s, tw_drop_axes(s, values, samples));
}

/* Where each tap of each window lies along one axis, before its offset: [positions, 1, taps]. */
static tw_id tap_places(tw_site *s, const tw_windows *windows, const tw_type *offsets, int axis) {
    const tw_window *w = &windows->along[axis];
    int64_t taps = 1, inner_taps = 1, positions = span_of(offsets, 2, offsets->rank);
    for (int i = 0; i < windows->count; i++) {
        taps *= windows->along[i].taps;
        inner_taps *= i > axis ? windows->along[i].taps : 1;
    }
    tw_id position = with_number(s, TW_FN_DIV, tw_count_along(s, positions, 0, 3),
                                 (double)span_of(offsets, 3 + axis, offsets->rank));
    position = with_number(s, TW_FN_REM, position, (double)offsets->dims[2 + axis]);
    tw_id tap = with_number(s, TW_FN_DIV, tw_count_along(s, taps, 2, 3), (double)inner_taps);
    tap = with_number(s, TW_FN_REM, tap, (double)w->taps);
    tw_id place = add(s, times(s, position, (double)w->stride), times(s, tap, (double)w->dilation));
    return cast(s, plus(s, place, -(double)w->before), offsets->dtype);
}

/* The taps are gathered, as [batch, positions, offset groups, taps, channels], and multiplied. */
static tw_id deformed_convolution(tw_site *s) {
    enum { X, W, OFFSETS, BIAS, MASK };
    tw_type type = tw_site_type(s, s->in[X]);
    tw_type kernel = tw_site_ranked(s, s->in[W], type.rank, "the weights");
    tw_type result = tw_site_ranked(s, s->in[OFFSETS], type.rank, "the offsets");
    tw_windows windows = tw_convolution_windows(s, s->in[X], s->in[W]);
    int64_t groups = tw_attr_int(s, "group", 1), sets = tw_attr_int(s, "offset_group", 1);
    int64_t batch = type.dims[0], taps = span_of(&kernel, 2, type.rank);
    int64_t positions = span_of(&result, 2, type.rank);
    tw_id pixels = tw_split_axis(s, s->in[X], 1, sets);
    pixels = RESHAPE(s, tw_move_axis(s, pixels, 2, -1), batch * sets * span_of(&type, 2, type.rank),
                     type.dims[1] / sets);
    tw_id offsets = RESHAPE(s, s->in[OFFSETS], batch, sets, taps, windows.count, positions);
    offsets = PERMUTE(s, offsets, 3, 0, 4, 1, 2);
    neighbours along[TW_MAX_SPATIAL];
    for (int i = 0; i < windows.count; i++) {
        const tw_window *w = &windows.along[i];
        int64_t padded = type.dims[2 + i] + w->before + w->after;
        tw_require(s, result.dims[2 + i] == tw_floor_div(padded - reach_of(w), w->stride) + 1,
                   "the offsets %s do not fit its windows", tw_type_text(s->scratch, &result));
        tw_id at = add(s, tw_pick(s, offsets, 0, i), tap_places(s, &windows, &result, i));
        along[i] = neighbours_of(s, at, type.dims[2 + i]);
    }
    tw_id image = RESHAPE(s, tw_count_along(s, batch * sets, 0, 1), batch, 1, sets, 1);
    tw_id values = interpolate(s, pixels, image, along, windows.count, TW_FN_ADD);
    if (has_input(s, MASK))
        values = multiply(
            s, values,
            PERMUTE(s, RESHAPE(s, s->in[MASK], batch, sets, taps, positions, 1), 0, 3, 1, 2, 4));
    tw_id patches =
        RESHAPE(s, PERMUTE(s, values, 0, 1, 2, 4, 3), batch * positions, type.dims[1] * taps);
    tw_id weights = RESHAPE(s, s->in[W], kernel.dims[0], kernel.dims[1] * taps);
    tw_id y = tw_matmul(s->b, PERMUTE(s, tw_split_axis(s, patches, 1, groups), 1, 0, 2),
                        PERMUTE(s, tw_split_axis(s, weights, 0, groups), 0, 2, 1));
    y = RESHAPE(s, PERMUTE(s, y, 1, 0, 2), batch, positions, kernel.dims[0]);
    result.dims[1] = kernel.dims[0];
    return shaped(s, channels_second(s, biased(s, y, optional_input(s, BIAS))), result);
}

static const tw_onnx_operator rows[] = {
    {"DeformConv", deformed_convolution, .inputs = {3, 5}, .in_f32 = true},
    {"NonMaxSuppression", suppress, .inputs = {2, 5},
     .note = "Runs on the host. The count is a size."},
    {"RoiAlign", align_regions, .inputs = {3, 3}, .in_f32 = true,
     .note = "With no sampling_ratio, the most samples in a bin are a size."},
};
TW_ONNX_FAMILY(detection, "Detection", rows);
