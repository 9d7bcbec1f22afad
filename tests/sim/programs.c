#include "sim/programs.h"

#include "sim/stage/run.h"
#include "support/test.h"
#include "tile/text.h"

#include <string.h>

tw_chip round_chip(const char *settings) {
    static const char yaml[] =
        "clock: 1 GHz\ncores: 64\nstage_cycles: 0\n"
        "matrix: {rows: 16, cols: 16, input: f32}\n"
        "vector: {lanes: 16, latency: 0}\n"
        "scratchpad: {size: 1 GiB, bandwidth: 1e6 GB/s}\n"
        "shared: {size: 1 GiB, bandwidth: 400 GB/s, latency: 10}\n"
        "dram: {size: 1 TiB, bandwidth: 100 GB/s, efficiency: 1, latency: 100}\n"
        "dma: {issue_cycles: 0}\n";
    tw_strings list = {0};
    char *rest = tw_format(test_arena, "%s", settings);
    while (rest && *rest)
        TW_PUSH(test_arena, list, strsep(&rest, ","));
    tw_chip chip;
    assert_ok(tw_chip_parse(test_arena, "round", yaml, list.items, list.count, &chip, &test_error));
    return chip;
}

tw_program *program_from(const char *text) {
    tw_program *program;
    assert_ok(tw_program_parse(test_arena, "p.tile", tw_format(test_arena, "tile 1\n%s", text),
                               &program, &test_error));
    return program;
}

tw_result simulate(const tw_program *program, const tw_chip *chip, tw_timing_options options) {
    tw_result result;
    assert_ok(tw_simulate(test_arena, program, chip, &options, &result, &test_error));
    return result;
}

int64_t events_to_time(const tw_program *program, const tw_chip *chip) {
    tw_decoded_stage decoded =
        tw_decode_stage(test_arena, program, &program->stages.items[0], chip, NULL);
    tw_stage_run run;
    assert_ok(tw_run_stage(&decoded, &(tw_timing_options){0}, TW_NEVER, &run, &test_error));
    return run.events.handled;
}

#define F(...) tw_format(test_arena, __VA_ARGS__)

typedef struct {
    const char *trips, *start, *end, *extent;
} axis;

static axis split(int size, int parts, const char *part, int block, const char *index) {
    int share = (size + parts - 1) / parts;
    axis a = {.start = F("(%s * %d + %s * %d)", part, share, index, block),
              .end = F("min(%d, (%s + 1) * %d)", size, part, share)};
    a.trips = F("(%s - %s * %d + %d) / %d", a.end, part, share, block - 1, block);
    a.extent = F("min(%d, %s - %s)", block, a.end, a.start);
    return a;
}

static const char *load_a(const product_plan *p, axis m, axis n, axis k) {
    const char *rows = F("min(%d, %s + %s + %d) - max(0, %s - %d)", (int)p->m, m.start, m.extent,
                         p->halo, m.start, p->halo);
    const char *copy =
        F("load: copy a[0; %s + %d:%d, %s:1] = A[0; %s:%d, %s:1] before (0, 0) padding 0", m.extent,
          2 * p->halo, (int)p->block_k, k.extent, p->halo ? rows : m.extent, (int)p->k, k.extent);
    if (!p->multicast)
        return copy;
    const char *step = F("((i * (%s) + j) * (%s) + l + 1)", n.trips, k.trips);
    return F("load: signal ready by 1 to (0, y)\n"
             "if x < 1 {\n load: wait ready >= %s * %d\n %s to (0, y) .. (%d, y)\n load: fence\n"
             "load: signal sent by 1 to (0, y) .. (%d, y)\n}\n load: wait sent >= %s",
             step, p->grid_x, copy, p->grid_x - 1, p->grid_x - 1, step);
}

static const char *store_c(const product_plan *p, const char *stream, axis m, axis n) {
    return F("%s: acquire out\n%s: copy C[0; %s:%d, %s:1] = out[0; %s:%d, %s:1]\n"
             "%s: fence\n%s: release out\n",
             stream, stream, m.extent, (int)p->n, n.extent, m.extent, (int)p->block_n, n.extent,
             stream, stream);
}

tw_program *product_program(const product_plan *p) {
    int bm = (int)p->block_m, bk = (int)p->block_k, bn = (int)p->block_n;
    const char *x = p->multicast ? "0" : "x"; /* which needs a row's cores to keep in step */
    axis m = split((int)p->m, p->grid_y, "y", bm, "i"), k = split((int)p->k, 1, "0", bk, "l");
    axis n = split((int)p->n, p->grid_x, x, bn, "j");
    tw_text text = {.arena = test_arena};
    tw_print(&text,
             "buffer A input dram @0 f32[1]\nbuffer B input dram @0 f32[1]\n"
             "buffer C output dram @0 f32[1]\nstage grid %d %d counters ready, sent {\n"
             "buffer a ring load -> matrix @0 f32[1] slots %d\n"
             "buffer acc ring matrix -> vector @0 f32[1] slots 2\n"
             "buffer out ring vector -> %s @0 f32[1] slots %d\n",
             p->grid_x, p->grid_y, p->slots, p->skewed ? "load" : "store", p->slots);
    tw_print(&text,
             "for i in %s {\n for j in %s + %d {\n if j < %s {\n matrix: acquire acc\n"
             "for l in %s {\n load: acquire a\n%s\n",
             m.trips, n.trips, p->skewed, n.trips, k.trips, load_a(p, m, n, k));
    tw_print(&text, "load: copy a[0; %s:%d, %s:1] = B[0; %s:%d, %s:1]\n", k.extent, bn, n.extent,
             k.extent, (int)p->n, n.extent);
    tw_print(
        &text,
        "load: fence\nload: release a\nmatrix: acquire a\n"
        "matrix: matmul acc[0; %s:%d, %s:1] = a[0; %s:%d, %s:0, %s:1] * a[0; %s:0, %s:1, %s:%d]"
        " as f32 accumulate l\nmatrix: release a\n}\nmatrix: release acc\n",
        m.extent, bn, n.extent, m.extent, bk, n.extent, k.extent, m.extent, n.extent, k.extent, bn);
    tw_print(&text,
             "vector: acquire acc\nvector: acquire out\n"
             "vector: map { out[0; %s:%d, %s:1] = tanh(acc[0; %s:%d, %s:1]) }\n"
             "vector: release acc\nvector: release out\n}\n",
             m.extent, bn, n.extent, m.extent, bn, n.extent);
    if (p->skewed)
        tw_print(&text, "if j > 0 {\n%s}\n",
                 store_c(p, "load", m, split((int)p->n, p->grid_x, x, bn, "(j - 1)")));
    else
        tw_print(&text, "%s", store_c(p, "store", m, n));
    tw_print(&text, "}\n}\n}\n");
    return program_from(text.bytes);
}
