#include "map/group/group.h"

const tw_map_work *tw_main_work(const tw_group *group) {
    const tw_map_work *work = group->works;
    while (work->kind != TW_NEST_CONTRACTION && work + 1 < group->works + group->count)
        work++;
    return work;
}

tw_group tw_group_copy(tw_arena *arena, const tw_group *group) {
    tw_group copy = *group;
    copy.works = TW_NEW(arena, tw_map_work, group->count);
    for (int i = 0; i < group->count; i++)
        copy.works[i] = tw_work_copy(arena, &group->works[i]);
    return copy;
}

/* Padding may hold anything, which would only make equal groups be searched twice. It is left as it
 * is, because GCC 12's __builtin_clear_padding also clears bytes of an array's elements. */
#define SIGN(signature, object) tw_append(signature, &(object), sizeof(object))

/* These sign whole structs, less the fields that they blank: so a new field counts by default. */
static void sign_formula(tw_text *signature, const tw_formula *formula) {
    for (int i = 0; i < formula->count; i++) {
        tw_step step = formula->steps[i];
        step.value = (tw_scalar){0};
        SIGN(signature, step);
    }
}

static void sign_work(tw_text *signature, const tw_map_work *work) {
    tw_map_work head = *work;
    head.layer = 0;
    head.macs = 0;
    head.formula.steps = NULL;
    head.operands = NULL;
    SIGN(signature, head);
    for (int i = 0; i < work->operand_count; i++) {
        tw_work_operand operand = work->operands[i];
        operand.value = operand.buffer = operand.holders = operand.access.node = 0;
        operand.access.offset = 0;
        operand.elements = operand.layout.columns ? operand.elements : 0;
        SIGN(signature, operand);
    }
    sign_formula(signature, &work->formula);
}

void tw_group_signature(tw_text *signature, const tw_group *group) {
    tw_group head = *group;
    head.works = NULL;
    head.links = NULL;
    head.mask = NULL;
    SIGN(signature, head);
    for (int i = 0; i < group->count; i++)
        sign_work(signature, &group->works[i]);
    for (int i = 0; i < group->link_count; i++) {
        tw_group_link link = group->links[i];
        SIGN(signature, link);
    }
    if (group->mask) {
        tw_index_mask mask = *group->mask;
        mask.inside.steps = NULL;
        SIGN(signature, mask);
        sign_formula(signature, &group->mask->inside);
    }
}
