/* Writing a finished plan as a mapping file. */
#include "map/mapper.h"
#include "map/pins/mapping.h"
#include "map/search/split.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "sim/mesh_cost.h"

/* YAML needs a longer key to be marked as one. */
enum { LONGEST_SIMPLE_KEY = 1024 };

static void print_name(tw_text *text, const char *layer) {
    tw_text quoted = {.arena = text->arena};
    tw_yaml_quote(&quoted, layer);
    if (quoted.length < LONGEST_SIMPLE_KEY)
        tw_print(text, "  %s:\n", quoted.bytes);
    else
        tw_print(text, "  ? %s\n  :\n", quoted.bytes);
}

static void print_split(tw_text *text, const tw_map_work *work, const tw_schedule *schedule) {
    tw_matmul_shape shape = tw_block_shape(work, schedule);
    tw_choose_subblock(work->chip, &shape);
    tw_print(text, "    split: %s\n", tw_split_names[schedule->split]);
    tw_print(text, "    subblock: {m: %" PRId64 ", n: %" PRId64 "}\n", shape.subblock_m * TW_TILE,
             shape.subblock_n * TW_TILE);
}

static void print_fetch(tw_text *text, const tw_planned_stage *stage) {
    const tw_chip *chip = stage->group.works->chip;
    if (stage->fetched_to != TW_DRAM)
        tw_print(text, "    fetch: %s\n",
                 stage->fetched_to == tw_resident_memory(chip) ? "scratchpad" : "shared");
    else if (stage->group.count > 1) /* for a product, `resident` says so */
        tw_print(text, "    fetch: none\n");
}

static void print_pins(tw_text *text, const tw_mapper *mapper, const tw_map_work *work,
                       const tw_schedule *schedule) {
    int64_t block[TW_SIDE_COUNT] = {1, 1, 1}, cores[TW_SIDE_COUNT] = {1, 1, 1};
    for (int side = 0; side < TW_SIDE_COUNT; side++)
        for (int i = 0; i < work->sides[side].count; i++) {
            int axis = work->sides[side].axes[i];
            block[side] *= schedule->block[axis];
            cores[side] *= tw_ceil_div(work->axes[axis].extent, schedule->span[axis]);
        }
    if (tw_mesh_of(work->chip)) {
        int64_t all = cores[TW_SIDE_N] * cores[TW_SIDE_M];
        cores[TW_SIDE_N] = tw_min(tw_grid_width(work, schedule), all);
        cores[TW_SIDE_M] = tw_ceil_div(all, cores[TW_SIDE_N]);
    }
    print_name(text, tw_layer_name(mapper, work));
    if (work->sum_span)
        tw_print(text, "    sum_cores: %" PRId64 "\n", cores[TW_SIDE_K]);
    for (int i = 0; i < work->patch.count; i++)
        tw_print(text, "%s%" PRId64 "%s", i ? ", " : "    patch: [", work->patch.sizes[i],
                 i + 1 < work->patch.count ? "" : "]\n");
    tw_print(text, "    grid: [%" PRId64 ", %" PRId64 "]\n", cores[TW_SIDE_N], cores[TW_SIDE_M]);
    tw_print(text, "    block: {m: %" PRId64 ", k: %" PRId64 ", n: %" PRId64 "}\n",
             block[TW_SIDE_M], block[TW_SIDE_K], block[TW_SIDE_N]);
    if (tw_mesh_of(work->chip))
        print_split(text, work, schedule);
    else if (schedule->split != TW_SPLIT_REUSE)
        tw_print(text, "    split: %s\n", tw_split_names[schedule->split]);
    tw_print(text, "    order: [%s, %s, %s]\n", tw_side_names[schedule->order[0]],
             tw_side_names[schedule->order[1]], tw_side_names[schedule->order[2]]);
    tw_print(text, "    slots: {inputs: %d, outputs: %d}\n    resident: [", schedule->input_slots,
             schedule->output_slots);
    for (int which = 0, listed = 0; which < TW_PIN_OPERANDS; which++) {
        const tw_work_operand *operand = tw_pinned_operand(work, which);
        if (operand && !mapper->values.items[operand->value].is_fetched &&
            (operand->memory == TW_SCRATCHPAD || operand->layout.shard_rows))
            tw_print(text, "%s%s", listed++ ? ", " : "", tw_operand_names[which]);
    }
    tw_print(text, "]\n");
}

static void print_group(tw_text *text, const tw_mapper *mapper, const tw_group *group,
                        const tw_group_tiling *tiling) {
    const tw_map_work *root = tw_root_of(group);
    print_name(text, tw_layer_name(mapper, root));
    tw_print(text, "    group: ");
    tw_yaml_quote(text, tw_layer_name(mapper, group->works));
    tw_print(text, "\n    tile: [");
    for (int loop = 0; loop < group->loop_count; loop++)
        tw_print(text, "%s%" PRId64, loop ? ", " : "", tiling->tile[loop]);
    tw_print(text, "]\n");
    if (root->sum_span)
        tw_print(text, "    sum_cores: %" PRId64 "\n",
                 tw_ceil_div(root->axes[root->sum_axis].extent, root->sum_span));
}

/* An entry applies to every stage of its name, so it can describe only a name that has one. */
static tw_table count_stages(const tw_mapper *mapper, bool of_products) {
    tw_table stages = {0};
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_group *group = &mapper->stages.items[i].group;
        const char *counted = NULL;
        for (const tw_map_work *work = group->works; work < group->works + group->count; work++) {
            const char *name = tw_layer_name(mapper, work);
            if ((of_products && work->kind != TW_NEST_CONTRACTION) || name == counted)
                continue;
            counted = name;
            tw_table_put_name(mapper->arena, &stages, name,
                              tw_max(tw_table_get_name(&stages, name), 0) + 1);
        }
    }
    return stages;
}

const char *tw_chosen_mapping(tw_arena *arena, const tw_mapper *mapper) {
    const tw_table counts[] = {count_stages(mapper, false), count_stages(mapper, true)};
    tw_text text = {.arena = arena};
    tw_print(&text, "version: 1\n");
    if (mapper->sub_batches > 1)
        tw_print(&text, "sub_batches: %" PRId64 "\n", mapper->sub_batches);
    tw_print(&text, "layers:\n");
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_group *group = &mapper->stages.items[i].group;
        const tw_candidate *best = tw_best_of(mapper->stages.items[i].choice);
        const tw_map_work *ends[] = {group->works, tw_root_of(group)};
        bool is_named = group->count > 1 || ends[0]->kind == TW_NEST_CONTRACTION;
        for (int end = 0; end < 2; end++)
            is_named &= tw_table_get_name(&counts[ends[end]->kind == TW_NEST_CONTRACTION],
                                          tw_layer_name(mapper, ends[end])) == 1;
        if (is_named && group->count > 1)
            print_group(&text, mapper, group, best->tiling);
        else if (is_named)
            print_pins(&text, mapper, ends[0], &best->schedule);
        if (is_named)
            print_fetch(&text, &mapper->stages.items[i]);
    }
    return text.bytes;
}
