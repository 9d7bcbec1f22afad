#include "formats/onnx/ops/indexing.h"

static tw_id gather(tw_site *s) {
    tw_id data = s->in[0], indices = s->in[1];
    int axis = tw_attr_axis(s, 0, rank_of(s, data));
    double index, size = (double)size_along(s, data, axis);
    /* One fixed position is a view, which costs nothing. */
    if (rank_of(s, indices) == 0 && tw_site_constant_number(s, indices, &index)) {
        tw_require(s, index >= -size && index < size, "index %.0f is outside a dimension of %.0f",
                   index, size);
        return tw_pick(s, data, axis, (int64_t)(index < 0 ? index + size : index));
    }
    return tw_gather(s->b, data, indices, axis);
}

/* Looking an index up wraps a negative one, and stops one that is out of range on its own axis
 * from passing for a place in the next row. */
static tw_id offset_of(tw_site *s, tw_id index, int64_t size, int64_t stride) {
    return tw_gather(s->b, times(s, tw_count_along(s, size, 0, 1), (double)stride), index, 0);
}

/* The row-major places in `data` that the indices pick along one axis. */
static tw_id element_places(tw_site *s, tw_id data, tw_id indices, int axis) {
    tw_type type = tw_site_type(s, data);
    tw_type picks = tw_site_ranked(s, indices, type.rank, "the indices");
    int64_t strides[TW_MAX_RANK];
    tw_row_major_strides(&type, strides);
    tw_id places = offset_of(s, indices, type.dims[axis], strides[axis]);
    for (int i = 0; i < type.rank; i++) {
        tw_require(s, i == axis || picks.dims[i] <= type.dims[i],
                   "the indices are larger than the data on axis %d", i);
        if (i != axis && picks.dims[i] > 1)
            places =
                add(s, places,
                    times(s, tw_count_along(s, picks.dims[i], i, type.rank), (double)strides[i]));
    }
    return places;
}

tw_id tw_gather_elements(tw_site *s, tw_id data, tw_id indices, int axis) {
    tw_id places = element_places(s, data, indices, axis);
    return tw_gather(s->b, tw_lay_along(s, data, 0, 1), places, 0);
}

tw_id tw_scatter_elements(tw_site *s, tw_id data, tw_id indices, tw_id updates, int axis,
                          const tw_reduction *combination) {
    tw_id places = element_places(s, data, indices, axis);
    tw_id row = tw_scatter(s->b, tw_lay_along(s, data, 0, 1), places, updates, 0, combination);
    return shaped(s, row, tw_site_type(s, data));
}

static tw_id gather_elements(tw_site *s) {
    return tw_gather_elements(s, s->in[0], s->in[1], tw_attr_axis(s, 0, rank_of(s, s->in[0])));
}

static const tw_reduction *combination_of(tw_site *s) {
    static const tw_reduction kinds[] = {TW_REDUCE_SUM, TW_REDUCE_PRODUCT, TW_REDUCE_MAX,
                                         TW_REDUCE_MIN};
    int choice = tw_attr_choice(s, "reduction", "none add mul max min");
    return choice ? &kinds[choice - 1] : NULL;
}

static tw_id scatter_elements(tw_site *s) {
    int axis = tw_attr_axis(s, 0, rank_of(s, s->in[0]));
    return tw_scatter_elements(s, s->in[0], s->in[1], s->in[2], axis, combination_of(s));
}

typedef struct {
    tw_id rows;   /* the data, with its batch and indexed axes as one */
    tw_id places; /* along that axis */
} row_picks;

static row_picks pick_rows(tw_site *s, int batch) {
    tw_type type = tw_site_type(s, s->in[0]), indices = tw_site_type(s, s->in[1]), rows = {0};
    int64_t depth = size_along(s, s->in[1], -1);
    tw_require(s, depth >= 1 && depth <= type.rank - batch && batch < indices.rank,
               "cannot index %" PRId64 " axes after %d of %d", depth, batch, type.rank);
    int end = batch + (int)depth;
    tw_id places = TW_NONE;
    for (int i = 0; i < end; i++) {
        int64_t stride = span_of(&type, i + 1, end);
        tw_require(s, i >= batch || indices.dims[i] == type.dims[i], "batch dimensions differ");
        tw_id term =
            i < batch
                ? times(s, tw_count_along(s, type.dims[i], i, indices.rank - 1), (double)stride)
                : offset_of(s, tw_pick(s, s->in[1], -1, i - batch), type.dims[i], stride);
        places = biased(s, term, places);
    }
    for (int i = end - 1; i < type.rank; i++)
        tw_append_dim(s, &rows, i < end ? span_of(&type, 0, end) : type.dims[i]);
    return (row_picks){shaped(s, s->in[0], rows), places};
}

static tw_id gather_nd(tw_site *s) {
    int batch = tw_site_axis(s, tw_attr_int(s, "batch_dims", 0), rank_of(s, s->in[0]));
    row_picks picks = pick_rows(s, batch);
    return tw_gather(s->b, picks.rows, picks.places, 0);
}

static tw_id scatter_nd(tw_site *s) {
    row_picks picks = pick_rows(s, 0);
    tw_id rows = tw_scatter(s->b, picks.rows, picks.places, s->in[2], 0, combination_of(s));
    return shaped(s, rows, tw_site_type(s, s->in[0]));
}

static tw_id tensor_scatter(tw_site *s) {
    tw_id cache = s->in[0], update = s->in[1];
    int rank = rank_of(s, cache), axis = tw_attr_axis(s, -2, rank);
    tw_id places = tw_count_along(s, size_along(s, update, axis), axis, rank);
    if (has_input(s, 2))
        places = add(s, places, tw_lay_along(s, s->in[2], 0, rank));
    if (tw_attr_choice(s, "mode", "linear circular"))
        places = with_number(s, TW_FN_REM, places, (double)size_along(s, cache, axis));
    places = expanded(s, places, tw_site_type(s, update));
    return tw_scatter_elements(s, cache, places, update, axis, NULL);
}

static tw_id reverse_sequence(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    int time_axis = tw_site_axis(s, tw_attr_int(s, "time_axis", 0), type.rank);
    int batch_axis = tw_site_axis(s, tw_attr_int(s, "batch_axis", 1), type.rank);
    tw_id time = tw_count_along(s, type.dims[time_axis], time_axis, type.rank);
    tw_id mirror = subtract(s, plus(s, tw_lay_along(s, s->in[1], batch_axis, type.rank), -1), time);
    tw_id sources = expanded(s, choose(s, is_negative(s, mirror), time, mirror), type);
    return tw_gather_elements(s, s->in[0], sources, time_axis);
}

static tw_id top_k(tw_site *s) {
    int axis = tw_attr_axis(s, -1, rank_of(s, s->in[0]));
    int64_t size = size_along(s, s->in[0], axis);
    int64_t k = has_input(s, 1) ? tw_site_size(s, s->in[1], size, "k") : tw_attr_size(s, "k");
    tw_require(s, k >= 0 && k <= size, "cannot take %" PRId64 " of %" PRId64, k, size);
    tw_attr_ignore(s, "sorted"); /* Without it, any order will do. */
    tw_id order = cut(s, tw_sort(s->b, s->in[0], axis, tw_attr_int(s, "largest", 1)), axis, 0, k);
    tw_site_output(s, 1, order);
    return tw_gather_elements(s, s->in[0], order, axis);
}

static const tw_onnx_operator rows[] = {
    {"Gather", gather, .inputs = {2, 2}},
    {"GatherElements", gather_elements, .inputs = {2, 2}},
    {"GatherND", gather_nd, .inputs = {2, 2}},
    {"ReverseSequence", reverse_sequence, .inputs = {2, 2}},
    {"Scatter", scatter_elements, .inputs = {3, 3}},
    {"ScatterElements", scatter_elements, .inputs = {3, 3}},
    {"ScatterND", scatter_nd, .inputs = {3, 3}},
    {"TensorScatter", tensor_scatter, .inputs = {2, 3}},
    {"TopK", top_k, .inputs = {1, 2}, .note = "Sorts on the host. A computed k is a size."},
};
TW_ONNX_FAMILY(indexing, "Indexing", rows);
