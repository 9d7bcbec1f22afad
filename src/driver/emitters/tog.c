#include "compat/tog/tape.h"
#include "driver/plugins.h"

typedef struct {
    bool sizes_in_bytes;
} settings;

static tw_status write_text(const tw_request *request, const char *name, tw_text *text,
                            tw_error *err) {
    TW_TRY(tw_write_out(&request->env, name, text->bytes, text->length, err));
    text->length = 0;
    return TW_OK;
}

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    tw_arena *arena = request->env.arena;
    const settings *own = request->emitter_settings;
    tw_tog_config config;
    tw_tog_steps steps;
    TW_TRY(tw_tog_config_of(arena, request->chip, &config, err));
    tw_tog_lowering how = {request->chip, &config, .prefix = "", .warnings = request->env.warnings};
    TW_TRY(tw_tog_lower_tape(arena, request->model, tape, &how, &steps, err));
    tw_text text = {.arena = arena};
    for (int i = 0; i < steps.count; i++) {
        tw_tog_kernel *kernel = steps.items[i].launch.kernel;
        kernel->graph.size_unit = own->sizes_in_bytes ? TW_TOG_BYTES : TW_TOG_BITS;
        tw_tog_encode(&text, &kernel->graph);
        TW_TRY(write_text(request, tw_format(arena, "kernel_%d.onnx", i), &text, err));
        tw_tog_print_attributes(&text, &kernel->graph, &kernel->attributes);
        TW_TRY(write_text(request, tw_format(arena, "kernel_%d.attr.json", i), &text, err));
    }
    tw_tog_print_config(&text, request->chip);
    TW_TRY(write_text(request, "config.json", &text, err));
    tw_tog_print_requests(&text, &steps);
    TW_TRY(write_text(request, "requests.trace", &text, err));
    tw_report_add(report, tw_figure_integer("kernels", "kernels", "", steps.count));
    return TW_OK;
}

static const settings defaults;

static const tw_option_row options[] = {
    {TW_OPTION("element-bytes", NULL,
               "count element_size in bytes, for a TOGSim from before 14 April 2026"),
     TW_AS_FLAG(settings, sizes_in_bytes), .actions = "compile"},
    {0}};

const tw_emitter tw_emitter_tog = {.name = "tog",
                                   .needs_chip = true,
                                   .is_for_one_chip = true,
                                   .options = TW_OPTION_TABLE(options, defaults),
                                   .emit = emit};
