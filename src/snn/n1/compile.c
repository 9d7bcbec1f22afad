/* Tries placements in turn. Each that fits is run on the simulated chip until something is lost. */
#include "snn/n1/compile.h"

#include "base/integer.h"
#include "snn/n1/grow.h"
#include "snn/n1/partition.h"
#include "snn/n1/refusal.h"
#include "snn/n1/run.h"

/* A `larger_part` of 0 stands for the reference placement. Those with no `queue` are for a network
 * that nothing else fits. */
#define THOROUGH .late_relays = true, .senders_first = true
static const tw_n1_approach approaches[] = {
    {{0}, .larger_part = 0},
    {{THOROUGH, .twins = true}, .larger_part = 0},
    {{THOROUGH, .twins = true}, 0.52, .queue = 64, .grows = true},
    {{THOROUGH, .twins = true}, 0.7, .queue = 64},
    {{THOROUGH, .twins = true}, 0.92, .queue = 56},
    {{THOROUGH}, 0.52, .queue = 64},
    {{THOROUGH, .far_relays = true}, 0.52, .queue = 48},
    {{.far_relays = true}, .larger_part = 0.7},
    {{.far_relays = true}, .larger_part = 0.92},
    {{.far_relays = true, .twins = true}, .larger_part = 0.52}};

/* The host runs for at least this many neuron updates to show the activity. */
enum { LEAST_SURVEY = 1 << 22 };

typedef struct {
    const tw_env *env;
    const tw_n1_options *options;
    tw_n1_problem problem;
    tw_n1_chip_rule rule;
    tw_n1_activity activity;
    int64_t surveyed; /* the steps that were asked of the activity */

    tw_arena *kept;   /* of the best program, or NULL */
    int64_t lasted;   /* its steps before a loss, or INT64_MAX */
    bool is_settled;  /* no other placement could do better */
    double loss_rate; /* in a step, if losses are accepted */
    bool overloads_routes;
    int64_t least_excess; /* of the layouts that do not fit */
    tw_error refusal;
    double first_trial; /* its time */
} search;

static int sample_count(const search *s) {
    return (int)tw_max(s->options->samples.count, 1);
}

static tw_status get_sample(const search *s, tw_arena *arena, int sample, tw_network *network,
                            tw_error *err) {
    const tw_n1_samples *samples = &s->options->samples;
    *network = *s->problem.network;
    return samples->count ? samples->get(arena, samples->context, sample, network, err) : TW_OK;
}

/* To well beyond the step at which the best placement so far went wrong. */
static tw_status survey(search *s, tw_error *err) {
    int64_t reached = s->lasted < INT64_MAX ? s->lasted : 0;
    if (s->surveyed > reached || tw_n1_activity_is_full(&s->activity))
        return TW_OK;
    s->surveyed = tw_max(4 * (reached + 1), LEAST_SURVEY / s->problem.axons.count);
    s->activity.steps = s->activity.spikes.count = 0;
    for (int i = 0; i < sample_count(s) && s->activity.steps < s->surveyed; i++) {
        tw_arena *scratch = tw_arena_create(s->activity.arena);
        tw_network network;
        TW_TRY(get_sample(s, scratch, i, &network, err));
        tw_n1_record_activity(&s->activity, &network, s->surveyed);
        tw_arena_destroy(scratch);
    }
    return TW_OK;
}

static tw_status lay_out(search *s, tw_arena *arena, int attempt, tw_n1_layout *layout,
                         tw_error *err) {
    const tw_n1_problem *problem = &s->problem;
    const tw_n1_approach *approach = &approaches[attempt];
    if (approach->queue)
        TW_TRY(survey(s, err));
    if (approach->larger_part > 0)
        return tw_n1_partition(arena, problem, approach, attempt, &s->activity, layout, err);
    int count = problem->axons.count, *core = TW_NEW(arena, int, count);
    for (int id = 0; id < count; id++)
        core[problem->order[id]] = id / problem->neurons;
    *layout = tw_n1_lay_out(arena, problem, core, (int)tw_ceil_div(count, problem->neurons),
                            approach->tactics);
    return TW_OK;
}

typedef struct {
    const search *s;
    int64_t steps, lasted; /* over the samples: all so far, and those before a loss */
    double loss_rate;
    bool is_lost, depends_on_placement;
    tw_error refusal;
} trial;

static tw_status count_step(void *context, const tw_n1_machine *machine, tw_error *err) {
    enum { STEPS_PER_REMARK = 256 };
    trial *t = context;
    t->lasted += !machine->losses.any;
    if (++t->steps % STEPS_PER_REMARK != 0)
        return TW_OK;
    return tw_tell_progress(t->s->env, t->steps,
                            (int64_t)sample_count(t->s) * t->s->problem.network->steps,
                            "trying the placement", err);
}

/* If losses are accepted it goes on for a while after the first, to see how many follow. */
static tw_status try_sample(trial *t, tw_arena *arena, const tw_network *network,
                            tw_n1_program *program, tw_error *err) {
    enum { STEPS_AFTER_A_LOSS = 64 };
    tw_arena *scratch = tw_arena_create(arena);
    tw_n1_machine *machine = tw_n1_create_machine(scratch, program->chip, t->s->env->pool);
    machine->on_step = count_step;
    machine->context = t;
    TW_TRY(tw_n1_upload(machine, program, err));
    tw_text stream = {.arena = scratch};
    for (tw_n1_feeder feeder = tw_n1_start_feeder(scratch, program, network);
         feeder.step < network->steps &&
         t->steps - t->lasted <= (program->accepts_losses ? STEPS_AFTER_A_LOSS : 0);
         stream.length = 0) {
        tw_n1_feed(&feeder, &stream);
        TW_TRY(tw_n1_execute(machine, tw_n1_bytes(&stream), err));
    }
    if (machine->losses.any) {
        t->is_lost = true;
        t->depends_on_placement = machine->losses.first.kind < TW_N1_LOST_AMOUNT;
        for (int kind = 0; kind < TW_N1_LOSS_KINDS; kind++)
            t->loss_rate +=
                (double)tw_n1_count_losses(machine, (tw_n1_loss_kind)kind) / (double)t->steps;
        program->first_loss = tw_n1_describe_loss(arena, machine, program);
        tw_n1_refuse_loss(network, program->chip, program->first_loss, &t->refusal);
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}

static tw_status try_program(trial *t, tw_arena *arena, tw_n1_program *program, tw_error *err) {
    for (int i = 0; i < sample_count(t->s) && !t->is_lost; i++) {
        tw_arena *scratch = tw_arena_create(arena);
        tw_network network;
        TW_TRY(get_sample(t->s, scratch, i, &network, err));
        if (sample_count(t->s) > 1)
            network.name = tw_format(scratch, "%s: sample %d", network.name, i);
        TW_TRY(try_sample(t, arena, &network, program, err));
        tw_arena_destroy(scratch);
    }
    return TW_OK;
}

/* Keeps the layout's program if it lasts longest or, where losses are accepted, has the fewest.
 * Routes that converge may meet on other input, so the search goes on even if they never do on
 * this. */
static tw_status consider(search *s, const tw_n1_layout *layout, tw_n1_placement placement,
                          tw_n1_program *best, tw_error *err) {
    tw_arena *arena = tw_arena_create(s->env->arena);
    tw_n1_program program = tw_n1_make_program(arena, &s->problem, layout, &s->rule);
    program.placement = placement;
    program.accepts_losses = s->options->accepts_losses;
    if (!s->kept)
        s->first_trial = tw_seconds_now();
    trial t = {.s = s};
    TW_TRY(try_program(&t, arena, &program, err));
    int64_t lasted = t.is_lost ? t.lasted : INT64_MAX;
    bool is_safe = !t.is_lost && layout->converging == 0;
    bool is_better = program.accepts_losses ? t.loss_rate < s->loss_rate : lasted > s->lasted;
    if (s->kept && !is_better && !is_safe) {
        tw_arena_destroy(arena);
        return TW_OK;
    }
    if (s->kept)
        tw_arena_destroy(s->kept);
    s->kept = arena;
    s->lasted = lasted;
    s->loss_rate = t.loss_rate;
    s->refusal = t.refusal;
    s->is_settled = is_safe || (t.is_lost && !t.depends_on_placement);
    *best = program;
    return TW_OK;
}

static void note_misfit(search *s, tw_arena *arena, const tw_n1_layout *layout, bool is_reference) {
    int64_t excess = layout->short_of_slots + tw_max(layout->core_count - s->problem.cores, 0);
    bool is_last_word = !is_reference || s->options->placement == TW_N1_PLACE_REFERENCE;
    if (s->kept || !is_last_word || excess >= s->least_excess)
        return;
    s->least_excess = excess;
    tw_n1_refuse_layout(arena, &s->problem, layout,
                        is_reference ? "in the reference placement" : "in the best placement found",
                        &s->refusal);
    tw_context(&s->refusal, "%s", s->problem.network->name);
}

/* Whether any neuron has no synapse, a delayed one, or could have a twin. */
static bool tactics_matter(const tw_n1_problem *problem) {
    for (int i = 0; i < problem->axons.count; i++)
        if (problem->traits[i].can_twin || problem->axons.of[i].count == 0)
            return true;
    for (int p = 0; p < problem->network->projections.count; p++)
        if (problem->network->projections.items[p].delay > 0)
            return true;
    return false;
}

static bool is_worth_trying(const search *s, const tw_n1_approach *approach) {
    if (approach->larger_part == 0)
        return s->options->placement != TW_N1_PLACE_PARTITION &&
               (approach == approaches || tactics_matter(&s->problem));
    if (s->options->placement == TW_N1_PLACE_REFERENCE ||
        (approach->grows && !tw_n1_suits_growing(&s->problem)))
        return false;
    if (approach->queue) /* without twins there are only more routes */
        return approach->tactics.twins || !s->overloads_routes;
    /* The first that only asks for a fit cuts least, and so may lose least. */
    return !s->kept || (s->options->accepts_losses && s->lasted < INT64_MAX && approach[-1].queue);
}

static tw_status find_program(search *s, tw_n1_program *program, tw_error *err) {
    for (int attempt = 0; attempt < TW_LENGTH(approaches) && !s->is_settled; attempt++) {
        if (!is_worth_trying(s, &approaches[attempt]))
            continue;
        bool is_reference = approaches[attempt].larger_part == 0;
        tw_arena *scratch = tw_arena_create(s->activity.arena);
        tw_n1_layout layout;
        TW_TRY(lay_out(s, scratch, attempt, &layout, err));
        s->overloads_routes |= layout.peak_routed > TW_N1_ROUTE_QUEUE;
        if (tw_n1_fits(&s->problem, &layout))
            TW_TRY(consider(s, &layout,
                            is_reference ? TW_N1_PLACE_REFERENCE : TW_N1_PLACE_PARTITION, program,
                            err));
        else
            note_misfit(s, scratch, &layout, is_reference);
        tw_arena_destroy(scratch);
    }
    if (s->kept && (s->lasted == INT64_MAX || s->options->accepts_losses))
        return TW_OK;
    *err = s->refusal;
    return err->status;
}

tw_status tw_n1_compile(const tw_env *env, const tw_network *network, const tw_chip *chip,
                        const tw_n1_options *options, tw_n1_program *program, tw_error *err) {
    TW_TRY(tw_expect_n1(chip, err));
    tw_arena *scratch = tw_arena_create(env->arena);
    search s = {env, options, tw_n1_state_problem(scratch, network, chip),
                .activity.arena = scratch, .least_excess = INT64_MAX};
    if (tw_n1_check_totals(&s.problem, err) != TW_OK ||
        tw_n1_translate_rule(&network->learning, &s.rule, err) != TW_OK)
        return tw_context(err, "%s", network->name);
    TW_TRY(find_program(&s, program, err));
    program->trial_seconds = tw_seconds_now() - s.first_trial;
    tw_arena_destroy(scratch);
    return TW_OK;
}
