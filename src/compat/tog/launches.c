#include "compat/tog/launches.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/integer.h"
#include "base/table.h"

#include <string.h>
#include <strings.h>

#define MOST_BYTES ((size_t)64 << 20)
#define MOST_LAUNCHES 1000000

enum { COMMAND, KERNEL_ID, DEVICE, STREAM, GRAPH, ATTRIBUTES, ARRIVAL };

static bool is_command(const tw_csv_row *row, const char *command) {
    return strcasecmp(tw_csv_field(row, COMMAND), command) == 0;
}

bool tw_tog_is_request_file(tw_arena *scratch, const char *path) {
    static const char *const endings[] = {".txt", ".csv", ".tsv", ".list"};
    if (tw_ends_with(path, ".trace"))
        return true;
    bool is_text = false;
    for (int i = 0; i < TW_LENGTH(endings); i++)
        is_text |= tw_ends_with(path, endings[i]);
    char *text;
    tw_error ignored;
    return is_text && tw_is_regular_file(path) &&
           tw_read_text(scratch, path, MOST_BYTES, &text, &ignored) == TW_OK &&
           strcasestr(text, "LAUNCH_KERNEL");
}

typedef struct {
    tw_arena *arena;
    tw_csv csv;
    const tw_tog_config *config;
    tw_tog_options options;
    tw_strings *warnings;
    tw_table known; /* by both paths: the first step with that kernel */
    tw_tog_steps *steps;
} reader;

static tw_status find_kernel(reader *r, const tw_csv_row *row, tw_tog_kernel **kernel,
                             tw_error *err) {
    const char *graph = tw_csv_field(row, GRAPH), *attributes = tw_csv_field(row, ATTRIBUTES);
    const char *both = tw_format(r->arena, "%s\n%s", graph, attributes);
    int64_t earlier = tw_table_get_name(&r->known, both);
    if (earlier >= 0 && !r->steps->items[earlier].launch.kernel->pins_follow_launch) {
        *kernel = r->steps->items[earlier].launch.kernel;
        return TW_OK;
    }
    if (!*graph)
        return tw_fail(err, TW_BAD_INPUT, "the fifth field must be the path of a TOG");
    tw_table_put_name(r->arena, &r->known, both, r->steps->count);
    return tw_tog_load_kernel(r->arena, tw_path_beside(r->arena, r->csv.path, graph),
                              *attributes ? tw_path_beside(r->arena, r->csv.path, attributes)
                                          : NULL,
                              r->config, &r->options, kernel, r->warnings, err);
}

static tw_status read_launch(reader *r, const tw_csv_row *row, tw_tog_launch *launch,
                             tw_error *err) {
    if (r->steps->count == MOST_LAUNCHES)
        return tw_fail(err, TW_UNSUPPORTED, "%s:%d: there are more than the limit of %d launches",
                       r->csv.path, row->line, MOST_LAUNCHES);
    int64_t device, stream;
    TW_TRY(tw_csv_integer(&r->csv, row, DEVICE, "the device", 0, 0, &device, err));
    TW_TRY(tw_csv_integer(&r->csv, row, STREAM, "the stream (a partition of the chip)", 0,
                          r->config->partitions - 1, &stream, err));
    TW_TRY(tw_csv_integer(&r->csv, row, ARRIVAL, "the arrival cycle", 0, TW_TOG_LAST_CYCLE / 2,
                          &launch->arrival, err));
    launch->partition = (int)stream;
    if (find_kernel(r, row, &launch->kernel, err) != TW_OK)
        return tw_context(err, "%s:%d", r->csv.path, row->line);
    r->options.earlier_subgraphs =
        tw_add_sat(r->options.earlier_subgraphs, launch->kernel->subgraphs);
    return TW_OK;
}

tw_status tw_tog_read_requests(tw_arena *arena, const char *path, const tw_tog_config *config,
                               const tw_tog_options *options, tw_tog_steps *steps,
                               tw_strings *warnings, tw_error *err) {
    *steps = (tw_tog_steps){0};
    reader r = {arena, .config = config, .options = *options, .warnings = warnings, .steps = steps};
    TW_TRY(tw_csv_read(arena, path, MOST_BYTES, &r.csv, err));
    tw_tog_step step = {0};
    for (int i = 0; i < r.csv.rows.count; i++) {
        const tw_csv_row *row = &r.csv.rows.items[i];
        const char *command = tw_csv_field(row, COMMAND);
        bool is_title = !steps->count && row->count <= GRAPH;
        if (is_command(row, "DEVICE_SYNC")) {
            step.after_sync = true;
        } else if (is_command(row, "LAUNCH_KERNEL")) {
            TW_TRY(read_launch(&r, row, &step.launch, err));
            TW_PUSH(arena, *steps, step);
            step.after_sync = false;
        } else if (command[0] != '#' && !is_title) {
            return tw_fail(err, TW_BAD_INPUT,
                           "%s:%d: a line starts with LAUNCH_KERNEL, DEVICE_SYNC or #, not '%.40s'",
                           path, row->line, command);
        }
    }
    return steps->count ? TW_OK
                        : tw_fail(err, TW_BAD_INPUT, "%s: no line starts with LAUNCH_KERNEL", path);
}

void tw_tog_print_requests(tw_text *text, const tw_tog_steps *steps) {
    tw_print(text, "# command,kernel id,device,stream,TOG,attributes,arrival cycle\n");
    for (int i = 0; i < steps->count; i++) {
        const tw_tog_step *step = &steps->items[i];
        if (step->after_sync && i)
            tw_print(text, "DEVICE_SYNC,0,0,0,,,0\n");
        tw_print(text, "LAUNCH_KERNEL,%d,0,%d,kernel_%d.onnx,kernel_%d.attr.json,%" PRId64 "\n", i,
                 step->launch.partition, i, i, step->launch.arrival);
    }
}
