#include "host/check/judge.h"

#include "host/check/replay.h"

#include <math.h>

/* A result may be this many times as far from trial 0 as the furthest trial is. */
enum { MOST_TRIALS = 16, ERROR_MARGIN = 4, RMS_MARGIN = 2 };

/* A stored value is kept until all that is computed from it has been judged. */
typedef struct {
    tw_arena *memory;
    int waiting; /* its users that are yet to be judged */
    bool is_done;
} holding;

typedef struct {
    tw_replay replay;
    holding *held; /* by node */
} launch_state;

typedef struct {
    tw_launch_observer observer;
    tw_arena *arena;
    tw_evaluator constants;
    launch_state *launches;
    tw_verdicts *layers;
    tw_table rows; /* by layer's name */
    tw_ids stack;
    tw_error failure; /* the first, which `store` cannot return */
} judge;

static bool is_explained(const tw_verdict *verdict) {
    return verdict->difference.relative <= verdict->allowed &&
           verdict->difference.rms <= verdict->allowed_rms;
}

/* A trial that fails, or that meets a pole, shows nothing. */
static void widen_by_trial(tw_arena *arena, const tw_replay *replay, tw_id node, int trial,
                           tw_replay_notes *notes, const tw_tensor *wanted, tw_verdict *verdict) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_tensor moved;
    if (tw_replay_value(scratch, replay, node, trial, notes, &moved, &(tw_error){0}) == TW_OK) {
        tw_difference spread = tw_measure_difference(&moved, wanted, TW_F64);
        if (isfinite(spread.error) || isinf(verdict->difference.error)) {
            verdict->allowed = fmax(verdict->allowed, ERROR_MARGIN * spread.relative);
            verdict->allowed_rms = fmax(verdict->allowed_rms, RMS_MARGIN * spread.rms);
        }
    }
    tw_arena_destroy(scratch);
}

static const char *place_of(tw_arena *arena, const tw_replay *replay, tw_id node) {
    const tw_program *program = replay->launch->program;
    int stage = replay->rounding.values[node].made_by->stage;
    if (stage < 0)
        return "the program";
    int line = program->stages.items[stage].line;
    return line && program->path ? tw_format(arena, "the stage at %s:%d", program->path, line)
                                 : tw_format(arena, "stage %d", stage);
}

static void keep_worst(judge *j, const tw_verdict *verdict) {
    int64_t row = tw_table_get_name(&j->rows, verdict->name);
    if (row < 0) {
        tw_table_put_name(j->arena, &j->rows, verdict->name, j->layers->count);
        TW_PUSH(j->arena, *j->layers, *verdict);
        return;
    }
    tw_verdict *kept = &j->layers->items[row];
    if (!kept->fault &&
        (verdict->fault || verdict->difference.relative > kept->difference.relative))
        *kept = *verdict;
}

static tw_status judge_value(judge *j, const tw_replay *replay, tw_id id, const tw_tensor *got,
                             tw_error *err) {
    const tw_graph *graph = replay->launch->graph;
    const tw_node *node = tw_node_at(graph, id);
    const tw_layer *layer = &graph->layers.items[node->layer];
    tw_dtype stored = replay->rounding.values[id].stored;
    tw_arena *scratch = tw_arena_create(j->arena);
    tw_tensor wanted;
    tw_replay_notes notes = {0};
    TW_TRY(tw_replay_value(scratch, replay, id, 0, &notes, &wanted, err));
    /* Trials would allow half a step of an unsure factor, so that takes none. */
    double least =
        tw_dtypes[node->type.dtype].is_float ? fmax(TW_LEAST_TOLERANCE, notes.unsure_step / 2) : 0;
    /* A block that several stages write is rounded again by each. */
    if (replay->rounding.values[id].has_pieces && tw_dtypes[stored].block)
        least = fmax(least, tw_rounding_step(stored) / 2);
    tw_verdict verdict = {layer->name,
                          layer->kind,
                          node->type.dtype,
                          tw_measure_difference(got, &wanted, stored),
                          least,
                          least,
                          NULL};
    for (int trial = 1; trial <= MOST_TRIALS && !is_explained(&verdict); trial++)
        widen_by_trial(scratch, replay, id, trial, &notes, &wanted, &verdict);
    if (!is_explained(&verdict)) {
        tw_difference *d = &verdict.difference;
        double allowed =
            d->relative > verdict.allowed ? d->error / d->relative * verdict.allowed : d->error / 4;
        verdict.fault = tw_format(j->arena, "In %s, %s", place_of(scratch, replay, id),
                                  tw_describe_difference(scratch, got, &wanted, stored,
                                                         isfinite(allowed) ? allowed : d->range));
    }
    keep_worst(j, &verdict);
    tw_arena_destroy(scratch);
    return TW_OK;
}

static void release(launch_state *state, tw_id id) {
    tw_arena_destroy(state->held[id].memory);
    state->held[id].memory = NULL;
    state->replay.known[id].data = NULL;
}

/* A node that was fused into its users is done when they are. */
static void mark_done(judge *j, launch_state *state, tw_id judged) {
    const tw_graph *graph = state->replay.launch->graph;
    TW_PUSH(j->arena, j->stack, judged);
    while (j->stack.count) {
        tw_id id = j->stack.items[--j->stack.count];
        const tw_node *node = tw_node_at(graph, id);
        for (int i = 0; !state->held[id].is_done && i < node->arg_count; i++) {
            tw_id arg = node->args[i];
            if (tw_node_at(graph, arg)->is_constant || --state->held[arg].waiting > 0)
                continue;
            release(state, arg);
            if (!state->replay.rounding.values[arg].has_buffer)
                TW_PUSH(j->arena, j->stack, arg);
        }
        state->held[id].is_done = true;
    }
}

static void start(void *context, int launch, const tw_tensor *inputs) {
    launch_state *state = &((judge *)context)->launches[launch];
    const tw_graph *graph = state->replay.launch->graph;
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        state->held[id].waiting = state->held[id].is_done = false;
        for (int i = 0; i < node->arg_count; i++)
            state->held[node->args[i]].waiting++;
    }
    for (int i = 0; i < graph->outputs.count; i++)
        state->held[graph->outputs.items[i].node].waiting++;
    for (int i = 0; i < graph->inputs.count; i++)
        state->replay.given[graph->inputs.items[i].node] = inputs[i];
}

static void store(void *context, int launch, tw_id id, const tw_tensor *value) {
    judge *j = context;
    launch_state *state = &j->launches[launch];
    const tw_node *node = tw_node_at(state->replay.launch->graph, id);
    release(state, id);
    bool is_loaded = node->is_constant || node->op == TW_OP_INPUT;
    if (!is_loaded && j->failure.status == TW_OK)
        judge_value(j, &state->replay, id, value, &j->failure);
    tw_arena *memory = state->held[id].memory = tw_arena_create(j->arena);
    state->replay.known[id] = tw_converted(memory, &state->replay, value, node->type.dtype);
    if (!is_loaded)
        mark_done(j, state, id);
}

/* An output that was judged as it was stored must still be that value. */
static tw_status finish(void *context, int launch, const tw_tensor *outputs, tw_error *err) {
    judge *j = context;
    launch_state *state = &j->launches[launch];
    const tw_graph *graph = state->replay.launch->graph;
    for (int i = 0; j->failure.status == TW_OK && i < graph->outputs.count; i++)
        judge_value(j, &state->replay, graph->outputs.items[i].node, &outputs[i], &j->failure);
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (!tw_node_at(graph, id)->is_constant)
            release(state, id);
    if (j->failure.status != TW_OK)
        *err = j->failure;
    return j->failure.status;
}

const tw_launch_observer *tw_judge_create(tw_arena *arena, tw_cpu *cpu, const tw_tape *tape,
                                          bool exact_numerics, tw_verdicts *layers) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    judge *j = TW_NEW(arena, judge, 1);
    *j = (judge){.observer = {start, store, finish, j},
                 .arena = arena,
                 .constants = {.arena = arena, .cpu = cpu, .lender = tw_lender_create(arena)},
                 .launches = TW_NEW(arena, launch_state, summary->launches.count),
                 .layers = layers};
    for (int i = 0; i < summary->launches.count; i++) {
        const tw_launch *launch = &summary->launches.items[i];
        int count = launch->graph->nodes.count;
        j->launches[i] = (launch_state){
            {launch, exact_numerics, tw_survey_rounding(arena, launch, exact_numerics),
             TW_NEW(arena, tw_tensor, count), TW_NEW(arena, tw_tensor, count), &j->constants},
            TW_NEW(arena, holding, count)};
    }
    return &j->observer;
}
