
#include "explore/sweep/rows.h"
#include "fuzz/fuzz.h"
#include "report/formats.h"

#include <string.h>

/* The heading holds a hash that no fuzzer finds, so lines without one get this sweep's. */
static tw_status add_heading(const tw_env *env, const tw_sweep_settings *settings, int count,
                             const tw_fuzz_input *input, tw_error *err) {
    TW_TRY(tw_write_file(env->arena, input->path, "", 0, err));
    tw_journal empty;
    TW_TRY(tw_open_journal(env, settings, count, &empty, err));
    fwrite(input->bytes.data, 1, input->bytes.size, empty.file);
    fflush(empty.file);
    return TW_OK;
}

/* Whatever is taken over can be shown. */
static tw_status show(tw_arena *arena, const tw_sweep_space *space, tw_journal *journal,
                      tw_error *err) {
    for (int point = 0; point < journal->count; point++)
        if (!journal->is_finished[point])
            journal->outcomes[point].reason = "not simulated";
    tw_report *report = tw_report_create(arena);
    report->result.notes = journal->notes;
    tw_add_sweep_rows(space, &(tw_budget){0}, journal->outcomes, report);
    static const char *const formats[] = {"text", "csv", "html"};
    for (int i = 0; i < TW_LENGTH(formats); i++)
        TW_TRY(tw_write_report(&(tw_text){.arena = arena}, report, formats[i], err));
    return TW_OK;
}

static tw_status resume(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    const char *vary[] = {"cores=1..3", "dim.batch=1,2"};
    const tw_sweep_settings settings = {.vary = {vary, TW_LENGTH(vary), 0},
                                        .seed = -1,
                                        .journal = input->path,
                                        .is_resumable = true};
    const tw_env env = tw_env_create(arena, NULL, NULL);
    tw_sweep_space space;
    TW_TRY(tw_read_sweep_space(arena, &settings, &space, err));
    if (input->bytes.size >= 3 && memcmp(input->bytes.data, "{\"p", 3) == 0)
        TW_TRY(add_heading(&env, &settings, space.count, input, err));
    tw_journal journal, again;
    TW_TRY(tw_open_journal(&env, &settings, space.count, &journal, err));
    if (tw_open_journal(&env, &settings, space.count, &again, err) != TW_OK ||
        again.finished != journal.finished)
        return tw_fail(err, TW_INTERNAL, "a second start finds other points");
    return show(arena, &space, &journal, err);
}

const tw_fuzz_target tw_fuzz_journal = {"points.journal", resume};
