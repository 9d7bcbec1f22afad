#include "map/pins/mapping.h"

#include "base/integer.h"
#include "map/search/split.h"

#include <fnmatch.h>
#include <string.h>

const char *const tw_side_names[] = {"m", "n", "k"};
const char *const tw_operand_names[] = {"a", "b", "c"};

static tw_status read_grid(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    if (node->kind != TW_YAML_LIST || node->children.count != 2)
        return tw_yaml_fail(node, err, "grid must be two numbers of cores, as in [4, 2]");
    for (int i = 0; i < 2; i++)
        TW_TRY(tw_yaml_integer(&node->children.items[i], 1, TW_MAX_CORES, &pins->grid[i], err));
    return TW_OK;
}

static tw_status read_patch(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    if (node->kind != TW_YAML_LIST || !node->children.count ||
        node->children.count > TW_MAX_SPATIAL)
        return tw_yaml_fail(node, err, "patch must be a size for each direction, as in [2, 4]");
    for (int *i = &pins->patch.count; *i < node->children.count; ++*i)
        TW_TRY(tw_yaml_integer(&node->children.items[*i], 1, TW_MAX_ELEMENTS,
                               &pins->patch.sizes[*i], err));
    return TW_OK;
}

static tw_status read_split(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    static const unsigned pairs[] = {1U << TW_SPLIT_A | 1U << TW_SPLIT_B,
                                     1U << TW_SPLIT_2D | 1U << TW_SPLIT_2D_RELAY};
    const char *names[] = {[TW_SPLIT_COUNT] = "multicast-1d", "multicast-2d"};
    memcpy((void *)names, (const void *)tw_split_names, sizeof tw_split_names);
    int split;
    TW_TRY(tw_yaml_choice(node, names, TW_LENGTH(names), &split, err));
    pins->splits = split < TW_SPLIT_COUNT ? 1U << split : pairs[split - TW_SPLIT_COUNT];
    return TW_OK;
}

static tw_status read_sizes(const tw_yaml *node, int sides, int64_t *sizes, tw_error *err) {
    TW_TRY(tw_yaml_expect_keys(node, tw_side_names, sides, err));
    for (int side = 0; side < sides; side++) {
        const tw_yaml *size = tw_yaml_get(node, tw_side_names[side]);
        if (size)
            TW_TRY(tw_yaml_integer(size, 1, TW_MAX_ELEMENTS, &sizes[side], err));
    }
    return TW_OK;
}

static tw_status read_block(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    return read_sizes(node, TW_SIDE_COUNT, pins->block, err);
}

static tw_status read_subblock(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    return read_sizes(node, TW_SIDE_K, pins->subblock, err);
}

static tw_status read_order(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    unsigned seen = 0;
    bool three = node->kind == TW_YAML_LIST && node->children.count == TW_SIDE_COUNT;
    for (int i = 0, side; three && i < TW_SIDE_COUNT; i++) {
        TW_TRY(tw_yaml_choice(&node->children.items[i], tw_side_names, TW_SIDE_COUNT, &side, err));
        pins->order[i] = (tw_side)side;
        seen |= 1U << side;
    }
    if (seen != (1U << TW_SIDE_COUNT) - 1)
        return tw_yaml_fail(node, err, "order must list m, n and k once each, outermost first");
    pins->has_order = true;
    return TW_OK;
}

static tw_status read_slots(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    static const char *const keys[] = {"inputs", "outputs"};
    int64_t *slots[] = {&pins->input_slots, &pins->output_slots};
    if (node->kind != TW_YAML_SCALAR)
        TW_TRY(tw_yaml_expect_keys(node, keys, TW_LENGTH(keys), err));
    for (int i = 0; i < TW_LENGTH(keys); i++) {
        const tw_yaml *count = node->kind == TW_YAML_SCALAR ? node : tw_yaml_get(node, keys[i]);
        if (count)
            TW_TRY(tw_yaml_integer(count, 1, TW_MAX_SLOTS, slots[i], err));
    }
    return TW_OK;
}

static tw_status read_resident(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    TW_TRY(tw_yaml_expect(node, TW_YAML_LIST, err));
    for (int i = 0, which; i < node->children.count; i++) {
        TW_TRY(tw_yaml_choice(&node->children.items[i], tw_operand_names, TW_PIN_OPERANDS, &which,
                              err));
        pins->resident[which] = true;
    }
    pins->has_resident = true;
    return TW_OK;
}

static tw_status read_sum_cores(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    TW_TRY(tw_yaml_integer(node, 1, TW_MAX_CORES, &pins->sum_cores, err));
    pins->group.sum_cores = pins->sum_cores;
    return TW_OK;
}

static tw_status read_fetch(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    static const char *const names[] = {"none", "scratchpad", "shared"};
    int which;
    TW_TRY(tw_yaml_choice(node, names, TW_LENGTH(names), &which, err));
    pins->group.fetch = pins->fetch = (tw_fetch_pin)(TW_FETCH_NONE + which);
    return TW_OK;
}

static tw_status read_group(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    pins->group.entry = pins->entry;
    pins->group.first = node;
    return tw_yaml_expect(node, TW_YAML_SCALAR, err);
}

static tw_status read_tile(const tw_yaml *node, tw_pins *pins, tw_error *err) {
    if (!pins->group.first)
        return tw_yaml_fail(node, err, "tile belongs to a group, so it needs the key 'group'");
    TW_TRY(tw_yaml_expect(node, TW_YAML_LIST, err));
    if (node->children.count > TW_MAX_AXES)
        return tw_yaml_fail(node, err, "tile has more than %d sizes", TW_MAX_AXES);
    for (int *i = &pins->group.tile_count; *i < node->children.count; ++*i)
        TW_TRY(tw_yaml_integer(&node->children.items[*i], 1, TW_MAX_ELEMENTS, &pins->group.tile[*i],
                               err));
    return TW_OK;
}

static const struct {
    const char *key;
    tw_status (*read)(const tw_yaml *node, tw_pins *pins, tw_error *err);
    bool suits_group;
} pin_keys[] = {{"group", read_group, true},         {"tile", read_tile, true},
                {"sum_cores", read_sum_cores, true}, {"grid", read_grid, false},
                {"patch", read_patch, false},        {"split", read_split, false},
                {"block", read_block, false},        {"subblock", read_subblock, false},
                {"order", read_order, false},        {"slots", read_slots, false},
                {"resident", read_resident, false},  {"fetch", read_fetch, true}};

static tw_status read_pins(const tw_yaml *entry, tw_pins *pins, tw_error *err) {
    const char *keys[TW_LENGTH(pin_keys)];
    for (int i = 0; i < TW_LENGTH(pin_keys); i++)
        keys[i] = pin_keys[i].key;
    TW_TRY(tw_yaml_expect_keys(entry, keys, TW_LENGTH(keys), err));
    *pins = (tw_pins){.entry = entry};
    for (int i = 0; i < TW_LENGTH(pin_keys); i++) {
        const tw_yaml *node = tw_yaml_get(entry, keys[i]);
        if (node && pins->group.first && !pin_keys[i].suits_group)
            return tw_yaml_fail(node, err,
                                "%s is for a stage of one layer, and line %d makes this a group",
                                keys[i], pins->group.first->line);
        if (node)
            TW_TRY(pin_keys[i].read(node, pins, err));
    }
    return TW_OK;
}

tw_status tw_mapping_read(tw_arena *arena, const char *path, const tw_mapping **result,
                          tw_error *err) {
    static const char *const keys[] = {"version", "sub_batches", "layers"};
    const tw_yaml *root;
    TW_TRY(tw_yaml_read(arena, path, &root, err));
    TW_TRY(tw_yaml_expect_version(root, "mapping files", 1, err));
    TW_TRY(tw_yaml_expect_keys(root, keys, TW_LENGTH(keys), err));
    const tw_yaml *layers = tw_yaml_get(root, "layers");
    if (!layers)
        return tw_yaml_fail(root, err, "a mapping file needs the key 'layers'");
    TW_TRY(tw_yaml_expect(layers, TW_YAML_MAP, err));

    tw_mapping *mapping = TW_NEW(arena, tw_mapping, 1);
    mapping->sub_batches = 1;
    mapping->sub_batches_entry = tw_yaml_get(root, "sub_batches");
    if (mapping->sub_batches_entry)
        TW_TRY(
            tw_yaml_integer(mapping->sub_batches_entry, 1, INT32_MAX, &mapping->sub_batches, err));
    for (int i = 0; i < layers->children.count; i++) {
        tw_pins pins;
        TW_TRY(read_pins(&layers->children.items[i], &pins, err));
        TW_PUSH(arena, mapping->pins, pins);
        tw_table_put_name(arena, &mapping->by_name, pins.entry->key, i);
    }
    *result = mapping;
    return TW_OK;
}

const tw_pins *tw_entry_for(const tw_mapping *mapping, const char *layer) {
    if (!mapping)
        return NULL;
    int64_t found = tw_table_get_name(&mapping->by_name, layer);
    for (int i = mapping->pins.count - 1; found < 0 && i >= 0; i--)
        if (fnmatch(mapping->pins.items[i].entry->key, layer, 0) == 0)
            found = i;
    return found < 0 ? NULL : &mapping->pins.items[found];
}

bool tw_pins_spill(const tw_pins *pins) {
    return pins && pins->has_order && pins->order[TW_SIDE_COUNT - 1] != TW_SIDE_K;
}

const tw_work_operand *tw_pinned_operand(const tw_map_work *work, int which) {
    if (which == TW_PIN_C)
        return tw_work_output(work);
    return which < work->operand_count && work->operands[which].use <= TW_USE_INPUT
               ? &work->operands[which]
               : NULL;
}
