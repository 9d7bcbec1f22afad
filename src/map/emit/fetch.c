/* A stream's copies run in order, so one long fetch would hold up the stage's own loads. It is cut
 * into a slice for each trip of the loops that load, which follows that trip's loads. */
#include "map/emit/fetch.h"

#include "base/integer.h"
#include "chip/mesh.h"

enum {
    UNIT = 256, /* elements: whole bursts and packed blocks */
    /* Slices are equal, and what is left over comes last; so this many units bound its share. */
    LEAST_SLICE = 16
};

int64_t tw_fetch_units(const tw_buffer *to) {
    return to->layout.shard_rows ? to->layout.shard_rows / TW_TILE
                                 : tw_ceil_div(to->elements, UNIT);
}

/* In that many of the first units. */
static int64_t elements_in(const tw_buffer *to, int64_t units) {
    const tw_buffer_layout *layout = &to->layout;
    if (!layout->shard_rows)
        return tw_min(units * UNIT, to->elements);
    int64_t rows = to->elements / layout->columns;
    return layout->columns * (rows / layout->shard_rows * units * TW_TILE +
                              tw_min(rows % layout->shard_rows, units * TW_TILE));
}

int64_t tw_piece_elements(const tw_buffer *to, const tw_fetch_piece *piece) {
    return elements_in(to, piece->first + piece->count) - elements_in(to, piece->first);
}

typedef struct {
    const tw_program *program;
    tw_arena *arena;
    tw_stage *stage;
    tw_stream stream;
    int64_t cores;        /* that work */
    tw_statements others; /* for the cores that the grid grows by */
    tw_range ranges[TW_VAR_COUNT];
} fetcher;

static tw_expr number(const fetcher *f, int64_t value) {
    return tw_expr_number(f->arena, value);
}

static tw_expr variable(const fetcher *f, int index) {
    return tw_expr_variable(f->arena, index);
}

static tw_expr with(const fetcher *f, tw_expr x, tw_expr_kind kind, int64_t y) {
    return tw_expr_make(f->arena, kind, x, number(f, y));
}

static tw_expr times_plus(const fetcher *f, tw_expr x, int64_t factor, tw_expr y) {
    return tw_expr_make(f->arena, TW_EXPR_ADD, with(f, x, TW_EXPR_MUL, factor), y);
}

/* Above 0 while x is below the limit. */
static tw_expr short_of(const fetcher *f, tw_expr x, int64_t limit) {
    return tw_expr_make(f->arena, TW_EXPR_SUB, number(f, limit), x);
}

static tw_expr both(const fetcher *f, tw_expr a, tw_expr b) {
    return tw_expr_make(f->arena, TW_EXPR_MIN, a, b);
}

/* These return where the guarded statements go, until `body` grows again. */
static tw_statements *guard(const fetcher *f, tw_statements *body, tw_expr condition) {
    TW_PUSH(f->arena, *body, (tw_statement){.kind = TW_DO_IF, .block.amount = condition});
    return &TW_LAST(*body).block.body;
}

static tw_statements *on_cores(const fetcher *f, tw_statements *body, int64_t cores) {
    return cores < tw_stage_cores(f->stage)
               ? guard(f, body, short_of(f, variable(f, TW_VAR_CORE), cores))
               : body;
}

typedef struct {
    const tw_program *program;
    unsigned streams, copiers; /* a bit for each that does anything, and that copies */
    uint32_t variables;
    bool reads_dram;
} habits;

static void note_variables(void *context, tw_expr expr) {
    ((habits *)context)->variables |= expr->variables;
}

static void note_habits(void *context, const tw_statement *statement) {
    habits *seen = context;
    tw_visit_expressions(statement, note_variables, seen);
    seen->streams |= tw_is_block(statement) ? 0 : 1U << statement->stream;
    if (statement->kind != TW_DO_COPY)
        return;
    seen->copiers |= 1U << statement->stream;
    seen->reads_dram |=
        seen->program->buffers.items[statement->copy->from.buffer].memory == TW_DRAM;
}

static habits habits_of(const tw_program *program, const tw_statements *body) {
    habits seen = {.program = program};
    tw_visit(body, note_habits, &seen);
    return seen;
}

/* Of the blocks in which the stream copies, the one that every working core runs most often. */
static tw_statement *copying_block(const fetcher *f, const tw_statements *body, int64_t *trips) {
    tw_statement *best = NULL;
    *trips = 0;
    for (int i = 0; i < body->count; i++) {
        tw_statement *each = &body->items[i];
        if (!tw_is_block(each) ||
            !(habits_of(f->program, &each->block.body).copiers >> f->stream & 1))
            continue;
        int64_t least = tw_expr_range(each->block.amount, f->ranges).low;
        least = each->kind == TW_DO_IF ? tw_min(least, 1) : least;
        best = least > *trips ? each : best;
        *trips = tw_max(*trips, least);
    }
    return best;
}

/* A place in the stage's loops that is reached `count` times, and which of those this is. */
typedef struct {
    tw_statements *body;
    int64_t count;
    tw_expr index;
} slices;

static slices find_slices(fetcher *f, int64_t most) {
    slices found = {&f->stage->body, 1, number(f, 0)};
    tw_expr is_used = NULL;
    int64_t trips;
    for (int loop = TW_VAR_LOOP; found.count <= most / 2;) {
        tw_statement *block = copying_block(f, found.body, &trips);
        if (!block)
            break;
        found.body = &block->block.body;
        if (block->kind == TW_DO_IF)
            continue;
        f->ranges[loop] = (tw_range){0, tw_expr_range(block->block.amount, f->ranges).high - 1};
        int64_t used = tw_min(trips, most / found.count);
        tw_expr left = short_of(f, variable(f, loop), used);
        if (used <= f->ranges[loop].high)
            is_used = is_used ? both(f, is_used, left) : left;
        found.count *= used;
        found.index = times_plus(f, found.index, used, variable(f, loop++));
    }
    if (is_used && found.count > 1)
        found.body = guard(f, found.body, is_used);
    return found;
}

static void add_copy(const fetcher *f, tw_statements *body, const tw_fetch_piece *piece,
                     tw_region region) {
    region.spans = TW_CLONE(f->arena, region.spans, region.rank);
    tw_copy_op copy = {.to = region, .from = region};
    copy.to.buffer = piece->to;
    copy.from.buffer = piece->from;
    if (piece->holders > 1) {
        tw_core_range holders = {number(f, 0), number(f, 0), number(f, piece->holders - 1),
                                 number(f, 0)};
        copy.receivers = TW_CLONE(f->arena, &holders, 1);
    }
    TW_PUSH(f->arena, *body,
            (tw_statement){
                .kind = TW_DO_COPY, .stream = f->stream, .copy = TW_CLONE(f->arena, &copy, 1)});
}

static void add_run(const fetcher *f, tw_statements *body, const tw_fetch_piece *piece,
                    tw_expr offset, tw_expr extent) {
    add_copy(f, body, piece, (tw_region){0, offset, 1, &(tw_region_span){extent, 1}});
}

/* The working cores share a piece, so that it draws on all their DRAM partitions. */
static void add_shared_piece(fetcher *f, const tw_fetch_piece *piece) {
    int64_t cores = piece->holders == 1 ? 1 : f->cores, first = piece->first * UNIT;
    int64_t end = first + tw_piece_elements(&f->program->buffers.items[piece->to], piece);
    tw_expr core = cores > 1 ? variable(f, TW_VAR_CORE) : number(f, 0);
    slices loop = find_slices(f, (end - first) / UNIT / LEAST_SLICE / cores);
    if (loop.count > 1) {
        int64_t slice = (end - first) / UNIT / loop.count / cores * UNIT;
        add_run(f, cores < f->cores ? on_cores(f, loop.body, cores) : loop.body, piece,
                times_plus(f, times_plus(f, loop.index, cores, core), slice, number(f, first)),
                number(f, slice));
        first += slice * cores * loop.count;
    }
    if (first == end)
        return;
    int64_t share = tw_round_up(tw_ceil_div(end - first, cores), (int64_t)LEAST_SLICE * UNIT);
    cores = tw_ceil_div(end - first, share);
    tw_expr offset = times_plus(f, cores > 1 ? core : number(f, 0), share, number(f, first));
    add_run(f, on_cores(f, &f->stage->body, cores), piece, offset,
            with(f, short_of(f, offset, end), TW_EXPR_MIN, share));
}

/* `count` rows of tiles in the core's own shard, if it has one. */
static void add_shard_rows(const fetcher *f, tw_statements *body, const tw_fetch_piece *piece,
                           tw_expr first, int64_t count) {
    const tw_buffer *to = &f->program->buffers.items[piece->to];
    const tw_buffer_layout *layout = &to->layout;
    if (!count)
        return;
    int64_t across = tw_shards_across(to), shards = tw_shard_count(to);
    tw_expr x = variable(f, TW_VAR_X),
            shard = times_plus(f, variable(f, TW_VAR_Y), layout->grid_x, x);
    tw_expr top =
        times_plus(f, across < shards ? with(f, shard, TW_EXPR_DIV, across) : number(f, 0),
                   layout->shard_rows, with(f, first, TW_EXPR_MUL, TW_TILE));
    tw_expr left = with(f, across > 1 ? with(f, shard, TW_EXPR_MOD, across) : number(f, 0),
                        TW_EXPR_MUL, layout->shard_columns);
    tw_expr rows = short_of(f, top, to->elements / layout->columns);
    tw_region_span spans[] = {
        {with(f, rows, TW_EXPR_MIN, count * TW_TILE), layout->columns},
        {with(f, short_of(f, left, layout->columns), TW_EXPR_MIN, layout->shard_columns), 1}};
    tw_expr owns = both(f, short_of(f, x, layout->grid_x), short_of(f, shard, shards));
    add_copy(f, guard(f, body, both(f, owns, rows)), piece,
             (tw_region){0, times_plus(f, top, layout->columns, left), 2, spans});
}

/* A core can read DRAM only into its own L1. One that does no work fetches its part at once. */
static void add_sharded_piece(fetcher *f, const tw_fetch_piece *piece, tw_expr works) {
    slices loop = find_slices(f, piece->count);
    int64_t slice = loop.count > 1 ? piece->count / loop.count : 0, sliced = slice * loop.count;
    add_shard_rows(f, loop.body, piece, times_plus(f, loop.index, slice, number(f, piece->first)),
                   slice);
    if (sliced < piece->count)
        add_shard_rows(f, guard(f, &f->stage->body, works), piece, number(f, piece->first + sliced),
                       piece->count - sliced);
    add_shard_rows(f, &f->others, piece, number(f, piece->first), piece->count);
}

/* The cores that do no work would crowd out the first loads of those that do, so they wait for the
 * first core's. Its signal is a multicast, and on Blackhole two senders' must not cross. */
static void hold_back_others(fetcher *f, const tw_chip *chip, int64_t width, int64_t height) {
    tw_stage *stage = f->stage;
    if (!tw_mesh_of(chip) || f->cores == width * height ||
        (tw_mesh_of(chip)->architecture == TW_BLACKHOLE && stage->counters.count))
        return;
    tw_statement step = {TW_DO_WAIT, f->stream,
                         .sync = {stage->counters.count, number(f, 1), NULL}};
    TW_PUSH(f->arena, stage->counters, "may_fetch");
    TW_PUSH(f->arena, f->others, step);
    tw_core_range all = {number(f, 0), number(f, 0), number(f, width - 1), number(f, height - 1)};
    step.kind = TW_DO_SIGNAL;
    step.sync.receivers = TW_CLONE(f->arena, &all, 1);
    slices loop = find_slices(f, INT32_MAX);
    tw_expr place = times_plus(f, variable(f, TW_VAR_Y), 1, variable(f, TW_VAR_X));
    tw_statements *first = guard(f, loop.body, short_of(f, times_plus(f, loop.index, 1, place), 1));
    TW_PUSH(f->arena, *first, step);
}

/* The grid that has every core that a piece is for. */
static tw_core_box grid_for(const fetcher *f, const tw_fetch_pieces *pieces) {
    tw_core_box box = {.x1 = f->stage->grid_x - 1, .y1 = f->stage->grid_y - 1};
    for (const tw_fetch_piece *piece = pieces->items; piece < pieces->items + pieces->count;
         piece++) {
        const tw_buffer *to = &f->program->buffers.items[piece->to];
        box.x1 = tw_max(box.x1, piece->holders - 1);
        if (!to->layout.shard_rows)
            continue;
        box.x1 = tw_max(box.x1, tw_min(to->layout.grid_x, tw_shard_count(to)) - 1);
        box.y1 = tw_max(box.y1, (tw_shard_count(to) - 1) / to->layout.grid_x);
    }
    return box;
}

static void grow_grid(fetcher *f, int64_t width, int64_t height) {
    tw_stage *stage = f->stage;
    if (width == stage->grid_x && height == stage->grid_y)
        return;
    tw_statements own = stage->body;
    stage->body = (tw_statements){0};
    *guard(f, &stage->body,
           both(f, short_of(f, variable(f, TW_VAR_X), stage->grid_x),
                short_of(f, variable(f, TW_VAR_Y), stage->grid_y))) = own;
    stage->grid_x = (int)width;
    stage->grid_y = (int)height;
}

bool tw_add_pieces(const tw_program *program, const tw_chip *chip, tw_stage *stage, int64_t cores,
                   const tw_fetch_pieces *pieces) {
    if (!pieces->count)
        return true;
    fetcher f = {program, program->arena, stage, TW_STREAM_LOAD, .cores = cores};
    habits own = habits_of(program, &stage->body);
    bool is_sharded = tw_mesh_of(chip);
    if (own.streams >> TW_STREAM_LOAD & 1 && !(own.streams >> TW_STREAM_STORE & 1) &&
        !own.reads_dram && !is_sharded)
        f.stream = TW_STREAM_STORE;
    tw_start_ranges(program, stage, TW_ALL_CORES, f.ranges);
    f.ranges[TW_VAR_CORE].high = cores - 1;
    tw_expr x = variable(&f, TW_VAR_X);
    tw_expr works =
        both(&f, short_of(&f, x, stage->grid_x),
             short_of(&f, times_plus(&f, variable(&f, TW_VAR_Y), stage->grid_x, x), cores));
    tw_core_box grid = grid_for(&f, pieces);
    int64_t width = grid.x1 + 1, height = grid.y1 + 1;
    for (int i = 0; i < pieces->count && stage->grid_y > 1; i++)
        if (pieces->items[i].holders > 1) /* they are the first of one row */
            return false;
    /* A wider grid numbers the cores of its later rows anew. */
    if (width > stage->grid_x && stage->grid_y > 1 && own.variables >> TW_VAR_CORE & 1)
        return false;
    hold_back_others(&f, chip, width, height);
    for (int i = 0; i < pieces->count; i++)
        if (is_sharded)
            add_sharded_piece(&f, &pieces->items[i], works);
        else
            add_shared_piece(&f, &pieces->items[i]);
    grow_grid(&f, width, height);
    if (f.others.count && cores < width * height)
        *guard(&f, &stage->body, short_of(&f, works, 1)) = f.others;
    TW_PUSH(f.arena, stage->body, (tw_statement){.kind = TW_DO_FENCE, .stream = f.stream});
    return true;
}
