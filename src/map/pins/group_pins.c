/* The groups that a mapping file asks for. */
#include "map/group/sums.h"
#include "map/pins/mapping.h"

#include <string.h>

static bool reads_from(const tw_map_work *reader, const tw_map_work *writer) {
    for (const tw_work_operand *input = reader->operands; input->use != TW_USE_OUTPUT; input++)
        for (int i = 0; i < writer->operand_count; i++)
            if (writer->operands[i].use == TW_USE_OUTPUT &&
                writer->operands[i].value == input->value)
                return true;
    return false;
}

/* Of the nearest works before `last` that have the name: the first product, or else the first. */
static int find_first(const tw_mapper *mapper, const tw_map_work *works, int last,
                      const char *name) {
    int first = -1, product = -1;
    for (int i = last - 1; i >= 0; i--) {
        if (strcmp(tw_layer_name(mapper, &works[i]), name) == 0) {
            first = i;
            product = works[i].kind == TW_NEST_CONTRACTION ? i : product;
        } else if (first >= 0 && works[i].kind == TW_NEST_CONTRACTION) {
            break;
        }
    }
    return product >= 0 ? product : first;
}

static tw_status check_member(const tw_mapper *mapper, const tw_map_work *work, bool is_taken,
                              const tw_yaml *place, tw_error *err) {
    const char *name = tw_layer_name(mapper, work);
    if (is_taken)
        return tw_yaml_fail(place, err, "layer '%s' is in an earlier group already", name);
    if (work->pins && !work->pins->group.first && strcmp(work->pins->entry->key, name) == 0)
        return tw_yaml_fail(place, err,
                            "layer '%s' cannot be in this group, as the entry on line %d pins it "
                            "as a stage of its own",
                            name, work->pins->entry->line);
    return TW_OK;
}

/* The members are the works between the two that follow from the first and lead to the last. */
tw_status tw_link_pinned(tw_mapper *mapper, const tw_link_scope *scope, const tw_map_work *works,
                         int last, bool *is_taken, tw_group *group, tw_error *err) {
    const tw_group_pins *pins = &works[last].pins->group;
    const char *name = tw_layer_name(mapper, &works[last]), *first_name = pins->first->text;
    int first = find_first(mapper, works, last, first_name), count = 1;
    if (first < 0)
        return tw_yaml_fail(pins->first, err, "no stage called '%s' runs before layer '%s'",
                            first_name, name);
    int members[TW_MOST_WORKS] = {first};
    for (int i = first + 1; i <= last; i++) {
        bool follows = false;
        for (int j = 0; j < count; j++)
            follows |= reads_from(&works[i], &works[members[j]]);
        /* A side branch that only feeds the group joins it too. */
        for (int j = i + 1; !follows && j <= last && last - first < TW_MOST_WORKS; j++)
            follows = works[i].kind == TW_NEST_CONTRACTION && reads_from(&works[j], &works[i]);
        if (follows && count == TW_MOST_WORKS)
            return tw_yaml_fail(pins->first, err, "a group has at most %d stages", TW_MOST_WORKS);
        if (follows)
            members[count++] = i;
    }
    if (members[count - 1] != last)
        return tw_yaml_fail(pins->first, err, "layer '%s' does not follow from '%s'", name,
                            first_name);
    tw_map_work *own = TW_NEW(mapper->arena, tw_map_work, count);
    for (int i = 0; i < count; i++) {
        TW_TRY(check_member(mapper, &works[members[i]], is_taken[members[i]], pins->first, err));
        is_taken[members[i]] = true;
        own[i] = works[members[i]];
        own[i].pins = NULL;
    }
    if (!tw_link_works(scope, own, count, group))
        return tw_yaml_fail(pins->first, err,
                            "the layers from '%s' to '%s' cannot be one group: each must write a "
                            "whole tensor that a later one reads by strides or windows",
                            first_name, name);
    group->pins = pins;
    return TW_OK;
}

tw_status tw_check_group_pins(const tw_mapper *mapper, const tw_group *group, tw_error *err) {
    const tw_group_pins *pins = group->pins;
    if (pins->sum_cores > 1 && tw_sum_axis(group) < 0)
        return tw_yaml_fail(tw_yaml_get(pins->entry, "sum_cores"), err,
                            "only a group with a running softmax has a sum for cores to share");
    if (!pins->tile_count || pins->tile_count == group->loop_count)
        return TW_OK;
    tw_text extents = {.arena = mapper->arena};
    for (int loop = 0; loop < group->loop_count; loop++)
        tw_print(&extents, "%s%" PRId64, loop ? ", " : "", tw_shared_extent(group, loop));
    return tw_yaml_fail(tw_yaml_get(pins->entry, "tile"), err,
                        "tile needs a size for each loop that the group shares, and those are [%s]",
                        tw_text_string(&extents));
}
