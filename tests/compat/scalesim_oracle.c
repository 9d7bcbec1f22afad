#include "compat/scalesim_oracle.h"

typedef TW_LIST(int64_t) numbers;

typedef struct {
    tw_arena *arena;
    const tw_ss_shape *s;
    tw_dataflow flow;
    int64_t R, C, P, K, N, dense, out_width, row_folds, col_folds, T;
    numbers taps;
} layer;

static int64_t A(const layer *l, int64_t p, int64_t k) {
    if (p < 0 || p >= l->P || k < 0 || k >= l->K)
        return -1;
    const tw_ss_shape *s = l->s;
    int64_t tap = l->taps.items[k], row = s->filter_width * s->channels;
    int64_t y = p / l->out_width * s->stride + tap / row;
    int64_t x = p % l->out_width * s->stride + tap % row / s->channels;
    return y < s->height && x < s->width ? (y * s->width + x) * s->channels + tap % s->channels
                                         : -1;
}

static int64_t B(const layer *l, int64_t k, int64_t n) {
    return k < 0 || k >= l->K || n < 0 || n >= l->N ? -1 : n * l->dense + l->taps.items[k];
}

static int64_t O(const layer *l, int64_t p, int64_t n) {
    return p < 0 || p >= l->P || n < 0 || n >= l->N ? -1 : p * l->N + n;
}

static int64_t pes_of(const layer *l, int operand) {
    return operand == (l->flow == TW_DATAFLOW_IS ? TW_SS_FILTER : TW_SS_IFMAP) ? l->R : l->C;
}

static int64_t asked(const layer *l, int operand, int64_t i, int64_t j, int64_t t, int64_t pe) {
    int64_t R = l->R, r = i * R + pe, c = j * l->C + pe, loaded = t < R ? i * R + R - 1 - t : -1;
    if (l->flow == TW_DATAFLOW_OS) {
        int64_t q = t - pe - l->T + 1;
        return operand == 0   ? A(l, r, t - pe)
               : operand == 1 ? B(l, t - pe, c)
                              : O(l, q >= 0 && q < R ? i * R + R - 1 - q : -1, c);
    }
    if (l->flow == TW_DATAFLOW_WS)
        return operand == 0   ? A(l, t - R - pe, r)
               : operand == 1 ? B(l, loaded, c)
                              : O(l, t - 2 * R + 1 - pe, c);
    return operand == 0   ? A(l, c, loaded)
           : operand == 1 ? B(l, r, t - R - pe)
                          : O(l, c, t - 2 * R + 1 - pe);
}

static numbers fetch_stream(const layer *l, int operand) {
    int64_t pes = pes_of(l, operand);
    bool by_rows = operand == (l->flow == TW_DATAFLOW_IS);
    bool diagonal = by_rows || l->flow == TW_DATAFLOW_OS;
    int64_t length = diagonal ? l->T : l->K;
    int64_t rows = (by_rows ? l->row_folds : l->col_folds) * length;
    numbers stream = {0};
    for (int64_t line = 0; line < rows + pes; line++)
        for (int64_t pe = 0; pe < pes; pe++) {
            int64_t row = diagonal ? line - pe : line;
            int64_t u = row / length * pes + pe, v = row % length;
            if (row < 0 || row >= rows)
                continue;
            if (operand == 0)
                TW_PUSH(l->arena, stream, l->flow == TW_DATAFLOW_WS ? A(l, v, u) : A(l, u, v));
            else
                TW_PUSH(l->arena, stream, l->flow == TW_DATAFLOW_IS ? B(l, u, v) : B(l, v, u));
        }
    return stream;
}

typedef struct {
    int64_t Z, b;
    int64_t *stamps, epoch; /* an address is held if it bears the current stamp */
    numbers stream;
    int64_t e, x, a, s, m, start, held, emptied_at;
    tw_ss_accesses dram;
} reader;

static void stamp_window(reader *r) {
    r->epoch++;
    for (int64_t chunk = r->start; chunk < r->start + r->a; chunk++)
        for (int64_t i = 0, at = chunk % r->x * r->e; i < r->e && at < r->stream.count; i++, at++)
            r->stamps[r->stream.items[at]] = r->epoch;
}

static reader make_reader(const layer *l, const tw_ss_config *config, int operand) {
    reader r = {
        .Z = config->buffers[operand].words, .b = config->buffers[operand].width, .epoch = 1};
    r.stamps =
        TW_NEW(l->arena, int64_t, l->s->height * l->s->width * l->s->channels + l->dense * l->N);
    if (!config->user_bandwidth)
        return r;
    numbers cells = fetch_stream(l, operand);
    for (int i = 0; i < cells.count; i++)
        if (cells.items[i] >= 0)
            TW_PUSH(l->arena, r.stream, cells.items[i]);
    r.e = tw_ceil_div(r.Z, 100);
    r.x = r.stream.count / r.e + 1;
    r.a = tw_min(r.x, tw_ceil_div(r.Z / 2, r.e));
    r.s = tw_min(r.x - r.a, tw_ceil_div(r.Z / 2, r.e));
    r.m = tw_ceil_div(r.Z / 2, r.b);
    int64_t first = tw_min(r.m, tw_ceil_div(cells.count, r.b));
    r.dram = (tw_ss_accesses){-first, -1, first * r.b};
    stamp_window(&r);
    return r;
}

static void read_user(reader *r, int64_t address, int64_t *d) {
    while (r->stamps[address] != r->epoch) {
        r->start = (r->start + r->s) % r->x;
        stamp_window(r);
        r->dram.words += r->m * r->b;
        r->dram.stop += r->m + 1;
        *d = r->dram.stop + tw_max(0, r->dram.stop - *d);
    }
}

static void read_calc(reader *r, int64_t address, int64_t now) {
    if (r->stamps[address] == r->epoch)
        return;
    r->stamps[address] = r->epoch;
    r->dram.words++;
    if (++r->held == r->Z / 100 * 50) {
        r->held = 0;
        r->epoch++;
        r->emptied_at = now;
    }
}

static void finish_calc(reader *r, int64_t first_asked) {
    int64_t u = r->Z / 100;
    bool emptied = r->epoch > 1;
    r->dram.start = emptied ? first_asked - 5 * u : -tw_ceil_div(tw_round_up(r->dram.words, u), 10);
    r->dram.stop = emptied ? r->emptied_at + 1 : -1;
}

typedef struct {
    tw_arena *arena;
    int64_t b, h, free, end, open, drained;
    numbers lines;
    tw_ss_accesses dram;
} writer;

static void close_line(writer *w) {
    if (w->open)
        TW_PUSH(w->arena, w->lines, w->open);
    w->open = 0;
}

static void drain(writer *w, int64_t cycle) {
    int64_t q = tw_min(w->lines.count - w->drained, tw_ceil_div(w->h, w->b));
    w->drained += q;
    int64_t words = (q - 1) * w->b + w->lines.items[w->drained - 1];
    w->end = cycle + q - 1;
    w->free += words;
    w->dram.words += words;
    w->dram.start = tw_min(w->dram.start, cycle);
    w->dram.stop = tw_max(w->dram.stop, w->end);
}

static void write_word(writer *w, int64_t *d) {
    w->free--;
    if (++w->open == w->b)
        close_line(w);
    if (*d < w->end) {
        if (w->free <= 0)
            *d = w->end;
    } else if (w->free < w->h) {
        close_line(w);
        drain(w, *d);
    }
}

static layer make_layer(tw_arena *arena, const tw_ss_config *config, const tw_ss_shape *s) {
    layer l = {arena, s, config->dataflow, config->rows, config->cols, .N = s->filters};
    l.out_width = tw_ceil_div(s->width - s->filter_width, s->stride) + 1;
    l.P = l.out_width * (tw_ceil_div(s->height - s->filter_height, s->stride) + 1);
    l.dense = s->filter_height * s->filter_width * s->channels;
    for (int64_t k = 0; k < l.dense; k++)
        if (k % s->block < s->kept)
            TW_PUSH(arena, l.taps, k);
    l.K = l.taps.count;
    l.row_folds = tw_ceil_div(l.flow == TW_DATAFLOW_OS ? l.P : l.K, l.R);
    l.col_folds = tw_ceil_div(l.flow == TW_DATAFLOW_IS ? l.P : l.N, l.C);
    l.T = l.flow == TW_DATAFLOW_OS ? l.K : l.flow == TW_DATAFLOW_WS ? l.P : l.N;
    return l;
}

tw_ss_figures scalesim_oracle(tw_arena *arena, const tw_ss_config *config,
                              const tw_ss_shape *shape) {
    layer l = make_layer(arena, config, shape);
    reader readers[] = {make_reader(&l, config, 0), make_reader(&l, config, 1)};
    const tw_ss_buffer *out = &config->buffers[2];
    writer w = {arena, out->width, out->words / 2, out->words, .dram.start = INT64_MAX};
    tw_ss_figures f = {0};
    int64_t L = l.T + (l.flow == TW_DATAFLOW_OS ? 1 : 2) * l.R + l.C - 2;
    for (int64_t step = 0; step < l.row_folds * l.col_folds * L; step++) {
        int64_t now = step + f.stalls, i = step / L % l.row_folds, j = step / L / l.row_folds;
        int64_t stall = 0;
        for (int operand = 0; operand < 3; operand++) {
            int64_t d = now + (operand < 2), before = f.sram[operand].words;
            for (int64_t pe = 0; pe < pes_of(&l, operand); pe++) {
                int64_t address = asked(&l, operand, i, j, step % L, pe);
                if (address < 0)
                    continue;
                f.sram[operand].words++;
                if (operand == 2)
                    write_word(&w, &d);
                else if (config->user_bandwidth)
                    read_user(&readers[operand], address, &d);
                else
                    read_calc(&readers[operand], address, now);
            }
            if (before == 0)
                f.sram[operand].start = d;
            if (f.sram[operand].words > before)
                f.sram[operand].stop = d;
            stall = tw_max(stall, d - now - (operand < 2));
            f.cycles = d;
        }
        f.stalls += stall;
    }
    close_line(&w);
    for (int64_t cycle = f.cycles; w.drained < w.lines.count; cycle = w.end + 1)
        drain(&w, cycle);
    f.dram[2] = w.dram;
    for (int i = 0; i < 2; i++) {
        if (!config->user_bandwidth)
            finish_calc(&readers[i], f.sram[i].start - 1);
        f.dram[i] = readers[i].dram;
    }
    return f;
}
