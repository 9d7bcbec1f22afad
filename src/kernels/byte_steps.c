#include "kernels/byte_steps.h"

#include "tensor/byte.h"

enum { NO_BYTE = -1, FIXED = -2 };

/* The one 8-bit step of which a map is a function, given those of earlier steps. */
static int byte_behind(const tw_step *step, const int *bytes) {
    int found = FIXED;
    for (int i = 0; i < tw_step_arity(step); i++) {
        int byte = bytes[step->args[i]];
        found = byte == FIXED ? found : found == FIXED || found == byte ? byte : NO_BYTE;
    }
    return found;
}

static void find_tables(const tw_formula *formula, tw_step_role *roles) {
    int bytes[TW_MAX_STEPS];
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        bytes[i] = step->kind == TW_STEP_CONSTANT ? FIXED
                   : step->kind == TW_STEP_MAP    ? byte_behind(step, bytes)
                                                  : NO_BYTE;
        roles[i] = bytes[i] >= 0 ? TW_STEP_MERGED : TW_STEP_ALONE;
        for (int j = 0; bytes[i] < 0 && j < tw_step_arity(step); j++)
            if (roles[step->args[j]] == TW_STEP_MERGED)
                roles[step->args[j]] = TW_STEP_LOOKUP;
        if (bytes[i] == NO_BYTE && tw_is_byte(step->dtype))
            bytes[i] = i;
    }
}

static bool is_affine_or_clamp(tw_fn fn) {
    return fn == TW_FN_CAST || fn == TW_FN_ROUND || fn == TW_FN_ADD || fn == TW_FN_SUB ||
           fn == TW_FN_MUL || fn == TW_FN_DIV || fn == TW_FN_MAX || fn == TW_FN_MIN;
}

/* Its operands are numbers. After integer sums they may also be loaded: the offset, the scale and
 * the bias of each channel. */
static void find_output_stage(const tw_formula *formula, const int *uses, int last,
                              tw_step_role *roles) {
    enum { MOST_LOADS = 3 };
    const tw_step *steps = formula->steps;
    int chain[TW_MAX_STEPS], length = 0, of_numbers = 0, loads = 0, at = steps[last].args[0];
    for (; steps[at].kind == TW_STEP_MAP && roles[at] == TW_STEP_ALONE && uses[at] == 1 &&
           is_affine_or_clamp(steps[at].fn);
         at = steps[at].args[0]) {
        tw_step_kind other =
            tw_step_arity(&steps[at]) == 2 ? steps[steps[at].args[1]].kind : TW_STEP_CONSTANT;
        loads += other == TW_STEP_LOAD;
        if ((other != TW_STEP_CONSTANT && other != TW_STEP_LOAD) || loads > MOST_LOADS)
            break;
        chain[length++] = at;
        of_numbers = loads ? of_numbers : length;
    }
    length = steps[at].dtype == TW_I32 ? length : of_numbers;
    for (int i = 0; i < length; i++)
        roles[chain[i]] = TW_STEP_MERGED;
    roles[last] = length ? TW_STEP_REQUANTISE : TW_STEP_ALONE;
}

void tw_find_byte_steps(const tw_formula *formula, tw_step_role roles[TW_MAX_STEPS]) {
    bool has_bytes = false;
    for (int i = 0; i < formula->count; i++) {
        roles[i] = TW_STEP_ALONE;
        has_bytes |= tw_is_byte(formula->steps[i].dtype);
    }
    if (!has_bytes)
        return;
    find_tables(formula, roles);
    int uses[TW_MAX_STEPS] = {0};
    for (int i = 0; i < formula->count; i++)
        for (int j = 0; j < tw_step_arity(&formula->steps[i]); j++)
            uses[formula->steps[i].args[j]]++;
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        if (step->kind == TW_STEP_MAP && step->fn == TW_FN_CAST && tw_is_byte(step->dtype) &&
            roles[i] == TW_STEP_ALONE)
            find_output_stage(formula, uses, i, roles);
    }
}
