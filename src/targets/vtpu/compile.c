/* Steering the shared mapper, and keeping the schedule whose words are fastest. */
#include "sim/joined.h"
#include "targets/vtpu/cost_model.h"
#include "targets/vtpu/target.h"
#include "tile/verify.h"

enum { FEWEST_BLOCK_BYTES = 256, MOST_WORDS_TO_RETRY = 1 << 19 };

/* The mapper does not see that a load also costs words and conversions. A dearer load makes it
 * choose larger blocks, which is often faster and sometimes slower. */
static const double load_costs[] = {3, 1};

typedef struct {
    tw_arena *arena;
    const tw_launch *launch;
    tw_map_options options;
    tw_vtpu_steering steering;
    const char *chosen_mapping;
    tw_program *tiles;
    tw_vtpu_code *code;
    bool wants_smaller_blocks;
    int64_t cycles;
} attempt;

static tw_status map_and_lower(attempt *a, tw_error *err) {
    tw_chip *costs = TW_NEW(a->arena, tw_chip, 1);
    a->code = TW_NEW(a->arena, tw_vtpu_code, 1);
    a->wants_smaller_blocks = false;
    if (a->options.chosen_mapping)
        a->options.chosen_mapping = &a->chosen_mapping;
    TW_TRY(tw_vtpu_cost_model(a->arena, a->launch->chip, a->steering, costs, err));
    TW_TRY(tw_map(a->arena, a->launch->graph, costs, &a->options, &a->tiles, err));
    tw_arena *scratch = tw_arena_create(a->arena);
    TW_TRY(tw_verify(scratch, a->tiles, costs, err));
    TW_TRY(
        tw_vtpu_lower(a->arena, a->launch->chip, a->tiles, a->code, &a->wants_smaller_blocks, err));
    a->code->mapped_chip = costs;
    tw_result result;
    TW_TRY(tw_vtpu_time_code(scratch, a->launch->chip, a->code, false, &result, err));
    a->cycles = result.total.cycles;
    tw_arena_destroy(scratch);
    return TW_OK;
}

/* How much VMEM a block needs shows only as it is lowered, so blocks shrink until they fit. */
static tw_status fit(tw_arena *arena, attempt *a, tw_error *err) {
    int64_t *bytes = &a->steering.block_bytes;
    for (*bytes = tw_vtpu_working_bytes(a->launch->chip) / 4 * 3;; *bytes /= 2) {
        a->arena = tw_arena_create(arena);
        if (map_and_lower(a, err) == TW_OK)
            return TW_OK;
        tw_arena_destroy(a->arena);
        if (!a->wants_smaller_blocks || *bytes / 2 < FEWEST_BLOCK_BYTES)
            return err->status;
    }
}

static void note_laid_out_inputs(tw_arena *arena, tw_vtpu_code *code) {
    for (int i = 0; i < code->packs.count; i++)
        if (code->packs.items[i].has_inputs) {
            TW_PUSH(arena, code->notes,
                    "the chip cannot move single bytes, so the host lays out int8 inputs in the "
                    "order in which they are read; that work is not timed");
            return;
        }
}

tw_status tw_vtpu_compile(tw_arena *arena, tw_launch *launch, const tw_map_options *options,
                          tw_error *err) {
    if (options->overrides_dtype && options->dtype != TW_F32 && options->dtype != TW_BF16)
        return tw_fail(err, TW_UNSUPPORTED, "%s has no %s; it multiplies in bf16 and stores fp32",
                       launch->chip->name, tw_dtypes[options->dtype].name);
    attempt best = {.launch = launch, .options = *options, .steering.load_cost = load_costs[0]};
    best.options.overrides_dtype = true;
    best.options.cores_are_apart = true;
    best.options.never_fetches = true; /* its constants are packed for the blocks that read them */
    best.options.trials = NULL; /* they hold for one cost model, and each attempt has its own */
    best.options.dtype = TW_F32;
    best.options.weights = (tw_weight_rules){&(tw_weight_rule){NULL, TW_F32}, 1, 1};
    TW_TRY(fit(arena, &best, err));
    for (int i = 1; i < TW_LENGTH(load_costs) && best.code->program.count <= MOST_WORDS_TO_RETRY;
         i++) {
        attempt other = best;
        other.steering.load_cost = load_costs[i];
        if (fit(arena, &other, &(tw_error){0}) != TW_OK)
            continue;
        tw_arena_destroy(other.cycles < best.cycles ? best.arena : other.arena);
        best = other.cycles < best.cycles ? other : best;
    }
    if (options->overrides_dtype && options->dtype == TW_BF16)
        TW_PUSH(best.arena, best.code->notes,
                "the vector unit cannot read bf16, so only the weights of products are stored so");
    if (options->weights.count)
        TW_PUSH(best.arena, best.code->notes,
                "the chip has one format for weights, so --weights has no effect");
    note_laid_out_inputs(best.arena, best.code);
    if (options->chosen_mapping)
        *options->chosen_mapping = best.chosen_mapping;
    launch->program = best.tiles;
    launch->lowered = best.code;
    return TW_OK;
}

tw_status tw_vtpu_time_code(tw_arena *arena, const tw_chip *chip, const tw_vtpu_code *code,
                            bool timeline, tw_result *result, tw_error *err) {
    *result = tw_empty_result(arena, chip);
    result->model = code->tiles->name;
    for (int i = 0; i < code->tiles->layers.count; i++) {
        const tw_program_layer *layer = &code->tiles->layers.items[i];
        TW_PUSH(arena, result->layers,
                (tw_layer_result){layer->name, layer->kind, .tally.macs = layer->macs});
    }
    for (int i = 0; i < code->notes.count; i++)
        TW_PUSH(arena, result->notes, code->notes.items[i]);
    tw_vtpu_timing timing = {&code->program, code->stretches.items, code->stretches.count,
                             .timeline = timeline};
    TW_TRY(tw_vtpu_time(chip, &timing, result, err));
    tw_split_joined_layers(result, code->tiles);
    return TW_OK;
}
