#include "graph/ops.h"

#include <string.h>

#define AT(member) offsetof(tw_node, member)
#define WINDOW_FIELD(name, usual) \
    { #name, TW_FIELD_INT64, AT(window.along[0].name), TW_FIELD_PER_WINDOW, usual }
#define WINDOW_FIELDS                                                            \
    WINDOW_FIELD(stride, 1), WINDOW_FIELD(dilation, 1), WINDOW_FIELD(before, 0), \
        WINDOW_FIELD(after, 0), WINDOW_FIELD(spread, 1)
#define FIELDS(...) ((const tw_field[]){__VA_ARGS__, {0}})
#define ONE(name, kind, member, usual) \
    { name, TW_FIELD_##kind, AT(member), TW_FIELD_ONCE, usual }
#define EACH(name, kind, member, usual) \
    { name, TW_FIELD_##kind, AT(member), TW_FIELD_PER_DIMENSION, usual }
#define NEVER INT64_MIN

const tw_op_info tw_ops[TW_OP_COUNT] = {
    [TW_OP_INPUT] = {"input", 0, tw_infer_given, NULL, NULL},
    [TW_OP_CONSTANT] = {"constant", 0, tw_infer_given, NULL, NULL},
    [TW_OP_IOTA] = {"iota", 0, tw_infer_iota, tw_compute_iota,
                    FIELDS(ONE("axis", INT, axis, NEVER))},
    [TW_OP_MAP] = {"map", TW_ANY_ARITY, tw_infer_map, tw_compute_map,
                   FIELDS(ONE("fn", FN, fn, NEVER))},
    [TW_OP_REDUCE] = {"reduce", 1, tw_infer_reduce, tw_compute_reduce,
                      FIELDS(ONE("kind", REDUCTION, reduce.kind, NEVER),
                             ONE("axes", AXES, reduce.axes, NEVER))},
    [TW_OP_SCAN] = {"scan", 1, tw_infer_scan, tw_compute_reduce,
                    FIELDS(ONE("kind", REDUCTION, reduce.kind, NEVER),
                           ONE("axes", AXES, reduce.axes, NEVER))},
    [TW_OP_MATMUL] = {"matmul", 2, tw_infer_matmul, tw_compute_sums, NULL},
    [TW_OP_CONV] = {"conv", 2, tw_infer_conv, tw_compute_sums,
                    FIELDS(WINDOW_FIELDS, ONE("groups", INT64, window.groups, 1))},
    [TW_OP_WINDOW] = {"window", 1, tw_infer_window, tw_compute_sums,
                      FIELDS(ONE("kind", REDUCTION, window.kind, NEVER), WINDOW_FIELD(taps, NEVER),
                             WINDOW_FIELDS)},
    [TW_OP_RESHAPE] = {"reshape", 1, tw_infer_reshape, tw_compute_view, NULL},
    [TW_OP_TRANSPOSE] = {"transpose", 1, tw_infer_transpose, tw_compute_view,
                         FIELDS(EACH("order", INT, order, NEVER))},
    [TW_OP_SLICE] = {"slice", 1, tw_infer_slice, tw_compute_view,
                     FIELDS(EACH("start", INT64, slice.start, 0),
                            EACH("step", INT64, slice.step, 1))},
    [TW_OP_BROADCAST] = {"broadcast", 1, tw_infer_broadcast, tw_compute_view, NULL},
    [TW_OP_PAD] = {"pad", 1, tw_infer_pad, tw_compute_pad,
                   FIELDS(EACH("before", INT64, pad.before, 0),
                          EACH("between", INT64, pad.between, 0),
                          ONE("value", SCALAR, pad.value, 0))},
    [TW_OP_CONCAT] = {"concat", TW_ANY_ARITY, tw_infer_concat, tw_compute_concat,
                      FIELDS(ONE("axis", INT, axis, NEVER))},
    [TW_OP_GATHER] = {"gather", 2, tw_infer_gather, tw_compute_indexed,
                      FIELDS(ONE("axis", INT, axis, NEVER))},
    [TW_OP_SCATTER] = {"scatter", 3, tw_infer_scatter, tw_compute_indexed,
                       FIELDS(ONE("axis", INT, scatter.axis, NEVER),
                              ONE("combines", BOOL, scatter.combines, 0),
                              ONE("kind", REDUCTION, scatter.kind, TW_REDUCE_SUM))},
    [TW_OP_SORT] = {"sort", 1, tw_infer_sort, tw_compute_sort,
                    FIELDS(ONE("axis", INT, sort.axis, NEVER),
                           ONE("descending", BOOL, sort.descending, 0))},
    [TW_OP_SUPPRESS] = {"suppress", 3, tw_infer_suppress, tw_compute_suppress, NULL},
    [TW_OP_COLLECTIVE] = {"collective", 1, tw_infer_collective, NULL,
                          FIELDS(ONE("kind", INT, collective.kind, NEVER),
                                 ONE("chips", INT64, collective.group.size, NEVER),
                                 ONE("apart", INT64, collective.group.stride, 1),
                                 ONE("axis", INT, collective.axis, 0),
                                 ONE("reduction", REDUCTION, collective.reduction, TW_REDUCE_SUM))},
    [TW_OP_IF] = {"if", TW_ANY_ARITY, tw_infer_if, NULL, NULL},
    [TW_OP_LOOP] = {"loop", TW_ANY_ARITY, tw_infer_loop, NULL,
                    FIELDS(ONE("carried", INT, control.carried, NEVER))},
    [TW_OP_RESULT] = {"result", 1, tw_infer_result, NULL, FIELDS(ONE("index", INT, index, NEVER))},
};

const char *tw_op_name(const tw_node *node) {
    return node->op == TW_OP_MAP ? tw_fns[node->fn].name : tw_ops[node->op].name;
}

static size_t size_of(const tw_field *field) {
    if (field->kind == TW_FIELD_INT64 || field->kind == TW_FIELD_SCALAR)
        return sizeof(int64_t);
    return field->kind == TW_FIELD_BOOL ? sizeof(bool) : sizeof(int);
}

static size_t offset_of(const tw_field *field, int index) {
    size_t stride = field->repeat == TW_FIELD_PER_WINDOW ? sizeof(tw_window) : size_of(field);
    return field->offset + (size_t)index * stride;
}

int tw_field_count(const tw_field *field, const tw_node *node) {
    if (field->repeat == TW_FIELD_ONCE)
        return 1;
    return node->type.rank - (field->repeat == TW_FIELD_PER_WINDOW ? 2 : 0);
}

int64_t tw_field_get(const tw_field *field, const tw_node *node, int index) {
    const void *place = (const char *)node + offset_of(field, index);
    if (size_of(field) == sizeof(int64_t))
        return *(const int64_t *)place;
    return field->kind == TW_FIELD_BOOL ? *(const bool *)place : *(const int *)place;
}

void tw_field_set(const tw_field *field, tw_node *node, int index, int64_t value) {
    void *place = (char *)node + offset_of(field, index);
    if (size_of(field) == sizeof(int64_t))
        *(int64_t *)place = value;
    else if (field->kind == TW_FIELD_BOOL)
        *(bool *)place = value != 0;
    else
        *(int *)place = (int)value;
}
