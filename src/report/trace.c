/* The timeline as Chrome trace events: a thread for the layers, and one for each engine. */
#include "base/integer.h"
#include "report/formats.h"
#include "report/summary.h"
#include "report/timeline.h"

#include <math.h>

enum { MOST_EVENTS = 50000 };

static tw_status put_thread(tw_text *out, int thread, const char *name, tw_error *err) {
    TW_TRY(tw_json_quote(out->arena, name, &name, err));
    tw_print(out,
             ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\","
             "\"args\":{\"name\":%s}}",
             thread, name);
    return TW_OK;
}

/* Leaves the event's arguments open. A slice ends a nanosecond early, as viewers add in floating
 * point and would take one that touches the next for its parent. */
static void start_slice(tw_text *out, double clock, int thread, const char *name, int64_t start,
                        int64_t cycles) {
    double from = round((double)start * 1e9 / clock);
    double to = round((double)(start + cycles) * 1e9 / clock);
    tw_print(out,
             ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%d,\"name\":%s,\"ts\":%.3f,\"dur\":%.3f,"
             "\"args\":{\"cycles\":%" PRId64,
             thread, name, from / 1e3, fmax(to - from - 1, 0) / 1e3, cycles);
}

static tw_status put_layers(tw_text *out, const tw_result *result, const char **names,
                            tw_error *err) {
    TW_TRY(put_thread(out, 1, "layers", err));
    int64_t start = 0;
    for (int i = 0; i < result->layers.count; i++) {
        const tw_layer_result *layer = &result->layers.items[i];
        TW_TRY(tw_json_quote(out->arena, layer->name, &names[i], err));
        if (layer->tally.cycles == 0)
            continue;
        start_slice(out, result->clock, 1, names[i], start, layer->tally.cycles);
        tw_print(out, ",\"macs\":%" PRId64 "}}", layer->tally.macs);
        start += layer->tally.cycles;
    }
    return TW_OK;
}

static tw_status put_engines(tw_text *out, const tw_result *result, const char *const *layers,
                             tw_error *err) {
    for (int i = 0; i < result->tracks.count; i++)
        TW_TRY(put_thread(out, i + 2, result->tracks.items[i], err));
    tw_activities timeline = tw_thin_timeline(out->arena, result, MOST_EVENTS);
    for (int i = 0; i < timeline.count; i++) {
        const tw_activity *at = &timeline.items[i];
        const char *label;
        TW_TRY(tw_json_quote(out->arena, at->label ? at->label : "", &label, err));
        bool has_layer = at->layer >= 0 && at->layer < result->layers.count;
        start_slice(out, result->clock, at->track + 2, has_layer ? layers[at->layer] : label,
                    at->start, at->cycles);
        tw_print(out, ",\"work\":%s,\"busy\":%.4f}}", label, at->busy);
    }
    return TW_OK;
}

tw_status tw_write_trace(tw_text *out, const tw_report *report, tw_error *err) {
    const tw_result *result = &report->result;
    if (!tw_is_timed(result))
        return tw_fail(err, TW_BAD_INPUT, "only a simulation has a trace");
    const char *title = tw_format(out->arena, "%s on %s", result->model, result->chip);
    TW_TRY(tw_json_quote(out->arena, title, &title, err));
    tw_print(out,
             "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
             "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":%s}}",
             title);
    const char **layers = TW_NEW(out->arena, const char *, result->layers.count);
    TW_TRY(put_layers(out, result, layers, err));
    TW_TRY(put_engines(out, result, layers, err));
    tw_print(out, "\n]}\n");
    return TW_OK;
}
