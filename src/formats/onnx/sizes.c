/* Sizes that depend on data. A graph is built for one value of each, and computes the true one. */
#include "base/text.h"
#include "formats/onnx/site.h"

#include <string.h>

static const char *unique_name(tw_site *s) {
    tw_importer *importer = s->importer;
    int64_t count = 1 + tw_max(tw_table_get_name(&importer->size_names, s->label), 0);
    tw_table_put_name(s->scratch, &importer->size_names, s->label, count);
    return count == 1 ? tw_format(s->b->graph->arena, "%s", s->label)
                      : tw_format(s->b->graph->arena, "%s:%" PRId64, s->label, count);
}

/* A bound for the node holds before one for its operator. */
static int64_t stated_bound(tw_site *s, const char *name) {
    tw_importer *importer = s->importer;
    const char *names[] = {s->node->op, name};
    int64_t bound = TW_UNBOUNDED;
    for (int n = 0; n < TW_LENGTH(names); n++) {
        TW_PUSH(s->scratch, importer->dim_names, names[n]);
        for (int i = 0; i < importer->bindings->dim_count; i++)
            if (strcmp(importer->bindings->dims[i].name, names[n]) == 0)
                bound = importer->bindings->dims[i].size;
    }
    return bound;
}

static bool recall(const tw_site *s, tw_data_size *size) {
    const tw_data_sizes *measured = &s->importer->bindings->measured;
    int place = s->b->graph->sizes.count;
    if (place >= measured->count || strcmp(measured->items[place].name, size->name) != 0)
        return false;
    size->size = tw_min(measured->items[place].size, size->bound);
    return true;
}

static int64_t within_bound(tw_site *s, const tw_tensor *count, int64_t bound, const char *what) {
    int64_t size = tw_load_scalar(TW_I64, count->data, 0).integer;
    tw_require(s, size <= bound, "its %s is %" PRId64 ", past the stated bound of %" PRId64, what,
               size, bound);
    return size;
}

static void choose_size(tw_site *s, tw_data_size *size, int64_t largest, const char *what) {
    tw_importer *importer = s->importer;
    tw_tensor count;
    tw_error obstacle;
    if (recall(s, size))
        return;
    if (tw_evaluate_value(s->scratch, &importer->measurer, s->b->graph, importer->given, size->node,
                          &count, &obstacle) == TW_OK) {
        size->size = within_bound(s, &count, size->bound, what);
        return;
    }
    if (size->bound == TW_UNBOUNDED && largest == TW_UNBOUNDED)
        tw_refuse(s,
                  "its %s depends on the model's data, and %s; give the inputs, or a bound with "
                  "--dim '%s=N'",
                  what, obstacle.message, size->name);
    size->size = tw_min(size->bound, largest);
    size->source = size->bound <= largest ? TW_SIZE_STATED : TW_SIZE_LARGEST;
}

int64_t tw_site_size(tw_site *s, tw_id count, int64_t largest, const char *what) {
    tw_graph *graph = s->b->graph;
    count = tw_reshape(s->b, cast(s, count, TW_I64), 0, (int64_t[]){0});
    tw_tensor value;
    if (tw_site_constant(s, count, &value))
        return within_bound(s, &value, TW_UNBOUNDED, what);
    tw_data_size size = {.name = unique_name(s), .kind = s->node->op, .node = count};
    size.bound = stated_bound(s, size.name);
    const char *obstacle;
    if (tw_frame_fold(s->scope->frame, count, TW_SMALL_ELEMENTS, &value, &obstacle))
        return within_bound(s, &value, size.bound, what);
    tw_site_check(s, s->b->status);
    if (s->scope->frame->outer)
        tw_refuse(s, "its %s must be known before the model runs, but depends on %s", what,
                  obstacle);
    choose_size(s, &size, largest, what);
    TW_PUSH(graph->arena, graph->sizes, size);
    return size.size;
}
