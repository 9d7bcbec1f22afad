/* Checks that the kernels can run a formula. */
#include "tile/verify/verifier.h"

#define REQUIRE(condition, ...)                             \
    do {                                                    \
        if (!(condition))                                   \
            return tw_fail(err, TW_BAD_INPUT, __VA_ARGS__); \
    } while (0)

/* Narrow floats are all computed in f32, so they mix freely. */
static bool computes_alike(tw_dtype a, tw_dtype b) {
    return a == b || (tw_dtypes[a].is_float && tw_dtypes[b].is_float && a != TW_F64 && b != TW_F64);
}

static tw_status check_map(const tw_step *steps, const tw_step *step, tw_error *err) {
    const tw_fn_info *fn = &tw_fns[step->fn];
    tw_dtype last = steps[step->args[fn->arity - 1]].dtype;
    for (int i = 0; i < fn->arity - 1; i++) {
        tw_dtype given = steps[step->args[i]].dtype;
        tw_dtype wanted = step->fn == TW_FN_SELECT && i == 0 ? TW_BOOL : last;
        REQUIRE(computes_alike(given, wanted), "operand %d of %s is %s where %s is needed", i + 1,
                fn->name, tw_dtypes[given].name, tw_dtypes[wanted].name);
    }
    REQUIRE(tw_dtypes[last].is_float ? !fn->integers_only : !fn->floats_only, "%s does not take %s",
            fn->name, tw_dtypes[last].name);
    REQUIRE(step->fn == TW_FN_CAST || computes_alike(step->dtype, fn->gives_bool ? TW_BOOL : last),
            "%s of %s cannot give %s", fn->name, tw_dtypes[last].name, tw_dtypes[step->dtype].name);
    return TW_OK;
}

static tw_status check_reduction(const tw_step *steps, const tw_step *step, tw_error *err) {
    const tw_reduction_info *info = &tw_reductions[step->reduction];
    tw_dtype given = steps[step->args[0]].dtype;
    REQUIRE(!info->gives_index || step->kind == TW_STEP_REDUCE, "a scan cannot take %s",
            info->name);
    REQUIRE(computes_alike(step->dtype, info->gives_index ? TW_I64 : given),
            "the %s of %s cannot be %s", info->name, tw_dtypes[given].name,
            tw_dtypes[step->dtype].name);
    return TW_OK;
}

tw_status tw_verify_formula(const tw_formula *formula, tw_error *err) {
    REQUIRE(formula->outputs > 0, "the formula stores nothing");
    REQUIRE(formula->count <= TW_MAX_STEPS && formula->inputs <= TW_MAX_OPERANDS &&
                formula->outputs <= TW_MAX_OPERANDS,
            "the formula has too many steps or regions");
    unsigned stored = 0;
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        bool stores = step->kind == TW_STEP_STORE;
        for (int k = 0; k < tw_step_arity(step); k++)
            REQUIRE(step->args[k] >= 0 && step->args[k] < i &&
                        formula->steps[step->args[k]].kind != TW_STEP_STORE,
                    "step %d reads no earlier value", i);
        REQUIRE(stores || !tw_is_packed(step->dtype), "only a buffer can hold %s",
                tw_dtypes[step->dtype].name);
        if (stores || step->kind == TW_STEP_LOAD)
            REQUIRE(step->operand >= 0 &&
                        step->operand < (stores ? formula->outputs : formula->inputs),
                    "step %d names no region", i);
        else if (step->kind == TW_STEP_MAP)
            TW_TRY(check_map(formula->steps, step, err));
        else if (step->kind != TW_STEP_CONSTANT)
            TW_TRY(check_reduction(formula->steps, step, err));
        stored |= stores ? 1U << step->operand : 0;
    }
    REQUIRE(stored == (1U << formula->outputs) - 1, "an output is never stored");
    return TW_OK;
}
