#include "targets/tensix/metalium/project.h"

#include "targets/tensix/metalium/coverage.h"
#include "targets/tensix/metalium/source.h"
#include "targets/tensix/metalium/tables.h"
#include "tile/size.h"
#include "tile/text.h"
#include "tile/verify.h"

#include <ctype.h>
#include <math.h>

/* The files of project/, which are the same for every model. */
static const tw_project_file fixed_files[] = {
#include "metalium_project.inc"
};

static void add_file(tw_arena *arena, tw_metalium_project *project, const char *path,
                     const tw_text *text) {
    TW_PUSH(arena, project->files, (tw_project_file){path, tw_text_string(text)});
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Code and stack grow with the names and numbers in a kernel; docs/metalium.md has the rates. */
static tw_status check_size(const tw_stage_plan *plan, const tw_kernel_class *class,
                            const char *body) {
    enum { MOST_IN_MOVEMENT = 1600, MOST_IN_COMPUTE = 2600 };
    int words = 0, most = class->engine == TW_ENGINE_COMPUTE ? MOST_IN_COMPUTE : MOST_IN_MOVEMENT;
    for (const char *at = body; *at; at++)
        words += is_in_word(at[0]) && !is_in_word(at[1]);
    if (words <= most)
        return TW_OK;
    return tw_fail(plan->err, TW_DOES_NOT_FIT,
                   "kernel %s is too large for its processor: it has %d names and numbers, and "
                   "there is room for %d; try --fusion vendor",
                   class->name, words, most);
}

static tw_status print_kernels(tw_stage_plan *plan) {
    plan->bodies = TW_NEW(plan->arena, const char *, plan->classes.count);
    for (int i = 0; i < plan->classes.count; i++) {
        const tw_kernel_class *class = &plan->classes.items[i];
        int words = tw_argument_words(&class->program, tw_mesh_of(plan->chip));
        if (words > TW_MAX_ARGUMENT_WORDS)
            return tw_fail(plan->err, TW_DOES_NOT_FIT,
                           "kernel %s needs at least %d words of arguments, and has %d",
                           class->name, words, TW_MAX_ARGUMENT_WORDS);
        TW_TRY(tw_print_kernel(plan, class, &plan->bodies[i]));
        TW_TRY(check_size(plan, class, plan->bodies[i]));
    }
    return TW_OK;
}

/* Stages share the file of a kernel, which Metalium then builds once. */
static void add_kernels(tw_stage_plan *plan, tw_table *files, tw_metalium_project *project) {
    tw_arena *arena = plan->arena;
    const char *layer = tw_name_stem(arena, plan->program->layers.items[plan->stage.layer].name);
    plan->paths = TW_NEW(arena, const char *, plan->classes.count);
    for (int i = 0; i < plan->classes.count; i++) {
        const tw_kernel_class *class = &plan->classes.items[i];
        const char *key = tw_format(arena, "%d%s", class->engine, plan->bodies[i]);
        if (tw_table_get_name(files, key) < 0) {
            tw_table_put_name(arena, files, key, project->files.count);
            TW_PUSH(arena, project->files,
                    (tw_project_file){
                        tw_format(arena, "kernels/%d_%s/%s.cpp", plan->number, layer, class->name),
                        tw_kernel_file(plan, class, plan->bodies[i])});
            project->kernels++;
        }
        plan->paths[i] = project->files.items[tw_table_get_name(files, key)].path;
    }
}

/* Puts the time of each copy that goes in pieces into the tile program. */
static void time_pieces(const tw_stage_plan *plan) {
    for (int i = 0; i < plan->facts.count; i++) {
        const tw_operation_facts *facts = plan->facts.items[i];
        if (facts->in_pieces)
            facts->timed->busy = llround(facts->cycles / facts->elements * TW_TILE * TW_TILE);
    }
}

static tw_status try_stage(tw_stage_plan *plan) {
    TW_TRY(tw_retile_stage(plan));
    plan->program->stages.items[plan->number] = plan->stage;
    TW_TRY(tw_shape_stage(plan));
    if (!plan->is_stale)
        TW_TRY(tw_survey_tiles(plan));
    if (plan->is_stale)
        return TW_OK;
    time_pieces(plan);
    tw_find_announced_counters(plan);
    plan->classes = tw_classes_of(plan->arena, plan->program, &plan->stage);
    TW_TRY(print_kernels(plan));
    TW_TRY(tw_place_circular_buffers(plan));
    return tw_prove_classes(plan->arena, plan->program, &plan->stage, &plan->classes, plan->err);
}

static void note_integers(void *compares, const tw_statement *statement) {
    *(bool *)compares |= tw_compares_integers(statement);
}

static void choose_dst(tw_stage_plan *plan) {
    bool multiplies = tw_flatten(plan->arena, &plan->stage.body, ~0U, 1U << TW_DO_MATMUL).count;
    plan->has_f32_dst = !multiplies || plan->chip->matrix.accumulate == TW_F32;
    tw_visit(&plan->stage.body, note_integers, &plan->has_f32_dst);
    plan->takes_all_dst = multiplies && tw_dst_tiles(plan->chip) > (plan->has_f32_dst ? 4 : 8);
}

/* The stage is planned anew whenever a buffer turns out to need a remedy, and with smaller slots
 * for its retiled operands while they do not fit. */
static tw_status add_stage(tw_stage_plan *plan, const tw_program *mapped) {
    enum { MOST_RETILED = 256 << 10, LEAST_RETILED = 4 << 10 };
    if (tw_size_of_stage(mapped, &plan->stage).steps > TW_MAX_STAGE_STEPS)
        return tw_not_covered(plan->err, "a stage of more than %" PRId64 " steps",
                              TW_MAX_STAGE_STEPS);
    TW_TRY(tw_check_stage_covered(mapped, &plan->stage.body, plan->err));
    choose_dst(plan);
    plan->first_added = plan->program->buffers.count;
    plan->most_retiled = MOST_RETILED;
    for (tw_stage_plan start = *plan;; *plan = start) {
        tw_status status = try_stage(plan);
        if (plan->lacks_l1 && plan->retiled.count && start.most_retiled > LEAST_RETILED)
            start.most_retiled /= 2;
        else if (status != TW_OK || !plan->is_stale)
            return status;
        plan->program->buffers.count = plan->first_added;
        for (int i = 0; i < plan->retiled.count; i++)
            plan->program->buffers.items[plan->retiled.items[i].origin] =
                mapped->buffers.items[plan->retiled.items[i].origin];
    }
}

static tw_program *copy_of(tw_arena *arena, const tw_program *mapped) {
    tw_program *program = TW_CLONE(arena, mapped, 1);
    program->arena = arena;
    program->buffers.items = TW_CLONE(arena, mapped->buffers.items, mapped->buffers.count);
    program->buffers.capacity = mapped->buffers.count;
    program->stages.items = TW_CLONE(arena, mapped->stages.items, mapped->stages.count);
    return program;
}

/* Outputs are alive to the end. */
static const tw_buffer_life *lives_of(tw_arena *arena, const tw_program *program) {
    tw_buffer_life *lives = tw_buffer_lives(arena, program);
    for (int i = 0; i < program->outputs.count; i++)
        lives[program->outputs.items[i].buffer].used.high = program->stages.count;
    return lives;
}

/* Metalium's allocator gives each tensor in DRAM bytes of its own. */
static tw_status check_tensors(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                               tw_error *err) {
    int64_t bytes = 0;
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *each = &program->buffers.items[i];
        if (each->role == TW_BUFFER_STATE)
            return tw_not_covered(err, "state that lasts between runs, as '%s' does", each->name);
        if (each->elements && each->memory != TW_SCRATCHPAD)
            TW_TRY(tw_check_buffer_covered(each, err));
        bytes = tw_add_sat(bytes, each->memory == TW_DRAM ? tw_buffer_bytes(each) : 0);
    }
    if (bytes > chip->dram.size)
        return tw_fail(err, TW_DOES_NOT_FIT, "its tensors need %s of DRAM, and %s has %s",
                       tw_bytes_text(arena, bytes), chip->name,
                       tw_bytes_text(arena, chip->dram.size));
    return TW_OK;
}

tw_status tw_metalium_project_of(tw_arena *arena, const tw_program *mapped, const tw_chip *chip,
                                 tw_metalium_project *project, tw_error *err) {
    tw_program *program = copy_of(arena, mapped);
    *project = (tw_metalium_project){.program = program};
    tw_stage_plan *plans = TW_NEW(arena, tw_stage_plan, program->stages.count);
    tw_table files = {0};
    const tw_stage_plan common = {arena,
                                  program,
                                  chip,
                                  .lives = lives_of(arena, mapped),
                                  .remedies = TW_NEW(arena, unsigned, mapped->buffers.count),
                                  .has_dirty_padding = TW_NEW(arena, bool, mapped->buffers.count),
                                  .mapped_buffers = mapped->buffers.count,
                                  .err = err};
    for (int i = 0; i < program->stages.count; i++) {
        plans[i] = common;
        plans[i].number = i;
        plans[i].stage = mapped->stages.items[i];
        const tw_program_layer *layer = &program->layers.items[plans[i].stage.layer];
        if (add_stage(&plans[i], mapped) != TW_OK) {
            project->lacks_l1 = plans[i].lacks_l1;
            return layer->kind && *layer->kind
                       ? tw_context(err, "layer '%s' (%s)", layer->name, layer->kind)
                       : tw_context(err, "layer '%s'", layer->name);
        }
        add_kernels(&plans[i], &files, project);
    }
    TW_TRY(check_tensors(arena, program, chip, err));
    TW_TRY(tw_verify(arena, program, chip, err));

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
