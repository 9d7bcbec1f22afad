/* The steps of verification, and what is known of each buffer from stage to stage. */
#include "tile/verify.h"

#include "tile/verify/verifier.h"

#define USUAL_EFFORT ((int64_t)1 << 28)
#define MOST_BYTES ((int64_t)512 << 20) /* that one stage may add */

static int64_t held_elements(const tw_program_port *port) {
    tw_type piece = tw_piece_type(&port->type, &port->cuts);
    return tw_elements(&piece);
}

static void add_interval(tw_verifier *v, int buffer, int64_t start, int64_t count) {
    if (count)
        TW_PUSH(v->arena, v->facts[buffer].written,
                tw_set_interval(&v->space, start, start + count));
}

/* Merges sets that leave no gap into one interval, which makes later checks trivial. Many sets are
 * tried again only once they have grown by an eighth. */
static void simplify(tw_verifier *v, tw_buffer_facts *facts) {
    enum { FEW = 256 };
    tw_sets *sets = &facts->written;
    if (sets->count < 2 || (facts->gapped_sets > FEW && sets->count < facts->gapped_sets / 8 * 9))
        return;
    int64_t start = INT64_MAX, end = 0;
    for (int i = 0; i < sets->count; i++) {
        start = tw_min(start, sets->items[i].start);
        end = tw_max(end, sets->items[i].end);
    }
    tw_set hull = tw_set_interval(&v->space, start, end);
    if (tw_sets_missing(&v->space, &hull, 1, sets->items, sets->count) == TW_NO_ELEMENT &&
        v->space.budget >= 0) {
        sets->items[0] = hull;
        sets->count = 1;
    }
    facts->gapped_sets = sets->count;
}

/* Whatever is loaded into a scratchpad is loaded on every core. */
static void note_initial_values(tw_verifier *v) {
    const tw_program *program = v->program;
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *buffer = tw_buffer_at(v, i);
        if (buffer->role == TW_BUFFER_CONSTANT || buffer->role == TW_BUFFER_STATE)
            add_interval(v, i, 0,
                         buffer->elements + tw_core_step(buffer) * (TW_MAX_STAGE_CORES - 1));
    }
    for (int i = 0; i < program->inputs.count; i++) {
        const tw_program_port *port = &program->inputs.items[i];
        if (!held_elements(port))
            continue;
        tw_set_builder loaded;
        tw_set_begin(&loaded, 0);
        tw_set_add_axis(&loaded, held_elements(port), 1);
        tw_set_add_axis(&loaded, TW_MAX_STAGE_CORES, tw_core_step(tw_buffer_at(v, port->buffer)));
        TW_PUSH(v->arena, v->facts[port->buffer].written, tw_set_finish(&v->space, &loaded));
    }
}

bool tw_is_wholly_written(const tw_verifier *v, int index) {
    const tw_sets *written = &v->facts[index].written;
    const tw_buffer *buffer = tw_buffer_at(v, index);
    return written->count && tw_set_is_interval(written->items) && written->items->start == 0 &&
           written->items->end >=
               buffer->elements + tw_core_step(buffer) * (tw_stage_cores(v->stage) - 1);
}

/* Where no element is written twice, or both read and written, order cannot matter. */
static bool order_matters(tw_verifier *v, const tw_buffer_facts *facts) {
    const tw_sets *reads = &facts->now.reads, *writes = &facts->now.writes;
    return tw_sets_repeated(&v->space, writes->items, writes->count) != TW_NO_ELEMENT ||
           tw_sets_common(&v->space, reads->items, reads->count, writes->items, writes->count) !=
               TW_NO_ELEMENT ||
           tw_sets_missing(&v->space, reads->items, reads->count, facts->written.items,
                           facts->written.count) != TW_NO_ELEMENT;
}

static tw_status check_budget(tw_verifier *v, tw_status status) {
    if (v->space.budget >= 0 || status == TW_UNSUPPORTED)
        return status;
    return tw_fault_at_line(v, TW_UNSUPPORTED, v->stage ? v->stage->line : 0,
                            "its regions, guards and trip counts take too many forms to verify");
}

static tw_status verify_stage(tw_verifier *v) {
    tw_survey_stage(v);
    TW_TRY(tw_verify_chips_are_alike(v));
    if (v->program->parameters.count)
        TW_TRY(tw_verify_parameter_bounds(v));
    TW_TRY(tw_verify_regions(v));
    for (int i = 0; i < v->used.count; i++) {
        tw_buffer_facts *facts = &v->facts[v->used.items[i]];
        facts->now.is_followed = facts->now.is_followed || order_matters(v, facts);
    }
    TW_TRY(tw_verify_mesh(v));
    TW_TRY(tw_verify_order(v));
    for (int i = 0; i < v->used.count; i++) {
        tw_buffer_facts *facts = &v->facts[v->used.items[i]];
        for (int k = 0; k < facts->now.certain.count; k++)
            TW_PUSH(v->arena, facts->written, facts->now.certain.items[k]);
        if (facts->now.certain.count)
            simplify(v, facts);
    }
    return TW_OK;
}

static tw_status check_outputs(tw_verifier *v) {
    for (int i = 0; i < v->program->outputs.count; i++) {
        const tw_program_port *port = &v->program->outputs.items[i];
        const tw_sets *written = &v->facts[port->buffer].written;
        if (!held_elements(port))
            continue;
        tw_set all = tw_set_interval(&v->space, 0, held_elements(port));
        int64_t element = tw_sets_missing(&v->space, &all, 1, written->items, written->count);
        if (element != TW_NO_ELEMENT)
            return tw_fault_at_line(v, TW_BAD_INPUT, tw_buffer_at(v, port->buffer)->line,
                                    "output '%s' is incomplete: nothing writes %s", port->name,
                                    tw_describe_element(v, port->buffer, element));
    }
    return TW_OK;
}

typedef struct {
    tw_verifier v;
    int64_t effort;
    tw_quota quota;
} verification;

static tw_status verify(void *context, tw_error *err) {
    (void)err;
    verification *run = context;
    tw_verifier *v = &run->v;
    int64_t effort = run->effort;
    v->facts = TW_NEW(v->arena, tw_buffer_facts, v->program->buffers.count);
    TW_TRY(tw_verify_form(v));
    TW_TRY(tw_verify_placement(v));
    note_initial_values(v);
    for (int i = 0; i < v->program->stages.count; i++) {
        v->stage = &v->program->stages.items[i];
        run->quota.bytes_left = MOST_BYTES;
        v->space.budget = effort * tw_ceil_div(tw_stage_cores(v->stage), 256);
        TW_TRY(check_budget(v, verify_stage(v)));
    }
    v->stage = NULL;
    v->space.budget = effort;
    return check_budget(v, check_outputs(v));
}

tw_status tw_verify_within(tw_arena *scratch, const tw_program *program, const tw_chip *chip,
                           int64_t effort, tw_error *err) {
    tw_arena *arena = tw_arena_create(scratch);
    verification run = {
        {.arena = arena, .program = program, .chip = chip, .space.arena = arena, .err = err},
        effort,
        {.bytes_left = INT64_MAX}}; /* before the stages, memory follows the program's length */
    tw_arena_limit(arena, &run.quota);
    tw_status status = tw_guard(verify, &run, err);
    if (run.quota.is_exceeded)
        status = tw_fault_at_line(&run.v, TW_UNSUPPORTED, run.v.stage ? run.v.stage->line : 0,
                                  "verifying it takes more than the limit of %" PRId64
                                  " MiB: too many of its signals, waits or regions differ",
                                  MOST_BYTES >> 20);
    tw_arena_destroy(arena);
    return status;
}

tw_status tw_verify(tw_arena *scratch, const tw_program *program, const tw_chip *chip,
                    tw_error *err) {
    return tw_verify_within(scratch, program, chip, USUAL_EFFORT, err);
}
