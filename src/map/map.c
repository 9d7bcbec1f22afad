/* The mapper's steps. */
#include "map/mapper.h"

static tw_status plan_model(tw_mapper *mapper, tw_error *err) {
    tw_list_values(mapper);
    TW_TRY(tw_form_stages(mapper, err));
    TW_TRY(tw_plan_stages(mapper, INFINITY, err));
    return tw_merge_stages(mapper, err);
}

tw_status tw_map(tw_arena *arena, const tw_graph *graph, const tw_chip *chip,
                 const tw_map_options *options, tw_program **program, tw_error *err) {
    tw_choices choices = {0};
    tw_mapper mapper = {.arena = tw_arena_create(arena),
                        .graph = graph,
                        .chip = chip,
                        .options = options,
                        .choices = &choices};
    tw_status status = plan_model(&mapper, err);
    if (status == TW_OK) {
        *program = tw_assemble_program(arena, &mapper);
        if (options->chosen_mapping)
            *options->chosen_mapping = tw_chosen_mapping(arena, &mapper);
    }
    tw_arena_destroy(mapper.arena);
    return status;
}
