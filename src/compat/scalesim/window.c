#include "compat/scalesim/window.h"

#include "compat/scalesim/resident.h"
#include "compat/scalesim/stream.h"

enum { FIRST_SPAN = 16 };

typedef struct {
    int64_t from, to;
} slot_range;

struct tw_ss_window {
    const tw_ss_demand *demand;
    tw_ss_stream stream;
    int64_t chunk_words, chunks;
    int64_t start, size, stride; /* in chunks */
    slot_range held[2];          /* the second is the part that wraps round */
    tw_ss_resident resident;     /* for an irregular demand, whose words have several slots */
    tw_ss_pe_words *pes;

    int64_t fold, step, pe; /* the next word to test */
    tw_ss_patch patch;
    int64_t quiet_folds;
};

static void make_resident(tw_ss_window *w, slot_range range) {
    const tw_ss_demand *demand = w->demand;
    for (int64_t pe = 0; range.from < range.to && pe < demand->pes; pe++) {
        int64_t lag = demand->skew * pe;
        int64_t row = tw_max(tw_ceil_div(range.from - pe, demand->pes) - lag, 0);
        int64_t end = tw_ceil_div(range.to - pe, demand->pes) - lag;
        for (int64_t block = row / demand->length; block * demand->length < end; block++) {
            int64_t across = block * demand->pes + pe, top = block * demand->length;
            if (across >= demand->breadth)
                break;
            tw_ss_pe_words words = tw_ss_pe_words_at(demand, across);
            tw_ss_resident_add(&w->resident, &words, tw_max(row - top, 0),
                               tw_min(end - top, demand->length));
        }
    }
}

static int64_t chunk_slot(const tw_ss_window *w, int64_t chunk) {
    return chunk > 0 ? tw_ss_slot_with_rank(&w->stream, chunk * w->chunk_words) : 0;
}

static void move_to(tw_ss_window *w, int64_t start) {
    w->start = start;
    w->held[0] = (slot_range){chunk_slot(w, start), chunk_slot(w, start + w->size)};
    w->held[1] = (slot_range){0, chunk_slot(w, start + w->size - w->chunks)};
    if (w->demand->irregular) {
        tw_ss_resident_clear(&w->resident);
        make_resident(w, w->held[0]);
        make_resident(w, w->held[1]);
    }
}

static void enter_fold(tw_ss_window *w, int64_t fold) {
    w->fold = fold;
    if (fold == w->demand->folding->folds)
        return;
    w->patch = tw_ss_patch_of(w->demand, fold);
    w->step = w->patch.first_step;
    w->pe = 0;
    for (int64_t pe = 0; w->demand->irregular && pe < w->patch.pes; pe++)
        w->pes[pe] = tw_ss_pe_words_at(w->demand, w->patch.first_pe + pe);
}

tw_ss_window *tw_ss_window_create(tw_arena *arena, const tw_ss_demand *demand) {
    tw_ss_window *w = TW_NEW(arena, tw_ss_window, 1);
    w->demand = demand;
    w->stream = tw_ss_stream_create(arena, demand);
    w->chunk_words = tw_ceil_div(demand->buffer->words, 100);
    w->chunks = w->stream.words / w->chunk_words + 1;
    w->size = tw_min(w->chunks, tw_ceil_div(demand->buffer->words / 2, w->chunk_words));
    w->stride = tw_min(w->chunks - w->size, w->size);
    if (w->stride == 0) { /* everything fits */
        enter_fold(w, demand->folding->folds);
        return w;
    }
    if (demand->irregular) {
        w->resident = tw_ss_resident_create(arena, demand);
        w->pes = TW_NEW(arena, tw_ss_pe_words, demand->pes);
    }
    move_to(w, 0);
    enter_fold(w, 0);
    return w;
}

/* The first slot from `slot` on that the window does not hold. */
static int64_t held_until(const tw_ss_window *w, int64_t slot) {
    for (int i = 0; i < 2; i++)
        if (slot >= w->held[i].from && slot < w->held[i].to)
            return w->held[i].to;
    return slot;
}

/* A word at which a PE misses, from `along` up to `end`; otherwise `end` or more. */
static int64_t first_absent(const tw_ss_window *w, int64_t pe, int64_t along, int64_t end) {
    if (w->demand->irregular)
        return tw_ss_resident_first_absent(&w->resident, &w->pes[pe], along, end);
    int64_t slot = tw_ss_slot_of(w->demand, w->patch.first_pe + pe, along);
    for (int64_t until; along < end && (until = held_until(w, slot)) > slot;) {
        int64_t held = tw_ceil_div(until - slot, w->demand->pes);
        along += held;
        slot += held * w->demand->pes;
    }
    return along;
}

/* Which of a PE's words from number `n` up to `end` is the first to miss; or `end` or more. */
static int64_t first_miss(const tw_ss_window *w, int64_t pe, int64_t n, int64_t end) {
    int64_t first = w->patch.first;
    if (w->patch.direction > 0)
        return first_absent(w, pe, first + n, first + end) - first;
    while (n < end && first_absent(w, pe, first - n, first - n + 1) > first - n)
        n++;
    return n;
}

static bool holds_whole_patch(const tw_ss_window *w) {
    const tw_ss_patch *patch = &w->patch;
    int64_t low = patch->direction > 0 ? patch->first : patch->first - patch->count + 1;
    return held_until(w, tw_ss_slot_of(w->demand, patch->first_pe, low)) >
           tw_ss_slot_of(w->demand, patch->first_pe + patch->pes - 1, low + patch->count - 1);
}

/* Moves the cursor to the fold's next miss. Spans double, so that no PE looks far past it. */
static bool find_miss(tw_ss_window *w) {
    const tw_ss_patch *patch = &w->patch;
    if (holds_whole_patch(w))
        return false;
    int64_t patch_end = tw_ss_patch_end(patch);
    for (int64_t span = FIRST_SPAN; w->step < patch_end; span *= 2) {
        int64_t end = tw_min(w->step + span, patch_end), missing_pe = -1;
        for (int64_t pe = 0; pe < patch->pes; pe++) {
            int64_t begins = patch->first_step + patch->skew * pe;
            int64_t from = tw_max(w->step + (pe < w->pe) - begins, 0);
            int64_t to = tw_min(end - begins, patch->count);
            int64_t n = from < to ? first_miss(w, pe, from, to) : to;
            if (n < to) {
                end = begins + n;
                missing_pe = pe;
            }
        }
        w->step = end;
        w->pe = tw_max(missing_pe, 0);
        if (missing_pe >= 0)
            return true;
    }
    return false;
}

static bool holds_cell(const tw_ss_window *w, tw_ss_cell cell) {
    if (w->demand->irregular) {
        tw_ss_pe_words pe = tw_ss_pe_words_at(w->demand, cell.across);
        return tw_ss_resident_first_absent(&w->resident, &pe, cell.along, cell.along + 1) >
               cell.along;
    }
    int64_t slot = tw_ss_slot_of(w->demand, cell.across, cell.along);
    return held_until(w, slot) > slot ||
           tw_ss_address(w->demand, cell.across, cell.along) == TW_SS_BLANK;
}

static bool find_scattered_miss(tw_ss_window *w) {
    tw_ss_cell cell;
    for (; w->step < w->patch.first_step + w->patch.count + w->demand->pes; w->step++, w->pe = 0)
        for (; w->pe < w->demand->ports; w->pe++)
            if (tw_ss_cell_at(w->demand, &w->patch, w->step, w->pe, &cell) && !holds_cell(w, cell))
                return true;
    return false;
}

static int64_t moves_to_cell(const tw_ss_window *w, int64_t across, int64_t along) {
    int64_t rank = tw_ss_rank_of(&w->stream, tw_ss_slot_of(w->demand, across, along));
    int64_t ahead = (rank / w->chunk_words - w->start + w->chunks) % w->chunks;
    return (ahead - w->size) / w->stride + 1;
}

/* An input word lies in the stream once for each window of the convolution that uses it. */
static int64_t moves_to_input_word(const tw_ss_window *w, int64_t address) {
    const tw_ss_folding *f = w->demand->folding;
    const tw_ss_shape *s = &f->shape;
    int64_t y = address / s->channels / s->width, x = address / s->channels % s->width;
    int64_t moves = INT64_MAX;
    for (int64_t row = tw_min(y / s->stride, f->out_height - 1);
         row >= 0 && y - row * s->stride < s->filter_height; row--)
        for (int64_t column = tw_min(x / s->stride, f->out_width - 1);
             column >= 0 && x - column * s->stride < s->filter_width; column--) {
            int64_t place = (y - row * s->stride) * s->filter_width + x - column * s->stride;
            int64_t tap = place * s->channels + address % s->channels;
            if (tap % s->block >= s->kept)
                continue;
            int64_t pixel = row * f->out_width + column;
            int64_t depth = tap / s->block * s->kept + tap % s->block;
            moves =
                tw_min(moves, w->demand->across == TW_SS_PIXELS ? moves_to_cell(w, pixel, depth)
                                                                : moves_to_cell(w, depth, pixel));
        }
    return moves;
}

static tw_ss_miss serve_miss(tw_ss_window *w) {
    tw_ss_cell cell;
    tw_ss_cell_at(w->demand, &w->patch, w->step, w->pe, &cell);
    int64_t moves = w->demand->irregular
                        ? moves_to_input_word(w, tw_ss_address(w->demand, cell.across, cell.along))
                        : moves_to_cell(w, cell.across, cell.along);
    move_to(w, (w->start + moves * w->stride) % w->chunks);
    w->quiet_folds = 0;
    return (tw_ss_miss){w->step, moves};
}

tw_ss_miss tw_ss_window_next_miss(tw_ss_window *w) {
    const tw_ss_folding *f = w->demand->folding;
    while (w->fold < f->folds) {
        if (w->demand->scattered ? find_scattered_miss(w) : find_miss(w))
            return serve_miss(w);
        /* When every column fold asks for the same words, one without a miss settles the rest. */
        bool settled = w->demand->across == f->row_axis && ++w->quiet_folds > f->row_folds;
        enter_fold(w, settled ? f->folds : w->fold + 1);
    }
    return (tw_ss_miss){TW_SS_NEVER, 0};
}
