#include "targets/tensix/metalium/project.h"

#include "targets/tensix/metalium/coverage.h"
#include "targets/tensix/metalium/source.h"
#include "targets/tensix/metalium/tables.h"
#include "tile/size.h"
#include "tile/text.h"

/* The files of project/, which are the same for every model. */
static const tw_project_file fixed_files[] = {
#include "metalium_project.inc"
};

static void add_file(tw_arena *arena, tw_metalium_project *project, const char *path,
                     const tw_text *text) {
    TW_PUSH(arena, project->files, (tw_project_file){path, tw_text_string(text)});
}

static tw_status add_kernels(tw_stage_plan *plan, tw_metalium_project *project) {
    for (int i = 0; i < plan->classes.count; i++) {
        const tw_kernel_class *class = &plan->classes.items[i];
        int words = tw_argument_words(&class->program, tw_mesh_of(plan->chip));
        if (words > TW_MAX_ARGUMENT_WORDS)
            return tw_fail(plan->err, TW_DOES_NOT_FIT,
                           "kernel %s needs at least %d words of arguments, and has %d",
                           class->name, words, TW_MAX_ARGUMENT_WORDS);
        tw_text text = {.arena = plan->arena};
        TW_TRY(tw_print_kernel(plan, class, &text));
        add_file(plan->arena, project, tw_kernel_path(plan, class), &text);
        project->kernels++;
    }
    return TW_OK;
}

static tw_status add_stage(tw_stage_plan *plan, tw_metalium_project *project) {
    if (tw_size_of_stage(plan->program, &plan->stage).steps > TW_MAX_STAGE_STEPS)
        return tw_not_covered(plan->err, "a stage of more than %" PRId64 " steps",
                              TW_MAX_STAGE_STEPS);
    bool multiplies = tw_flatten(plan->arena, &plan->stage.body, ~0U, 1U << TW_DO_MATMUL).count;
    plan->has_f32_dst = !multiplies || plan->chip->matrix.accumulate == TW_F32;
    plan->takes_all_dst = multiplies && tw_dst_tiles(plan->chip) > (plan->has_f32_dst ? 4 : 8);
    TW_TRY(tw_check_stage_covered(plan->program, &plan->stage.body, plan->err));
    TW_TRY(tw_shape_stage(plan));
    TW_TRY(tw_survey_tiles(plan));
    tw_find_announced_counters(plan);
    plan->classes = tw_classes_of(plan->arena, plan->program, &plan->stage);
    TW_TRY(add_kernels(plan, project));
    TW_TRY(tw_prove_classes(plan->arena, plan->program, &plan->stage, &plan->classes, plan->err));
    if (plan->moves_elements)
        TW_PUSH(plan->arena, project->element_stages, plan->number);
    return tw_place_circular_buffers(plan);
}

/* Metalium's allocator gives each tensor in DRAM bytes of its own. */
static tw_status check_tensors(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                               tw_error *err) {
    int64_t bytes = 0;
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *each = &program->buffers.items[i];
        if (each->role == TW_BUFFER_STATE)
            return tw_not_covered(err, "state that lasts between runs, as '%s' does", each->name);
        if (each->elements && each->role != TW_BUFFER_RING)
            TW_TRY(tw_check_buffer_covered(each, err));
        bytes = tw_add_sat(bytes, each->memory == TW_DRAM ? tw_buffer_bytes(each) : 0);
    }
    if (bytes > chip->dram.size)
        return tw_fail(err, TW_DOES_NOT_FIT, "its tensors need %s of DRAM, and %s has %s",
                       tw_bytes_text(arena, bytes), chip->name,
                       tw_bytes_text(arena, chip->dram.size));
    return TW_OK;
}

tw_status tw_metalium_project_of(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                                 tw_metalium_project *project, tw_error *err) {
    *project = (tw_metalium_project){0};
    tw_stage_plan *plans = TW_NEW(arena, tw_stage_plan, program->stages.count);
    bool *has_dirty_padding = TW_NEW(arena, bool, program->buffers.count);
    tw_occupancy *l1 = tw_occupy_with_shards(arena, program);
    for (int i = 0; i < program->stages.count; i++) {
        plans[i] = (tw_stage_plan){arena,
                                   program,
                                   chip,
                                   i,
                                   program->stages.items[i],
                                   .has_dirty_padding = has_dirty_padding,
                                   .l1 = l1,
                                   .err = err};
        const tw_program_layer *layer = &program->layers.items[plans[i].stage.layer];
        if (add_stage(&plans[i], project) != TW_OK)
            return layer->kind && *layer->kind
                       ? tw_context(err, "layer '%s' (%s)", layer->name, layer->kind)
                       : tw_context(err, "layer '%s'", layer->name);
    }
    TW_TRY(check_tensors(arena, program, chip, err));

    tw_text tables = {.arena = arena}, launches = tables, schedule = tables;
    tw_print_model_tables(&tables, program, chip, plans);
    add_file(arena, project, "host/model.cpp", &tables);
    tw_print_launches(&launches, program, plans);
    add_file(arena, project, "launches.json", &launches);
    tw_program_print(&schedule, program);
    add_file(arena, project, "program.tile", &schedule);
    for (int i = 0; i < TW_LENGTH(fixed_files); i++)
        TW_PUSH(arena, project->files, fixed_files[i]);
    return TW_OK;
}
