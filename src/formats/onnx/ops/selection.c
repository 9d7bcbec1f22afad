#include "formats/onnx/ops/selection.h"

static tw_id known_places(tw_site *s, const tw_tensor *flags) {
    tw_int64s places = {0};
    int64_t count = tw_elements(&flags->type);
    tw_site_reserve(s, count, 4 * sizeof(int64_t));
    for (int64_t i = 0; i < count; i++)
        if (tw_load_scalar(TW_BOOL, flags->data, i).integer)
            TW_PUSH(s->scratch, places, i);
    return tw_integers(s->b, places.count, places.items);
}

/* How many flags of a row hold, up to and including each. */
static tw_id running_count(tw_site *s, tw_id flags) {
    return tw_scan(s->b, TW_REDUCE_SUM, cast(s, flags, TW_I64), 0);
}

/* Each place is scattered to its rank among those that are set; the others go to slot 0. */
tw_id tw_places_set(tw_site *s, tw_id flags) {
    flags = tw_lay_along(s, flags, 0, 1);
    tw_tensor known;
    if (tw_site_constant(s, flags, &known))
        return known_places(s, &known);
    int64_t count = count_of(s, flags);
    tw_id ranks = running_count(s, flags);
    int64_t size = tw_site_size(s, tw_pick(s, ranks, 0, count - 1), count, "count");
    tw_id fits =
        combine(s, TW_FN_AND, flags, with_number(s, TW_FN_LESS_EQUAL, ranks, (double)size));
    tw_id places = tw_scatter(s->b, filled(s, (tw_type){TW_I64, 1, {1 + size}}, 0),
                              choose(s, fits, ranks, like(s, ranks, 0)),
                              tw_count_along(s, count, 0, 1), 0, NULL);
    return cut(s, places, 0, 1, size);
}

static tw_id compress(tw_site *s) {
    tw_id x = tw_has_attr(s, "axis") ? s->in[0] : tw_lay_along(s, s->in[0], 0, 1);
    tw_id places = tw_places_set(s, cast(s, s->in[1], TW_BOOL));
    return tw_gather(s->b, x, places, tw_attr_axis(s, 0, rank_of(s, x)));
}

static tw_id non_zero(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    tw_id places = tw_places_set(s, cast(s, s->in[0], TW_BOOL));
    if (type.rank <= 1)
        return tw_insert_axis(s, places, 0);
    tw_ids coordinates = {0};
    for (int i = 0; i < type.rank; i++) {
        tw_id slices = with_number(s, TW_FN_DIV, places, (double)span_of(&type, i + 1, type.rank));
        TW_PUSH(s->scratch, coordinates, with_number(s, TW_FN_REM, slices, (double)type.dims[i]));
    }
    return tw_stack(s, coordinates, 0);
}

/* The order of a matrix's rows, by stable sorts from its last column to its first. */
static tw_id sort_rows(tw_site *s, tw_id rows) {
    tw_id order = tw_count_along(s, size_along(s, rows, 0), 0, 1);
    tw_site_reserve_nodes(s, 5 * size_along(s, rows, 1));
    for (int64_t column = size_along(s, rows, 1) - 1; column >= 0; column--) {
        tw_id keys = tw_gather(s->b, tw_pick(s, rows, 1, column), order, 0);
        order = tw_gather(s->b, order, tw_sort(s->b, keys, 0, false), 0);
    }
    return order;
}

/* Whether each row differs from the one before it. */
static tw_id starts_run(tw_site *s, tw_id rows) {
    int64_t count = size_along(s, rows, 0);
    if (count == 0)
        return filled(s, (tw_type){TW_BOOL, 1, {0}}, 0);
    tw_id same =
        combine(s, TW_FN_EQUAL, cut(s, rows, 0, 0, count - 1), cut(s, rows, 0, 1, count - 1));
    tw_id differences = sum_over(s, cast(s, apply(s, TW_FN_NOT, same), TW_I32), 2);
    return tw_pad_axis(s, cast(s, tw_lay_along(s, differences, 0, 1), TW_BOOL), 0, 1, 0, 1);
}

static tw_id unique(tw_site *s) {
    tw_id x = tw_has_attr(s, "axis") ? s->in[0] : tw_lay_along(s, s->in[0], 0, 1);
    int axis = tw_attr_axis(s, 0, rank_of(s, x));
    tw_id rows = tw_move_axis(s, x, axis, 0);
    tw_type type = tw_site_type(s, rows);
    rows = RESHAPE(s, rows, type.dims[0], span_of(&type, 1, type.rank));
    tw_id order = sort_rows(s, rows), is_new = starts_run(s, tw_gather(s->b, rows, order, 0));
    tw_id starts = tw_places_set(s, is_new), firsts = tw_gather(s->b, order, starts, 0);
    int64_t size = count_of(s, starts);
    tw_id ends = cut(s, tw_pad_axis(s, starts, 0, 0, 1, (double)type.dims[0]), 0, 1, size);
    tw_id counts = subtract(s, ends, starts);
    tw_id runs = plus(s, with_number(s, TW_FN_MIN, running_count(s, is_new), (double)size), -1);
    tw_id inverse = tw_scatter(s->b, order, order, runs, 0, NULL);
    if (!tw_attr_int(s, "sorted", 1) && size > 0) {
        tw_id by_place = tw_sort(s->b, firsts, 0, false);
        firsts = tw_gather(s->b, firsts, by_place, 0);
        counts = tw_gather(s->b, counts, by_place, 0);
        inverse = tw_gather(s->b, tw_sort(s->b, by_place, 0, false), inverse, 0);
    }
    tw_site_output(s, 1, firsts);
    tw_site_output(s, 2, inverse);
    tw_site_output(s, 3, counts);
    return tw_gather(s->b, x, firsts, axis);
}

static const tw_onnx_operator rows[] = {
    {"Compress", compress, .inputs = {2, 2}, .note = "The count is a size."},
    {"NonZero", non_zero, .inputs = {1, 1}, .note = "The count is a size."},
    {"Unique", unique, .inputs = {1, 1}, .note = "Sorts on the host. The count is a size."},
};
TW_ONNX_FAMILY(selection, "Selection by data", rows);
