/* Applying a mapping file to a model's works. */
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include "base/integer.h"
#include "chip/mesh.h"

#include <fnmatch.h>
#include <string.h>

/* Each is tried on every product. */
enum { MOST_PATTERNS = 1024 };

typedef TW_LIST(const tw_pins *) pins_list;

/* A layer's own name is never a pattern, whatever characters it has. */
static tw_status list_patterns(tw_mapper *mapper, pins_list *patterns, tw_error *err) {
    const tw_mapping *mapping = mapper->options->mapping;
    bool *is_name = TW_NEW(mapper->arena, bool, mapping->pins.count);
    for (int i = 0; i < mapper->graph->layers.count; i++) {
        int64_t named = tw_table_get_name(&mapping->by_name, mapper->graph->layers.items[i].name);
        if (named >= 0)
            is_name[named] = true;
    }
    for (int i = 0; i < mapping->pins.count; i++) {
        const tw_pins *pins = &mapping->pins.items[i];
        if (is_name[i] || !strpbrk(pins->entry->key, "*?["))
            continue;
        if (pins->group.first)
            return tw_yaml_fail(pins->group.first, err,
                                "a group ends with a layer's name, not a pattern");
        if (patterns->count == MOST_PATTERNS)
            return tw_yaml_fail(pins->entry, err, "more than %d patterns", MOST_PATTERNS);
        TW_PUSH(mapper->arena, *patterns, pins);
    }
    return TW_OK;
}

static const tw_pins *last_match(const pins_list *patterns, const char *layer) {
    for (int i = patterns->count - 1; i >= 0; i--)
        if (fnmatch(patterns->items[i]->entry->key, layer, 0) == 0)
            return patterns->items[i];
    return NULL;
}

static tw_status check_pins(const tw_mapper *mapper, const tw_map_work *work, tw_error *err) {
    const tw_pins *pins = work->pins;
    TW_TRY(tw_check_mesh_pins(mapper, work, err));
    if (pins->grid[0] * pins->grid[1] > mapper->chip->cores)
        return tw_yaml_fail(tw_yaml_get(pins->entry, "grid"), err,
                            "the grid needs %" PRId64 " cores, and the chip has %" PRId64,
                            pins->grid[0] * pins->grid[1], mapper->chip->cores);
    if (tw_max(pins->grid[0] * pins->grid[1], 1) * pins->sum_cores > mapper->chip->cores)
        return tw_yaml_fail(
            tw_yaml_get(pins->entry, "sum_cores"), err,
            "the sum and the grid need %" PRId64 " cores, and the chip has %" PRId64,
            tw_max(pins->grid[0] * pins->grid[1], 1) * pins->sum_cores, mapper->chip->cores);
    if (pins->sum_cores > 1 && (tw_pins_spill(pins) || pins->splits & ~(1U << TW_SPLIT_REUSE)))
        return tw_yaml_fail(tw_yaml_get(pins->entry, "sum_cores"), err,
                            "cores that share a sum neither multicast nor spill");
    if (pins->fetch > TW_FETCH_NONE && mapper->options->never_fetches)
        return tw_yaml_fail(tw_yaml_get(pins->entry, "fetch"), err, "%s cannot fetch ahead",
                            mapper->chip->name);
    if (pins->fetch == TW_FETCH_SHARED && !mapper->chip->shared.size)
        return tw_yaml_fail(tw_yaml_get(pins->entry, "fetch"), err,
                            "%s has no shared memory to fetch to", mapper->chip->name);
    if (pins->patch.count && !work->patch.count &&
        strcmp(pins->entry->key, tw_layer_name(mapper, work)) == 0)
        return tw_yaml_fail(tw_yaml_get(pins->entry, "patch"), err,
                            "layer '%s' has no such patch: it must be a convolution, with a size "
                            "for each direction that divides its result, and that is 1 where it "
                            "is dilated",
                            pins->entry->key);
    if (tw_pins_spill(pins) && work->kind != TW_NEST_CONTRACTION)
        return tw_yaml_fail(tw_yaml_get(pins->entry, "order"), err,
                            "layer '%s' is not a product, so k must come last",
                            tw_layer_name(mapper, work));
    return TW_OK;
}

static tw_status check_all_used(tw_mapper *mapper, const tw_map_work *works, int count,
                                tw_error *err) {
    const tw_mapping *mapping = mapper->options->mapping;
    bool *is_used = TW_NEW(mapper->arena, bool, mapping->pins.count);
    const char **names = TW_NEW(mapper->arena, const char *, count);
    for (int i = 0; i < count; i++) {
        names[i] = tw_layer_name(mapper, &works[i]);
        if (works[i].pins)
            is_used[works[i].pins - mapping->pins.items] = true;
    }
    for (int i = 0; i < mapping->pins.count && count; i++) {
        const tw_yaml *entry = mapping->pins.items[i].entry;
        if (!is_used[i])
            return tw_yaml_fail(entry, err,
                                "'%s' pins nothing: no stage has that name, and no product is left "
                                "to match it; the nearest name is '%s'",
                                entry->key, tw_nearest(entry->key, names, count));
    }
    return TW_OK;
}

/* Whether it is a layer's last product or, in a layer with none, its last work. */
static bool ends_layer(const tw_map_work *works, int count, const tw_map_work *work) {
    for (const tw_map_work *other = works; other < works + count; other++) {
        int order = (other->kind == TW_NEST_CONTRACTION) - (work->kind == TW_NEST_CONTRACTION);
        if (other->layer == work->layer && (order > 0 || (order == 0 && other > work)))
            return false;
    }
    return true;
}

/* Pins go to a layer's products. A layer with none can be pinned by name, in its first stage. */
tw_status tw_attach_pins(tw_mapper *mapper, tw_map_work *works, int count, tw_error *err) {
    const tw_mapping *mapping = mapper->options->mapping;
    if (!mapping)
        return TW_OK;
    pins_list patterns = {0};
    TW_TRY(list_patterns(mapper, &patterns, err));
    bool *is_taken = TW_NEW(mapper->arena, bool, mapper->graph->layers.count);
    for (int i = 0; i < count; i++)
        is_taken[works[i].layer] |= works[i].kind == TW_NEST_CONTRACTION;
    for (tw_map_work *work = works; work < works + count; work++) {
        const char *name = tw_layer_name(mapper, work);
        int64_t named = tw_table_get_name(&mapping->by_name, name);
        bool is_product = work->kind == TW_NEST_CONTRACTION;
        if (named >= 0 && mapping->pins.items[named].group.first)
            work->pins = ends_layer(works, count, work) ? &mapping->pins.items[named] : NULL;
        else if (named >= 0 && (is_product || !is_taken[work->layer]))
            work->pins = &mapping->pins.items[named];
        else if (is_product)
            work->pins = last_match(&patterns, name);
        if (!work->pins)
            continue;
        TW_TRY(check_pins(mapper, work, err));
        is_taken[work->layer] = true;
    }
    return mapper->options->is_part ? TW_OK : check_all_used(mapper, works, count, err);
}

static tw_status fix_value(tw_mapper *mapper, const tw_map_work *work, int which, tw_error *err) {
    const tw_pins *pins = work->pins;
    const tw_work_operand *operand = tw_pinned_operand(work, which);
    if (!operand)
        return TW_OK;
    tw_value *value = &mapper->values.items[operand->value];
    const tw_yaml *place = tw_yaml_get(pins->entry, "resident");
    tw_memory wanted = pins->resident[which] ? tw_resident_memory(mapper->chip) : TW_DRAM;
    if (wanted == TW_SHARED && !value->shards.columns)
        return tw_yaml_fail(place, err,
                            "layer '%s': operand %s has no tiles, so it cannot be sharded",
                            tw_layer_name(mapper, work), tw_operand_names[which]);
    if (wanted == TW_SHARED && pins->grid[0] && !value->fixed_by)
        tw_shard_value(value, pins->grid[0], pins->grid[1]);
    if (value->fixed_by && value->memory != wanted)
        return tw_yaml_fail(place, err,
                            "layer '%s': operand %s cannot %s resident, as the entry on line %d "
                            "keeps that tensor %s the scratchpad",
                            tw_layer_name(mapper, work), tw_operand_names[which],
                            wanted == TW_DRAM ? "be left out of" : "be",
                            value->fixed_by->entry->line, wanted == TW_DRAM ? "in" : "out of");
    value->fixed_by = pins;
    value->memory = wanted;
    return TW_OK;
}

/* Every core of a grid uses its operands, so none of them can be in one core's scratchpad alone. */
static tw_status open_to_grid(tw_mapper *mapper, const tw_map_work *work, tw_error *err) {
    for (int i = 0; i < work->operand_count; i++) {
        tw_value *value = &mapper->values.items[work->operands[i].value];
        value->in_pinned_grid = true;
        if (tw_can_replicate(mapper, value))
            continue;
        if (value->memory == TW_SCRATCHPAD)
            return tw_yaml_fail(
                tw_yaml_get(work->pins->entry, "grid"), err,
                "layer '%s' must have the grid [1, 1], as the entry on line %d keeps "
                "one of its operands in one core's scratchpad",
                tw_layer_name(mapper, work), value->fixed_by->entry->line);
        value->fixed_by = work->pins;
    }
    return TW_OK;
}

tw_status tw_fix_pinned_values(tw_mapper *mapper, tw_error *err) {
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_map_work *work = mapper->stages.items[i].group.works;
        for (int which = 0; work->pins && work->pins->has_resident && which < TW_PIN_OPERANDS;
             which++)
            TW_TRY(fix_value(mapper, work, which, err));
    }
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_map_work *work = mapper->stages.items[i].group.works;
        if (work->pins && work->pins->grid[0] * work->pins->grid[1] > 1 &&
            !tw_mesh_of(mapper->chip))
            TW_TRY(open_to_grid(mapper, work, err));
    }
    return TW_OK;
}
