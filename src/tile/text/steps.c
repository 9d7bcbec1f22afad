#include "tile/text/steps.h"

const tw_infix tw_infixes[TW_FN_COUNT] = {
    [TW_FN_EQUAL] = {"==", TW_BINDS_COMPARISON},
    [TW_FN_LESS] = {"<", TW_BINDS_COMPARISON},
    [TW_FN_LESS_EQUAL] = {"<=", TW_BINDS_COMPARISON},
    [TW_FN_ADD] = {"+", TW_BINDS_SUM},
    [TW_FN_SUB] = {"-", TW_BINDS_SUM},
    [TW_FN_MUL] = {"*", TW_BINDS_PRODUCT},
    [TW_FN_DIV] = {"/", TW_BINDS_PRODUCT},
};

tw_dtype tw_loaded_dtype(tw_dtype stored) {
    if (tw_dtypes[stored].is_float)
        return stored == TW_F64 ? TW_F64 : TW_F32;
    return stored == TW_I4 ? TW_I8 : stored;
}

tw_dtype tw_implied_dtype(const tw_step *steps, const tw_step *step) {
    if (step->kind == TW_STEP_MAP && tw_fns[step->fn].gives_bool)
        return TW_BOOL;
    bool reduces = step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_SCAN;
    if (reduces && tw_reductions[step->reduction].gives_index)
        return TW_I64;
    return steps[step->args[tw_step_arity(step) - 1]].dtype;
}

int tw_partner_argument(const tw_step *step, int argument) {
    int last = tw_step_arity(step) - 1;
    if (last < 1 || argument < last - 1)
        return -1;
    return argument == last ? last - 1 : last;
}
