#include "formats/onnx/compose.h"

static tw_id reshape(tw_site *s) {
    tw_require(s, tw_site_has_ints(s, 1, "shape"), "lacks its shape");
    tw_type old = tw_site_type(s, s->in[0]), type = {0};
    tw_int64s dims = tw_site_ints(s, 1, "shape");
    bool copies_zeros = !tw_attr_int(s, "allowzero", 0);
    int inferred = -1;
    for (int i = 0; i < dims.count; i++) {
        int64_t size = dims.items[i];
        if (size == 0 && copies_zeros) {
            size = old.dims[tw_site_axis(s, i, old.rank)];
        } else if (size < 0) {
            tw_require(s, size == -1 && inferred < 0, "only one dimension may be negative, as -1");
            inferred = i;
            size = 1;
        }
        tw_append_dim(s, &type, size);
    }
    if (inferred >= 0) {
        int64_t rest = tw_elements(&type);
        tw_require(s, rest > 0 && tw_elements(&old) % rest == 0,
                   "%s does not divide into parts of %" PRId64 " elements",
                   tw_type_text(s->scratch, &old), rest);
        type.dims[inferred] = tw_elements(&old) / rest;
    }
    return shaped(s, s->in[0], type);
}

static tw_id flatten(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    int axis = tw_attr_int(s, "axis", 1) == type.rank ? type.rank : tw_attr_axis(s, 1, type.rank);
    return RESHAPE(s, s->in[0], span_of(&type, 0, axis), span_of(&type, axis, type.rank));
}

static tw_id squeeze(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    unsigned named = tw_site_axes(s, tw_site_ints(s, 1, "axes"), type.rank), single = 0;
    for (int i = 0; i < type.rank; i++)
        single |= (unsigned)(type.dims[i] == 1) << i;
    return tw_drop_axes(s, s->in[0], named ? named : single);
}

static tw_id unsqueeze(tw_site *s) {
    tw_require(s, tw_site_has_ints(s, 1, "axes"), "lacks its axes");
    tw_type old = tw_site_type(s, s->in[0]), type = {0};
    tw_int64s axes = tw_site_ints(s, 1, "axes");
    for (int i = 0; i < old.rank + axes.count; i++)
        tw_append_dim(s, &type, 1);
    unsigned added = tw_site_axes(s, axes, type.rank);
    for (int i = 0, next = 0; i < type.rank; i++)
        type.dims[i] = added >> i & 1 ? 1 : old.dims[next++];
    return shaped(s, s->in[0], type);
}

static tw_id transpose(tw_site *s) {
    int rank = rank_of(s, s->in[0]), order[TW_MAX_RANK] = {0};
    tw_int64s perm = tw_attr_ints(s, "perm");
    tw_require(s, !perm.count || tw_site_axes(s, perm, rank) == axis_range(0, rank),
               "perm has %d axes, but the input has %d", perm.count, rank);
    for (int i = 0; i < rank; i++)
        order[i] = perm.count ? tw_site_axis(s, perm.items[i], rank) : rank - 1 - i;
    return tw_transpose(s->b, s->in[0], order);
}

static tw_id expand(tw_site *s) {
    tw_type old = tw_site_type(s, s->in[0]), type = {0};
    tw_type asked = tw_type_from(s, old.dtype, tw_site_ints(s, 1, "shape"));
    for (int back = (int)tw_max(old.rank, asked.rank); back > 0; back--) {
        int64_t own = back <= old.rank ? old.dims[old.rank - back] : 1;
        int64_t size = back <= asked.rank ? asked.dims[asked.rank - back] : 1;
        tw_append_dim(s, &type, size == 1 ? own : size);
    }
    return expanded(s, s->in[0], type);
}

static tw_id tile(tw_site *s) {
    tw_id x = s->in[0];
    tw_type repeats = tw_type_from(s, TW_I64, tw_site_ints(s, 1, "repeats"));
    tw_require(s, repeats.rank == rank_of(s, x), "needs one repeat count for each dimension");
    for (int i = 0; i < repeats.rank; i++)
        if (repeats.dims[i] != 1)
            x = tw_merge_axes(s, tw_repeat(s, tw_insert_axis(s, x, i), i, repeats.dims[i]), i);
    return x;
}

static tw_id concat(tw_site *s) {
    for (int i = 0; i < s->input_count; i++)
        tw_require(s, has_input(s, i), "lacks its input %d", i);
    int64_t axis = tw_attr_required(s, "axis", TW_ONNX_INT)->integer;
    return tw_concat(s->b, s->input_count, s->in, tw_site_axis(s, axis, rank_of(s, s->in[0])));
}

static tw_id split(tw_site *s) {
    int axis = tw_attr_axis(s, 0, rank_of(s, s->in[0]));
    int64_t size = size_along(s, s->in[0], axis);
    tw_int64s sizes = tw_site_ints(s, 1, "split");
    int64_t parts = tw_attr_int(s, "num_outputs", s->output_count);
    parts = sizes.count ? sizes.count : parts;
    tw_require(s, parts > 0 && parts == s->output_count, "has %d outputs for %" PRId64 " parts",
               s->output_count, parts);
    if (!sizes.count)
        sizes = tw_equal_parts(s, size, tw_ceil_div(size, parts), s->output_count);
    s->out = tw_cut_up(s, s->in[0], axis, sizes).items;
    return s->out[0];
}

static tw_id slice_one(tw_site *s, tw_id x, int axis, int64_t start, int64_t end, int64_t step) {
    tw_require(s, step != 0, "a step cannot be 0");
    int64_t size = size_along(s, x, axis), last = step > 0 ? size : size - 1;
    step = tw_max(step, -INT64_MAX);
    start = tw_min(tw_max(start < 0 ? start + size : start, 0), last);
    end = tw_min(tw_max(end < 0 ? end + size : end, step > 0 ? 0 : -1), last);
    int64_t count = step > 0 ? tw_ceil_div(end - start, step) : tw_ceil_div(start - end, -step);
    return tw_strided(s, x, axis, start, step, tw_max(count, 0));
}

static tw_id slice(tw_site *s) {
    tw_require(s, tw_site_has_ints(s, 1, "starts"), "lacks its starts");
    tw_int64s starts = tw_site_ints(s, 1, "starts"), ends = tw_site_ints(s, 2, "ends");
    tw_int64s axes = tw_site_ints(s, 3, "axes"), steps = tw_site_ints(s, 4, "steps");
    tw_require(s,
               ends.count == starts.count && (!axes.count || axes.count == starts.count) &&
                   (!steps.count || steps.count == starts.count),
               "starts, ends, axes and steps differ in length");
    tw_id x = s->in[0];
    for (int i = 0; i < starts.count; i++)
        x = slice_one(s, x, tw_site_axis(s, axes.count ? axes.items[i] : i, rank_of(s, x)),
                      starts.items[i], ends.items[i], steps.count ? steps.items[i] : 1);
    return x;
}

static tw_id depth_to_space(tw_site *s) {
    tw_type type = tw_site_ranked(s, s->in[0], 4, "the input");
    int64_t block = tw_attr_size(s, "blocksize");
    tw_id x = tw_split_axis(s, s->in[0], 1, block * block);
    if (tw_attr_choice(s, "mode", "DCR CRD"))
        x = tw_move_axis(s, tw_split_axis(s, s->in[0], 1, type.dims[1] / (block * block)), 2, 1);
    x = PERMUTE(s, tw_split_axis(s, x, 1, block), 0, 3, 4, 1, 5, 2);
    return tw_merge_axes(s, tw_merge_axes(s, x, 4), 2);
}

static tw_id space_to_depth(tw_site *s) {
    tw_type type = tw_site_ranked(s, s->in[0], 4, "the input");
    int64_t block = tw_attr_size(s, "blocksize"), *dims = type.dims;
    tw_id x =
        RESHAPE(s, s->in[0], dims[0], dims[1], dims[2] / block, block, dims[3] / block, block);
    return tw_merge_axes(s, tw_merge_axes(s, PERMUTE(s, x, 0, 3, 5, 1, 2, 4), 1), 1);
}

static const tw_onnx_operator rows[] = {
    {"Concat", concat, .inputs = {1, TW_ONNX_MANY}},
    {"DepthToSpace", depth_to_space, .inputs = {1, 1}},
    {"Expand", expand, .inputs = {2, 2}},
    {"Flatten", flatten, .inputs = {1, 1}},
    {"Reshape", reshape, .inputs = {1, 2}},
    {"Slice", slice, .inputs = {1, 5}},
    {"SpaceToDepth", space_to_depth, .inputs = {1, 1}},
    {"Split", split, .inputs = {1, 2}},
    {"Squeeze", squeeze, .inputs = {1, 2}},
    {"Tile", tile, .inputs = {2, 2}},
    {"Transpose", transpose, .inputs = {1, 1}},
    {"Unsqueeze", unsqueeze, .inputs = {1, 2}},
};
TW_ONNX_FAMILY(rearrange, "Rearranging", rows);
