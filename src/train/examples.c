#include "train/examples.h"

#include "formats/npy/npy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static tw_status check_rows(tw_dataset *dataset, tw_error *err) {
    const tw_named_tensor *labels = &dataset->labels;
    dataset->rows = labels->tensor.type.dims[0];
    if (dataset->rows == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: it has no rows", labels->path);
    for (int i = 0; i < dataset->inputs.count; i++) {
        const tw_named_tensor *input = &dataset->inputs.items[i];
        if (input->tensor.type.dims[0] != dataset->rows)
            return tw_fail(err, TW_BAD_INPUT, "%s has %" PRId64 " rows, but %s has %" PRId64,
                           tw_source_of(input), input->tensor.type.dims[0], labels->path,
                           dataset->rows);
    }
    return TW_OK;
}

static tw_status name_inputs(tw_named_tensors *inputs, const tw_strings *names, const char *option,
                             tw_error *err) {
    for (int i = 0; i < inputs->count; i++) {
        tw_named_tensor *input = &inputs->items[i];
        if (!input->name && names->count != 1)
            return tw_fail(err, TW_BAD_USAGE, "the model has %d inputs, so give --%s NAME=FILE",
                           names->count, option);
        input->name = input->name ? input->name : names->items[0];
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(inputs->items[earlier].name, input->name) == 0)
                return tw_fail(err, TW_BAD_USAGE, "--%s gives '%s' twice", option, input->name);
    }
    return TW_OK;
}

tw_status tw_read_dataset(tw_arena *arena, const tw_dataset_files *files, bool for_test,
                          const tw_strings *names, tw_dataset *dataset, tw_error *err) {
    const char *inputs = for_test ? "test-input" : "input";
    const char *labels = for_test ? "test-labels" : "labels";
    *dataset = (tw_dataset){0};
    TW_TRY(tw_load_inputs(arena, &files->inputs, &dataset->inputs, err));
    if (for_test && dataset->inputs.count == 0 && !files->labels)
        return TW_OK;
    if (dataset->inputs.count == 0)
        return tw_fail(err, TW_BAD_USAGE, "--%s needs examples: give --%s FILE", labels, inputs);
    TW_TRY(name_inputs(&dataset->inputs, names, inputs, err));
    if (!files->labels)
        return tw_fail(err, TW_BAD_USAGE, "train needs --%s", labels);
    dataset->labels.path = files->labels;
    TW_TRY(tw_npy_read(arena, dataset->labels.path, &dataset->labels.tensor, err));
    return check_rows(dataset, err);
}

static tw_type squeezed_row(const tw_type *type) {
    tw_type row = {0};
    for (int d = 1; d < type->rank; d++)
        if (type->dims[d] != 1)
            row.dims[row.rank++] = type->dims[d];
    return row;
}

bool tw_same_rows(const tw_type *a, const tw_type *b) {
    tw_type left = squeezed_row(a), right = squeezed_row(b);
    return tw_same_shape(&left, &right);
}

static tw_status check_shape(tw_arena *arena, const tw_named_tensor *column, const char *role,
                             tw_type wanted, tw_error *err) {
    if (tw_same_rows(&column->tensor.type, &wanted))
        return TW_OK;
    wanted.dims[0] = column->tensor.type.dims[0];
    return tw_fail(err, TW_BAD_INPUT, "%s is %s, but %s must be %s", tw_source_of(column),
                   tw_type_text(arena, &column->tensor.type), role, tw_type_text(arena, &wanted));
}

static tw_status check_labels(const tw_dataset *dataset, int64_t classes, tw_error *err) {
    const tw_tensor *labels = &dataset->labels.tensor;
    int64_t count = tw_elements(&labels->type);
    for (int64_t i = 0; i < count; i++) {
        tw_dtype dtype = labels->type.dtype;
        double label = tw_scalar_value(dtype, tw_load_scalar(dtype, labels->data, i));
        int64_t row = i / (count / dataset->rows);
        if (classes && !(label >= 0 && label < (double)classes && label == floor(label)))
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: row %" PRId64 " has the label %.17g, but the model's classes are 0 "
                           "to %" PRId64,
                           dataset->labels.path, row, label, classes - 1);
        if (!isfinite(label))
            return tw_fail(err, TW_BAD_INPUT, "%s: row %" PRId64 " has the label %g",
                           dataset->labels.path, row, label);
    }
    return TW_OK;
}

/* A cast between integer types would wrap in silence. */
static tw_status check_fits(const tw_named_tensor *input, tw_dtype wanted, tw_error *err) {
    const tw_tensor *tensor = &input->tensor;
    tw_dtype given = tensor->type.dtype;
    if (given == wanted || tw_dtypes[wanted].is_float)
        return TW_OK;
    if (tw_dtypes[given].is_float)
        return tw_fail(err, TW_BAD_INPUT, "%s holds %s, but input '%s' takes %s",
                       tw_source_of(input), tw_dtypes[given].name, input->name,
                       tw_dtypes[wanted].name);
    for (int64_t i = 0, count = tw_elements(&tensor->type); i < count; i++) {
        tw_scalar element = tw_load_scalar(given, tensor->data, i);
        double value = tw_scalar_value(given, element);
        if (tw_scalar_value(wanted, tw_scalar_stored(wanted, element)) != value)
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: row %" PRId64 " has %.0f, but input '%s' takes %s",
                           tw_source_of(input), i / (count / tensor->type.dims[0]), value,
                           input->name, tw_dtypes[wanted].name);
    }
    return TW_OK;
}

static tw_status find_column(tw_arena *arena, const tw_dataset *dataset, const char *name,
                             const tw_type *wanted, tw_tensor *column, tw_error *err) {
    for (int i = 0; i < dataset->inputs.count; i++) {
        const tw_named_tensor *input = &dataset->inputs.items[i];
        if (strcmp(input->name, name) != 0)
            continue;
        *column = input->tensor;
        TW_TRY(check_fits(input, wanted->dtype, err));
        return check_shape(arena, input, tw_format(arena, "input '%s'", name), *wanted, err);
    }
    return tw_fail(err, TW_BAD_INPUT, "there are no examples for input '%s' beside %s", name,
                   dataset->labels.path);
}

tw_status tw_dataset_columns(tw_arena *arena, const tw_dataset *dataset, const tw_graph *graph,
                             const tw_type *labels, int64_t classes, const tw_tensor **columns,
                             tw_error *err) {
    tw_tensor *found = TW_NEW(arena, tw_tensor, graph->inputs.count + 1);
    *columns = found;
    for (int i = 0; i < graph->inputs.count; i++) {
        const tw_port *port = &graph->inputs.items[i];
        TW_TRY(find_column(arena, dataset, port->name, &tw_node_at(graph, port->node)->type,
                           &found[i], err));
    }
    found[graph->inputs.count] = dataset->labels.tensor;
    TW_TRY(check_shape(arena, &dataset->labels, "the labels", *labels, err));
    return check_labels(dataset, tw_dtypes[labels->dtype].is_float ? 0 : classes, err);
}
