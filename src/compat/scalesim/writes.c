#include "compat/scalesim/writes.h"

#include <string.h>

static int64_t half(const tw_ss_writes *w) {
    return w->demand->buffer->words / 2;
}

static int64_t words_until_half_full(const tw_ss_writes *w) {
    return tw_max(w->free - half(w) + 1, 1);
}

static int64_t words_until_full(const tw_ss_writes *w) {
    return tw_max(w->free, 1);
}

static void look_ahead(tw_ss_writes *w) {
    w->half_full_step = tw_ss_step_of_word(w->demand, w->taken + words_until_half_full(w) - 1);
    w->full_step = tw_ss_step_of_word(w->demand, w->taken + words_until_full(w) - 1);
}

tw_ss_writes tw_ss_writes_create(tw_arena *arena, const tw_ss_demand *demand) {
    tw_ss_writes w = {
        .arena = arena, .demand = demand, .dram.start = INT64_MAX, .free = demand->buffer->words};
    look_ahead(&w);
    return w;
}

static void take(tw_ss_writes *w, int64_t words) {
    w->taken += words;
    w->free -= words;
    w->queued += (w->open_words + words) / w->demand->buffer->width;
    w->open_words = (w->open_words + words) % w->demand->buffer->width;
}

static void queue_open_line(tw_ss_writes *w) {
    if (w->open_words == 0)
        return;
    if (w->oldest_short > w->short_lines.count / 2) {
        w->short_lines.count -= w->oldest_short;
        memmove(w->short_lines.items, w->short_lines.items + w->oldest_short,
                (size_t)w->short_lines.count * sizeof *w->short_lines.items);
        w->oldest_short = 0;
    }
    TW_PUSH(w->arena, w->short_lines, (tw_ss_short_line){w->queued, w->open_words});
    w->queued++;
    w->open_words = 0;
}

/* Forgets the lines before this one. */
static int64_t words_in_line(tw_ss_writes *w, int64_t line) {
    for (; w->oldest_short < w->short_lines.count; w->oldest_short++) {
        const tw_ss_short_line *next = &w->short_lines.items[w->oldest_short];
        if (next->line == line)
            return next->words;
        if (next->line > line)
            break;
    }
    return w->demand->buffer->width;
}

/* As in SCALE-Sim, a short line counts as a full one unless it is the last of the drain. */
static void drain(tw_ss_writes *w, int64_t cycle) {
    int64_t width = w->demand->buffer->width;
    int64_t lines = tw_min(w->queued - w->drained, tw_ceil_div(half(w), width));
    for (int64_t i = 0; w->on_line && i < lines; i++)
        w->on_line(w->context, cycle + i, words_in_line(w, w->drained + i));
    w->drained += lines;
    int64_t words = (lines - 1) * width + words_in_line(w, w->drained - 1);
    w->free += words;
    w->busy_until = cycle + lines - 1;
    w->dram = (tw_ss_accesses){tw_min(w->dram.start, cycle), tw_max(w->dram.stop, w->busy_until),
                               w->dram.words + words};
}

int64_t tw_ss_writes_due(const tw_ss_writes *w, int64_t stalls) {
    return tw_min(tw_max(w->half_full_step, w->busy_until - stalls), w->full_step);
}

int64_t tw_ss_writes_serve(tw_ss_writes *w, int64_t step, int64_t now) {
    take(w, tw_ss_words_before(w->demand, step) - w->taken);
    int64_t end = tw_ss_words_before(w->demand, step + 1);
    for (;;) {
        bool busy = now < w->busy_until;
        int64_t words = busy ? words_until_full(w) : words_until_half_full(w);
        if (w->taken + words > end)
            break;
        take(w, words);
        if (busy) {
            now = w->busy_until;
        } else {
            queue_open_line(w);
            drain(w, now);
        }
    }
    take(w, end - w->taken);
    look_ahead(w);
    return now;
}

void tw_ss_writes_finish(tw_ss_writes *w, int64_t cycle) {
    take(w, tw_ss_words_before(w->demand, w->demand->folding->steps) - w->taken);
    queue_open_line(w);
    for (; w->drained < w->queued; cycle = w->busy_until + 1)
        drain(w, cycle);
}
