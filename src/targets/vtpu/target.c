#include "targets/vtpu/target.h"

#include "targets/vtpu/image.h"
#include "targets/vtpu/verify.h"

static tw_status verify(tw_arena *arena, tw_launch *launch, tw_error *err) {
    tw_vtpu_code *code = launch->lowered;
    if (!code)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s takes no tile program as text; steer its code with --mapping, or edit "
                       "what --emit vtpu writes",
                       launch->chip->name);
    tw_vtpu_verdict verdict;
    TW_TRY(tw_vtpu_verify(arena, launch->chip, &code->program, true, &verdict, err));
    if (verdict.breach_count > 0 || verdict.unwritten)
        return tw_fail(err, TW_INTERNAL, "the compiled code breaks a rule of the hardware: %s",
                       verdict.unwritten ? verdict.unwritten : verdict.breaches.items[0]);
    if (code->is_verified) /* on another chip, perhaps by several threads at once */
        return TW_OK;
    code->is_verified = true;
    const char *remark = tw_vtpu_hbm_remark(arena, &verdict);
    if (remark)
        TW_PUSH(arena, code->notes, remark);
    return TW_OK;
}

/* The words always round, so without rounding it is their tile program that runs. */
typedef struct {
    tw_vtpu_runner *words;
    tw_machine *tiles;
} loaded;

static tw_status load(tw_arena *arena, tw_cpu *cpu, const tw_launch *launch,
                      const tw_machine_options *options, void **machine, tw_error *err) {
    const tw_vtpu_code *code = launch->lowered;
    loaded *made = *machine = TW_NEW(arena, loaded, 1);
    return options->exact_numerics
               ? tw_machine_create(arena, cpu, code->tiles, code->mapped_chip, options,
                                   &made->tiles, err)
               : tw_vtpu_runner_create(arena, cpu, launch->chip, code, options, &made->words, err);
}

static tw_status execute(void *machine, const tw_tensor *inputs, const tw_tensor *outputs,
                         tw_error *err) {
    const loaded *made = machine;
    return made->words ? tw_vtpu_runner_run(made->words, inputs, outputs, err)
                       : tw_machine_run(made->tiles, inputs, outputs, err);
}

static tw_status time_words(tw_arena *arena, const tw_launch *launch,
                            const tw_timing_options *options, tw_result *result, tw_error *err) {
    return tw_vtpu_time_code(arena, launch->chip, launch->lowered, options->timeline, result, err);
}

const tw_target tw_vtpu_target = {.refusal = tw_vtpu_refusal,
                                  .map = tw_vtpu_compile,
                                  .verify = verify,
                                  .load = load,
                                  .execute = execute,
                                  .time = time_words};
