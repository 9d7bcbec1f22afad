/* Each stage is unrolled a core at a time, scheduled, and appended to the launches. */
#include "base/integer.h"
#include "targets/vtpu/lower/launches.h"
#include "targets/vtpu/lower/schedule.h"

/* Up to this much HBM, a model that does not fit is unrolled to its end, to say what it needs. */
enum { LARGEST_EXACT_NEED = 16 << 20 };

int64_t tw_vtpu_working_bytes(const tw_chip *chip) {
    return tw_min(chip->scratchpad.size, TW_VTPU_REACH) / TW_VTPU_GRANULE * TW_VTPU_GRANULE;
}

static void refuse_length(tw_vtpu_lowering *l) {
    tw_vtpu_give_up(l, TW_UNSUPPORTED,
                    tw_format(l->arena,
                              "the chip has no loops, and the unrolled code would be over %d words",
                              TW_VTPU_MOST_WORDS));
}

static tw_status check_hbm(const tw_vtpu_lowering *l, int64_t bytes, const char *qualifier) {
    bool is_base = tw_vtpu_is_base(l->chip) && l->chip->dram.size > TW_VTPU_REACH;
    int64_t size = is_base ? TW_VTPU_REACH : l->chip->dram.size;
    if (bytes <= size)
        return TW_OK;
    return tw_fail(l->err, TW_DOES_NOT_FIT, "the model needs %s%s of HBM, and %s %s", qualifier,
                   tw_bytes_text(l->arena, bytes),
                   is_base ? "the base revision addresses" : "dram.size is",
                   tw_bytes_text(l->arena, size));
}

static void lower_operation(tw_vtpu_lowering *l, const tw_statement *statement) {
    if (statement->kind == TW_DO_FENCE || statement->kind == TW_DO_ACQUIRE)
        return;
    l->scratch = tw_arena_create(l->stage_arena);
    if (statement->kind == TW_DO_RELEASE)
        tw_vtpu_release_slot(l, statement);
    else if (statement->kind == TW_DO_MATMUL)
        tw_vtpu_lower_product(l, statement);
    else if (statement->kind == TW_DO_VECTOR)
        tw_vtpu_lower_formula(l, statement);
    else if (statement->kind == TW_DO_COPY && !statement->copy->indices &&
             !statement->copy->receivers)
        tw_vtpu_lower_copy(l, statement);
    else
        tw_vtpu_give_up(l, TW_UNSUPPORTED, "the chip has no counters, multicasts or gathers");
    tw_arena_destroy(l->scratch);
    if (l->least_words > TW_VTPU_MOST_WORDS)
        refuse_length(l);
    if (l->status == TW_OK && l->code->hbm_bytes > LARGEST_EXACT_NEED)
        l->status = check_hbm(l, l->code->hbm_bytes, "at least ");
}

static void lower_body(tw_vtpu_lowering *l, const tw_statements *body, int depth) {
    for (int i = 0; i < body->count && l->status == TW_OK; i++) {
        const tw_statement *statement = &body->items[i];
        if (statement->kind == TW_DO_FOR) {
            int64_t trips = tw_expr_value(statement->block.amount, l->variables);
            int64_t *index = &l->variables[TW_VAR_LOOP + depth];
            for (*index = 0; *index < trips && l->status == TW_OK; ++*index)
                lower_body(l, &statement->block.body, depth + 1);
        } else if (statement->kind != TW_DO_IF) {
            lower_operation(l, statement);
        } else if (tw_expr_value(statement->block.amount, l->variables) > 0) {
            lower_body(l, &statement->block.body, depth);
        }
    }
}

static void note_written(void *context, const tw_statement *statement) {
    tw_vtpu_lowering *l = context;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        int buffer = uses[i].region->buffer;
        tw_vtpu_spot home = l->code->homes[buffer];
        if (uses[i].writes && home != TW_VTPU_NOWHERE)
            TW_PUSH(
                l->stage_arena, l->written,
                (tw_range){home, home + 4 * l->code->tiles->buffers.items[buffer].elements - 1});
    }
}

/* Schedules the cores' windows of one number together, and frees them. */
static void schedule_window(tw_vtpu_lowering *l, const tw_vtpu_windows windows[TW_VTPU_CORES],
                            int number, tw_vtpu_launches *launches) {
    tw_vtpu_tasks tasks[TW_VTPU_CORES] = {0};
    for (int core = 0; core < TW_VTPU_CORES; core++)
        if (number < windows[core].count)
            tasks[core] = windows[core].items[number].tasks;
    tw_arena *scratch = tw_arena_create(l->stage_arena);
    const tw_word *words = tw_vtpu_schedule(scratch, l->chip, tasks);
    for (int i = 0; i < tasks[0].count + tasks[1].count && l->status == TW_OK; i++) {
        tw_vtpu_append(launches, words[i]);
        if (launches->words.count >= TW_VTPU_MOST_WORDS) /* its last HALT is still to come */
            refuse_length(l);
    }
    tw_arena_destroy(scratch);
    for (int core = 0; core < TW_VTPU_CORES; core++)
        if (number < windows[core].count)
            tw_arena_destroy(windows[core].items[number].arena);
}

static void lower_stage(tw_vtpu_lowering *l, const tw_stage *stage, tw_vtpu_launches *launches) {
    l->written = (tw_vtpu_spot_ranges){0};
    tw_visit(&stage->body, note_written, l);
    tw_vtpu_windows windows[TW_VTPU_CORES] = {0};
    for (l->core = 0; l->core < tw_stage_cores(stage); l->core++) {
        tw_start_values(l->code->tiles, stage, l->core, l->variables);
        tw_vtpu_begin_core(l, stage);
        l->windows = (tw_vtpu_windows){0};
        lower_body(l, &stage->body, 0);
        windows[l->core] = l->windows;
    }
    for (int i = 0; i < tw_max(windows[0].count, windows[1].count) && l->status == TW_OK; i++)
        schedule_window(l, windows, i, launches);
    l->least_words = launches->words.count;
    TW_PUSH(l->arena, l->code->stretches, (tw_vtpu_stretch){stage->layer, launches->words.count});
}

/* Before any unrolling, so that a model that is far too large is refused at once. */
static tw_status check_scale(tw_vtpu_lowering *l) {
    const tw_program *tiles = l->code->tiles;
    if (tw_chips_of(tiles) > 1)
        return tw_fail(l->err, TW_UNSUPPORTED,
                       "a vTPU has no links, so its programs are for one chip");
    int64_t bytes = l->code->hbm_bytes, macs = 0;
    for (int i = 0; i < tiles->buffers.count; i++) {
        const tw_buffer *buffer = &tiles->buffers.items[i];
        if (buffer->role == TW_BUFFER_CONSTANT)
            bytes = tw_add_sat(bytes, buffer->elements << tw_dtypes[buffer->dtype].is_float);
    }
    TW_TRY(check_hbm(l, bytes, "at least "));
    for (int i = 0; i < tiles->layers.count; i++)
        macs = tw_add_sat(macs, tiles->layers.items[i].macs);
    if (macs / ((int64_t)TW_VTPU_TILE * TW_VTPU_TILE * TW_VTPU_TILE) > TW_VTPU_MOST_WORDS / 4)
        refuse_length(l);
    return l->status;
}

tw_status tw_vtpu_lower(tw_arena *arena, const tw_chip *chip, const tw_program *tiles,
                        tw_vtpu_code *code, bool *wants_smaller_blocks, tw_error *err) {
    *code = (tw_vtpu_code){.tiles = tiles};
    *wants_smaller_blocks = false;
    tw_arena *scratch = tw_arena_create(arena);
    tw_vtpu_lowering l = {.arena = arena,
                          .chip = chip,
                          .code = code,
                          .err = err,
                          .granules = (int)(tw_vtpu_working_bytes(chip) / TW_VTPU_GRANULE)};
    tw_vtpu_place_buffers(&l, scratch);
    TW_TRY(check_scale(&l));
    tw_vtpu_launches launches = {.arena = arena, .chip = chip};
    tw_vtpu_hazards_start(scratch, chip, &launches.hazards);
    for (int i = 0; i < tiles->stages.count; i++) {
        l.stage_arena = tw_arena_create(scratch);
        lower_stage(&l, &tiles->stages.items[i], &launches);
        tw_arena_destroy(l.stage_arena);
        *wants_smaller_blocks = l.is_vmem_short;
        if (l.status != TW_OK)
            return tw_context(err, "layer '%s'",
                              tiles->layers.items[tiles->stages.items[i].layer].name);
    }
    tw_vtpu_end_launch(&launches);
    code->program = (tw_vtpu_program){.words = launches.words.items, .count = launches.words.count};
    if (code->stretches.count > 0)
        TW_LAST(code->stretches).end = launches.words.count;
    tw_arena_destroy(scratch);
    return check_hbm(&l, code->hbm_bytes, "");
}
