#include "targets/vtpu/target.h"

#include "targets/vtpu/image.h"
#include "targets/vtpu/verify.h"
#include "tile/verify.h"

#include <inttypes.h>

enum { SMALLEST_SCRATCHPAD = 256 };

/* The chip as the mapper should see it. Its arrays do a whole tile's step in a cycle, so one of its
 * cycles is many of ours, and its other rates grow to match. Its scratchpad bounds the blocks. */
static tw_status describe_for_mapper(tw_arena *arena, const tw_chip *chip, int64_t scratchpad,
                                     tw_chip *described, tw_error *err) {
    const tw_vtpu_details *details = tw_vtpu_details_of(chip);
    int64_t cycle = 2 * details->cycles.access * TW_VTPU_TILE * TW_VTPU_TILE;
    double bytes = 4 * (double)cycle / (double)details->cycles.dma_word;
    const char *yaml = tw_format(
        arena,
        "clock: 1 GHz\ncores: %" PRId64 "\nstage_cycles: 0\n"
        "matrix: {count: %" PRId64 ", rows: 16, cols: 16, dataflow: os, packing: 1}\n"
        "vector: {lanes: %" PRId64 ", latency: 16}\nscratchpad: {size: %" PRId64 "}\n"
        "shared: {size: %" PRId64 ", bandwidth: %f B/cycle, latency: 0}\n"
        "dram: {size: 1024 GiB, bandwidth: %f B/cycle, latency: 0, burst: 4, shortest_run: 4}\n"
        "dma: {issue_cycles: 4}\n",
        chip->cores, chip->matrix.count, cycle / (3 * details->cycles.access), scratchpad,
        chip->shared.size, bytes, bytes);
    return tw_chip_parse(arena, chip->name, yaml, NULL, 0, described, err);
}

static tw_status map_within(tw_arena *arena, tw_launch *launch, const tw_map_options *options,
                            int64_t scratchpad, bool *wants_smaller_blocks, tw_error *err) {
    tw_chip *described = TW_NEW(arena, tw_chip, 1);
    tw_vtpu_code *code = TW_NEW(arena, tw_vtpu_code, 1);
    *wants_smaller_blocks = false;
    TW_TRY(describe_for_mapper(arena, launch->chip, scratchpad, described, err));
    TW_TRY(tw_map(arena, launch->graph, described, options, &launch->program, err));
    tw_arena *scratch = tw_arena_create(arena);
    TW_TRY(tw_verify(scratch, launch->program, described, err));
    tw_arena_destroy(scratch);
    TW_TRY(tw_vtpu_lower(arena, launch->chip, launch->program, code, wants_smaller_blocks, err));
    code->mapped_chip = described;
    launch->lowered = code;
    return TW_OK;
}

/* How much VMEM a block needs shows only as it is lowered, so blocks shrink until they fit. */
static tw_status map(tw_arena *arena, tw_launch *launch, const tw_map_options *options,
                     tw_error *err) {
    if (options->overrides_dtype && options->dtype != TW_F32 && options->dtype != TW_BF16)
        return tw_fail(err, TW_UNSUPPORTED, "%s has no %s; it multiplies in bf16 and stores fp32",
                       launch->chip->name, tw_dtypes[options->dtype].name);
    tw_map_options in_words = *options;
    in_words.overrides_dtype = true;
    in_words.dtype = TW_F32;
    in_words.overrides_weights = false;
    int64_t scratchpad = tw_vtpu_working_bytes(launch->chip) / 4 * 3;
    for (;; scratchpad /= 2) {
        tw_arena *attempt = tw_arena_create(arena);
        bool wants_smaller_blocks;
        if (map_within(attempt, launch, &in_words, scratchpad, &wants_smaller_blocks, err) == TW_OK)
            break;
        if (!wants_smaller_blocks || scratchpad / 2 < SMALLEST_SCRATCHPAD)
            return err->status;
        tw_arena_destroy(attempt);
    }
    tw_vtpu_code *code = launch->lowered;
    if (options->overrides_dtype && options->dtype == TW_BF16)
        TW_PUSH(arena, code->notes,
                "the vector unit cannot read bf16, so only the weights of products are stored so");
    return TW_OK;
}

static tw_status verify(tw_arena *arena, tw_launch *launch, tw_error *err) {
    tw_vtpu_code *code = launch->lowered;
    if (!code)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s takes no tile program as text; steer its code with --mapping, or edit "
                       "what --emit vtpu writes",
                       launch->chip->name);
    tw_vtpu_verdict verdict;
    TW_TRY(tw_vtpu_verify(arena, launch->chip, &code->program, true, &verdict, err));
    if (verdict.breach_count > 0)
        return tw_fail(err, TW_INTERNAL, "the compiled code breaks a rule of the hardware: %s",
                       verdict.breaches.items[0]);
    const char *remark = tw_vtpu_hbm_remark(arena, &verdict);
    if (remark)
        TW_PUSH(arena, code->notes, remark);
    return TW_OK;
}

/* The words always round, so without rounding it is their tile program that runs. */
typedef struct {
    tw_vtpu_runner *words;
    tw_machine *tiles;
} loaded;

static tw_status load(tw_arena *arena, tw_cpu *cpu, const tw_launch *launch,
                      const tw_machine_options *options, void **machine, tw_error *err) {
    const tw_vtpu_code *code = launch->lowered;
    loaded *made = *machine = TW_NEW(arena, loaded, 1);
    return options->exact_numerics ? tw_machine_create(arena, cpu, code->tiles, code->mapped_chip,
                                                       options, &made->tiles, err)
                                   : tw_vtpu_runner_create(arena, cpu, launch->chip, code, options,
                                                           &made->words, err);
}

static tw_status execute(void *machine, const tw_tensor *inputs, const tw_tensor *outputs,
                         tw_error *err) {
    const loaded *made = machine;
    return made->words ? tw_vtpu_runner_run(made->words, inputs, outputs, err)
                       : tw_machine_run(made->tiles, inputs, outputs, err);
}

static tw_status time_words(tw_arena *arena, const tw_launch *launch,
                            const tw_timing_options *options, tw_result *result, tw_error *err) {
    const tw_vtpu_code *code = launch->lowered;
    *result = (tw_result){.arena = arena, .model = code->tiles->name};
    for (int i = 0; i < code->tiles->layers.count; i++) {
        const tw_program_layer *layer = &code->tiles->layers.items[i];
        TW_PUSH(arena, result->layers,
                (tw_layer_result){layer->name, layer->kind, .tally.macs = layer->macs});
    }
    for (int i = 0; i < code->notes.count; i++)
        TW_PUSH(arena, result->notes, code->notes.items[i]);
    tw_vtpu_timing timing = {&code->program, code->stretches.items, code->stretches.count,
                             .timeline = options->timeline};
    return tw_vtpu_time(launch->chip, &timing, result, err);
}

const tw_target tw_vtpu_target = {.refusal = tw_vtpu_refusal,
                                  .map = map,
                                  .verify = verify,
                                  .load = load,
                                  .execute = execute,
                                  .time = time_words};
