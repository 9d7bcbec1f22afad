/* Depth-first groups: runs of stages that are faster as one, a tile or a sub-batch at a time. A
 * closed form picks the runs, and each is then searched and timed against the stages it replaces.
 */
#include "base/integer.h"
#include "chip/mesh.h"
#include "map/mapper.h"
#include "map/search/split.h"
#include "tile/engine.h"

/* Of a run's cycles and of the whole model's, the least gain that is worth a search. */
static const double RUN_GAIN = 0.07, MODEL_GAIN = 0.004;
/* Of the scratchpad: for links and weights together, and for weights that are to be read once. */
static const double USABLE = 0.7, FOR_WEIGHTS = 0.45;
/* And for inputs and results that stay there. */
static const double FOR_RESIDENTS = 0.5;
/* Of the less busy unit's time, what does not hide behind the other's. */
static const double UNHIDDEN = 0.25;
enum { ROUNDS = 4 };

/* What the closed form knows of a stage. The units' times are summed over its cores. */
typedef struct {
    bool may_join;
    int reader; /* the first stage that reads a result of it */
    double cycles, matrix, vector;
    double rough;        /* its cycles by the closed form */
    double weights;      /* bytes */
    double tiles;        /* into which its rows could be cut with the arrays still full */
    double least_matrix; /* for each tile, however small */
    double halo;         /* as a share of the image's side */
    double images;       /* 0 without windows */
} stage_facts;

/* Of a run that was searched and timed. */
typedef struct {
    tw_group group;
    double gain; /* in cycles; 0 if it is no faster */
} verdict;

typedef struct {
    tw_mapper *mapper;
    tw_arena *arena;
    stage_facts *facts;
    tw_link_scope scope;
    tw_table judged; /* by run: its place in `verdicts` */
    TW_LIST(verdict) verdicts;
} merging;

typedef struct {
    int first, last;
} run;

static tw_map_work *work_at(const merging *job, int stage) {
    return job->mapper->stages.items[stage].group.works;
}

static void note_windows(const tw_map_work *work, stage_facts *facts) {
    double pixels = 1;
    for (const tw_axis *axis = work->axes + work->loop_rank; axis < work->axes + work->rank;
         axis++) {
        facts->may_join &= axis->role == TW_AXIS_WINDOW;
        if (axis->role != TW_AXIS_WINDOW || axis->window.stride < 0) /* over a patch's weights */
            continue;
        pixels *= (double)work->axes[axis->position].extent;
        int64_t overlap = (axis->window.taps - 1) * axis->window.dilation + 1 - axis->window.stride;
        facts->halo = fmax(facts->halo, (double)overlap / (double)axis->extent);
        facts->images =
            (double)tw_axes_volume(work->axes, work->rank, tw_side_axes(work, TW_SIDE_M)) / pixels;
    }
}

static bool has_weights(const tw_map_work *work) {
    return work->kind == TW_NEST_CONTRACTION && !work->batches;
}

static double barrier_cycles(const tw_chip *chip) {
    return (double)(chip->stage_cycles + chip->dram.latency);
}

static stage_facts facts_of(const tw_mapper *mapper, const tw_planned_stage *stage) {
    const tw_chip *chip = mapper->chip;
    const tw_map_work *work = stage->group.works;
    const tw_candidate *best = tw_best_of(stage->choice);
    double busy_cores = (double)best->cores;
    stage_facts facts = {.may_join = stage->group.count == 1 && !work->pins && !work->sum_span,
                         .reader = mapper->stages.count,
                         .cycles = (double)(stage->choice->cycles + chip->stage_cycles),
                         .matrix = best->estimate.matrix * busy_cores,
                         .vector = best->estimate.vector * busy_cores};
    const tw_estimate *own = &best->estimate;
    double computing = fmax(own->matrix, own->vector) + UNHIDDEN * fmin(own->matrix, own->vector);
    facts.weights = has_weights(work) ? (double)tw_dtype_bytes(work->operands[1].dtype,
                                                               work->operands[1].elements)
                                      : 0;
    double weights = facts.weights / tw_bytes_per_cycle(chip, TW_DRAM);
    facts.rough = fmin(facts.cycles, fmax(computing, own->memory - weights) + own->latency +
                                         barrier_cycles(chip));

    facts.tiles = INFINITY;
    note_windows(work, &facts);
    if (work->kind == TW_NEST_CONTRACTION) {
        facts.tiles =
            (double)tw_axes_volume(work->axes, work->rank, tw_side_axes(work, TW_SIDE_M)) /
            (double)(tw_mesh_of(chip) ? TW_TILE : chip->matrix.rows);
        facts.least_matrix =
            (double)work->macs / facts.tiles / tw_macs_per_cycle(chip, work->precision);
    }
    return facts;
}

static void list_facts(merging *job) {
    const tw_mapper *mapper = job->mapper;
    int *accesses = TW_NEW(job->arena, int, mapper->values.count);
    int *next_use = TW_NEW(job->arena, int, mapper->values.count);
    job->facts = TW_NEW(job->arena, stage_facts, mapper->stages.count);
    for (int i = mapper->stages.count - 1; i >= 0; i--) {
        const tw_group *group = &mapper->stages.items[i].group;
        stage_facts *facts = &job->facts[i];
        *facts = facts_of(mapper, &mapper->stages.items[i]);
        for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
            for (const tw_work_operand *operand = work->operands;
                 operand < work->operands + work->operand_count; operand++) {
                accesses[operand->value]++;
                if (operand->use != TW_USE_OUTPUT)
                    next_use[operand->value] = i;
                else if (next_use[operand->value] > i)
                    facts->reader = (int)tw_min(facts->reader, next_use[operand->value]);
            }
    }
    job->scope = (tw_link_scope){mapper->arena, mapper->graph, &mapper->values, accesses};
}

static double moving_cycles(const tw_chip *chip, tw_memory memory, double bytes) {
    if (memory == TW_SCRATCHPAD || (memory == TW_SHARED && tw_mesh_of(chip)))
        return 0;
    return bytes / tw_bytes_per_cycle(chip, memory);
}

typedef struct {
    double links, weights; /* bytes */
    double moving;         /* cycles, for all else */
    double resident;       /* bytes of the scratchpad that hold its inputs and results */
} run_operands;

static bool is_resident(const tw_chip *chip, const tw_value *value) {
    return value->memory == tw_resident_memory(chip);
}

/* Where a value goes that is not to be resident. */
static tw_memory far_memory(const tw_chip *chip) {
    return chip->shared.size && !tw_mesh_of(chip) ? TW_SHARED : TW_DRAM;
}

/* Resident values that would leave too little room for the tiles are taken to move out. */
static run_operands operands_of(const merging *job, run stages) {
    const tw_chip *chip = job->mapper->chip;
    run_operands sum = {0};
    double if_moved = 0;
    for (int i = stages.first, counted = -1; i <= stages.last; i++) {
        const tw_map_work *work = work_at(job, i);
        for (const tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++) {
            const tw_value *value = &job->mapper->values.items[operand->value];
            double bytes = (double)tw_dtype_bytes(value->dtype, value->elements);
            bool is_made_here =
                value->first >= stages.first &&
                (value->role == TW_BUFFER_TEMPORARY || value->role == TW_BUFFER_OUTPUT);
            bool leaves = value->role != TW_BUFFER_TEMPORARY || value->last > stages.last;
            if (operand->use == TW_USE_B && has_weights(work)) {
                sum.weights += job->facts[i].weights;
            } else if (operand->use != TW_USE_OUTPUT && is_made_here) {
                sum.links += bytes;
            } else if (operand->use != TW_USE_OUTPUT || leaves) {
                sum.moving += moving_cycles(chip, value->memory, bytes);
                if (!is_resident(chip, value) || operand->value == counted)
                    continue;
                counted = counted < 0 ? operand->value : counted; /* a residual is read twice */
                sum.resident += bytes / (double)(tw_mesh_of(chip) ? chip->cores : 1);
                if_moved += moving_cycles(chip, far_memory(chip), bytes);
            }
        }
    }
    if (sum.resident > FOR_RESIDENTS * (double)chip->scratchpad.size) {
        sum.moving += if_moved;
        sum.resident = 0;
    }
    return sum;
}

/* Weights must be read once in any case, and fetching ahead hides that better than a group can. So
 * it counts neither here nor in a stage's own figure. */
static double rough_on(const merging *job, run stages, const run_operands *bytes, double cores) {
    const tw_chip *chip = job->mapper->chip;
    double room = (double)chip->scratchpad.size - bytes->resident, images = INFINITY;
    bool holds = bytes->weights <= FOR_WEIGHTS * room;
    double trips =
        ceil(1.5 * bytes->links / cores / (USABLE * room - (holds ? bytes->weights : room / 4)));
    double tiles = INFINITY, works = stages.last - stages.first + 1;
    for (int i = stages.first; i <= stages.last; i++) {
        images = job->facts[i].images > 0 ? fmin(images, job->facts[i].images) : images;
        tiles = fmin(tiles, job->facts[i].tiles / cores / (double)chip->matrix.count);
    }
    double cuts = fmax(sqrt(trips * cores / images) - 1, 0), halo = 0, matrix = 0, vector = 0;
    for (int i = stages.last; i >= stages.first; halo += job->facts[i--].halo) {
        const stage_facts *facts = &job->facts[i];
        double side = 1 + cuts * fmin(halo, 1), share = side * side / cores;
        matrix += fmax(share * facts->matrix, trips * facts->least_matrix);
        vector += share * facts->vector;
    }
    double weights = moving_cycles(chip, TW_DRAM, bytes->weights * cores);
    double unhidden = fmin(UNHIDDEN + works / 2 / fmax(trips, tiles), 1);
    double latency = (double)(chip->matrix.rows + chip->matrix.cols + chip->vector.latency);
    double computing = fmax(matrix, vector) + unhidden * fmin(matrix, vector) + works * latency;
    return fmax(computing, bytes->moving + (holds ? 0 : weights * (trips - 1))) +
           weights * (1 - 1 / cores) + barrier_cycles(chip);
}

/* Every core reads all the weights, so fewer cores may be faster. */
static double rough_cycles(const merging *job, run stages) {
    const run_operands bytes = operands_of(job, stages);
    double least = INFINITY;
    for (int64_t cores = job->mapper->cores; cores > 0; cores -= 1 + cores / 4)
        least = fmin(least, rough_on(job, stages, &bytes, (double)cores));
    return least;
}

static const verdict *verdict_on(const merging *job, run stages) {
    int64_t index = tw_table_get(&job->judged, &stages, sizeof stages);
    return index < 0 ? NULL : &job->verdicts.items[index];
}

/* For each stage, the first of the run that ends there in the best division of all up to it. Runs
 * that were not judged take part only if it `hopes`. */
static int *divide(const merging *job, bool hopes, double *gain) {
    int count = job->mapper->stages.count, *firsts = TW_NEW(job->arena, int, count);
    double *gains = TW_NEW(job->arena, double, count + 1);
    for (int last = 0; last < count; last++) {
        firsts[last] = last;
        gains[last + 1] = gains[last];
        double apart = job->facts[last].rough, cycles = job->facts[last].cycles;
        for (run stages = {last - 1, last};
             stages.first >= 0 && last - stages.first < TW_MOST_WORKS &&
             job->facts[last].may_join && job->facts[stages.first].may_join &&
             job->facts[stages.first].reader <= last;
             stages.first--) {
            apart += job->facts[stages.first].rough;
            cycles += job->facts[stages.first].cycles;
            const verdict *known = verdict_on(job, stages);
            double own = known || hopes ? apart - rough_cycles(job, stages) : 0;
            if (own < RUN_GAIN * cycles)
                continue;
            own = known ? fmin(own, known->gain) : own;
            if (gains[stages.first] + own <= gains[last + 1])
                continue;
            gains[last + 1] = gains[stages.first] + own;
            firsts[last] = stages.first;
        }
    }
    *gain = gains[count];
    return firsts;
}

/* Leaves the values that the group does not make where they are, unless they must make room. */
static tw_allowance make_room(const merging *job, run stages, tw_group *group) {
    const tw_mapper *mapper = job->mapper;
    int64_t resident = (int64_t)operands_of(job, stages).resident;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++) {
            tw_value value = mapper->values.items[operand->value];
            if (resident || operand->chained || !is_resident(mapper->chip, &value))
                continue;
            value.memory = far_memory(mapper->chip);
            value.is_replicated = false;
            tw_describe_operand(operand, &value);
        }
    return (tw_allowance){tw_cores_for(mapper, group),
                          tw_room_beside(mapper->chip, group, resident)};
}

/* A mesh core has few circular buffers. Each buffer of a group takes one, a window takes more to
 * be cut into tiles, and the kernels keep some for constants and statistics. */
static bool has_circular_buffers(const tw_group *group) {
    enum { FOR_KERNELS = 7 };
    int count = FOR_KERNELS + group->link_count;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++) {
        count += (work->kind == TW_NEST_CONTRACTION) + 2 * (work->rank > work->loop_rank);
        for (int i = 0; i < work->operand_count; i++)
            count += !work->operands[i].chained;
    }
    return count <= TW_MAX_CIRCULAR_BUFFERS || !tw_mesh_of(group->works->chip);
}

static tw_status judge(merging *job, run stages, tw_error *err) {
    tw_map_work works[TW_MOST_WORKS];
    double apart = 0;
    for (int i = stages.first; i <= stages.last; i++) {
        works[i - stages.first] = *work_at(job, i);
        apart += job->facts[i].cycles;
    }
    apart -= (double)job->mapper->chip->stage_cycles;
    verdict found = {0};
    if (tw_link_works(&job->scope, works, stages.last - stages.first + 1, &found.group) &&
        has_circular_buffers(&found.group)) {
        tw_choice *choice =
            tw_choice_for(job->mapper, &found.group, make_room(job, stages, &found.group));
        if (tw_estimated_cycles(choice) < apart)
            TW_TRY(tw_settle(job->mapper, choice, err));
        if (choice->cycles && (double)choice->cycles < (1 - RUN_GAIN / 2) * apart)
            found.gain = apart - (double)choice->cycles;
    }
    tw_table_put(job->arena, &job->judged, &stages, sizeof stages, job->verdicts.count);
    TW_PUSH(job->arena, job->verdicts, found);
    return TW_OK;
}

/* The closed form is hopeful. So the runs of its best division are judged, and the stages are
 * divided again with what was learnt, while that promises much more than what is sure. */
static tw_status choose_runs(merging *job, const int **firsts, tw_error *err) {
    double sure = 0, hoped;
    for (int round = 0; round < ROUNDS; round++) {
        const int *division = divide(job, true, &hoped);
        if (hoped - sure < MODEL_GAIN * (job->mapper->cycles - sure))
            break;
        for (int last = job->mapper->stages.count - 1; last >= 0; last = division[last] - 1)
            if (division[last] < last && !verdict_on(job, (run){division[last], last}))
                TW_TRY(judge(job, (run){division[last], last}, err));
        *firsts = divide(job, false, &sure);
    }
    return TW_OK;
}

/* The stages are written from the end of the list, over those that they replace. */
static bool replace_runs(const merging *job, const int *firsts, tw_mapper *rival) {
    tw_planned_stage *stages = rival->stages.items;
    int start = rival->stages.count;
    for (int last = rival->stages.count - 1; last >= 0; last = firsts[last] - 1) {
        const verdict *known = verdict_on(job, (run){firsts[last], last});
        stages[--start] = known ? (tw_planned_stage){.group = known->group} : stages[last];
    }
    rival->stages.items += start;
    rival->stages.capacity = rival->stages.count -= start;
    return start > 0;
}

tw_status tw_merge_stages(tw_mapper *mapper, tw_error *err) {
    if (!(mapper->rules.fuses & TW_FUSES_LAYERS) || mapper->stages.count < 2)
        return TW_OK;
    merging job = {mapper, .arena = tw_arena_create(mapper->arena)};
    list_facts(&job);
    const int *firsts = NULL;
    TW_TRY(choose_runs(&job, &firsts, err));
    if (firsts) {
        tw_mapper rival = tw_fork(mapper);
        if (replace_runs(&job, firsts, &rival))
            TW_TRY(tw_challenge(mapper, &rival, err));
    }
    tw_arena_destroy(job.arena);
    return TW_OK;
}
