/* Sequences and optional values exist only during import, so their structure must be static. */
#include "formats/onnx/compose.h"

static tw_ids items_of(tw_site *s, tw_id sequence) {
    tw_require(s, tw_is_sequence(sequence), "needs a sequence where it has a tensor");
    return tw_sequence_items(s->importer, sequence);
}

static tw_id construct(tw_site *s) {
    tw_ids items = {0};
    for (int i = 0; i < s->input_count; i++) {
        tw_site_type(s, s->in[i]);
        TW_PUSH(s->scratch, items, s->in[i]);
    }
    return tw_sequence_create(s->importer, items);
}

/* The position that an input gives, or else `last`, the greatest allowed. */
static int position_in(tw_site *s, tw_ids items, int input, int last) {
    int64_t given = has_input(s, input) ? tw_site_needed_int(s, s->in[input], "position") : last;
    int64_t position = given < 0 ? given + items.count : given;
    tw_require(s, position >= 0 && position <= last,
               "position %" PRId64 " is outside a sequence of %d", given, items.count);
    return (int)position;
}

static tw_id element_at(tw_site *s) {
    tw_ids items = items_of(s, s->in[0]);
    return items.items[position_in(s, items, 1, items.count - 1)];
}

static tw_id insert(tw_site *s) {
    tw_ids old = items_of(s, s->in[0]), items = {0};
    int position = position_in(s, old, 2, old.count);
    tw_site_type(s, s->in[1]);
    for (int i = 0; i <= old.count; i++)
        TW_PUSH(s->scratch, items, i == position ? s->in[1] : old.items[i - (i > position)]);
    return tw_sequence_create(s->importer, items);
}

static tw_id erase(tw_site *s) {
    tw_ids old = items_of(s, s->in[0]), items = {0};
    int position = position_in(s, old, 1, old.count - 1);
    for (int i = 0; i < old.count; i++)
        if (i != position)
            TW_PUSH(s->scratch, items, old.items[i]);
    return tw_sequence_create(s->importer, items);
}

static tw_id length(tw_site *s) {
    return tw_number(s->b, TW_I64, items_of(s, s->in[0]).count);
}

static tw_id concatenate(tw_site *s) {
    tw_ids items = items_of(s, s->in[0]);
    tw_require(s, items.count > 0, "its sequence is empty");
    int rank = rank_of(s, items.items[0]);
    return tw_attr_int(s, "new_axis", 0)
               ? tw_stack(s, items, tw_attr_axis(s, 0, rank + 1))
               : tw_concat(s->b, items.count, items.items, tw_attr_axis(s, 0, rank));
}

static tw_id split(tw_site *s) {
    tw_id x = s->in[0];
    int axis = tw_attr_axis(s, 0, rank_of(s, x));
    int64_t size = size_along(s, x, axis), start = 0;
    tw_int64s sizes = tw_site_ints(s, 1, "split");
    bool is_listed = has_input(s, 1) && rank_of(s, s->in[1]) > 0;
    int64_t chunk = has_input(s, 1) && !is_listed ? sizes.items[0] : 1;
    tw_require(s, chunk > 0, "cannot split into parts of %" PRId64, chunk);
    int64_t parts = is_listed ? sizes.count : tw_site_table_size(s, tw_ceil_div(size, chunk));
    unsigned dropped = !has_input(s, 1) && !tw_attr_int(s, "keepdims", 1) ? 1U << axis : 0;
    tw_ids items = {0};
    for (int64_t i = 0; i < parts; i++) {
        int64_t count = is_listed ? sizes.items[i] : tw_min(chunk, size - start);
        tw_require(s, count >= 0 && count <= size - start, "the parts exceed the size %" PRId64,
                   size);
        TW_PUSH(s->scratch, items,
                tw_drop_axes(s, tw_strided(s, x, axis, start, 1, count), dropped));
        start += count;
    }
    tw_require(s, start == size, "the parts add up to %" PRId64 ", not %" PRId64, start, size);
    return tw_sequence_create(s->importer, items);
}

static tw_id itself(tw_site *s) {
    return s->in[0];
}

static tw_id has_element(tw_site *s) {
    return tw_number(s->b, TW_BOOL, has_input(s, 0));
}

static const tw_onnx_operator rows[] = {
    {"ConcatFromSequence", concatenate, .inputs = {1, 1}, .takes_sequences = true},
    {"Optional", itself, .inputs = {1, 1}, .takes_sequences = true, .note = "Not an empty one."},
    {"OptionalGetElement", itself, .inputs = {1, 1}, .takes_sequences = true},
    {"OptionalHasElement", has_element, .inputs = {0, 1}, .takes_sequences = true},
    {"SequenceAt", element_at, .inputs = {2, 2}, .takes_sequences = true},
    {"SequenceConstruct", construct, .inputs = {1, TW_ONNX_MANY}},
    {"SequenceEmpty", construct, .inputs = {0, 0}},
    {"SequenceErase", erase, .inputs = {1, 2}, .takes_sequences = true},
    {"SequenceInsert", insert, .inputs = {2, 3}, .takes_sequences = true},
    {"SequenceLength", length, .inputs = {1, 1}, .takes_sequences = true},
    {"SplitToSequence", split, .inputs = {1, 2}},
};
TW_ONNX_FAMILY(sequence, "Sequences and optional values, inside a model", rows);
