#include "base/text.h"
#include "formats/onnx/compose.h"

#include <ctype.h>
#include <string.h>

/* An operand of Einsum, with a label for each axis. The axes of an ellipsis are labelled with
 * digits, counted from its end, so that they line up as broadcasting does. */
typedef struct {
    tw_id value;
    char labels[TW_MAX_RANK + 1];
} term;

static void add_label(tw_site *s, char *labels, char label) {
    size_t count = strlen(labels);
    if (count == TW_MAX_RANK)
        tw_refuse(s, "needs more than the limit of %d dimensions", TW_MAX_RANK);
    labels[count] = label;
}

static int axis_of(const term *t, char label) {
    const char *at = strchr(t->labels, label);
    return at ? (int)(at - t->labels) : -1;
}

/* Reads labels up to a comma or an arrow. `elided` is the rank of any ellipsis. */
static const char *parse_labels(tw_site *s, const char *at, int elided, char *labels) {
    for (; *at && *at != ',' && *at != '-'; at++) {
        if (strncmp(at, "...", 3) == 0) {
            for (int i = elided; i > 0; i--)
                add_label(s, labels, (char)('0' + i));
            at += 2;
        } else if (*at != ' ') {
            tw_require(s, isalpha((unsigned char)*at), "the equation has a stray '%c'", *at);
            add_label(s, labels, *at);
        }
    }
    return at;
}

static void sum_axis(tw_site *s, term *t, int axis) {
    t->value = tw_drop_axes(s, sum_over(s, t->value, 1U << axis), 1U << axis);
    memmove(t->labels + axis, t->labels + axis + 1, (size_t)(TW_MAX_RANK - axis));
}

/* Takes diagonals of repeated labels, and sums the axes whose labels are not `needed`. */
static void simplify(tw_site *s, term *t, const char *needed) {
    for (int axis = rank_of(s, t->value) - 1; axis >= 0; axis--) {
        int first = axis_of(t, t->labels[axis]), rank = rank_of(s, t->value);
        if (first < axis) {
            int64_t size = size_along(s, t->value, axis);
            tw_id diagonal = combine(s, TW_FN_EQUAL, tw_count_along(s, size, first, rank),
                                     tw_count_along(s, size, axis, rank));
            t->value = choose(s, diagonal, t->value, like(s, t->value, 0));
        }
        if (first < axis || !strchr(needed, t->labels[axis]))
            sum_axis(s, t, axis);
    }
}

static tw_id arranged(tw_site *s, const term *t, const char *labels) {
    int order[TW_MAX_RANK] = {0}, rank = (int)strlen(labels);
    for (int i = 0; i < rank; i++) {
        order[i] = axis_of(t, labels[i]);
        tw_require(s, order[i] >= 0, "the output's label '%c' is in no input", labels[i]);
    }
    return tw_permute(s, t->value, rank, order);
}

typedef struct {
    char labels[TW_MAX_RANK + 1];
    tw_type sizes;
} label_group;

enum { BATCH, ROWS, INNER, COLUMNS, GROUP_COUNT };

/* The operand as [batch, first, second], each the product of a group's axes. */
static tw_id as_matrices(tw_site *s, const term *t, const label_group *groups, int first,
                         int second) {
    char labels[TW_MAX_RANK + 1] = "";
    tw_type full = {0}, merged = {0};
    const label_group *parts[] = {&groups[BATCH], &groups[first], &groups[second]};
    for (int i = 0; i < TW_LENGTH(parts); i++) {
        for (int j = 0; j < parts[i]->sizes.rank; j++) {
            add_label(s, labels, parts[i]->labels[j]);
            tw_append_dim(s, &full, parts[i]->sizes.dims[j]);
        }
        tw_append_dim(s, &merged, tw_elements(&parts[i]->sizes));
    }
    return shaped(s, expanded(s, arranged(s, t, labels), full), merged);
}

static term contract(tw_site *s, const term *x, const term *y, const char *needed) {
    label_group groups[GROUP_COUNT] = {0};
    for (const char *label = tw_format(s->scratch, "%s%s", x->labels, y->labels); *label; label++) {
        int in_x = axis_of(x, *label), in_y = axis_of(y, *label);
        int kind = in_y < 0 ? ROWS : in_x < 0 ? COLUMNS : strchr(needed, *label) ? BATCH : INNER;
        int64_t size = in_x < 0 ? 1 : size_along(s, x->value, in_x);
        if (strchr(groups[kind].labels, *label))
            continue;
        add_label(s, groups[kind].labels, *label);
        tw_append_dim(s, &groups[kind].sizes,
                      size == 1 && in_y >= 0 ? size_along(s, y->value, in_y) : size);
    }
    term result = {0};
    tw_type type = {0};
    for (int kind = 0; kind < GROUP_COUNT; kind++) {
        for (int i = 0; kind != INNER && i < groups[kind].sizes.rank; i++) {
            add_label(s, result.labels, groups[kind].labels[i]);
            tw_append_dim(s, &type, groups[kind].sizes.dims[i]);
        }
    }
    tw_id left = as_matrices(s, x, groups, ROWS, INNER);
    tw_id product = tw_matmul(s->b, left, as_matrices(s, y, groups, INNER, COLUMNS));
    result.value = shaped(s, cast(s, product, dtype_of(s, left)), type);
    return result;
}

static const char *labels_from(tw_site *s, const term *terms, int first) {
    tw_text all = {.arena = s->scratch};
    for (int i = first; i < s->input_count; i++)
        tw_print(&all, "%s", terms[i].labels);
    return tw_text_string(&all);
}

/* Fills the operands' labels, and gives the output's. */
static const char *parse_equation(tw_site *s, term *terms) {
    const char *at = tw_attr_required(s, "equation", TW_ONNX_STRING)->text;
    int most_elided = 0;
    for (int i = 0; i < s->input_count; i++) {
        tw_require(s, i == 0 || *at++ == ',', "the equation has fewer terms than there are inputs");
        char named[TW_MAX_RANK + 1] = "";
        parse_labels(s, at, 0, named);
        int elided = rank_of(s, s->in[i]) - (int)strlen(named);
        at = parse_labels(s, at, elided, terms[i].labels);
        terms[i].value = optional_input(s, i);
        tw_site_ranked(s, s->in[i], (int)strlen(terms[i].labels), "an input");
        most_elided = (int)tw_max(most_elided, elided);
    }
    char *output = TW_NEW(s->scratch, char, TW_MAX_RANK + 1);
    bool is_explicit = strncmp(at, "->", 2) == 0;
    const char *end = parse_labels(s, is_explicit ? at + 2 : "...", most_elided, output);
    tw_require(s, !*end && (is_explicit || !*at),
               "the equation has more terms than there are inputs");
    const char *all = labels_from(s, terms, 0);
    for (char label = 'A'; !is_explicit && label <= 'z'; label++)
        if (strchr(all, label) && strchr(all, label) == strrchr(all, label))
            add_label(s, output, label);
    return output;
}

static tw_id einsum(tw_site *s) {
    term *terms = TW_NEW(s->scratch, term, s->input_count);
    const char *output = parse_equation(s, terms);
    term result = terms[0];
    for (int i = 1; i < s->input_count; i++) {
        const char *later = tw_format(s->scratch, "%s%s", output, labels_from(s, terms, i + 1));
        simplify(s, &result, tw_format(s->scratch, "%s%s", later, terms[i].labels));
        simplify(s, &terms[i], tw_format(s->scratch, "%s%s", later, result.labels));
        result = contract(s, &result, &terms[i], later);
    }
    simplify(s, &result, output);
    return arranged(s, &result, output);
}

static const tw_onnx_operator rows[] = {
    {"Einsum", einsum, .inputs = {1, 64}, .note = "Up to 64 operands, multiplied from the left."},
};
TW_ONNX_FAMILY(einsum, "Einstein summation", rows);
