/* Programs for several chips. One chip is verified, with each ring to the next chip bent back to
 * itself. That stands for all as long as they run the same operations on the same parts of the
 * slots, whatever their numbers. */
#include "tile/verify/verifier.h"

typedef struct {
    const tw_verifier *v;
    uint32_t chip; /* its bit among the variables */
    tw_status status;
} rules;

static void note_variables(void *variables, tw_expr expr) {
    *(uint32_t *)variables |= expr->variables;
}

static const char *fault_of_use(const rules *job, const tw_statement *statement, tw_use use) {
    const tw_buffer *ring = tw_buffer_at(job->v, use.region->buffer);
    if (!ring->across.size)
        return NULL;
    uint32_t variables = use.region->offset->variables;
    for (int axis = 0; axis < use.region->rank; axis++)
        variables |= use.region->spans[axis].extent->variables;
    if (variables & job->chip)
        return "a region of a ring between chips cannot depend on the chip";
    if (statement->stream != ring->producer)
        return NULL;
    const tw_copy_op *copy = statement->kind == TW_DO_COPY ? statement->copy : NULL;
    if (!copy || !use.writes || copy->before || copy->indices || copy->receivers ||
        tw_buffer_at(job->v, copy->from.buffer)->memory < TW_SCRATCHPAD)
        return "the slot is on another chip, which only a plain copy from a core's memory reaches";
    return NULL;
}

static void check_statement(void *context, const tw_statement *statement) {
    rules *job = context;
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    uint32_t variables = 0;
    if (!count)
        tw_visit_expressions(statement, note_variables, &variables);
    const char *cause =
        variables & job->chip ? "trips, guards and signals cannot depend on the chip" : NULL;
    for (int i = 0; i < count && !cause; i++)
        cause = fault_of_use(job, statement, uses[i]);
    if (cause && job->status == TW_OK)
        job->status = tw_fault(job->v, statement, NULL, "%s", cause);
}

static tw_status check_group(const tw_verifier *v, const char *name, int line,
                             tw_chip_group group) {
    int64_t chips = tw_chips_of(v->program);
    if (group.size > 1 && group.stride > 0 && chips % tw_mul_sat(group.size, group.stride) == 0)
        return TW_OK;
    return tw_fault_at_line(v, TW_BAD_INPUT, line,
                            "'%s' is across %" PRId64 " chips that are %" PRId64
                            " apart, which does not divide the program's %" PRId64,
                            name, group.size, group.stride, chips);
}

static bool share_a_digit(tw_chip_group a, tw_chip_group b) {
    return a.stride % (b.size * b.stride) && b.stride % (a.size * a.stride);
}

static tw_status check_cuts(const tw_verifier *v, const tw_program_port *port) {
    tw_type left = port->type;
    for (const tw_cut *cut = port->cuts.items; cut < port->cuts.items + port->cuts.count; cut++) {
        TW_TRY(check_group(v, port->name, 0, cut->group));
        bool is_whole =
            cut->axis >= 0 && cut->axis < left.rank && left.dims[cut->axis] % cut->group.size == 0;
        for (const tw_cut *other = port->cuts.items; other < cut; other++)
            is_whole &= !share_a_digit(other->group, cut->group);
        if (!is_whole)
            return tw_fault_at_line(v, TW_BAD_INPUT, 0,
                                    "the cuts of '%s' do not share it out in equal pieces",
                                    port->name);
        left.dims[cut->axis] /= cut->group.size;
    }
    return TW_OK;
}

tw_status tw_verify_chip_groups(const tw_verifier *v) {
    const tw_program *program = v->program;
    for (int i = 0; i < program->inputs.count + program->outputs.count; i++) {
        const tw_program_port *port = i < program->inputs.count
                                          ? &program->inputs.items[i]
                                          : &program->outputs.items[i - program->inputs.count];
        if (port->cuts.count)
            TW_TRY(check_cuts(v, port));
    }
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *buffer = tw_buffer_at(v, i);
        if (buffer->across.size)
            TW_TRY(check_group(v, buffer->name, buffer->line, buffer->across));
    }
    return TW_OK;
}

tw_status tw_verify_chips_are_alike(const tw_verifier *v) {
    rules job = {v, 1U << v->program->chip_variable, TW_OK};
    if (v->program->chip_variable)
        tw_visit(&v->stage->body, check_statement, &job);
    return job.status;
}
