/* The form of a convolution: its phases as they are, or one product of patches. A closed form picks
 * the patch, and the search must then agree that it is no slower. */
#include "nest/convolution.h"
#include "base/integer.h"
#include "chip/array.h"
#include "chip/mesh.h"
#include "map/group/library.h"
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include <math.h>

/* A patch multiplies zeros and can keep a layer out of a group, so it must gain this much. */
static const double WORTH_A_PATCH = 1.15;
/* Of forms that take about as long, the one that moves less is better. */
static const double ABOUT_EQUAL = 1.03;
/* A group cannot tile a direction that is one patch. */
enum { LONGEST_UNCUT = 8 };

typedef struct {
    tw_map_works works;
    double cycles, buffer_bytes; /* by the closed form */
} form;

typedef struct {
    tw_mapper *mapper;
    tw_arena *scratch;
    const tw_nest *nest;
    tw_patch largest, trial;
    int64_t most_positions; /* in a patch */
    form best;
} patch_search;

static tw_map_works works_of(const tw_mapper *mapper, tw_arena *arena, const tw_nest *nest) {
    tw_nests phases = {0};
    tw_add_phases(arena, nest, &phases);
    tw_map_works works = {TW_NEW(arena, tw_map_work, phases.count), phases.count, phases.count};
    for (int i = 0; i < phases.count; i++) {
        tw_map_work *work = &works.items[i];
        *work = tw_work_from_nest(arena, mapper->graph, &phases.items[i], &mapper->values,
                                  mapper->chip, mapper->rules.fuses);
        work->macs = i ? 0 : work->macs;
        for (int j = 0; j < work->operand_count; j++)
            tw_describe_operand(&work->operands[j], &mapper->values.items[work->operands[j].value]);
    }
    return works;
}

/* Temporaries may stay on chip or be links of a group, so they do not count. */
static double dram_cycles(const tw_mapper *mapper, const tw_map_work *work,
                          const tw_schedule *whole) {
    const tw_chip *chip = mapper->chip;
    double bytes = 0;
    for (const tw_work_operand *operand = work->operands;
         operand < work->operands + work->operand_count; operand++) {
        if (mapper->values.items[operand->value].role == TW_BUFFER_TEMPORARY)
            continue;
        tw_access_axis axes[TW_MAX_AXES];
        tw_block_axes(work, whole, operand, axes);
        bytes += (double)tw_access_of(chip, TW_DRAM, operand->dtype, axes, operand->dim_count).cost;
    }
    return bytes / tw_bytes_per_cycle(chip, TW_DRAM);
}

/* As if each work were one block, which all cores share evenly. */
static form rated(const tw_mapper *mapper, tw_map_works works) {
    const tw_chip *chip = mapper->chip;
    form rating = {.works = works};
    for (const tw_map_work *work = works.items; work < works.items + works.count; work++) {
        tw_schedule whole = {0};
        for (int axis = 0; axis < work->loop_rank; axis++)
            whole.span[axis] = whole.block[axis] = work->axes[axis].extent;
        tw_matmul_shape shape = tw_block_shape(work, &whole);
        tw_cost matrix =
            work->kind == TW_NEST_CONTRACTION ? tw_matmul_cost(chip, &shape) : (tw_cost){0};
        tw_cost vector = tw_formula_cost(work, &whole);
        double busy = tw_mesh_of(chip) ? matrix.busy + vector.busy : fmax(matrix.busy, vector.busy);
        rating.cycles += fmax(busy / (double)mapper->cores, dram_cycles(mapper, work, &whole)) +
                         (double)(chip->stage_cycles + chip->dram.latency);
        rating.buffer_bytes += matrix.buffer_bytes + vector.buffer_bytes;
    }
    return rating;
}

static bool in_patches(const tw_mapper *mapper, tw_arena *arena, const tw_nest *nest,
                       const tw_patch *patch, tw_map_works *works) {
    tw_nest product;
    if (!tw_in_patches(arena, nest, patch, &product))
        return false;
    *works = works_of(mapper, arena, &product);
    for (int i = 0; i < works->count; i++)
        works->items[i].patch = *patch;
    return true;
}

static void try_patches(patch_search *search, int direction, int64_t positions) {
    if (direction < search->largest.count) {
        int64_t all = search->largest.sizes[direction], *size = &search->trial.sizes[direction];
        for (*size = 1; *size <= tw_min(all, search->most_positions / positions); ++*size)
            if (all % *size == 0 && (*size < all || all <= LONGEST_UNCUT))
                try_patches(search, direction + 1, positions * *size);
        return;
    }
    tw_map_works works;
    if (positions == 1 ||
        !in_patches(search->mapper, search->scratch, search->nest, &search->trial, &works))
        return;
    form found = rated(search->mapper, works), *best = &search->best;
    if (ABOUT_EQUAL * found.cycles < best->cycles ||
        (found.cycles < ABOUT_EQUAL * best->cycles && found.buffer_bytes < best->buffer_bytes))
        *best = found;
}

/* Patches only gain where the output channels leave columns idle, or by joining phases. */
static int64_t most_positions(const tw_mapper *mapper, const tw_nest *nest,
                              const tw_map_works *plain) {
    enum { MOST = 256 }; /* however wide the array is, so that the candidates stay few */
    const tw_chip *chip = mapper->chip;
    const tw_map_work *work = plain->items;
    int64_t width = tw_mesh_of(chip) ? TW_TILE : chip->matrix.cols, channels = 1, phases = 1;
    for (int axis = 0; axis < nest->rank; axis++)
        if (nest->axes[axis].role == TW_AXIS_WINDOW)
            phases *= nest->axes[axis].window.spread;
        else if (nest->kind == TW_NEST_CONTRACTION && axis < nest->kept && nest->b.strides[axis] &&
                 !nest->a.strides[axis])
            channels *= nest->axes[axis].extent;
    bool is_real = tw_dtypes[tw_node_at(mapper->graph, nest->anchor)->type.dtype].is_float;
    if (work->tiled || tw_slides_windows(chip) ||
        (nest->kind == TW_NEST_FORMULA && is_real && !tw_dtypes[chip->matrix.input].is_float))
        return 1;
    return tw_max(phases, channels % width ? tw_min(4 * width / channels, MOST) : 1);
}

static double searched_cycles(tw_mapper *mapper, const tw_map_works *works) {
    double cycles = 0;
    for (int i = 0; i < works->count; i++) {
        tw_group alone = tw_alone(&works->items[i]);
        tw_allowance all = {mapper->cores, tw_room_beside(mapper->chip, &alone, 0)};
        cycles += tw_estimated_cycles(tw_choice_for(mapper, &alone, all)) +
                  (double)mapper->chip->stage_cycles;
    }
    return cycles;
}

static tw_map_works best_works(tw_mapper *mapper, const tw_nest *nest, tw_map_works plain) {
    patch_search search = {mapper, .nest = nest, .largest = tw_largest_patch(mapper->graph, nest)};
    search.most_positions = most_positions(mapper, nest, &plain);
    search.scratch = tw_arena_create(mapper->arena);
    search.trial = search.largest;
    search.best.cycles = INFINITY;
    try_patches(&search, 0, 1);
    tw_map_works patched = plain;
    if (WORTH_A_PATCH * search.best.cycles < rated(mapper, plain).cycles)
        in_patches(mapper, mapper->arena, nest, &search.best.works.items->patch, &patched);
    tw_arena_destroy(search.scratch);
    return patched.items != plain.items && searched_cycles(mapper, &patched) <=
                                               ABOUT_EQUAL * searched_cycles(mapper, &plain)
               ? patched
               : plain;
}

static bool is_plain_convolution(const tw_mapper *mapper, const tw_nest *nest,
                                 const tw_map_work *work) {
    return tw_node_at(mapper->graph, nest->anchor)->op == TW_OP_CONV &&
           work->kind == TW_NEST_CONTRACTION && !work->batches && !work->patch.count &&
           !mapper->options->mapping;
}

/* An entry's blocks and grid are those of the plain convolution, unless it gives a patch. */
void tw_add_works(tw_mapper *mapper, const tw_nest *nest, tw_map_works *works) {
    tw_map_works own = works_of(mapper, mapper->arena, nest);
    tw_patch largest = tw_largest_patch(mapper->graph, nest);
    if (largest.count) {
        const tw_pins *pins =
            tw_entry_for(mapper->options->mapping, tw_layer_name(mapper, own.items));
        if (pins && pins->patch.count == largest.count)
            in_patches(mapper, mapper->arena, nest, &pins->patch, &own);
        else if ((!pins || pins->group.first) && mapper->rules.fuses & TW_FUSES_PATCHES)
            own = best_works(mapper, nest, own);
    }
    tw_add_halo(mapper, nest, &own, works);
    if (own.count == 1 && is_plain_convolution(mapper, nest, own.items))
        tw_add_padded(mapper, *own.items, works);
    else
        for (int i = 0; i < own.count; i++)
            TW_PUSH(mapper->arena, *works, own.items[i]);
}
