#include "sim/simulate.h"

#include "sim/energy.h"
#include "sim/joined.h"
#include "sim/merge.h"
#include "sim/stage/fingerprint.h"
#include "sim/stage/links.h"
#include "sim/stage/sparsity.h"
#include "sim/stage/summary.h"
#include "sim/stage/timeline.h"

#include <math.h>

typedef struct {
    tw_arena *scratch;
    const tw_program *program;
    const tw_chip *chip;
    const tw_timing_options *options;
    tw_result *result;
    TW_LIST(tw_stage_summary) summaries;
    tw_table summary_by_fingerprint;
    int64_t now;
    int64_t *computed_until; /* by core */
    double *peak_macs;       /* by layer: a core's, in the fastest type that it multiplies */
    int64_t *pruned_bytes;   /* by layer: what sparsity takes off the weights that it fetches */
    int *tracks;
    tw_router *router;
    int links;
    double *link_bytes;
} simulation;

static tw_status summarise(simulation *s, tw_decoded_stage *decoded, tw_stage_summary *summary,
                           tw_error *err) {
    bool reuses = !s->options->exact && !s->options->timeline;
    uint64_t hash = reuses ? tw_stage_fingerprint(decoded) : 0;
    int64_t known = tw_table_get(&s->summary_by_fingerprint, &hash, sizeof hash);
    const tw_stage_summary *earlier = known >= 0 ? &s->summaries.items[known] : NULL;
    if (!earlier && reuses && s->options->trials)
        earlier = tw_tried_stage(s->options->trials, hash);
    if (earlier) {
        *summary = *earlier;
        return TW_OK;
    }
    tw_stage_run run;
    TW_TRY(tw_run_stage(decoded, s->options, TW_NEVER, &run, err));
    *summary = tw_summarise_stage(s->scratch, &run);
    if (s->options->timeline)
        tw_add_to_timeline(s->result, s->tracks, &run, s->now + s->chip->stage_cycles);
    if (reuses) {
        tw_table_put(s->scratch, &s->summary_by_fingerprint, &hash, sizeof hash,
                     s->summaries.count);
        TW_PUSH(s->scratch, s->summaries, *summary);
    }
    return TW_OK;
}

/* Notes the layer's fastest matmul, and the scratchpad buffers that the stage names. */
static void survey(simulation *s, const tw_decoded_stage *decoded, tw_layer_result *layer) {
    double *peak = &s->peak_macs[decoded->stage->layer];
    tw_table seen = {0};
    int64_t in_use = 0;
    for (const tw_flat_body *body = decoded->bodies; body < decoded->bodies + TW_STREAM_COUNT;
         body++) {
        for (const tw_flat_statement *entry = body->items;
             entry && entry < body->items + body->count; entry++) {
            if (entry->statement->kind == TW_DO_MATMUL)
                *peak =
                    fmax(*peak, tw_macs_per_cycle(s->chip, entry->statement->matmul->precision));
            tw_use uses[TW_MAX_USES];
            for (int i = 0, count = tw_uses(entry->statement, uses); i < count; i++) {
                int id = uses[i].region->buffer;
                const tw_buffer *buffer = &s->program->buffers.items[id];
                if ((buffer->memory == TW_SCRATCHPAD || buffer->layout.shard_rows) &&
                    tw_table_get(&seen, &id, sizeof id) < 0) {
                    tw_table_put(decoded->arena, &seen, &id, sizeof id, 0);
                    in_use += tw_buffer_bytes(buffer);
                }
            }
        }
    }
    layer->scratchpad_in_use = tw_max(layer->scratchpad_in_use, in_use);
    layer->cores = (int)tw_max(layer->cores, decoded->cores);
}

static void add_pruned_bytes(simulation *s, const tw_decoded_stage *decoded) {
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        for (int i = 0; i < decoded->bodies[stream].count; i++) {
            const tw_statement *statement = decoded->bodies[stream].items[i].statement;
            if (statement->kind != TW_DO_COPY)
                continue;
            const tw_buffer *from = &s->program->buffers.items[statement->copy->from.buffer];
            int64_t bytes = from->memory == tw_home_memory(s->chip) ? tw_buffer_bytes(from) : 0;
            s->pruned_bytes[decoded->stage->layer] +=
                bytes - tw_sparse_bytes(bytes, from->dtype, decoded->infos[stream][i].sparsity);
        }
}

static void idle(simulation *s, tw_tally *tally, int64_t cycles) {
    s->now += cycles;
    tally->cycles += cycles;
    tally->cycles_by_cause[TW_CAUSE_WAIT] += cycles;
}

static tw_status add_stage(simulation *s, tw_arena *scratch, const tw_stage *stage, tw_error *err) {
    tw_layer_result *layer = &s->result->layers.items[stage->layer];
    tw_decoded_stage decoded = tw_decode_stage(scratch, s->program, stage, s->chip, s->router);
    tw_stage_summary summary;
    idle(s, &layer->tally, stage->gap);
    if (summarise(s, &decoded, &summary, err))
        return tw_add_place(s->program, stage, stage->line, err);
    survey(s, &decoded, layer);
    add_pruned_bytes(s, &decoded);
    for (int core = 0; core < decoded.cores; core++)
        if (summary.computed_until[core])
            s->computed_until[core] = s->now + s->chip->stage_cycles + summary.computed_until[core];
    for (int i = 0; i < s->links; i++)
        s->link_bytes[i] += summary.link_bytes[i];
    tw_tally_add(&layer->tally, &summary.tally);
    s->now += summary.tally.cycles;
    if (s->now > TW_LONGEST)
        return tw_fail(err, TW_UNSUPPORTED, "the program would take more than 2^60 cycles");
    return TW_OK;
}

static void launch(simulation *s) {
    if (!s->result->layers.count)
        return;
    int first = s->program->stages.count ? s->program->stages.items[0].layer : 0;
    idle(s, &s->result->layers.items[first].tally, s->chip->launch_cycles);
}

/* A layer without a matmul does its products, if it has any, in the vector unit. */
static void add_rooflines(simulation *s) {
    tw_result *result = s->result;
    double cores = (double)s->chip->cores;
    double vector_peak = (double)(s->chip->vector.lanes * s->chip->vector.alus), fastest = 0;
    for (int i = 0; i < result->layers.count; i++) {
        const tw_program_layer *source = &s->program->layers.items[i];
        double peak = s->peak_macs[i] > 0 ? s->peak_macs[i] * cores
                                          : fmax(result->peak_macs, vector_peak * cores);
        double bytes = (double)(source->least_bytes - s->pruned_bytes[i]);
        double bound =
            fmax((double)source->macs / (double)result->chips / peak, bytes / result->peak_bytes);
        result->layers.items[i].tally.bound_cycles = (int64_t)fmin(ceil(bound), 0x1p62);
        fastest = fmax(fastest, s->peak_macs[i] * cores);
    }
    result->peak_macs = fmax(result->peak_macs, fastest);
}

static void add_notes(const simulation *s) {
    tw_result *result = s->result;
    const tw_ratio *sparsity = &s->chip->matrix.sparsity;
    for (int i = 0; i < s->program->notes.count; i++)
        TW_PUSH(result->arena, result->notes, s->program->notes.items[i]);
    if (sparsity->kept != sparsity->of)
        TW_PUSH(result->arena, result->notes,
                tw_format(result->arena,
                          "weights are timed as pruned to %" PRId64 ":%" PRId64
                          ", unless their layer states a denser ratio",
                          sparsity->kept, sparsity->of));
    if (s->chip->dram.partitions > 1 && s->chip->dram.placement == TW_PLACE_LOCAL)
        TW_PUSH(result->arena, result->notes,
                "each core is assumed to find all its data in its own DRAM partition");
    if (s->program->path && result->total.cycles < result->total.bound_cycles)
        TW_PUSH(result->arena, result->notes,
                "the program beats its roofline, so its layers state too many macs or least_bytes");
    tw_note_full_timeline(result);
}

/* One chip was timed. A layer's macs are those of all already. */
static void count_all_chips(tw_result *result) {
    double chips = (double)result->chips;
    result->peak_macs *= chips;
    result->peak_bytes *= chips;
    for (int i = 0; i < result->layers.count && chips > 1; i++) {
        tw_tally *tally = &result->layers.items[i].tally;
        int64_t macs = tally->macs;
        *tally = tw_tally_scaled(tally, 1, chips);
        tally->macs = macs;
    }
}

static void add_totals(simulation *s) {
    tw_result *result = s->result;
    result->chips = tw_chips_of(s->program);
    add_rooflines(s);
    count_all_chips(result);
    for (int i = 0; i < result->layers.count; i++)
        tw_tally_add(&result->total, &result->layers.items[i].tally);
    result->compute_cycles = tw_mean_compute_cycles(s->computed_until, s->chip->cores);
    if (result->tracks.count)
        tw_order_tracks(s->scratch, result, s->tracks, s->chip->cores);
    tw_add_energy(result, s->chip);
    tw_split_joined_layers(result, s->program);
    if (s->links)
        tw_add_link_table(result, s->chip, s->link_bytes);
    add_notes(s);
}

static tw_result blank_result(tw_arena *arena, const tw_program *program, const tw_chip *chip) {
    tw_result result = tw_empty_result(arena, chip);
    result.model = program->name;
    for (int i = 0; i < program->layers.count; i++) {
        const tw_program_layer *layer = &program->layers.items[i];
        TW_PUSH(arena, result.layers,
                (tw_layer_result){layer->name, layer->kind, .tally.macs = layer->macs});
    }
    return result;
}

tw_status tw_simulate(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                      const tw_timing_options *options, tw_result *result, tw_error *err) {
    *result = blank_result(arena, program, chip);
    tw_arena *scratch = tw_arena_create(arena);
    tw_timing_options own = *options;
    own.watch.stages = program->stages.count;
    simulation s = {scratch,
                    program,
                    chip,
                    &own,
                    result,
                    .computed_until = TW_NEW(scratch, int64_t, chip->cores),
                    .pruned_bytes = TW_NEW(scratch, int64_t, program->layers.count),
                    .peak_macs = TW_NEW(scratch, double, program->layers.count),
                    .tracks = TW_NEW(scratch, int, chip->cores *TW_STREAM_COUNT)};
    s.links = tw_mesh_of(chip) ? tw_link_count(tw_mesh_of(chip)) : 0;
    s.router = s.links ? tw_router_create(scratch, chip) : NULL;
    s.link_bytes = TW_NEW(scratch, double, s.links);
    launch(&s);
    tw_status status = TW_OK;
    for (int i = 0; i < program->stages.count && status == TW_OK; i++) {
        tw_arena *for_stage = tw_arena_create(scratch);
        own.watch.stage = i + 1;
        status = add_stage(&s, for_stage, &program->stages.items[i], err);
        tw_arena_destroy(for_stage);
    }
    if (status == TW_OK)
        add_totals(&s);
    tw_arena_destroy(scratch);
    return status;
}
