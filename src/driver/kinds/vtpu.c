/* A vTPU program, as assembly, hex or bytes. */
#include "base/integer.h"
#include "driver/options.h"
#include "driver/steps.h"
#include "driver/vtpu/files.h"
#include "targets/vtpu/execute.h"
#include "targets/vtpu/time.h"
#include "targets/vtpu/verify.h"

#include <string.h>

typedef struct {
    const char *memory;
    tw_strings later, symbols;
} settings;

static const settings *settings_of(const tw_request *request) {
    return request->kind_settings;
}

/* Errors are ignored here, because loading the chip reports them. */
static bool names_a_vtpu(const tw_request *request) {
    const char *source = tw_unparsed_option(request, "chip");
    tw_chip chip;
    return source &&
           tw_chip_read(request->env.arena, source, NULL, 0, &chip, &(tw_error){0}) == TW_OK &&
           tw_is_vtpu(&chip);
}

static tw_claim claims(const tw_request *request) {
    /* Other chips have .bin files too. */
    if (tw_ends_with(request->model, ".bin"))
        return names_a_vtpu(request) ? TW_MINE_BY_CONTENT : TW_NOT_MINE;
    static const char *const suffixes[] = {".s", ".asm", ".hex"};
    for (int i = 0; i < TW_LENGTH(suffixes); i++)
        if (tw_ends_with(request->model, suffixes[i]))
            return TW_MINE_BY_NAME;
    return TW_NOT_MINE;
}

static tw_status read_verified(const tw_request *request, tw_vtpu_program *program,
                               tw_vtpu_verdict *verdict, tw_error *err) {
    TW_TRY(tw_read_vtpu_program(request, request->model, &settings_of(request)->symbols, program,
                                err));
    TW_TRY(tw_vtpu_verify(request->env.arena, request->chip, program, false, verdict, err));
    if (verdict->words < program->count)
        TW_PUSH(request->env.arena, *request->env.warnings,
                tw_format(request->env.arena,
                          "%s: the words from here on follow the first HALT, so they never run and "
                          "are not checked",
                          tw_vtpu_place(request->env.arena, program, verdict->words)));
    const char *remark = tw_vtpu_hbm_remark(request->env.arena, verdict);
    if (remark)
        TW_PUSH(request->env.arena, *request->env.warnings,
                tw_format(request->env.arena, "%s: %s", request->model, remark));
    return TW_OK;
}

static tw_status check(const tw_request *request, tw_report *report, tw_error *err) {
    tw_vtpu_program program;
    tw_vtpu_verdict verdict;
    TW_TRY(read_verified(request, &program, &verdict, err));
    if (verdict.unwritten)
        TW_PUSH(request->env.arena, *request->env.warnings, verdict.unwritten);
    tw_report_add(report, tw_figure_integer("words", "words", "", verdict.words));
    tw_report_add(report, tw_figure_integer("barriers", "barriers", "", verdict.barriers));
    tw_report_add(report, tw_figure_integer("breaches", "broken rules", "", verdict.breach_count));
    tw_text failure = {.arena = report->arena};
    for (int i = 0; i < verdict.breaches.count; i++)
        tw_print(&failure, "%s%s", i ? "\n" : "", verdict.breaches.items[i]);
    if (verdict.breach_count > verdict.breaches.count)
        tw_print(&failure, "\nand %d more", verdict.breach_count - verdict.breaches.count);
    report->failure = failure.bytes;
    return TW_OK;
}

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    tw_vtpu_program program;
    tw_vtpu_verdict verdict;
    TW_TRY(read_verified(request, &program, &verdict, err));
    if (verdict.breach_count > 0)
        TW_PUSH(request->env.arena, *request->env.warnings,
                tw_format(request->env.arena,
                          "%s; so this time is not of a run that the hardware gets right",
                          verdict.breaches.items[0]));
    return tw_vtpu_time_program(request->env.arena, request->chip, &program, verdict.words,
                                tw_read_timing_options(request).timeline, &report->result, err);
}

static void add_counters(tw_report *report, const tw_vtpu_counters *counters) {
#define ADD(name) \
    tw_report_add(report, tw_figure_integer("counters." #name, #name, "", counters->name))
    ADD(instructions_retired);
    ADD(dma_bytes);
    ADD(mxu_active_cycles);
    ADD(vector_active_cycles);
    ADD(reduce_active_cycles);
    ADD(hbm_stall_cycles);
    ADD(vmem_bank_conflicts);
#undef ADD
}

static tw_status load_memory(const tw_request *request, tw_vtpu_machine *machine, size_t *size,
                             tw_error *err) {
    const char *path = settings_of(request)->memory;
    tw_bytes image = {0};
    if (path)
        TW_TRY(tw_map_file(request->env.arena, path, &image, err));
    if (image.size > (size_t)request->chip->dram.size)
        return tw_fail(err, TW_DOES_NOT_FIT, "%s: it has %zu bytes, and dram.size is %s", path,
                       image.size, tw_bytes_text(request->env.arena, request->chip->dram.size));
    if (image.size > 0)
        memcpy(machine->spaces[TW_VTPU_HBM], image.data, image.size);
    *size = image.size;
    return TW_OK;
}

/* Further programs find the memories as the one before left them. */
static tw_status read_launches(const tw_request *request, tw_vtpu_program **programs, int *count,
                               tw_error *err) {
    tw_strings later = settings_of(request)->later;
    *count = later.count + 1;
    *programs = TW_NEW(request->env.arena, tw_vtpu_program, *count);

    for (int i = 0; i < *count; i++) {
        const char *path = i == 0 ? request->model : later.items[i - 1];
        TW_TRY(tw_read_vtpu_program(request, path, &settings_of(request)->symbols, &(*programs)[i],
                                    err));
    }
    return TW_OK;
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    tw_vtpu_program *programs;
    int count;
    TW_TRY(read_launches(request, &programs, &count, err));
    tw_vtpu_machine *machine = tw_vtpu_machine_create(request->env.arena, request->chip);
    size_t size = 0;
    TW_TRY(load_memory(request, machine, &size, err));
    double start = tw_seconds_now();
    for (int i = 0; i < count; i++) {
        machine->pc = 0;
        TW_TRY(tw_vtpu_execute(machine, &programs[i], -1, err));
    }
    tw_report_add(report, tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    add_counters(report, &machine->counters);
    if (!settings_of(request)->memory)
        size = (size_t)machine->hbm_written_end;
    else if ((size_t)machine->hbm_written_end > size)
        TW_PUSH(request->env.arena, *request->env.warnings,
                tw_format(request->env.arena,
                          "%s writes HBM up to byte %" PRId64
                          ", but hbm.bin holds only the %zu bytes of --memory",
                          request->model, machine->hbm_written_end, size));
    return tw_write_out(&request->env, "hbm.bin", machine->spaces[TW_VTPU_HBM], size, err);
}

static const settings defaults;

static const tw_option_row options[] = {
    {TW_OPTION("memory", "FILE", "HBM's first bytes; DIR/hbm.bin gets the same range"),
     TW_AS_TEXT(settings, memory), .actions = "run", .file = TW_READS},
    {TW_OPTION("then", "FILE", "a program to launch next, on the same memories"),
     TW_AS_LIST(settings, later), .actions = "run", .file = TW_READS},
    {TW_OPTION("define", "NAME=VALUE", "define a symbol before the first line"),
     TW_AS_LIST(settings, symbols), .actions = "run sim check sweep compare"},
    {TW_COMMON("exact"), .actions = "sim"},
    {0}};

const tw_kind tw_kind_vtpu = {.name = "a vTPU program",
                              .spelling = "FILE.s, FILE.hex or FILE.bin",
                              .options = TW_OPTION_TABLE(options, defaults),
                              .claims = claims,
                              .sim = simulate,
                              .run = run,
                              .check = check};
