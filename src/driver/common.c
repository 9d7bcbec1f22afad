#include "driver/common.h"

#include "base/pool.h"
#include "base/text.h"
#include "graph/collective.h"
#include "train/optimiser.h"

#include <stdlib.h>
#include <string.h>

/* Where a name is bound twice, the last holds. */
static tw_status parse_dim(tw_arena *arena, const tw_option_row *row, const char *text, void *field,
                           tw_error *err) {
    (void)row;
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    int64_t size = equals ? strtoll(equals + 1, &end, 10) : 0;
    if (!equals || equals == text || end == equals + 1 || *end || size < 0 ||
        size > TW_MAX_ELEMENTS)
        return tw_fail(err, TW_BAD_USAGE, "--dim takes NAME=N, such as batch=8, not '%s'", text);
    tw_bound_dims *dims = field;
    tw_bound_dim dim = {tw_string(arena, text, (size_t)(equals - text)), size};
    int at = 0;
    while (at < dims->count && strcmp(dims->items[at].name, dim.name) != 0)
        at++;
    if (at == dims->count)
        TW_PUSH(arena, *dims, dim);
    dims->items[at] = dim;
    return TW_OK;
}

static tw_status read_format(const tw_option_row *row, const char *text, tw_dtype *format,
                             tw_error *err) {
    if (tw_storage_from_name(text, format))
        return TW_OK;
    return tw_fail(err, TW_BAD_USAGE,
                   "--%s takes one of f32 tf32 f16 bf16 fp8 e5m2 int8 int4 nf4 mxfp8 mxfp4 nvfp4 "
                   "bfp8 bfp4, or groups such as int4g32, not '%.40s'",
                   row->about.name, text);
}

static tw_status parse_dtype(tw_arena *arena, const tw_option_row *row, const char *text,
                             void *field, tw_error *err) {
    (void)arena;
    tw_dtype format;
    TW_TRY(read_format(row, text, &format, err));
    *(int *)field = (int)format;
    return TW_OK;
}

static tw_status parse_weights(tw_arena *arena, const tw_option_row *row, const char *text,
                               void *field, tw_error *err) {
    const char *equals = strrchr(text, '=');
    tw_weight_rule rule = {.pattern =
                               equals ? tw_string(arena, text, (size_t)(equals - text)) : NULL};
    TW_TRY(read_format(row, equals ? equals + 1 : text, &rule.format, err));
    tw_weight_rules *rules = field;
    TW_PUSH(arena, *rules, rule);
    return TW_OK;
}

static const char *const fusions[] = {
    [TW_FUSION_MAX] = "max", [TW_FUSION_VENDOR] = "vendor", [TW_FUSION_NONE] = "none", NULL};
static const char *const objectives[] = {"time", "energy", "edp", NULL};
static const char *const numerics[] = {
    [TW_NUMERICS_CHIP] = "chip", [TW_NUMERICS_F32] = "f32", NULL};

static const char emit_help[] = "what to write:"
#define TW_ENTRY(name) " " #name
#include "registry/emitters.inc"
#undef TW_ENTRY
    ;

#define TIMING "sim explain sweep compare"
#define COMPILING TIMING " run check compile"

typedef tw_common_settings settings;

static const tw_option_row rows[] = {
    {TW_OPTION("chip", "CHIP", "a preset (see 'tilewright chips') or a chip file"),
     TW_AS_TEXT(settings, chip), .actions = "", .file = TW_READS, .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("set", "KEY=VALUE", "override a key of the chip"), TW_AS_LIST(settings, chip_keys),
     .actions = ""},
    {TW_OPTION("emit", "KIND", emit_help), TW_AS_TEXT(settings, emit), .actions = ""},
    {TW_OPTION("out", "DIR", "the folder for the results; it is created if need be"),
     TW_AS_TEXT(settings, out), .actions = ""},
    {TW_OPTION("csv", "FILE", "write the table as CSV"), TW_AS_TEXT(settings, csv), .actions = "",
     .file = TW_WRITES, .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("report", "FILE.html", "write a self-contained page with charts"),
     TW_AS_TEXT(settings, page), .actions = "", .file = TW_WRITES, .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("trace", "FILE.json", "write the timeline for Perfetto"),
     TW_AS_TEXT(settings, trace), .actions = "", .file = TW_WRITES,
     .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("timeline", NULL, "record the timeline, for callers of the API"),
     TW_AS_FLAG(settings, timeline), .actions = "", .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("threads", "N", "the threads to use (default: all cores)"),
     TW_AS_INTEGER(settings, threads, 1, TW_MAX_THREADS), .actions = "",
     .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("dim", "NAME=N", "bind a symbolic dimension"), .about.repeats = true,
     .parse = parse_dim, .offset = TW_FIELD(settings, dims, tw_bound_dims), .actions = ""},
    {TW_OPTION("input", "[NAME=]FILE", "an input, as .npy or .pb; it also binds dimensions"),
     TW_AS_LIST(settings, inputs), .actions = "run check", .file = TW_READS_NAMED},
    {TW_OPTION("output", "NAME", "compute this value and not the model's outputs"),
     TW_AS_LIST(settings, outputs), .actions = COMPILING " inspect"},
    {TW_OPTION("from", "NAME", "take this value as an input, in place of the model's inputs"),
     TW_AS_LIST(settings, from), .actions = COMPILING},
    {TW_OPTION("grad", "NAME",
               "append the gradient of the first output's sum for this input or weight"),
     TW_AS_LIST(settings, gradients), .actions = COMPILING " inspect"},
    {TW_OPTION("train", NULL, "time a training step: forward, backward and update"),
     TW_AS_FLAG(settings, trains), .actions = TIMING},
    {TW_OPTION("optimiser", "NAME", "for --train: sgd (default), adam, adamw, rmsprop or adagrad"),
     TW_AS_CHOICE(settings, optimiser, tw_optimiser_names), .actions = TIMING},
    {TW_OPTION("dtype", "TYPE",
               "store floating-point tensors on the chip as bf16, fp8, int8, bfp8, ..."),
     .parse = parse_dtype, .offset = TW_FIELD(settings, dtype, int), .actions = COMPILING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("chips", "N", "split the model over N chips"),
     TW_AS_INTEGER(settings, chips, 1, TW_MAX_CHIPS), .actions = COMPILING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("tensor-parts", "N", "of which N share the weights (default: what is fastest)"),
     TW_AS_INTEGER(settings, tensor_parts, 1, TW_MAX_CHIPS), .actions = COMPILING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("weights", "[LAYERS=]TYPE",
               "store the weights of products as int8, int4, mxfp4, ...; * matches any text"),
     .about.repeats = true, .parse = parse_weights,
     .offset = TW_FIELD(settings, weights, tw_weight_rules), .actions = COMPILING},
    {TW_OPTION("fusion", "max|vendor|none", "how much to fuse (default: max)"),
     TW_AS_CHOICE(settings, fusion, fusions), .actions = COMPILING, .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("objective", "time|energy|edp", "what the mapper minimises (default: time)"),
     TW_AS_CHOICE(settings, objective, objectives), .actions = COMPILING,
     .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("mapping", "FILE", "pin parts of the schedule"), TW_AS_TEXT(settings, mapping),
     .actions = COMPILING, .file = TW_READS, .affects = TW_AFFECTS_MACHINE},
    {TW_OPTION("write-mapping", "FILE", "write the chosen schedule as a mapping file"),
     TW_AS_TEXT(settings, written_mapping), .actions = "sim compile", .file = TW_WRITES,
     .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("program", "FILE.tile",
               "use this program, one for each launch, and not the mapper's"),
     TW_AS_LIST(settings, programs), .actions = "sim run check compile", .file = TW_READS},
    {TW_OPTION("exact", NULL, "time every step, with no steady-state jump and no reuse of layers"),
     TW_AS_FLAG(settings, exact), .actions = TIMING},
    {TW_OPTION("numerics", "chip|f32", "round as the chip does (default), or not at all"),
     TW_AS_CHOICE(settings, numerics, numerics), .actions = "run check"},
    {TW_OPTION("seed", "N", "fill the inputs that are not given from this seed"),
     TW_AS_INTEGER(settings, seed, 0, INT64_MAX), .actions = "run check"},
    {TW_OPTION("repeat", "N", "run N times after one warm-up, and report the median time"),
     TW_AS_INTEGER(settings, repeats, 1, 1000000), .actions = "run"},
    {TW_OPTION("tolerance", "X", "the largest error allowed, as a share of a value's range"),
     TW_AS_REAL(settings, tolerance, 0, 1e9), .actions = "check"},
    {TW_OPTION("brief", NULL, "list only the layers whose error is too large"),
     TW_AS_FLAG(settings, brief), .actions = "check"},
    {0}};

static const settings defaults = {.optimiser = -1,
                                  .dtype = -1,
                                  .fusion = TW_FUSION_MAX,
                                  .numerics = TW_NUMERICS_DEFAULT,
                                  .seed = -1,
                                  .tolerance = -1};

const tw_option_table tw_common_options = TW_OPTION_TABLE(rows, defaults);
