/* Sequences and optional values exist only during import, so their structure must be static. */
#include "formats/onnx/compose.h"

static tw_ids items_of(tw_site *s, tw_id sequence) {
    tw_require(s, tw_is_sequence(sequence), "needs a sequence where it has a tensor");
    return *tw_sequence_items(s->importer, sequence);
}

static tw_id construct(tw_site *s) {
    tw_ids items = {0};
    tw_attr_ignore(s, "dtype"); /* The items have their own. */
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

/* The longer sequence takes over the spare room of the shorter, so that a loop of these is linear.
 */
static tw_id append(tw_site *s, tw_ids items) {
    tw_sequence_items(s->importer, s->in[0])->capacity = items.count;
    if (items.count == items.capacity)
        tw_site_reserve(s, items.count, 2 * sizeof(tw_id));
    TW_PUSH(s->scratch, items, s->in[1]);
    return tw_sequence_create(s->importer, items);
}

static tw_id insert(tw_site *s) {
    tw_ids old = items_of(s, s->in[0]), items = {0};
    int position = position_in(s, old, 2, old.count);
    tw_site_type(s, s->in[1]);
    if (position == old.count)
        return append(s, old);
    tw_site_reserve(s, old.count, 4 * sizeof(tw_id));
    for (int i = 0; i <= old.count; i++)
        TW_PUSH(s->scratch, items, i == position ? s->in[1] : old.items[i - (i > position)]);
    return tw_sequence_create(s->importer, items);
}

static tw_id erase(tw_site *s) {
    tw_ids old = items_of(s, s->in[0]), items = {0};
    int position = position_in(s, old, 1, old.count - 1);
    tw_site_reserve(s, old.count, 4 * sizeof(tw_id));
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
    tw_site_reserve_nodes(s, items.count);
    return tw_attr_int(s, "new_axis", 0)
               ? tw_stack(s, items, tw_attr_axis(s, 0, rank + 1))
               : tw_concat(s->b, items.count, items.items, tw_attr_axis(s, 0, rank));
}

static tw_id split(tw_site *s) {
    tw_id x = s->in[0];
    int axis = tw_attr_axis(s, 0, rank_of(s, x));
    tw_int64s sizes = tw_site_ints(s, 1, "split");
    if (!has_input(s, 1) || rank_of(s, s->in[1]) == 0) {
        int64_t size = size_along(s, x, axis), chunk = has_input(s, 1) ? sizes.items[0] : 1;
        tw_require(s, chunk > 0, "cannot split into parts of %" PRId64, chunk);
        tw_site_reserve_nodes(s, 2 * tw_ceil_div(size, chunk));
        sizes = tw_equal_parts(s, size, chunk, (int)tw_ceil_div(size, chunk));
    } else {
        tw_site_reserve_nodes(s, sizes.count);
    }
    tw_ids items = tw_cut_up(s, x, axis, sizes);
    bool drops = !tw_attr_int(s, "keepdims", 1) && !has_input(s, 1);
    for (int i = 0; drops && i < items.count; i++)
        items.items[i] = tw_drop_axes(s, items.items[i], 1U << axis);
    return tw_sequence_create(s->importer, items);
}

static tw_id itself(tw_site *s) {
    tw_attr_ignore(s, "type"); /* The value has its own. */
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
