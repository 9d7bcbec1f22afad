#include "driver/plugins.h"
#include "driver/vtpu/files.h"

typedef struct {
    const char *hex, *listing, *binary;
    tw_strings symbols;
} settings;

static tw_status assemble(const tw_request *request, tw_report *report, tw_error *err) {
    if (!request->model)
        return tw_fail(err, TW_BAD_USAGE, "asm needs a file");
    const settings *own = request->action_settings;
    const struct {
        const char *path;
        tw_vtpu_printer *print;
    } forms[] = {{own->hex, tw_vtpu_print_hex},
                 {own->listing, tw_vtpu_print_listing},
                 {own->binary, tw_vtpu_print_binary}};
    tw_vtpu_program program;
    double start = tw_seconds_now();
    TW_TRY(tw_read_vtpu_program(request, request->model, &own->symbols, &program, err));
    double seconds = tw_seconds_now() - start;
    if (!program.lines && program.count > 0 && own->listing)
        return tw_fail(err, TW_BAD_USAGE, "%s: a listing needs text; disassemble it first",
                       request->model);
    for (int i = 0; i < TW_LENGTH(forms); i++) {
        if (!forms[i].path)
            continue;
        TW_TRY(tw_write_path(&request->env, forms[i].path, "", 0, err));
        TW_TRY(tw_append_vtpu_words(request, &program, forms[i].print, err));
    }
    tw_report_add(report, tw_figure_integer("words", "words", "", program.count));
    tw_report_add(report, tw_figure_real("assemble_seconds", NULL, "s", seconds));
    return TW_OK;
}

static const settings defaults;

static const tw_option_row options[] = {
    {TW_COMMON("chip")},
    {TW_COMMON("set")},
    {TW_OPTION("hex", "FILE", "write the words as hex, one a line"), TW_AS_TEXT(settings, hex),
     .file = TW_WRITES},
    {TW_OPTION("listing", "FILE", "write each word beside its source line"),
     TW_AS_TEXT(settings, listing), .file = TW_WRITES},
    {TW_OPTION("binary", "FILE", "write the words as 16 bytes each, the opcode first"),
     TW_AS_TEXT(settings, binary), .file = TW_WRITES},
    {TW_OPTION("define", "NAME=VALUE", "define a symbol before the first line"),
     TW_AS_LIST(settings, symbols)},
    {0}};

const tw_action tw_action_asm = {
    .name = "asm", .options = TW_OPTION_TABLE(options, defaults), .perform = assemble};
