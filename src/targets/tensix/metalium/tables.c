#include "targets/tensix/metalium/tables.h"

#include "targets/tensix/metalium/project.h"
#include "targets/tensix/metalium/source.h"

const char *tw_metalium_input_path(tw_arena *arena, int input) {
    return tw_format(arena, "data/input_%d.f32", input);
}

const char *tw_metalium_expected_path(tw_arena *arena, int output) {
    return tw_format(arena, "data/expected_%d.f32", output);
}

const char *tw_metalium_constant_path(tw_arena *arena, int buffer) {
    return tw_format(arena, "data/constant_%d.f32", buffer);
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void print_rectangles(tw_text *text, const tw_kernel_class *class, const char *brackets) {
    for (int i = 0; i < class->rectangles.count; i++) {
        tw_rectangle each = class->rectangles.items[i];
        tw_print(text, "%s%c%d, %d, %d, %d%c", i ? ", " : "", brackets[0], each.x0, each.y0,
                 each.x1, each.y1, brackets[1]);
    }
}

static void print_launch(tw_text *text, const tw_stage_plan *plan, const tw_kernel_class *class) {
    tw_print(text, "        {.source = \"%s\",\n         .engine = Engine::%s,\n",
             plan->paths[class - plan->classes.items], tw_core_engines[class->engine].name);
    if (class->engine != TW_ENGINE_COMPUTE)
        tw_print(text, "         .noc = %d,\n", tw_engine_noc(class->engine));
    tw_print(text, "         .rectangles = {");
    print_rectangles(text, class, "{}");
    tw_print(text, "},\n         .tensors = {");
    for (int i = 0; i < class->program.tensors.count; i++)
        tw_print(text, "%s%d", i ? ", " : "", class->program.tensors.items[i]);
    tw_print(text, "},\n         .cores = {");
    tw_ints passed = tw_passed_arguments(plan->arena, class);
    for (int i = 0; i < class->members.count; i++) {
        const tw_class_member *member = &class->members.items[i];
        tw_print(text, "%s{%d, %d, {", i % (passed.count > 3 ? 2 : 4) ? " " : "\n             ",
                 member->core % plan->stage.grid_x, member->core / plan->stage.grid_x);
        for (int k = 0; k < passed.count; k++)
            tw_print(text, "%s%" PRId64, k ? ", " : "", member->arguments[passed.items[k]]);
        tw_print(text, "}},");
    }
    tw_print(text, "}},\n");
}

static void print_stage(tw_text *text, const tw_stage_plan *plan) {
    const tw_stage *stage = &plan->stage;
    tw_print(text,
             "const Stage stage%d{\n    .layer = %s,\n    .grid_x = %d,\n    .grid_y = %d,\n    "
             ".semaphores = %d,\n"
             "    .f32_dst = %s,\n    .all_dst = %s,\n    .circular_buffers = {\n",
             plan->number,
             tw_cpp_string(plan->arena, plan->program->layers.items[stage->layer].name),
             stage->grid_x, stage->grid_y, stage->counters.count, truth(plan->has_f32_dst),
             truth(plan->takes_all_dst));
    for (int i = 0; i < plan->buffers.count; i++) {
        const tw_circular_buffer *each = &plan->buffers.items[i];
        tw_print(text,
                 "        {.format = Format::%s, .pages = %" PRId64 ", .address = %" PRId64
                 ", .unpacks_to_dst = %s}, // %s\n",
                 tw_metalium_format(each->dtype), each->pages * each->slots,
                 tw_mesh_of(plan->chip)->reserved + each->address,
                 truth(each->dtype == TW_F32 && plan->has_f32_dst && !each->feeds_sources),
                 each->name);
    }
    tw_print(text, "    },\n    .launches = {\n");
    for (int i = 0; i < plan->classes.count; i++)
        print_launch(text, plan, &plan->classes.items[i]);
    tw_print(text, "    }};\n\n");
}

static const char *values_path(tw_arena *arena, const tw_program *program, int buffer) {
    for (int i = 0; i < program->inputs.count; i++)
        if (program->inputs.items[i].buffer == buffer)
            return tw_metalium_input_path(arena, i);
    return program->buffers.items[buffer].role == TW_BUFFER_CONSTANT
               ? tw_metalium_constant_path(arena, buffer)
               : NULL;
}

static void print_tensor(tw_text *text, const tw_program *program, const tw_chip *chip, int index) {
    const tw_buffer *buffer = &program->buffers.items[index];
    const tw_buffer_layout *layout = &buffer->layout;
    if (buffer->memory == TW_SCRATCHPAD || !buffer->elements)
        return;
    tw_print(text,
             "        {.id = %d, .name = %s, .format = Format::%s, .elements = %" PRId64
             ", .columns = %" PRId64,
             index, tw_cpp_string(text->arena, buffer->name), tw_metalium_format(buffer->dtype),
             buffer->elements, tw_tensor_columns(buffer));
    if (layout->shard_rows)
        tw_print(text,
                 ",\n         .shards = {.rows = %" PRId64 ", .columns = %" PRId64
                 ", .grid_x = %d, .address = %" PRId64 "}",
                 layout->shard_rows, layout->shard_columns, layout->grid_x,
                 tw_mesh_of(chip)->reserved + buffer->address);
    const char *path = values_path(text->arena, program, index);
    if (path)
        tw_print(text, ", .values = \"%s\"", path);
    tw_print(text, "},\n");
}

/* The chip and the executor round at different places, so the coarsest type sets the bound. */
static double tolerance_of(const tw_program *program, const tw_chip *chip) {
    static const double by_type[TW_DTYPE_COUNT] = {
        [TW_F32] = 0.02, [TW_BF16] = 0.04, [TW_BFP8] = 0.06, [TW_BFP4] = 0.3};
    double tolerance = by_type[chip->matrix.accumulate];
    for (int i = 0; i < program->buffers.count; i++)
        if (by_type[program->buffers.items[i].dtype] > tolerance)
            tolerance = by_type[program->buffers.items[i].dtype];
    return tolerance;
}

void tw_print_model_tables(tw_text *text, const tw_program *program, const tw_chip *chip,
                           const tw_stage_plan *plans) {
    static const char *const fidelities[] = {"LoFi", "HiFi2", "HiFi3", "HiFi4"};
    const tw_mesh *mesh = tw_mesh_of(chip);
    tw_print(text, "// The model's tensors and stages. Written by tilewright.\n#include "
                   "\"model.hpp\"\n\nnamespace tilewright {\nnamespace {\n\n");
    for (int i = 0; i < program->stages.count; i++)
        print_stage(text, &plans[i]);
    tw_print(text,
             "} // namespace\n\nconst Model model{\n    .architecture = Architecture::%s,\n    "
             ".fidelity = Fidelity::%s,\n"
             "    .first_l1_byte = %" PRId64 ",\n    .tolerance = %g,\n    .tensors = {\n",
             mesh->architecture == TW_BLACKHOLE ? "blackhole" : "wormhole",
             fidelities[mesh->fidelity], mesh->reserved, tolerance_of(program, chip));
    for (int i = 0; i < program->buffers.count; i++)
        print_tensor(text, program, chip, i);
    tw_print(text, "    },\n    .stages = {\n");
    for (int i = 0; i < program->stages.count; i++)
        tw_print(text, "        &stage%d,\n", i);
    tw_print(text, "    },\n    .outputs = {\n");
    for (int i = 0; i < program->outputs.count; i++) {
        const tw_program_port *port = &program->outputs.items[i];
        if (tw_elements(&port->type))
            tw_print(text,
                     "        {.number = %d, .name = %s, .tensor = %d, .expected = \"%s\"},\n", i,
                     tw_cpp_string(text->arena, port->name), port->buffer,
                     tw_metalium_expected_path(text->arena, i));
    }
    tw_print(text, "    }};\n\n} // namespace tilewright\n");
}

void tw_print_launches(tw_text *text, const tw_program *program, const tw_stage_plan *plans) {
    tw_print(text, "{\"version\": 1, \"launches\": [");
    for (int i = 0; i < program->stages.count; i++)
        for (int k = 0; k < plans[i].classes.count; k++) {
            const tw_kernel_class *class = &plans[i].classes.items[k];
            tw_print(text,
                     "%s\n  {\"stage\": %d, \"source\": \"%s\", \"engine\": \"%s\", \"noc\": %s, "
                     "\"rectangles\": [",
                     i || k ? "," : "", i, plans[i].paths[k], tw_core_engines[class->engine].name,
                     class->engine == TW_ENGINE_COMPUTE ? "null"
                     : tw_engine_noc(class->engine)     ? "1"
                                                        : "0");
            print_rectangles(text, class, "[]");
            tw_print(text, "]}");
        }
    tw_print(text, "\n]}\n");
}
