/* Colour refinement: kinds are split until all cores of one get each signal from as many cores of
 * every kind. */
#include "sim/stage/symmetry.h"

#include "base/random.h"
#include "sim/stage/fingerprint.h"

/* In all rounds; a stage that needs more is timed core by core. */
#define MOST_VISITS ((int64_t)1 << 24)

typedef struct {
    const tw_decoded_stage *decoded;
    tw_arena *arena;
    uint64_t *colours;   /* by core */
    tw_core_box *boxes;  /* by signal, then sender */
    int64_t visits_each; /* round */
    tw_core_kinds found;
} refiner;

static void number_kinds(refiner *r) {
    tw_table seen = {0};
    r->found.firsts.count = 0;
    for (int core = 0; core < r->decoded->cores; core++) {
        int64_t kind = tw_table_get(&seen, &r->colours[core], sizeof *r->colours);
        if (kind < 0) {
            kind = r->found.firsts.count;
            TW_PUSH(r->decoded->arena, r->found.firsts, core);
            tw_table_put(r->arena, &seen, &r->colours[core], sizeof *r->colours, kind);
        }
        r->found.kinds[core] = (int)kind;
    }
}

static bool has_fixed_receivers(const tw_decoded_stage *decoded) {
    uint32_t variables = 0;
    for (int i = 0; i < decoded->remote_signals.count; i++) {
        const tw_core_range *to = decoded->remote_signals.items[i];
        variables |= to->x0->variables | to->y0->variables | to->x1->variables | to->y1->variables;
    }
    return !(variables >> TW_VAR_LOOP);
}

/* A core that never sends a signal may name receivers outside the grid. */
static void list_receivers(refiner *r) {
    const tw_decoded_stage *decoded = r->decoded;
    const tw_stage *stage = decoded->stage;
    int signals = decoded->remote_signals.count;
    r->boxes = TW_NEW(r->arena, tw_core_box, (int64_t)signals * decoded->cores);
    for (int core = 0; core < decoded->cores; core++) {
        int64_t values[TW_VAR_COUNT];
        tw_start_values(decoded->program, stage, core, values);
        for (int i = 0; i < signals; i++) {
            tw_core_box box = tw_receivers_at(decoded->remote_signals.items[i], values);
            if (box.x0 < 0 || box.y0 < 0 || box.x1 >= stage->grid_x || box.y1 >= stage->grid_y)
                box = (tw_core_box){0, 0, -1, -1};
            r->boxes[(int64_t)i * decoded->cores + core] = box;
            r->visits_each += 1 + tw_cores_in(box);
        }
    }
}

typedef void delivery_visitor(refiner *r, int signal, int sender, int receiver);

static void visit_deliveries(refiner *r, delivery_visitor *visit) {
    const tw_core_box *box = r->boxes;
    for (int signal = 0; signal < r->decoded->remote_signals.count; signal++)
        for (int sender = 0; sender < r->decoded->cores; sender++, box++)
            for (int64_t y = box->y0; y <= box->y1; y++)
                for (int64_t x = box->x0; x <= box->x1; x++)
                    visit(r, signal, sender, (int)(y * r->decoded->stage->grid_x + x));
}

static void add_to_colour(refiner *r, int signal, int sender, int receiver) {
    uint64_t source = (uint64_t)signal << 32 | (uint64_t)r->found.kinds[sender] << 1;
    r->colours[receiver] += tw_mix(source + (sender == receiver) + 1);
}

static void add_delivery(refiner *r, int signal, int sender, int receiver) {
    const tw_core_kinds *found = &r->found;
    int kind = found->kinds[receiver], at = 0;
    if (found->firsts.items[kind] != receiver)
        return;
    tw_kind_signals *list = &found->deliveries[signal * found->firsts.count + found->kinds[sender]];
    while (at < list->count && list->items[at].kind != kind)
        at++;
    if (at == list->count)
        TW_PUSH(r->decoded->arena, *list, (tw_kind_signal){.kind = kind});
    list->items[at].others += sender != receiver;
    list->items[at].is_own |= sender == receiver;
}

/* Returns whether the kinds have settled. */
static bool refine(refiner *r) {
    list_receivers(r);
    for (int64_t visits = r->visits_each; visits <= MOST_VISITS; visits += r->visits_each) {
        int before = r->found.firsts.count;
        if (before > r->decoded->cores / 2)
            return false;
        for (int core = 0; core < r->decoded->cores; core++)
            r->colours[core] = tw_mix(r->colours[core]);
        visit_deliveries(r, add_to_colour);
        number_kinds(r);
        if (r->found.firsts.count == before)
            return true;
    }
    return false;
}

static bool find_kinds(refiner *r) {
    const tw_decoded_stage *decoded = r->decoded;
    r->colours = TW_NEW(r->arena, uint64_t, decoded->cores);
    for (int core = 0; core < decoded->cores; core++)
        r->colours[core] = tw_core_fingerprint(decoded, core);
    number_kinds(r);
    if (!decoded->couples_cores)
        return true;
    if (!refine(r))
        return false;
    r->found.deliveries = TW_NEW(decoded->arena, tw_kind_signals,
                                 (int64_t)decoded->remote_signals.count * r->found.firsts.count);
    visit_deliveries(r, add_delivery);
    return true;
}

tw_core_kinds tw_kinds_of_cores(const tw_decoded_stage *decoded, bool exact) {
    refiner r = {decoded, .found.kinds = TW_NEW(decoded->arena, int, decoded->cores)};
    if (!exact && !decoded->mesh && decoded->cores > 1 && has_fixed_receivers(decoded)) {
        r.arena = tw_arena_create(decoded->arena);
        bool is_found = find_kinds(&r);
        tw_arena_destroy(r.arena);
        if (is_found)
            return r.found;
    }
    r.found.firsts.count = 0;
    for (int core = 0; core < decoded->cores; core++) {
        r.found.kinds[core] = core;
        TW_PUSH(decoded->arena, r.found.firsts, core);
    }
    return r.found;
}
