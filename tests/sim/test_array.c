/* The cost of a matmul against small arrays that are simulated register by register, and that must
 * also get the product right. */
#include "support/test.h"

#include "base/integer.h"
#include "base/random.h"
#include "sim/cost.h"
#include "sim/programs.h"

#include <math.h>
#include <string.h>

enum { SIDE = 5, MOST = 24 };

typedef int matrix[MOST + SIDE][MOST + SIDE];

typedef struct {
    int rows, cols, m, k, n;
    bool double_buffered;
    matrix a, b, c;
} problem;

/* What moves one cell to the right each cycle. */
typedef struct {
    bool valid, first, last;
    int tile, step;
} token;

typedef struct {
    token moving, loading;
    int operand, falling; /* from the left, and from above */
    int held, spare;      /* the stationary value, and the one being loaded or unloaded */
    bool spare_full;
    int spare_tile;
} cell;

typedef struct {
    cell cells[SIDE][SIDE];
    token skew[SIDE]; /* row r sees a token r cycles late */
} array;

static void shift(array *x, const problem *p, token entering) {
    memmove(x->skew + 1, x->skew, (SIDE - 1) * sizeof *x->skew);
    x->skew[0] = entering;
    for (int r = p->rows - 1; r >= 0; r--) {
        for (int c = p->cols - 1; c >= 0; c--) {
            cell *here = &x->cells[r][c];
            here->moving = c ? x->cells[r][c - 1].moving : x->skew[r];
            here->loading = c ? x->cells[r][c - 1].loading : (token){0};
            here->operand = c ? x->cells[r][c - 1].operand : 0;
            here->falling = r ? x->cells[r - 1][c].falling : 0;
        }
    }
}

static int ceiling(int a, int b) {
    return (a + b - 1) / b;
}

static void multiply_by_held(array *x, problem *p, int depth) {
    int k_tiles = ceiling(p->k, depth);
    for (int r = 0; r < p->rows; r++) {
        for (int c = 0; c < p->cols; c++) {
            cell *here = &x->cells[r][c];
            token t = here->moving;
            if (!t.valid)
                continue;
            if (t.first) {
                here->held = here->spare_full ? here->spare : 0;
                here->spare_full = false;
            }
            if (c == 0 && r < depth)
                here->operand = p->a[t.step][t.tile % k_tiles * depth + r];
            here->falling += here->operand * here->held;
            if (r == p->rows - 1)
                p->c[t.step][t.tile / k_tiles * p->cols + c] += here->falling;
        }
    }
}

static void load_spares(array *x, const problem *p, int depth) {
    int k_tiles = ceiling(p->k, depth);
    for (int r = 0; r < depth; r++) {
        for (int c = 0; c < p->cols; c++) {
            cell *here = &x->cells[r][c];
            if (!here->loading.valid)
                continue;
            int tile = here->loading.tile;
            assert_false(here->spare_full);
            here->spare = p->b[tile % k_tiles * depth + r][tile / k_tiles * p->cols + c];
            here->spare_full = true;
        }
    }
}

/* b stays; a row of it enters each cycle. */
static int run_weight_stationary(problem *p) {
    array x = {0};
    int depth = ceiling(p->k, ceiling(p->k, p->rows));
    int tiles = ceiling(p->k, depth) * ceiling(p->n, p->cols);
    int loaded = 0, issued = 0, finished = 0, cycle = 0;
    for (; finished < tiles * p->m; cycle++) {
        int tile = issued / p->m, step = issued % p->m;
        bool issues = tile < loaded / depth;
        shift(&x, p, (token){issues, step == 0, false, tile, step});
        issued += issues;
        multiply_by_held(&x, p, depth);
        cell *edge = &x.cells[loaded % depth][0];
        bool may_load = p->double_buffered || finished == loaded / depth * p->m;
        if (loaded < tiles * depth && may_load && !edge->spare_full)
            edge->loading = (token){.valid = true, .tile = loaded++ / depth};
        load_spares(&x, p, depth);
        finished += x.cells[p->rows - 1][p->cols - 1].moving.valid;
    }
    return cycle;
}

static void accumulate_in_place(array *x, const problem *p) {
    int m_tiles = p->m / p->rows;
    for (int r = 0; r < p->rows; r++) {
        for (int c = 0; c < p->cols; c++) {
            cell *here = &x->cells[r][c];
            token t = here->moving;
            if (!t.valid)
                continue;
            if (c == 0)
                here->operand = p->a[t.tile % m_tiles * p->rows + r][t.step];
            if (r == 0)
                here->falling = p->b[t.step][t.tile / m_tiles * p->cols + c];
            here->held = (t.first ? 0 : here->held) + here->operand * here->falling;
            if (t.last) {
                assert_false(here->spare_full);
                here->spare = here->held;
                here->spare_full = true;
                here->spare_tile = t.tile;
            }
        }
    }
}

/* Once a column's sums are all complete, one leaves each cycle. */
static void unload(array *x, problem *p, int *unloaded) {
    int m_tiles = p->m / p->rows;
    for (int c = 0; c < p->cols; c++) {
        int r = unloaded[c] % p->rows;
        cell *here = &x->cells[r][c];
        if (!x->cells[p->rows - 1][c].spare_full)
            continue;
        p->c[here->spare_tile % m_tiles * p->rows + r][here->spare_tile / m_tiles * p->cols + c] =
            here->spare;
        here->spare_full = false;
        unloaded[c]++;
    }
}

static int run_output_stationary(problem *p) {
    array x = {0};
    int tiles = p->m / p->rows * ceiling(p->n, p->cols);
    int unloaded[SIDE] = {0}, issued = 0, cycle = 0;
    for (; unloaded[p->cols - 1] < tiles * p->rows; cycle++) {
        int tile = issued / p->k, step = issued % p->k;
        bool empty = unloaded[p->cols - 1] == tile * p->rows, last = step == p->k - 1;
        unload(&x, p, unloaded);
        bool has_room = p->double_buffered ? !last || !x.cells[0][0].spare_full : empty;
        bool issues = tile < tiles && has_room;
        shift(&x, p, (token){issues, step == 0, last, tile, step});
        issued += issues;
        accumulate_in_place(&x, p);
    }
    return cycle;
}

static problem random_problem(tw_random *random, bool whole_rows) {
    problem p = {.rows = (int)tw_random_between(random, 1, SIDE)};
    p.cols = (int)tw_random_between(random, 1, SIDE);
    p.m = whole_rows ? p.rows * (int)tw_random_between(random, 1, MOST / SIDE)
                     : (int)tw_random_between(random, 1, MOST);
    p.k = (int)tw_random_between(random, 1, MOST);
    p.n = (int)tw_random_between(random, 1, MOST);
    p.double_buffered = tw_random_between(random, 0, 2);
    for (int k = 0; k < p.k; k++) {
        for (int i = 0; i < p.m; i++)
            p.a[i][k] = (int)tw_random_between(random, -9, 9);
        for (int j = 0; j < p.n; j++)
            p.b[k][j] = (int)tw_random_between(random, -9, 9);
    }
    return p;
}

static void assert_product(const problem *p) {
    for (int i = 0; i < p->m; i++) {
        for (int j = 0; j < p->n; j++) {
            int sum = 0;
            for (int k = 0; k < p->k; k++)
                sum += p->a[i][k] * p->b[k][j];
            assert_int_equal(p->c[i][j], sum);
        }
    }
}

static int modelled_cycles(const problem *p, const char *dataflow, int m, int n) {
    tw_chip chip = round_chip(tw_format(
        test_arena, "matrix.rows=%d,matrix.cols=%d,matrix.double_buffered=%d,matrix.dataflow=%s",
        p->rows, p->cols, p->double_buffered, dataflow));
    tw_cost cost = tw_matmul_cost(&chip, &(tw_matmul_shape){1, m, n, p->k, 1, .precision = TW_F32});
    return (int)(cost.busy + cost.latency);
}

/* To hold the input of a product still is to hold the weights of its transpose. */
TEST(weight_and_input_stationary_cycles_are_exact) {
    tw_random random = {1};
    for (int i = 0; i < 200; i++) {
        problem p = random_problem(&random, false);
        int cycles = run_weight_stationary(&p);
        assert_product(&p);
        assert_int_equal(modelled_cycles(&p, "ws", p.m, p.n), cycles);
        assert_int_equal(modelled_cycles(&p, "is", p.n, p.m), cycles);
    }
}

TEST(output_stationary_cycles_are_exact) {
    tw_random random = {2};
    for (int i = 0; i < 200; i++) {
        problem p = random_problem(&random, true);
        int cycles = run_output_stationary(&p);
        assert_product(&p);
        assert_int_equal(modelled_cycles(&p, "os", p.m, p.n), cycles);
    }
}

static int64_t busy(const char *settings, tw_dtype precision) {
    tw_chip chip = round_chip(settings);
    return (int64_t)tw_matmul_cost(&chip,
                                   &(tw_matmul_shape){1, 1000, 16, 128, 1, .precision = precision})
        .busy;
}

TEST(rates_follow_arrays_types_and_sparsity) {
    assert_int_equal(busy("matrix.input=bf16", TW_BF16), 8000);
    assert_int_equal(busy("matrix.input=bf16", TW_I8), 4000);
    assert_int_equal(busy("matrix.input=bf16,matrix.packing=1", TW_I8), 8000);
    assert_int_equal(busy("matrix.input=bf16", TW_F32), 32000);
    assert_int_equal(busy("matrix.sparsity=2:4", TW_F32), 4000);
    assert_int_equal(busy("matrix.count=16", TW_F32), 500);
}

TEST(a_slow_scratchpad_holds_the_array_back) {
    int64_t bytes = 4 * (1000 * 128 + 128 * 16 + 2 * 1000 * 16);
    assert_int_equal(busy("scratchpad.bandwidth=16 B/cycle", TW_F32), bytes / 16);
}

/* The cells that are busy on AlexNet's layers; for the first, 154 in all but the last pass. */
TEST(row_stationary_cells_are_filled_as_on_eyeriss) {
    static const struct {
        int64_t outputs, taps, stride, channels, filters, cells;
    } layers[] = {{55, 11, 4, 3, 96, 151}, {27, 5, 1, 48, 256, 135}, {13, 3, 1, 256, 384, 156}};
    tw_chip chip =
        round_chip("matrix.rows=12,matrix.cols=14,matrix.dataflow=rs,registers.size=1 KiB");
    for (int i = 0; i < TW_LENGTH(layers); i++) {
        int64_t side = layers[i].outputs, taps = layers[i].taps;
        tw_matmul_shape shape = {
            1,           side * side,        layers[i].filters, layers[i].channels,
            taps * taps, .precision = TW_F32};
        for (int direction = 0; direction < 2; direction++)
            tw_add_window(&shape, side, taps, (double)layers[i].stride);
        tw_cost cost = tw_matmul_cost(&chip, &shape);
        assert_int_equal(llround(cost.operations / (cost.busy - cost.stalled) - 0.4),
                         layers[i].cells);
    }
}

/* Steps through every product of a block, and counts the distinct elements of a that the cells want
 * in each pass: a row of taps slides in a cell, and rows of pixels are shared along diagonals. */
TEST(a_row_stationary_pass_reads_each_pixel_once) {
    tw_random random = {3};
    tw_chip chip =
        round_chip("matrix.rows=8,matrix.cols=9,matrix.dataflow=rs,registers.size=1 KiB");
    for (int round = 0; round < 50; round++) {
        int64_t outputs[2], taps[2], stride = tw_random_between(&random, 1, 2), distinct = 0;
        bool is_read[32][32] = {0};
        tw_matmul_shape shape = {1, 1, 1, 1, 1, .precision = TW_F32};
        for (int i = 0; i < 2; i++) {
            shape.m *= outputs[i] = tw_random_between(&random, 2, 9);
            shape.taps *= taps[i] = tw_random_between(&random, 3, 8);
            tw_add_window(&shape, outputs[i], taps[i], (double)stride);
        }
        for (int64_t pixel = 0; pixel < shape.m; pixel++)
            for (int64_t tap = 0; tap < shape.taps; tap++) {
                bool *element = &is_read[pixel / outputs[1] * stride + tap / taps[1]]
                                        [pixel % outputs[1] * stride + tap % taps[1]];
                distinct += !*element;
                *element = true;
            }
        tw_cost cost = tw_matmul_cost(&chip, &shape);
        assert_int_equal(llround(cost.traffic[TW_OPERAND_A][0]), 4 * distinct);
        assert_int_equal(llround(cost.busy), tw_max(outputs[1], taps[0]) * taps[1]);
    }
}

TEST(axes_trees_and_registers_shape_the_cost) {
    tw_matmul_shape depthwise = {64, 100, 1, 9, 1, .precision = TW_F32};
    tw_chip chip = round_chip("");
    assert_true(tw_matmul_cost(&chip, &depthwise).busy == 6400);
    chip = round_chip("matrix.along_cols=n batch,matrix.adder_tree=true");
    tw_cost cost = tw_matmul_cost(&chip, &depthwise);
    assert_true(cost.busy == 400 && cost.latency == 9 + 4);
    /* 24 words hold 4 by 4 sums and their factors, so each factor is read a quarter as often. */
    tw_matmul_shape product = {1, 256, 256, 100, 1, .precision = TW_F32};
    chip = round_chip("matrix.dataflow=os");
    tw_cost plain = tw_matmul_cost(&chip, &product);
    chip = round_chip("matrix.dataflow=os,registers.size=96");
    cost = tw_matmul_cost(&chip, &product);
    assert_true(cost.busy == plain.busy);
    for (int factor = TW_OPERAND_A; factor <= TW_OPERAND_B; factor++)
        assert_true(4 * cost.traffic[factor][0] == plain.traffic[factor][0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(weight_and_input_stationary_cycles_are_exact),
        CASE(output_stationary_cycles_are_exact),
        CASE(rates_follow_arrays_types_and_sparsity),
        CASE(row_stationary_cells_are_filled_as_on_eyeriss),
        CASE(a_row_stationary_pass_reads_each_pixel_once),
        CASE(axes_trees_and_registers_shape_the_cost),
        CASE(a_slow_scratchpad_holds_the_array_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
