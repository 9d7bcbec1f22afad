#include "compat/scalesim/timeline.h"

int64_t tw_ss_fetch_lines(const tw_ss_buffer *buffer) {
    return tw_ceil_div(buffer->words / 2, buffer->width);
}

int64_t tw_ss_first_fetch_lines(const tw_ss_demand *demand) {
    int64_t cells = tw_round_up(demand->breadth, demand->pes) * demand->length;
    return tw_min(tw_ss_fetch_lines(demand->buffer), tw_ceil_div(cells, demand->buffer->width));
}

static tw_ss_fetches start_fetches(tw_arena *arena, const tw_ss_demand *demand) {
    if (!demand->folding->config->user_bandwidth)
        return (tw_ss_fetches){.miss.step = TW_SS_NEVER};
    tw_ss_window *window = tw_ss_window_create(arena, demand);
    int64_t lines = tw_ss_first_fetch_lines(demand);
    return (tw_ss_fetches){
        window, tw_ss_window_next_miss(window), {-lines, -1, lines * demand->buffer->width}};
}

tw_ss_timeline *tw_ss_timeline_create(tw_arena *arena, const tw_ss_folding *folding) {
    tw_ss_timeline *t = TW_NEW(arena, tw_ss_timeline, 1);
    for (int i = 0; i < TW_SS_OPERANDS; i++)
        t->demands[i] = tw_ss_demand_of(folding, (tw_ss_operand)i);
    for (int i = 0; i < TW_SS_OFMAP; i++)
        t->fetches[i] = start_fetches(arena, &t->demands[i]);
    t->writes = tw_ss_writes_create(arena, &t->demands[TW_SS_OFMAP]);
    return t;
}

int64_t tw_ss_timeline_due(const tw_ss_timeline *t) {
    return tw_min(tw_min(t->fetches[TW_SS_IFMAP].miss.step, t->fetches[TW_SS_FILTER].miss.step),
                  tw_ss_writes_due(&t->writes, t->stalls));
}

/* SCALE-Sim charges each wait twice: a fetch that ends at `stop` serves the read as long after
 * `stop` as it was due before. From the third fetch of a step on, that lateness alternates. */
static int64_t serve_read(tw_ss_fetches *f, const tw_ss_buffer *buffer, int64_t step, int64_t now) {
    int64_t moves = 0, served = now + 1;
    for (; f->miss.step == step; f->miss = tw_ss_window_next_miss(f->window))
        moves += f->miss.moves;
    if (moves == 0)
        return served;
    int64_t lines = tw_ss_fetch_lines(buffer), late = served - f->dram.stop;
    for (int64_t i = moves > 3 ? 2 + moves % 2 : moves; i > 0; i--)
        late = tw_max(lines + 1 - late, 0);
    f->dram.words = tw_add_sat(f->dram.words, tw_mul_sat(moves, lines * buffer->width));
    f->dram.stop += moves * (lines + 1);
    return f->dram.stop + late;
}

void tw_ss_timeline_serve(tw_ss_timeline *t, int64_t step) {
    t->now = t->served[TW_SS_OFMAP] = step + t->stalls;
    if (step >= tw_ss_writes_due(&t->writes, t->stalls))
        t->served[TW_SS_OFMAP] = tw_ss_writes_serve(&t->writes, step, t->now);
    int64_t stall = t->served[TW_SS_OFMAP] - t->now;
    for (int i = 0; i < TW_SS_OFMAP; i++) {
        t->served[i] = serve_read(&t->fetches[i], t->demands[i].buffer, step, t->now);
        stall = tw_max(stall, t->served[i] - t->now - 1);
    }
    t->stalls += stall;
}
