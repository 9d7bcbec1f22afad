#include "compat/scalesim/run.h"

#include "base/path.h"
#include "base/table.h"
#include "compat/scalesim/reports.h"
#include "compat/scalesim/traces.h"

enum { MAX_LAYOUT_BYTES = 16 << 20 };

/* Equal layers are simulated once. */
typedef struct {
    const tw_ss_layer *layer;
    tw_ss_folding folding;
    tw_ss_figures figures;
    tw_arena *scratch;
    tw_status status;
    tw_error err;
} distinct_layer;

typedef struct {
    tw_arena *arena;
    tw_ss_config config;
    tw_ss_topology topology;
    tw_table by_shape;
    TW_LIST(distinct_layer *) distinct;
    tw_ints rows; /* into `distinct` */
    tw_strings *notes;
    bool traces;
} run;

static const char *place_of(const run *r, const tw_ss_layer *layer) {
    return tw_format(r->arena, "%s:%d: layer '%.60s'", r->topology.path, layer->line, layer->name);
}

static void note(const run *r, const tw_ss_layer *layer, const char *text) {
    TW_PUSH(r->arena, *r->notes, tw_format(r->arena, "%s: %s", place_of(r, layer), text));
}

static void note_surprises(const run *r, const tw_ss_layer *layer, const tw_ss_folding *f) {
    const tw_ss_shape *s = &layer->shape;
    int64_t height = (s->height - s->filter_height) / s->stride + 1;
    int64_t width = (s->width - s->filter_width) / s->stride + 1;
    if (height != f->out_height || width != f->out_width)
        note(r, layer,
             tw_format(r->arena,
                       "the output is rounded up to %" PRId64 "x%" PRId64
                       ", where frameworks give %" PRId64 "x%" PRId64,
                       f->out_height, f->out_width, height, width));
    if (layer->depthwise && s->channels > 1)
        note(r, layer,
             tw_format(r->arena,
                       "'DP' in its name splits it into %" PRId64 " layers of one channel",
                       s->channels));
    if (layer->batch > 1)
        note(r, layer, "SCALE-Sim has no batches, so the reports are for one input");
    if (s->kept < s->block && !r->config.sparse)
        note(r, layer, "its sparsity is ignored, as SparsitySupport is not true");
}

static tw_status add_layer(run *r, const tw_ss_layer *layer, tw_error *err) {
    tw_ss_shape shape = layer->shape;
    int64_t copies = layer->depthwise ? shape.channels : 1;
    shape.channels /= copies;
    if (!r->config.sparse)
        shape.kept = shape.block = 1;
    if (r->rows.count + copies > TW_SS_MAX_LAYERS)
        return tw_fail(err, TW_UNSUPPORTED, "the reports would have more than the limit of %d rows",
                       TW_SS_MAX_LAYERS);
    int64_t index = tw_table_get(&r->by_shape, &shape, sizeof shape);
    if (index < 0) {
        distinct_layer *added = TW_NEW(r->arena, distinct_layer, 1);
        added->layer = layer;
        TW_TRY(tw_ss_fold(r->arena, &r->config, &shape, &added->folding, err));
        if (r->traces)
            TW_TRY(tw_ss_check_traces(&added->folding, err));
        index = r->distinct.count;
        TW_PUSH(r->arena, r->distinct, added);
        tw_table_put(r->arena, &r->by_shape, &shape, sizeof shape, index);
    }
    note_surprises(r, layer, &r->distinct.items[index]->folding);
    for (int64_t i = 0; i < copies; i++)
        TW_PUSH(r->arena, r->rows, (int)index);
    return TW_OK;
}

static tw_status simulate_guarded(void *context, tw_error *err) {
    distinct_layer *layer = context;
    if (!layer->scratch)
        return tw_fail(err, TW_SYSTEM, "out of memory");
    return tw_ss_simulate_layer(layer->scratch, &layer->folding, &layer->figures, err);
}

static void simulate_task(void *context, int64_t index, int thread) {
    (void)thread;
    distinct_layer *layer = ((run *)context)->distinct.items[index];
    layer->scratch = tw_arena_create(NULL);
    layer->status = tw_guard(simulate_guarded, layer, &layer->err);
    if (layer->scratch)
        tw_arena_destroy(layer->scratch);
}

static tw_status simulate_layers(run *r, tw_pool *pool, tw_error *err) {
    for (int i = 0; i < r->topology.layers.count; i++)
        if (add_layer(r, &r->topology.layers.items[i], err) != TW_OK)
            return tw_context(err, "%s", place_of(r, &r->topology.layers.items[i]));
    tw_parallel(pool, r->distinct.count, simulate_task, r);
    for (int i = 0; i < r->distinct.count; i++)
        if (r->distinct.items[i]->status != TW_OK) {
            *err = r->distinct.items[i]->err;
            return tw_context(err, "%s", place_of(r, r->distinct.items[i]->layer));
        }
    return TW_OK;
}

static tw_status write_files(const run *r, tw_arena *scratch, const tw_ss_job *job,
                             const tw_ss_rows *rows, tw_error *err) {
    const char *parent = job->folder && *job->folder ? job->folder : "./results";
    const char *folder = tw_path_in(scratch, parent, r->config.run_name);
    tw_outputs *outputs = job->outputs;
    TW_TRY(tw_ss_write_reports(scratch, outputs, folder, &r->config, rows, err));
    if (!r->config.sparse)
        tw_outputs_remove(outputs, folder, "SPARSE_REPORT.csv");
    tw_ss_remove_traces(scratch, outputs, folder, job->traces ? r->rows.count : 0);
    for (int i = 0; job->traces && i < r->rows.count; i++) {
        const distinct_layer *layer = r->distinct.items[r->rows.items[i]];
        if (tw_ss_write_traces(scratch, outputs, tw_format(scratch, "%s/layer%d", folder, i),
                               &layer->folding, &layer->figures, err) != TW_OK)
            return tw_context(err, "%s", place_of(r, layer->layer));
    }
    return TW_OK;
}

static tw_status read_inputs(run *r, const tw_ss_job *job, tw_error *err) {
    TW_TRY(tw_ss_read_config(r->arena, job->config ? job->config : "./configs/scale.cfg",
                             TW_SS_FOR_REPORTS, &r->config, r->notes, err));
    char *unused; /* only custom layouts would use it, but a wrong path is still a mistake */
    if (job->layout)
        TW_TRY(tw_read_text(r->arena, job->layout, MAX_LAYOUT_BYTES, &unused, err));
    const char *topology = job->topology ? job->topology : r->config.topology;
    return tw_ss_read_topology(r->arena, topology ? topology : "./topologies/conv_nets/test.csv",
                               job->kind, &r->topology, r->notes, err);
}

tw_status tw_ss_run(tw_arena *arena, tw_pool *pool, const tw_ss_job *job, tw_text *summary,
                    tw_strings *notes, tw_error *err) {
    run r = {.arena = arena, .notes = notes, .traces = job->traces};
    TW_TRY(read_inputs(&r, job, err));
    TW_TRY(simulate_layers(&r, pool, err));
    tw_ss_rows rows = {0};
    for (int i = 0; i < r.rows.count; i++)
        TW_PUSH(arena, rows, &r.distinct.items[r.rows.items[i]]->figures);
    tw_ss_print_summary(summary, &r.config, r.topology.path,
                        job->layout ? job->layout : "./layouts/conv_nets/test.csv", &rows,
                        job->traces);
    tw_arena *scratch = tw_arena_create(arena);
    tw_status status = write_files(&r, scratch, job, &rows, err);
    tw_arena_destroy(scratch);
    return status;
}
